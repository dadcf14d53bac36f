//! Go's modules and packages, and what a name means in one.

use std::collections::{BTreeMap, HashMap};

use rtp_core::{Definition, DefinitionRole, SourceFile, Sources};

use crate::paths::{self, folder_of, inside, join};

/// In a package of more files, an index finds a name.
const SMALL_PACKAGE: usize = 32;

#[derive(Clone)]
pub(super) struct Packages {
    /// The path of each module, by its folder.
    pub modules: BTreeMap<String, String>,
    /// The files of each folder.
    files: HashMap<String, Vec<String>>,
}

/// What a file declares at its top level.
fn defined_in(file: &SourceFile, name: &str) -> Option<Definition> {
    file.definitions_named(name).find(|it| it.role() != Some(DefinitionRole::Extension) && it.parent().is_none())
}

impl Packages {
    pub fn read(files: &[&str], read: &dyn Fn(&str) -> Option<String>) -> Self {
        let module = |folder: &str| {
            let manifest = read(&join(folder, "go.mod"))?;
            let path = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next());
            Some((folder.to_owned(), path.unwrap_or_default().trim_matches('"').to_owned()))
        };
        let mut by_folder: HashMap<String, Vec<String>> = HashMap::new();
        files.iter().for_each(|&path| by_folder.entry(folder_of(path).to_owned()).or_default().push(path.to_owned()));
        Self {
            modules: paths::all_folders(files.iter().copied()).into_iter().filter_map(module).collect(),
            files: by_folder,
        }
    }

    /// The folder of the module that `path` is in.
    pub fn module_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        paths::folders_around(path).find(|folder| self.modules.contains_key(*folder))
    }

    /// Without any module, every file counts.
    pub fn is_tested(&self, path: &str) -> bool {
        self.module_of(path).map_or(self.modules.is_empty(), |folder| !paths::is_aside(folder))
    }

    pub fn files_in(&self, folder: &str) -> &[String] {
        self.files.get(folder).map_or(&[], Vec::as_slice)
    }

    /// The folder of the package with this import path.
    pub fn imported(&self, path: &str) -> Option<String> {
        let within = |(folder, module): (&String, &String)| {
            let rest = if module == path { "" } else { inside(module, path)? };
            Some((module.len(), join(folder, rest)))
        };
        self.modules.iter().filter_map(within).max().map(|(_, folder)| folder)
    }

    fn in_package(&self, folder: &str, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        self.in_files(folder, name, sources, |_| true)
    }

    /// What one of those files of a package declares that are wanted.
    pub fn in_files(
        &self,
        folder: &str,
        name: &str,
        sources: &mut Sources<'_>,
        is_wanted: fn(&str) -> bool,
    ) -> Option<Definition> {
        let paths = match self.files_in(folder) {
            all if all.len() <= SMALL_PACKAGE => Vec::from_iter(all.iter().map(String::as_str)),
            _ => {
                sources.paths_defining(name).filter(|path| folder_of(path) == folder && path.ends_with(".go")).collect()
            }
        };
        paths.into_iter().filter(|path| is_wanted(path)).find_map(|path| defined_in(sources.file(path)?, name))
    }

    pub fn find(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        let (package, name) = name.split_once('.').unwrap_or((".", name));
        let own = || defined_in(file, name).or_else(|| self.in_package(folder_of(file.path()), name, sources));
        if let Some(own) = (package == ".").then(own).flatten() {
            return Some(own);
        }
        // A package need not have its folder's name, so any import will do for a name that none binds.
        let is_bound = package == "." || file.imports().any(|import| import.binding() == package);
        let may_be = |binding: &str| if is_bound { binding == package } else { binding.contains(package) };
        let mut imports = file.imports().filter(|import| may_be(import.binding()));
        imports.find_map(|import| self.in_package(&self.imported(import.module())?, name, sources))
    }
}
