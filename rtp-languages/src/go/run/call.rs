//! One call of `go test`, from its start to the last of its events.

use std::collections::{HashMap, HashSet};
use std::process::ExitStatus;

use rtp_process::Result;

use super::command::{GoCommand, Part};
use super::listing::{self, Package};
use super::recorder::Recorder;
use super::results::{Event, Results};
use crate::go::packages::Packages;
use crate::toolchain::{Exit, Job, Line, Process};

pub(super) struct Call<'a> {
    pub go: &'a GoCommand,
    pub modules: &'a Packages,
    /// Any other package is looked up when its first test starts.
    pub listed: &'a [Package],
    pub unwanted: &'a HashSet<String>,
}

/// How one call ended, or several.
pub(super) struct Called {
    pub exit: Exit,
    /// Whether each of its packages ran all its tests.
    pub is_through: bool,
    pub ended: HashSet<String>,
}

impl Called {
    pub fn nothing() -> Self {
        Self {
            exit: Exit { status: Some(ExitStatus::default()), ..Exit::default() },
            is_through: true,
            ended: HashSet::new(),
        }
    }

    pub fn add(&mut self, other: Self) {
        self.is_through &= other.is_through;
        self.ended.extend(other.ended);
        if self.exit.is_success() || other.exit.status.is_none() {
            self.exit = other.exit;
        }
    }
}

impl Call<'_> {
    /// A failure that may be owed to the recorder counts only if it comes again without.
    pub fn run(&self, part: &Part<'_>, mut recorder: Option<&mut Recorder>, job: &mut Job<'_, '_>) -> Result<Called> {
        let flags = recorder.as_mut().and_then(|recorder| recorder.flags(self.go, job));
        let (mut command, fails_fast) =
            (self.go.with_events(part, flags.as_deref(), job)?, job.batch.failures_left() == Some(1));
        let recording = recorder.as_deref().filter(|_| flags.is_some());
        if let Some(recorder) = recording.filter(|_| !part.is_lead) {
            recorder.wake_in(&mut command)?;
        }
        let mut process = job.start(command)?.with_echo(false);
        process.own_all_processes();
        let mut results = Results::new(self.go, self.unwanted);
        let has_doubts = self.follow(&mut process, part, recording, &mut results, job)?;
        let (mut exit, last_words) = (process.finish(), results.finish(job));
        if let Some(recorder) = recorder.as_mut().filter(|_| !part.is_lead) {
            recorder.add(&results, fails_fast);
        }
        let is_open =
            |it: &&Package| !results.passed.contains(&it.import_path) && !results.failed.contains_key(&it.import_path);
        if has_doubts && exit.status.is_some() && !job.should_stop() {
            let is_in_part = |package: &&Package| package.arguments.iter().all(|word| part.packages.contains(word));
            let packages = self.listed.iter().filter(is_in_part).filter(is_open).flat_map(|it| it.arguments.clone());
            let mut again = self.run(
                &Part { packages: &Vec::from_iter(packages), filter: part.filter.clone(), ..*part },
                None,
                job,
            )?;
            if !results.failed.is_empty() {
                again.add(Called { exit, is_through: !results.is_cut_short, ended: HashSet::new() });
            }
            again.ended.extend(results.ended);
            return Ok(again);
        }
        if exit.status.is_some_and(|status| !status.success()) && results.has_packages && !self.go.arguments.has("json")
        {
            job.print("FAIL\n");
        }
        let messages = exit.output.lines().filter(|line| !line.starts_with('{'));
        exit.output = Vec::from_iter(messages.chain(last_words.lines())).join("\n");
        Ok(Called { exit, is_through: results.has_packages && !results.is_cut_short, ended: results.ended })
    }

    /// Returns whether a package is to be tested again without the recorder.
    fn follow(
        &self,
        process: &mut Process,
        part: &Part<'_>,
        recorder: Option<&Recorder>,
        results: &mut Results<'_>,
        job: &mut Job<'_, '_>,
    ) -> Result<bool> {
        let (go, snapshot, fails_fast) = (self.go, job.snapshot(), job.batch.failures_left() == Some(1));
        let by_path = |package: &Package| (package.import_path.clone(), package.clone());
        let mut packages: HashMap<String, Package> = self.listed.iter().map(by_path).collect();
        let (mut has_listed, mut doubted, mut held) = (!self.listed.is_empty(), HashSet::new(), String::new());
        while let Some(Line::Output(line)) = process.next_line(job)? {
            let event = Event::read(&line);
            if let Some(package) = recorder.and_then(|recorder| recorder.doubts(&event)) {
                results.forget(package, job);
                doubted.insert(package.to_owned());
            }
            if doubted.contains(&event.package) {
                continue;
            }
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
            let shown = if go.arguments.has("json") { format!("{line}\n") } else { shown };
            // The compiler's columns would be those of the recorder's copies.
            if recorder.is_some() && event.package.is_empty() {
                held += &shown;
            } else if !shown.is_empty() {
                job.print(&shown);
            }
            // An interrupted `TestMain` does not tear down, so Go is left to end by itself where it soon will.
            let will_end = part.is_lead || (fails_fast && job.batch.failures_left() == Some(0));
            if job.should_stop() && !will_end {
                process.interrupt();
            }
        }
        if doubted.is_empty() && !held.is_empty() {
            job.print(&held);
        }
        Ok(!doubted.is_empty())
    }
}
