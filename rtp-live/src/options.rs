//! What watch mode and the servers are told about a project.

use std::path::{Path, PathBuf};

use rtp_core::{Scorer, Workspace};
use rtp_engine::{RunOptions, Session};
use rtp_languages::SessionOptions;
use rtp_languages::copy::Environments;
use rtp_languages::copy::Version;

use crate::{Examples, Result};

/// A project, how to rank its tests, and how to run them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What its sessions are opened with.
    pub session: SessionOptions,
    /// The limits of every run.
    pub run: RunOptions,
    /// Whether the project may be loaded ahead of a run, as it is by default.
    pub preloads: bool,
    /// Further folders for a hover's examples, as in [`Examples::with_folders`].
    pub example_folders: Vec<PathBuf>,
}

impl From<SessionOptions> for Options {
    fn from(session: SessionOptions) -> Self {
        Self { session, run: RunOptions::new(), preloads: true, example_folders: Vec::new() }
    }
}

impl Options {
    /// The project at `root`. `scorer` is called at the start, and again whenever `rtp.toml` or
    /// `pyproject.toml` is saved.
    pub fn new(
        root: impl Into<PathBuf>,
        scorer: impl Fn(&Workspace) -> rtp_core::Result<Box<dyn Scorer>> + Send + Sync + 'static,
    ) -> Self {
        SessionOptions::new(&root.into(), scorer).into()
    }

    /// The real path, which is what file events and tracebacks name.
    pub(crate) fn root(&self) -> &Path {
        &self.session.setup.root
    }

    pub(crate) fn open_for_ranking(&self) -> rtp_core::Result<Session> {
        self.session.open_for_ranking(self.session.workspace())
    }

    pub(crate) fn examples(&self) -> Examples {
        Examples::new(self.root()).with_folders(self.example_folders.clone())
    }

    pub(crate) fn environments(&self) -> Environments {
        Environments { python: self.session.setup.interpreter.clone(), ..Environments::default() }
    }

    /// Looks for the environments once, so that a request which needs one can be refused with the cause.
    pub(crate) fn check_environments(&self) -> Result<()> {
        for group in self.session.languages.groups() {
            group.environment(&self.environments(), Version::Project(self.root()))?;
        }
        Ok(())
    }
}
