//! `cargo test` for unit and integration tests.
//!
//! Compiling is most of the wait, so a small batch builds only the binaries that have its files. Every binary is started
//! through Cargo, which knows its environment and its target's runner.

use std::collections::HashSet;
use std::process::Command;
use std::time::Instant;

use indexmap::IndexMap;
use rtp_core::TestId;
use rtp_engine::Outcome;
use rtp_run::toolchain::{Job, Line, Part, Style, Tool, find_program};
use rtp_run::{Error, Result};

use super::cargo::{Built, Cargo};
use super::libtest::{self, Results};
use super::names::Names;
use crate::running::in_short_lines;
use crate::rust::NAME;
use crate::rust::packages::Target;

pub(super) struct CargoTest {
    cargo: Cargo,
    binaries: Vec<Binary>,
}

struct Binary {
    selection: Vec<String>,
    file_name: String,
    has_harness: bool,
    /// The name and the id of each test.
    tests: Vec<(String, String)>,
}

/// Which tests of its binaries a call runs.
enum Filter<'a> {
    Only(&'a [&'a str]),
    AllBut(&'a [&'a str]),
}

impl CargoTest {
    pub fn new(cargo: Cargo) -> Self {
        Self { cargo, binaries: Vec::new() }
    }

    fn build(&self, selections: &[String], job: &mut Job<'_>) -> Result<Vec<Built>> {
        let mut command = self.cargo.test()?;
        command.args(["--no-run", "--message-format=json"]).args(selections);
        Ok(self.cargo.build(command, job)?.map_or_else(Vec::new, |build| build.binaries))
    }

    /// The binary that a line such as `Running unittests src/lib.rs (target/debug/deps/shop-1f2e)` is about.
    fn binary_in(&self, line: &str) -> Option<usize> {
        let rest = line.strip_prefix("     Running ")?;
        self.binaries.iter().position(|binary| rest.contains(&binary.file_name))
    }

    fn with_selection<'a>(&'a self, selection: &'a [String]) -> impl Iterator<Item = &'a Binary> {
        self.binaries.iter().filter(move |binary| binary.selection == selection)
    }

    /// Runs the `chosen` tests of the binaries that one selection takes.
    fn run_some(&self, selection: &[String], chosen: &HashSet<&str>, job: &mut Job<'_>) -> Result<()> {
        let tests = || self.with_selection(selection).flat_map(|binary| &binary.tests);
        let mut names = Vec::from_iter(tests().filter(|(_, id)| chosen.contains(&**id)).map(|(name, _)| &**name));
        names.sort_unstable();
        names.dedup();
        let others = Vec::from_iter(tests().map(|(name, _)| &**name).filter(|name| names.binary_search(name).is_err()));
        if others.len() < names.len() && in_short_lines(&others).len() <= 1 && !self.cargo.arguments.has_filters() {
            return self.call(selection, &Filter::AllBut(&others), job);
        }
        for names in in_short_lines(&names) {
            if !job.should_stop() {
                self.call(selection, &Filter::Only(names), job)?;
            }
        }
        Ok(())
    }

    fn command(&self, selections: &[String], job: &Job<'_>) -> Result<Command> {
        let mut command = self.cargo.test()?;
        command.args(selections).args((job.failures_left() != Some(1)).then_some("--no-fail-fast"));
        command.arg("--").args(&self.cargo.arguments.harness);
        Ok(command)
    }

    fn call(&self, selections: &[String], filter: &Filter<'_>, job: &mut Job<'_>) -> Result<()> {
        let mut command = self.command(selections, job)?;
        let asked = self.cargo.arguments.threads();
        command.args(job.workers().filter(|_| asked.is_none()).map(|threads| format!("--test-threads={threads}")));
        let threads = asked.or(job.workers()).unwrap_or_else(libtest::default_threads);
        let (names, are_wanted) = match filter {
            Filter::Only(names) => {
                command.arg("--exact").args(*names);
                (names, true)
            }
            Filter::AllBut(names) => {
                command.args(names.first().map(|_| "--exact")).args(names.iter().flat_map(|name| ["--skip", name]));
                (names, false)
            }
        };
        let names: HashSet<&str> = names.iter().copied().collect();

        let mut process = job.start(command)?;
        let mut all: Vec<Results<'_>> = Vec::new();
        let mut is_whole = true;
        while let Some(Line::Output(line)) = process.next_line(job)? {
            if let Some(binary) = self.binary_in(&line) {
                is_whole &= all.last_mut().is_none_or(|results| results.finish(job));
                let tests = self.binaries[binary].tests.iter().map(|(name, id)| (&**name, &**id));
                let tests = Vec::from_iter(tests.filter(|(name, _)| names.contains(name) == are_wanted));
                all.push(Results::new(&tests, threads, &self.cargo.project.folder));
            } else if let Some(results) = all.last_mut() {
                results.read(&line, job);
            }
        }
        is_whole &= all.last_mut().is_some_and(|results| results.finish(job));
        let exit = process.finish();
        if !is_whole || !(exit.is_success || all.iter().any(|results| results.has_failure)) {
            job.died(&exit);
        }
        Ok(())
    }

