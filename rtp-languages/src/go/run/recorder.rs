//! Prepares a run of `go test` in which each test is recorded, and keeps what it shows.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use rtp_process::{At, Result, WorkDir};

use super::command::GoCommand;
use super::results::{Event, Results};
use crate::go::inputs::{Outcomes, Start, build};
use crate::inputs::results::keep_with;
use crate::toolchain::Job;

/// With one of these, Go would measure the recorder's copies, pass over them, or run the tests elsewhere.
const RULING_OUT: [&str; 6] = ["cover", "covermode", "coverpkg", "coverprofile", "exec", "overlay"];

pub(super) struct Recorder {
    pub start: Start,
    folder: WorkDir,
    has_lines: bool,
    is_for_mutants: bool,
    /// The flags that lay it over the project, once they were needed. There are none if that has failed.
    flags: Option<Vec<String>>,
    outcomes: Outcomes,
}

/// Asks Go what it would build. `output` runs a command, and returns what it has printed if it succeeds.
pub(super) fn start(
    go: &GoCommand,
    output: &mut dyn FnMut(Command) -> Result<Option<String>>,
) -> Result<Option<Start>> {
    let (time, mut settings, mut list) = (SystemTime::now(), go.start_of("env")?, go.start_of("list")?);
    settings.arg("-json");
    list.args(["-e", "-deps", "-test", build::FIELDS]).args(go.arguments.flags_for_list()).args(&go.arguments.packages);
    let Some((settings, listing)) = output(settings)?.zip(output(list)?) else { return Ok(None) };
    Ok(Start::new(&go.setup.root, time, &settings, &listing, go.arguments.flags_that_alter_results()).ok())
}

impl Recorder {
    /// `None` if this command cannot be recorded. If Go cannot list its packages, the command itself will say why.
    pub fn new(go: &GoCommand, job: &mut Job<'_, '_>) -> Result<Option<Self>> {
        let flag = RULING_OUT.iter().find(|flag| go.arguments.has(flag)).map(|flag| format!("with `-{flag}`"));
        if let Some(cause) = flag.or(cfg!(windows).then(|| "on Windows".to_owned())) {
            job.batch.warn(&format!("Go's tests are not recorded {cause}, so only Go's own cache spares any"));
            return Ok(None);
        }
        let Some(start) = start(go, &mut |command| super::listing::json_of(command, job))? else { return Ok(None) };
        let (folder, has_lines, is_for_mutants) = (WorkDir::new()?, job.batch.wants_lines(), go.setup.copy.is_some());
        let repeats = go.arguments.has("cpu") || go.arguments.value("count").is_some_and(|count| count != "1");
        let outcomes = Outcomes { repeats, fails_fast: go.arguments.has("failfast"), ..Outcomes::default() };
        Ok(Some(Self { start, folder, has_lines, is_for_mutants, flags: None, outcomes }))
    }

    /// The flags for `go test`, which take the place of the user's `-ldflags`.
    pub fn flags(&mut self, go: &GoCommand, job: &mut Job<'_, '_>) -> Option<Vec<String>> {
        let flags = self.flags.get_or_insert_with(|| {
            let (detects_races, ldflags) =
                (go.arguments.has("race"), go.arguments.value("ldflags").unwrap_or_default());
            let written = self.start.write_overlay(self.folder.path(), self.has_lines, detects_races, ldflags);
            written
                .inspect_err(|error| job.batch.warn(&format!("Go's tests are not recorded: {error}")))
                .unwrap_or_default()
        });
        Some(flags.clone()).filter(|flags| !flags.is_empty())
    }

    /// Without this the recorder sleeps, as it does in a lead.
    pub fn wake_in(&self, command: &mut Command) -> Result<()> {
        let records = self.folder.path().join("records");
        fs::create_dir_all(&records).at(&records)?;
        command.env("RTP_GO_RECORDS", records);
        Ok(())
    }

    /// The package whose failure an event shows, if that may be owed to the recorder. It is then tested again without.
    pub fn doubts<'a>(&self, event: &'a Event) -> Option<&'a str> {
        let unbuilt =
            event.output.trim_end().strip_prefix("FAIL\t").and_then(|rest| rest.strip_suffix(" [build failed]"));
        let has_failed = event.action == "fail" && !event.test.is_empty();
        unbuilt.or((has_failed && self.start.is_sensitive(&event.package)).then_some(&event.package))
    }

    /// Notes how the packages of one call have ended.
    pub fn add(&mut self, results: &Results<'_>, fails_fast: bool) {
        self.outcomes.passed.extend(results.passed.iter().cloned());
        self.outcomes
            .broken
            .extend(results.failed.iter().filter(|(_, by_test)| !**by_test).map(|(path, _)| path.clone()));
        self.outcomes.fails_fast |= fails_fast;
    }

    pub fn finish(mut self, job: &mut Job<'_, '_>) {
        let records = self.folder.path().join("records");
        if records.is_dir() {
            keep_with(job.batch, |tests| {
                self.outcomes.tests = tests;
                self.start.keep(&records, &self.outcomes, self.has_lines, self.is_for_mutants)
            });
        }
    }
}
