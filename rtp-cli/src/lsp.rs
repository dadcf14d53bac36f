//! `rtp lsp`.

use std::path::Path;
use std::process::ExitCode;

use rtp::Workspace;

use crate::Failure;
use crate::project::Project;
use crate::running::LiveArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Some editors pass this; the server speaks on standard input and output in any case
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    live: LiveArgs,
}

/// The folder that the editor has open counts, unless `--repo` named the project.
pub fn run(args: Args, project: &Project, is_named: bool) -> Result<ExitCode, Failure> {
    let options = |opened: Option<&Path>| match opened.filter(|_| !is_named) {
        Some(folder) => args.live.options(&Project::find(Some(Workspace::find_root(folder)))?),
        None => args.live.options(project),
    };
    rtp::live::serve_lsp(|opened| options(opened).map_err(|failure| rtp::Error::other(failure.to_string())))?;
    Ok(ExitCode::SUCCESS)
}
