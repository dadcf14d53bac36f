//! `cargo test`. A run with no limit is one call, which is only read.

use crate::toolchain::{Exit, Job, Neighbours, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;

use super::calls::{Call, Calls};
use super::cargo::Cargo;
use super::names::Names;
use crate::rust::NAME;

pub(super) struct CargoTest {
    cargo: Cargo,
    is_quiet: bool,
}

impl CargoTest {
    pub fn new(mut cargo: Cargo) -> Self {
        let is_quiet = cargo.arguments.remove(|it| {
            matches!(it.name.as_str(), "-q" | "--quiet") || (it.name == "--format" && it.value == "terse")
        });
        Self { cargo, is_quiet }
    }

    /// Whether it runs tests, and prints them in the form that rtp reads.
    fn is_readable(&self) -> bool {
        let arguments = &self.cargo.arguments;
        !arguments.has(&["--message-format", "--no-run", "--list", "--help", "-h", "--unit-graph"])
            && arguments.values(&["--format"]).all(|format| format == "pretty")
    }

    fn calls(&self, is_lead: bool, job: &Job<'_, '_>) -> Calls<'_> {
        let names = Names::new(&self.cargo.setup, &job.snapshot());
        let (unwanted, doctests) = Default::default();
        Calls { cargo: &self.cargo, names, is_lead, is_quiet: self.is_quiet, unwanted, doctests }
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

    fn lead(&self) -> Option<Neighbours> {
        self.is_readable().then_some(Neighbours::File)
    }

    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_, '_>) -> Result<()> {
        self.calls(true, job).run_lead(tests, job)
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        if !self.is_readable() {
            return self.cargo.run_unchanged(&["test"], job);
        }
        let calls = self.calls(false, job);
        // After a binary that failed, Cargo would not go on to the doctests.
        let reaches_the_end = calls.goes_past_failures(job) || !self.cargo.arguments.takes_doctests();
        let (exit, is_whole) =
            if job.batch.may_skip() { calls.run_with_limits(job)? } else { calls.run(&Call::default(), job)? };
        if is_whole && (exit.is_success() || reaches_the_end) {
            job.went_through_all();
        }
        Ok(exit)
    }
}
