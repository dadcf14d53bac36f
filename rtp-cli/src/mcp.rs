//! `rtp mcp`.

use std::process::ExitCode;

use crate::project::Project;
use crate::running::LiveArgs;
use crate::{Failure, interrupt};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    live: LiveArgs,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    rtp::live::serve_mcp(args.live.options(project)?, &interrupt::on_signal())?;
    Ok(ExitCode::SUCCESS)
}
