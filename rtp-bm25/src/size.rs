//! Signals on how much text a test has, whatever the change.

use rtp_core::{Candidate, Prepare, Query, Result, Scorer, Scores, TestCase};
use rustc_hash::FxHashMap;

/// A long test matches many words by chance.
#[derive(Default)]
pub(crate) struct Length {
    /// The snapshot that was prepared, or zero.
    version: u64,
    /// The hash of each of its test files, and where that file's scores start.
    files: Vec<(u64, usize)>,
    scores: Vec<f64>,
}

fn length(test: &TestCase) -> f64 {
    (test.source().len() as f64 / 100.0).ln_1p()
}

impl Scorer for Length {
    fn name(&self) -> &str {
        "length"
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let (version, suite) = (project.snapshot().version(), project.snapshot().suite());
        let (mut files, mut scores) = (Vec::with_capacity(suite.files().len()), Vec::with_capacity(suite.len()));
        for (at, file) in suite.files().iter().enumerate() {
            files.push((file.hash(), scores.len()));
            match self.files.get(at).filter(|(hash, _)| *hash == file.hash()) {
                Some(&(_, start)) => scores.extend_from_slice(&self.scores[start..start + file.tests().len()]),
                None => scores.extend(file.tests().iter().map(length)),
            }
        }
        *self = Self { version, files, scores };
        Ok(())
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        if query.covers_suite() && query.snapshot().version() == self.version {
            return Ok(self.scores.iter().copied().collect());
        }
        Ok(query.candidates().iter().map(|candidate| candidate.test().map(length)).collect())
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
        if query.covers_suite() {
            return Ok(Scores::zeros(query.candidates().len()));
        }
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
