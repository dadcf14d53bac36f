//! Finds the changed files that rtp cannot relate to any test.
//!
//! A ranking always puts some test first, if only for a shared word. Under a limit that would pass for having looked.
//! So a file counts as related only on firmer evidence: it holds tests or their support, a test reaches it through
//! imports, calls or its name, or a test was recorded running or opening it.

use rtp_core::{Change, FileChange, Query, Scorer, Snapshot};
use rtp_trace::{Records, Signal};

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
