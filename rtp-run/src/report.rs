//! What happened in one run, read from the events that the runner sent.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rtp_engine::Collection;
use serde::Deserialize;

use crate::pytest::messages::{BrokenFile, Message, TestReport, TestStatus, exit_code};

/// How a run came to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// pytest went through the tests, or stopped at a failure as it was asked to.
    Finished,
    /// It took too long, or one test did.
    TimedOut,
    /// It used too much memory.
    OutOfMemory,
    /// It printed too much.
    Flooded,
    /// The process died or pytest gave up; the text says how.
    Crashed(String),
    /// The project does not compile; the text has the first error.
    NotCompiled(String),
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Finished => "finished",
            Self::TimedOut => "timed out",
            Self::OutOfMemory => "used too much memory",
            Self::Flooded => "printed too much",
            Self::Crashed(how) => how,
            Self::NotCompiled(error) => return write!(out, "does not compile: {error}"),
        })
    }
}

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
#[derive(Clone, Debug)]
pub struct Report {
    end: End,
    /// pytest's own, if it came to its end.
    exit_code: Option<i32>,
    collection: Collection,
    collected: Vec<String>,
    broken: Vec<BrokenFile>,
    results: Vec<TestResult>,
    running: Option<String>,
    pub(crate) output: String,
    pub(crate) elapsed: Duration,
    pub(crate) peak_memory: u64,
    pub(crate) import_lines: HashMap<String, Vec<u32>>,
    pub(crate) modules: Vec<PathBuf>,
}

impl Report {
    pub(crate) fn new() -> Self {
        Self {
            end: End::Finished,
            exit_code: None,
            collection: Collection::default(),
            collected: Vec::new(),
            broken: Vec::new(),
            results: Vec::new(),
            running: None,
            output: String::new(),
            elapsed: Duration::ZERO,
            peak_memory: 0,
            import_lines: HashMap::new(),
            modules: Vec::new(),
        }
    }

    /// The report of another language's runners. `broken` has a path and a message for each file that failed as a whole.
    pub(crate) fn of_tools(
        end: End,
        collected: Vec<String>,
        broken: Vec<(String, String)>,
        results: Vec<TestResult>,
        running: Option<String>,
    ) -> Self {
        let broken = broken.into_iter().map(|(id, message)| BrokenFile { id, message }).collect();
        Self { end, collection: Collection::of(&collected), collected, broken, results, running, ..Self::new() }
    }

    pub(crate) fn apply(&mut self, message: Message) {
        match message {
            Message::Imported { lines } => self.import_lines = lines,
            Message::Collected { collection, broken, .. } => {
                self.collected = collection.ids().map(str::to_owned).collect();
                self.collection = collection;
                self.broken = broken;
            }
            Message::Started { id } => self.running = Some(id),
            Message::Result(TestReport { id, outcome, seconds, message, spawned }) => {
                let outcome = match outcome {
                    TestStatus::Passed => Status::Passed,
                    TestStatus::Failed => Status::Failed,
                    TestStatus::Skipped => Status::Skipped,
                };
                self.running = None;
                self.results.push(TestResult { id, outcome, seconds, message, spawned });
            }
            Message::Modules { files } => self.modules = files,
            Message::Finished(finished) => self.exit_code = Some(finished.status),
            _ => {}
        }
    }

    /// `status` is the process's, and `stopped` the supervisor's reason for ending it.
    pub(crate) fn process_ended(&mut self, status: i32, stopped: Option<End>) {
        let crashed = |how: &str| End::Crashed(how.to_owned());
        self.end = stopped.unwrap_or_else(|| match self.exit_code {
            Some(exit_code::PASSED | exit_code::FAILED | exit_code::NO_TESTS) if self.running.is_none() => {
                End::Finished
            }
            Some(exit_code::INTERNAL_ERROR) => crashed("broke pytest itself"),
            Some(exit_code::USAGE_ERROR) => crashed("was refused for its paths, its options or a conftest.py"),
            Some(_) => crashed("was interrupted"),
            None if status < 0 => crashed(&format!("died of signal {}", status.unsigned_abs())),
            None => crashed(&format!("exited with status {status} before the end")),
        });
    }

    /// The collected tests with their fixtures and order constraints, which only a run in pytest's order describes.
    #[doc(hidden)]
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// How the run ended.
    pub fn end(&self) -> &End {
        &self.end
    }

    /// The tests that were to run, in order.
    pub fn collected(&self) -> &[String] {
        &self.collected
    }

    /// The files that could not be collected, each with one line on why.
    pub fn collection_errors(&self) -> impl Iterator<Item = (&str, &str)> {
        self.broken.iter().map(|broken| (broken.id.as_str(), broken.message.as_str()))
    }

    /// The tests that ran to their end, in order.
    pub fn results(&self) -> &[TestResult] {
        &self.results
    }

    /// The test that was running when the run was cut short.
    pub fn interrupted_test(&self) -> Option<&str> {
        self.running.as_deref()
    }

    /// The last lines that pytest printed, for explaining a broken run.
    pub fn output(&self) -> &str {
        &self.output
    }

    /// The run's wall time.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}
