//! The command that installs packages as they were on a past date.

use std::path::Path;
use std::process::Command;

use crate::Date;

pub(super) fn uv_install(python: &Path, before: Date) -> Command {
    let mut command = Command::new("uv");
    command.args(["pip", "install", "--quiet", "--python"]).arg(python);
    command.args(["--exclude-newer", &before.timestamp()]);
    command
}
