//! The BM25 formula, over an index or over one document.

use std::collections::BTreeMap;

use rtp_core::{Candidate, Error, Query, Result};

use crate::Parameters;
use crate::ids::Documents;
use crate::index::Index;
use crate::terms::{Counter, Term};

/// The terms of some text of a change, ready to be matched against an index's documents.
pub(crate) struct Search<'a> {
    index: &'a Index,
    parameters: Parameters,
    average_length: f64,
    /// Each term's word, and its share of equation 1 that is the same for every test.
    /// The order is fixed, so that sums round alike whatever the index's history.
    terms: BTreeMap<Term, (&'a str, f64)>,
}

impl<'a> Search<'a> {
    pub fn new(index: &'a Index, parameters: Parameters, texts: impl IntoIterator<Item = &'a str>) -> Self {
        let statistics = (index.len(), index.average_length());
        Self::with_statistics(index, parameters, texts, statistics, |term| index.postings(term).len())
    }

    /// A search in which a term is as rare as it is among `documents`. Only [`hits_in`](Self::hits_in) suits it.
    pub fn among(documents: &Documents, index: &'a Index, texts: impl IntoIterator<Item = &'a str>) -> Self {
        let statistics = (documents.len(), documents.average_length());
        Self::with_statistics(index, Parameters::FIELDS, texts, statistics, |term| documents.postings(term).len())
    }

    fn with_statistics(
        index: &'a Index,
        parameters: Parameters,
        texts: impl IntoIterator<Item = &'a str>,
        (documents, average_length): (usize, f64),
        documents_with: impl Fn(Term) -> usize,
    ) -> Self {
        let mut terms = BTreeMap::new();
        for text in texts {
            index.analysis.terms(text, |term, word| terms.entry(term).or_insert((word, 0.0)).1 += 1.0);
        }
        for (&term, (_, weight)) in &mut terms {
            let change_frequency = parameters.k2() * *weight / (*weight + parameters.k2());
            let rarity = ((documents + 1) as f64 / (documents_with(term) + 1) as f64).ln();
            *weight = change_frequency * rarity * rarity;
        }
        Self { index, parameters, average_length, terms }
    }

    /// Multiplies each term's share by its `worth`.
    pub fn weighted(mut self, worth: impl Fn(Term) -> f64) -> Self {
        self.terms.iter_mut().for_each(|(&term, (_, weight))| *weight *= worth(term));
        self
    }

    /// Equation 2.
    fn test_frequency(&self) -> impl Fn(u32, u32) -> f64 {
        let (k1, b) = (self.parameters.k1(), self.parameters.b());
        let (base, slope) = (k1 * (1.0 - b), k1 * b / self.average_length);
        move |count, length| k1 * f64::from(count) / (f64::from(count) + base + slope * f64::from(length))
    }

    /// Calls `found` with a test's position and a term's share of its score, for every posting that counts.
    fn for_each_share(&self, mut found: impl FnMut(usize, f64)) {
        let (frequency, documents) = (self.test_frequency(), &self.index.documents[..]);
        for (&term, &(_, weight)) in self.terms.iter().filter(|(_, (_, weight))| *weight > 0.0) {
            for posting in self.index.postings(term) {
                let document = documents[posting.slot as usize];
                found(document.position as usize, weight * frequency(posting.count, document.length));
            }
        }
    }

    /// The score of each candidate, in order.
    pub fn scores(&self, query: &Query<'_>) -> Vec<f64> {
        let mut totals = vec![0.0; self.index.len()];
        self.for_each_share(|position, share| totals[position] += share);
        if query.covers_suite() { totals } else { self.pick(query, &totals).collect() }
    }

