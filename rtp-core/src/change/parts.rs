//! Splits a change into the parts that deserve more and less attention.
//!
//! A change can hold fresh edits, the older commits of a branch, stray files, and the work of other
//! projects in the same repository. Scored as one, the largest of these would bury the others.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::{Change, ChunkKind, FileChange};
use crate::text::split_path;
use crate::{Snapshot, SourceFile};

/// How many data files are looked for in the sources, each search reading them all. The rest count as unrelated.
const MAX_SEARCHES: usize = 64;

/// What a [`Part`] holds, from the most attention to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    /// Uncommitted work that is only new files of tests. It can break no tests but those.
    NewTests,
    /// The edits that are not committed.
    Uncommitted,
    /// All edits, committed or not.
    Whole,
    /// New files and files outside the project that nothing in the project names.
    Unrelated,
}

pub(crate) struct Part {
    pub kind: PartKind,
    pub change: Change,
}

impl Change {
    /// The parts to score apart, the most important first. None if the change is best scored as it is.
    pub(crate) fn parts(&self, snapshot: &Snapshot) -> Vec<Part> {
        if self.uncommitted().is_none() && !self.files().iter().any(FileChange::is_outside) {
            return Vec::new();
        }
        let unrelated = self.unrelated_files(snapshot);
        let is_related = |path: &str| !unrelated.contains(path);
        let uncommitted = self.uncommitted().map(|change| {
            let change = change.keeping(is_related);
            let is_new_test = |file: &FileChange| file.before().is_none() && has_tests(snapshot, file.path());
            (if change.files().iter().all(is_new_test) { PartKind::NewTests } else { PartKind::Uncommitted }, change)
        });
        let related = uncommitted.into_iter().chain([(PartKind::Whole, self.keeping(is_related))]);
        let mut parts: Vec<Part> = related
            .filter(|(_, change)| change.can_break_tests(snapshot))
            .map(|(kind, change)| Part { kind, change })
            .collect();
        if !parts.is_empty() {
            let change = self.keeping(|path| !is_related(path));
            parts.extend(change.can_break_tests(snapshot).then_some(Part { kind: PartKind::Unrelated, change }));
        }
        parts
    }

    fn unrelated_files(&self, snapshot: &Snapshot) -> FxHashSet<&str> {
        let imports = LazyCell::new(|| Imports::of(snapshot));
        let uncommitted = self.uncommitted().map_or(&[][..], Change::files);
        let new = uncommitted.iter().filter(|file| file.before().is_none() && !file.is_outside());
        let outside = self.files().iter().filter(|file| file.is_outside());
        let is_related = |file: &FileChange| {
            let path = file.path();
            match (file.language(), file.is_outside()) {
                (None, _) => is_named_in_sources(snapshot, split_path(path).1),
                (Some("python"), true) => imports.lead_outside_to(path),
                (Some("python"), false) => {
                    has_tests(snapshot, path) || split_path(path).1 == "conftest.py" || imports.name_module(path)
                }
                // Other languages spell imports in their own ways, so only the names of definitions are compared.
                (Some(_), true) => {
                    let mut definitions =
                        file.after().into_iter().chain(file.before()).flat_map(SourceFile::definitions);
                    definitions.any(|definition| !snapshot.files_mentioning(definition.name()).is_empty())
                }
                (Some(_), false) => true,
            }
        };
        let (code, data): (Vec<_>, Vec<_>) = new.chain(outside).partition(|file| file.language().is_some());
        let (searched, unsearched) = data.split_at(data.len().min(MAX_SEARCHES));
        let unrelated = code.iter().chain(searched).filter(|file| !is_related(file));
        unrelated.chain(unsearched).map(|file| file.path()).collect()
    }

    /// Whether it edits more than comments and prose. Those count only in a file that has tests, such as doctests.
    fn can_break_tests(&self, snapshot: &Snapshot) -> bool {
        let is_prose = |path: &str| path.ends_with(".md") || path.ends_with(".rst");
        self.chunks().iter().any(|chunk| {
            (chunk.kind() != ChunkKind::Comment && !is_prose(chunk.path())) || has_tests(snapshot, chunk.path())
        })
    }

    fn keeping(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        Self {
            description: self.description.clone(),
            files: self.files.iter().filter(|file| is_kept(file.path())).cloned().collect(),
            chunks: self.chunks.iter().filter(|chunk| is_kept(chunk.path())).cloned().collect(),
            ..Self::default()
        }
    }
}

fn has_tests(snapshot: &Snapshot, path: &str) -> bool {
    snapshot.suite().files().iter().any(|file| file.path() == path && !file.tests().is_empty())
}

/// Whether a source file has `name` at the end of a quoted path.
fn is_named_in_sources(snapshot: &Snapshot, name: &str) -> bool {
    let finder = memchr::memmem::Finder::new(name);
    let is_quoted = |text: &str, at: usize| {
        text[..at].ends_with(['"', '\'', '/', '\\']) && text[at + name.len()..].starts_with(['"', '\''])
    };
    let mut texts = snapshot.files().iter().map(|file| file.text());
    texts.any(|text| finder.find_iter(text.as_bytes()).any(|at| is_quoted(text, at)))
}

/// The modules that the project's files import.
struct Imports<'a> {
    /// Every word of every import, after the name of the package that it is looked for in, if there is one.
    words: FxHashSet<(Option<&'a str>, &'a str)>,
    /// The first two words of each absolute import whose package or module is not the project's own.
    foreign: FxHashSet<(&'a str, Option<&'a str>)>,
}

impl<'a> Imports<'a> {
    fn of(snapshot: &'a Snapshot) -> Self {
        let own: FxHashSet<&str> = snapshot.files().iter().map(|file| module_name(file.path())).collect();
        let mut imports = Self { words: FxHashSet::default(), foreign: FxHashSet::default() };
        for file in snapshot.files() {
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
                    second == "*"
                        || own.contains(second)
                        || snapshot.resolve(file, outline.name(import.binding)).is_some()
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
