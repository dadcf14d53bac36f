//! Starts a project's own test command, and steers the runner inside it.
//!
//! A [`Tool`] knows one runner's command and its way in. Everything else is shared: [`ToolRunner`] makes a session's
//! runner of it, and a [`Runner`](crate::Runner) calls it in a scratch copy.

mod failures;
mod hook;
pub(crate) mod in_copy;
pub(crate) mod job;
mod process;
pub(crate) mod runner;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_core::TestId;

use crate::checkout::GIT_LOCATION;
use crate::tool::KEY_VARIABLE;
use crate::{Error, Result};
pub use hook::Hook;
pub use in_copy::Toolchains;
pub use job::{Choice, Job, Listing};
pub use process::{Exit, Line, Process};
pub use rtp_engine::Neighbours;
pub use runner::ToolRunner;

/// The test command of one project in the repository.
pub trait Tool: Send {
    /// Whether it is the one to run a test or a file.
    fn owns(&self, id: TestId<'_>) -> bool;

    /// The command as the user would type it, from [`Setup::line`].
    fn command_line(&self) -> String;

    /// Fails if a program that it needs is missing. It starts nothing.
    fn check(&self) -> Result<()>;

    /// `None` if it has no lead, as where it puts the best tests first in the one run.
    fn lead(&self) -> Option<Neighbours> {
        None
    }

    /// Runs only these test functions, as far as the plain run would. It leaves no report, and gives no verdict.
    fn run_lead(&mut self, tests: &[String], job: &mut Job<'_>) -> Result<()> {
        let _ = (tests, job);
        Ok(())
    }

    /// Runs the command once, less what [`Job::choose`] skips, and reports its tests to `job`. How it ends is the
    /// verdict. After a test has crashed or timed out it is called again, and `choose` then skips all that has run.
    fn run(&mut self, job: &mut Job<'_>) -> Result<Exit>;

    /// Called at the end of a run, to drop whatever it has kept from one call to the next.
    fn finish(&mut self) {}
}

/// Where a [`Tool`] works, and what the user asked of it.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    /// The real path of the project's root.
    pub root: PathBuf,
    /// Where the user stands, relative to the root. A command is looked for from there.
    pub folder: String,
    /// A line for the shell that takes the place of the command that rtp would find. It starts in `folder`.
    pub command: Option<String>,
    /// The user's further arguments for the runner.
    pub arguments: Vec<String>,
    /// The runners to take where a language has several.
    pub runners: Vec<String>,
    /// Whether the command may read rtp's standard input, as a debugger does.
    pub is_interactive: bool,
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
        // rtp may itself be running inside a test.
        command.env_remove(Hook::VARIABLE);
        if self.copy.is_some() {
            for name in GIT_LOCATION {
                command.env_remove(name);
            }
        }
        command
    }

    /// The [`command`](Self::command) that the user has named, with their further arguments.
    pub fn named_command(&self) -> Option<Command> {
        let line = self.named_line()?;
        let (shell, option) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
        let mut command = self.command(shell, &self.folder);
        command.args([option, &line]);
        Some(command)
    }

    /// The line of that command.
    pub fn named_line(&self) -> Option<String> {
        Some(format!("{} {}", self.command.as_ref()?.trim(), quoted(&self.arguments)).trim_end().to_owned())
    }

    /// The words of that command, if it uses nothing of a shell but quotes.
    pub fn named_words(&self) -> Option<Vec<String>> {
        let line = self.command.as_ref().filter(|line| !line.contains(|letter| "|&;<>()$`*?~#\n".contains(letter)))?;
        Some([shlex::split(line)?, self.arguments.clone()].concat())
    }

    /// How the user would type these words to run them in `folder`, or else the command that they have named.
    pub fn line(&self, words: &[impl AsRef<str>], folder: &str) -> String {
        let to_folder = folder.strip_prefix(&self.folder).map(|rest| rest.trim_start_matches('/'));
        self.named_line().unwrap_or_else(|| match to_folder.filter(|path| !path.is_empty()) {
            Some(path) => format!("cd {} && {}", quoted(&[path]), quoted(words)),
            None => quoted(words),
        })
    }

    /// `path` as ids spell it, if it is in the project.
    pub fn relative(&self, path: &Path) -> Option<String> {
        relative_to(&self.root, path)
    }
}

fn quoted(words: &[impl AsRef<str>]) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./=:,+@%".contains(letter);
    let quote = |word: &str| match shlex::try_quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted.into_owned(),
        _ => word.to_owned(),
    };
    Vec::from_iter(words.iter().map(|word| quote(word.as_ref()))).join(" ")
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

/// A folder in the user's cache for a hook that must be built. `make` fills it, unless that was done for `key` before.
pub fn cached_folder(name: &str, key: &[&str], make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    crate::environment::Cache::new(None)?.entry("runners", name, key, make)
}
