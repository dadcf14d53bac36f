//! How much time, memory and output a run may take.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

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

    /// For altered code: a few times what a control run took, and at least `slack` more. `longest` is the longest that
    /// it went without a test starting or ending.
    pub fn after(control: &Measured, longest: Duration, slack: Duration) -> Self {
        let allow = |time: Duration| time.as_secs_f64() * SLOWDOWN + slack.as_secs_f64();
        Self {
            total: allow(control.testing) + slack.as_secs_f64(),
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
    pub fn for_each_test(timeout: Option<Duration>) -> Self {
        let quiet = timeout.map_or(f64::INFINITY, |timeout| timeout.as_secs_f64());
        Self { total: f64::INFINITY, quiet, memory: u64::MAX, output: u64::MAX }
    }

    /// How long one test may take.
    pub fn for_one_test(&self) -> Option<Duration> {
        Duration::try_from_secs_f64(self.quiet).ok()
    }

    /// The limit that a run has broken which has taken `total`, the last `quiet` of it without news.
    pub fn broken_by(&self, total: Duration, quiet: Duration, memory: u64, output: u64) -> Option<End> {
        let is_late = total.as_secs_f64() > self.total || quiet.as_secs_f64() > self.quiet;
        let limits =
            [(is_late, End::TimedOut), (memory > self.memory, End::OutOfMemory), (output > self.output, End::Flooded)];
        limits.into_iter().find_map(|(is_broken, end)| is_broken.then_some(end))
    }

    /// When to give up on the supervisor, which should have ended the run long before.
    pub fn backstop(&self) -> Duration {
        Duration::try_from_secs_f64(self.total * 20.0 + 60.0).unwrap_or(Duration::MAX)
    }
}

/// How a run came to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// The runner went through the tests, or stopped at a failure as it was asked to.
    #[default]
    Finished,
    /// It took too long, or one test did.
    TimedOut,
    /// It used too much memory.
    OutOfMemory,
    /// It printed too much.
    Flooded,
    /// The process died or the runner gave up; the text says how.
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

/// What a run in a scratch copy took, and how it ended.
#[derive(Clone, Debug, Default)]
pub struct Measured {
    /// How it ended.
    pub end: End,
    /// The test that was running, if it was cut short.
    pub running: Option<String>,
    /// The last lines that it printed, for explaining a broken run.
    pub output: String,
    /// Its time, without any building.
    pub testing: Duration,
    /// The most bytes of memory that its processes held together.
    pub peak_memory: u64,
}
