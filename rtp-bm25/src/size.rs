//! Signals on how much text a test has, whatever the change.

use rtp_core::{Candidate, Query, Result, Scorer, Scores};
use rustc_hash::FxHashMap;

/// A long test matches many words by chance.
pub(crate) struct Length;

impl Scorer for Length {
    fn name(&self) -> &str {
        "length"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let length = |candidate: &Candidate| Some((candidate.test()?.source().len() as f64 / 100.0).ln_1p());
        Ok(query.candidates().iter().map(length).collect())
    }
}

/// How much shorter a case's parameters are than the longest of its test. The cases of a test
/// match a change alike, and the most elaborate one tends to exercise the most.
pub(crate) struct PlainCase;

impl Scorer for PlainCase {
    fn name(&self) -> &str {
        "plain-case"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let size_of = |candidate: &Candidate| {
            Some((candidate.position()?, (candidate.parameters()?.len() as f64 / 10.0).ln_1p()))
        };
        let sizes: Vec<_> = query.candidates().iter().map(size_of).collect();
        let mut largest = FxHashMap::default();
        for &(test, size) in sizes.iter().flatten() {
            largest.entry(test).and_modify(|largest| *largest = size.max(*largest)).or_insert(size);
        }
        let shortfall =
            |(test, size): (usize, f64)| if size < largest[&test] { 1.0 - size / largest[&test] } else { 0.0 };
        Ok(sizes.into_iter().map(|size| size.map_or(0.0, shortfall)).collect())
    }
}
