//! How far one run has come.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use rtp_core::{Suite, without_case};

use crate::project::file_of;

/// The state of one run of [`watch`](crate::watch()).
#[derive(Debug)]
pub struct Progress {
    started: Instant,
    pub(super) passed: usize,
    pub(super) skipped: usize,
    pub(super) failed: HashSet<String>,
    pub(super) running: Option<String>,
    pub(super) is_preloaded: bool,
    /// The test functions that have not run, by file.
    waiting: HashMap<String, HashSet<String>>,
    not_run: usize,
    /// The tests and files of the order that are not done.
    pub(super) planned: VecDeque<String>,
}

impl Progress {
    pub(super) fn new() -> Self {
        Self {
            started: Instant::now(),
            passed: 0,
            skipped: 0,
            failed: HashSet::new(),
            running: None,
            is_preloaded: false,
            waiting: HashMap::new(),
            not_run: 0,
            planned: VecDeque::new(),
        }
    }

    pub(super) fn expect(&mut self, suite: &Suite) {
        let ids = |file: &rtp_core::TestFile| file.tests().iter().map(|test| test.id().to_owned()).collect();
        self.waiting = suite.files().iter().map(|file| (file.path().to_owned(), ids(file))).collect();
        self.not_run = self.waiting.values().map(HashSet::len).sum();
    }

    /// Notes that a test, or all of a file, has had its turn.
    pub(super) fn cover(&mut self, id: &str) {
        self.not_run -= match self.waiting.get_mut(file_of(id)) {
            Some(tests) if id == file_of(id) => std::mem::take(tests).len(),
            Some(tests) => usize::from(tests.remove(without_case(id))),
            None => 0,
        };
    }

    /// What pytest did not collect is not waited for.
    pub(super) fn finish(&mut self) {
        self.planned.clear();
        self.waiting.clear();
        self.not_run = 0;
    }

    /// The time since the run began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How many cases passed.
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// How many cases failed, and files could not be collected.
    pub fn failed(&self) -> usize {
        self.failed.len()
    }

    /// How many cases were skipped or failed as expected.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// How many tests have not run yet, counting a parametrized one once.
    pub fn not_run(&self) -> usize {
        self.not_run
    }

    /// The node id of the test that is running.
    pub fn running(&self) -> Option<&str> {
        self.running.as_deref()
    }

    /// The tests, and then the files, that have not run yet, in their order.
    pub fn upcoming(&self) -> impl Iterator<Item = &str> {
        let is_waiting = |id: &&str| {
            self.waiting
                .get(file_of(id))
                .is_some_and(|tests| tests.contains(*id) || (*id == file_of(id) && !tests.is_empty()))
        };
        // A test that failed before is planned again when it ranks high.
        let mut named = HashSet::new();
        self.planned.iter().map(String::as_str).filter(is_waiting).filter(move |id| named.insert(*id))
    }

    /// Whether the project had been imported before the run began.
    pub fn is_preloaded(&self) -> bool {
        self.is_preloaded
    }
}
