//! Opens a [`Session`] as a project's settings ask for.

use std::path::{Path, PathBuf};

use rtp_core::{Comparison, Error, Result, Scorer, StateDir, Workspace};
use rtp_engine::Session;
use rtp_run::Pytest;

use crate::Settings;

/// A session for the project in the folder `root`, with its settings, its records, and [`Pytest`] as its runner.
///
/// `scorer` is one of the [`SCORERS`](crate::SCORERS), or `None` for the one that the settings name. A
/// [`SetupError`](crate::SetupError) comes back inside [`Error::Other`].
pub fn session(root: impl Into<PathBuf>, scorer: Option<&str>) -> Result<Session> {
    let root = root.into();
    let workspace = Workspace::open(&root).with_cache(StateDir::locate(&root));
    let settings = Settings::load(&workspace).map_err(Error::other)?;
    let comparison = settings.base().into_iter().fold(Comparison::new(), Comparison::base);
    let session = Session::new(&root, workspace, scorer_maker(&root, scorer))?;
    Ok(session.with_comparison(comparison).with_runner(Pytest::new(root)))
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
