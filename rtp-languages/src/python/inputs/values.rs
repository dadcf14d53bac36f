//! The hash of each part of a source file that a test can depend on.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::key::{Key, Kind};
use super::names::Target;
use super::project::{FileId, Project, importable_entries};
use super::source::{Function, Import};
use crate::inputs::disk::{ABSENT, Disk, hash_of};

/// The values that an earlier process has worked out, and what it read for them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct KnownValues {
    pub files: HashMap<String, u64>,
    pub folders: HashMap<String, u64>,
    /// By a hash of the key and the search path.
    pub values: HashMap<u64, u64>,
}

impl KnownValues {
    pub fn still_hold(&self, disk: &mut Disk) -> bool {
        self.files.iter().all(|(path, hash)| disk.file(path).0 == *hash)
            && self.folders.iter().all(|(path, hash)| importable_entries(disk, path) == *hash)
    }
}

impl Project {
    pub fn value(&mut self, key: Key<'_>) -> u64 {
        let id = self.load(key.path);
        let file = self.file(id);
        let module = &file.module;
        if module.is_opaque {
            return module.skeleton;
        }
        let namesakes = || file.functions_named(key.name);
        let binders = || file.binders_of(key.name).iter().map(|&index| &module.statements[index]);
        let of_functions = |part: fn(&Function) -> u64| hash_of(&Vec::from_iter(namesakes().map(part)));
        match key.kind {
            Kind::Code => {
                let imports = self.places_of(id, namesakes().flat_map(|function| &function.uses.imports));
                hash_of(&(of_functions(|function| function.code), imports))
            }
            Kind::Signature => of_functions(|function| function.signature),
            Kind::FunctionNotes => of_functions(|function| function.notes),
            Kind::NameNotes => hash_of(&Vec::from_iter(binders().map(|statement| statement.notes))),
            Kind::AllNotes => {
                let of_statements = module.statements.iter().flat_map(|statement| [statement.notes, statement.hash]);
                hash_of(&Vec::from_iter(of_statements.chain(module.functions.iter().map(|function| function.notes))))
            }
            Kind::Name => {
                let imports = self.places_of(id, binders().flat_map(|statement| &statement.uses.imports));
                let (providers, libraries) = self.star_imports_with(id, key.name);
                let others = [providers, self.submodules(id, key.name)].concat();
                let hashes = Vec::from_iter(binders().map(|statement| statement.hash));
                hash_of(&(hashes, imports, libraries, self.paths(others)))
            }
            Kind::Skeleton => hash_of(&(module.skeleton, file.hash == ABSENT)),
            Kind::Effects => self.effects_hash(id),
            Kind::Imports => self.imports_hash(id),
            _ => ABSENT,
        }
    }

    /// The paths of those files that are there.
    fn paths(&self, files: Vec<FileId>) -> Vec<String> {
        files.into_iter().map(|id| self.file(id)).filter(|it| it.hash != ABSENT).map(|it| it.path.clone()).collect()
    }

    fn places_of<'a>(&mut self, id: FileId, imports: impl Iterator<Item = &'a Import>) -> Vec<String> {
        let files = imports.flat_map(|import| self.files_run_by(id, import)).collect();
        self.paths(files)
    }

    fn effects_hash(&mut self, id: FileId) -> u64 {
        let (statements, module) = (self.statements_with_effects(id), &self.file(id).module);
        hash_of(&Vec::from_iter(statements.iter().map(|&index| module.statements[index].hash)))
    }

    /// Which files with effects a file imports, and which hooks and fixtures for all tests it takes from them.
    fn imports_hash(&mut self, id: FileId) -> u64 {
        let (file, mut files, mut taken) = (self.file(id), self.all_imports_of(id), Vec::new());
        files.retain(|&other| self.file(other).module.is_opaque || !self.statements_with_effects(other).is_empty());
        for name in file.module.statements.iter().flat_map(|it| &it.uses.imports).map(Import::bound) {
            let found = self.resolve(id, name, &[]);
            let is_automatic = |target: &Target| match target {
                Target::Bound((id, index), _) => self.file(*id).module.statements[*index].writes.is_unknown,
                _ => false,
            };
            if name == "*" || found.targets.iter().any(is_automatic) {
                taken.push(name);
            }
        }
        hash_of(&(self.paths(files), taken))
    }
}
