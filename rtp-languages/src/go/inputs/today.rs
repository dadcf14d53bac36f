//! The value that each kind of input has now.

use std::collections::HashMap;
use std::sync::Arc;

use super::Start;
use super::build::Build;
use super::key::Key;
use super::project::{Id, Project};
use super::source::{Kind, Step};
use crate::go::is_test_file;
use crate::inputs::disk::{ABSENT, Disk, hash_of, is_output};
use crate::inputs::world::{Habits, World};

const HABITS: Habits = Habits { rules: 1, is_litter };

pub(super) struct Today {
    pub project: Arc<Project>,
    pub world: World,
    known: HashMap<Key, u64>,
}

impl Today {
    pub fn new(start: &Start) -> Self {
        let build = &start.project.build;
        let settings = build.environment.iter().filter(|(name, _)| Build::is_telling(name));
        let settings = settings.map(|(name, value)| (name.clone(), value.clone()));
        let command = settings.chain([(String::new(), start.flags.join("\0"))]);
        let mut world = World::new(Disk::without_environment(&start.root, start.time), HABITS, command);
        let of_go = ["GOROOT", "GOCACHE", "GOMODCACHE", "GOTMPDIR"].map(|name| build.setting(name));
        world.passing.extend(of_go.into_iter().filter(|folder| !folder.is_empty()).map(Into::into));
        Self { project: start.project.clone(), world, known: HashMap::new() }
    }

    pub fn value(&mut self, key: &Key) -> u64 {
        if let Some(&value) = self.known.get(key) {
            return value;
        }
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
                let Some(package) = project.build.packages.get(name) else { return ABSENT };
                let names =
                    if matches!(key, Key::Embedded(_)) { &package.embedded_files } else { &package.foreign_files };
                let paths =
                    Vec::from_iter(names.iter().map(|name| self.world.disk.portable(&package.folder.join(name))));
                self.world.disk.files(paths.iter().map(String::as_str).collect()).0
            }
            Key::World(fact) => return self.world.value(fact).0,
        };
        self.known.insert(key.clone(), value);
        value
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
