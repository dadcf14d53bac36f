//! What happened in one run in a scratch copy.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use rtp_engine::{Collection, Outcome};
use rtp_process::{End, Limits, Measured};
use serde::Deserialize;

/// What became of one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It passed.
    Passed,
    /// It failed, or its set-up or teardown did.
    Failed,
    /// It was skipped, or failed as expected.
    Skipped,
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Passed,
            Status::Failed => Self::Failed,
            Status::Skipped => Self::Skipped,
        }
    }
}

/// One test's result.
#[derive(Clone, Debug, Deserialize)]
pub struct TestResult {
    id: String,
    outcome: Status,
    seconds: f64,
    #[serde(default)]
    message: String,
    #[serde(default)]
    spawned: bool,
}

impl TestResult {
    pub(crate) fn new(id: &str, outcome: Status, duration: Duration, message: &str) -> Self {
        Self {
            id: id.to_owned(),
            outcome,
            seconds: duration.as_secs_f64(),
            message: message.to_owned(),
            spawned: false,
        }
    }

    /// The node id. Inside its brackets, the project's root reads `<root>` and the environment `<env>`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it passed.
    pub fn status(&self) -> Status {
        self.outcome
    }

    /// Its time, with set-up and teardown.
    pub fn duration(&self) -> Duration {
        Duration::try_from_secs_f64(self.seconds).unwrap_or_default()
    }

    /// One line on why it failed, or nothing.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether another process ran during the test, where coverage does not see.
    pub fn used_subprocess(&self) -> bool {
        self.spawned
    }
}

/// The results of one run, as far as it got.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) measured: Measured,
    pub(crate) collection: Collection,
    pub(crate) collected: Vec<String>,
    /// The path and a message for each file that failed as a whole.
    pub(crate) broken: Vec<(String, String)>,
    pub(crate) results: Vec<TestResult>,
    /// The lines of each file that ran while the suite was loaded, and the files that were loaded.
    pub(crate) import_lines: HashMap<String, Vec<u32>>,
    pub(crate) modules: Vec<PathBuf>,
}

impl Report {
    /// The limits for altered code, if this is the report of a control run.
    pub fn limits(&self, slack: Duration) -> Limits {
        let times = self.results.iter().map(TestResult::duration);
        let start_up = self.measured.testing.saturating_sub(times.clone().sum());
        Limits::after(&self.measured, times.max().unwrap_or_default().max(start_up), slack)
    }

    /// The collected tests with their fixtures and order constraints, which only a run in the suite's order describes.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// How the run ended.
    pub fn end(&self) -> &End {
        &self.measured.end
    }

    /// The tests that were to run, in order.
    pub fn collected(&self) -> &[String] {
        &self.collected
    }

    /// The files that could not be collected, each with one line on why.
    pub fn collection_errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.broken.iter().map(|(id, message)| (id.as_str(), message.as_str()))
    }

    /// The tests that ran to their end, in order.
    pub fn results(&self) -> &[TestResult] {
        &self.results
    }

    /// The test that was running when the run was cut short.
    pub fn interrupted_test(&self) -> Option<&str> {
        self.measured.running.as_deref()
    }

    /// The last lines that the runner printed, for explaining a broken run.
    pub fn output(&self) -> &str {
        &self.measured.output
    }
}