    /// A binary with `harness = false` may not know how to list or choose its tests, so it is one test.
    fn run_without_harness(&self, binary: &Binary, job: &mut Job<'_>) -> Result<()> {
        let Some((_, id)) = binary.tests.first() else { return Ok(()) };
        let mut command = self.command(&binary.selection, job)?;
        command.args(&self.cargo.arguments.filters).args(&self.cargo.arguments.harness_filters);
        let (mut process, started) = (job.start(command)?, Instant::now());
        job.started(id);
        while process.next_line(job)?.is_some() {}
        match process.finish() {
            exit if job.has_died() => job.died(&exit),
            exit if exit.is_success => job.finished(id, Outcome::Passed, started.elapsed()),
            exit => {
                job.failed(job.failure(id, "it failed", &exit.output, &self.cargo.project.folder), started.elapsed())
            }
        }
        Ok(())
    }
}

impl Tool for CargoTest {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id)
    }

    fn style(&self) -> Style {
        Style { is_from_source: false, first_call: 4 }
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME).map(drop)
    }

    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>> {
        let (snapshot, arguments) = (job.snapshot(), &self.cargo.arguments);
        self.binaries.clear();
        self.cargo.warn_of_other_members(job);
        if arguments.asks_for_doctests() {
            return Ok(Vec::new());
        }
        let names = Names::new(&self.cargo.setup, &snapshot);
        let is_ours_to_choose = arguments.targets.is_empty() && !arguments.names_packages;
        let needed =
            files.filter(|_| is_ours_to_choose).map(|files| names.targets_with(files, &self.cargo.project.folder));
        let few = selections(needed.into_iter().flatten().map(Target::selection));
        let built = match self.build(if few.is_empty() { &arguments.targets } else { &few }, job) {
            // Another package may have a target of the same name that needs a feature.
            Err(Error::Tool { .. }) if !few.is_empty() => self.build(&arguments.targets, job)?,
            built => built?,
        };

        let mut targets = Vec::new();
        for (_, target) in names.targets() {
            let is_its =
                |built: &&Built| self.cargo.setup.relative(&built.root).is_some_and(|root| root == target.root);
            if let Some(file_name) = built.iter().find(is_its).and_then(|built| built.executable.file_name()) {
                let (selection, file_name) = (target.selection(), file_name.to_string_lossy().into_owned());
                self.binaries.push(Binary { selection, file_name, has_harness: target.has_harness, tests: Vec::new() });
                targets.push(target);
            }
        }
        if let Some(unknown) =
            built.iter().find(|it| !self.binaries.iter().any(|known| it.executable.ends_with(&known.file_name)))
        {
            let message = format!(
                "it has built the tests of {}, which is outside the project or ignored",
                unknown.root.display()
            );
            return Err(Error::tool("cargo test", &message));
        }
        let without_harness =
            Vec::from_iter(self.binaries.iter().filter(|it| !it.has_harness).map(|it| it.selection.clone()));
        let listable =
            selections(self.binaries.iter().map(|it| it.selection.clone()).filter(|it| !without_harness.contains(it)));
        if !listable.is_empty() {
            let mut command = self.cargo.test()?;
            command.args(listable).args(&arguments.filters).args(["--", "--list", "--format", "terse"]);
            command.args(&arguments.harness).args(&arguments.harness_filters);
            let ((lines, exit), mut current) = (job.output(command)?, None);
            if !exit.is_success {
                return Err(Error::tool("cargo test -- --list", &exit.output));
            }
            for line in lines {
                current = self.binary_in(&line).or(current);
                if let Some((at, name)) = current.zip(libtest::listed_name(&line)) {
                    self.binaries[at].tests.push((name.to_owned(), names.id(targets[at], name, &snapshot)));
                }
            }
        }
        for (binary, target) in self.binaries.iter_mut().zip(targets).filter(|(binary, _)| !binary.has_harness) {
            binary.tests.push((String::new(), format!("{}::main", target.root)));
        }
        let ids = self.binaries.iter().flat_map(|binary| &binary.tests).map(|(_, id)| id.clone());
        Ok(ids.filter(|id| files.is_none_or(|files| files.iter().any(|file| file == TestId::new(id).path()))).collect())
    }

    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()> {
        let places: IndexMap<&str, ()> =
            parts.iter().flat_map(|part| &part.tests).map(|id| (id.as_str(), ())).collect();
        let chosen: HashSet<&str> = places.keys().copied().collect();
        let best = |binary: &Binary| binary.tests.iter().filter_map(|(_, id)| places.get_index_of(id.as_str())).min();
        let mut binaries = Vec::from_iter(self.binaries.iter().filter(|binary| best(binary).is_some()));
        binaries.sort_by_cached_key(|binary| best(binary));

        let (mut seen, mut whole) = (HashSet::new(), Vec::new());
        for binary in binaries.into_iter().filter(|binary| seen.insert(&binary.selection)) {
            let mut tests = self.with_selection(&binary.selection).flat_map(|binary| &binary.tests);
            if job.should_stop() {
                break;
            } else if !binary.has_harness {
                self.run_without_harness(binary, job)?;
            } else if job.failures_left().is_none()
                && !self.cargo.arguments.has_filters()
                && tests.all(|(_, id)| chosen.contains(&**id))
            {
                // Where their order matters little, one call of Cargo serves them all.
                whole.push(binary.selection.clone());
            } else {
                self.run_some(&binary.selection, &chosen, job)?;
            }
        }
        if whole.is_empty() || job.should_stop() {
            Ok(())
        } else {
            self.call(&whole.concat(), &Filter::AllBut(&[]), job)
        }
    }
}

/// The words of some selections. Cargo refuses a second `--lib`.
pub(super) fn selections(all: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    indexmap::IndexSet::<Vec<String>>::from_iter(all).into_iter().flatten().collect()
}
