//! The files of a snapshot, by position and by path.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::SourceFile;

#[derive(Clone)]
pub(crate) struct Files {
    /// Sorted by path. A file may be replaced by another version of itself.
    pub sorted: Vec<SourceFile>,
    positions: Arc<FxHashMap<Box<str>, usize>>,
}

impl Files {
    pub fn new(sorted: Vec<SourceFile>) -> Self {
        let positions = sorted.iter().enumerate().map(|(at, file)| (file.path().into(), at)).collect();
        Self { sorted, positions: Arc::new(positions) }
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.positions.get(path).copied()
    }

    pub fn get(&self, path: &str) -> Option<&SourceFile> {
        self.position(path).map(|position| &self.sorted[position])
    }
}
