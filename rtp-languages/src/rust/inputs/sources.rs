//! The parsed files of a project, which are kept from one process to the next.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::reader;
use super::source::Source;
use crate::inputs::disk::{Cached, Disk, hash_of_bytes};

/// Any edit to the code that makes a [`Source`] gives another.
const VERSION: u64 = xxhash_rust::const_xxh3::xxh3_64(
    concat!(
        include_str!("source.rs"),
        include_str!("reader.rs"),
        include_str!("part.rs"),
        include_str!("probes.rs"),
        include_str!("../tokens.rs")
    )
    .as_bytes(),
);

/// For each path, the hash of the text that was parsed.
pub(super) struct Sources(Cached<HashMap<String, (u64, Arc<Source>)>>);

impl Sources {
    pub fn new(root: &Path) -> Self {
        Self(Cached::read(root, "rust-sources"))
    }

    fn has(&self, path: &str, hash: u64) -> bool {
        self.0.value.get(path).is_some_and(|(known, _)| *known == hash ^ VERSION)
    }

    /// Takes each path with the hash of its text, and that text.
    pub fn parse(&mut self, mut files: Vec<(&str, u64, &str)>) {
        files.retain(|&(path, hash, _)| !self.has(path, hash));
        let parse =
            |&(path, hash, text): &(&str, u64, &str)| (path.to_owned(), (hash ^ VERSION, Arc::new(reader::read(text))));
        let parsed: Vec<_> = files.par_iter().map(parse).collect();
        if !parsed.is_empty() {
            self.0.edit().extend(parsed);
            self.0.save();
        }
    }

    /// Brings these up to date with the disk. One that cannot be read has no items.
    pub fn read<'a>(&mut self, paths: impl Iterator<Item = &'a String>, disk: &mut Disk) {
        let changed = HashSet::<&String>::from_iter(paths.filter(|path| !self.has(path, disk.file(path).0)));
        let texts = Vec::from_iter(
            changed.into_iter().map(|path| (path, fs::read_to_string(disk.absolute(path)).unwrap_or_default())),
        );
        self.parse(
            texts.iter().map(|(path, text)| (path.as_str(), hash_of_bytes(text.as_bytes()), text.as_str())).collect(),
        );
    }

    pub fn parsed(&self, path: &str) -> Arc<Source> {
        self.0.value.get(path).map(|(_, source)| source.clone()).unwrap_or_default()
    }
}
