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
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A line of a dataset is not a case.
    #[error("{}:{line}: damaged dataset line: {problem}", path.display())]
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
    Busy {
        /// The dataset.
        path: PathBuf,
    },
    /// A case contradicts itself, so it was not written.
    #[error("commit {commit}: {problem}")]
    InvalidCase {
        /// The case's commit.
        commit: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
