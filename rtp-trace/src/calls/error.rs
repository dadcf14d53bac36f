//! What can go wrong with a recording of calls.

use std::io;
use std::path::{Path, PathBuf};

/// A recording could not be read or written, or a setting for one is wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("cannot use {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A line is not what `rtp record` writes.
    #[error("{origin}, line {line}, is not part of a recording of calls: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// Where the text came from.
        origin: String,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The recording was written by a later rtp.
    #[error("{origin} has format {found}, and this rtp reads up to format {known}: upgrade rtp")]
    #[non_exhaustive]
    NewerFormat {
        /// Where the text came from.
        origin: String,
        /// Its format version.
        found: u32,
        /// The newest version that this build reads.
        known: u32,
    },
    /// A name or pattern of secrets cannot be used.
    #[error("cannot look for secrets by `{pattern}`: {cause}")]
    #[non_exhaustive]
    Pattern {
        /// The name or pattern.
        pattern: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl Error {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |source| Self::Io { path: path.to_owned(), source }
    }
}
