//! What watch mode and the servers are told about a project.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use rtp_core::{Cancel, Comparison, Scorer, StateDir, Workspace};
use rtp_engine::{RunOptions, Session};
use rtp_languages::Languages;
use rtp_run::toolchain::Setup;
use rtp_run::{Environment, Pytest, RunnerOptions};

use crate::Result;

type MakeScorer = dyn Fn(&Workspace) -> rtp_core::Result<Box<dyn Scorer>> + Send + Sync;

/// A project, how to rank its tests, and how to run them.
#[derive(Clone)]
pub struct Options {
    pub(crate) root: PathBuf,
    pub(crate) run: RunOptions,
    scorer: Arc<MakeScorer>,
    comparison: Comparison,
    example_folders: Vec<PathBuf>,
    pub(crate) languages: Languages,
    pub(crate) python: Option<String>,
    pytest_arguments: Vec<String>,
    command: Option<String>,
    excluded_folders: Vec<String>,
    preload: bool,
    spawn: bool,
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
            scorer: Arc::new(scorer),
            run: RunOptions::new(),
            comparison: Comparison::new(),
            example_folders: Vec::new(),
            languages: Languages::default(),
            python: None,
            pytest_arguments: Vec::new(),
            command: None,
            excluded_folders: Vec::new(),
            preload: true,
            spawn: false,
        }
    }

    /// Compares the working tree with the merge base of `revision` and `HEAD`.
    pub fn with_base(self, revision: impl Into<String>) -> Self {
        Self { comparison: Comparison::new().base(revision), ..self }
    }

    /// Ranks and runs the tests of these languages, in place of Python's.
    pub fn with_languages(self, languages: Languages) -> Self {
        Self { languages, ..self }
    }

    /// Runs tests with this interpreter (a path, a command or an environment's folder), not the project's own.
    pub fn with_python(self, python: impl Into<String>) -> Self {
        Self { python: Some(python.into()), ..self }
    }

    /// Gives pytest, or another language's runner, these arguments in every run.
    pub fn with_pytest_arguments(self, arguments: Vec<String>) -> Self {
        Self { pytest_arguments: arguments, ..self }
    }

    /// Runs the tests by this line for the shell, in the project's root, in place of the commands that rtp would find.
    pub fn with_command(self, line: impl Into<String>) -> Self {
        Self { command: Some(line.into()), ..self }
    }

    /// Neither ranks nor runs the tests in these folders.
    pub fn with_excluded_folders(self, folders: Vec<String>) -> Self {
        Self { excluded_folders: folders, ..self }
    }

    /// Says whether the project may be imported ahead of a run, as it is by default.
    pub fn with_preload(self, preload: bool) -> Self {
        Self { preload, ..self }
    }

    /// Starts a new interpreter for each lead even where the platform can fork.
    pub fn with_spawn(self, spawn: bool) -> Self {
        Self { spawn, ..self }
    }

    /// Takes a hover's examples from these folders too, as [`Examples::with_folders`](crate::Examples::with_folders) does.
    pub fn with_example_folders(self, folders: Vec<PathBuf>) -> Self {
        Self { example_folders: folders, ..self }
    }

    /// Gives every run these limits.
    pub fn with_run_options(self, run: RunOptions) -> Self {
        Self { run, ..self }
    }

    pub(crate) fn session(&self) -> rtp_core::Result<Session> {
        let scorer = self.scorer.clone();
        let session = Session::new(&self.root, self.workspace(), move |workspace| scorer(workspace))?;
        Ok(session.with_comparison(self.comparison.clone()))
    }

    fn workspace(&self) -> Workspace {
        let workspace = Workspace::open(&self.root).with_cache(StateDir::locate(&self.root));
        self.languages.apply(workspace.with_excluded_folders(self.excluded_folders.clone()))
    }

    /// Gives `session` the runners of the languages, with `pytest` for Python.
    pub(crate) fn with_runners(&self, session: Session, pytest: Pytest) -> rtp_core::Result<Session> {
        let (command, arguments) = (self.command.clone(), self.pytest_arguments.clone());
        self.languages.add_runners(session, &Setup { command, arguments, ..Setup::new(&self.root) }, pytest, &[])
    }

    pub(crate) fn pytest(&self) -> Pytest {
        let pytest = Pytest::new(&self.root).with_spawn(self.spawn);
        self.python.iter().fold(pytest, Pytest::with_python).for_editing(self.preload)
    }

    pub(crate) fn for_mutants(&self, cancel: &Cancel) -> rtp_mutate::Options {
        let mut options = rtp_mutate::Options::default();
        options.operators = rtp_mutate::all_operators();
        options.languages = self.languages.clone();
        options.cancel = cancel.clone();
        options.runner =
            RunnerOptions::default().with_pytest_arguments(self.pytest_arguments.clone()).with_spawn(self.spawn);
        options
    }

    pub(crate) fn examples(&self) -> crate::Examples {
        crate::Examples::new(&self.root).with_folders(self.example_folders.clone())
    }

    /// Starts the interpreter once, so that a request which needs it can be refused with the cause.
    pub(crate) fn check_python(&self) -> Result<()> {
        if self.languages.has_python() {
            self.python.as_deref().map_or_else(|| Environment::of_project(&self.root), Environment::existing)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("root", &self.root).finish_non_exhaustive()
    }
}