    /// The candidates that score above zero, in order, and the best score in the whole suite.
    /// `unindexed` are the documents of the candidates that the index lacks.
    pub fn hits(&self, query: &Query<'_>, unindexed: Option<&Documents>) -> (Vec<(usize, f64)>, f64) {
        let mut totals = vec![0.0; self.index.len()];
        let mut touched = vec![0u64; self.index.len().div_ceil(64)];
        self.for_each_share(|position, share| {
            totals[position] += share;
            touched[position / 64] |= 1 << (position % 64);
        });
        let mut hits = Vec::with_capacity(touched.iter().map(|word| word.count_ones() as usize).sum());
        let mut top = 0.0;
        for (first, mut word) in (0..).step_by(64).zip(touched) {
            while word != 0 {
                let position = first + word.trailing_zeros() as usize;
                top = if totals[position] > top { totals[position] } else { top };
                hits.push((position, totals[position]));
                word &= word - 1;
            }
        }
        if let Some(unindexed) = unindexed {
            let known =
                |candidate: &Candidate| candidate.position().and_then(|at| totals.get(at)).map_or(0.0, |total| *total);
            hits = self.hits_in(unindexed, query.candidates().iter().map(known).collect());
        }
        (hits, top)
    }

    /// The candidates that score above zero, in order, once their `documents` are added to their `totals`.
    pub fn hits_in(&self, documents: &Documents, mut totals: Vec<f64>) -> Vec<(usize, f64)> {
        let frequency = self.test_frequency();
        for (&term, &(_, weight)) in &self.terms {
            for &(candidate, count, length) in documents.postings(term) {
                totals[candidate as usize] += weight * frequency(count, length);
            }
        }
        totals.into_iter().enumerate().filter(|(_, score)| *score > 0.0).collect()
    }

    /// Each candidate's score, given those of the suite's tests.
    fn pick(&self, query: &Query<'_>, totals: &[f64]) -> impl Iterator<Item = f64> {
        query.candidates().iter().map(move |candidate| match candidate.position().and_then(|at| totals.get(at)) {
            Some(&total) => total,
            None => self.score_of(&self.index.field.of_candidate(candidate, query.snapshot())),
        })
    }

    /// The score of a document that is not in the index.
    fn score_of(&self, document: &[&str]) -> f64 {
        self.matches(document).iter().fold(0.0, |total, (_, share)| total + share)
    }

    fn matches(&self, document: &[&str]) -> Vec<(&'a str, f64)> {
        let bag = Counter::new(self.index.analysis).count(document);
        let (length, frequency) = (bag.iter().map(|(_, count)| count).sum(), self.test_frequency());
        let share = |(term, count): &(Term, u32)| {
            self.terms.get(term).map(|&(word, weight)| (word, weight * frequency(*count, length)))
        };
        bag.iter().filter_map(share).filter(|(_, share)| *share > 0.0).collect()
    }

    /// The words that add most to a document's score, the best first. `None` if it matches nothing worth naming.
    pub fn best_words(&self, document: &[&str]) -> Option<Vec<&'a str>> {
        let mut matches = self.matches(document);
        // They count for what they are worth, but tell a reader nothing.
        const FILLERS: [&str; 16] =
            ["a", "an", "and", "as", "be", "for", "if", "in", "is", "it", "not", "of", "or", "s", "the", "to"];
        matches.retain(|(word, _)| !FILLERS.contains(word));
        matches.sort_by(|a, b| b.1.total_cmp(&a.1));
        let worth_naming = matches.first()?.1 / 5.0;
        matches.retain(|(_, share)| *share >= worth_naming);
        // A whole identifier says more than its words do.
        let is_part = |word: &str| matches.iter().any(|(other, _)| other.len() > word.len() && other.contains(word));
        Some(matches.iter().map(|(word, _)| *word).filter(|word| !is_part(word)).collect())
    }
}

/// Positions mean nothing for a snapshot other than the one that the index was prepared for.
pub(crate) fn check_prepared(index: &Index, query: &Query<'_>, scorer: &str) -> Result<()> {
    if index.version == query.snapshot().version() { Ok(()) } else { Err(Error::unprepared(scorer)) }
}
