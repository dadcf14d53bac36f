//! Finds the functions whose work may be kept for later tests, which then use the result without doing that work.
//!
//! Such a function has a decorator that caches, or it asks about some state that it, or a function that it calls, fills.

use std::collections::{HashMap, HashSet};

use super::names::{FunctionId, StatementId, Target, is_constructor};
use super::project::{FileId, Project};
use super::recording::{Activity, Recording};
use super::source::{How, Import, is_mutator, last_name, suggests_a_cache};

#[derive(Default)]
pub(super) struct Caches {
    /// The functions that have run, by their own names.
    ran: HashMap<String, Vec<FunctionId>>,
    /// The classes that have an instance which outlives a test.
    shared_classes: HashSet<StatementId>,
    /// The functions that have an inner one which first ran before they had returned.
    run_inner_functions: HashSet<FunctionId>,
    /// What first ran, and what was read, while each function was at work.
    pub done_under: HashMap<FunctionId, Activity>,
}

/// Something that outlives a call.
#[derive(PartialEq, Eq, Hash)]
enum State {
    Global(FileId, String),
    Field(String),
}

impl Caches {
    /// `functions` has the function that holds each body of the recording.
    pub fn find(project: &mut Project, recording: &Recording, functions: &[Option<FunctionId>]) -> Self {
        let mut caches = Self::default();
        let mut ran = Vec::from_iter(functions.iter().flatten().copied());
        ran.sort_unstable();
        ran.dedup();
        for &(id, index) in &ran {
            caches
                .ran
                .entry(project.file(id).module.functions[index].own_name().to_owned())
                .or_default()
                .push((id, index));
        }
        caches.shared_classes = shared_classes(project, recording, functions, &ran);
        for origin in &recording.origins {
            for caller in origin.callers.iter().filter_map(|&body| functions[body as usize]) {
                if origin.what.ran.iter().any(|&body| functions[body as usize] == Some(caller)) {
                    caches.run_inner_functions.insert(caller);
                }
                let under = caches.done_under.entry(caller).or_default();
                under.ran.extend(&origin.what.ran);
                under.read.extend(&origin.what.read);
            }
        }
        caches
    }

    pub fn has_run(&self, project: &Project, (id, index): FunctionId) -> bool {
        let ran = self.ran.get(project.file(id).module.functions[index].own_name());
        ran.is_some_and(|ran| ran.binary_search(&(id, index)).is_ok())
    }

    /// The methods with this name that have run, and whose results a decorator keeps.
    pub fn cached_methods(&self, project: &Project, name: &str) -> Vec<FunctionId> {
        let is_cached = |&(id, index): &FunctionId| {
            let function = &project.file(id).module.functions[index];
            function.is_cached && function.is_method()
        };
        self.ran.get(name).into_iter().flatten().copied().filter(is_cached).collect()
    }

    /// Itself and those that it calls, as far as they fill something that it asks about.
    pub fn fillers(&self, project: &mut Project, (id, index): FunctionId) -> Vec<FunctionId> {
        let file = project.file(id);
        let function = &file.module.functions[index];
        if function.writes.tested.is_empty() {
            return Vec::new();
        }
        // A common name of a method says little about which one is called.
        let own_methods = project.methods((id, function.statement), |_| true);
        let mut near = self.callees(project, (id, index), true);
        near.retain(|&(other, index)| {
            let callee = &project.file(other).module.functions[index];
            let is_rare = self.ran[callee.own_name()].len() == 1 && !is_mutator(callee.own_name());
            !callee.is_method() || is_rare || own_methods.contains(&(other, index))
        });
        let mut tested = states(project, id, function.writes.tested.iter(), &function.uses.imports);
        // The question may be put to another function, as in `if not self.is_loaded()`.
        for &(other, index) in &near {
            let asked = &project.file(other).module.functions[index];
            if function.writes.tested.iter().any(|name| last_name(name) == asked.own_name()) {
                tested.extend(states(project, other, asked.uses.names.iter().map(|it| &it.0), &asked.uses.imports));
                tested.extend(asked.uses.attributes.iter().map(|(name, _)| State::Field(name.clone())));
            }
        }
        near.push((id, index));
        near.retain(|&filler| !self.filled_by(project, filler).is_disjoint(&tested));
        near
    }

