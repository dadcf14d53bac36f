//! The input of both steps of a plan, choosing the tests and putting them in order.

use std::time::Duration;

use super::slot::{Keep, SharedFixture, Slot};

/// The share of a run's estimated time that may go on rebuilding fixtures for the ranking's sake.
pub(super) const REBUILD_ALLOWANCE: f64 = 0.02;
/// Stands for a test's duration when no test was ever timed.
const TYPICAL_SECONDS: f64 = 0.01;
/// A fixture that was never timed costs this many typical tests: it is shared for a reason.
const UNTIMED_FIXTURE: f64 = 50.0;

/// A schedule and a ranking, with every unknown estimated and `keep` turned into prerequisites.
pub(super) struct Problem<'a> {
    pub slots: &'a [Slot],
    pub fixtures: &'a [SharedFixture],
    /// Slots, best first.
    pub ranked: Vec<usize>,
    pub seconds: Vec<f64>,
    pub is_timed: bool,
    pub fixture_seconds: Vec<f64>,
    pub after: Vec<Vec<usize>>,
    /// Whether a slot runs straight after the one before it.
    pub glued: Vec<bool>,
}

impl<'a> Problem<'a> {
    pub fn new(
        slots: &'a [Slot],
        fixtures: &'a [SharedFixture],
        keep: Option<Keep>,
        entries: impl Iterator<Item = (usize, Option<Duration>)>,
    ) -> Self {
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
        let (after, glued) = kept_together(slots, keep);
        Self {
            slots,
            fixtures,
            ranked,
            seconds: durations.iter().map(|&duration| estimate(duration, 1.0)).collect(),
            is_timed: !timed.is_empty(),
            fixture_seconds: fixtures.iter().map(|fixture| estimate(fixture.cost, UNTIMED_FIXTURE)).collect(),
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
