//! What happened in one run, read from the events that the runner wrote.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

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
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Finished => "finished",
            Self::TimedOut => "timed out",
            Self::OutOfMemory => "used too much memory",
            Self::Flooded => "printed too much",
            Self::Crashed(how) => how,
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

#[derive(Clone, Debug, Deserialize)]
struct Broken {
    id: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Imported { lines: HashMap<String, Vec<u32>> },
    Collected { ids: Vec<String>, broken: Vec<Broken> },
    Started { id: String },
    Result(TestResult),
    Modules { files: Vec<PathBuf> },
    Finished { status: i32 },
}

/// The results of one run, as far as it got.
#[derive(Clone, Debug)]
pub struct Report {
    end: End,
    collected: Vec<String>,
    broken: Vec<Broken>,
    results: Vec<TestResult>,
    running: Option<String>,
    pub(crate) output: String,
    pub(crate) elapsed: Duration,
    pub(crate) peak_memory: u64,
    pub(crate) import_lines: HashMap<String, Vec<u32>>,
    pub(crate) modules: Vec<PathBuf>,
}

impl Report {
    /// `stopped` is the supervisor's reason for ending the run, and `exit` the process's status.
    pub(crate) fn read(events: &str, stopped: Option<End>, exit: i32) -> Self {
        let died = match exit {
            ..0 => format!("died of signal {}", exit.unsigned_abs()),
            _ => format!("exited with status {exit} before the end"),
        };
        let mut report = Self {
            end: End::Crashed(died),
            collected: Vec::new(),
            broken: Vec::new(),
            results: Vec::new(),
            running: None,
            output: String::new(),
            elapsed: Duration::ZERO,
            peak_memory: 0,
            import_lines: HashMap::new(),
            modules: Vec::new(),
        };
        // A run that is killed may leave half a line.
        for event in events.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            report.apply(event);
        }
        report.end = stopped.unwrap_or(report.end);
        report
    }

    fn apply(&mut self, event: Event) {
        match event {
            Event::Imported { lines } => self.import_lines = lines,
            Event::Collected { ids, broken } => (self.collected, self.broken) = (ids, broken),
            Event::Started { id } => self.running = Some(id),
            Event::Result(result) => {
                self.running = None;
                self.results.push(result);
            }
            Event::Modules { files } => self.modules = files,
            Event::Finished { status } => {
                // pytest's codes: all passed, some failed, none collected.
                self.end = match status {
                    0 | 1 | 5 if self.running.is_none() => End::Finished,
                    3 => End::Crashed("broke pytest itself".to_owned()),
                    4 => End::Crashed("was refused for its paths, its options or a conftest.py".to_owned()),
                    _ => End::Crashed("was interrupted".to_owned()),
                };
            }
        }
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
