//! What became of a test.

use std::time::Duration;

/// How a test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It passed.
    Passed,
    /// It failed, or its set-up or teardown did.
    Failed,
    /// It was skipped, or failed as expected.
    Skipped,
    /// It ended its process.
    Crashed,
    /// It took longer than the time-out.
    TimedOut,
}

impl Outcome {
    /// Whether it makes the run fail.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Skipped)
    }

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed-out",
        }
    }

    /// Whether it took its process down, by a crash or a time-out.
    pub fn ended_its_process(self) -> bool {
        matches!(self, Self::Crashed | Self::TimedOut)
    }
}

/// A test that has ended.
#[derive(Clone, Debug)]
pub struct TestOutcome {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
    pub(crate) duration: Duration,
    pub(crate) is_cached: bool,
}

impl TestOutcome {
    /// The test's id, with its case.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Its time, with set-up and teardown.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Whether it did not run, and the runner took its outcome from a cache of its own.
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }
}

fn without_colours(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// The account of a test that failed, or of a file that could not be collected.
#[derive(Clone, Debug)]
pub struct Failure {
    id: String,
    message: String,
    details: String,
    frames: Vec<(String, u32)>,
    comparison: Option<(String, String)>,
    pub(crate) reasons: Vec<String>,
}

impl Failure {
    /// `message` says in a line or a few what went wrong.
    pub fn new(id: impl Into<String>, message: impl Into<String>) -> Self {
        let message = without_colours(&message.into());
        let details = message.clone();
        Self { id: id.into(), details, message, frames: Vec::new(), comparison: None, reasons: Vec::new() }
    }

    /// Adds the runner's whole report.
    pub fn with_details(self, details: impl Into<String>) -> Self {
        Self { details: without_colours(&details.into()), ..self }
    }

    /// Adds the traceback's paths and lines inside the project, outermost first.
    pub fn with_frames(self, frames: Vec<(String, u32)>) -> Self {
        Self { frames, ..self }
    }

    /// Adds the expected and the actual value of the assertion that failed.
    pub fn with_comparison(self, comparison: Option<(String, String)>) -> Self {
        Self { comparison, ..self }
    }

    /// The expected and the actual value, if the runner has kept them.
    pub fn comparison(&self) -> Option<&(String, String)> {
        self.comparison.as_ref()
    }

    /// The id of the test or file.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What went wrong, without the traceback.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The runner's whole report, with what the test printed.
    pub fn details(&self) -> &str {
        &self.details
    }

    /// The traceback's paths and lines inside the project, outermost first.
    pub fn frames(&self) -> &[(String, u32)] {
        &self.frames
    }

    /// Why the test ranked where it did, if [reasons](crate::RunOptions::with_reasons) were asked for.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }
}
