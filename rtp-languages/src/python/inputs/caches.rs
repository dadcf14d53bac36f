//! Finds the functions whose work may be kept for later tests, which then use the result without running them.

use std::collections::{HashMap, HashSet};

use super::names::{FunctionId, StatementId, Target, is_constructor};
use super::project::{FileId, Project};
use super::recording::{Activity, Recording};
use super::source::How;

#[derive(Default)]
pub(super) struct Caches {
    /// The functions that have run, by their own names.
    ran: HashMap<String, Vec<FunctionId>>,
    /// Those that alter each global, and each attribute of an object that outlives a test.
    pub writers_of_globals: HashMap<(FileId, String), Vec<FunctionId>>,
    pub writers_of_fields: HashMap<String, Vec<FunctionId>>,
    /// What first ran, and what was read, while each function was at work.
    pub done_under: HashMap<FunctionId, Activity>,
}

impl Caches {
    /// `functions` has the function that holds each body of the recording.
    pub fn find(
        project: &mut Project,
        recording: &Recording,
        functions: &[Option<FunctionId>],
        test_files: &HashSet<FileId>,
    ) -> Self {
        let mut caches = Self::default();
        let mut ran = Vec::from_iter(functions.iter().flatten().copied());
        ran.sort_unstable();
        ran.dedup();
        let mut writers_by_class: HashMap<StatementId, Vec<FunctionId>> = HashMap::new();
        for &(id, index) in &ran {
            let file = project.file(id);
            let function = &file.module.functions[index];
            caches.ran.entry(function.own_name().to_owned()).or_default().push((id, index));
            for name in &function.writes.globals {
                // What a test does to another file's state is no cache. A test that relies on it depends on that test.
                let found = project.resolve(id, name, &function.uses.imports);
                let global = found.trail.last().filter(|(other, _)| *other == id || !test_files.contains(&id));
                if let Some(global) = global {
                    caches.writers_of_globals.entry(global.clone()).or_default().push((id, index));
                }
            }
            let own_name = (function.is_cached && function.is_method()).then(|| function.own_name().to_owned());
            for field in function.writes.class_fields.iter().cloned().chain(own_name) {
                caches.writers_of_fields.entry(field).or_default().push((id, index));
            }
            if !function.writes.fields.is_empty() && !is_constructor(function.own_name()) {
                writers_by_class.entry((id, function.statement)).or_default().push((id, index));
            }
        }
        caches.add_fields_of_shared_objects(project, recording, functions, writers_by_class, test_files);
        for origin in &recording.origins {
            for caller in origin.callers.iter().filter_map(|&body| functions[body as usize]) {
                let under = caches.done_under.entry(caller).or_default();
                under.ran.extend(&origin.what.ran);
                under.read.extend(&origin.what.read);
            }
        }
        caches
    }

    /// An object outlives a test if some test uses one without having made any.
    fn add_fields_of_shared_objects(
        &mut self,
        project: &mut Project,
        recording: &Recording,
        functions: &[Option<FunctionId>],
        mut writers_by_class: HashMap<StatementId, Vec<FunctionId>>,
        test_files: &HashSet<FileId>,
    ) {
        // pytest makes an instance of a test class for each test.
        writers_by_class.retain(|&(id, index), _| {
            let module = &project.file(id).module;
            !test_files.contains(&id)
                || !module.functions_of(index).any(|it| module.functions[it].own_name().starts_with("test"))
        });
        // For each function, the classes whose instances it makes or uses.
        let mut roles: HashMap<FunctionId, Vec<(StatementId, bool)>> = HashMap::new();
        for (&class, writers) in &writers_by_class {
            let module = &project.file(class.0).module;
            let fields: HashSet<&String> =
                writers.iter().flat_map(|it| &module.functions[it.1].writes.fields).collect();
            for index in module.functions_of(class.1) {
                if module.functions[index].uses.attributes.iter().any(|(name, _)| fields.contains(name)) {
                    roles.entry((class.0, index)).or_default().push((class, false));
                }
            }
            for constructor in project.methods(class, is_constructor) {
                roles.entry(constructor).or_default().push((class, true));
            }
        }
        for &(id, index) in self.ran.get("__init__").into_iter().flatten() {
            let lineage = project.lineage((id, project.file(id).module.functions[index].statement));
            roles.entry((id, index)).or_default().extend(lineage.classes.iter().map(|&class| (class, true)));
        }
        let roles = Vec::from_iter(functions.iter().map(|function| function.and_then(|it| roles.get(&it))));
        for test in &recording.tests {
            let mut is_made: HashMap<StatementId, bool> = HashMap::new();
            for &(class, makes) in test.activity.ran.iter().filter_map(|&body| roles[body as usize]).flatten() {
                *is_made.entry(class).or_default() |= makes;
            }
            for (class, _) in is_made.into_iter().filter(|(_, is_made)| !is_made) {
                for (id, index) in writers_by_class.remove(&class).unwrap_or_default() {
                    for field in &project.file(id).module.functions[index].writes.fields {
                        self.writers_of_fields.entry(field.clone()).or_default().push((id, index));
                    }
                }
            }
        }
    }

    pub fn has_run(&self, project: &Project, (id, index): FunctionId) -> bool {
        let ran = self.ran.get(project.file(id).module.functions[index].own_name());
        ran.is_some_and(|ran| ran.binary_search(&(id, index)).is_ok())
    }

    /// The functions that have run, and that one may have called by their names.
    pub fn callees(&self, project: &mut Project, (id, index): FunctionId) -> Vec<FunctionId> {
        let (file, mut callees) = (project.file(id), Vec::new());
        let uses = &file.module.functions[index].uses;
        for (name, _) in uses.names.iter().filter(|(_, how)| *how != How::Look) {
            for target in &project.resolve(id, name, &uses.imports).targets {
                if let Target::Bound(statement, rest) = target {
                    callees.extend(project.functions_called(*statement, rest));
                }
            }
        }
        callees.retain(|&callee| self.has_run(project, callee));
        for (name, how) in uses.attributes.iter().filter(|(name, _)| !is_constructor(name)) {
            let is_called = |&&(id, index): &&FunctionId| {
                let function = &project.file(id).module.functions[index];
                function.is_method() && (*how != How::Look || function.is_property)
            };
            callees.extend(self.ran.get(name).into_iter().flatten().filter(is_called));
        }
        callees
    }
}
