//! Where a language's runners work, and what the user has asked of them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use rtp_process::GIT_LOCATION;
use rtp_process::program::{KEY_VARIABLE, wrapped};

use super::Hook;

/// Where a runner works, and what the user asked of it.
#[derive(Clone, Default)]
pub struct Setup {
    /// The real path of the project's root.
    pub root: PathBuf,
    /// Where the user stands, relative to the root. A command is looked for from there.
    pub folder: String,
    /// The files and folders that the run is confined to, relative to the root. None stands for the whole project.
    pub paths: Vec<String>,
    /// A line for the shell that takes the place of the command that rtp would find. It starts in `folder`.
    pub command: Option<String>,
    /// The user's further arguments for the runner.
    pub arguments: Vec<String>,
    /// The runners to take where a language has several.
    pub runners: Vec<String>,
    /// Whether the command may read rtp's standard input, as a debugger does.
    pub is_interactive: bool,
    /// The interpreter, for a language that has one: a path, a command, or an environment's folder.
    pub interpreter: Option<String>,
    /// Starts a new interpreter for each lead even where the platform can fork.
    pub spawns: bool,
    /// Whether another language has runners in the same session.
    pub is_beside_others: bool,
    /// Set if one run follows another while the project is edited.
    pub editing: Option<Editing>,
    /// Set if `root` is a scratch copy.
    pub copy: Option<InCopy>,
}

/// What a runner must know to serve a project while it is edited.
#[derive(Clone)]
pub struct Editing {
    /// Whether it may load the project ahead of a run.
    pub preloads: bool,
    /// Is called, on any thread, with what has to be known at once.
    pub observer: Arc<dyn Fn(Notice<'_>) + Send + Sync>,
}

/// What a runner tells as soon as it happens, during a run or between two.
#[derive(Debug)]
pub enum Notice<'a> {
    /// The tests or their imports are about to write this file of the project.
    AboutToWrite(&'a str),
    /// The environment installs packages in this folder.
    Packages(&'a Path),
}

/// What a runner must know to work in a scratch copy.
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

    pub(crate) fn notify(&self, notice: Notice<'_>) {
        if let Some(editing) = &self.editing {
            (editing.observer)(notice);
        }
    }

    /// Whether the user chose the runner `name`.
    pub fn prefers(&self, name: &str) -> bool {
        self.runners.iter().any(|chosen| chosen == name)
    }

    /// A command that starts in `folder`, which is relative to the root.
    pub fn command(&self, program: impl AsRef<OsStr>, folder: &str) -> Command {
        let mut command = wrapped(self.copy.as_ref().map_or(&[], |copy| &copy.wrap), program.as_ref());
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

pub(crate) fn relative_to(root: &Path, path: &Path) -> Option<String> {
    let real = dunce::canonicalize(path).ok().filter(|real| real.starts_with(root));
    let is_plain = path.starts_with(root) && path.components().all(|part| part.as_os_str() != "..");
    let inside = if is_plain { path } else { real.as_deref()? }.strip_prefix(root).ok()?;
    Some(inside.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}
