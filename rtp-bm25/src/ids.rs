//! Indexes what only the candidates' ids tell: the parameters of cases, and the tests that have no known source.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use rtp_core::{Candidate, Query};
use rustc_hash::FxHashMap;

use crate::fields::Field;
use crate::terms::{Analysis, Counter, Term};

/// A few words about some of the candidates.
#[derive(Default)]
pub(crate) struct Documents {
    /// For each term, the candidates that have it, each with the term's count and the document's length.
    postings: FxHashMap<Term, Vec<(u32, u32, u32)>>,
    count: usize,
    total_length: u64,
}

impl Documents {
    fn of<'a>(candidates: &'a [Candidate], document: impl Fn(&'a Candidate) -> Option<Vec<&'a str>>) -> Self {
        let (mut documents, mut counter) = (Self::default(), Counter::new(Analysis::Stemmed));
        for (index, candidate) in (0..).zip(candidates) {
            let Some(texts) = document(candidate) else { continue };
            let bag = counter.count(&texts);
            let length = bag.iter().map(|(_, count)| count).sum();
            for (term, count) in bag {
                documents.postings.entry(term).or_default().push((index, count, length));
            }
            documents.count += 1;
            documents.total_length += u64::from(length);
        }
        documents
    }

    pub fn postings(&self, term: Term) -> &[(u32, u32, u32)] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn average_length(&self) -> f64 {
        (self.total_length as f64 / self.count.max(1) as f64).max(1.0)
    }
}

pub(crate) struct Ids {
    /// See [`case_of`].
    pub cases: Documents,
    /// Each field of the candidates that are not in the suite's index.
    pub unindexed: [Documents; Field::ALL.len()],
}

/// What tells a candidate from the others of its kind: a case's parameters, or the whole id of a test that is made
/// from data and so has no source.
pub(crate) fn case_of(candidate: &Candidate) -> Option<Vec<&str>> {
    if candidate.test().is_none() { Some(vec![candidate.id()]) } else { candidate.parameters().map(|case| vec![case]) }
}

/// The index of the latest candidates, which every signal asks about for every edit.
#[derive(Default)]
pub(crate) struct IdsCache(Mutex<Option<(u64, Arc<Ids>)>>);

impl IdsCache {
    /// `None` if the candidates are the suite's functions, which have no cases and are all indexed.
    pub fn of(&self, query: &Query<'_>) -> Option<Arc<Ids>> {
        if query.covers_suite() {
            return None;
        }
        let (candidates, snapshot) = (query.candidates(), query.snapshot());
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        snapshot.version().hash(&mut hasher);
        candidates.iter().for_each(|candidate| candidate.id().hash(&mut hasher));
        let key = hasher.finish();

        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(known, _)| *known != key);
        let index = || {
            let unindexed = Field::ALL.map(|field| {
                Documents::of(candidates, |it| it.position().is_none().then(|| field.of_candidate(it, snapshot)))
            });
            (key, Arc::new(Ids { cases: Documents::of(candidates, case_of), unindexed }))
        };
        Some(last.get_or_insert_with(index).1.clone())
    }
}
