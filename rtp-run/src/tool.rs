//! Runs the helper programs, git and uv, to their end.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Holds the key of a model. It is for rtp alone, since tests and build scripts are code that others wrote.
///
/// It must be left out when a process starts: one that removes it later still has it in `/proc/self/environ`.
pub(crate) const KEY_VARIABLE: &str = "RTP_API_KEY";

/// Returns what the command printed on its standard output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).into_owned())
}

pub(crate) fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.env_remove(KEY_VARIABLE);
    let done = command.stdin(Stdio::null()).output().map_err(|cause| {
        if program == "uv" && cause.kind() == ErrorKind::NotFound {
            Error::NoUv
        } else {
            Error::Start { program: program.clone(), cause }
        }
    })?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    let words = command.get_args().map(|word| word.to_string_lossy());
    let subcommand = words.take_while(|word| !word.starts_with('-'));
    Err(Error::Tool {
        command: subcommand.fold(program, |all, word| format!("{all} {word}")),
        message: last_lines(&String::from_utf8_lossy(&done.stderr)),
    })
}

/// The end of a program's output, which is where it says why it stopped.
pub(crate) fn last_lines(text: &str) -> String {
    const KEPT: usize = 15;
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(KEPT)..].join("\n")
}
