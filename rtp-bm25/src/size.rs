//! Signals on how much text a test has, and how many cases.

use rtp_core::{Candidate, Chunk, Definition, Prepare, Query, Result, Scorer, Scores, TestCase};
use rustc_hash::{FxHashMap, FxHashSet};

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
/// match a change alike, and the most elaborate one tends to exercise the most. A case that is named after an edited
/// definition is never plain.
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
        let edited = query.change().chunks().iter().flat_map(Chunk::definitions).map(Definition::name);
        let edited: FxHashSet<&str> = edited.filter(|name| !name.is_empty()).collect();
        let is_named_after_edit = |candidate: &Candidate| {
            let case = candidate.parameters().unwrap_or_default();
            case.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| edited.contains(word))
        };
        let score =
            |(size, candidate): (Option<_>, _)| size.filter(|_| !is_named_after_edit(candidate)).map_or(0.0, shortfall);
        Ok(sizes.into_iter().zip(query.candidates()).map(score).collect())
    }
}

/// How many cases a test's function has. They pass or fail together far more often than two functions do, so each
/// has only a share of the function's chance to be the one that finds a fault.
pub(crate) struct ManyCases;

/// A function with this many cases has the full score.
const MOST_CASES: f64 = 1000.0;

impl Scorer for ManyCases {
    fn name(&self) -> &str {
        "many-cases"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        if query.covers_suite() {
            return Ok(Scores::zeros(query.candidates().len()));
        }
        let mut cases = vec![0.0_f64; query.snapshot().suite().len()];
        query.candidates().iter().filter_map(Candidate::position).for_each(|function| cases[function] += 1.0);
        cases.iter_mut().for_each(|count| *count = count.clamp(1.0, MOST_CASES).ln());
        let scores =
            query.candidates().iter().map(|candidate| candidate.position().map_or(0.0, |function| cases[function]));
        Ok(Scores::from_iter(scores).with_strength(cases.iter().copied().fold(0.0, f64::max) / MOST_CASES.ln()))
    }
}
