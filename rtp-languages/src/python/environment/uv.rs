//! The calls of uv, which installs interpreters, and packages as they were on a past date.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use rtp_process::{Date, Error, Result, program};

pub(super) fn install(python: &Path, before: Date) -> Command {
    let mut command = Command::new("uv");
    command.args(["pip", "install", "--quiet", "--python"]).arg(python);
    // uv would read a bare date in the local time zone.
    command.args(["--exclude-newer", &format!("{before}T00:00:00Z")]);
    command
}

pub(super) fn run(command: &mut Command) -> Result<()> {
    match program::output(command) {
        Err(Error::Start { cause, .. }) if cause.kind() == ErrorKind::NotFound => Err(Error::Missing(
            "making an environment needs uv: install it with `pip install uv` (or see https://docs.astral.sh/uv/), \
             or name an interpreter that has pytest with --python"
                .to_owned(),
        )),
        other => other.map(drop),
    }
}
