//! Remembers the tests that runs have shown and the source does not, as from a custom collector or a loop.

use std::collections::{BTreeSet, HashSet};

use rtp_core::{Candidate, Snapshot, TestId};

use crate::Session;

const FILE_NAME: &str = "cache/learned-tests.txt";

impl Session {
    fn learned(&self) -> BTreeSet<String> {
        let text = std::fs::read_to_string(self.state.path().join(FILE_NAME)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    /// Notes those of a run's tests that `snapshot` lacks. If the run `is_complete`, they replace the others of their files.
    pub fn learn<'a>(&self, ids: impl Iterator<Item = &'a str>, snapshot: &Snapshot, is_complete: bool) {
        let (ids, known) = (Vec::from_iter(ids.map(|id| TestId::new(id).without_case())), self.learned());
        let files: HashSet<&str> = ids.iter().filter(|_| is_complete).map(|id| id.path()).collect();
        let mut all = BTreeSet::from_iter(known.iter().filter(|id| !files.contains(TestId::new(id).path())).cloned());
        let is_new = |id: &&TestId<'_>| !id.name().is_empty() && snapshot.suite().find(id.as_str()).is_none();
        all.extend(ids.iter().filter(is_new).map(TestId::to_string).filter(|id| !id.contains(['\n', '\r'])));
        if all != known {
            // Without the file, a ranking has only the tests in the source.
            let _ = self.state.write(FILE_NAME, String::from_iter(all.into_iter().map(|id| id + "\n")).as_bytes());
        }
    }

    /// The test functions in the source, and then those that only runs have shown.
    pub fn candidates(&self, snapshot: &Snapshot) -> Vec<Candidate> {
        let (mut candidates, mut learned) = (snapshot.candidates(), self.learned());
        learned.retain(|id| snapshot.suite().find(id).is_none() && self.root().join(TestId::new(id).path()).is_file());
        candidates.extend(snapshot.candidates_for(learned));
        candidates
    }
}

/// The files that a runner takes although no candidate is in them, where it may find tests that the source does not show.
pub fn files_without_tests<'a>(snapshot: &'a Snapshot, candidates: &[Candidate]) -> Vec<&'a str> {
    let may_hide = |path: &&str| snapshot.language(path).is_some_and(|language| language.may_hide_tests(path));
    let empty = snapshot.suite().files().iter().filter(|file| file.tests().is_empty());
    let mut paths = Vec::from_iter(empty.map(|file| file.path()).filter(may_hide));
    if !paths.is_empty() {
        let with_tests: HashSet<&str> = candidates.iter().map(|it| TestId::new(it.id()).path()).collect();
        paths.retain(|path| !with_tests.contains(path));
    }
    paths
}
