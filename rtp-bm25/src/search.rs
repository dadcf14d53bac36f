//! The BM25 formula, over an index or over one document.

use std::collections::BTreeMap;

use rtp_core::{Candidate, Error, Query, Result};

use crate::Parameters;
use crate::index::Index;
use crate::terms::{Counter, Term};

/// How many words a reason names.
const WORDS_SHOWN: usize = 3;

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
        let mut terms = BTreeMap::new();
        for text in texts {
            index.analysis.terms(text, |term, word| terms.entry(term).or_insert((word, 0.0)).1 += 1.0);
        }
        for (&term, (_, weight)) in &mut terms {
            let change_frequency = parameters.k2() * *weight / (*weight + parameters.k2());
            let rarity = ((index.slots.len() + 1) as f64 / (index.postings(term).len() + 1) as f64).ln();
            *weight = change_frequency * rarity * rarity;
        }
        Self { index, parameters, average_length: index.average_length(), terms }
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

    /// The score of each candidate, in order, and the best score in the whole suite.
    pub fn scores(&self, candidates: &[Candidate]) -> (Vec<f64>, f64) {
        let frequency = self.test_frequency();
        let mut totals = vec![0.0; self.index.lengths.len()];
        for (&term, &(_, weight)) in self.terms.iter().filter(|(_, (_, weight))| *weight > 0.0) {
            for posting in self.index.postings(term) {
                totals[posting.slot as usize] +=
                    weight * frequency(posting.count, self.index.lengths[posting.slot as usize]);
            }
        }
        let score = |candidate: &Candidate| match candidate.position().and_then(|at| self.index.slots.get(at)) {
            Some(&slot) => totals[slot as usize],
            None => self.score_of(&self.index.field.of_candidate(candidate)),
        };
        (candidates.iter().map(score).collect(), totals.iter().copied().fold(0.0, f64::max))
    }

    /// The score of a document that is not in the index.
    pub fn score_of(&self, document: &[&str]) -> f64 {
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

    /// The words that add most to a document's score, as a list for a reader.
    pub fn best_words(&self, document: &[&str]) -> Option<String> {
        let mut matches = self.matches(document);
        matches.sort_by(|a, b| b.1.total_cmp(&a.1));
        let worth_naming = matches.first()?.1 / 5.0;
        matches.retain(|(_, share)| *share >= worth_naming);
        // A whole identifier says more than its words do.
        let is_part = |word: &str| matches.iter().any(|(other, _)| other.len() > word.len() && other.contains(word));
        let words: Vec<_> =
            matches.iter().map(|(word, _)| *word).filter(|word| !is_part(word)).take(WORDS_SHOWN).collect();
        Some(words.join(", "))
    }
}

/// Slots mean nothing for a snapshot other than the one that the index was prepared for.
pub(crate) fn check_prepared(index: &Index, query: &Query<'_>, scorer: &str) -> Result<()> {
    if index.version == query.snapshot().version() { Ok(()) } else { Err(Error::unprepared(scorer)) }
}
