//! Finds the tests that pytest would collect from one file, without running it.

use rustc_hash::FxHashMap;

use super::context::Context;
use super::imports::Resolver;
use super::support::{Support, is_fixture};
use crate::outline::{DefinitionKind, MODULE, Role};
use crate::text::split_path;
use crate::{Definition, SourceFile, Sources, TestCase, TestId};

/// Test classes nested deeper than this, and chains of `import *` longer than it, are not followed.
const MAX_DEPTH: usize = 8;
/// Aliases let a few classes nest each other in more ways than any suite has tests.
const MAX_CLASSES: usize = 100_000;

/// The tests of `file`. The files that were read to find them are noted in `sources`.
pub(crate) fn discover(context: &Context<'_>, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
    let mut tests = Vec::new();
    if context.rules.has_doctests(file.path()) {
        tests = doctests(context, file);
    }
    if context.rules.has_tests(file.path()) && declared_test(&[file.module()]) != Some(false) {
        let mut collector = Collector { support: Support::new(Resolver::new(context), file), tests, classes_seen: 0 };
        let mut members = Vec::new();
        namespace(&mut collector.support.resolver, file, &mut Vec::new(), &mut members);
        collector.collect(file.path(), last_of_each(members), &[], false);
        sources.read.append(&mut collector.support.resolver.read);
        tests = collector.tests;
    }
    tests
}

/// The source of a test that discovery did not take for one, from its name such as `Suite::check`.
pub(crate) fn locate(context: &Context<'_>, file: &SourceFile, name: &str) -> Option<TestCase> {
    let mut support = Support::new(Resolver::new(context), file);
    let mut classes = Vec::new();
    let id = format!("{}::{name}", file.path());
    let mut parts = TestId::new(&id).names();
    let mut found = support.resolver.resolve(&file.module(), parts.next()?)?;
    for part in parts {
        classes = support.resolver.ancestry(&found).0;
        found = classes.iter().find_map(|class| class.child(part))?;
    }
    Some(support.test_case(id, found, &classes))
}

fn doctests(context: &Context<'_>, file: &SourceFile) -> Vec<TestCase> {
    let path = file.path();
    if !file.is_python() {
        let whole = file.module();
        let case = TestCase::example(format!("{path}::{}", split_path(path).1), whole.entry().span, whole);
        return file.text().contains(">>>").then_some(case).into_iter().collect();
    }
    let module = context.modules.name_of(path);
    let mut found: Vec<_> = (file.outline().doctests.iter())
        .map(|&(id, span)| {
            let owner = file.definition(id);
            let separator = if id == MODULE { "" } else { "." };
            TestCase::example(format!("{path}::{module}{separator}{}", owner.qualified_name()), span, owner)
        })
        .collect();
    found.sort_by(|a, b| a.id().cmp(b.id()));
    found.dedup_by(|a, b| a.id() == b.id());
    found
}

type Members = Vec<(String, Definition)>;

/// The names at the top level of `file` that may be tests, in the order in which they are bound.
fn namespace(resolver: &mut Resolver<'_>, file: &SourceFile, visited: &mut Vec<SourceFile>, members: &mut Members) {
    visited.push(file.clone());
    resolver.note(file);
    let (outline, rules, module) = (file.outline(), &resolver.context.rules, file.module());
    let mut own = module.children().peekable();
    for import in outline.imports.iter().filter(|import| import.at_top_level && import.member.is_some()) {
        while let Some(earlier) = own.next_if(|definition| *definition.lines().start() < import.line) {
            members.push((earlier.name().to_owned(), earlier));
        }
        let name = outline.name(import.binding);
        let Some(source) = resolver.module(file, outline.name(import.module)) else { continue };
        let from_test_code = rules.is_test_code(source.path());
        if name == "*" {
            if from_test_code && visited.len() < MAX_DEPTH && !visited.contains(source) {
                namespace(resolver, source, visited, members);
            }
        } else if from_test_code || rules.is_test_function(name) || rules.is_test_class(name) {
            members.extend(resolver.resolve(&module, name).map(|found| (name.to_owned(), found)));
        }
    }
    members.extend(own.map(|definition| (definition.name().to_owned(), definition)));
}

/// As in a Python namespace, a name that is bound twice keeps its first place and its last value.
fn last_of_each(members: Members) -> Members {
    let mut places = FxHashMap::default();
    let mut kept: Members = Vec::with_capacity(members.len());
    for (name, definition) in members {
        let place = *places.entry(name.clone()).or_insert(kept.len());
        match kept.get_mut(place) {
            Some(earlier) => earlier.1 = definition,
            None => kept.push((name, definition)),
        }
    }
    kept
}

/// The value of `__test__` in the nearest of `scopes` that sets it.
fn declared_test(scopes: &[Definition]) -> Option<bool> {
    let declared = scopes.iter().find_map(|scope| scope.child("__test__"))?;
    let value = declared.facts(Role::Aliases).next()?;
    Some(value != "False")
}

struct Collector<'a> {
    support: Support<'a>,
    tests: Vec<TestCase>,
    classes_seen: usize,
}

impl Collector<'_> {
    /// `classes` holds the class that the members are in, its ancestors, and the classes around it.
    fn collect(&mut self, prefix: &str, members: Members, classes: &[Definition], in_unittest: bool) {
        let rules = &self.support.resolver.context.rules;
        for (name, member) in members {
            let is_test_name = if in_unittest { name.starts_with("test") } else { rules.is_test_function(&name) };
            if member.kind() != DefinitionKind::Class && !is_test_name && !rules.is_test_class(&name) {
                continue;
            }
            let member = self.support.resolver.unalias(member);
            match member.kind() {
                DefinitionKind::Function if is_test_name && !is_fixture(&member) => {
                    self.tests.push(self.support.test_case(format!("{prefix}::{name}"), member, classes));
                }
                DefinitionKind::Class if !in_unittest && !classes.contains(&member) => {
                    self.class(prefix, &name, &member, classes)
                }
                _ => {}
            }
        }
    }

    fn class(&mut self, prefix: &str, name: &str, class: &Definition, around: &[Definition]) {
        self.classes_seen += 1;
        if TestId::new(prefix).names().count() >= MAX_DEPTH || self.classes_seen > MAX_CLASSES {
            return;
        }
        let (ancestry, is_unittest) = self.support.resolver.ancestry(class);
        let named = self.support.resolver.context.rules.is_test_class(name);
        let has_constructor =
            || ancestry.iter().any(|class| class.child("__init__").or(class.child("__new__")).is_some());
        if !declared_test(&ancestry).unwrap_or(is_unittest || named) || (!is_unittest && has_constructor()) {
            return;
        }
        // A base's tests come first, but an override stands with the class that overrides it.
        let mut members = Members::new();
        for class in ancestry.iter().rev() {
            let own = last_of_each(class.children().map(|member| (member.name().to_owned(), member)).collect());
            members.retain(|(name, _)| class.child(name).is_none());
            members.extend(own);
        }
        if is_unittest {
            members.sort_by(|a, b| a.0.cmp(&b.0));
        }
        self.collect(&format!("{prefix}::{name}"), members, &[&ancestry, around].concat(), is_unittest);
    }
}
