//! What watch mode and the language server are told about a project.

use std::fmt;
use std::path::PathBuf;

use rtp_core::{Comparison, Scorer, Workspace};
use rtp_run::Environment;
use rtp_run::warm::Setup;

use crate::Result;

type MakeScorer = dyn Fn(&Workspace) -> rtp_core::Result<Box<dyn Scorer>> + Send + Sync;

/// A project, how to rank its tests, and how to run them.
pub struct Options {
    pub(crate) root: PathBuf,
    pub(crate) scorer: Box<MakeScorer>,
    pub(crate) comparison: Comparison,
    pub(crate) example_folders: Vec<PathBuf>,
    python: Option<String>,
    pytest_arguments: Vec<String>,
    preload: bool,
}

impl Options {
    /// The project at `root`. `scorer` is called at the start, and again whenever `rtp.toml` or
    /// `pyproject.toml` is saved.
    pub fn new(
        root: impl Into<PathBuf>,
        scorer: impl Fn(&Workspace) -> rtp_core::Result<Box<dyn Scorer>> + Send + Sync + 'static,
    ) -> Self {
        let root = root.into();
        Self {
            // File events and tracebacks name the real path.
            root: dunce::canonicalize(&root).unwrap_or(root),
            scorer: Box::new(scorer),
            comparison: Comparison::new(),
            example_folders: Vec::new(),
            python: None,
            pytest_arguments: Vec::new(),
            preload: true,
        }
    }

    /// Compares the working tree with the merge base of `revision` and `HEAD`.
    pub fn with_base(self, revision: impl Into<String>) -> Self {
        Self { comparison: Comparison::new().base(revision), ..self }
    }

    /// Runs tests with this interpreter (a path, a command or an environment's folder), not the project's own.
    pub fn with_python(self, python: impl Into<String>) -> Self {
        Self { python: Some(python.into()), ..self }
    }

    /// Gives pytest these arguments in every run.
    pub fn with_pytest_arguments(self, arguments: Vec<String>) -> Self {
        Self { pytest_arguments: arguments, ..self }
    }

    /// Says whether the project may be imported ahead of a run, as it is by default.
    pub fn with_preload(self, preload: bool) -> Self {
        Self { preload, ..self }
    }

    /// Takes a hover's examples from these folders too, as [`Examples::with_folders`](crate::Examples::with_folders) does.
    pub fn with_example_folders(self, folders: Vec<PathBuf>) -> Self {
        Self { example_folders: folders, ..self }
    }

    /// Finds the interpreter, which takes starting it once.
    pub(crate) fn setup(&self) -> Result<Setup> {
        let environment =
            self.python.as_deref().map_or_else(|| Environment::of_project(&self.root), Environment::existing)?;
        Ok(Setup {
            root: self.root.clone(),
            environment,
            arguments: self.pytest_arguments.clone(),
            preloads: self.preload,
        })
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("root", &self.root).finish_non_exhaustive()
    }
}
