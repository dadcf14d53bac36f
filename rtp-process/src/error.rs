//! What can go wrong in making an environment or running a suite.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a suite could not be run. A test that fails, hangs or crashes is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A program could not be started.
    #[error("cannot start `{program}`: {cause}")]
    Start {
        /// Its name.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A program, such as git or a test runner, ran and failed.
    #[error("`{command}` failed: {message}")]
    Tool {
        /// The program and its subcommand.
        command: String,
        /// The end of what it printed.
        message: String,
    },
    /// A program or package is not installed. The text says which, and what to do.
    #[error("{0}")]
    Missing(String),
    /// What is installed cannot run this version of the tests. The text says why.
    #[error("{0}")]
    Unusable(String),
    /// A path to be altered is not a plain file inside the project.
    #[error("{0} is not a plain file inside the project")]
    Outside(String),
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// The error [`Tool`](Self::Tool), with the end of `output`.
    pub fn tool(command: &str, output: &str) -> Self {
        Self::Tool { command: command.to_owned(), message: crate::program::last_lines(output) }
    }

    /// The error [`Missing`](Self::Missing) for a language's tests. `missing` is a clause.
    pub fn no_toolchain(language: &str, missing: String) -> Self {
        Self::Missing(format!("cannot run the {language} tests: {missing}"))
    }
}

/// Names the path in an I/O error.
pub trait At<T> {
    /// The error becomes [`Error::Io`] for `path`.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}
