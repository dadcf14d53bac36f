//! Follows `mod`, `use` and the libraries of a workspace from a name to its definition.

use std::collections::{HashMap, HashSet};

use rtp_core::{Definition, DefinitionKind, DefinitionRole, Import, SourceFile, Sources};

use super::outline::{MACRO, MODULE};
use super::packages::Packages;
use crate::paths::{self, folder_of, inside, join};

/// How many imports one lookup follows. Cycles of imports end here.
const MAX_IMPORTS: usize = 96;

pub(super) struct Modules {
    pub packages: Packages,
    files: HashSet<String>,
    /// The root file of each library, by the name that other crates know it by.
    libraries: HashMap<String, String>,
}

impl Modules {
    pub fn new(packages: Packages, files: &[&str]) -> Self {
        let libraries = packages.all().filter_map(|package| package.targets.first().filter(|it| it.kind == "lib"));
        let libraries = libraries.map(|library| (library.name.clone(), library.root.clone())).collect();
        Self { packages, files: files.iter().map(|&path| path.to_owned()).collect(), libraries }
    }

    pub fn is_in_tests_folder(&self, path: &str) -> bool {
        self.packages.path_in_package(path).starts_with("tests/")
    }

    /// The root file of the crate that `path` is most likely in: that of the nearest target, a library before others.
    fn root_of(&self, path: &str) -> Option<String> {
        let Some(package) = self.packages.around(path) else {
            let usual =
                paths::folders_around(path).flat_map(|folder| ["lib.rs", "main.rs"].map(|name| join(folder, name)));
            return usual.into_iter().find(|root| self.files.contains(root));
        };
        let around = package.targets.iter().rev().filter(|target| inside(folder_of(&target.root), path).is_some());
        around.max_by_key(|target| (target.root == path, folder_of(&target.root).len())).map(|it| it.root.clone())
    }

    fn parent_of(&self, path: &str) -> Option<String> {
        let folder = folder_of(path.strip_suffix("/mod.rs").unwrap_or(path));
        let named = [join(folder, "mod.rs"), format!("{folder}.rs")].into_iter().find(|it| self.files.contains(it));
        named.or_else(|| self.root_of(path))
    }

    /// For an import that is a `mod name;` in the file at `from`: the names that lead to the module, and its file.
    pub fn declared<'a>(&self, from: &str, import: Import<'a>) -> Option<(&'a str, String)> {
        let declaration = import.module().strip_prefix(MODULE)?;
        let (names, written) = declaration.split_once('=').map_or((declaration, None), |(names, it)| (names, Some(it)));
        let as_folders = names.replace("::", "/");
        let own_folder = from.strip_suffix(".rs").filter(|_| !from.ends_with("/mod.rs"));
        let own_folder = own_folder.filter(|_| self.root_of(from).is_none_or(|root| root != from));
        // A file that `#[path]` names has its modules beside it, like a `mod.rs`.
        let mut places = own_folder.into_iter().chain([folder_of(from)]).flat_map(|folder| match written {
            Some(path) if !as_folders.contains('/') => vec![join(folder_of(from), path)],
            Some(path) => vec![join(&join(folder, folder_of(&as_folders)), path)],
            None => vec![join(folder, &format!("{as_folders}.rs")), join(folder, &format!("{as_folders}/mod.rs"))],
        });
        places.find(|path| self.files.contains(path)).map(|path| (names, path))
    }

    pub fn find(&self, file: &SourceFile, name: &str, sources: &mut Sources<'_>) -> Option<Definition> {
        let name = name.strip_prefix(MACRO).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name);
        let mut lookup = Lookup { modules: self, sources, imports_followed: 0 };
        // In an inline module, such as that of the tests, `super` is the file itself.
        let in_same_file = name.strip_prefix("super.").and_then(|rest| lookup.path(file, rest.split('.')));
        in_same_file.or_else(|| lookup.path(file, name.split('.')))
    }
}

struct Lookup<'a, 'b> {
    modules: &'a Modules,
    sources: &'a mut Sources<'b>,
    imports_followed: usize,
}

impl Lookup<'_, '_> {
    fn module(&mut self, path: &str) -> Option<Definition> {
        self.sources.file(path).map(SourceFile::module)
    }

    fn library(&mut self, name: &str) -> Option<Definition> {
        self.module(self.modules.libraries.get(name)?)
    }

    fn path<'n>(&mut self, file: &SourceFile, names: impl Iterator<Item = &'n str>) -> Option<Definition> {
        let mut found = file.module();
        for (place, name) in names.filter(|name| !name.is_empty()).enumerate() {
            found = match (name, found.kind()) {
                ("self", _) => found,
                ("crate", _) => self.module(&self.modules.root_of(file.path())?)?,
                ("super", _) => self.module(&self.modules.parent_of(found.file().path())?)?,
                ("std" | "core" | "alloc", _) if place == 0 => return None,
                _ if place == 0 => self
                    .in_file(file, name, false)
                    .or_else(|| self.library(name))
                    .or_else(|| self.in_globs(file, name))?,
                (_, DefinitionKind::Module | DefinitionKind::Namespace) => self.in_file(found.file(), name, true)?,
                _ => found.children().find(|member| member.name() == name)?,
            };
        }
        Some(found)
    }

    /// What `name` means in `file`: an item of its own, or else an imported one.
    fn in_file(&mut self, file: &SourceFile, name: &str, with_globs: bool) -> Option<Definition> {
        let is_item = |it: &Definition| it.owner().is_none() && it.role() != Some(DefinitionRole::Extension);
        if let Some(own) = file.definitions_named(name).find(is_item) {
            return Some(own);
        }
        for import in file.imports_binding(name) {
            let found = match (self.modules.declared(file.path(), import), import.member()) {
                (Some((_, path)), _) => self.module(&path),
                // In `use shop::shop`, the first name cannot mean the import itself.
                (None, Some(member)) if import.module() == name => {
                    let library = self.may_follow().then(|| self.library(name))?;
                    library.and_then(|library| self.in_file(library.file(), member, true))
                }
                (None, Some(member)) if import.module().is_empty() && member == name => self.library(name),
                (None, Some(member)) if self.may_follow() => {
                    self.path(file, import.module().split('.').chain([member]))
                }
                _ => None,
            };
            if found.is_some() {
                return found;
            }
        }
        with_globs.then(|| self.in_globs(file, name))?
    }

    fn in_globs(&mut self, file: &SourceFile, name: &str) -> Option<Definition> {
        // A glob of another project's crate would send the lookup of that crate's name through the globs again.
        let starts_with_name = |import: &Import<'_>| import.module().split('.').next() == Some(name);
        let globs = self.sources.wildcard_imports(file, name, MAX_IMPORTS.saturating_sub(self.imports_followed));
        if globs.iter().any(starts_with_name) {
            return None;
        }
        globs
            .into_iter()
            .find_map(|glob| self.may_follow().then(|| self.path(file, glob.module().split('.').chain([name])))?)
    }

    fn may_follow(&mut self) -> bool {
        self.imports_followed += 1;
        self.imports_followed <= MAX_IMPORTS
    }
}
