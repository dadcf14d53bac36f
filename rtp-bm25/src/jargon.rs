//! Discounts the words that are everywhere in the changed files.
//!
//! In a compiler, `node` and `frame` are in every function. They may be rare among the tests, and
//! still say nothing about which function was edited.

use rtp_core::{Chunk, DefinitionKind, SourceFile};
use rustc_hash::FxHashMap;

use crate::terms::{Analysis, Counter, Term};

/// How many of the changed files are read, so that a sweeping change stays quick to rank.
const MAX_FILES: usize = 16;
/// Functions added to the count, so that a file with only a few does not make all its words common.
const SMOOTHING: f64 = 10.0;

pub(crate) struct Jargon {
    functions: f64,
    /// How many functions each term is in.
    spread: FxHashMap<Term, f64>,
}

impl Jargon {
    pub fn of<'a>(chunks: impl Iterator<Item = &'a Chunk>) -> Self {
        let mut files: Vec<&SourceFile> =
            chunks.filter_map(|chunk| Some(chunk.definitions().first()?.file())).collect();
        files.dedup_by_key(|file| file.path());
        let definitions = files.iter().take(MAX_FILES).flat_map(|file| file.definitions());
        let functions: Vec<_> =
            definitions.filter(|definition| definition.kind() == DefinitionKind::Function).collect();
        let (mut counter, mut spread) = (Counter::new(Analysis::Stemmed), FxHashMap::default());
        for (term, _) in functions.iter().flat_map(|function| counter.count(&[function.source()])) {
            *spread.entry(term).or_default() += 1.0;
        }
        Self { functions: functions.len() as f64 + SMOOTHING, spread }
    }

    /// From 1 for a term in one function, to near 0 for a term in all.
    pub fn worth(&self, term: Term) -> f64 {
        self.spread.get(&term).map_or(1.0, |count| 1.0 - count.ln() / self.functions.ln())
    }
}
