//! What can go wrong with a spool or the store.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// A spool or the store could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or made.
    #[error("cannot use {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A line of a spool is not what the recorder writes.
    #[error("{}, line {line}, is not a recorded event: {cause}", path.display())]
    #[non_exhaustive]
    Spool {
        /// The spool file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A spool or the store was written by a later rtp.
    #[error("{} has format {found}, and this rtp reads up to format {known}: upgrade rtp", path.display())]
    #[non_exhaustive]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// Its format version.
        found: u32,
        /// The newest version that this build reads.
        known: u32,
    },
    /// The store's bytes make no sense.
    #[error("{} is damaged ({cause}); the next recorded run replaces it", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The store.
        path: PathBuf,
        /// What was found.
        cause: String,
    },
    /// A folder that should hold recorded runs has none.
    #[error("{} does not exist, so no run was recorded there", path.display())]
    #[non_exhaustive]
    Missing {
        /// Where the store would be.
        path: PathBuf,
    },
    /// The store is locked, read-only or on a full disk.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    Unavailable {
        /// The store.
        path: PathBuf,
        /// SQLite's message.
        cause: String,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { path: path.to_owned(), source }
    }
}

/// A failure inside the database, before the store's path is known to it.
pub(crate) enum DbError {
    Sqlite(rusqlite::Error),
    Blob(postcard::Error),
    Io(io::Error),
    Newer { found: u32, known: u32 },
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<postcard::Error> for DbError {
    fn from(error: postcard::Error) -> Self {
        Self::Blob(error)
    }
}

impl From<io::Error> for DbError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl DbError {
    pub(crate) fn at(self, path: &Path) -> Error {
        let path = path.to_owned();
        match self {
            Self::Newer { found, known } => Error::NewerFormat { path, found, known },
            Self::Io(source) => Error::Io { path, source },
            Self::Blob(error) => Error::Damaged { path, cause: error.to_string() },
            Self::Sqlite(error) => {
                let cause = error.to_string();
                // The statements are fixed, so a missing table or a mistyped value is damage too.
                match error.sqlite_error_code() {
                    None
                    | Some(
                        ErrorCode::DatabaseCorrupt
                        | ErrorCode::NotADatabase
                        | ErrorCode::ConstraintViolation
                        | ErrorCode::Unknown,
                    ) => Error::Damaged { path, cause },
                    Some(_) => Error::Unavailable { path, cause },
                }
            }
        }
    }
}
