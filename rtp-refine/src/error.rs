//! What can stop the refining of a file. A refused edit or a useless answer is not an error.

use std::io;
use std::path::PathBuf;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be refined.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is not one that can be refined.
    #[error("cannot refine {path}: {reason}")]
    #[non_exhaustive]
    Input {
        /// The file.
        path: String,
        /// What is wrong with it.
        reason: String,
    },
    /// The options contradict each other, or one is not valid.
    #[error("{0}")]
    Options(String),
    /// The tests do not run as they are, so nothing could be checked.
    #[error("cannot run {path} as it is: {reason}")]
    #[non_exhaustive]
    Control {
        /// The file.
        path: String,
        /// What happened.
        reason: String,
    },
    /// The model could not be reached, or turned the request down.
    #[error("the model did not answer: {0}")]
    Chat(String),
    /// Pynguin made no tests.
    #[error("Pynguin made no tests: {0}")]
    Generate(String),
    /// The tests could not be started.
    #[error(transparent)]
    Run(#[from] rtp_process::Error),
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }
}
