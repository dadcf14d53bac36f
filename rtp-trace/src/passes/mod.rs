//! Results that carry over from one run to the next.
//!
//! A pass is a fact about the inputs that the test used. A run leaves a [`Ledger`] with its results and a hash of each
//! input, and [`Passes::check`] compares those with today's. What an input is, only a language's [`Inputs`] knows.

mod check;
mod ledger;
mod log;
mod store;

use std::borrow::Cow;
use std::path::Path;

pub use check::{Kept, KeptCollection};
pub use ledger::{Family, Ledger, Node, Verdict};
pub use log::CarriedRun;
pub use store::Passes;

/// What the tests of one runner can depend on, as it is now.
pub trait Inputs: Send {
    /// Today's hash of each input. `scope` and the keys are those of a [`Ledger`], and there are none if that is another runner's.
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64>;

    /// What it means that this input differs.
    fn cause(&self, key: &str) -> Cause;

    /// The id under which a test is kept. It must not depend on where the project is.
    fn kept_id<'a>(&self, id: &'a str) -> Cow<'a, str> {
        Cow::Borrowed(id)
    }

    /// The results and inputs that the runner's recorder has written to a spool folder, if any may be kept.
    fn recorded(&mut self, spool: &Path) -> std::io::Result<Option<Ledger>>;

    /// Whether any input that was looked at has changed since this value was made.
    fn were_edited(&self) -> bool;
}

/// Why a test is affected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// A clause, such as "the function `total` in cart.py has changed".
    pub text: String,
    /// A few words that many causes share, such as "code" or "a package".
    pub kind: &'static str,
    /// The source file of the project that has changed, if it is one. A ranking can judge only those.
    pub path: Option<String>,
}

impl Cause {
    /// A cause that lies in no source file.
    pub fn new(kind: &'static str, text: impl Into<String>) -> Self {
        Self { text: text.into(), kind, path: None }
    }

    /// The cause for a case that [has moved](Kept::has_moved).
    pub fn of_moved_case() -> Self {
        Self::new("moved cases", "its id may mean other parameters than when it passed")
    }
}
