//! Runs the tests of altered code, in a [`Scratch`] copy of a project.
//!
//! An [`Environment`] gives each copy a [`CopyRunner`], which answers each [`Request`] with a [`Report`]. Whatever the
//! tests do ends with their run.

mod coverage;
mod report;
mod request;
mod session;

use std::path::{Path, PathBuf};

use rtp_process::{Checkout, Date, Result, Scratch};

use crate::Languages;
use crate::python::Environments;
pub use coverage::Coverage;
pub use report::{Report, Status, TestResult};
pub use request::{CopyOptions, Request};

/// What the tests of one version of a project run with.
pub trait Environment: Sync {
    /// A runner for the copy. `sources` are the files that will be altered.
    fn runner(&self, scratch: Scratch, sources: &[&str], options: &CopyOptions) -> Result<Box<dyn CopyRunner>>;

    /// The interpreter's version, such as `3.11`, for making the same environment again.
    fn version(&self) -> Option<&str> {
        None
    }

    /// The date that its packages were limited to, if it was made for a commit.
    fn packages_before(&self) -> Option<Date> {
        None
    }
}

/// Runs the suite of one scratch copy, again and again. Dropping it ends its processes and removes the copy.
pub trait CopyRunner: Send {
    /// The copy that the tests run in.
    fn scratch(&mut self) -> &mut Scratch;

    /// Runs the tests on the code as the copy now has it.
    fn run(&mut self, request: &Request<'_>) -> Result<Report>;

    /// Like [`run`](Self::run), and records coverage if it can. Returns the folder that holds the recorder's spool
    /// until the next recording.
    fn record(&mut self, request: &Request<'_>) -> Result<(Report, Option<PathBuf>)> {
        Ok((self.run(request)?, None))
    }

    /// Loads the unaltered suite once, for [`run_collected`](Self::run_collected) with edits to `files`.
    fn collect(&mut self, files: &[&str]) -> Result<()> {
        let _ = files;
        Ok(())
    }

    /// Runs tests without loading the suite again: the functions of the file `edited` get their code from the copy.
    /// The edited lines must not be ones that run during loading. `None` if that would not equal a [`run`](Self::run).
    fn run_collected(&mut self, request: &Request<'_>, edited: Option<&str>) -> Result<Option<Report>> {
        let _ = (request, edited);
        Ok(None)
    }

    /// Checks that a run took `sources`, and the rest of the project, from the copy.
    fn check_imports(&self, report: &Report, sources: &[&str]) -> Result<()> {
        let _ = (report, sources);
        Ok(())
    }

    /// Why the project could not be built into its environment, if so.
    fn build_error(&self) -> Option<&str> {
        None
    }
}

/// The version of a project that an environment is for.
#[derive(Clone, Copy, Debug)]
pub enum Version<'a> {
    /// The user's own folder, for which nothing is installed.
    Project(&'a Path),
    /// The files now in a checkout, which were committed on this date.
    Commit(&'a Checkout, Date),
}

/// Finds or makes the environment of one language.
pub type MakeEnvironment = fn(&Environments, Version<'_>) -> Result<Box<dyn Environment>>;

impl Languages {
    /// The environment for one of the [`groups`](Self::groups).
    pub fn environment(&self, environments: &Environments, version: Version<'_>) -> Result<Box<dyn Environment>> {
        if let Some(make) = self.environment_maker() {
            return make(environments, version);
        }
        let build_folder = match version {
            Version::Commit(checkout, _) => Some(checkout.home()),
            Version::Project(_) => None,
        };
        Ok(Box::new(session::Installed { languages: self.clone(), build_folder }))
    }

    /// That of a group's one language, if it does not simply use what is installed.
    pub fn environment_maker(&self) -> Option<MakeEnvironment> {
        self.chosen.iter().find_map(|language| language.environment_maker())
    }
}
