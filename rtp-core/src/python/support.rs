//! Finds the fixtures that a test needs and the helpers that it calls.

use rustc_hash::{FxHashMap, FxHashSet};

use super::imports::Resolver;
use crate::outline::{DefinitionId, DefinitionKind, MODULE, Role, Via};
use crate::text::{join_path, split_path};
use crate::{Definition, SourceFile, TestCase};

/// A test keeps at most this many helpers, the nearest first.
const MAX_HELPERS: usize = 64;

/// The xUnit-style set-up that pytest runs without being asked.
const SET_UP: [&str; 16] = [
    "setUp",
    "asyncSetUp",
    "setUpClass",
    "setUpTestData",
    "setUpModule",
    "setup_method",
    "setup_class",
    "setup_function",
    "setup_module",
    "tearDown",
    "asyncTearDown",
    "tearDownClass",
    "teardown_method",
    "teardown_class",
    "teardown_function",
    "teardown_module",
];

pub(super) fn is_fixture(function: &Definition) -> bool {
    provided_by(function).is_some()
}

/// The name of the fixture that `function` provides, and whether it applies unasked.
fn provided_by(function: &Definition) -> Option<(&str, bool)> {
    let always = function.facts(Role::ProvidesAlways).next().map(|name| (name, true));
    always.or(function.facts(Role::Provides).next().map(|name| (name, false)))
}

/// The fixtures that a class or module offers.
#[derive(Default)]
struct Fixtures {
    /// A fixture that overrides another comes before it.
    by_name: FxHashMap<String, Vec<Definition>>,
    automatic: Vec<String>,
}

impl Fixtures {
    fn add(&mut self, function: Definition, with_set_up: bool) {
        let set_up = (with_set_up && SET_UP.contains(&function.name())).then(|| (function.name(), true));
        let Some((name, always)) = provided_by(&function).or(set_up) else { return };
        if always {
            self.automatic.push(name.to_owned());
        }
        self.by_name.entry(name.to_owned()).or_default().push(function);
    }
}

/// What one definition's body refers to.
#[derive(Default)]
struct Calls {
    helpers: Vec<Definition>,
    /// Names after `self.` or `cls.`, whose meaning depends on the class that the test is in.
    own_members: Vec<String>,
}

/// What the tests of one file have around them.
pub(super) struct Support<'a> {
    pub resolver: Resolver<'a>,
    module: Definition,
    fixtures: Fixtures,
    class_fixtures: FxHashMap<Definition, Fixtures>,
    calls: FxHashMap<Definition, Calls>,
    scanned: FxHashSet<Definition>,
}

impl<'a> Support<'a> {
    pub fn new(resolver: Resolver<'a>, file: &SourceFile) -> Self {
        let context = resolver.context;
        let mut support = Self {
            resolver,
            module: file.module(),
            fixtures: Fixtures::default(),
            class_fixtures: FxHashMap::default(),
            calls: FxHashMap::default(),
            scanned: FxHashSet::default(),
        };
        let folders = std::iter::successors(Some(split_path(file.path()).0), |folder| {
            (!folder.is_empty()).then(|| split_path(folder).0)
        });
        let mut providers = vec![file];
        providers.extend(folders.filter_map(|folder| context.file(&join_path(folder, "conftest.py"))));
        let mut next = 0;
        while let Some(&provider) = providers.get(next) {
            for further in support.add_fixtures(provider, next == 0) {
                if !providers.contains(&further) {
                    providers.push(further);
                }
            }
            next += 1;
        }
        support
    }

