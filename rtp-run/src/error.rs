//! What can go wrong in making an environment or running a suite.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a suite could not be run. A test that fails, hangs or crashes is a [`Report`], not an error.
///
/// [`Report`]: crate::Report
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
    /// A program could not be started.
    #[error("cannot start `{program}`: {cause}")]
    #[non_exhaustive]
    Start {
        /// Its name.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// git, uv or a test runner ran and failed.
    #[error("`{command}` failed: {message}")]
    #[non_exhaustive]
    Tool {
        /// The program and its subcommand.
        command: String,
        /// The end of what it printed.
        message: String,
    },
    /// An environment has to be made, and uv is not installed.
    #[error(
        "making an environment needs uv: install it with `pip install uv` (or see \
         https://docs.astral.sh/uv/), or name an interpreter that has pytest with --python"
    )]
    NoUv,
    /// A program or package that a language's tests need is missing.
    #[error("cannot run the {language} tests: {missing}")]
    #[non_exhaustive]
    NoToolchain {
        /// The language.
        language: String,
        /// What is missing, as a clause.
        missing: String,
    },
    /// No interpreter was found.
    #[error("found no Python interpreter: activate the project's environment, or pass --python")]
    NoPython,
    /// The interpreter cannot run the tests.
    #[error("cannot run tests with {}: {reason}", python.display())]
    #[non_exhaustive]
    Unusable {
        /// The interpreter.
        python: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The tests import other code than the scratch copy, so altering the copy would prove nothing.
    #[error(
        "the tests import {}, not the scratch copy of {file}, so they would never see a mutant: \
         look for an absolute path in conftest.py or an import hook, or install the project \
         with a plain `pip install -e`",
        imported.display()
    )]
    #[non_exhaustive]
    WrongImport {
        /// The project's file.
        file: String,
        /// What was imported in its place.
        imported: PathBuf,
    },
    /// What the recorder wrote is damaged, or has a later format.
    #[error(transparent)]
    Spool(rtp_trace::Error),
    /// A path to be altered is not a plain file inside the project.
    #[error("{0} is not a plain file inside the project")]
    Outside(String),
    /// A date is not of the form `2021-06-01`.
    #[error("`{0}` is not a date of the form 2021-06-01")]
    Date(String),
    /// The caller asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// The error [`Tool`](Self::Tool).
    #[doc(hidden)]
    pub fn tool(command: &str, output: &str) -> Self {
        Self::Tool { command: command.to_owned(), message: crate::tool::last_lines(output) }
    }

    /// The error [`NoToolchain`](Self::NoToolchain).
    #[doc(hidden)]
    pub fn no_toolchain(language: &str, missing: String) -> Self {
        Self::NoToolchain { language: language.to_owned(), missing }
    }

    /// The error [`Io`](Self::Io), for `map_err`.
    #[doc(hidden)]
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// Names the path in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(Error::at(path))
    }
}
