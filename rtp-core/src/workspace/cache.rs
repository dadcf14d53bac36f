//! Keeps outlines on disk between processes, keyed by their language, its version and their file's text.
//!
//! Files are dealt into shards by path, so that an edit rewrites one shard and not the whole cache.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::languages::Languages;
use crate::outline::Outline;
use crate::{SourceFile, StateDir, Warning, text};

pub(super) const SHARDS: usize = 32;

/// A cache that was written with any other layout of outlines is a miss.
const FORMAT: u64 = xxhash_rust::const_xxh3::xxh3_64(
    concat!(include_str!("../outline.rs"), include_str!("../outline_builder.rs")).as_bytes(),
);

pub(super) fn shard_of(path: &str) -> usize {
    text::hash(path) as usize % SHARDS
}

fn name(shard: usize) -> String {
    format!("cache/outlines-{shard:02}")
}

/// The outlines in one shard, by key. A damaged shard is an empty one and a warning.
pub(super) fn load(state: &StateDir, shard: usize) -> Result<FxHashMap<u64, Outline>, Warning> {
    let path = state.path().join(name(shard));
    let Ok(bytes) = std::fs::read(&path) else { return Ok(FxHashMap::default()) };
    let damaged = || Warning::new(path.display().to_string(), "the cache is damaged, and is being rebuilt");
    let (checksum, body) = bytes.split_first_chunk().ok_or_else(damaged)?;
    if u64::from_le_bytes(*checksum) != text::hash(body) {
        return Err(damaged());
    }
    match body.strip_prefix(&FORMAT.to_le_bytes()) {
        Some(entries) => {
            postcard::from_bytes::<Vec<(u64, Outline)>>(entries).map(FxHashMap::from_iter).map_err(|_| damaged())
        }
        None => Ok(FxHashMap::default()),
    }
}

/// Replaces a shard. Failing to is harmless, as in a read-only checkout: the next run scans again.
pub(super) fn store<'a>(state: &StateDir, shard: usize, files: impl Iterator<Item = &'a SourceFile>) {
    let entries: Vec<_> = files.filter_map(|file| Some((file.outline_key()?, file.outline()))).collect();
    if let Ok(mut bytes) = postcard::to_extend(&entries, [[0; 8], FORMAT.to_le_bytes()].concat()) {
        let checksum = text::hash(&bytes[8..]);
        bytes[..8].copy_from_slice(&checksum.to_le_bytes());
        let _ = state.write(name(shard), &bytes);
    }
}

/// Outlines versions of files that are not the saved ones, such as the old side of a change, by path and hash.
/// Parsing them would be most of a warm ranking's time, so one further shard keeps the last change's.
pub(super) fn outline_versions(
    files: &[&SourceFile],
    languages: &Languages,
    state: Option<&StateDir>,
) -> FxHashMap<(String, u64), SourceFile> {
    let state = state.filter(|_| !files.is_empty());
    let cached = state.and_then(|state| load(state, SHARDS).ok()).unwrap_or_default();
    let distinct: FxHashMap<_, _> = files.iter().map(|file| ((file.path().to_owned(), file.hash()), *file)).collect();
    let outline = |(key, file): ((String, u64), &SourceFile)| {
        let (path, reader) = (file.path(), languages.reader_for(file.path()));
        (key, SourceFile::outlined(path.into(), file.text().to_owned(), reader, |key| cached.get(&key).cloned()))
    };
    let outlined: FxHashMap<_, _> = distinct.into_par_iter().map(outline).collect();
    let is_new = |file: &SourceFile| file.outline_key().is_some_and(|key| !cached.contains_key(&key));
    if let Some(state) = state.filter(|_| outlined.values().any(is_new)) {
        store(state, SHARDS, outlined.values());
    }
    outlined
}
