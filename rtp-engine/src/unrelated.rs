//! Finds what a limit may hide: changed files that relate to no test, and tests that recorded runs cannot clear.

use std::collections::BTreeSet;

use rtp_core::{Change, Query, Snapshot};
use rtp_trace::{BlindSpot, Records};
use serde::Serialize;

pub(crate) fn unrelated_files(changes: &[Change], snapshot: &Snapshot, records: &Records) -> Vec<String> {
    let (candidates, mut paths) = (snapshot.candidates(), Vec::new());
    for change in changes {
        let query = Query::new(snapshot, change, &candidates);
        paths.extend(
            rtp_reach::unrelated_files(&query, change.files().iter(), records.relating_signals()).map(str::to_owned),
        );
    }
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
