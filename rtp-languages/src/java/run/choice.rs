//! Asks rtp what is to run of the classes that the build has selected, and remembers it for each JVM that asks.

use std::collections::{HashMap, HashSet};

use crate::toolchain::{Job, Listing};
use indexmap::IndexSet;
use rtp_core::TestId;
use rtp_engine::Batch;
use rtp_process::Result;

use super::ids::Ids;

#[derive(Default)]
pub(super) struct Chosen {
    /// The files that rtp has been asked about, and their tests.
    listed: HashMap<String, Vec<String>>,
    best_files: IndexSet<String>,
    skipped: HashSet<String>,
    other_files: HashSet<String>,
    /// The test functions that JUnit has found.
    found: HashSet<String>,
    /// In a lead, the functions that it takes. Every other test is skipped.
    lead: Option<HashSet<String>>,
}

impl Chosen {
    pub fn new(batch: &Batch<'_>) -> Self {
        let Some((tests, files)) = batch.lead().zip(batch.files()) else { return Self::default() };
        Self {
            best_files: files.iter().cloned().collect(),
            lead: Some(tests.iter().cloned().collect()),
            ..Self::default()
        }
    }

    /// Takes in files that the build has selected. `is_whole` says that it selected no other of their source folders.
    ///
    /// If it may have, all of those are listed. How Gradle spreads classes over JVMs differs from machine to machine,
    /// and shards must be dealt from the same list on each.
    pub fn add(&mut self, files: &[&str], is_whole: bool, ids: &Ids, job: &mut Job<'_, '_>) -> Result<()> {
        if self.lead.is_some() {
            return Ok(());
        }
        let mut new: HashSet<&str> = files.iter().copied().filter(|path| !self.listed.contains_key(*path)).collect();
        if new.remove(&*ids.manifest) {
            self.choose(vec![(&ids.manifest, Vec::new())], job)?;
        }
        let mut roots = Vec::from_iter(new.iter().map(|path| ids.source_root(path)));
        roots.sort_unstable();
        roots.dedup();
        for root in roots {
            let is_open = |path: &str| !self.listed.contains_key(path) && ids.source_root(path) == root;
            let open = ids.tests_by_file().filter(|(path, _)| is_open(path));
            let (selected, excluded): (Vec<_>, Vec<_>) = open.partition(|(path, _)| !is_whole || new.contains(path));
            for id in excluded.iter().flat_map(|(_, tests)| tests) {
                job.batch.settle(id);
            }
            self.choose(selected, job)?;
        }
        Ok(())
    }

    fn choose(&mut self, files: Vec<(&str, Vec<String>)>, job: &mut Job<'_, '_>) -> Result<()> {
        let mut listing = Vec::new();
        for (path, tests) in files {
            listing.extend(if tests.is_empty() { vec![path.to_owned()] } else { tests.clone() });
            self.listed.insert(path.to_owned(), tests);
        }
        let choice = job.choose(&listing, Listing::FromSource)?;
        if job.batch.is_ranked() {
            self.best_files.extend(choice.order.iter().map(|id| TestId::new(id).path().to_owned()));
        }
        self.skipped.extend(choice.skipped);
        self.other_files.extend(choice.other_files);
        Ok(())
    }

    /// The indices of those of `files` that go ahead, best first.
    pub fn ahead(&self, files: &[&str]) -> Vec<usize> {
        let place = |index: &usize| self.best_files.get_index_of(files[*index]);
        let mut indices = Vec::from_iter((0..files.len()).filter(|index| place(index).is_some()));
        indices.sort_by_key(place);
        indices
    }

    /// Notes the tests that JUnit has found, and returns the indices of those that it must skip.
    pub fn skipped_among(&mut self, tests: &[String]) -> Vec<usize> {
        self.found.extend(tests.iter().map(|id| TestId::new(id).without_case().to_string()));
        let is_skipped = |id: TestId<'_>| match &self.lead {
            Some(lead) => !lead.contains(id.without_case().as_str()),
            None => self.other_files.contains(id.path()) || self.skipped.contains(id.without_case().as_str()),
        };
        (0..tests.len()).filter(|&index| is_skipped(TestId::new(&tests[index]))).collect()
    }

    pub fn found(&self) -> impl Iterator<Item = &String> {
        self.found.iter()
    }

    /// The listed tests that JUnit did not find, as when a tag or `-Dtest` deselects them.
    pub fn not_found(&self) -> impl Iterator<Item = &String> {
        self.listed.values().flatten().filter(|id| !self.found.contains(*id))
    }
}
