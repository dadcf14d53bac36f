//! Opens a [`Session`] as the user's choices and the project's settings ask for.

use std::path::{Path, PathBuf};

use rtp_core::{Error, Result, StateDir, Workspace};
use rtp_engine::Session;
use rtp_languages::toolchain::Setup;
use rtp_languages::{Languages, SessionOptions};

use crate::{ScorerOptions, Settings, SetupError};

/// A session for the project in the folder `root`, with its settings, its records, and the runners of the
/// [`Languages`] that its settings name or that it has tests in.
///
/// `scorer` is one of the [`SCORERS`](crate::SCORERS), or `None` for the one that the settings name. A
/// [`SetupError`] comes back inside [`Error::Other`].
pub fn session(root: impl Into<PathBuf>, scorer: Option<&str>) -> Result<Session> {
    let root = root.into();
    let choices = Choices { scorer: scorer.map(str::to_owned), ..Choices::default() };
    let (options, workspace) = choices.resolve(&root, Workspace::open(&root).with_cache(StateDir::locate(&root)))?;
    options.open(workspace)
}

/// What the user has chosen, as by flags. The project's settings decide whatever is left open.
#[derive(Clone, Default)]
pub struct Choices {
    /// One of the [`SCORERS`](crate::SCORERS).
    pub scorer: Option<String>,
    /// What the scorer is made from.
    pub scorer_options: Option<ScorerOptions>,
    /// The revision that the work is compared with.
    pub base: Option<String>,
    /// The names of the languages. If the settings name none either, they are those that the project has tests in.
    pub languages: Vec<String>,
    /// Keeps to the default language, if that is among those that were found.
    pub prefers_the_default_language: bool,
    /// What is asked of the runners. Its root is not read.
    pub setup: Setup,
}

impl Choices {
    /// The options for the project at `root`, whose files `workspace` has. That comes back with what it has read, for
    /// opening the first session.
    pub fn resolve(self, root: &Path, workspace: Workspace) -> Result<(SessionOptions, Workspace)> {
        let settings = Settings::load(&workspace).map_err(Error::other)?;
        let mut workspace = workspace.with_excluded_folders(settings.excluded_folders());
        let languages = self.languages(&settings, &mut workspace)?;

        let (Self { scorer, scorer_options, base, setup, .. }, folder) = (self, root.to_owned());
        let mut options = SessionOptions::new(root, move |workspace| {
            let settings = Settings::load(workspace).map_err(Error::other)?;
            let options = scorer_options.clone().unwrap_or_else(|| settings.scorer_options(&folder));
            crate::scorer(scorer.as_deref().unwrap_or(settings.scorer()), &options).map_err(Error::other)
        });
        options.languages = languages;
        options.excluded_folders = settings.excluded_folders();
        options.always_run = settings.always_run().to_vec();
        if let Some(base) = base.as_deref().or(settings.base()) {
            options.comparison = options.comparison.base(base);
        }
        options.setup = Setup { root: options.setup.root, ..setup };
        if let (None, Some(line)) = (&options.setup.command, settings.command()) {
            options.setup.command = Some(line.to_owned());
            options.setup.folder = String::new();
        }
        Ok((options, workspace))
    }

    fn languages(&self, settings: &Settings, workspace: &mut Workspace) -> Result<Languages> {
        let mut languages = match [&self.languages, &settings.languages].into_iter().find(|names| !names.is_empty()) {
            Some(names) => Languages::named(names)?,
            None if self.prefers_the_default_language => Languages::found_in(workspace)?.preferring_the_default(),
            None => Languages::found_in(workspace)?,
        };
        // Arguments are for one runner, which is the default language's unless the user says otherwise.
        let has_command = self.setup.command.is_some() || settings.command().is_some();
        if !self.setup.arguments.is_empty() && !has_command && languages.names().len() > 1 {
            if self.languages.is_empty() {
                languages = languages.preferring_the_default();
            }
            if languages.names().len() > 1 {
                return Err(Error::other(SetupError::SeveralLanguages { names: languages.names().join(", ") }));
            }
        }
        let runners = if self.setup.runners.is_empty() { &settings.runners } else { &self.setup.runners };
        Ok(languages.with_runners(runners.clone()))
    }
}
