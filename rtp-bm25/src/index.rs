//! An inverted index over one field of a suite's tests, kept up to date test by test.

use rayon::prelude::*;
use rtp_core::{Prepare, Result, Suite, TestCase, TestFile};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::fields::Field;
use crate::terms::{Analysis, Bag, Counter, Term};

/// A document's number. It stays the same through edits, and is reused once the test is gone.
pub(crate) type Slot = u32;

/// How many files are analysed between two looks at the cancellation token; this also bounds memory.
const BATCH: usize = 64;
/// This many files are indexed sooner than other threads wake up.
const FEW_FILES: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub slot: Slot,
    pub count: u32,
}

/// What a search needs to know of the document in a slot.
#[derive(Clone, Copy, Default)]
pub(crate) struct Document {
    /// Its number of terms.
    pub length: u32,
    /// Its test's position in the suite.
    pub position: u32,
}

struct Indexed {
    /// Kept so that the terms of a test that goes can be found again without storing them.
    file: TestFile,
    /// For each test, the hash of its document and its slot.
    documents: Vec<(u64, Slot)>,
}

/// One test of a file's new version.
struct Revision {
    hash: u64,
    /// The slot of the old test that it follows.
    slot: Option<Slot>,
    /// If it differs from that test: its length, and the postings which that test lacks.
    changed: Option<(u32, Bag)>,
}

/// What one file's new version takes.
#[derive(Default)]
struct Update {
    tests: Vec<Revision>,
    dropped: Vec<(Term, Slot)>,
    freed: Vec<Slot>,
}

pub(crate) struct Index {
    pub field: Field,
    pub analysis: Analysis,
    /// The snapshot that the index is complete for, or zero.
    pub version: u64,
    /// By slot.
    pub documents: Vec<Document>,
    /// The hashes of that snapshot's test files, in order.
    hashes: Vec<u64>,
    files: FxHashMap<String, Indexed>,
    postings: FxHashMap<Term, Vec<Posting>>,
    free: Vec<Slot>,
    total_length: u64,
}

impl Index {
    pub fn new(field: Field, analysis: Analysis) -> Self {
        let (documents, hashes, files, postings, free) = Default::default();
        Self { field, analysis, version: 0, documents, hashes, files, postings, free, total_length: 0 }
    }

    /// How many tests there are.
    pub fn len(&self) -> usize {
        self.documents.len() - self.free.len()
    }

    pub fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    pub fn average_length(&self) -> f64 {
        if self.total_length == 0 { 1.0 } else { self.total_length as f64 / self.len() as f64 }
    }

    /// Whether at most a few files of `suite` are not indexed as they are.
    pub fn is_close_to(&self, suite: &Suite) -> bool {
        let same = suite.files().iter().zip(&self.hashes).filter(|(file, hash)| file.hash() == **hash).count();
        suite.files().len() - same <= FEW_FILES
    }

