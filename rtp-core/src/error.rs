//! What can go wrong: errors that stop a ranking, and warnings that do not.

use std::fmt;
use std::path::PathBuf;

use crate::ModelFault;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a change could not be read or tests could not be ranked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The [`Cancel`](crate::Cancel) token was triggered.
    #[error("cancelled")]
    Cancelled,
    /// A file or folder could not be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file of the project holds something wrong.
    #[error("cannot use {}: {problem}", path.display())]
    #[non_exhaustive]
    Malformed {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The project is not inside a git repository, or that has a format which cannot be read.
    #[error("{} is not in a git repository that rtp can read ({reason})", path.display())]
    #[non_exhaustive]
    NoRepository {
        /// Where the search began.
        path: PathBuf,
        /// Why none was opened.
        reason: String,
    },
    /// A revision names no commit.
    #[error("unknown revision `{revision}`")]
    #[non_exhaustive]
    UnknownRevision {
        /// The revision as it was given.
        revision: String,
    },
    /// A shallow clone lacks the history that a comparison needs.
    #[error("{}", shallow_message(revision, merge_base_with.as_deref()))]
    #[non_exhaustive]
    Shallow {
        /// The revision that is out of reach, or whose merge base is.
        revision: String,
        /// The other revision, if both are there and the clone lacks the commit where they part.
        merge_base_with: Option<String>,
    },
    /// Two revisions share no history.
    #[error("`{base}` and `{head}` have no commit in common")]
    #[non_exhaustive]
    NoMergeBase {
        /// The old side.
        base: String,
        /// The new side.
        head: String,
    },
    /// The repository is damaged or lacks an object.
    #[error("cannot read the git repository: {0}")]
    Git(Cause),
    /// A patch is malformed, or does not describe the files on disk.
    #[error("line {line} of the patch: {reason}")]
    #[non_exhaustive]
    Patch {
        /// The line of the patch, from 1.
        line: usize,
        /// What is wrong there.
        reason: String,
    },
    /// A scorer returned more or fewer scores than it had candidates.
    #[error("scorer `{scorer}` returned {found} scores for {expected} candidates")]
    #[non_exhaustive]
    ScoreCount {
        /// The scorer's name.
        scorer: String,
        /// How many candidates it was given.
        expected: usize,
        /// How many scores it returned.
        found: usize,
    },
    /// A scorer was asked about a snapshot other than the one it last prepared.
    #[error("scorer `{scorer}` was not prepared for this snapshot; call `prepare` first")]
    #[non_exhaustive]
    Unprepared {
        /// The scorer's name.
        scorer: String,
    },
    /// A model could not be fetched, loaded or run.
    #[error("{message}")]
    #[non_exhaustive]
    Model {
        /// The kind of cause.
        fault: ModelFault,
        /// The cause, and the way out.
        message: String,
    },
    /// A scorer's own error.
    #[error(transparent)]
    Other(Cause),
}

fn shallow_message(revision: &str, merge_base_with: Option<&str>) -> String {
    let advice = "deepen it with `git fetch --unshallow` or `git fetch --deepen=100`";
    match merge_base_with {
        Some(other) => format!("this shallow clone lacks the merge base of `{revision}` and `{other}`; {advice}"),
        None => format!(
            "this shallow clone does not reach `{revision}`; {advice}, and fetch the base branch if it is missing"
        ),
    }
}

impl Error {
    /// The error [`Malformed`](Self::Malformed).
    pub fn malformed(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::Malformed { path: path.into(), problem: problem.to_string() }
    }

    /// Wraps any error or message, so that a scorer can return it.
    pub fn other(error: impl Into<Cause>) -> Self {
        Self::Other(error.into())
    }

    /// The error for a model that cannot be used.
    pub fn model(fault: ModelFault, message: impl Into<String>) -> Self {
        Self::Model { fault, message: message.into() }
    }

    /// The error for a scorer whose index belongs to another snapshot.
    pub fn unprepared(scorer: &str) -> Self {
        Self::Unprepared { scorer: scorer.to_owned() }
    }

    pub(crate) fn io(path: impl Into<PathBuf>, cause: std::io::Error) -> Self {
        Self::Io { path: path.into(), cause }
    }
}

/// Something that was skipped or worked around. The ranking is still complete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    path: String,
    message: String,
}

impl Warning {
    /// A warning about the file at `path`.
    pub fn new(path: impl Into<String>, message: impl ToString) -> Self {
        Self { path: path.into(), message: message.to_string() }
    }

    /// The file concerned.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What happened to it.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}
