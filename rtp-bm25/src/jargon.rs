//! Discounts the words that are everywhere in the changed files.
//!
//! In a compiler, `node` and `frame` are in every function. They may be rare among the tests, and
//! still say nothing about which function was edited.

use std::sync::{Arc, Mutex, PoisonError};

use rtp_core::{Chunk, Definition, DefinitionKind, SourceFile};
use rustc_hash::FxHashMap;

use crate::terms::{Analysis, Bag, Counter, Term};

/// How many of the changed files are read, so that a sweeping change stays quick to rank.
const MAX_FILES: usize = 16;
/// Functions added to the count, so that a file with only a few does not make all its words common.
const SMOOTHING: f64 = 10.0;
/// The counts of functions are forgotten once there are this many, so that a long session does not grow.
const MAX_BAGS: usize = 2_048;

/// What earlier queries counted. Two signals ask about one change, and later changes come back to the same functions.
#[derive(Default)]
pub(crate) struct JargonCache(Mutex<Counted>);

#[derive(Default)]
struct Counted {
    /// The hashes of the files.
    files: Vec<u64>,
    /// By the hash of a function's source.
    bags: FxHashMap<u64, Bag>,
    jargon: Arc<Jargon>,
}

impl JargonCache {
    pub fn of<'a>(&self, chunks: impl Iterator<Item = &'a Chunk>) -> Arc<Jargon> {
        let mut files: Vec<&SourceFile> =
            chunks.filter_map(|chunk| Some(chunk.definitions().first()?.file())).collect();
        files.dedup_by_key(|file| file.path());
        files.truncate(MAX_FILES);
        let hashes: Vec<u64> = files.iter().map(|file| file.hash()).collect();
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.files != hashes {
            let definitions = files.iter().flat_map(|file| file.definitions());
            let functions: Vec<_> = definitions.filter(|found| found.kind() == DefinitionKind::Function).collect();
            if last.bags.len() > MAX_BAGS.max(2 * functions.len()) {
                last.bags.clear();
            }
            let mut counter = Counter::new(Analysis::Stemmed);
            let mut jargon = Jargon { functions: functions.len(), spread: FxHashMap::default() };
            for source in functions.iter().map(Definition::source) {
                let hash = xxhash_rust::xxh3::xxh3_64(source.as_bytes());
                for (term, _) in last.bags.entry(hash).or_insert_with(|| counter.count(&[source])) {
                    *jargon.spread.entry(*term).or_default() += 1.0;
                }
            }
            (last.files, last.jargon) = (hashes, Arc::new(jargon));
        }
        last.jargon.clone()
    }
}

#[derive(Default)]
pub(crate) struct Jargon {
    functions: usize,
    /// How many functions each term is in.
    spread: FxHashMap<Term, f64>,
}

impl Jargon {
    /// From 1 for a term in one function, to near 0 for a term in all.
    pub fn worth(&self, term: Term) -> f64 {
        self.spread.get(&term).map_or(1.0, |count| 1.0 - count.ln() / (self.functions as f64 + SMOOTHING).ln())
    }
}
