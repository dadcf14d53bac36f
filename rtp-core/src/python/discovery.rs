//! Finds the tests that pytest would collect from one file, without running it.

use std::collections::BTreeSet;

use super::ancestry::{Ancestries, Ancestry};
use super::context::Context;
use super::imports::Resolver;
use super::limits::{Limit, MAX_CLASS_NESTING, MAX_CLASSES};
use super::namespace::{self, Members};
use super::rules::is_python_file;
use super::support::{Support, is_fixture};
use crate::outline::{DefinitionKind, MODULE, Role};
use crate::text::split_path;
use crate::{Definition, SourceFile, Sources, TestCase, TestId, Warning};

/// The tests of `file`. The files that were read to find them, and the limits that were met, are noted in `sources`.
pub(super) fn discover(context: &Context<'_>, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
    let mut tests = Vec::new();
    if context.rules.has_doctests(file.path()) {
        tests = doctests(context, file);
    }
    if context.rules.has_tests(file.path()) && is_declared_test(file.module().child("__test__")) != Some(false) {
        let mut collector = Collector {
            support: Support::new(Resolver::new(context), file),
            ancestries: Ancestries::default(),
            tests,
            classes_seen: 0,
            limits: BTreeSet::new(),
        };
        collector.module(file);
        sources.read.append(&mut collector.support.resolver.read);
        for limit in collector.limits {
            sources.warn(Warning::new(file.path(), limit));
        }
        tests = collector.tests;
    }
    context.rules.keep_selected(file.path(), &mut tests);
    tests
}

/// The source of a test that discovery did not take for one, from its name such as `Suite::check`.
pub(super) fn locate(context: &Context<'_>, file: &SourceFile, name: &str) -> Option<TestCase> {
    let mut support = Support::new(Resolver::new(context), file);
    let mut classes = Vec::new();
    let id = format!("{}::{name}", file.path());
    let mut names = TestId::new(&id).names();
    let mut found = support.resolver.resolve(&file.module(), names.next()?)?;
    for name in names {
        let ancestry = Ancestries::default().of(&found, &mut support.resolver);
        classes = ancestry.classes().cloned().collect();
        found = ancestry.member(name)?;
    }
    Some(support.test_case(id, found, &classes))
}

fn doctests(context: &Context<'_>, file: &SourceFile) -> Vec<TestCase> {
    let (path, text) = (file.path(), file.text());
    let file_name = split_path(path).1;
    if !is_python_file(path) {
        let whole = file.module();
        let case = TestCase::example(format!("{path}::{file_name}"), whole.entry().span, whole);
        let has_examples = text.lines().any(|line| line.trim_start().starts_with(">>>"));
        return has_examples.then_some(case).into_iter().collect();
    }
    if file_name == "setup.py" && (text.contains("setuptools") || text.contains("distutils")) {
        return Vec::new();
    }
    let module = context.modules.name_of(path, context.rules.uses_importlib);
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

/// What a variable `__test__` says, if there is one and it is set to a plain name.
fn is_declared_test(variable: Option<Definition>) -> Option<bool> {
    variable?.facts(Role::Aliases).next().map(|value| value != "False")
}

fn is_property(member: &Definition) -> bool {
    member.facts(Role::Property).next().is_some()
}

fn is_plain_function(member: &Definition) -> bool {
    member.kind() == DefinitionKind::Function && !is_fixture(member) && !is_property(member)
}

struct Collector<'a> {
    support: Support<'a>,
    ancestries: Ancestries,
    tests: Vec<TestCase>,
    classes_seen: usize,
    limits: BTreeSet<Limit>,
}

