//! The command line of `go test`, for the plain run and for a part of it.

use std::process::Command;

use crate::toolchain::{Job, Setup, find_program};
use rtp_process::Result;

use super::arguments::Arguments;
use crate::go::NAME;

/// The flags that make `go test` leave a file.
const OUTPUTS: [&str; 7] = ["blockprofile", "coverprofile", "cpuprofile", "memprofile", "mutexprofile", "o", "trace"];

#[derive(Clone)]
pub(super) struct GoCommand {
    pub setup: Setup,
    /// Where it starts.
    pub folder: String,
    pub arguments: Arguments,
}

/// Some packages of the plain run, and the flag that chooses among their tests.
pub(super) struct Part<'a> {
    pub packages: &'a [String],
    pub filter: Option<(&'static str, String)>,
    pub is_lead: bool,
}

impl GoCommand {
    pub fn start_of(&self, subcommand: &str) -> Result<Command> {
        let mut command = self.setup.command(find_program("go", NAME)?, &self.folder);
        command.arg(subcommand).args(&self.arguments.first);
        Ok(command)
    }

    /// The same with all of `GOFLAGS`, which `go env -w` may have stored.
    pub fn with_stored_flags(&self, job: &mut Job<'_, '_>) -> Result<Self> {
        let mut command = self.start_of("env")?;
        command.arg("GOFLAGS");
        let flags = job.output(command)?.0.pop().unwrap_or_default();
        Ok(Self { arguments: self.arguments.clone().with_defaults(&flags), ..self.clone() })
    }

    /// Whether it does no more than run tests. Anything else prints what its events cannot give back.
    pub fn only_runs_tests(&self) -> bool {
        let has_other_work = ["bench", "c", "fuzz", "h", "help", "list", "n"].iter().any(|it| self.arguments.has(it));
        !has_other_work && self.arguments.value("count") != Some("0")
    }

    pub fn unchanged(&self) -> Result<Command> {
        let mut command = self.start_of("test")?;
        command.args(&self.arguments.packages).args(self.arguments.flags_without(&[]));
        Ok(command)
    }

    /// Our flags come before the user's, since whatever follows `-args` is not Go's. The user's own then win.
    pub fn with_events(&self, part: &Part<'_>, recording: Option<&[String]>, job: &Job<'_, '_>) -> Result<Command> {
        let (mut command, mut replaced) = (self.start_of("test")?, vec!["json"]);
        command.arg("-json");
        if let Some((name, pattern)) = &part.filter {
            command.arg(format!("-{name}={pattern}"));
            replaced.push(name);
        }
        if let Some(flags) = recording {
            // A result from Go's cache would leave no record.
            command.args(flags).arg(format!("-count={}", self.arguments.value("count").unwrap_or("1")));
            replaced.push("ldflags");
        }
        if part.is_lead {
            command.arg("-count=1");
            // An empty `-coverprofile` still builds for coverage, so the plain run has nothing to compile again.
            for name in OUTPUTS.into_iter().filter(|name| self.arguments.has(name)) {
                command.arg(format!("-{name}="));
            }
            if self.arguments.has("artifacts") {
                command.arg("-artifacts=false");
            }
            replaced.extend(OUTPUTS.into_iter().chain(["count", "artifacts"]));
        }
        if job.batch.failures_left() == Some(1) || job.batch.is_retry() {
            command.arg("-failfast");
        }
        if let Some(workers) = job.batch.workers() {
            command.args([format!("-p={workers}"), format!("-parallel={workers}")]);
        }
        if self.setup.copy.is_some() {
            // A mutant's tests must really run, and vet's objections to it are no test's failure.
            command.args(["-count=1", "-vet=off"]);
        }
        command.args(part.packages).args(self.arguments.flags_without(&replaced));
        Ok(command)
    }
}
