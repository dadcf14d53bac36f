//! `go test`, which is steered by its flags: `-json` to report, `-run` for a lead and `-skip` for a limit.

mod arguments;
mod call;
mod command;
mod filters;
mod listing;
mod modules;
mod recorder;
mod results;
mod transcript;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::process::Command;

use crate::toolchain::{Exit, Job, Listing, Neighbours, Setup, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;
use rtp_trace::passes::Inputs;

use super::inputs::id_of_package;
use super::packages::Packages;
use super::{BUILT_IN, NAME, is_test_file};
use crate::paths::{inside, join};
use crate::running::Files;
use crate::unsteered::Unsteered;
use arguments::Arguments;
use call::{Call, Called};
use command::{GoCommand, Part};
use filters::{Filters, Group};
use listing::Package;
use recorder::Recorder;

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
        Box::new(GoTest { go, modules: packages.clone(), recorder: None })
    };
    Ok(folders.into_iter().map(tool).collect())
}

struct GoTest {
    go: GoCommand,
    modules: Packages,
    /// It lasts from a lead to the end of the run that follows.
    recorder: Option<Recorder>,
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

    /// The command with all its flags. If the run is to be recorded, that begins here.
    fn prepare(&mut self, job: &mut Job<'_, '_>) -> Result<GoCommand> {
        let go = self.go.with_stored_flags(job)?;
        if job.batch.run_wants_inputs() && go.only_runs_tests() && self.recorder.is_none() {
            self.recorder = Recorder::new(&go, job)?;
        }
        // What altered code does says nothing of the project's passes.
        if let Some(recorder) = self.recorder.as_ref().filter(|_| go.setup.copy.is_none()) {
            job.batch.session_began(&|| recorder.start.inputs());
        }
        Ok(go)
    }

    fn run_whole(&mut self, go: &GoCommand, listed: &[Package], job: &mut Job<'_, '_>) -> Result<Called> {
        let part = Part { packages: &go.arguments.packages, filter: None, is_lead: false };
        Call { go, modules: &self.modules, listed, unwanted: &HashSet::new() }.run(&part, None, job)
    }

    /// Runs what the limits have room for, less the tests that are `done`.
    fn run_part(&mut self, done: &HashSet<String>, job: &mut Job<'_, '_>) -> Result<Called> {
        let go = &self.prepare(job)?;
        let Some(packages) = Self::selected(go, job)? else { return self.run_whole(go, &[], job) };
        let waiting = packages.iter().flat_map(Package::ids).filter(|id| !done.contains(*id));
        let mut choice = job.choose(&Vec::from_iter(waiting.cloned()), Listing::Exact)?;
        choice.skipped.extend(done.iter().cloned());
        if choice.skipped.is_empty() && (self.recorder.is_none() || packages.is_empty()) {
            return self.run_whole(go, &packages, job);
        }
        // Even if the results of all its tests carry over, a package may no longer build, pass vet, or start.
        let is_needed = |package: &&Package| {
            let (batch, ids) = (&job.batch, || package.ids());
            let is_carried = ids().any(|id| batch.is_carried(id)) && ids().all(|id| batch.has_kept_pass(id));
            let is_unchecked = !batch.has_kept_pass(&id_of_package(&package.import_path));
            ids().any(|id| !choice.skipped.contains(id)) || (is_unchecked && (is_carried || package.tests.is_empty()))
        };
        let groups =
            Group::all(best_first(&packages, &choice.order).filter(is_needed), |id| !choice.skipped.contains(id));
        let (profile, mut coverage) = (self.cover_profile(go), String::new());
        let call = Call { go, modules: &self.modules, listed: &packages, unwanted: &choice.skipped };
        let mut all = Called::nothing();
        for group in groups {
            if job.should_stop() || all.exit.status.is_none() {
                break;
            }
            let part = Part { packages: &group.packages, filter: group.filter(&go.arguments, false), is_lead: false };
            all.add(call.run(&part, self.recorder.as_mut(), job)?);
            // Each call writes the profile anew. Only its first line, the mode, must not be repeated.
            if let Some((path, text)) = profile.as_ref().and_then(|it| Some((it, std::fs::read_to_string(it).ok()?))) {
                coverage.extend(text.split_inclusive('\n').skip(usize::from(!coverage.is_empty())));
                if let Err(error) = std::fs::write(path, &coverage) {
                    job.batch.warn(&format!("{} has only a part of the coverage: {error}", path.display()));
                }
            }
        }
        Ok(all)
    }

    /// The same. What was recorded is kept even if the run is cancelled.
    fn run_and_keep(&mut self, done: &HashSet<String>, job: &mut Job<'_, '_>) -> Result<Called> {
        let called = self.run_part(done, job);
        if let Some(recorder) = self.recorder.take() {
            recorder.finish(job);
        }
        called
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

    fn records_inputs(&self) -> bool {
        true
    }

    fn presumed_inputs(&self) -> Option<Box<dyn Inputs>> {
        let mut output = |mut command: Command| {
            let output = command.output().ok().filter(|output| output.status.success());
            Ok(output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()))
        };
        Some(recorder::start(&self.go, &mut output).ok()??.inputs())
    }

    fn lead(&self) -> Option<Neighbours> {
        self.go.only_runs_tests().then_some(Neighbours::Folder)
    }

    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        let go = &self.prepare(job)?;
        let mut packages = Self::selected(go, job)?.filter(|_| go.only_runs_tests()).unwrap_or_default();
        let wanted: HashSet<&str> =
            tests.iter().map(String::as_str).filter(|id| !job.batch.has_kept_pass(id)).collect();
        packages.retain(|package| package.ids().any(|id| wanted.contains(id.as_str())));
        // A parallel or external test may need one that comes later in the source, so a retry takes the whole package.
        let is_retry = job.batch.is_retry();
        for group in Group::all(best_first(&packages, tests), |id| is_retry || wanted.contains(id)) {
            let part = Part { packages: &group.packages, filter: group.filter(&go.arguments, true), is_lead: true };
            let call = Call { go, modules: &self.modules, listed: &packages, unwanted: &HashSet::new() };
            if job.should_stop() || call.run(&part, self.recorder.as_mut(), job)?.exit.status.is_none() {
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
        let is_plain = !job.batch.may_skip() && !job.batch.wants_inputs();
        let called =
            if is_plain { self.run_whole(&self.go.clone(), &[], job)? } else { self.run_and_keep(&done, job)? };
        // A panic ends its package's binary. A study needs every test's word on a mutant, so there the rest still run.
        let (mut is_through, mut ended) = (called.is_through, called.ended);
        let goes_on = self.go.setup.copy.is_some() && called.exit.status.is_some();
        while goes_on && !is_through && !ended.is_subset(&done) && !job.should_stop() {
            done.extend(ended);
            let rest = self.run_and_keep(&done, job)?;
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

    fn finish(&mut self) {
        self.recorder = None;
    }
}
