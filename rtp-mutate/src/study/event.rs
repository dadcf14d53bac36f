//! What a study reports while it runs.

use rtp_eval::Case;

use crate::error::Error;

/// How far a study has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum StudyEvent<'a> {
    /// A commit was looked at. If it has nothing to try, the text says why.
    Examined(&'a str, Option<&'a str>),
    /// The work is known: this many commits, and about this many runs of the suite.
    Planned(usize, usize),
    /// This many of those runs are over, or turned out not to be needed.
    Advanced(usize),
    /// A case was added to the dataset.
    Measured(&'a Case),
    /// A commit could not be measured, for this reason. The next run tries it again.
    Failed(&'a str, &'a Error),
    /// The code before this commit's change could not be recorded, so it has no state.
    NotRecorded(&'a str, &'a Error),
}

pub(super) type Listener<'a> = &'a (dyn Fn(StudyEvent<'_>) + Sync);
