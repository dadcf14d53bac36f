//! The tests that cannot be used, because they do not always pass without a mutant.

use std::fmt;

/// Why a test is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// It failed in the first control run.
    Failed,
    /// It hung or crashed the first control run, and is reported as failed.
    Crashed,
    /// It passed in the first control run, and not in a later one.
    Flaky,
    /// It was skipped, or failed as expected.
    Skipped,
    /// It is a file or folder that could not be collected.
    Uncollected,
}

/// A test, or a file of tests, whose failure would say nothing about a mutant.
#[derive(Clone, Debug)]
pub struct LeftOut {
    id: String,
    pub(crate) reason: Reason,
    message: String,
}

impl LeftOut {
    pub(crate) fn new(id: &str, reason: Reason, message: &str) -> Self {
        Self { id: id.to_owned(), reason, message: message.to_owned() }
    }

    /// The node id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One of `failed`, `flaky`, `skipped` and `uncollected`.
    pub fn reason(&self) -> &str {
        match self.reason {
            Reason::Failed | Reason::Crashed => "failed",
            Reason::Flaky => "flaky",
            Reason::Skipped => "skipped",
            Reason::Uncollected => "uncollected",
        }
    }

    /// One line on what went wrong, or nothing.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self.reason {
            Reason::Failed | Reason::Crashed => "fails without a mutant",
            Reason::Flaky => "does not always pass without a mutant",
            Reason::Skipped => "is skipped",
            Reason::Uncollected => "cannot be collected",
        };
        write!(out, "{} {problem}", self.id)?;
        if self.message.is_empty() { Ok(()) } else { write!(out, ": {}", self.message) }
    }
}
