//! Tries the mutants of one change, each until the first test fails.

pub(crate) mod event;
pub(crate) mod findings;
pub(crate) mod kept;
mod recorded;
mod round;
mod stryker;
pub(crate) mod subject;
mod trial;

use std::time::{Duration, Instant};

use rtp_core::{Change, Scorer, Snapshot, TestId};
use rtp_eval::Outcome;
use rtp_languages::copy::Environments;
use rtp_trace::Records;

use self::event::{CampaignEvent, Listener};
use self::findings::{Findings, Verdict};
use self::kept::KeptVerdicts;
use self::round::Rounds;
use self::subject::Subject;
use crate::error::{Error, Result};
use crate::mutant::Mutant;
use crate::options::Options;
use crate::sources;

/// The mutants of one change, to be tried in copies of the project.
pub struct Campaign<'a> {
    change: &'a Change,
    snapshot: &'a Snapshot,
    options: &'a Options,
    subject: Subject,
    mutants: Vec<Mutant>,
    all_tests: bool,
    records: Option<Records>,
    kept: Option<&'a KeptVerdicts>,
    budget: Option<Duration>,
}

impl<'a> Campaign<'a> {
    /// Makes the mutants. `subject` is the project on the new side of `change`.
    pub fn new(subject: Subject, change: &'a Change, snapshot: &'a Snapshot, options: &'a Options) -> Result<Self> {
        let mutants = subject.mutants(change, snapshot, options)?;
        Ok(Self {
            change,
            snapshot,
            options,
            subject,
            mutants,
            all_tests: false,
            records: None,
            kept: None,
            budget: None,
        })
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

    /// Takes over the verdicts that still hold. The subject must be the files on disk, in their own environment.
    pub fn with_kept(self, kept: Option<&'a KeptVerdicts>) -> Self {
        Self { kept, ..self }
    }

    /// Stops [`run`](Self::run) after this time. The mutants that are not decided by then are [`Outcome::Untested`].
    pub fn with_budget(self, budget: Option<Duration>) -> Self {
        Self { budget, ..self }
    }

    /// The mutants, by file and then by position.
    pub fn mutants(&self) -> &[Mutant] {
        &self.mutants
    }

    /// Tries every mutant against the tests of its [group of languages](rtp_languages::Languages::groups), in the order
    /// that `scorer` gives them as far as their shared fixtures and order constraints allow. The scorer must have been
    /// prepared for the snapshot.
    pub fn run(&self, environments: &Environments, scorer: &dyn Scorer, listener: Listener<'_>) -> Result<Findings> {
        let (mut findings, mut first_started) = (Findings::default(), None);
        for languages in self.options.languages.groups() {
            if self.mutants.iter().any(|mutant| languages.of_file(mutant.path()).is_some()) {
                let options = Options { languages, ..self.options.clone() };
                findings.add(self.run_group(&options, environments, scorer, listener, &mut first_started)?);
            }
        }
        Ok(findings)
    }

    /// The budget counts from `first_started`, which is when the first group had its environment.
    fn run_group(
        &self,
        options: &Options,
        environments: &Environments,
        scorer: &dyn Scorer,
        listener: Listener<'_>,
        first_started: &mut Option<Instant>,
    ) -> Result<Findings> {
        // The copy is taken once, so that the user can go on editing. The mutants must fit it.
        let (original, environment) = self.subject.prepare(&options.languages, environments)?;
        let read = |path: &str| sources::read_plain_file(original.root(), path);
        let mutants = sources::mutants(self.change, self.snapshot, options, read)?;
        let (sources, started) = (sources::paths_of(&mutants), Instant::now());
        let deadline = self.budget.and_then(|budget| first_started.get_or_insert(started).checked_add(budget));
        let new_runner = |_| environment.runner(original.duplicate()?, &sources, &options.runner_options(deadline));
        let carried = |mutant| self.kept?.certain(mutant, self.all_tests);
        let verdicts =
            Vec::from_iter(mutants.iter().map(|it| carried(it).unwrap_or(Verdict::new(it, Outcome::Untested))));
        verdicts
            .iter()
            .filter(|verdict| verdict.is_carried)
            .for_each(|verdict| listener(CampaignEvent::Decided(verdict)));
        let undecided = Vec::from_iter((0..mutants.len()).filter(|&position| !verdicts[position].is_carried));
        if undecided.is_empty() {
            return Ok(Findings { verdicts, ..Findings::default() });
        }
        let jobs = options.jobs.min(undecided.len()).max(1);
        let mut rounds = Rounds {
            change: self.change,
            snapshot: self.snapshot,
            options,
            scorer,
            listener,
            sources: &sources,
            all_tests: self.all_tests,
            kept: self.kept,
            runners: (0..jobs).map(new_runner).collect::<Result<_, _>>()?,
            have_collected: false,
            findings: Findings { verdicts, ..Findings::default() },
            undecided,
        };
        rounds.findings.times.copying = started.elapsed();

        match self.run_rounds(&mut rounds) {
            // The runners stop either for the caller or for the budget.
            Err(Error::Run(rtp_process::Error::Cancelled))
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
        let (languages, mut likely) = (&rounds.options.languages, Vec::new());
        if let Some(records) = self.records.as_ref().filter(|_| languages.record_lines()) {
            likely = recorded::likely_killers(records, self.snapshot, self.change, &self.options.cancel)?;
            likely.retain(|id| languages.of_file(TestId::new(id).path()).is_some());
        }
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
