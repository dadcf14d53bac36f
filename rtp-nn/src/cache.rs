//! Numbers that a model computed, by a hash of what it read, in memory and under `.rtp/cache/`.
//!
//! Each addition is a file of its own, written by rename and named after the hash of its bytes. So an interrupted
//! run keeps what it did, two runs never collide, and damage shows. A file is records of a 16-byte key, a 4-byte
//! count and that many floats, all little-endian.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rtp_core::{Event, StateDir, Warning};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::Listener;

/// More files than this are merged.
const MAX_FILES: usize = 64;
/// Entries that are not in use are kept for other branches, until there are more than this and those in use.
const MAX_SPARE: usize = 20_000;

/// What one model computed.
#[derive(Default)]
pub struct Cache {
    entries: HashMap<u128, Arc<[f32]>>,
    disk: Option<(StateDir, PathBuf)>,
    files: HashSet<String>,
}

impl Cache {
    /// An empty cache for the model `id`, which is stored in `state` if there is one.
    pub fn new(state: Option<&StateDir>, id: &str) -> Self {
        let folder = Path::new("cache/models").join(format!("{:016x}", xxh3_64(id.as_bytes())));
        Self { disk: state.map(|state| (state.clone(), folder)), ..Self::default() }
    }

    /// The key of a text.
    pub fn key(text: &str) -> u128 {
        xxh3_128(text.as_bytes())
    }

    /// What is known for `key`.
    pub fn get(&self, key: u128) -> Option<&Arc<[f32]>> {
        self.entries.get(&key)
    }

    /// Reads the files that are new since the last call.
    pub fn refresh(&mut self, listener: Listener<'_>) {
        let Some((state, folder)) = &self.disk else { return };
        for file in std::fs::read_dir(state.path().join(folder)).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if !name.ends_with(".f32") || self.files.contains(&name) {
                continue;
            }
            // Another process may just have merged it away.
            let Ok(bytes) = std::fs::read(file.path()) else { continue };
            if let Some(entries) = (name == file_name(&bytes)).then(|| parse(&bytes)).flatten() {
                self.entries.extend(entries);
                self.files.insert(name);
            } else {
                let path = file.path().display().to_string();
                listener(Event::Warning(Warning::new(path, "this cache file is damaged, so it is computed again")));
                let _ = std::fs::remove_file(file.path());
            }
        }
    }

    /// Adds entries and stores them.
    pub fn add(&mut self, entries: Vec<(u128, Arc<[f32]>)>, listener: Listener<'_>) {
        let stored = self.store(entries.iter().map(|(key, values)| (key, values)), listener);
        self.files.extend(stored);
        self.entries.extend(entries);
    }

    /// Bounds the number of entries and of files. The keys `in_use` stay.
    pub fn tidy(&mut self, in_use: &[u128], listener: Listener<'_>) {
        let is_crowded = self.entries.len() > 2 * in_use.len() + MAX_SPARE;
        if is_crowded {
            let in_use: HashSet<_> = in_use.iter().collect();
            self.entries.retain(|key, _| in_use.contains(key));
        }
        if (is_crowded || self.files.len() > MAX_FILES)
            && let Some((state, folder)) = self.disk.clone()
        {
            let entries = std::mem::take(&mut self.entries);
            if let Some(merged) = self.store(entries.iter(), listener) {
                for old in self.files.drain().filter(|old| *old != merged) {
                    let _ = std::fs::remove_file(state.path().join(&folder).join(old));
                }
                self.files.insert(merged);
            }
            self.entries = entries;
        }
    }

    fn store<'e>(
        &mut self,
        entries: impl Iterator<Item = (&'e u128, &'e Arc<[f32]>)>,
        listener: Listener<'_>,
    ) -> Option<String> {
        let (state, folder) = self.disk.as_ref()?;
        let mut bytes = Vec::new();
        for (key, values) in entries {
            bytes.extend(key.to_le_bytes());
            bytes.extend((values.len() as u32).to_le_bytes());
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        }
        let name = file_name(&bytes);
        if let Err(error) = state.write(folder.join(&name), &bytes) {
            let path = state.path().display().to_string();
            listener(Event::Warning(Warning::new(path, format!("the model's results are not kept: {error}"))));
            self.disk = None;
            return None;
        }
        Some(name)
    }
}

fn file_name(bytes: &[u8]) -> String {
    format!("{:032x}.f32", xxh3_128(bytes))
}

fn parse(mut bytes: &[u8]) -> Option<Vec<(u128, Arc<[f32]>)>> {
    let mut entries = Vec::new();
    while !bytes.is_empty() {
        let (key, rest) = bytes.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (values, rest) = rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(4)?)?;
        entries
            .push((u128::from_le_bytes(*key), values.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()));
        bytes = rest;
    }
    Some(entries)
}

#[test]
fn files_are_merged_and_unused_entries_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    let reopened = || {
        let mut cache = Cache::new(Some(&state), "model");
        cache.refresh(&|event| panic!("{event:?}"));
        (cache.files.len(), cache.entries.len())
    };
    let mut cache = Cache::new(Some(&state), "model");
    (0..=MAX_FILES as u128).for_each(|key| cache.add(vec![(key, [1.0].into())], &|_| {}));
    cache.tidy(&[1], &|_| {});
    assert_eq!(reopened(), (1, MAX_FILES + 1));
    cache.add((100..100 + MAX_SPARE as u128).map(|key| (key, [2.0].into())).collect(), &|_| {});
    cache.tidy(&[1, 100], &|_| {});
    assert_eq!(reopened(), (1, 2));
}
