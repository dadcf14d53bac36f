//! Finds the files that no import leads to, by the words of imports alone, since such a file may be outside the project.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::text::split_path;
use crate::{Resolve, SourceFile};

pub(super) fn among<'p>(paths: &[&'p str], files: &[SourceFile], resolve: &Resolve<'_>) -> Vec<&'p str> {
    let imports = LazyCell::new(|| Imports::of(files, resolve));
    let is_loaded = |path: &str| {
        if path.starts_with("../") {
            imports.lead_outside_to(path)
        } else {
            split_path(path).1 == "conftest.py" || imports.name_module(path)
        }
    };
    paths.iter().copied().filter(|path| !is_loaded(path)).collect()
}

/// The modules that the project's files import.
struct Imports<'a> {
    /// Every word of every import, after the name of the package that it is looked for in, if there is one.
    words: FxHashSet<(Option<&'a str>, &'a str)>,
    /// The first two words of each absolute import whose package or module is not the project's own.
    foreign: FxHashSet<(&'a str, Option<&'a str>)>,
}

impl<'a> Imports<'a> {
    fn of(files: &'a [SourceFile], resolve: &Resolve<'_>) -> Self {
        let own: FxHashSet<&str> = files.iter().map(|file| module_name(file.path())).collect();
        let mut imports = Self { words: FxHashSet::default(), foreign: FxHashSet::default() };
        for file in files {
            let outline = file.outline();
            for import in &outline.imports {
                let member = import.member.map(|member| outline.name(member));
                let mut words = outline.name(import.module).split('.').chain(member);
                let mut package = starting_folder(file.path(), outline.name(import.module));
                for word in words.clone().filter(|word| !word.is_empty()) {
                    imports.words.insert((package, word));
                    package = Some(word);
                }
                let (Some(first), second) = (words.next(), words.next()) else { continue };
                // A folder of tests often has the name of the package that it tests, so the first word is not enough.
                let is_own = |second: &str| {
                    second == "*" || own.contains(second) || resolve(file, outline.name(import.binding)).is_some()
                };
                let is_in_project = first.is_empty() || (own.contains(first) && second.is_none_or(is_own));
                if !is_in_project {
                    imports.foreign.insert((first, second));
                }
            }
        }
        imports
    }

    fn name_module(&self, path: &str) -> bool {
        let name = module_name(path);
        let module = path.strip_suffix("/__init__.py").unwrap_or(path);
        let package = split_path(split_path(module).0).1;
        self.words.contains(&(None, name)) || self.words.contains(&(Some(package), name))
    }

    /// Whether an import names the file at `path`, which is outside the project, or a package around it.
    fn lead_outside_to(&self, path: &str) -> bool {
        let path = path.trim_start_matches("../");
        let folder = split_path(path).0;
        let names: Vec<&str> = folder.split('/').filter(|name| !name.is_empty()).chain([module_name(path)]).collect();
        // `import services.billing` names `../billing`, whose path leaves out the folder that it shares with the project.
        let is_imported = |(first, second): &(&str, Option<&str>)| names.contains(first) || *second == Some(names[0]);
        // pytest loads a `conftest.py` above the project without an import.
        path == "conftest.py" || self.foreign.iter().any(is_imported)
    }
}

/// The name of the folder where the import of `module` by the file at `path` starts, if it is relative.
fn starting_folder<'a>(path: &'a str, module: &str) -> Option<&'a str> {
    let dots = module.len() - module.trim_start_matches('.').len();
    let folder = (0..dots).fold(path, |path, _| split_path(path).0);
    (dots > 0).then(|| split_path(folder).1)
}

/// The last word of the name by which the file at `path` is imported.
fn module_name(path: &str) -> &str {
    let (folder, name) = split_path(path);
    match name.split_once('.') {
        Some(("__init__", _)) => split_path(folder).1,
        Some((stem, _)) => stem,
        None => name,
    }
}