    fn filled_by(&self, project: &mut Project, (id, index): FunctionId) -> HashSet<State> {
        let function = &project.file(id).module.functions[index];
        if !function.writes.fills {
            return HashSet::new();
        }
        let mut filled = states(project, id, function.writes.globals.iter(), &function.uses.imports);
        let is_shared = !is_constructor(function.own_name()) && self.shared_classes.contains(&(id, function.statement));
        let fields = function.writes.class_fields.iter().chain(function.writes.fields.iter().filter(|_| is_shared));
        filled.extend(fields.cloned().map(State::Field));
        filled
    }

    /// The functions that have run, and that one may have called by their names. Unless `is_whole`, the inner functions
    /// that it only hands out are left aside.
    pub fn callees(&self, project: &mut Project, (id, index): FunctionId, is_whole: bool) -> Vec<FunctionId> {
        let (file, mut callees) = (project.file(id), Vec::new());
        let function = &file.module.functions[index];
        let is_whole = is_whole || self.run_inner_functions.contains(&(id, index));
        let uses = function.outer_uses.as_ref().filter(|_| !is_whole).unwrap_or(&function.uses);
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

/// A library's state counts only if it is named as a cache. A test that relies on any other depends on an earlier test.
fn states<'a>(
    project: &mut Project,
    id: FileId,
    names: impl Iterator<Item = &'a String>,
    imports: &[Import],
) -> HashSet<State> {
    let state = |name: &String| match name.strip_prefix('.') {
        Some(field) => Some(State::Field(field.to_owned())),
        None => {
            let found = project.resolve(id, name, imports);
            let is_library = found.targets.iter().any(|target| matches!(target, Target::Library(_)));
            found
                .trail
                .last()
                .filter(|_| !is_library || suggests_a_cache(name))
                .map(|(id, name)| State::Global(*id, name.clone()))
        }
    };
    names.filter_map(state).collect()
}

/// An instance outlives a test if some test uses the fields of one without having made any.
fn shared_classes(
    project: &mut Project,
    recording: &Recording,
    functions: &[Option<FunctionId>],
    ran: &[FunctionId],
) -> HashSet<StatementId> {
    // For each function, the classes whose instances it makes or uses.
    let mut roles: HashMap<FunctionId, Vec<(StatementId, bool)>> = HashMap::new();
    let mut fields: HashMap<StatementId, HashSet<String>> = HashMap::new();
    for &(id, index) in ran {
        let function = &project.file(id).module.functions[index];
        if is_constructor(function.own_name()) {
            let lineage = project.lineage((id, function.statement));
            roles.entry((id, index)).or_default().extend(lineage.classes.iter().map(|&class| (class, true)));
        } else if !function.writes.fields.is_empty() {
            fields.entry((id, function.statement)).or_default().extend(function.writes.fields.iter().cloned());
        }
    }
    for (&class, fields) in &fields {
        let module = &project.file(class.0).module;
        // pytest makes an instance of a test class for each test.
        if module.functions_of(class.1).any(|index| module.functions[index].own_name().starts_with("test_")) {
            continue;
        }
        for index in module.functions_of(class.1) {
            let function = &module.functions[index];
            if !function.writes.fields.is_empty() || function.uses.attributes.iter().any(|it| fields.contains(&it.0)) {
                roles.entry((class.0, index)).or_default().push((class, false));
            }
        }
        for constructor in project.methods(class, is_constructor) {
            roles.entry(constructor).or_default().push((class, true));
        }
    }
    let roles = Vec::from_iter(functions.iter().map(|function| function.and_then(|it| roles.get(&it))));
    let mut shared = HashSet::new();
    for test in &recording.tests {
        let mut is_made: HashMap<StatementId, bool> = HashMap::new();
        for &(class, makes) in test.activity.ran.iter().filter_map(|&body| roles[body as usize]).flatten() {
            *is_made.entry(class).or_default() |= makes;
        }
        shared.extend(is_made.into_iter().filter(|(_, is_made)| !is_made).map(|(class, _)| class));
    }
    shared
}
