//! A project's own command, run as it is.

use crate::toolchain::{Exit, Job, Setup, Tool, find_program};
use rtp_core::TestId;
use rtp_process::Result;

use crate::paths::inside;

pub(crate) struct Unsteered {
    pub setup: Setup,
    pub folder: String,
    pub language: &'static str,
    pub claims: fn(&str) -> bool,
    pub words: &'static [&'static str],
}

impl Tool for Unsteered {
    fn owns(&self, id: TestId<'_>) -> bool {
        (self.claims)(id.path()) && inside(&self.folder, id.path()).is_some()
    }

    fn command_line(&self) -> String {
        self.setup.line(self.words, &self.folder)
    }

    fn check(&self) -> Result<()> {
        find_program(self.words[0], self.language).map(drop)
    }

    fn run(&mut self, job: &mut Job<'_, '_>) -> Result<Exit> {
        let mut command = self.setup.command(self.words[0], &self.folder);
        command.args(&self.words[1..]).args(&self.setup.arguments);
        let mut process = job.start(self.setup.named_command().unwrap_or(command))?;
        while process.next_line(job)?.is_some() {}
        Ok(process.finish())
    }
}
