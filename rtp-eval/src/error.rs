//! What can go wrong while reading a dataset or evaluating on it.

use std::io;
use std::path::{Path, PathBuf};

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the file or commit that caused it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A line of a dataset is not a case.
    #[error("{}:{line}: damaged dataset line: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The dataset.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A line was written in a format that this build does not know.
    #[error(
        "{}:{line}: dataset format {version} is newer than format {}, the last that this rtp reads; upgrade rtp",
        path.display(),
        crate::FORMAT_VERSION
    )]
    #[non_exhaustive]
    NewerFormat {
        /// The dataset.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// The format that the line names.
        version: u64,
    },
    /// Another process is writing the dataset.
    #[error("{}: another study is writing this dataset; give each shard its own file", path.display())]
    #[non_exhaustive]
    Busy {
        /// The dataset.
        path: PathBuf,
    },
    /// A case contradicts itself, or an order does not fit it.
    #[error("commit {commit}: {problem}")]
    #[non_exhaustive]
    InvalidCase {
        /// The case's commit.
        commit: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The clone could not be opened.
    #[error(transparent)]
    Clone(rtp_core::Error),
    /// The clone lacks a commit of the dataset.
    #[error("{dataset}: {cause} in {}; is that a full clone of the dataset's project?", clone.display())]
    #[non_exhaustive]
    MissingCommit {
        /// The dataset's name.
        dataset: String,
        /// The clone.
        clone: PathBuf,
        /// What git said.
        cause: rtp_core::Error,
    },
    /// A commit could not be read, or a scorer failed on it.
    #[error("{dataset}, commit {commit}: {cause}")]
    #[non_exhaustive]
    Commit {
        /// The dataset's name.
        dataset: String,
        /// The commit.
        commit: String,
        /// What went wrong.
        cause: rtp_core::Error,
    },
    /// No test fails for any fault of a dataset, so no order is better than another.
    #[error("{dataset}: no fault has a failing test, so there is nothing to measure; study more commits")]
    #[non_exhaustive]
    NoFailures {
        /// The dataset's name.
        dataset: String,
    },
    /// A folder of recorded runs has none for the dataset's commits.
    #[error("{}: holds no folder named after a commit of {dataset}", path.display())]
    #[non_exhaustive]
    NoStates {
        /// The dataset's name.
        dataset: String,
        /// The folder.
        path: PathBuf,
    },
    /// What was asked for cannot be done, as when two scorers have one name.
    #[error("{problem}")]
    #[non_exhaustive]
    Request {
        /// Why not.
        problem: String,
    },
    /// The minimiser gave up.
    #[error("the weights could not be fitted: {problem}")]
    #[non_exhaustive]
    Fit {
        /// What it said.
        problem: String,
    },
}

impl Error {
    pub(crate) fn request(problem: impl Into<String>) -> Self {
        Self::Request { problem: problem.into() }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
