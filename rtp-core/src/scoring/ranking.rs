//! Candidates in the order in which they should run.

use std::time::Duration;

use crate::{Candidate, Query, Result, Scorer, Scores, TestCase};

/// Every candidate of a query, best first.
///
/// Ties keep the candidates' order. A candidate without a score stands where the median score
/// would, since unknown is not irrelevant. For an empty change the order is the candidates' own.
#[derive(Clone, Debug)]
pub struct Ranking {
    entries: Vec<Ranked>,
}

/// One place in a [`Ranking`].
#[derive(Clone, Debug)]
pub struct Ranked {
    candidate: Candidate,
    index: usize,
    score: Option<f64>,
    duration: Option<Duration>,
    reasons: Vec<String>,
}

impl Ranking {
    /// Ranks the query's candidates with `scorer`, which must have been prepared for its snapshot.
    pub fn new(scorer: &(impl Scorer + ?Sized), query: &Query<'_>) -> Result<Self> {
        let scores = query.ask(scorer)?;
        let order = if query.change().is_empty() { (0..scores.len()).collect() } else { scores.order() };
        Ok(Self::ordered(query.candidates(), &scores, order))
    }

    fn ordered(candidates: &[Candidate], scores: &Scores, order: Vec<usize>) -> Self {
        let entry = |index: usize| Ranked {
            candidate: candidates[index].clone(),
            index,
            score: scores.get(index),
            duration: scores.duration(index),
            reasons: scores.reasons(index).to_vec(),
        };
        Self { entries: order.into_iter().map(entry).collect() }
    }

    /// Fills in the reasons of the first `top` entries, by asking `scorer` about those alone.
    pub fn explain(&mut self, scorer: &(impl Scorer + ?Sized), query: &Query<'_>, top: usize) -> Result<()> {
        let candidates: Vec<_> = self.entries.iter().take(top).map(|entry| entry.candidate.clone()).collect();
        let scores = query.clone().with_candidates(&candidates).with_reasons().ask(scorer)?;
        for (index, entry) in self.entries.iter_mut().take(top).enumerate() {
            entry.reasons = scores.reasons(index).to_vec();
        }
        Ok(())
    }

    /// The entries, best first.
    pub fn entries(&self) -> &[Ranked] {
        &self.entries
    }

    /// The node ids, best first.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(Ranked::id)
    }
}

impl Ranked {
    /// The node id, exactly as it was given.
    pub fn id(&self) -> &str {
        self.candidate.id()
    }

    /// The test, if its source was found.
    pub fn test(&self) -> Option<&TestCase> {
        self.candidate.test()
    }

    /// Its position among the query's candidates, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Its score, unless the scorer could not tell. Scores compare only within one ranking.
    pub fn score(&self) -> Option<f64> {
        self.score
    }

    /// How long it takes to run, if the scorer knew.
    pub fn duration(&self) -> Option<Duration> {
        self.duration
    }

    /// Why it stands here, the weightiest reason first. Empty unless reasons were asked for.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }
}
