//! Finds tests and follows imports from outlines alone, for languages that need no rules of their own.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::outline::{DefinitionId, MODULE, Role, Via};
use crate::{Definition, DefinitionKind, DefinitionRole, SourceFile, TestCase};

/// How many imports one lookup follows. Cycles of imports end here.
const MAX_IMPORTS: usize = 64;

/// The last name in the id of a doctest that an [`OutlineBuilder`](crate::OutlineBuilder) was told of.
pub const DOCTEST_NAME: &str = "{doc}";

pub(super) fn tests(
    file: &SourceFile,
    resolve: &mut dyn FnMut(&str) -> Option<Definition>,
    is_test_code: &dyn Fn(&str) -> bool,
) -> Vec<TestCase> {
    let with_role = |role| file.definitions().filter(move |definition| definition.role() == Some(role));
    let set_up: Vec<Definition> = with_role(DefinitionRole::SetUp).collect();
    let helpers = helpers_by_test(file, resolve, is_test_code);
    let mut tests = Vec::new();
    for test in with_role(DefinitionRole::Test) {
        let scopes: Vec<Definition> = std::iter::successors(Some(test.clone()), Definition::parent).collect();
        let applies = |fixture: &&Definition| fixture.parent().is_none_or(|owner| scopes.contains(&owner));
        let fixtures: Vec<Definition> = set_up.iter().filter(applies).cloned().collect();
        let helpers = helpers.get(&test.id).cloned().unwrap_or_default();
        let mut ids: Vec<String> = test.facts(Role::Makes).map(|names| format!("{}::{names}", file.path())).collect();
        if ids.is_empty() {
            ids.push(test.id_in_file());
        }
        tests.extend(ids.into_iter().map(|id| TestCase::new(id, test.clone(), fixtures.clone(), helpers.clone())));
    }
    for &(about, span) in &file.outline().doctests {
        let documented = file.definition(about);
        tests.push(TestCase::example(format!("{}::{DOCTEST_NAME}", documented.id_in_file()), span, documented));
    }
    // Conditional compilation and repeated titles give several tests one name. The first stands for them all.
    let mut seen = FxHashSet::default();
    tests.retain(|test| seen.insert(test.id().to_owned()));
    tests
}

impl Definition {
    /// Its file's path and the names that lead to it, joined by `::`.
    pub fn id_in_file(&self) -> String {
        let mut parts: Vec<&str> = self.names_outward().filter(|_| self.id != MODULE).collect();
        parts.push(self.file().path());
        parts.reverse();
        parts.join("::")
    }
}

/// The test code that each test of `file` names directly.
fn helpers_by_test(
    file: &SourceFile,
    resolve: &mut dyn FnMut(&str) -> Option<Definition>,
    is_test_code: &dyn Fn(&str) -> bool,
) -> FxHashMap<DefinitionId, Vec<Definition>> {
    let outline = file.outline();
    let mut helpers: FxHashMap<DefinitionId, Vec<Definition>> = FxHashMap::default();
    for uses in outline.uses.chunk_by(|a, b| a.name == b.name) {
        let is_in_test = |owner: DefinitionId| outline.definitions[owner as usize].role == Some(DefinitionRole::Test);
        let mut by_tests = uses.iter().filter(|found| found.via == Via::Bare && is_in_test(found.owner)).peekable();
        if by_tests.peek().is_none() {
            continue;
        }
        let Some(helper) = resolve(outline.name(uses[0].name)) else { continue };
        if helper.kind() != DefinitionKind::Module && (helper.belongs_to_tests() || is_test_code(helper.file().path()))
        {
            for found in by_tests {
                helpers.entry(found.owner).or_default().push(helper.clone());
            }
        }
    }
    helpers
}

/// Takes the importing file's path and a module's name, and gives the module's file.
type FindModule<'a> = dyn FnMut(&str, &str) -> Option<SourceFile> + 'a;

pub(super) fn resolve(file: &SourceFile, name: &str, find_module: &mut FindModule<'_>) -> Option<Definition> {
    let mut found = file.module();
    for part in name.split('.') {
        found = match found.kind() {
            DefinitionKind::Module => in_file(found.file(), part, find_module, &mut 0)?,
            _ => found.child(part)?,
        };
    }
    Some(found)
}

/// What `name` means in `file`: a definition of its own, or else an imported one.
fn in_file(
    file: &SourceFile,
    name: &str,
    find_module: &mut FindModule<'_>,
    imports_followed: &mut usize,
) -> Option<Definition> {
    let in_namespace = || file.definitions_named(name).find(|definition| definition.owner().is_none());
    if let Some(own) = file.module().child(name).or_else(in_namespace) {
        return Some(own);
    }
    let named = file.imports().filter(|import| import.binding() == name);
    let wildcards = file.imports().filter(|import| import.member() == Some("*"));
    for import in named.chain(wildcards) {
        *imports_followed += 1;
        if *imports_followed > MAX_IMPORTS {
            return None;
        }
        let Some(module) = find_module(file.path(), import.module()) else { continue };
        let found = match import.member() {
            None => Some(module.module()),
            Some("*") => in_file(&module, name, find_module, imports_followed),
            Some(member) => in_file(&module, member, find_module, imports_followed),
        };
        if found.is_some() {
            return found;
        }
    }
    None
}
