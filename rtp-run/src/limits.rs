//! How much time, memory and output a run may take.

use std::time::Duration;

use serde::Serialize;

use crate::{End, Report, TestResult};

const SLOWDOWN: f64 = 3.0;
const GIBIBYTE: u64 = 1 << 30;

/// The limits of one run. On Linux, time spent waiting for a processor does not count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limits {
    /// Seconds for the whole run.
    total: f64,
    /// Seconds without a test starting or ending.
    quiet: f64,
    memory: u64,
    output: u64,
}

impl Limits {
    /// For a control run, of which nothing is known: no test may take longer than `patience`.
    pub fn for_control(patience: Duration) -> Self {
        let quiet = patience.as_secs_f64();
        Self { total: 7.0 * 86_400.0, quiet, memory: u64::MAX, output: GIBIBYTE }
    }

    /// For altered code: a few times what `control` took, and at least `slack` more.
    pub fn after(control: &Report, slack: Duration) -> Self {
        let times = control.results().iter().map(TestResult::duration);
        let start_up = control.elapsed.saturating_sub(times.clone().sum());
        let longest = times.max().unwrap_or_default().max(start_up);
        let allow = |time: Duration| time.as_secs_f64() * SLOWDOWN + slack.as_secs_f64();
        Self {
            total: allow(control.elapsed) + slack.as_secs_f64(),
            quiet: allow(longest),
            memory: control.peak_memory.saturating_mul(2).saturating_add(GIBIBYTE),
            output: 64 << 20,
        }
    }

    /// Limits the resident memory of all the run's processes together.
    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Limits what one test may print.
    pub fn with_output(self, bytes: u64) -> Self {
        Self { output: bytes, ..self }
    }

    /// For a run in the user's checkout, where at most each test's time is limited.
    pub(crate) fn for_each_test(timeout: Option<Duration>) -> Self {
        let quiet = timeout.map_or(f64::INFINITY, |timeout| timeout.as_secs_f64());
        Self { total: f64::INFINITY, quiet, memory: u64::MAX, output: u64::MAX }
    }

    /// The limit that a run has broken which has taken `total`, the last `quiet` of it without news.
    pub(crate) fn broken_by(&self, total: Duration, quiet: Duration, memory: u64, output: u64) -> Option<End> {
        let is_late = total.as_secs_f64() > self.total || quiet.as_secs_f64() > self.quiet;
        let limits =
            [(is_late, End::TimedOut), (memory > self.memory, End::OutOfMemory), (output > self.output, End::Flooded)];
        limits.into_iter().find_map(|(is_broken, end)| is_broken.then_some(end))
    }

    /// When to give up on the supervisor, which should have ended the run long before.
    pub(crate) fn backstop(&self) -> Duration {
        Duration::try_from_secs_f64(self.total * 20.0 + 60.0).unwrap_or(Duration::MAX)
    }
}
