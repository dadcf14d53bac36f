//! Turns the name that a test has in its binary into its id, which begins with the file that it is in.

use std::collections::{HashMap, HashSet};

use crate::toolchain::Setup;
use rtp_core::{DOCTEST_NAME, Snapshot, TestId};

use crate::running::Files;
use crate::rust::NAME;
use crate::rust::modules::Modules;
use crate::rust::packages::{Package, Packages, Target};

/// How deep modules are followed. A `#[path]` can make a file its own module.
const MAX_DEPTH: usize = 32;
const MAX_MODULES: usize = 100_000;

/// The files of every target.
pub(super) struct Names {
    pub modules: Modules,
    /// For the root file of each target, the file of each module. The root's own module has an empty name.
    files: HashMap<String, HashMap<String, String>>,
    /// The files that are compiled more than once, such as a module that several integration tests share.
    shared: HashSet<String>,
}

impl Names {
    pub fn new(setup: &Setup, snapshot: &Snapshot) -> Self {
        let sources = Files::new(NAME, setup, snapshot);
        let modules = Modules::new(Packages::read(&sources.paths, &|path| sources.read(path)), &sources.paths);
        let (mut files, mut shared, mut seen) = (HashMap::new(), HashSet::new(), HashSet::new());
        let targets = modules.packages.all().filter(|it| it.workspace.is_some()).flat_map(|package| &package.targets);
        let others = modules.packages.all().filter(|it| it.workspace.is_none()).flat_map(|package| &package.targets);
        for target in targets.chain(others) {
            let mut own: HashMap<String, String> = HashMap::new();
            let mut waiting = vec![(String::new(), target.root.clone(), 0)];
            while let Some((module, path, depth)) = waiting.pop().filter(|_| own.len() < MAX_MODULES) {
                let imports = snapshot.file(&path).into_iter().flat_map(|file| file.imports());
                for (names, file) in imports.filter_map(|import| modules.declared(&path, import)) {
                    waiting.extend((depth < MAX_DEPTH).then(|| (format!("{module}{names}::"), file, depth + 1)));
                }
                // Under `cfg`, two files may be the same module, and one may be declared twice.
                let is_new = own.insert(module, path.clone()).is_none();
                if is_new
                    && (target.is_tested || matches!(target.kind, "lib" | "bin" | "test"))
                    && !seen.insert(path.clone())
                {
                    shared.insert(path);
                }
            }
            files.insert(target.root.clone(), own);
        }
        Self { modules, files, shared }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.modules.packages.all()
    }

    pub fn targets(&self) -> impl Iterator<Item = (&Package, &Target)> {
        self.modules.packages.all().flat_map(|package| package.targets.iter().map(move |target| (package, target)))
    }

    /// The files of all targets, each with whether it is the root of one.
    pub fn all_files(&self) -> HashMap<&str, bool> {
        self.files
            .values()
            .flat_map(HashMap::values)
            .map(|path| (path.as_str(), self.files.contains_key(path)))
            .collect()
    }

    /// The targets that a test of the source is compiled into, each with its module there. A doctest is in none.
    pub fn targets_with<'a>(&'a self, id: TestId<'a>) -> impl Iterator<Item = (&'a str, &'a Target)> {
        let targets = self.targets().filter(move |_| id.names().last() != Some(DOCTEST_NAME));
        targets.flat_map(move |(_, target)| {
            let modules = self.files[&target.root].iter().filter(move |(_, path)| *path == id.path());
            modules.map(move |(module, _)| (module.as_str(), target))
        })
    }

    /// The names that a test function has in its binaries.
    pub fn names_of<'a>(&'a self, id: TestId<'a>) -> impl Iterator<Item = String> {
        let function = Vec::from_iter(id.without_case().names()).join("::");
        self.targets_with(id).map(move |(module, _)| format!("{module}{function}"))
    }

    /// The id of the test `name`, such as `cart::tests::sums`, of a target.
    pub fn id(&self, target: &Target, name: &str, snapshot: &Snapshot) -> String {
        let ends = name.rmatch_indices("::").map(|(at, _)| at + 2).chain([0]);
        let in_file = |end: usize| Some((self.files.get(&target.root)?.get(&name[..end])?, name.split_at(end)));
        let (path, (module, own)) = ends.filter_map(in_file).next().unwrap_or((&target.root, ("", name)));
        // An attribute such as `rstest` makes a module of a function, with a test for each case.
        let is_function = |at: &usize| snapshot.suite().find(&format!("{path}::{}", &own[..*at])).is_some();
        let split = own.match_indices("::").map(|(at, _)| at).find(is_function);
        let (function, case) = split.map_or((own, None), |at| (&own[..at], Some(&own[at + 2..])));
        let copy = self.shared.contains(path).then(|| format!("{}::{module}", target.root));
        match Vec::from_iter(copy.as_deref().map(|copy| copy.trim_end_matches(':')).into_iter().chain(case)).join(" ") {
            case if case.is_empty() => format!("{path}::{function}"),
            case => format!("{path}::{function}[{case}]"),
        }
    }
}

impl Target {
    /// The id of the one test that a binary with `harness = false` is.
    pub fn main(&self) -> Option<String> {
        (!self.has_harness).then(|| format!("{}::main", self.root))
    }

    /// The arguments that make Cargo take this target. They take those of its name in the other packages too.
    pub fn selection(&self) -> Vec<String> {
        [format!("--{}", self.kind)].into_iter().chain((self.kind != "lib").then(|| self.name.clone())).collect()
    }
}
