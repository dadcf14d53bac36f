//! What was measured on one case.

use std::collections::HashSet;
use std::time::Duration;

use rtp_core::{Candidate, Change};
use serde::Serialize;

use crate::metrics::mean;
use crate::{Case, Detection};

/// How one scorer did on one case.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub(crate) ranking: Duration,
    /// One for each of the case's detected faults.
    pub(crate) detections: Vec<Detection>,
    /// For each of those, one for each confidence level, if any was asked for.
    pub(crate) subsets: Vec<Vec<SubsetOutcome>>,
}

/// How the subset of one confidence level did on one fault.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct SubsetOutcome {
    pub(super) confidence: f64,
    pub(super) caught: bool,
    /// Its share of the suite's time.
    pub(super) time: f64,
    /// Whether the scorer could not judge the change, so that the subset is the whole suite.
    pub(super) ran_everything: bool,
    /// What the cut alone would have done then.
    pub(super) cut_caught: bool,
    pub(super) cut_time: f64,
}

/// A case, and how every scorer did on it.
#[derive(Clone, Debug)]
pub(crate) struct Trial {
    pub(crate) case: Case,
    pub(crate) sizes: Sizes,
    pub(crate) has_state: bool,
    /// In the order of [`Report::scorers`](crate::Report::scorers).
    pub(crate) attempts: Vec<Attempt>,
}

/// What only the clone can say about a case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// Lines of source that the change added or removed.
    pub(super) changed_lines: usize,
    /// The mean number of lines in a test function that are not blank, if any test has known source.
    pub(super) test_lines: Option<f64>,
}

impl Sizes {
    pub(crate) fn of(change: &Change, candidates: &[Candidate]) -> Self {
        let is_source = |path: &str| {
            let files = change.files().iter().filter(|file| file.path() == path);
            files.filter_map(|file| file.after().or(file.before())).any(|file| file.language().is_some())
        };
        let chunks = change.chunks().iter().filter(|chunk| is_source(chunk.path()));
        let mut seen = HashSet::new();
        let tests = candidates.iter().filter_map(Candidate::test).filter(|test| seen.insert(test.id()));
        let lengths: Vec<f64> =
            tests.map(|test| test.source().lines().filter(|line| !line.trim().is_empty()).count() as f64).collect();
        Self {
            changed_lines: chunks.map(|chunk| chunk.old_lines().len() + chunk.new_lines().len()).sum(),
            test_lines: (!lengths.is_empty()).then(|| mean(lengths)),
        }
    }
}
