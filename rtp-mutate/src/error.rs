//! What can stop a campaign.

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why mutants could not be tried. A mutant that hangs or crashes is a result, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The unaltered code gave nothing to compare a mutant with.
    #[error("the control run, with no mutant, {0}")]
    Control(String),
    /// A file is not as the change describes it.
    #[error("{0} changed while it was being read; try again")]
    Stale(String),
    /// A pattern of files to leave alone is malformed.
    #[error("bad pattern: {0}")]
    Pattern(String),
    /// A shard is not of the form `2/3`.
    #[error("`{0}` is not a shard: write I/N, with I from 1 to N")]
    Shard(String),
    /// A dataset has a date that is not of the form `2021-06-01`.
    #[error("`{0}` is not a date of the form 2021-06-01")]
    Date(String),
    /// The languages of a study are not one group.
    #[error("a study takes {0}'s tests apart from the others; choose with `--language`")]
    Languages(String),
    /// The project or the change could not be read.
    #[error(transparent)]
    Core(#[from] rtp_core::Error),
    /// The suite could not be run.
    #[error(transparent)]
    Run(#[from] rtp_process::Error),
    /// The dataset could not be read or written.
    #[error(transparent)]
    Dataset(#[from] rtp_eval::Error),
    /// A recorded run could not be stored.
    #[error(transparent)]
    Store(#[from] rtp_trace::Error),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
}

impl Error {
    /// For `map_err`: names the path in an I/O error.
    pub(crate) fn at(path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
