//! Finds the changed files that relate to no test.
//!
//! A ranking always puts some test first, if only for a shared word. Under a limit that would pass for having looked.
//! So a file counts as related only on firmer evidence: it holds tests or their support, a test reaches it through
//! imports, calls or its name, or a test was recorded running or opening it.

use rtp_core::{FileChange, Query, Scorer};

use crate::{Edited, Reach};

/// Each file costs a search, so those past this many are named without one.
const MOST_FILES_CHECKED: usize = 2_000;

/// Those of `files`, which are of the query's change, for which no structural signal and none of `recorded` scores
/// any candidate.
pub fn unrelated_files<'f>(
    query: &Query<'_>,
    files: impl Iterator<Item = &'f FileChange>,
    recorded: Vec<Box<dyn Scorer>>,
) -> impl Iterator<Item = &'f str> {
    let mut signals: Vec<Box<dyn Scorer>> = vec![Box::new(Edited::support()), Box::new(Edited::files())];
    signals.extend(recorded);
    signals.push(Box::new(Reach::new()));
    let is_related = move |file: &FileChange| {
        let own = query.change().of_file(file.path());
        let query = Query::new(query.snapshot(), &own, query.candidates());
        signals.iter().any(|signal| query.ask(signal).is_ok_and(|scores| scores.has_positive()))
    };
    let unrelated = files.enumerate().filter(move |(count, file)| *count >= MOST_FILES_CHECKED || !is_related(file));
    unrelated.map(|(_, file)| file.path())
}
