//! What a run is asked to do, and its limits.

use std::path::PathBuf;
use std::time::Duration;

use rtp_core::schedule::Keep;
use rtp_process::Limits;

use crate::Shard;
use crate::asked::Asked;

/// The confidence of an observed run that names none.
const DEFAULT_CONFIDENCE: f64 = 0.95;

/// The limits and choices of one run. By default every test runs.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub(crate) affected: bool,
    pub(crate) max_failures: Option<usize>,
    pub(crate) top: Option<usize>,
    pub(crate) budget: Option<Duration>,
    pub(crate) confidence: Option<f64>,
    pub(crate) observes: bool,
    pub(crate) shard: Option<Shard>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) workers: Option<usize>,
    pub(crate) keep: Option<Keep>,
    pub(crate) records_coverage: bool,
    pub(crate) explains_failures: bool,
    pub(crate) only: Option<Asked>,
    pub(crate) paths: Option<Asked>,
    /// Set if the run is in a scratch copy.
    pub(crate) limits_in_copy: Option<Limits>,
    pub(crate) spool: Option<PathBuf>,
    pub(crate) expects_to_fit: bool,
    pub(crate) first: Vec<String>,
}

impl RunOptions {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs only the tests that have no kept pass for today's inputs, and keeps the passes of those.
    pub fn with_affected(self, affected: bool) -> Self {
        Self { affected, ..self }
    }

    /// Stops once this many tests have failed.
    pub fn with_max_failures(self, count: usize) -> Self {
        Self { max_failures: Some(count.max(1)), ..self }
    }

    /// Runs only the best `count` tests, counting each case and each test that they depend on.
    pub fn with_top(self, count: usize) -> Self {
        Self { top: Some(count.max(1)), ..self }
    }

    /// Runs only the best tests that fit in this time, and at least one. A test that has started is not cut short.
    pub fn with_budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Runs only the tests that it takes to catch a failing change with this probability, such as 0.95.
    pub fn with_confidence(self, confidence: f64) -> Self {
        Self { confidence: Some(confidence), ..self }
    }

    /// Runs every test, and records what the confidence level, by default 0.95, would have saved and missed.
    pub fn with_observing(self, observes: bool) -> Self {
        Self { observes, ..self }
    }

    /// Runs only this shard's tests. The other limits then apply within it.
    pub fn with_shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Ends a test that takes longer than this, counts it as a failure, and goes on with the rest.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Lets the runner use this many processes.
    pub fn with_workers(self, count: usize) -> Self {
        Self { workers: Some(count.max(1)), ..self }
    }

    /// Keeps the tests of each file or class together and in their order.
    pub fn with_keep(self, keep: Keep) -> Self {
        Self { keep: Some(keep), ..self }
    }

    /// Also records which lines each test runs, and keeps its pass. Outcomes and durations are always recorded.
    pub fn with_coverage(self, records_coverage: bool) -> Self {
        Self { records_coverage, ..self }
    }

    /// Gives each [`Failure`](crate::Failure) the reasons why its test was chosen, which takes one more ranking.
    pub fn with_reasons(self, explains_failures: bool) -> Self {
        Self { explains_failures, ..self }
    }

    /// Runs only these tests, classes or files, in this order and in one batch.
    pub fn with_only(self, ids: Vec<String>) -> Self {
        Self { only: Some(Asked::new(ids)), ..self }
    }

    /// Takes only the tests in these files and folders for the suite. No other test counts as left out.
    pub fn with_paths(self, paths: Vec<String>) -> Self {
        Self { paths: Some(Asked::new(paths)), ..self }
    }

    /// Makes it a run of altered code in a scratch copy, within these limits. It has no lead, and is not recorded.
    pub fn in_copy(self, limits: Limits) -> Self {
        Self { limits_in_copy: Some(limits), timeout: limits.for_one_test(), ..self }
    }

    /// For a run [in a copy](Self::in_copy), of which nothing is stored: has the lines that ran written to this folder.
    pub fn spooling_to(self, folder: PathBuf) -> Self {
        Self { spool: Some(folder), records_coverage: true, ..self }
    }

    /// Takes a suite that was never timed to fit in the budget, so that it gets its plain run.
    pub fn expecting_to_fit(self) -> Self {
        Self { expects_to_fit: true, ..self }
    }

    /// Runs these tests before all others, whatever their rank.
    pub fn with_first(self, ids: Vec<String>) -> Self {
        Self { first: ids, ..self }
    }

    /// Whether results carry over. A test that is asked for by name runs, and so does every test of an observed run.
    pub fn carries(&self) -> bool {
        self.affected && self.only.is_none() && !self.observes
    }

    /// The level that chooses a subset, or that is observed.
    pub(crate) fn confidence_level(&self) -> Option<f64> {
        self.confidence.or(self.observes.then_some(DEFAULT_CONFIDENCE))
    }

    /// Whether the tests to run can be chosen only from all that the runner has.
    pub(crate) fn needs_whole_collection(&self) -> bool {
        self.only.is_none() && (self.confidence.is_some() || self.observes || self.shard.is_some())
    }

    /// Whether a shard or a confidence level leaves tests out.
    pub(crate) fn is_share(&self) -> bool {
        self.shard.is_some() || (self.confidence.is_some() && !self.observes)
    }

    /// Whether a limit chooses and orders the tests. A budget does not if the whole suite fits in it.
    pub(crate) fn is_ranked(&self, suite_time: impl FnOnce() -> Option<Duration>) -> bool {
        let is_tight = |budget| suite_time().map_or(!self.expects_to_fit, |time| time > budget);
        self.top.is_some() || self.only.is_some() || self.is_share() || self.budget.is_some_and(is_tight)
    }
}
