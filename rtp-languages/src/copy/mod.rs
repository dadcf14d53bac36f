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

/// How environments are made for past commits. They are kept for other commits and later runs.
#[derive(Clone, Debug, Default)]
pub struct Environments {
    /// Where they are kept, in place of `RTP_CACHE_DIR` or the user's cache folder.
    pub cache: Option<PathBuf>,
    /// A version such as `3.8`, or a path. An interpreter that already has pytest is used as it is, unless a date or
    /// further packages are asked for.
    pub python: Option<String>,
    /// Limits packages to those published before this day, whatever the commit's date.
    pub packages_before: Option<Date>,
    /// Requirements to install too, for a project whose metadata leaves some out.
    pub extra: Vec<String>,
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
