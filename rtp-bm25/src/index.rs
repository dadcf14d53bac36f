//! An inverted index over one field of a suite's tests, kept up to date test by test.

use rayon::prelude::*;
use rtp_core::{Prepare, Result, TestFile};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fields::Field;
use crate::terms::{Analysis, Bag, Counter, Term};

/// A document's number. It stays the same while the document does, and is then reused.
pub(crate) type Slot = u32;

/// How many files are analysed between two looks at the cancellation token; this also bounds memory.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub slot: Slot,
    pub count: u32,
}

struct Indexed {
    /// Kept so that the terms of a test that goes can be found again without storing them.
    file: TestFile,
    /// For each test, the hash of its document and its slot.
    documents: Vec<(u64, Slot)>,
}

/// What one file's new version takes.
#[derive(Default)]
struct Update {
    /// For each test, the hash of its document, and its old slot or its terms.
    documents: Vec<(u64, std::result::Result<Slot, Bag>)>,
    dropped: Vec<(Slot, Bag)>,
}

pub(crate) struct Index {
    pub field: Field,
    pub analysis: Analysis,
    /// The snapshot that the index is complete for, or zero.
    pub version: u64,
    /// Each test's slot, by its position in the suite.
    pub slots: Vec<Slot>,
    /// Each slot's number of terms; zero if it is free.
    pub lengths: Vec<u32>,
    files: FxHashMap<String, Indexed>,
    postings: FxHashMap<Term, Vec<Posting>>,
    free: Vec<Slot>,
    total_length: u64,
}

impl Index {
    pub fn new(field: Field, analysis: Analysis) -> Self {
        let (slots, lengths, files, postings, free) = Default::default();
        Self { field, analysis, version: 0, slots, lengths, files, postings, free, total_length: 0 }
    }

    pub fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    pub fn average_length(&self) -> f64 {
        if self.total_length == 0 { 1.0 } else { self.total_length as f64 / self.slots.len() as f64 }
    }

    /// Catches up with the snapshot. If it is cancelled, the files done so far stay done.
    pub fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let (snapshot, files) = (project.snapshot(), project.snapshot().suite().files());
        if self.version == snapshot.version() {
            return Ok(());
        }
        self.version = 0;
        let is_stale =
            |file: &&TestFile| self.files.get(file.path()).is_none_or(|known| known.file.hash() != file.hash());
        let stale: Vec<&TestFile> = files.iter().filter(is_stale).collect();
        for batch in stale.chunks(BATCH) {
            project.cancel().check()?;
            let updates: Vec<Update> =
                batch.par_iter().map(|file| self.plan(self.files.get(file.path()), Some(file))).collect();
            self.remove(updates.iter());
            for (file, update) in batch.iter().zip(updates) {
                let documents =
                    update.documents.into_iter().map(|(hash, kept)| (hash, kept.unwrap_or_else(|bag| self.add(bag))));
                let indexed = Indexed { file: (*file).clone(), documents: documents.collect() };
                self.files.insert(file.path().to_owned(), indexed);
            }
        }
        if self.files.len() > files.len() {
            let present: FxHashSet<&str> = files.iter().map(TestFile::path).collect();
            let gone: Vec<_> = self.files.extract_if(|path, _| !present.contains(path.as_str())).collect();
            let updates: Vec<_> = gone.iter().map(|(_, indexed)| self.plan(Some(indexed), None)).collect();
            self.remove(updates.iter());
        }
        self.slots.clear();
        for indexed in files.iter().filter_map(|file| self.files.get(file.path())) {
            self.slots.extend(indexed.documents.iter().map(|&(_, slot)| slot));
        }
        self.version = snapshot.version();
        Ok(())
    }

    fn plan(&self, old: Option<&Indexed>, new: Option<&TestFile>) -> Update {
        let mut counter = Counter::new(self.analysis);
        let mut unclaimed: FxHashMap<u64, Vec<_>> = FxHashMap::default();
        for (test, &(hash, slot)) in old.iter().flat_map(|old| old.file.tests().iter().zip(&old.documents)) {
            unclaimed.entry(hash).or_default().push((slot, test));
        }
        let mut update = Update::default();
        // Neighbours often have the same path and the same fixtures.
        let mut previous: (u64, Bag) = Default::default();
        for test in new.iter().flat_map(|file| file.tests()) {
            let texts = self.field.of_test(test);
            let hash = texts.iter().fold(0, |seed, text| xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), seed));
            let kept = unclaimed.get_mut(&hash).and_then(Vec::pop).map(|(slot, _)| slot);
            if kept.is_none() && previous.0 != hash {
                previous = (hash, counter.count(&texts));
            }
            update.documents.push((hash, kept.ok_or_else(|| previous.1.clone())));
        }
        update.dropped.extend(
            unclaimed.into_values().flatten().map(|(slot, test)| (slot, counter.count(&self.field.of_test(test)))),
        );
        update
    }

    /// Takes all dropped documents out together, so that a common term's list is gone through once.
    fn remove<'a>(&mut self, updates: impl Iterator<Item = &'a Update>) {
        let mut terms = FxHashSet::default();
        for (slot, bag) in updates.flat_map(|update| &update.dropped) {
            self.total_length -= u64::from(std::mem::take(&mut self.lengths[*slot as usize]));
            self.free.push(*slot);
            terms.extend(bag.iter().map(|&(term, _)| term));
        }
        for term in terms {
            let Some(postings) = self.postings.get_mut(&term) else { continue };
            postings.retain(|posting| self.lengths[posting.slot as usize] > 0);
            if postings.is_empty() {
                self.postings.remove(&term);
            }
        }
    }

    fn add(&mut self, bag: Bag) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.lengths.push(0);
            self.lengths.len() as Slot - 1
        });
        for (term, count) in bag {
            self.postings.entry(term).or_default().push(Posting { slot, count });
            self.lengths[slot as usize] += count;
            self.total_length += u64::from(count);
        }
        slot
    }
}
