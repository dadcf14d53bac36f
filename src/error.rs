//! Why a scorer or the settings could not be set up.

use std::path::PathBuf;

/// A name, setting or weights file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// No scorer has this name.
    #[error("unknown scorer `{name}`; the scorers are {}", crate::SCORERS.join(", "))]
    #[non_exhaustive]
    UnknownScorer {
        /// The name as it was given.
        name: String,
    },
    /// The scorer was compiled out.
    #[error("the scorer `{name}` is not in this build; it needs the cargo feature `{feature}`")]
    #[non_exhaustive]
    FeatureOff {
        /// The scorer.
        name: String,
        /// The feature that enables it.
        feature: &'static str,
    },
    /// Arguments for a runner were given, and it is not clear for which.
    #[error("the arguments after `--` are for one runner, and there are tests in {names}; choose with `--language`")]
    #[non_exhaustive]
    SeveralLanguages {
        /// The languages, with commas between them.
        names: String,
    },
    /// A settings or weights file is unreadable or holds something wrong.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
}

impl SetupError {
    pub(crate) fn file(path: impl Into<PathBuf>, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string().trim_end().to_owned() }
    }
}
