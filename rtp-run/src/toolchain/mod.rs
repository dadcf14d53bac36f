//! Runs the tests of any language but Python, by calling the project's own toolchain.
//!
//! A [`Tool`] knows one test runner's command line and output. Everything else is shared: [`ToolRunner`] makes a
//! session's runner of it, and a [`Runner`](crate::Runner) calls it in a scratch copy.

mod batches;
mod failures;
pub(crate) mod in_copy;
mod job;
mod process;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rtp_core::TestId;

use crate::checkout::GIT_LOCATION;
use crate::tool::KEY_VARIABLE;
use crate::{Error, Result};
pub use batches::ToolRunner;
pub use in_copy::Toolchains;
pub use job::Job;
pub use process::{Exit, Line, Process};

/// One test runner, for one project of the repository.
pub trait Tool: Send {
    /// Whether it is the one to run a test or a file.
    fn owns(&self, id: TestId<'_>) -> bool;

    /// How it should be called.
    fn style(&self) -> Style;

    /// What one test takes, if that is known to be long.
    fn typical_test(&self) -> Duration {
        Duration::ZERO
    }

    /// Fails if a program that it needs is missing. It starts nothing.
    fn check(&self) -> Result<()>;

    /// The ids of the tests in `files`, or in the whole project, in the runner's order. The id of a file stands for
    /// tests that only running it will show.
    fn list(&mut self, files: Option<&[String]>, job: &mut Job<'_>) -> Result<Vec<String>>;

    /// Runs tests of the last list, and reports them to `job`. It may report others that had to run with them.
    fn run(&mut self, parts: &[Part], job: &mut Job<'_>) -> Result<()>;
}

/// How a [`Tool`] should be called.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Whether its list is read from the source, because the runner learns of a file's tests only by running it.
    pub is_from_source: bool,
    /// How many tests its first call gets. Later calls get more. A runner that keeps the order of its files, and
    /// reports each failure at once, can take all.
    pub first_call: usize,
}

/// The tests of one file that a call is to run.
#[derive(Clone, Debug)]
pub struct Part {
    /// The file.
    pub path: String,
    /// Their ids, best first.
    pub tests: Vec<String>,
    /// Whether no other test of the file is left to run. Tests that its source did not show must then run too.
    pub is_whole: bool,
}

impl Part {
    /// `tests` by file, each file where its first test stands.
    fn group(tests: &[&str], is_whole: impl Fn(&Self) -> bool) -> Vec<Self> {
        let mut by_file: indexmap::IndexMap<&str, Vec<String>> = indexmap::IndexMap::new();
        tests.iter().for_each(|&id| by_file.entry(TestId::new(id).path()).or_default().push(id.to_owned()));
        let parts = by_file.into_iter().map(|(path, tests)| Self { path: path.to_owned(), tests, is_whole: false });
        parts.map(|part| Self { is_whole: is_whole(&part), ..part }).collect()
    }
}

/// Where a [`Tool`] works, and what the user asked of it.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The real path of the project's root.
    pub root: PathBuf,
    /// The user's further arguments for the runner.
    pub arguments: Vec<String>,
    /// The runners to take where a language has several.
    pub runners: Vec<String>,
    /// Set if `root` is a scratch copy.
    pub copy: Option<InCopy>,
}

/// What a [`Tool`] must know to work in a scratch copy.
#[derive(Clone, Debug)]
pub struct InCopy {
    /// The user's own folder, which has the installed packages.
    pub origin: PathBuf,
    /// Where build products go. Those of altered code must never reach the user's build folder.
    pub build_folder: PathBuf,
    /// The sandbox's command, if there is one.
    pub wrap: Vec<String>,
}

impl Setup {
    /// For the user's own checkout at `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: dunce::canonicalize(root).unwrap_or_else(|_| root.to_owned()), ..Self::default() }
    }

    /// Whether the user chose the runner `name`.
    pub fn prefers(&self, name: &str) -> bool {
        self.runners.iter().any(|chosen| chosen == name)
    }

    /// A command that starts in `folder`, which is relative to the root.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &str) -> Command {
        let mut command = crate::runner::wrapped(self.copy.as_ref().map_or(&[], |copy| &copy.wrap), program.as_ref());
        // Joining an empty name would leave a slash at the end, which tests would see in their working folder.
        command.current_dir(self.root.join(folder).components().as_path()).env_remove(KEY_VARIABLE);
        if self.copy.is_some() {
            for name in GIT_LOCATION {
                command.env_remove(name);
            }
        }
        command
    }

    /// `path` as ids spell it, if it is in the project.
    pub fn relative(&self, path: &Path) -> Option<String> {
        relative_to(&self.root, path)
    }
}

fn relative_to(root: &Path, path: &Path) -> Option<String> {
    let real = dunce::canonicalize(path).ok().filter(|real| real.starts_with(root));
    let is_plain = path.starts_with(root) && path.components().all(|part| part.as_os_str() != "..");
    let inside = if is_plain { path } else { real.as_deref()? }.strip_prefix(root).ok()?;
    Some(inside.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// The path of `program` on `PATH`. `language` is named if it is missing.
pub fn find_program(program: &str, language: &str) -> Result<PathBuf> {
    which::which(program).map_err(|_| Error::no_toolchain(language, format!("`{program}` is not on PATH")))
}
