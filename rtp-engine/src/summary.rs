//! How a run ended, and what it left out.

use std::path::Path;

use rtp_process::Measured;
use rtp_trace::ShardRun;

use crate::{Caveat, Progress, Subset, UnclearedTests};

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// Every test had its turn.
    Complete,
    /// As many tests failed as were allowed to.
    MaxFailures,
    /// As many tests ran as were asked for.
    Top,
    /// No further test fitted in the time.
    Budget,
    /// The tests that the confidence level needs have run.
    Confidence,
    /// The run was cancelled.
    Cancelled,
    /// The project's own code stopped the run, for this reason. That is a failure.
    Aborted(String),
    /// The runner refused its arguments or settings, with this message.
    Refused(String),
    /// The runner broke down, with this message.
    Broken(String),
}

impl Ending {
    /// Its name in JSON.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::MaxFailures => "max-failures",
            Self::Top => "top",
            Self::Budget => "budget",
            Self::Confidence => "confidence",
            Self::Cancelled => "cancelled",
            Self::Aborted(_) => "aborted",
            Self::Refused(_) => "refused",
            Self::Broken(_) => "broken",
        }
    }

    /// What went wrong, if the run did not end as it was asked to.
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Aborted(reason) | Self::Refused(reason) | Self::Broken(reason) => Some(reason),
            _ => None,
        }
    }
}

/// A run that has ended.
#[derive(Debug)]
pub struct Summary {
    pub(crate) progress: Progress,
    pub(crate) ending: Ending,
    pub(crate) is_success: bool,
    pub(crate) is_whole: bool,
    pub(crate) subset: Option<Subset>,
    pub(crate) shard: Option<ShardRun>,
    pub(crate) unrelated_files: Vec<String>,
    pub(crate) uncleared_tests: Vec<UnclearedTests>,
    pub(crate) fallbacks: Vec<String>,
    pub(crate) left_out_languages: Vec<String>,
    pub(crate) measured: Measured,
}

impl Summary {
    /// The counts, the outcomes, and the tests that did not run.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Why the run ended.
    pub fn ending(&self) -> &Ending {
        &self.ending
    }

    /// What the confidence level chose, in a run that has one or is observed.
    pub fn subset(&self) -> Option<&Subset> {
        self.subset.as_ref()
    }

    /// The run's part of a suite that was dealt into shards.
    pub fn shard(&self) -> Option<&ShardRun> {
        self.shard.as_ref()
    }

    /// If a limit left tests out, the changed files that rtp cannot relate to any test. A test that would
    /// notice them may be among those left out.
    pub fn unrelated_files(&self) -> &[String] {
        &self.unrelated_files
    }

    /// The tests that a limit left out, and that recorded runs could not see well enough to clear.
    pub fn uncleared_tests(&self) -> &[UnclearedTests] {
        &self.uncleared_tests
    }

    /// What rtp had to do without, such as recorded durations for a budget.
    pub fn fallbacks(&self) -> &[String] {
        &self.fallbacks
    }

    /// In sentences, what the run cannot vouch for because of the tests that it left out.
    pub fn caveats(&self) -> Vec<Caveat> {
        let files =
            Caveat::languages(&self.left_out_languages).into_iter().chain(Caveat::unrelated(&self.unrelated_files));
        files.chain(self.uncleared_tests.iter().map(|tests| Caveat::uncleared(tests.reason(), tests.ids()))).collect()
    }

    /// The languages that seem to have tests in the project, and that were left out without the user saying so.
    pub fn left_out_languages(&self) -> &[String] {
        &self.left_out_languages
    }

    /// What a run [in a copy](crate::RunOptions::in_copy) took, and how it ended, as far as its runners have said.
    pub fn measured(&self) -> &Measured {
        &self.measured
    }

    /// With no limit, whether the project's own commands passed. Otherwise, whether at least one test ran, none
    /// failed, and the run ended as it was asked to.
    pub fn is_success(&self) -> bool {
        self.is_success
    }

    /// Whether no limit chose, ordered or stopped the tests, so that the verdict is that of the project's own commands.
    pub fn is_plain(&self) -> bool {
        self.is_whole && self.progress.carried().is_empty()
    }

    /// Whether every test has run as in a plain run, or else has a result that carries over.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// Writes the run as JUnit XML. The tests that did not run are in it as skipped.
    pub fn write_junit(&self, path: &Path) -> std::io::Result<()> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(path, crate::junit::report(&self.progress))
    }
}
