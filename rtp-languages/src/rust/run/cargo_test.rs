//! `cargo test`. A run with no limit is one call, which is only read.

use std::cell::RefCell;

use crate::toolchain::{Exit, Job, Neighbours, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;
use rtp_trace::passes::Inputs;

use super::calls::{Call, Calls};
use super::cargo::Cargo;
use super::names::Names;
use super::recorder::Recorder;
use super::settings::Settings;
use crate::rust::NAME;

const RUNNER: &str = "cargo test";

pub(super) struct CargoTest {
    cargo: Cargo,
    is_quiet: bool,
    /// It lasts from a lead to the end of the run that follows.
    recorder: RefCell<Option<Recorder>>,
}

impl CargoTest {
    pub fn new(mut cargo: Cargo) -> Self {
        let is_quiet = cargo.arguments.remove(|it| {
            matches!(it.name.as_str(), "-q" | "--quiet") || (it.name == "--format" && it.value == "terse")
        });
        Self { cargo, is_quiet, recorder: RefCell::default() }
    }

    /// Whether it runs tests, and prints them in the form that rtp reads.
    fn is_readable(&self) -> bool {
        let arguments = &self.cargo.arguments;
        !arguments.has(&["--message-format", "--no-run", "--list", "--help", "-h", "--unit-graph"])
            && arguments.values(&["--format"]).all(|format| format == "pretty")
    }

    fn calls<'a>(&'a self, is_lead: bool, names: &'a Names, job: &mut Job<'_, '_>) -> Calls<'a> {
        Recorder::prepare(&mut self.recorder.borrow_mut(), &self.cargo, RUNNER, names, job);
        let (cargo, recorder, (unwanted, doctests)) = (&self.cargo, &self.recorder, Default::default());
        Calls { cargo, names, recorder, is_lead, is_quiet: self.is_quiet, unwanted, doctests }
    }
}

impl Tool for CargoTest {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.cargo.owns(id)
    }

    fn command_line(&self) -> String {
        self.cargo.line(&["test"])
    }

    fn check(&self) -> Result<()> {
        find_program("cargo", NAME).map(drop)
    }

    fn records_inputs(&self) -> bool {
        true
    }

    fn presumed_inputs(&self) -> Option<Box<dyn Inputs>> {
        Some(Settings::of(&self.cargo, RUNNER)?.start.inputs())
    }

    fn lead(&self) -> Option<Neighbours> {
        self.is_readable().then_some(Neighbours::File)
    }

    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        self.calls(true, &Names::new(&self.cargo.setup, &job.snapshot()), job).run_lead(tests, job)
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        if !self.is_readable() {
            return self.cargo.run_unchanged(&["test"], job);
        }
        let names = Names::new(&self.cargo.setup, &job.snapshot());
        let calls = self.calls(false, &names, job);
        // After a binary that failed, Cargo would not go on to the doctests.
        let reaches_the_end = calls.goes_past_failures(job) || !self.cargo.arguments.takes_doctests();
        let ran = if job.batch.may_skip() { calls.run_with_limits(job) } else { calls.run(&Call::default(), job) };
        // What was recorded is kept even if the run is cancelled.
        self.recorder.take().into_iter().for_each(|recorder| recorder.finish(&self.cargo, &names, job));
        let (exit, is_whole) = ran?;
        if is_whole && (exit.is_success() || reaches_the_end) {
            job.went_through_all();
        }
        Ok(exit)
    }

    fn finish(&mut self) {
        self.recorder.take();
    }
}