    /// Adds the fixtures that `file` defines or imports, and returns the modules that it takes whole.
    fn add_fixtures(&mut self, file: &SourceFile, with_set_up: bool) -> Vec<&'a SourceFile> {
        self.resolver.note(file);
        let (outline, module) = (file.outline(), file.module());
        let own: Vec<_> = module.children().collect();
        own.into_iter().rev().for_each(|function| self.fixtures.add(function, with_set_up));
        let mut whole: Vec<_> =
            module.facts(Role::LoadsPlugin).filter_map(|name| self.resolver.module(file, name)).collect();
        for (name, source) in self.imports_of_test_code(file) {
            if outline.name(name) == "*" {
                whole.push(source);
            } else if let Some(function) = self.resolver.resolve(&module, outline.name(name)) {
                self.fixtures.add(function, false);
            }
        }
        whole
    }

    /// The names that `file` imports from other test code, and the modules that they come from.
    fn imports_of_test_code(&self, file: &SourceFile) -> Vec<(u32, &'a SourceFile)> {
        let outline = file.outline();
        let mut found = Vec::new();
        for group in outline.imports.chunk_by(|a, b| a.module == b.module) {
            let name = outline.name(group[0].module);
            match self.resolver.module(file, name) {
                Some(source) if self.resolver.context.rules.is_test_code(source.path()) => {
                    found.extend(group.iter().map(|import| (import.binding, source)));
                }
                Some(_) => {}
                // A folder without `__init__.py` is no module, but its members are.
                None => found.extend(group.iter().filter_map(|import| {
                    let separator = if name.ends_with('.') { "" } else { "." };
                    let source =
                        self.resolver.module(file, &format!("{name}{separator}{}", outline.name(import.member?)))?;
                    self.resolver.context.rules.is_test_code(source.path()).then_some((import.binding, source))
                })),
            }
        }
        found
    }

    /// `classes` holds the class that the test is in, its ancestors, and the classes around it.
    pub fn test_case(&mut self, id: String, function: Definition, classes: &[Definition]) -> TestCase {
        let fixtures = self.fixtures_of(&function, classes);
        let mut helpers: Vec<Definition> = Vec::new();
        let mut callers: Vec<_> = std::iter::once(&function).chain(&fixtures).cloned().collect();
        let mut next = 0;
        while let Some(caller) = callers.get(next).cloned().filter(|_| helpers.len() < MAX_HELPERS) {
            next += 1;
            self.scan(caller.file());
            let Some(calls) = self.calls.get(&caller) else { continue };
            let members =
                calls.own_members.iter().filter_map(|name| classes.iter().find_map(|class| class.child(name)));
            for helper in calls.helpers.iter().cloned().chain(members) {
                if helpers.len() < MAX_HELPERS && !callers.contains(&helper) && !classes.contains(&helper) {
                    callers.push(helper.clone());
                    helpers.push(helper);
                }
            }
        }
        TestCase::new(id, function, fixtures, helpers)
    }

    fn fixtures_of(&mut self, function: &Definition, classes: &[Definition]) -> Vec<Definition> {
        for class in classes {
            self.class_fixtures.entry(class.clone()).or_insert_with(|| {
                let mut fixtures = Fixtures::default();
                class.children().for_each(|member| fixtures.add(member, true));
                fixtures
            });
        }
        let scopes: Vec<&Fixtures> =
            classes.iter().filter_map(|class| self.class_fixtures.get(class)).chain([&self.fixtures]).collect();
        let marked = || std::iter::once(function).chain(classes).chain([&self.module]);
        let parametrized: Vec<&str> = marked().flat_map(|scope| scope.facts(Role::Parametrizes)).collect();
        let asked = marked().flat_map(|scope| scope.facts(Role::Requests));
        let automatic = scopes.iter().flat_map(|scope| &scope.automatic).map(String::as_str);
        // Each request has the number of overriding fixtures to pass over.
        let mut requests: Vec<(&str, usize)> = asked.chain(automatic).map(|name| (name, 0)).collect();
        let mut found = Vec::new();
        let mut next = 0;
        while let Some(&(name, skip)) = requests.get(next) {
            next += 1;
            let fixture = scopes.iter().filter_map(|scope| scope.by_name.get(name)).flatten().nth(skip);
            if let Some(fixture) = fixture.filter(|fixture| !parametrized.contains(&name) && !found.contains(*fixture))
            {
                found.push(fixture.clone());
                requests.extend(
                    fixture.facts(Role::Requests).map(|asked| (asked, if asked == name { skip + 1 } else { 0 })),
                );
            }
        }
        found
    }

    /// Notes which definitions of `file` refer to which helpers, once for each file.
    fn scan(&mut self, file: &SourceFile) {
        let module = file.module();
        if !self.scanned.insert(module.clone()) {
            return;
        }
        let outline = file.outline();
        let mut targets: Vec<_> =
            outline.children(MODULE).map(|(id, entry)| (entry.name, file.definition(id))).collect();
        for (name, source) in self.imports_of_test_code(file) {
            if outline.name(name) == "*" {
                self.resolver.note(source);
                targets.extend(
                    source.module().children().filter_map(|member| Some((outline.find_name(member.name())?, member))),
                );
            } else {
                targets.extend(self.resolver.resolve(&module, outline.name(name)).map(|target| (name, target)));
            }
        }
        for (name, target) in targets.into_iter().filter(|(_, target)| !is_fixture(target)) {
            if target.kind() == DefinitionKind::Module {
                self.resolver.note(target.file());
                for found in outline.uses.iter().filter(|found| found.via == Via::Name(name)) {
                    if let Some(member) = target.child(outline.name(found.name)) {
                        self.note_call(file, found.owner, |calls| calls.helpers.push(member.clone()));
                    }
                }
            } else if self.resolver.context.rules.is_test_code(target.file().path()) {
                for found in outline.uses_of(name).iter().filter(|found| found.via == Via::Bare) {
                    self.note_call(file, found.owner, |calls| calls.helpers.push(target.clone()));
                }
            }
        }
        for found in outline.uses.iter().filter(|found| matches!(found.via, Via::Own(_))) {
            let calls = self.calls.entry(file.definition(found.owner)).or_default();
            calls.own_members.push(outline.name(found.name).to_owned());
        }
    }

    /// A helper class calls whatever its methods call.
    fn note_call(&mut self, file: &SourceFile, owner: DefinitionId, note: impl Fn(&mut Calls)) {
        for caller in std::iter::successors(Some(file.definition(owner)), Definition::parent) {
            note(self.calls.entry(caller).or_default());
        }
    }
}
