//! What is asked of the runs in a scratch copy.

use std::sync::Arc;
use std::time::Instant;

use rtp_core::Cancel;
use rtp_process::Limits;
use serde::Serialize;

/// How every run in a copy is started and followed.
#[derive(Clone, Default)]
pub struct CopyOptions {
    /// Words to put before each command: a sandbox that passes on the environment, standard input and standard output.
    pub wrap: Vec<String>,
    /// Further arguments for the runner.
    pub arguments: Vec<String>,
    /// Starts a new interpreter for each run even where the platform can fork.
    pub spawns: bool,
    /// Stops the current run, with [`Error::Cancelled`](rtp_process::Error::Cancelled).
    pub cancel: Cancel,
    /// Stops it in the same way at this time.
    pub deadline: Option<Instant>,
    /// Is called during each run, with how many of its tests have finished and how many it has.
    pub progress: Option<Arc<dyn Fn(usize, usize) + Send + Sync>>,
}

impl CopyOptions {
    pub(crate) fn report_progress(&self, finished: usize, all: usize) {
        if let Some(progress) = &self.progress {
            progress(finished, all);
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// What one run is to do.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Request<'a> {
    pub(crate) limits: Limits,
    pub(crate) tests: Option<&'a [&'a str]>,
    pub(crate) known: &'a [String],
    pub(crate) in_suite_order: bool,
    pub(crate) fail_fast: bool,
}

impl<'a> Request<'a> {
    /// Every test, in the runner's order.
    pub fn new(limits: Limits) -> Self {
        Self { limits, tests: None, known: &[], in_suite_order: false, fail_fast: false }
    }

    /// Only `tests`, in this order. Altered code can rename a parametrized case; then the cases of
    /// that test that are not among `known` run in its place.
    pub fn only(self, tests: &'a [&'a str], known: &'a [String]) -> Self {
        Self { tests: Some(tests), known, ..self }
    }

    /// Runs the tests that [`only`](Self::only) names in the runner's order, and describes them in the report's collection.
    pub fn in_suite_order(self) -> Self {
        Self { in_suite_order: true, ..self }
    }

    /// Stops at the first failure.
    pub fn fail_fast(self) -> Self {
        Self { fail_fast: true, ..self }
    }
}