    /// Catches up with the snapshot. If it is cancelled, the files done so far stay done.
    pub fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        let (snapshot, files) = (project.snapshot(), project.snapshot().suite().files());
        if self.version == snapshot.version() {
            return Ok(());
        }
        let known = std::mem::take(&mut self.hashes);
        let mut has_moved = std::mem::take(&mut self.version) == 0 || known.len() != files.len();
        let mut stale: Vec<&TestFile> = Vec::new();
        for (at, file) in files.iter().enumerate().filter(|(at, file)| known.get(*at) != Some(&file.hash())) {
            let old = self.files.get(file.path()).map(|indexed| &indexed.file);
            has_moved |=
                old.is_none_or(|old| known.get(at) != Some(&old.hash()) || old.tests().len() != file.tests().len());
            stale.extend(old.is_none_or(|old| old.hash() != file.hash()).then_some(file));
        }
        for batch in stale.chunks(BATCH) {
            project.cancel().check()?;
            let plan = |file: &&TestFile| self.plan(self.files.get(file.path()), file.tests());
            let updates: Vec<Update> = batch.par_iter().with_min_len(FEW_FILES).map(plan).collect();
            self.remove(&updates);
            for (file, update) in batch.iter().zip(updates) {
                let documents = update.tests.into_iter().map(|test| (test.hash, self.add(test))).collect();
                self.files.insert(file.path().to_owned(), Indexed { file: (*file).clone(), documents });
            }
        }
        if self.files.len() > files.len() {
            let present: FxHashSet<&str> = files.iter().map(TestFile::path).collect();
            let gone: Vec<_> = self.files.extract_if(|path, _| !present.contains(path.as_str())).collect();
            let updates: Vec<_> = gone.iter().map(|(_, indexed)| self.plan(Some(indexed), &[])).collect();
            self.remove(&updates);
        }
        if has_moved {
            let in_order = files.iter().filter_map(|file| self.files.get(file.path()));
            for (position, &(_, slot)) in (0..).zip(in_order.flat_map(|indexed| &indexed.documents)) {
                self.documents[slot as usize].position = position;
            }
        }
        self.hashes = files.iter().map(TestFile::hash).collect();
        self.version = snapshot.version();
        Ok(())
    }

    /// Each new test follows the old one in its place, counted from the end for those after the last edit.
    /// So an edit touches only the postings of the words that it changed, and not those that every test has.
    fn plan(&self, old: Option<&Indexed>, new: &[TestCase]) -> Update {
        let (old_tests, old): (&[_], &[_]) = old.map_or((&[], &[]), |old| (old.file.tests(), &old.documents));
        let hash = |texts: &Vec<&str>| texts.iter().fold(0, |seed, text| xxh3_64_with_seed(text.as_bytes(), seed));
        let texts: Vec<_> = new.iter().map(|test| self.field.of_test(test)).collect();
        let hashes: Vec<u64> = texts.iter().map(hash).collect();
        let tail = old.iter().rev().zip(hashes.iter().rev()).take_while(|((old, _), new)| old == *new).count();
        let (old_tail, new_tail) = (old.len() - tail, new.len() - tail);

        let (mut counter, mut update) = (Counter::new(self.analysis), Update::default());
        // Neighbours often have the same path and the same fixtures.
        let mut previous: (u64, Bag) = Default::default();
        for (at, &hash) in hashes.iter().enumerate() {
            let followed = if at < new_tail { (at < old_tail).then_some(at) } else { Some(at - new_tail + old_tail) };
            let mut revision = Revision { hash, slot: followed.map(|at| old[at].1), changed: None };
            if followed.is_none_or(|at| old[at].0 != hash) {
                if previous.0 != hash {
                    previous = (hash, counter.count(&texts[at]));
                }
                let mut bag = previous.1.clone();
                let length = bag.iter().map(|(_, count)| count).sum();
                if let Some(at) = followed {
                    let mut gone = FxHashSet::from_iter(counter.count(&self.field.of_test(&old_tests[at])));
                    bag.retain(|posting| !gone.remove(posting));
                    update.dropped.extend(gone.into_iter().map(|(term, _)| (term, old[at].1)));
                }
                revision.changed = Some((length, bag));
            }
            update.tests.push(revision);
        }
        for (test, &(_, slot)) in old_tests.iter().zip(old).take(old_tail).skip(new_tail) {
            update.dropped.extend(counter.count(&self.field.of_test(test)).into_iter().map(|(term, _)| (term, slot)));
            update.freed.push(slot);
        }
        update
    }

    /// Takes all dropped postings out together, so that a common term's list is gone through once.
    fn remove(&mut self, updates: &[Update]) {
        let mut dropped: Vec<(Term, Slot)> = updates.iter().flat_map(|update| &update.dropped).copied().collect();
        dropped.sort_unstable();
        for group in dropped.chunk_by(|a, b| a.0 == b.0) {
            let Some(postings) = self.postings.get_mut(&group[0].0) else { continue };
            postings.retain(|posting| group.binary_search_by_key(&posting.slot, |(_, slot)| *slot).is_err());
            if postings.is_empty() {
                self.postings.remove(&group[0].0);
            }
        }
        for &slot in updates.iter().flat_map(|update| &update.freed) {
            self.set_length(slot, 0);
            self.free.push(slot);
        }
    }

    fn add(&mut self, test: Revision) -> Slot {
        let slot = test.slot.or_else(|| self.free.pop()).unwrap_or_else(|| {
            self.documents.push(Document::default());
            self.documents.len() as Slot - 1
        });
        if let Some((length, bag)) = test.changed {
            self.set_length(slot, length);
            for (term, count) in bag {
                self.postings.entry(term).or_default().push(Posting { slot, count });
            }
        }
        slot
    }

    fn set_length(&mut self, slot: Slot, length: u32) {
        let old = std::mem::replace(&mut self.documents[slot as usize].length, length);
        self.total_length = self.total_length - u64::from(old) + u64::from(length);
    }
}
