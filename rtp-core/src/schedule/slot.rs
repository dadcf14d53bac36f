//! What a runner tells a schedule: its tests, the fixtures that they share, and which of them stay together.

use std::time::Duration;

use crate::TestId;

/// Which tests stay together and in their order, for suites that depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The tests of one file.
    Module,
    /// The tests of one class.
    Class,
}

impl Keep {
    /// The id of the file or class that `id` is kept with, if it has one.
    pub fn group(self, id: &str) -> Option<&str> {
        let id = TestId::new(id);
        match self {
            Self::Module => Some(id.path()),
            Self::Class => id.parent().filter(|owner| !owner.name().is_empty()).map(TestId::as_str),
        }
    }
}

/// One instance of a fixture that outlives a test.
///
/// It is torn down when a test outside `within` runs, or one that needs another instance with the
/// same `key` and `within`: the same fixture with other parameters.
#[derive(Clone, Debug)]
pub struct SharedFixture {
    pub(super) key: String,
    pub(super) within: String,
    pub(super) cost: Option<Duration>,
}

impl SharedFixture {
    /// `within` is the node id of a class, file or folder, or empty for the whole session.
    /// `cost` is the time of one set-up and one teardown, if they were ever timed.
    pub fn new(key: impl Into<String>, within: impl Into<String>, cost: Option<Duration>) -> Self {
        Self { key: key.into(), within: within.into(), cost }
    }

    pub(super) fn outlives(&self, id: &str) -> bool {
        TestId::new(&self.within).contains(TestId::new(id))
    }
}

/// A test as the runner collected it.
#[derive(Clone, Debug)]
pub struct Slot {
    pub(super) id: String,
    pub(super) duration: Option<Duration>,
    pub(super) after: Vec<usize>,
    pub(super) fixtures: Vec<usize>,
    pub(super) barrier: bool,
    pub(super) urgent: bool,
}

impl Slot {
    /// A test with no constraints.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), duration: None, after: Vec::new(), fixtures: Vec::new(), barrier: false, urgent: false }
    }

    /// How long it takes, without its shared fixtures. By default, what the ranking says.
    #[must_use]
    pub fn with_duration(mut self, duration: Option<Duration>) -> Self {
        self.duration = duration;
        self
    }

    /// The earlier slots that it needs: they run before it, and whenever it does.
    #[must_use]
    pub fn with_prerequisites(mut self, slots: Vec<usize>) -> Self {
        self.after = slots;
        self
    }

    /// The shared fixtures that it uses, as indices into the schedule's.
    #[must_use]
    pub fn with_fixtures(mut self, fixtures: Vec<usize>) -> Self {
        self.fixtures = fixtures;
        self
    }

    /// Whether a new stage starts here. Tests move only within their stage.
    #[must_use]
    pub fn with_barrier(mut self, barrier: bool) -> Self {
        self.barrier = barrier;
        self
    }

    /// Whether it outranks every test that is not urgent.
    #[must_use]
    pub fn with_urgency(mut self, urgent: bool) -> Self {
        self.urgent = urgent;
        self
    }
}
