//! What rtp's own reporter inside a runner says, one JSON object a line.

use std::time::Duration;

use rtp_engine::{Failure, Outcome};
use rtp_run::toolchain::Job;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Event {
    /// `alive` when a file begins, `test` when one ends, `broken` for a failure outside any test, and `done`.
    pub event: String,
    pub file: Option<String>,
    /// The names that lead to the test.
    pub names: Vec<String>,
    pub line: Option<u32>,
    /// `passed`, `failed` or `skipped`.
    pub outcome: String,
    pub seconds: f64,
    pub message: String,
    pub details: String,
}

impl Event {
    pub fn parse(line: &str) -> Option<Self> {
        serde_json::from_str(line).ok()
    }

    pub fn is_failure(&self) -> bool {
        self.event == "broken" || self.outcome == "failed"
    }

    /// Paths in its details may be relative to `folder`.
    pub fn failure(&self, id: &str, folder: &str, job: &Job<'_>) -> Failure {
        job.failure(id, &self.message, &self.details, folder)
    }

    /// Reports the end of the test `id`.
    pub fn report(&self, id: &str, folder: &str, job: &mut Job<'_>) {
        let duration = Duration::try_from_secs_f64(self.seconds).unwrap_or_default();
        match &*self.outcome {
            "failed" => job.failed(self.failure(id, folder, job), duration),
            "passed" => job.finished(id, Outcome::Passed, duration),
            // A runner that stops at a failure calls the rest skipped.
            _ if job.failures_left() == Some(0) => {}
            _ => job.finished(id, Outcome::Skipped, duration),
        }
    }
}
