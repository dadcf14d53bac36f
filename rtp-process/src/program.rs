//! Sets up commands, and runs helper programs such as git to their end.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Holds the key of a model. It is for rtp alone, since tests and build scripts are code that others wrote.
///
/// It must be left out when a process starts: one that removes it later still has it in `/proc/self/environ`.
pub const KEY_VARIABLE: &str = "RTP_API_KEY";

/// Runs the command, and returns what it printed on its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).into_owned())
}

pub(crate) fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.env_remove(KEY_VARIABLE).stdin(Stdio::null()).output().map_err(cannot_start(command))?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    let words = [command.get_program()].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
    let subcommand = Vec::from_iter(words.take_while(|word| !word.starts_with('-'))).join(" ");
    Err(Error::tool(&subcommand, &String::from_utf8_lossy(&done.stderr)))
}

pub(crate) fn cannot_start(command: &Command) -> impl Fn(std::io::Error) -> Error + use<> {
    let program = command.get_program().to_string_lossy().into_owned();
    move |cause| Error::Start { program: program.clone(), cause }
}

/// The end of a program's output, which is where it says why it stopped.
pub fn last_lines(text: &str) -> String {
    const KEPT: usize = 15;
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(KEPT)..].join("\n")
}

/// The command that starts `program` inside the sandbox `wrap`, if there is one.
pub fn wrapped(wrap: &[String], program: &OsStr) -> Command {
    let Some((sandbox, arguments)) = wrap.split_first() else { return Command::new(program) };
    // A relative path is the user's, and the command starts in the copy.
    let is_path = Path::new(sandbox).components().count() > 1;
    let absolute = std::path::absolute(sandbox).ok().filter(|_| is_path);
    let mut command = Command::new(absolute.unwrap_or_else(|| sandbox.into()));
    command.args(arguments).arg(program);
    command
}

/// Puts `folders` first in a list of paths that the command inherits, such as `PATH`.
pub fn prepend(command: &mut Command, variable: &str, folders: &[PathBuf]) -> Result<()> {
    let inherited = std::env::var_os(variable).filter(|value| !value.is_empty());
    let inherited = Vec::from_iter(inherited.iter().flat_map(std::env::split_paths));
    if !inherited.starts_with(folders) {
        let joined = std::env::join_paths(folders.iter().chain(&inherited));
        command.env(variable, joined.map_err(|error| Error::Unusable(format!("cannot set {variable}: {error}")))?);
    }
    Ok(())
}
