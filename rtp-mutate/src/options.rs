//! What a campaign over one change and a study of a history have in common.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rtp_core::Cancel;
use rtp_languages::Languages;
use rtp_languages::copy::CopyOptions;

use crate::operator::{Operator, basic_operators};

/// Which mutants are made, and how their tests are run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The operators; by default the four basic ones.
    pub operators: Vec<Arc<dyn Operator>>,
    /// Patterns of further files to leave alone, relative to the project's root.
    pub exclude: Vec<String>,
    /// How many suites run at once.
    pub jobs: usize,
    /// How often the unaltered code is run. It takes two to notice a flaky test. After the first
    /// run, a campaign repeats only the tests that reach a mutant.
    pub control_runs: usize,
    /// How long one test may take in a control run.
    pub patience: Duration,
    /// What a mutant's run may take beyond three times the control run's time.
    pub slack: Duration,
    /// How the tests are started.
    pub runner: CopyOptions,
    /// The languages to mutate. Those of a [`Study`](crate::Study) must be one [group](Languages::groups).
    pub languages: Languages,
    /// Stops the work.
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            operators: basic_operators(),
            exclude: Vec::new(),
            jobs: 1,
            control_runs: 2,
            patience: Duration::from_secs(600),
            slack: Duration::from_secs(2),
            runner: CopyOptions::default(),
            languages: Languages::default(),
            cancel: Cancel::new(),
        }
    }
}

impl Options {
    /// Runners with these options stop when the work is cancelled, or at `deadline`.
    pub(crate) fn runner_options(&self, deadline: Option<Instant>) -> CopyOptions {
        CopyOptions { cancel: self.cancel.clone(), deadline, ..self.runner.clone() }
    }
}
