//! Statistics that describe a dataset whatever the scorer: the columns of the paper's Table 1.

use std::collections::HashSet;

use rtp_core::TestId;
use serde::Serialize;

use super::trial::Trial;
use crate::metrics::{mean, median};

#[derive(Debug, Serialize)]
pub(super) struct Profile {
    commits: usize,
    unique_tests: f64,
    tests_per_run: f64,
    faults: usize,
    changed_lines: f64,
    test_lines: f64,
    median_test_ms: f64,
    failure_rate: f64,
}

impl Profile {
    pub(super) const HEADINGS: [&str; 8] = [
        "commits",
        "unique tests",
        "tests a run",
        "faults",
        "lines changed",
        "lines a test",
        "median test",
        "failure rate",
    ];

    pub(super) fn of(trials: &[Trial]) -> Self {
        let cases = || trials.iter().map(|trial| &trial.case);
        let runs = || cases().flat_map(|case| case.detected().map(move |fault| (case.tests().len() as f64, fault)));
        Self {
            commits: trials.len(),
            unique_tests: mean(cases().map(|case| functions(case.tests()) as f64)),
            tests_per_run: mean(runs().map(|(tests, _)| tests)),
            faults: runs().count(),
            changed_lines: mean(trials.iter().map(|trial| trial.sizes.changed_lines as f64)),
            test_lines: mean(trials.iter().filter_map(|trial| trial.sizes.test_lines)),
            median_test_ms: median(cases().flat_map(|case| case.milliseconds().iter().copied())),
            failure_rate: mean(runs().map(|(tests, fault)| fault.failed().len() as f64 / tests)),
        }
    }

    pub(super) fn cells(&self) -> [String; 8] {
        [
            self.commits.to_string(),
            format!("{:.0}", self.unique_tests),
            format!("{:.0}", self.tests_per_run),
            self.faults.to_string(),
            format!("{:.1}", self.changed_lines),
            format!("{:.1}", self.test_lines),
            format!("{:.1} ms", self.median_test_ms),
            format!("{:.1}%", self.failure_rate * 100.0),
        ]
    }
}

/// How many tests there are when the cases of a parametrized one count once.
fn functions(ids: &[String]) -> usize {
    ids.iter().map(|id| TestId::new(id).without_case()).collect::<HashSet<_>>().len()
}
