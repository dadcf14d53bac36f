//! The options that say which change a command is about.

use std::path::PathBuf;

use clap::ValueHint;
use rtp::{Change, Comparison, Workspace};

use crate::Failure;
use crate::project::{Project, read_input};

#[derive(clap::Args, Clone, Default)]
#[command(
    next_help_heading = "The change (by default: uncommitted work and the branch's commits, else the last commit)"
)]
pub struct ChangeArgs {
    /// Compare with the merge base of REV and the new side; HEAD takes only the uncommitted work
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Read the new side, the tests and the settings from this commit, with no checkout
    #[arg(long, value_name = "REV")]
    pub head: Option<String>,
    /// A unified diff whose new side is the files on disk; `-` reads standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["base", "head"], value_hint = ValueHint::FilePath)]
    pub diff: Option<PathBuf>,
}

impl ChangeArgs {
    /// The project on the change's new side.
    pub fn workspace(&self, project: &Project) -> Result<Workspace, Failure> {
        let mut workspace = project.workspace();
        if let Some(head) = &self.head {
            workspace.load_revision(&project.repository()?, head)?;
        }
        Ok(workspace)
    }

    pub fn read(&self, project: &Project) -> Result<Change, Failure> {
        Ok(match &self.diff {
            Some(path) => Change::from_patch(&read_input(path)?, project.root()).map_err(|error| match error {
                rtp::Error::Patch { .. } if path.as_os_str() != "-" => {
                    Failure::input(format!("{}: {error}", path.display()))
                }
                _ => error.into(),
            })?,
            None => {
                let mut comparison = Comparison::new();
                if let Some(head) = &self.head {
                    comparison = comparison.head(head);
                }
                // The setting is about work in progress; a commit that is named has its own parent.
                let settings = if self.head.is_none() { project.settings()? } else { rtp::Settings::default() };
                if let Some(base) = self.base.as_deref().or(settings.base()) {
                    comparison = comparison.base(base);
                }
                let repository = project
                    .repository()
                    .map_err(|failure| Failure::input(format!("{failure}; `--diff` needs no repository")));
                repository?.change(&comparison)?
            }
        })
    }
}

/// Such as "the working tree against HEAD: 3 chunks in 2 files".
pub fn summary(change: &Change) -> String {
    if change.is_empty() {
        return format!("{}: nothing changed, so the tests keep their order", change.description());
    }
    format!(
        "{}: {} in {}",
        change.description(),
        count(change.chunks().len(), "chunk"),
        count(change.files().len(), "file")
    )
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
