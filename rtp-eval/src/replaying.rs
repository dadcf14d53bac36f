//! What training a model needs of datasets: their cases as a scorer ranks them, and commits to hold out.

use std::collections::BTreeSet;
use std::path::Path;

use rtp_core::{Query, Scorer};

use crate::subject::{CaseInputs, replay};
use crate::{Case, Event, Result, Subject};

/// One commit in so many is held out.
const HELD_OUT: usize = 5;

/// A case as a scorer met it.
#[derive(Clone, Copy, Debug)]
pub struct Replayed<'a> {
    /// Its faults, and the tests that failed for them.
    pub case: &'a Case,
    /// Its change, with a candidate for each of the case's tests.
    pub query: &'a Query<'a>,
    /// The scorer's order, as indices into those tests.
    pub order: &'a [usize],
    /// The run that was recorded before the change, if there is one.
    pub state: Option<&'a Path>,
}

/// Ranks every case that has a failing test with a scorer from `make`, and returns what `visit` makes of each.
pub fn visit<T>(
    subjects: &[Subject],
    make: impl Fn() -> rtp_core::Result<Box<dyn Scorer>>,
    visit: impl Fn(Replayed<'_>) -> rtp_core::Result<T>,
    listener: &(dyn Fn(Event) + Sync),
) -> Result<Vec<T>> {
    let (make, visit) = (&make, &visit);
    let visited = replay(subjects, listener, |subject| {
        let mut kept = None;
        move |case: &Case, inputs: CaseInputs| {
            let mut rank_and_visit = || {
                let scorer = match &mut kept {
                    Some(scorer) => scorer,
                    empty => empty.insert(make()?),
                };
                inputs.prepare(scorer.as_mut(), listener)?;
                let (order, state) = (inputs.order(scorer.as_ref())?, subject.state(case));
                visit(Replayed { case, query: &inputs.query(), order: &order, state: state.as_deref() })
            };
            rank_and_visit().map_err(subject.failure(case))
        }
    })?;
    Ok(visited.into_iter().flatten().collect())
}

/// The subjects without the newest fifth of each clone's commits, and with only those.
///
/// The split is by time, since a branch holds the edits of the commits before it.
pub fn hold_out_newest(subjects: &[Subject]) -> [Vec<Subject>; 2] {
    let mut parts = [Vec::new(), Vec::new()];
    for subject in subjects {
        let (mut cases, mut seen) = (Vec::new(), BTreeSet::new());
        cases.extend(subjects.iter().filter(|other| other.root() == subject.root()).flat_map(Subject::cases));
        cases.sort_by_key(|case| case.date());
        let commits: Vec<_> = cases.iter().map(|case| case.commit()).filter(|commit| seen.insert(*commit)).collect();
        let (older, newest) = commits.split_at(commits.len() - commits.len() / HELD_OUT);
        for (part, commits) in parts.iter_mut().zip([older, newest]) {
            part.extend(Some(subject.with_only(commits)).filter(|subject| !subject.cases().is_empty()));
        }
    }
    parts
}
