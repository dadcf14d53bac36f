//! `go test`, which is steered by its flags: `-json` to report, `-run` for a lead and `-skip` for a limit.

mod arguments;
mod command;
mod filters;
mod listing;
mod modules;
mod results;
mod transcript;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::process::ExitStatus;

use crate::toolchain::{Exit, Job, Line, Listing, Neighbours, Setup, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;

use super::packages::Packages;
use super::{BUILT_IN, NAME, is_test_file};
use crate::paths::{inside, join};
use crate::running::Files;
use crate::unsteered::Unsteered;
use arguments::Arguments;
use command::{GoCommand, Part};
use filters::{Filters, Group};
use listing::Package;
use results::{Event, Results};

pub(super) fn tools(setup: &Setup, files: &Files<'_>) -> Result<Vec<Box<dyn Tool>>> {
    let words = match setup.named_words().as_deref() {
        Some([go, test, words @ ..]) if go == "go" && test == "test" => words.to_vec(),
        _ if setup.command.is_some() => {
            let (setup, folder) = (setup.clone(), setup.folder.clone());
            return Ok(vec![Box::new(Unsteered {
                setup,
                folder,
                language: NAME,
                claims: BUILT_IN.claims,
                words: &["go"],
            })]);
        }
        _ => setup.arguments.clone(),
    };
    let mut arguments = Arguments::read(&words).with_defaults(&std::env::var("GOFLAGS").unwrap_or_default());
    let packages = Packages::read(&files.paths, &|path| files.read(path));
    let mut folders = vec![setup.folder.clone()];
    if setup.command.is_none() && arguments.packages.is_empty() {
        arguments.packages.push("./...".to_owned());
        if arguments.first.is_empty() {
            folders = modules::to_test(setup, &packages, files);
        }
    }
    let tool = |folder: String| -> Box<dyn Tool> {
        let go = GoCommand { setup: setup.clone(), folder, arguments: arguments.clone() };
        Box::new(GoTest { go, modules: packages.clone() })
    };
    Ok(folders.into_iter().map(tool).collect())
}

struct GoTest {
    go: GoCommand,
    modules: Packages,
}

/// How a call of `go test` ended.
struct Called {
    exit: Exit,
    /// Whether each of its packages ran all its tests.
    is_through: bool,
    ended: HashSet<String>,
}

impl GoTest {
    /// The selected packages, each with the tests that the user's filters take.
    fn selected(go: &GoCommand, job: &mut Job<'_, '_>) -> Result<Option<Vec<Package>>> {
        let (mut packages, filters) = (listing::list(go, job)?, Filters::new(&go.arguments));
        for package in packages.iter_mut().flatten() {
            package.tests.retain(|name, _| filters.take(name));
        }
        Ok(packages)
    }

    /// Runs `go test` once. A package that is not `listed` is looked up when its first test starts.
    fn call(
        &self,
        go: &GoCommand,
        part: &Part<'_>,
        listed: &[Package],
        unwanted: &HashSet<String>,
        job: &mut Job<'_, '_>,
    ) -> Result<Called> {
        let by_path = |package: &Package| (package.import_path.clone(), package.clone());
        let mut packages: HashMap<String, Package> = listed.iter().map(by_path).collect();
        let (snapshot, wants_events) = (job.snapshot(), go.arguments.has("json"));
        let fails_fast = job.batch.failures_left() == Some(1);
        let command = go.with_events(part, job)?;
        let mut process = job.start(command)?.with_echo(false);
        process.own_all_processes();
        let (mut results, mut has_listed) = (Results::new(go, unwanted), !listed.is_empty());
        while let Some(Line::Output(line)) = process.next_line(job)? {
            let event = Event::read(&line);
            if !packages.contains_key(&event.package) {
                let folder = self.modules.imported(&event.package);
                let found = folder.and_then(|folder| Package::in_folder(&event.package, folder, &go.setup, &snapshot));
                if found.is_none() && !event.package.is_empty() && !std::mem::replace(&mut has_listed, true) {
                    packages.extend(listing::list(go, job)?.iter().flatten().map(by_path));
                }
                let unknown = || Package { import_path: event.package.clone(), ..Package::default() };
                packages.entry(event.package.clone()).or_insert_with(|| found.unwrap_or_else(unknown));
            }
            let shown = results.read(&event, &packages[&event.package], process.was_interrupted(), job);
            if wants_events {
                job.print(&format!("{line}\n"));
            } else if !shown.is_empty() {
                job.print(&shown);
            }
            // An interrupted `TestMain` does not tear down, so Go is left to end by itself where it soon will.
            let will_end = part.is_lead || (fails_fast && job.batch.failures_left() == Some(0));
            if job.should_stop() && !will_end {
                process.interrupt();
            }
        }
        let (mut exit, last_words) = (process.finish(), results.finish(job));
        if exit.status.is_some_and(|status| !status.success()) && results.has_packages && !wants_events {
            job.print("FAIL\n");
        }
        let messages = exit.output.lines().filter(|line| !line.starts_with('{'));
        exit.output = Vec::from_iter(messages.chain(last_words.lines())).join("\n");
        Ok(Called { exit, is_through: results.has_packages && !results.is_cut_short, ended: results.ended })
    }

    fn run_whole(&self, go: &GoCommand, listed: &[Package], job: &mut Job<'_, '_>) -> Result<Called> {
        let part = Part { packages: &go.arguments.packages, filter: None, is_lead: false };
        self.call(go, &part, listed, &HashSet::new(), job)
    }

    /// Runs what the limits have room for, less the tests that are `done`.
    fn run_part(&self, done: &HashSet<String>, job: &mut Job<'_, '_>) -> Result<Called> {
        let go = &self.go.with_stored_flags(job)?;
        let Some(packages) = Self::selected(go, job)? else { return self.run_whole(go, &[], job) };
        let waiting = packages.iter().flat_map(Package::ids).filter(|id| !done.contains(*id));
        let mut choice = job.choose(&Vec::from_iter(waiting.cloned()), Listing::Exact)?;
        choice.skipped.extend(done.iter().cloned());
        if choice.skipped.is_empty() {
            return self.run_whole(go, &packages, job);
        }
        let profile = self.cover_profile(go);
        let mut coverage = String::new();
        let exit = Exit { status: Some(ExitStatus::default()), ..Exit::default() };
        let mut all = Called { exit, is_through: true, ended: HashSet::new() };
        for group in Group::all(best_first(&packages, &choice.order), |id| !choice.skipped.contains(id)) {
            if job.should_stop() || all.exit.status.is_none() {
                break;
            }
            let part = Part { packages: &group.packages, filter: group.filter(&go.arguments, false), is_lead: false };
            let called = self.call(go, &part, &packages, &choice.skipped, job)?;
            // Each call writes the profile anew. Only its first line, the mode, must not be repeated.
            if let Some((path, text)) = profile.as_ref().and_then(|it| Some((it, std::fs::read_to_string(it).ok()?))) {
                coverage.extend(text.split_inclusive('\n').skip(usize::from(!coverage.is_empty())));
                if let Err(error) = std::fs::write(path, &coverage) {
                    job.batch.warn(&format!("{} has only a part of the coverage: {error}", path.display()));
                }
            }
            all.is_through &= called.is_through;
            all.ended.extend(called.ended);
            if all.exit.is_success() || called.exit.status.is_none() {
                all.exit = called.exit;
            }
        }
        Ok(all)
    }

    fn cover_profile(&self, go: &GoCommand) -> Option<PathBuf> {
        let folder = go.setup.root.join(&go.folder).join(go.arguments.folder());
        Some(folder.join(go.arguments.value("outputdir").unwrap_or(".")).join(go.arguments.value("coverprofile")?))
    }
}

/// Go starts its packages in the order in which they are named. Those without any of the `ranked` tests come last.
fn best_first<'a>(packages: &'a [Package], ranked: &[String]) -> impl Iterator<Item = &'a Package> + use<'a> {
    let places: HashMap<&String, usize> = ranked.iter().zip(0..).collect();
    let mut packages = Vec::from_iter(packages);
    packages.sort_by_cached_key(|it| it.ids().filter_map(|id| places.get(id).copied()).min().unwrap_or(usize::MAX));
    packages.into_iter()
}

