//! Tells the statements that only bind names from those that have effects, such as filling a registry.
//!
//! A test depends on the former only if it uses their names, and on the latter if it imports their file at all.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::names::{FunctionId, StatementId, Target};
use super::project::{FileId, Project};
use super::source::{How, Import, Kind, Sight, Uses, first_name, is_mutator, last_name};

/// The libraries whose decorators and base classes keep no list of what uses them.
const PLAIN_LIBRARIES: &str = "abc argparse ast asyncio attr attrs builtins cmd codecs collections configparser \
    contextlib ctypes dataclasses datetime decimal email enum functools html http hypothesis importlib io json logging \
    mock numbers optparse os pathlib pytest re reprlib socket socketserver string textwrap threading types typing \
    typing_extensions unittest urllib warnings weakref xml zipfile";
/// The methods of strings, patterns, paths, containers and loggers that alter nothing.
const READERS: &str = "copy count debug decode difference encode endswith error exception exists findall finditer \
    format fullmatch get getChild glob index info intersection items iterdir join joinpath keys lower match read_bytes \
    read_text replace resolve rglob search split splitlines startswith strip sub translate union upper values warn \
    warning";

/// What has been worked out so far.
#[derive(Default)]
pub(super) struct Effects {
    of_functions: HashMap<FunctionId, bool>,
    of_files: HashMap<FileId, Arc<Vec<usize>>>,
    imports: HashMap<FileId, Arc<Vec<FileId>>>,
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn is_plain_library(dotted: &str) -> bool {
    is_among(first_name(dotted).0, PLAIN_LIBRARIES)
}

impl Project {
    /// The indices of a file's statements that may have effects.
    pub fn statements_with_effects(&mut self, id: FileId) -> Arc<Vec<usize>> {
        if let Some(known) = self.effects.of_files.get(&id) {
            return known.clone();
        }
        let count = self.file(id).module.statements.len();
        let found = Arc::new(Vec::from_iter((0..count).filter(|&index| self.has_effects((id, index)))));
        self.effects.of_files.insert(id, found.clone());
        found
    }

    /// The files that importing this one imports directly, in their order.
    pub fn imports_of(&mut self, id: FileId) -> Arc<Vec<FileId>> {
        if let Some(known) = self.effects.imports.get(&id) {
            return known.clone();
        }
        let (file, mut files) = (self.file(id), indexmap::IndexSet::<FileId>::from_iter(self.packages_around(id)));
        for statement in file.module.statements.iter().filter(|statement| statement.kind != Kind::Unreached) {
            files.extend(statement.uses.imports.iter().flat_map(|import| self.files_run_by(id, import)));
        }
        self.effects.imports.entry(id).or_insert(Arc::new(Vec::from_iter(files))).clone()
    }

    /// A file and all that it imports, in the order in which their imports end.
    pub fn all_imports_of(&mut self, id: FileId) -> Vec<FileId> {
        let (mut order, mut seen, mut open) = (Vec::new(), HashSet::from([id]), vec![(id, self.imports_of(id), 0)]);
        while let Some((file, imports, next)) = open.last_mut() {
            match imports.get(std::mem::replace(next, *next + 1)).copied() {
                Some(other) if seen.insert(other) => open.push((other, self.imports_of(other), 0)),
                Some(_) => {}
                None => {
                    order.push(*file);
                    open.pop();
                }
            }
        }
        order
    }

    fn has_effects(&mut self, (id, index): StatementId) -> bool {
        let file = self.file(id);
        let statement = &file.module.statements[index];
        let (writes, uses) = (&statement.writes, &statement.uses);
        if statement.kind == Kind::Unreached {
            return false;
        }
        let mut callees = Vec::new();
        writes.is_unknown
            || !writes.globals.is_empty()
            || !writes.commands.is_empty()
            || (uses.sights.contains(&Sight::OwnModule) && statement.kind == Kind::Other)
            || statement.decorators.iter().any(|name| self.may_register(id, name))
            || self.has_watchful_base((id, index), &mut callees)
            || self.add_callees(id, uses, &mut callees)
            || callees.into_iter().any(|function| self.function_has_effects(function))
    }

    /// Whether a decorator or a metaclass is one that we cannot look into.
    fn may_register(&mut self, id: FileId, decorator: &str) -> bool {
        self.resolve(id, decorator, &[]).targets.iter().any(|target| match target {
            Target::Library(name) => !is_plain_library(name),
            Target::Bound(statement, rest) => {
                !rest.is_empty() && self.file(statement.0).module.statements[statement.1].kind != Kind::Class
            }
            Target::Module(_) => false,
        })
    }

