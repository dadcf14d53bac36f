//! Tries the mutants of one change, each until the first test fails.

pub(crate) mod event;
pub(crate) mod findings;
mod recorded;
mod round;
mod stryker;
pub(crate) mod subject;
mod trial;

use std::time::{Duration, Instant};

use rtp_core::{Change, Scorer, Snapshot};
use rtp_eval::Outcome;
use rtp_run::{Environment, Runner, Scratch};
use rtp_trace::Records;

use self::event::CampaignEvent;
use self::findings::{Findings, Verdict};
use self::round::Rounds;
use crate::error::{Error, Result};
use crate::mutant::Mutant;
use crate::options::Options;
use crate::sources;

/// The mutants of one change, and a copy of the project to try them on.
pub struct Campaign<'a> {
    change: &'a Change,
    snapshot: &'a Snapshot,
    options: &'a Options,
    /// Taken once, so that the user can go on editing.
    original: Scratch,
    mutants: Vec<Mutant>,
    all_tests: bool,
    records: Option<Records>,
    budget: Option<Duration>,
}

impl<'a> Campaign<'a> {
    /// Makes the mutants. `original` is a copy of the project on the new side of `change`.
    pub fn new(original: Scratch, change: &'a Change, snapshot: &'a Snapshot, options: &'a Options) -> Result<Self> {
        let mutants =
            sources::mutants(change, snapshot, options, |path| sources::read_plain_file(original.root(), path))?;
        Ok(Self { change, snapshot, options, original, mutants, all_tests: false, records: None, budget: None })
    }

    /// Also runs the tests that did not reach a mutant's line in the control run.
    pub fn with_all_tests(self, all_tests: bool) -> Self {
        Self { all_tests, ..self }
    }

    /// Starts with the tests that ran the changed functions in these recorded runs. The whole suite runs only if
    /// those leave a mutant unnoticed, so an old record costs time and never changes a verdict to survived.
    pub fn with_records(self, records: Records) -> Self {
        Self { records: Some(records), ..self }
    }

    /// Stops [`run`](Self::run) after this time. The mutants that are not decided by then are [`Outcome::Untested`].
    pub fn with_budget(self, budget: Option<Duration>) -> Self {
        Self { budget, ..self }
    }

    /// The mutants, by file and then by position.
    pub fn mutants(&self) -> &[Mutant] {
        &self.mutants
    }

    /// Tries every mutant against the tests, in the order that `scorer` gives them as far as their shared fixtures
    /// and order constraints allow. The scorer must have been prepared for the snapshot.
    pub fn run(
        &self,
        environment: &Environment,
        scorer: &dyn Scorer,
        listener: &(dyn Fn(CampaignEvent<'_>) + Sync),
    ) -> Result<Findings> {
        if self.mutants.is_empty() {
            return Ok(Findings::default());
        }
        let started = Instant::now();
        let sources = sources::paths_of(&self.mutants);
        let runner_options = self.options.runner_options(self.budget.and_then(|budget| started.checked_add(budget)));
        let new_runner = |_| Runner::new(self.original.duplicate()?, &sources, environment, &runner_options);
        let jobs = self.options.jobs.clamp(1, self.mutants.len());
        let verdicts = self.mutants.iter().map(|mutant| Verdict::new(mutant, Outcome::Untested)).collect();
        let mut rounds = Rounds {
            change: self.change,
            snapshot: self.snapshot,
            options: self.options,
            scorer,
            listener,
            sources: &sources,
            all_tests: self.all_tests,
            runners: (0..jobs).map(new_runner).collect::<Result<_, _>>()?,
            have_collected: false,
            findings: Findings { verdicts, ..Findings::default() },
            undecided: (0..self.mutants.len()).collect(),
        };
        rounds.findings.times.copying = started.elapsed();

        match self.run_rounds(&mut rounds) {
            // The runners stop either for the caller or for the budget.
            Err(Error::Run(rtp_run::Error::Cancelled))
                if self.budget.is_some() && !self.options.cancel.is_cancelled() => {}
            other => other?,
        }
        let mut findings = rounds.findings;
        for position in rounds.undecided {
            let verdict = &mut findings.verdicts[position];
            *verdict = verdict.clone().untested("the budget was spent before all its tests had run".to_owned());
            listener(CampaignEvent::Decided(verdict));
        }
        Ok(findings)
    }

    fn run_rounds(&self, rounds: &mut Rounds<'_>) -> Result<()> {
        let likely = match &self.records {
            Some(records) => recorded::likely_killers(records, self.snapshot, self.change, &self.options.cancel)?,
            None => Vec::new(),
        };
        if !likely.is_empty() {
            let functions: Vec<&str> = likely.iter().map(String::as_str).collect();
            match rounds.run(Some(&functions)) {
                // These tests may be deselected, or pass only after others. The whole suite will tell.
                Err(Error::Control(_)) => {}
                other => other?,
            }
        }
        if rounds.undecided.is_empty() { Ok(()) } else { rounds.run(None) }
    }
}
