//! The names under which Python files can be imported. They depend on the files' paths alone.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::split_path;

pub(super) struct Modules {
    /// The paths that each absolute module name may mean, sorted.
    by_name: FxHashMap<String, Vec<Box<str>>>,
    /// The folders that have an `__init__.py`.
    packages: FxHashSet<Box<str>>,
}

impl Modules {
    pub fn new(paths: &[&str]) -> Self {
        let initializers = paths.iter().map(|path| split_path(path)).filter(|(_, name)| *name == "__init__.py");
        let packages = initializers.map(|(folder, _)| folder.into()).collect();
        let mut modules = Self { by_name: FxHashMap::default(), packages };
        for &path in paths {
            let stem = without_ending(path);
            // Namespace packages have no `__init__.py`, so the project's root and `src` count as roots too.
            let mut spellings = vec![modules.below_import_root(stem), stem];
            spellings.extend(stem.strip_prefix("src/").or(stem.rsplit_once("/src/").map(|(_, rest)| rest)));
            spellings.sort_unstable();
            spellings.dedup();
            for spelling in spellings.into_iter().filter(|spelling| !spelling.is_empty()) {
                modules.by_name.entry(spelling.replace('/', ".")).or_default().push(path.into());
            }
        }
        modules
    }

    pub fn paths_of(&self, name: &str) -> &[Box<str>] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The name under which pytest imports the file at `path`.
    pub fn name_of(&self, path: &str, uses_importlib: bool) -> String {
        let is_package = |folder: &str| self.packages.contains(folder) && is_identifier(split_path(folder).1);
        let folder = split_path(path).0;
        let mut root = folder;
        while is_package(root) {
            root = split_path(root).0;
        }
        if root == folder && uses_importlib {
            return without_ending(path).replace('.', "_").replace('/', ".");
        }
        without_ending(path[root.len()..].trim_start_matches('/')).replace('/', ".")
    }

    /// The end of `stem` that begins with the outermost package around it.
    fn below_import_root<'a>(&self, stem: &'a str) -> &'a str {
        let mut root = split_path(stem).0;
        while !root.is_empty() && self.packages.contains(root) {
            root = split_path(root).0;
        }
        stem[root.len()..].trim_start_matches('/')
    }
}

/// A module's path without `.py`, and a package's without `/__init__.py`.
fn without_ending(path: &str) -> &str {
    let stem = path.strip_suffix(".py").unwrap_or(path);
    stem.strip_suffix("/__init__").unwrap_or(stem)
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
