//! Candidates in the order in which they should run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashSet;

use crate::{Candidate, Query, Result, Scorer, Scores, Suite, TestCase};

/// Every candidate of a query, best first.
///
/// Ties keep the candidates' order. A candidate without a score stands where the median score
/// would, since unknown is not irrelevant. For an empty change the order is the candidates' own.
///
/// ```
/// # use rtp_core::*;
/// # let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
/// # let change = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
/// let scorer = Scores::from_iter([0.0, f64::NAN, 0.0, 2.0]);
/// let candidates = snapshot.candidates_for(["t.py::a", "t.py::unknown", "t.py::b", "t.py::best"]);
/// let ranking = Ranking::new(&scorer, &Query::new(&snapshot, &change, &candidates))?;
/// assert!(ranking.ids().eq(["t.py::best", "t.py::unknown", "t.py::a", "t.py::b"]));
/// assert_eq!((ranking.entries()[0].index(), ranking.entries()[0].score()), (3, Some(2.0)));
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ranking {
    entries: Vec<Ranked>,
}

/// One place in a [`Ranking`].
#[derive(Clone)]
pub struct Ranked {
    answer: Arc<Answer>,
    index: u32,
    /// The reasons from [`Ranking::explain`], behind a thin pointer since few entries have any.
    explained: Option<Arc<Vec<String>>>,
}

/// What all entries share, so that making them visits no test.
struct Answer {
    scores: Scores,
    candidates: Candidates,
}

enum Candidates {
    Suite(Arc<Suite>),
    Given(Vec<Candidate>),
}

impl Answer {
    fn candidate(&self, index: usize) -> Candidate {
        match &self.candidates {
            Candidates::Suite(suite) => Candidate::discovered(suite, suite.file_of(index), index),
            Candidates::Given(candidates) => candidates[index].clone(),
        }
    }
}

impl Ranking {
    /// Ranks the query's candidates with `scorer`, which must have been prepared for its snapshot.
    pub fn new(scorer: &(impl Scorer + ?Sized), query: &Query<'_>) -> Result<Self> {
        let mut scores = query.ask(scorer)?;
        let order = if query.change().is_empty() { (0..scores.len() as u32).collect() } else { scores.order() };
        let candidates = if query.covers_suite() {
            Candidates::Suite(query.snapshot().shared_suite().clone())
        } else {
            Candidates::Given(query.candidates().to_vec())
        };
        let answer = Arc::new(Answer { scores, candidates });
        let entry = |index| Ranked { answer: answer.clone(), index, explained: None };
        Ok(Self { entries: order.into_iter().map(entry).collect() })
    }

    /// Fills in the reasons of the first `top` entries, by asking `scorer` again about those and a few
    /// more.
    pub fn explain(&mut self, scorer: &(impl Scorer + ?Sized), query: &Query<'_>, top: usize) -> Result<()> {
        let Some(first) = self.entries.first() else { return Ok(()) };
        // With the anchors, a blend weighs each reason as it did for the ranking, whatever `top` is.
        let shown: FxHashSet<usize> = self.entries.iter().take(top).map(Ranked::index).collect();
        let mut asked: Vec<usize> = shown.iter().chain(&first.answer.scores.anchors).copied().collect();
        asked.sort_unstable();
        asked.dedup();
        let candidates: Vec<_> = asked.iter().map(|&index| first.answer.candidate(index)).collect();
        let is_shown: Vec<bool> = asked.iter().map(|index| shown.contains(index)).collect();
        let query = query.clone().without_subset().with_candidates(&candidates).with_reasons_for(&is_shown);
        let scores = query.ask(scorer)?;
        for entry in self.entries.iter_mut().take(top) {
            let reasons = asked.binary_search(&entry.index()).map_or(&[][..], |at| scores.reasons(at));
            entry.explained = Some(Arc::new(reasons.to_vec()));
        }
        Ok(())
    }

    /// The entries, best first.
    pub fn entries(&self) -> &[Ranked] {
        &self.entries
    }

    /// Why every test is [needed](Ranked::is_needed_at) at any confidence, if the scorer could not judge the change.
    pub fn doubt(&self) -> Option<&str> {
        self.entries.first()?.answer.scores.doubt()
    }

    /// The node ids, best first.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(Ranked::id)
    }
}

impl Ranked {
    /// Puts a reason before the scorer's.
    pub fn with_first_reason(mut self, reason: String) -> Self {
        self.explained = Some([&[reason], self.reasons()].concat().into());
        self
    }

    /// The node id, exactly as it was given.
    pub fn id(&self) -> &str {
        match &self.answer.candidates {
            Candidates::Suite(suite) => suite.test_in(suite.file_of(self.index()), self.index()).id(),
            Candidates::Given(candidates) => candidates[self.index()].id(),
        }
    }

    /// The test, if its source was found.
    pub fn test(&self) -> Option<&TestCase> {
        match &self.answer.candidates {
            Candidates::Suite(suite) => Some(suite.test_in(suite.file_of(self.index()), self.index())),
            Candidates::Given(candidates) => candidates[self.index()].test(),
        }
    }

    /// Its position among the query's candidates, from 0.
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// Its score, unless the scorer could not tell. Scores compare only within one ranking.
    pub fn score(&self) -> Option<f64> {
        self.answer.scores.get(self.index())
    }

    /// How long it takes to run, if the scorer knew.
    pub fn duration(&self) -> Option<Duration> {
        self.answer.scores.duration(self.index())
    }

    /// Whether a run needs it to catch a failing change with the probability `confidence`. That is always so unless
    /// the query was [`with_subset`](Query::with_subset).
    pub fn is_needed_at(&self, confidence: f64) -> bool {
        self.answer.scores.doubt().is_some() || self.is_before_cut(confidence)
    }

    /// The same, had there been no [doubt](Ranking::doubt).
    pub fn is_before_cut(&self, confidence: f64) -> bool {
        let level = self.answer.scores.optional_up_to(self.index());
        level == 0.0 || confidence.is_nan() || confidence > level
    }

    /// Why it stands here, the weightiest reason first. Empty unless reasons were asked for.
    pub fn reasons(&self) -> &[String] {
        self.explained.as_deref().map_or_else(|| self.answer.scores.reasons(self.index()), Vec::as_slice)
    }
}

impl fmt::Debug for Ranked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Ranked");
        fields.field("id", &self.id()).field("score", &self.score()).field("reasons", &self.reasons()).finish()
    }
}
