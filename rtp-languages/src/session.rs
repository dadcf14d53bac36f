//! Opens a [`Session`] with the runners of the chosen languages, for every front end.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rtp_core::{Cancel, Comparison, Error, Result, Scorer, StateDir, Workspace};
use rtp_engine::{Runner, Session};

use crate::toolchain::Setup;
use crate::{DEFAULT, LanguageSupport, Languages};

type MakeScorer = dyn Fn(&Workspace) -> Result<Box<dyn Scorer>> + Send + Sync;

/// A project, how to rank its tests, and how to run them. It can open any number of sessions.
#[derive(Clone)]
#[non_exhaustive]
pub struct SessionOptions {
    /// The project's folder, and what the user asks of its runners.
    pub setup: Setup,
    /// The languages whose tests are ranked and run.
    pub languages: Languages,
    /// What the change is.
    pub comparison: Comparison,
    /// The folders whose tests are neither ranked nor run.
    pub excluded_folders: Vec<String>,
    /// The tests whose results never carry over.
    pub always_run: Vec<String>,
    scorer: Arc<MakeScorer>,
}

impl SessionOptions {
    /// The project at `root`. `scorer` is called at the start, and again whenever the project's settings are saved.
    pub fn new(root: &Path, scorer: impl Fn(&Workspace) -> Result<Box<dyn Scorer>> + Send + Sync + 'static) -> Self {
        Self {
            setup: Setup::new(root),
            languages: Languages::default(),
            comparison: Comparison::new(),
            excluded_folders: Vec::new(),
            always_run: Vec::new(),
            scorer: Arc::new(scorer),
        }
    }

    /// The project's files, with the disk cache and without the excluded folders.
    pub fn workspace(&self) -> Workspace {
        let workspace = Workspace::open(&self.setup.root).with_cache(StateDir::locate(&self.setup.root));
        workspace.with_excluded_folders(self.excluded_folders.clone())
    }

    /// A session that ranks the tests in `workspace`, which is usually [`workspace`](Self::workspace).
    /// It has no runner, and so starts nothing.
    pub fn open_for_ranking(&self, workspace: Workspace) -> Result<Session> {
        let workspace = self.languages.apply(workspace);
        let scorer = self.scorer.clone();
        let session = Session::new(&self.setup.root, workspace, move |workspace| scorer(workspace))?;
        let session = session.with_always_run(self.always_run.clone());
        Ok(session.with_comparison(self.comparison.clone()).with_left_out_languages(self.languages.left_out()))
    }

    /// A session that also has a runner for each of the project's commands.
    pub fn open(&self, workspace: Workspace) -> Result<Session> {
        let mut session = self.open_for_ranking(workspace)?;
        let runners = self.runners(session.workspace())?;
        if runners.is_empty() {
            let languages = self.languages.names().join(" or ");
            return Err(Error::other(format!("found no test command for {languages}; name one with --command")));
        }
        Ok(session.with_runners(runners))
    }

    fn runners(&self, workspace: &mut Workspace) -> Result<Vec<Box<dyn Runner>>> {
        let mut setup = Setup { runners: self.languages.runners.clone(), ..self.setup.clone() };
        if let Some(line) = &setup.command {
            let own = self.steered_in(line, workspace)?.runners(&setup, workspace)?.into_iter().next();
            return own.map_or_else(|| DEFAULT.runners(&setup, workspace), |runner| Ok(vec![runner]));
        }
        // The default language comes first, and is asked last.
        let mut runners = Vec::new();
        for language in self.languages.chosen.iter().rev() {
            setup.is_beside_others = !runners.is_empty();
            runners.splice(..0, language.runners(&setup, workspace)?);
        }
        Ok(runners)
    }

    /// The one language whose runner is steered inside a command of the user's: that of a program which the command
    /// names, or else the one with most tests.
    fn steered_in(&self, line: &str, workspace: &mut Workspace) -> Result<&dyn LanguageSupport> {
        if let [only] = self.languages.chosen[..] {
            return Ok(only);
        }
        let snapshot = workspace.snapshot(&Cancel::new())?;
        let words = Vec::from_iter(line.split_whitespace().filter_map(|word| word.rsplit('/').next()));
        let claim = |language: &&dyn LanguageSupport| {
            let tests = snapshot.suite().tests().filter(|test| language.claims(test.path()));
            (language.programs().iter().any(|program| words.contains(program)), tests.count())
        };
        Ok(self.languages.chosen.iter().copied().max_by_key(claim).unwrap_or(DEFAULT))
    }
}

impl fmt::Debug for SessionOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SessionOptions").field("root", &self.setup.root).finish_non_exhaustive()
    }
}
