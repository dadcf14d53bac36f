//! The scorer `bm25`.

use std::fmt;

use rtp_core::{Chunk, Prepare, Query, Result, Scorer, Scores};

use crate::fields::Field;
use crate::index::Index;
use crate::search::{Search, check_prepared};
use crate::terms::Analysis;

/// The free parameters of BM25. The default is the paper's: `k1 = k2 = 10` and `b = 0.3`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    k1: f64,
    k2: f64,
    b: f64,
}

impl Parameters {
    /// The values of REPiR, which suit larger changes: `k1 = 1`, `k2 = 1000` and `b = 0.3`.
    pub const REPIR: Self = Self { k1: 1.0, k2: 1000.0, b: 0.3 };

    /// Returns `None` unless `k1` and `k2` are finite and above zero, and `b` is from 0 to 1.
    pub fn new(k1: f64, k2: f64, b: f64) -> Option<Self> {
        ([k1, k2].iter().all(|k| k.is_finite() && *k > 0.0) && (0.0..=1.0).contains(&b)).then_some(Self { k1, k2, b })
    }

    /// How slowly repeats of a term in a test stop counting.
    pub fn k1(&self) -> f64 {
        self.k1
    }

    /// How slowly repeats of a term in the change stop counting.
    pub fn k2(&self) -> f64 {
        self.k2
    }

    /// How much a test's length counts against it.
    pub fn b(&self) -> f64 {
        self.b
    }

    /// For the field signals, where repeats of a word say less than they do in a whole chunk.
    pub(crate) const FIELDS: Self = Self { k1: 4.0, k2: 2.0, b: 0.5 };
}

impl Default for Parameters {
    fn default() -> Self {
        Self { k1: 10.0, k2: 10.0, b: 0.3 }
    }
}

/// Okapi BM25, as in equations 1 to 4 of the paper.
///
/// The document is the test's source and the query is every chunk with its context. Terms are
/// identifiers, split at underscores and case changes, in lower case. A candidate with no known
/// source is scored on its id.
pub struct Bm25 {
    parameters: Parameters,
    index: Index,
}

impl Bm25 {
    /// BM25 with the default parameters.
    pub fn new() -> Self {
        Self::with_parameters(Parameters::default())
    }

    /// BM25 with other parameters.
    pub fn with_parameters(parameters: Parameters) -> Self {
        Self { parameters, index: Index::new(Field::Body, Analysis::Plain) }
    }
}

impl Default for Bm25 {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Bm25 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bm25").field("parameters", &self.parameters).finish_non_exhaustive()
    }
}

impl Scorer for Bm25 {
    fn name(&self) -> &str {
        "bm25"
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.index.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        check_prepared(&self.index, query, self.name())?;
        let search = Search::new(&self.index, self.parameters, query.change().chunks().iter().map(Chunk::text));
        let mut scores: Scores = search.scores(query).into_iter().collect();
        if query.wants_reasons() {
            for (at, candidate) in query.candidates().iter().enumerate() {
                if let Some(words) = search.best_words(&Field::Body.of_candidate(candidate)) {
                    scores.explain(at, format!("mentions {words}"));
                }
            }
        }
        Ok(scores)
    }
}