impl Tool for GoTest {
    fn owns(&self, id: TestId<'_>) -> bool {
        let folder = join(&self.go.folder, self.go.arguments.folder());
        let is_in_pattern = |pattern: &String| match pattern.strip_suffix("/...") {
            // `./...` ends at the next module.
            Some(".") => {
                inside(&folder, id.path()).is_some()
                    && self.modules.module_of(id.path()) == self.modules.module_of(&join(&folder, "go.mod"))
            }
            _ => true,
        };
        let patterns = &self.go.arguments.packages;
        is_test_file(id.path()) && (patterns.is_empty() || patterns.iter().any(is_in_pattern))
    }

    fn command_line(&self) -> String {
        let arguments = &self.go.arguments;
        let words = arguments.first.iter().chain(&arguments.packages).chain(arguments.flags_without(&[]));
        let words = Vec::from_iter(["go", "test"].into_iter().chain(words.map(String::as_str)));
        self.go.setup.line(&words, &self.go.folder)
    }

    fn check(&self) -> Result<()> {
        find_program("go", NAME).map(drop)
    }

    fn lead(&self) -> Option<Neighbours> {
        self.go.only_runs_tests().then_some(Neighbours::Folder)
    }

    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        let go = &self.go.with_stored_flags(job)?;
        let mut packages = Self::selected(go, job)?.filter(|_| go.only_runs_tests()).unwrap_or_default();
        let wanted: HashSet<&str> = tests.iter().map(String::as_str).collect();
        packages.retain(|package| package.ids().any(|id| wanted.contains(id.as_str())));
        // A parallel or external test may need one that comes later in the source, so a retry takes the whole package.
        let is_retry = job.batch.is_retry();
        for group in Group::all(best_first(&packages, tests), |id| is_retry || wanted.contains(id)) {
            let part = Part { packages: &group.packages, filter: group.filter(&go.arguments, true), is_lead: true };
            if job.should_stop() || self.call(go, &part, &packages, &HashSet::new(), job)?.exit.status.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        if !self.go.only_runs_tests() {
            let mut process = job.start(self.go.unchanged()?)?;
            while process.next_line(job)?.is_some() {}
            return Ok(process.finish());
        }
        let mut done = HashSet::new();
        let called =
            if job.batch.may_skip() { self.run_part(&done, job)? } else { self.run_whole(&self.go, &[], job)? };
        // A panic ends its package's binary. A study needs every test's word on a mutant, so there the rest still run.
        let (mut is_through, mut ended) = (called.is_through, called.ended);
        let goes_on = self.go.setup.copy.is_some() && called.exit.status.is_some();
        while goes_on && !is_through && !ended.is_subset(&done) && !job.should_stop() {
            done.extend(ended);
            let rest = self.run_part(&done, job)?;
            if rest.exit.status.is_none() {
                return Ok(rest.exit);
            }
            (is_through, ended) = (rest.is_through, rest.ended);
        }
        if is_through {
            job.went_through_all();
        }
        Ok(called.exit)
    }
}
