//! Scores tests by how much of their file leads to the changed code.
//!
//! Static reach misses calls through a registry, a string or an object of unknown type. A test whose neighbours
//! reach the change is likely to get there too.

use std::sync::{Arc, Mutex, PoisonError};

use rtp_core::{Query, Result, Scorer, Scores, TestId};
use rustc_hash::FxHashMap;

use crate::reach::Paths;

/// The search for the latest change, which both signals ask about.
#[derive(Default)]
struct LatestSearch(Mutex<Option<(SearchKey, Arc<Paths>)>>);

/// A snapshot's version, and the key and first line of each chunk.
type SearchKey = (u64, Vec<(u64, u32)>);

impl LatestSearch {
    fn of(&self, query: &Query<'_>) -> Result<Arc<Paths>> {
        let chunks = query.change().chunks().iter().map(|chunk| (chunk.key(), chunk.new_lines().start));
        let key = (query.snapshot().version(), chunks.collect());
        let mut latest = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, paths)) = latest.as_ref().filter(|(known, _)| *known == key) {
            return Ok(paths.clone());
        }
        Ok(latest.insert((key, Arc::new(Paths::search(query)?))).1.clone())
    }
}

/// `reach` and `file-reach`, which share their search.
pub(crate) fn signals() -> [Box<dyn Scorer>; 2] {
    let search = Arc::new(LatestSearch::default());
    [Box::new(OwnReach(search.clone())), Box::new(FileReach(search))]
}

struct OwnReach(Arc<LatestSearch>);

impl Scorer for OwnReach {
    fn name(&self) -> &str {
        "reach"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        Ok(self.0.of(query)?.scores(query))
    }
}

/// The mean reach of the test functions in a test's file.
struct FileReach(Arc<LatestSearch>);

impl Scorer for FileReach {
    fn name(&self) -> &str {
        "file-reach"
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let (paths, suite) = (self.0.of(query)?, query.snapshot().suite());
        let mut scores = Scores::zeros(query.candidates().len());
        let mut means: FxHashMap<&str, f64> = FxHashMap::default();
        let files: FxHashMap<&str, _> = suite.files().iter().map(|file| (file.path(), file.tests())).collect();
        for (at, candidate) in query.candidates_in(paths.files()) {
            let path = TestId::new(candidate.id()).path();
            let mean = *means.entry(path).or_insert_with(|| {
                let tests = files.get(path).copied().unwrap_or_default();
                let weights = tests.iter().filter_map(|test| paths.best_route(test)).map(|route| route.weight);
                weights.sum::<f64>() / tests.len().max(1) as f64
            });
            if mean > 0.0 {
                scores.set(at, mean);
                if query.wants_reasons() && candidate.test().is_none_or(|test| paths.best_route(test).is_none()) {
                    scores.explain(at, "other tests of its file reach the change");
                }
            }
        }
        Ok(scores)
    }
}
