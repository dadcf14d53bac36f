//! Calls Cargo for one project, and reads what it says of a build.

use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_core::TestId;
use rtp_run::toolchain::{Job, Line, Setup, find_program};
use rtp_run::{Error, Result};
use serde_json::Value;

use super::arguments::Arguments;
use crate::paths::{inside, join};
use crate::rust::NAME;
use crate::rust::packages::CargoProject;

#[derive(Clone)]
pub(super) struct Cargo {
    pub setup: Setup,
    pub project: CargoProject,
    pub arguments: Arguments,
}

/// A test binary that Cargo has built.
pub(super) struct Built {
    pub root: PathBuf,
    pub executable: PathBuf,
}

/// What a call that builds has left.
pub(super) struct Build {
    pub binaries: Vec<Built>,
    /// The lines that were not Cargo's messages.
    pub lines: Vec<String>,
}

impl Cargo {
    pub fn new(setup: &Setup, project: &CargoProject) -> Self {
        Self { setup: setup.clone(), project: project.clone(), arguments: Arguments::sort(&setup.arguments) }
    }

    pub fn owns(&self, id: TestId<'_>) -> bool {
        id.path().ends_with(".rs") && inside(&self.project.folder, id.path()).is_some()
    }

    /// `cargo` with these first words, for the project's packages.
    ///
    /// Every call names the same packages, since Cargo joins their features, and would else build and test other code.
    pub fn command(&self, subcommand: &[&str]) -> Result<Command> {
        let mut command = self.setup.command(find_program("cargo", NAME)?, &self.project.folder);
        command.args(subcommand).args(["--color", "never", "--config", "term.quiet=false"]);
        command.args((self.project.is_whole_workspace && !self.arguments.names_packages).then_some("--workspace"));
        if let Some(copy) = &self.setup.copy {
            // A mutant that leaves a name unused must still run, whatever the project denies.
            let flags = std::env::var("RUSTFLAGS").ok().map(|flags| flags + " --cap-lints=warn");
            command.envs(flags.map(|flags| ("RUSTFLAGS", flags)));
            command.args(["--config", "build.rustflags=['--cap-lints=warn']"]);
            command.env("CARGO_TARGET_DIR", &copy.build_folder).env("CARGO_BUILD_BUILD_DIR", &copy.build_folder);
        }
        Ok(command)
    }

    /// `cargo test` with the user's general arguments.
    pub fn test(&self) -> Result<Command> {
        let mut command = self.command(&["test"])?;
        command.args(&self.arguments.general).args(&self.arguments.for_runs);
        Ok(command)
    }

    /// Says which members of the workspace Cargo leaves out.
    pub fn warn_of_other_members(&self, job: &mut Job<'_>) {
        if !self.project.other_members.is_empty() && !self.arguments.names_packages {
            let members = self.project.other_members.join(", ");
            job.warn(&format!("these are not default members, so as with `cargo test` they are left out: {members}"));
        }
    }

    /// The project's file that the compiler calls `written`, which is from the workspace's root. That may be above ours.
    pub fn path_of(&self, written: &str) -> Option<String> {
        let folder = self.setup.root.join(&self.project.folder);
        let path = folder.ancestors().map(|folder| folder.join(written)).find(|path| path.is_file())?;
        self.setup.relative(&path)
    }

    /// Runs a command that has `--message-format=json`, and reports each compile error as it comes. `None` after one.
    pub fn build(&self, command: Command, job: &mut Job<'_>) -> Result<Option<Build>> {
        let (mut process, mut is_broken) = (job.start(command)?, false);
        let mut build = Build { binaries: Vec::new(), lines: Vec::new() };
        while let Some(Line::Output(line)) = process.next_line(job)? {
            let Some(news) = serde_json::from_str::<Value>(&line).ok().filter(|news| news["reason"].is_string()) else {
                build.lines.push(line);
                continue;
            };
            let (root, message) = (news["target"]["src_path"].as_str().unwrap_or_default(), &news["message"]);
            if let Some(executable) = news["executable"].as_str().filter(|_| news["profile"]["test"] == true) {
                build.binaries.push(Built { root: root.into(), executable: executable.into() });
            } else if message["level"].as_str().is_some_and(|level| level.starts_with("error")) {
                let mut spans = message["spans"].as_array().into_iter().flatten();
                let place = spans.find(|span| span["is_primary"] == true).and_then(|span| span["file_name"].as_str());
                let path = place.and_then(|place| self.path_of(place)).or_else(|| self.setup.relative(Path::new(root)));
                let [text, details] = ["message", "rendered"].map(|key| message[key].as_str().unwrap_or_default());
                self.report_compile_error(path, text, details, job);
                is_broken = true;
            }
        }
        let exit = process.finish();
        let failed = ["failed to run custom build command", "could not compile", "doctest failed"];
        match failed.into_iter().find(|words| exit.output.contains(words)) {
            _ if exit.is_success => return Ok(Some(build)),
            _ if is_broken => {}
            Some(words) => self.report_compile_error(None, words, &exit.output, job),
            None => return Err(Error::tool("cargo test", &exit.output)),
        }
        Ok(None)
    }

    fn report_compile_error(&self, path: Option<String>, message: &str, details: &str, job: &mut Job<'_>) {
        let path = path.unwrap_or_else(|| join(&self.project.folder, "Cargo.toml"));
        job.not_compiled(job.failure(&path, message, details, &self.project.folder), true);
    }
}