    /// Whether a class has a base that we cannot look into. Adds the hooks of the others to `callees`.
    fn has_watchful_base(&mut self, class: StatementId, callees: &mut Vec<FunctionId>) -> bool {
        let lineage = self.lineage(class);
        let hooks = self.methods(class, |name| name == "__init_subclass__");
        callees.extend(
            hooks.into_iter().filter(|&(id, index)| (id, self.file(id).module.functions[index].statement) != class),
        );
        let is_watchful = |&(id, index): &StatementId| {
            let mut metaclasses = self.file(id).module.statements[index].metaclasses.clone().into_iter();
            metaclasses.any(|name| self.may_register(id, &name) || self.add_callee(id, &name, &[], callees, 0))
        };
        lineage.classes.iter().any(is_watchful) || !lineage.others.iter().all(|name| is_plain_library(name))
    }

    /// Adds the project's functions that some code calls by name. Returns whether another call may have effects.
    fn add_callees(&mut self, id: FileId, uses: &Uses, callees: &mut Vec<FunctionId>) -> bool {
        let mut called = uses.names.iter().filter(|(_, how)| *how == How::Call);
        called.any(|(name, _)| self.add_callee(id, name, &uses.imports, callees, 0))
    }

    fn add_callee(
        &mut self,
        id: FileId,
        name: &str,
        imports: &[Import],
        callees: &mut Vec<FunctionId>,
        depth: usize,
    ) -> bool {
        const MOST_ALIASES: usize = 4;
        self.resolve(id, name, imports).targets.iter().any(|target| match target {
            Target::Module(_) => false,
            Target::Library(name) => {
                is_mutator(last_name(name)) && !name.starts_with("pytest.") && !name.contains("mock.")
            }
            Target::Bound(statement, rest) if self.is_definition(*statement) => {
                let functions = self.functions_called(*statement, rest);
                let is_unknown = functions.is_empty() && is_mutator(last_name(rest));
                callees.extend(functions);
                is_unknown
            }
            // The variable holds another function, or something that was made from one.
            Target::Bound((id, index), rest) if rest.is_empty() => {
                let uses = &self.file(*id).module.statements[*index].uses;
                let is_unknown =
                    |(name, _): &(String, How)| self.add_callee(*id, name, &uses.imports, callees, depth + 1);
                depth < MOST_ALIASES && uses.names.iter().any(is_unknown)
            }
            Target::Bound((id, index), rest) => {
                let is_own_container = self.file(*id).module.statements[*index].uses.names.is_empty();
                !is_own_container && !is_among(last_name(rest), READERS)
            }
        })
    }

    /// Whether a call of a function may alter anything but what it makes.
    fn function_has_effects(&mut self, first: FunctionId) -> bool {
        let (mut seen, mut waiting) = (HashSet::from([first]), vec![first]);
        while let Some(function) = waiting.pop() {
            let mut callees = Vec::new();
            let known = self.effects.of_functions.get(&function).copied();
            if known.unwrap_or_else(|| self.acts_itself(function, &mut callees)) {
                self.effects.of_functions.extend([(first, true), (function, true)]);
                return true;
            }
            waiting.extend(callees.into_iter().filter(|callee| seen.insert(*callee)));
        }
        self.effects.of_functions.extend(seen.into_iter().map(|function| (function, false)));
        false
    }

    fn acts_itself(&mut self, (id, index): FunctionId, callees: &mut Vec<FunctionId>) -> bool {
        let file = self.file(id);
        let function = &file.module.functions[index];
        let (writes, uses) = (&function.writes, &function.uses);
        if function.is_method() {
            let is_called = |name: &str| uses.attributes.iter().any(|(other, how)| other == name && *how == How::Call);
            callees.extend(self.methods((id, function.statement), is_called));
        }
        let is_foreign = |name: &String| {
            let found = self.resolve(id, name, &uses.imports);
            let is_library = found.targets.iter().any(|target| matches!(target, Target::Library(_)));
            name == "exec" || (is_library && !is_among(last_name(name), READERS))
        };
        writes.is_unknown
            || !writes.globals.is_empty()
            || writes.commands.iter().any(is_foreign)
            || self.add_callees(id, uses, callees)
    }
}
