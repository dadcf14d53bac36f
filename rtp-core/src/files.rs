//! The files of a snapshot, by position and by path.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::SourceFile;

#[derive(Clone)]
pub(crate) struct Files {
    /// Sorted by path. A file may be replaced by another version of itself.
    pub sorted: Vec<SourceFile>,
    positions: Arc<FxHashMap<Box<str>, usize>>,
    /// For each name, the positions of the files that define it at their top level.
    definers: Arc<OnceLock<FxHashMap<Box<str>, Vec<usize>>>>,
}

impl Files {
    pub fn new(sorted: Vec<SourceFile>) -> Self {
        let positions = sorted.iter().enumerate().map(|(at, file)| (file.path().into(), at)).collect();
        Self { sorted, positions: Arc::new(positions), definers: Arc::default() }
    }

    /// Puts another version of a file in its place. Returns whether that defines other names.
    pub fn replace(&mut self, position: usize, file: SourceFile) -> bool {
        let has_other_names = !self.sorted[position].top_level_names().eq(file.top_level_names());
        if has_other_names {
            self.definers = Arc::default();
        }
        self.sorted[position] = file;
        has_other_names
    }

    /// The files that define `name` at their top level.
    pub fn defining(&self, name: &str) -> impl Iterator<Item = &SourceFile> + use<'_> {
        let definers = self.definers.get_or_init(|| {
            let mut definers: FxHashMap<Box<str>, Vec<usize>> = FxHashMap::default();
            for (position, file) in self.sorted.iter().enumerate() {
                file.top_level_names().for_each(|name| definers.entry(name.into()).or_default().push(position));
            }
            definers
        });
        definers.get(name).into_iter().flatten().map(|&position| &self.sorted[position])
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.positions.get(path).copied()
    }

    pub fn get(&self, path: &str) -> Option<&SourceFile> {
        self.position(path).map(|position| &self.sorted[position])
    }
}
