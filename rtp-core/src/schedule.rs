//! Turns a ranking into the order that tests really run in.
//!
//! A [`Ranking`] says which tests are likeliest to fail. A [`Schedule`] adds what a test runner
//! knows: which tests must follow which, which fixtures they share, and how much time there is.
//!
//! ```
//! # use rtp_core::{Cancel, Change, FileOrder, Query, Ranking, Workspace};
//! use rtp_core::schedule::{Schedule, Slot};
//!
//! # let (snapshot, change) = (Workspace::in_memory().snapshot(&Cancel::new())?, Change::default());
//! let ids = ["t.py::other", "t.py::create", "t.py::delete"];
//! let ranking = Ranking::new(&FileOrder::new(), &Query::new(&snapshot, &change, &snapshot.candidates_for(ids)))?;
//! let delete = Slot::new(ids[2]).with_prerequisites(vec![1]).with_urgency(true);
//! let schedule = Schedule::new(vec![Slot::new(ids[0]), Slot::new(ids[1]), delete], Vec::new())?;
//! assert_eq!(schedule.plan(&ranking), [1, 2, 0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod problem;
mod saved;
mod select;
mod sequence;
mod slot;

use std::time::Duration;

use crate::Ranking;
use problem::Problem;

pub use saved::SavedOrder;
pub use slot::{Keep, SharedFixture, Slot};

/// A slot refers to something that the schedule does not have.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScheduleError {
    /// A prerequisite must come earlier in the runner's own order.
    #[error("{test} needs test {index}, which does not come before it")]
    #[non_exhaustive]
    Prerequisite {
        /// The slot's node id.
        test: String,
        /// The index that it gave.
        index: usize,
    },
    /// There is no fixture with that index.
    #[error("{test} uses fixture {index}, which was not described")]
    #[non_exhaustive]
    Fixture {
        /// The slot's node id.
        test: String,
        /// The index that it gave.
        index: usize,
    },
}

/// The tests of one run, in the runner's own order, and the limits on reordering them.
#[derive(Clone, Debug)]
pub struct Schedule {
    slots: Vec<Slot>,
    fixtures: Vec<SharedFixture>,
    top: Option<usize>,
    budget: Option<Duration>,
    keep: Option<Keep>,
}

impl Schedule {
    /// A schedule that runs every slot.
    pub fn new(slots: Vec<Slot>, fixtures: Vec<SharedFixture>) -> Result<Self, ScheduleError> {
        for (at, slot) in slots.iter().enumerate() {
            if let Some(&index) = slot.after.iter().find(|&&index| index >= at) {
                return Err(ScheduleError::Prerequisite { test: slot.id.clone(), index });
            }
            if let Some(&index) = slot.fixtures.iter().find(|&&index| index >= fixtures.len()) {
                return Err(ScheduleError::Fixture { test: slot.id.clone(), index });
            }
        }
        Ok(Self { slots, fixtures, top: None, budget: None, keep: None })
    }

    /// Runs only this many tests, prerequisites included.
    #[must_use]
    pub fn with_top(mut self, top: Option<usize>) -> Self {
        self.top = top;
        self
    }

    /// Runs only the best tests that fit in this time, and at least one.
    ///
    /// If no test was ever timed, nothing is cut, and the runner has to watch the clock.
    #[must_use]
    pub fn with_budget(mut self, budget: Option<Duration>) -> Self {
        self.budget = budget;
        self
    }

    /// Moves whole modules or classes, by their best test.
    #[must_use]
    pub fn with_keep(mut self, keep: Option<Keep>) -> Self {
        self.keep = keep;
        self
    }

    /// The indices of the slots to run, in order.
    ///
    /// The ranking's candidates are the slots' ids, in the same order. A slot that it does not
    /// mention ranks last.
    pub fn plan(&self, ranking: &Ranking) -> Vec<usize> {
        let entries = ranking.entries().iter().map(|entry| (entry.index(), entry.duration()));
        self.plan_for(entries)
    }

    /// Like [`plan`](Self::plan), for an order that is not one ranking: the slots' indices, best first.
    pub fn plan_in_order(&self, best_first: impl IntoIterator<Item = usize>) -> Vec<usize> {
        self.plan_for(best_first.into_iter().map(|index| (index, None)))
    }

    fn plan_for(&self, ranked: impl Iterator<Item = (usize, Option<Duration>)>) -> Vec<usize> {
        let problem = Problem::new(&self.slots, &self.fixtures, self.keep, ranked);
        sequence::sequence(&problem, &select::select(&problem, self.top, self.budget))
    }
}

#[cfg(test)]
mod tests;
