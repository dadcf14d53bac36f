//! Opens a [`Session`] as a project's settings ask for.

use std::path::{Path, PathBuf};

use rtp_core::{Comparison, Error, Result, Scorer, StateDir, Workspace};
use rtp_engine::Session;
use rtp_run::Pytest;
use rtp_run::toolchain::Setup;

use crate::{Runners, Settings};

/// A session for the project in the folder `root`, with its settings, its records, and the runners of the
/// [`Languages`](crate::Languages) that its settings name or that it has tests in.
///
/// `scorer` is one of the [`SCORERS`](crate::SCORERS), or `None` for the one that the settings name. A
/// [`SetupError`](crate::SetupError) comes back inside [`Error::Other`].
pub fn session(root: impl Into<PathBuf>, scorer: Option<&str>) -> Result<Session> {
    let root = root.into();
    session_with(&root, scorer, Pytest::new(&root), &Runners::default())
}

/// Like [`session`], with the user's choices.
#[doc(hidden)]
pub fn session_with(root: &Path, scorer: Option<&str>, pytest: Pytest, runners: &Runners) -> Result<Session> {
    let workspace = Workspace::open(root).with_cache(StateDir::locate(root));
    let settings = Settings::load(&workspace).map_err(Error::other)?;
    let mut workspace = workspace.with_excluded_folders(settings.excluded_folders());
    let languages = settings.languages(runners, &mut workspace, false)?;
    let comparison = settings.base().into_iter().fold(Comparison::new(), Comparison::base);
    let session =
        Session::new(root, languages.apply(workspace), scorer_maker(root, scorer))?.with_comparison(comparison);
    let (command, folder) = match (&runners.command, settings.command()) {
        (None, Some(line)) => (Some(line.to_owned()), String::new()),
        (named, _) => (named.clone(), runners.folder.clone()),
    };
    let (arguments, is_interactive) = (runners.arguments.clone(), runners.is_interactive);
    let setup = Setup { command, folder, arguments, is_interactive, ..Setup::new(root) };
    languages.add_runners(session, &setup, pytest, &runners.paths)
}

/// Makes the scorer `name`, or the one that the settings name, from the settings as they are when it is called.
#[doc(hidden)]
pub fn scorer_maker(root: &Path, name: Option<&str>) -> impl Fn(&Workspace) -> Result<Box<dyn Scorer>> + use<> {
    let (root, name) = (root.to_owned(), name.map(str::to_owned));
    move |workspace| {
        let settings = Settings::load(workspace).map_err(Error::other)?;
        crate::scorer(name.as_deref().unwrap_or(settings.scorer()), &settings.scorer_options(&root))
            .map_err(Error::other)
    }
}
