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

mod saved;
mod select;
mod sequence;

use std::time::Duration;

use crate::{Ranking, TestId};

pub use saved::SavedOrder;

/// The share of a run's estimated time that may go on rebuilding fixtures for the ranking's sake.
const REBUILD_ALLOWANCE: f64 = 0.02;
/// Stands for a test's duration when no test was ever timed.
const TYPICAL_SECONDS: f64 = 0.01;
/// A fixture that was never timed costs this many typical tests: it is shared for a reason.
const UNTIMED_FIXTURE: f64 = 50.0;

/// Which tests stay together and in their order, for suites that depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The tests of one file.
    Module,
    /// The tests of one class.
    Class,
}

impl Keep {
    /// The id of the file or class that `id` is kept with, if it has one.
    pub fn group(self, id: &str) -> Option<&str> {
        let id = TestId::new(id);
        match self {
            Self::Module => Some(id.path()),
            Self::Class => id.parent().filter(|owner| !owner.name().is_empty()).map(TestId::as_str),
        }
    }
}

/// One instance of a fixture that outlives a test.
///
/// It is torn down when a test outside `within` runs, or one that needs another instance with the
/// same `key` and `within`: the same fixture with other parameters.
#[derive(Clone, Debug)]
pub struct SharedFixture {
    key: String,
    within: String,
    cost: Option<Duration>,
}

impl SharedFixture {
    /// `within` is the node id of a class, file or folder, or empty for the whole session.
    /// `cost` is the time of one set-up and one teardown, if they were ever timed.
    pub fn new(key: impl Into<String>, within: impl Into<String>, cost: Option<Duration>) -> Self {
        Self { key: key.into(), within: within.into(), cost }
    }

    fn outlives(&self, id: &str) -> bool {
        TestId::new(&self.within).contains(TestId::new(id))
    }
}

/// A test as the runner collected it.
#[derive(Clone, Debug)]
pub struct Slot {
    id: String,
    duration: Option<Duration>,
    after: Vec<usize>,
    fixtures: Vec<usize>,
    barrier: bool,
    urgent: bool,
}

impl Slot {
    /// A test with no constraints.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), duration: None, after: Vec::new(), fixtures: Vec::new(), barrier: false, urgent: false }
    }

    /// How long it takes, without its shared fixtures. By default, what the ranking says.
    #[must_use]
    pub fn with_duration(mut self, duration: Option<Duration>) -> Self {
        self.duration = duration;
        self
    }

    /// The earlier slots that it needs: they run before it, and whenever it does.
    #[must_use]
    pub fn with_prerequisites(mut self, slots: Vec<usize>) -> Self {
        self.after = slots;
        self
    }

    /// The shared fixtures that it uses, as indices into the schedule's.
    #[must_use]
    pub fn with_fixtures(mut self, fixtures: Vec<usize>) -> Self {
        self.fixtures = fixtures;
        self
    }

    /// Whether a new stage starts here. Tests move only within their stage.
    #[must_use]
    pub fn with_barrier(mut self, barrier: bool) -> Self {
        self.barrier = barrier;
        self
    }

    /// Whether it outranks every test that is not urgent.
    #[must_use]
    pub fn with_urgency(mut self, urgent: bool) -> Self {
        self.urgent = urgent;
        self
    }
}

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
        let problem = Problem::new(self, ranked);
        sequence::sequence(&problem, &select::select(&problem))
    }
}

/// A schedule and a ranking, with every unknown estimated and `keep` turned into prerequisites.
struct Problem<'a> {
    schedule: &'a Schedule,
    /// Slots, best first.
    ranked: Vec<usize>,
    seconds: Vec<f64>,
    is_timed: bool,
    fixture_seconds: Vec<f64>,
    after: Vec<Vec<usize>>,
    /// Whether a slot runs straight after the one before it.
    glued: Vec<bool>,
}

impl<'a> Problem<'a> {
    fn new(schedule: &'a Schedule, entries: impl Iterator<Item = (usize, Option<Duration>)>) -> Self {
        let slots = &schedule.slots;
        let mut durations: Vec<_> = slots.iter().map(|slot| slot.duration).collect();
        let mut place = vec![usize::MAX; slots.len()];
        for (at, (index, duration)) in entries.enumerate().filter(|(_, (index, _))| *index < slots.len()) {
            place[index] = at;
            durations[index] = durations[index].or(duration);
        }
        let mut ranked: Vec<usize> = (0..slots.len()).collect();
        ranked.sort_by_key(|&index| (!slots[index].urgent, place[index]));

        let mut timed: Vec<Duration> = durations.iter().flatten().copied().collect();
        timed.sort_unstable();
        let typical = timed.get(timed.len() / 2).map_or(TYPICAL_SECONDS, Duration::as_secs_f64);
        let estimate =
            |duration: Option<Duration>, tests| duration.map_or(typical * tests, |known| known.as_secs_f64());
        let (after, glued) = kept_together(slots, schedule.keep);
        Self {
            schedule,
            ranked,
            seconds: durations.iter().map(|&duration| estimate(duration, 1.0)).collect(),
            is_timed: !timed.is_empty(),
            fixture_seconds: schedule.fixtures.iter().map(|fixture| estimate(fixture.cost, UNTIMED_FIXTURE)).collect(),
            after,
            glued,
        }
    }
}

/// Chains each kept group, and glues the runs of it that the runner had side by side.
fn kept_together(slots: &[Slot], keep: Option<Keep>) -> (Vec<Vec<usize>>, Vec<bool>) {
    let mut after: Vec<Vec<usize>> = slots.iter().map(|slot| slot.after.clone()).collect();
    let mut glued = vec![false; slots.len()];
    let mut latest = rustc_hash::FxHashMap::default();
    let mut head = 0;
    for (index, slot) in slots.iter().enumerate() {
        let previous = keep.and_then(|keep| keep.group(&slot.id)).and_then(|group| latest.insert(group, index));
        after[index].extend(previous);
        glued[index] = !slot.barrier && previous.is_some_and(|previous| previous + 1 == index);
        if glued[index] {
            // Nothing can run in the middle of the group, so its first test waits instead.
            after[head].extend(slot.after.iter().filter(|&&needed| needed < head));
        } else {
            head = index;
        }
    }
    (after, glued)
}

#[cfg(test)]
mod tests;
