//! Turns the name that a test has in its binary into its id, which begins with the file that it is in.

use std::collections::{HashMap, HashSet};

use rtp_core::Snapshot;
use rtp_run::toolchain::Setup;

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
        let targets = modules.packages.all().filter(|it| it.tested_from.is_some()).flat_map(|package| &package.targets);
        let others = modules.packages.all().filter(|it| it.tested_from.is_none()).flat_map(|package| &package.targets);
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

    pub fn targets(&self) -> impl Iterator<Item = (&Package, &Target)> {
        self.modules.packages.all().flat_map(|package| package.targets.iter().map(move |target| (package, target)))
    }

    /// The targets of `project` that a plain `cargo test` builds as tests, and that have one of these files.
    pub fn targets_with<'a>(&'a self, files: &[String], project: &str) -> Vec<&'a Target> {
        let has = |target: &Target, file: &String| self.files[&target.root].values().any(|path| path == file);
        let tested = self
            .targets()
            .filter(|(package, target)| package.tested_from.as_deref() == Some(project) && target.is_tested);
        tested.map(|(_, target)| target).filter(|target| files.iter().any(|file| has(target, file))).collect()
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
    /// The arguments that make Cargo take this target. They take those of its name in the other packages too.
    pub fn selection(&self) -> Vec<String> {
        [format!("--{}", self.kind)].into_iter().chain((self.kind != "lib").then(|| self.name.clone())).collect()
    }
}
