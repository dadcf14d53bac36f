//! The value that each kind of input has now.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use rtp_trace::passes::Ledger;

use super::Start;
use super::build::Build;
use super::key::Key;
use super::project::{Id, Project};
use super::source::{Kind, Step};
use crate::go::is_test_file;
use crate::inputs::disk::{ABSENT, Disk, hash_of, is_output};
use crate::inputs::variables::{self, is_lasting, salted};

/// Raised whenever a test comes to depend on something that earlier versions did not record.
const RULES: u64 = 1;

pub(super) struct Today {
    pub project: Arc<Project>,
    pub disk: Disk,
    pub salt: String,
    variables: BTreeMap<String, String>,
    command: BTreeMap<String, String>,
    /// The values that no salt alters.
    known: HashMap<Key, (u64, bool)>,
}

impl Today {
    pub fn new(start: &Start) -> Self {
        let disk = Disk::without_environment(&start.root, start.time);
        let settings = start.project.build.environment.iter().filter(|(name, _)| Build::is_telling(name));
        let mut command = BTreeMap::from_iter(settings.map(|(name, value)| (name.clone(), disk.mask(value))));
        command.insert(String::new(), disk.mask(&start.flags.join("\0")));
        let (project, variables) = (start.project.clone(), variables::ours(&disk));
        Self { project, disk, salt: String::new(), variables, command, known: HashMap::new() }
    }

    /// The value of a key, and whether what it comes from was edited since the start.
    pub fn value(&mut self, key: &Key) -> (u64, bool) {
        match key {
            Key::Variable(name) => (salted(&self.variables, &self.salt, |other| other == name), false),
            Key::AllVariables => (salted(&self.variables, &self.salt, is_lasting), false),
            Key::Command => (salted(&self.command, &self.salt, |_| true), false),
            Key::File(path) => self.disk.file_with_mode(path),
            _ => self.known.get(key).copied().unwrap_or_else(|| {
                let value = self.costly_value(key);
                self.known.insert(key.clone(), value);
                value
            }),
        }
    }

    fn costly_value(&mut self, key: &Key) -> (u64, bool) {
        let project = self.project.clone();
        let hash = |ids: &[Id], with_body| hash_of(&Vec::from_iter(ids.iter().map(|&id| project.hash(id, with_body))));
        let of_package = |name: &String, value: &dyn Fn(usize) -> u64| {
            project.build.packages.get_index_of(name).map_or(ABSENT, value)
        };
        let value = match key {
            Key::Code(scope, name) => hash(project.declared(scope, name), true),
            Key::Name(scope, name) => hash(project.declared(scope, name), false),
            Key::Methods(scope, name) => {
                let methods = noticed_methods(&project, scope, name).into_iter();
                let mut hashes = Vec::from_iter(methods.map(|id| project.hash(id, false)));
                hashes.sort_unstable();
                hash_of(&hashes)
            }
            Key::Effects(name) => of_package(name, &|package| {
                let effects = Vec::from_iter(project.declarations_in(package).filter(|&id| project.has_effects(id)));
                let listed = &project.build.packages[package];
                let directives =
                    project.details[package].files.iter().map(|&file| project.files[file].source.directives);
                let directives = Vec::from_iter(directives.filter(|hash| *hash != 0));
                let settings = (&listed.module.go_version, &listed.debug_settings, project.details[package].is_opaque);
                hash_of(&(hash(&effects, true), directives, settings))
            }),
            Key::Content(name) => of_package(name, &|package| project.details[package].content),
            Key::Linked(name) => of_package(name, &|binary| {
                let noticed = project.build.linked(binary).into_iter().filter(|&package| project.is_noticed(package));
                let mut names = Vec::from_iter(noticed.map(|package| &project.build.packages[package].scope));
                names.sort_unstable();
                hash_of(&names)
            }),
            Key::Embedded(name) | Key::Foreign(name) => {
                let Some(package) = project.build.packages.get(name) else { return (ABSENT, false) };
                let names =
                    if matches!(key, Key::Embedded(_)) { &package.embedded_files } else { &package.foreign_files };
                let paths = Vec::from_iter(names.iter().map(|name| self.disk.portable(&package.folder.join(name))));
                self.disk.files(paths.iter().map(String::as_str).collect()).0
            }
            Key::Folder(path) => return self.disk.folder(path, |name| name == ".git" || is_litter(name)),
            Key::Tree => {
                let paths = self.disk.unignored_paths(is_litter);
                return self.disk.files(paths.iter().map(String::as_str).collect());
            }
            Key::Rules => RULES,
            _ => Ledger::NEVER,
        };
        (value, false)
    }
}

/// A new method can alter a test that never calls it by name: if an interface has it, if it hides one of an embedded
/// field, or if it belongs to a suite of tests, whose methods are found by reflection.
fn noticed_methods(project: &Project, scope: &str, name: &str) -> Vec<Id> {
    let is_open = |&id: &Id| {
        let declaration = project.declaration(id);
        let embeds = declaration.steps().any(|step| matches!(step, Step::Declares(None, _)));
        declaration.kind == Kind::Type && (embeds || is_test_file(&project.files[id.0].path))
    };
    let takes_all = project.declared(scope, name).iter().any(is_open);
    project
        .members(scope, name)
        .iter()
        .copied()
        .filter(|&method| takes_all || project.demand_for(method).is_some())
        .collect()
}

/// Whether a file or folder is of a kind that running the tests leaves behind.
fn is_litter(name: &str) -> bool {
    (is_output(name) && !name.ends_with(".go")) || [".out", ".prof", ".test"].iter().any(|end| name.ends_with(end))
}

impl Drop for Today {
    fn drop(&mut self) {
        self.disk.save();
    }
}