impl Collector<'_> {
    fn module(&mut self, file: &SourceFile) {
        let members = namespace::of_module(file, &mut self.support.resolver, &mut self.limits);
        let mut members = self.candidates(members);
        if !self.support.resolver.context.rules.collects_imported_tests {
            members.retain(|(_, member)| member.file() == file);
        }
        self.collect(file.path(), members, &[]);
    }

    /// Those of `members` that are classes or have a test's name, with aliases followed.
    fn candidates(&mut self, members: Members) -> Members {
        let rules = self.support.resolver.context.rules;
        let mut found = Members::new();
        for (name, member) in members {
            let is_named = rules.is_test_function(&name) || rules.is_test_class(&name);
            let aliased = member.facts(Role::Aliases).next().and_then(|target| member.file().module().child(target));
            if is_named || aliased.as_ref().unwrap_or(&member).kind() == DefinitionKind::Class {
                found.push((name, self.unalias(member)));
            }
        }
        found
    }

    fn unalias(&mut self, member: Definition) -> Definition {
        let found = self.support.resolver.unalias(member);
        if self.support.resolver.ran_out_of_steps() {
            self.limits.insert(Limit::LookupSteps);
        }
        found
    }

    /// `classes` holds the class that the members are in, its ancestors, and the classes around it.
    fn collect(&mut self, prefix: &str, members: Members, classes: &[Definition]) {
        let rules = self.support.resolver.context.rules;
        for (name, member) in members {
            if member.kind() == DefinitionKind::Class && !classes.contains(&member) {
                self.class(prefix, &name, &member, classes);
            } else if rules.is_test_function(&name) && is_plain_function(&member) {
                self.tests.push(self.support.test_case(format!("{prefix}::{name}"), member, classes));
            }
        }
    }

    fn class(&mut self, prefix: &str, name: &str, class: &Definition, around: &[Definition]) {
        self.classes_seen += 1;
        if self.classes_seen > MAX_CLASSES {
            self.limits.insert(Limit::Classes);
            return;
        }
        let ancestry = self.ancestries.of(class, &mut self.support.resolver);
        let is_named = self.support.resolver.context.rules.is_test_class(name);
        // Helper classes often extend a class deep in the product, and a failed lookup of that loses no test.
        if is_named || ancestry.limit == Some(Limit::Ancestors) {
            self.limits.extend(ancestry.limit);
        }
        let is_unittest = ancestry.is_unittest();
        if !is_declared_test(ancestry.member("__test__")).unwrap_or(is_unittest || is_named)
            || self.ancestries.is_abstract(&ancestry, &mut self.support.resolver)
        {
            return;
        }
        if TestId::new(prefix).names().count() >= MAX_CLASS_NESTING {
            self.limits.insert(Limit::ClassNesting);
            return;
        }
        let prefix = format!("{prefix}::{name}");
        let classes: Vec<Definition> = ancestry.classes().chain(around).cloned().collect();
        if is_unittest {
            self.unittest_methods(&prefix, &ancestry, &classes);
        } else if ancestry.member("__init__").is_none() && ancestry.member("__new__").is_none() {
            let members = self.candidates(namespace::of_class(&ancestry));
            self.collect(&prefix, members, &classes);
        }
    }

    /// unittest's loader takes the methods that begin with `test`, sorted, and `runTest` if there are none.
    fn unittest_methods(&mut self, prefix: &str, ancestry: &Ancestry, classes: &[Definition]) {
        let mut methods = Members::new();
        for (name, member) in namespace::of_class(ancestry) {
            if name.starts_with("test") || name == "runTest" {
                methods.push((name, self.unalias(member)));
            }
        }
        // The loader knows nothing of fixtures, and pytest takes any `runTest` without a look at it.
        methods.retain(|(name, it)| it.kind() == DefinitionKind::Function && (name == "runTest" || !is_property(it)));
        if methods.len() > 1 {
            methods.retain(|(name, _)| name != "runTest");
        }
        methods.sort_by(|a, b| a.0.cmp(&b.0));
        for (name, method) in methods {
            self.tests.push(self.support.test_case(format!("{prefix}::{name}"), method, classes));
        }
    }
}
