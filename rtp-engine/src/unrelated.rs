//! Finds what a limit may hide: changed files that relate to no test, and tests that recorded runs cannot clear.
//!
//! A ranking always puts some test first, if only for a shared word. Under a limit that would pass for having looked.
//! So a file counts as related only on firmer evidence: it holds tests or their support, a test reaches it through
//! imports, calls or its name, or a test was recorded running or opening it.

use std::collections::BTreeSet;

use rtp_core::{Change, FileChange, Query, Scorer, Snapshot};
use rtp_trace::{BlindSpot, Records, Signal};
use serde::Serialize;

/// Each file costs a search, so those past this many are named without one.
const MOST_FILES_CHECKED: usize = 2_000;

pub(crate) fn unrelated_files(changes: &[Change], snapshot: &Snapshot, records: &Records) -> Vec<String> {
    let mut signals = rtp_reach::signals();
    if records.has_coverage() {
        let recorded = [Signal::ChangedLines, Signal::ChangedFunctions, Signal::Nearby];
        signals.extend(recorded.map(|signal| Box::new(records.scorer(signal)) as Box<dyn Scorer>));
    }
    let candidates = snapshot.candidates();
    let is_related = |change: &Change, file: &FileChange| {
        let own = change.of_file(file.path());
        let query = Query::new(snapshot, &own, &candidates);
        signals.iter().any(|signal| query.ask(signal).is_ok_and(|scores| scores.iter().any(|score| score > Some(0.0))))
    };
    let files = changes.iter().flat_map(|change| change.files().iter().map(move |file| (change, file)));
    let unrelated =
        files.enumerate().filter(|(count, (change, file))| *count >= MOST_FILES_CHECKED || !is_related(change, file));
    let mut paths: Vec<String> = unrelated.map(|(_, (_, file))| file.path().to_owned()).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// Tests that may notice a change although their recorded runs show nothing of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UnclearedTests {
    reason: &'static str,
    ids: Vec<String>,
}

impl UnclearedTests {
    /// Why, as a clause such as "a child process could not be traced".
    pub fn reason(&self) -> &str {
        self.reason
    }

    /// The tests.
    pub fn ids(&self) -> &[String] {
        &self.ids
    }
}

/// Those of `ids` that the records cannot clear, grouped by the reason.
pub(crate) fn uncleared_tests(
    changes: &[Change],
    snapshot: &Snapshot,
    records: &Records,
    ids: &[&str],
) -> Vec<UnclearedTests> {
    if !records.has_coverage() {
        return Vec::new();
    }
    let (candidates, reach) = (snapshot.candidates_for(ids), rtp_reach::Reach::new());
    let spots_of = |change| records.blind_spots(&Query::new(snapshot, change, &candidates), Some(&reach));
    let spots = Vec::from_iter(changes.iter().filter(|change| !change.is_empty()).flat_map(spots_of).flatten());
    let reasons = [
        (BlindSpot::UntracedChild, "a child process could not be traced"),
        (BlindSpot::ChangeRunsAtImport, "the change runs only at import"),
    ];
    let groups = reasons.into_iter().map(|(kind, reason)| {
        let indices = BTreeSet::from_iter(spots.iter().filter(|(_, spot)| *spot == kind).map(|(index, _)| *index));
        UnclearedTests { reason, ids: indices.into_iter().map(|index| ids[index].to_owned()).collect() }
    });
    groups.filter(|group| !group.ids.is_empty()).collect()
}
