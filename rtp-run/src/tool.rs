//! Runs the helper programs, git and uv, to their end.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// Returns what the command printed on its standard output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes(command)?).into_owned())
}

pub(crate) fn bytes(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    // These programs can run the project's own code, such as a build script, and the key of a model is for rtp alone.
    command.env_remove("RTP_API_KEY");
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
