//! The two orders that any scorer has to beat.

use crate::{Query, Result, Scorer, Scores};

/// Leaves the candidates in their order, which for a suite is pytest's own.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct FileOrder;

impl FileOrder {
    /// The scorer `file-order`.
    pub fn new() -> Self {
        Self
    }
}

impl Scorer for FileOrder {
    fn name(&self) -> &str {
        "file-order"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        Ok(Scores::zeros(query.candidates().len()))
    }
}

/// Shuffles the candidates. The order depends only on the seed, the change and their ids.
#[derive(Clone, Copy, Debug)]
pub struct Random {
    seed: u64,
}

impl Random {
    /// The scorer `random`.
    pub fn new(seed: u64) -> Self {
        Self { seed }
    }
}

impl Scorer for Random {
    fn name(&self) -> &str {
        "random"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        // Were it the same order for every change, an evaluation would rest on a single draw.
        let chunks = query.change().chunks().iter().map(|chunk| crate::text::hash(chunk.text()));
        let seed = crate::text::combine(chunks.chain([self.seed]));
        let draw =
            |id: &str| (xxhash_rust::xxh3::xxh3_64_with_seed(id.as_bytes(), seed) >> 11) as f64 / (1u64 << 53) as f64;
        Ok(query.candidates().iter().map(|candidate| draw(candidate.id())).collect())
    }
}
