//! Cuts a plan into batches: a small one first, then larger ones for as long as they are worth their cost.
//!
//! Every batch is a whole session of the test framework, so each one starts it, collects files and sets up session
//! fixtures again. The last batch names no file. It is everything that the runner finds, less what has run.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexSet;
use rtp_core::TestId;
use rtp_trace::Records;

use crate::lane::Lane;
use crate::{Progress, RunOptions};

/// The first batch is drawn from this many of the best test functions.
const FIRST_TESTS: usize = 32;
/// It has at most this many files, and at most a fifth of the suite's.
const FIRST_FILES: usize = 4;
const GROWTH: usize = 4;
/// The share of the suite's estimated time that extra batches may cost. It is twice that for a run that stops at a
/// failure, where the time to that failure is what counts.
const OVERHEAD_SHARE: f64 = 0.04;
/// They may always cost this much.
const LEAST_OVERHEAD: Duration = Duration::from_secs(2);
/// A fixture may be set up again if it costs less than this, or than this share of the suite's time.
const CHEAP_FIXTURE: Duration = Duration::from_millis(250);
const CHEAP_FIXTURE_SHARE: f64 = 0.02;
/// Stands for the duration of a test that was never timed.
const TYPICAL_TEST: Duration = Duration::from_millis(10);

/// The tests that one batch is drawn from.
#[derive(Debug)]
pub(crate) enum Selection {
    /// The best cases of some test functions. More batches are expected to follow.
    Best { functions: HashSet<String>, files: Vec<String>, most_cases: usize },
    /// Whatever is waiting in these files. No other batch is expected to need their fixtures.
    Files(Vec<String>),
    /// Whatever is waiting, and whatever else the runner finds.
    Everything,
}

impl Selection {
    pub fn files(&self) -> Option<&[String]> {
        match self {
            Self::Best { files, .. } | Self::Files(files) => Some(files),
            Self::Everything => None,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Pacing {
    batches: u32,
    /// The time that the batches so far have spent on anything but their tests.
    overhead: Duration,
    last_overhead: Duration,
    /// Set once a small batch has proved useless, as when the best tests need a costly session fixture.
    pub must_finish: bool,
    /// The recorded time of the suite, and how many of its functions have no record.
    recorded: OnceCell<(Duration, u32)>,
}

impl Pacing {
    pub fn batches(&self) -> u32 {
        self.batches
    }

    pub fn last_overhead(&self) -> Duration {
        self.last_overhead
    }

    pub fn batch_ended(&mut self, overhead: Duration) {
        self.batches += 1;
        self.overhead += overhead;
        self.last_overhead = overhead;
    }

    /// `is_warm` says that a batch starts at once, so that the first can be a single file.
    pub fn next(
        &self,
        lane: &Lane,
        progress: &Progress,
        options: &RunOptions,
        records: &Records,
        is_warm: bool,
    ) -> Selection {
        if let Some(only) = &lane.only {
            return Selection::Files(
                files_of(only.iter().map(String::as_str)).into_iter().map(str::to_owned).collect(),
            );
        }
        let upcoming = Vec::from_iter(progress.upcoming_in(lane.number));
        let waiting_files = files_of(upcoming.iter().copied()).len();
        let growth = GROWTH.saturating_pow(self.batches);
        let room = options.top.map(|top| lane.room(top, progress));
        let selection = match room {
            _ if lane.has_collected_all || options.needs_whole_collection() => Selection::Everything,
            Some(room) if self.batches > 0 || self.must_finish || (room <= FIRST_TESTS && !is_warm) => {
                // It grows too, because the runner's own arguments may deselect most of the best tests.
                let growth = GROWTH.saturating_pow(self.batches.saturating_sub(1));
                let files = files_of(upcoming.iter().copied().take(room.saturating_mul(growth)));
                Selection::Files(files.into_iter().map(str::to_owned).collect())
            }
            _ if self.must_finish || !self.is_worth_another(progress, options, records) => Selection::Everything,
            _ => {
                let first_files = if is_warm { 1 } else { waiting_files.div_ceil(5).min(FIRST_FILES) };
                best(&upcoming, FIRST_TESTS.saturating_mul(growth), first_files.saturating_mul(growth))
            }
        };
        // Once a batch would collect half of the files, it may as well collect them all.
        let most_files = if self.batches == 0 || is_warm { waiting_files } else { waiting_files.div_ceil(2) };
        match selection.files() {
            Some(files) if files.is_empty() || files.len() >= most_files => Selection::Everything,
            _ => selection,
        }
    }

    fn is_worth_another(&self, progress: &Progress, options: &RunOptions, records: &Records) -> bool {
        // Collecting everything could take the whole of a budget.
        if self.batches == 0 || options.budget.is_some() {
            return true;
        }
        // Workers wait for each other at the end of every batch.
        let stops_early = options.max_failures.is_some();
        if options.workers.is_some_and(|workers| workers > 1) && !stops_early {
            return false;
        }
        let share = if stops_early { 2.0 * OVERHEAD_SHARE } else { OVERHEAD_SHARE };
        let allowed = self.suite_time(progress, options, records).mul_f64(share).max(LEAST_OVERHEAD);
        // The next batch has more files to collect than the last.
        self.overhead + self.last_overhead.mul_f64(1.5) <= allowed
    }

    /// Whether a fixture is too costly to be set up in two batches.
    ///
    /// One that was never timed is shared for a reason, and counts as costly unless the run stops at a failure.
    pub fn is_costly(
        &self,
        cost: Option<Duration>,
        progress: &Progress,
        options: &RunOptions,
        records: &Records,
    ) -> bool {
        match cost {
            Some(cost) => {
                cost > CHEAP_FIXTURE && cost > self.suite_time(progress, options, records).mul_f64(CHEAP_FIXTURE_SHARE)
            }
            None => options.max_failures.is_none(),
        }
    }

    fn suite_time(&self, progress: &Progress, options: &RunOptions, records: &Records) -> Duration {
        let &(timed, untimed) = self.recorded.get_or_init(|| {
            progress.upcoming().fold((Duration::ZERO, 0), |(timed, untimed), id| match records.duration(id) {
                Some(duration) => (timed + duration, untimed),
                None => (timed, untimed + 1),
            })
        });
        let spent: Duration = progress.outcomes().iter().map(|test| test.duration).sum();
        let mean = spent.checked_div(progress.outcomes().len() as u32).unwrap_or(TYPICAL_TEST);
        // The best tests may not be typical. The guess errs toward what the run is for: an early failure, or a short total.
        let each = if options.max_failures.is_some() { mean.max(TYPICAL_TEST) } else { mean.min(TYPICAL_TEST) };
        timed + each * untimed
    }
}

/// Of the best `tests` functions, those in the best `files` files.
fn best(upcoming: &[&str], tests: usize, files: usize) -> Selection {
    let mut chosen = files_of(upcoming.iter().copied().take(tests));
    chosen.truncate(files);
    let functions = upcoming.iter().copied().take(tests).filter(|id| chosen.contains(TestId::new(id).path()));
    Selection::Best {
        functions: functions.map(str::to_owned).collect(),
        files: chosen.into_iter().map(str::to_owned).collect(),
        most_cases: tests.saturating_mul(2),
    }
}

/// The files of `ids`, each where it first occurs.
pub(crate) fn files_of<'a>(ids: impl Iterator<Item = &'a str>) -> IndexSet<&'a str> {
    ids.map(|id| TestId::new(id).path()).collect()
}
