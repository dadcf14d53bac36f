//! The scorer `bm25`.

use std::fmt;

use rtp_core::{Chunk, Prepare, Query, Result, Scorer, Scores};

use crate::fields::Field;
use crate::index::Index;
use crate::parameters::Parameters;
use crate::search::{Search, check_prepared};
use crate::terms::Analysis;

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
                if let Some(words) = search.best_words(&Field::Body.of_candidate(candidate, query.snapshot())) {
                    scores.explain_with_words(at, "mentions", &words, None);
                }
            }
        }
        Ok(scores)
    }
}
