//! Picks, from recorded coverage, the few tests that are most likely to kill a change's mutants.
//!
//! A record may be older than the code, so it never shows that a test does not reach a mutant. A kill by one of
//! these tests stands. Any other mutant goes on to the whole suite.

use std::collections::HashSet;

use rtp_core::{Cancel, Change, Prepare, Query, Scorer, Snapshot};
use rtp_trace::{Records, Signal};

use crate::error::Result;

/// From this score on, [`Signal::Coverage`] says that a test ran a changed function.
const RAN_CHANGED_FUNCTION: f64 = 1.0;
/// What the runner spends on each test, beyond the test's own time.
const OVERHEAD_SECONDS: f64 = 0.001;
/// All the related tests are taken if they need at most this share of the suite's time.
const SHARE_FOR_ALL: f64 = 1.0 / 3.0;
/// Otherwise the best are taken up to this share, which is little to lose if the whole suite has to run after all.
const SHARE_FOR_BEST: f64 = 0.1;

/// The ids of the test functions to try first, in the suite's order. Empty if the records point to none.
pub(super) fn likely_killers(
    records: &Records,
    snapshot: &Snapshot,
    change: &Change,
    cancel: &Cancel,
) -> Result<Vec<String>> {
    if !records.has_coverage() {
        return Ok(Vec::new());
    }
    let mut coverage = records.scorer(Signal::Coverage);
    coverage.prepare(&Prepare::new(snapshot).with_cancel(cancel))?;
    let candidates = snapshot.candidates();
    let scores = coverage.score(&Query::new(snapshot, change, &candidates).with_cancel(cancel))?;

    // A test without a record in a changed file was probably written for this change, so it comes first.
    let changed: HashSet<&str> = change.files().iter().map(|file| file.path()).collect();
    let is_in_changed_file = |index: usize| candidates[index].test().is_some_and(|test| changed.contains(test.path()));
    let score = |index: usize| scores.get(index).unwrap_or(if is_in_changed_file(index) { f64::MAX } else { 0.0 });
    let mut related: Vec<usize> = (0..candidates.len()).filter(|&index| score(index) >= RAN_CHANGED_FUNCTION).collect();

    let seconds = |index: usize| OVERHEAD_SECONDS + scores.duration(index).unwrap_or_default().as_secs_f64();
    let whole_suite: f64 = (0..candidates.len()).map(seconds).sum();
    if related.iter().copied().map(seconds).sum::<f64>() > whole_suite * SHARE_FOR_ALL {
        related.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        let mut left = whole_suite * SHARE_FOR_BEST;
        related.retain(|&index| {
            let fits = seconds(index) <= left;
            if fits {
                left -= seconds(index);
            }
            fits
        });
        related.sort_unstable();
    }
    Ok(related.into_iter().map(|index| candidates[index].id().to_owned()).collect())
}
