//! Results go to standard output and everything else to standard error. A closed pipe is no error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anstream::ColorChoice;
use clap::builder::styling::{AnsiColor, Style};

use crate::Failure;

/// Writes a result exactly as it is.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::environment(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a result to a file, and says so.
pub fn write_file(path: &std::path::Path, text: &str) -> Result<(), Failure> {
    std::fs::write(path, text)
        .map_err(|error| Failure::environment(format!("cannot write {}: {error}", path.display())))?;
    note(format!("wrote {}", path.display()));
    Ok(())
}

/// `style` if standard output takes colours, and else none.
pub fn styled(style: Style) -> Style {
    if anstream::AutoStream::choice(&std::io::stdout()) == ColorChoice::Never { Style::new() } else { style }
}

/// Text from the user's files, with the characters that could steer a terminal made visible.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.to_string() })
        .collect()
}

pub fn note(message: impl Display) {
    say("rtp", Style::new().bold(), message);
}

pub fn warn(message: impl Display) {
    say("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub fn error(message: impl Display) {
    say("error", AnsiColor::Red.on_default().bold(), message);
}

fn say(label: &str, style: Style, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(visible).collect();
    // There is nowhere left to report that standard error is closed.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", lines.join("\n"));
}
