//! Tries the mutants of one change, each until the first test fails.

mod stryker;
mod trial;

use std::time::{Duration, Instant};

use rtp_core::{Change, Query, Ranking, Scorer, Snapshot};
use rtp_eval::Outcome;
use rtp_run::{Coverage, End, Environment, Limits, Report, Request, Runner, Scratch};

use self::trial::Trials;
use crate::control::Control;
use crate::options::paths_of;
use crate::{Error, LeftOut, Mutant, Options, Result, pool};

/// What became of one mutant.
#[derive(Clone, Debug)]
pub struct Verdict {
    mutant: Mutant,
    outcome: Outcome,
    killer: Option<String>,
    detail: String,
    tests_run: usize,
    duration: Duration,
}

impl Verdict {
    /// The mutant.
    pub fn mutant(&self) -> &Mutant {
        &self.mutant
    }

    /// Whether the tests noticed it, and how.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The test that failed, if it was killed.
    pub fn killer(&self) -> Option<&str> {
        self.killer.as_deref()
    }

    /// One line on the failure, hang or crash.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// How many tests ran. A survivor with none is on a line that no test reaches.
    pub fn tests_run(&self) -> usize {
        self.tests_run
    }
}

/// The results of a campaign.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    verdicts: Vec<Verdict>,
    left_out: Vec<LeftOut>,
    /// The time taken by making the workers' copies, by the control runs, and by the mutants.
    phases: [Duration; 3],
}

impl Findings {
    /// One verdict for each mutant, by file and then by position.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// The tests that were not used, because they did not always pass without a mutant.
    pub fn left_out(&self) -> &[LeftOut] {
        &self.left_out
    }

    /// How many mutants had this outcome.
    pub fn count(&self, outcome: Outcome) -> usize {
        self.verdicts.iter().filter(|verdict| verdict.outcome == outcome).count()
    }
}

/// How far a campaign has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum CampaignEvent<'a> {
    /// The control runs are over, and this many tests passed them.
    Controlled(usize),
    /// A mutant has been decided.
    Decided(&'a Verdict),
}

/// The mutants of one change, and a copy of the project to try them on.
pub struct Campaign<'a> {
    change: &'a Change,
    snapshot: &'a Snapshot,
    options: &'a Options,
    /// Taken once, so that the user can go on editing.
    original: Scratch,
    mutants: Vec<Mutant>,
    all_tests: bool,
}

impl<'a> Campaign<'a> {
    /// Makes the mutants. `original` is a copy of the project on the new side of `change`.
    pub fn new(original: Scratch, change: &'a Change, snapshot: &'a Snapshot, options: &'a Options) -> Result<Self> {
        let mutants = options.mutants(change, snapshot, |path| {
            // A link's target is mutated under its own name, if it is the project's.
            let path = original.root().join(path);
            let is_plain = path.symlink_metadata().is_ok_and(|about| about.is_file());
            if is_plain { std::fs::read(&path).map_err(Error::at(&path)) } else { Ok(Vec::new()) }
        })?;
        Ok(Self { change, snapshot, options, original, mutants, all_tests: false })
    }

    /// Also runs the tests that did not reach a mutant's line in the control run.
    pub fn with_all_tests(self, all_tests: bool) -> Self {
        Self { all_tests, ..self }
    }

    /// The mutants, by file and then by position.
    pub fn mutants(&self) -> &[Mutant] {
        &self.mutants
    }

    /// Tries every mutant against the tests, in the order that `scorer` gives them. The scorer
    /// must have been prepared for the snapshot.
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
        let sources = paths_of(&self.mutants);
        let runner_options = self.options.runner_options();
        let new_runner = |_| Runner::new(self.original.duplicate()?, &sources, environment, &runner_options);
        let jobs = self.options.jobs.clamp(1, self.mutants.len());
        let mut runners = (0..jobs).map(new_runner).collect::<Result<Vec<_>, _>>()?;

        let copied = Instant::now();
        let (control, coverage, warm) = self.control(&mut runners, &sources)?;
        let controlled = Instant::now();
        listener(CampaignEvent::Controlled(control.trusted.len()));
        let candidates = self.snapshot.candidates_for(control.ids());
        let query = Query::new(self.snapshot, self.change, &candidates);
        let ranking = Ranking::new(scorer, &query.with_cancel(&self.options.cancel))?;
        let order = ranking.entries().iter().map(|entry| &control.trusted[entry.index()]).collect();

        let trials = Trials {
            control: &control,
            coverage: &coverage,
            order,
            all_tests: self.all_tests,
            limits: Limits::after(&control.report, self.options.slack),
            warm_limits: warm.map(|report| Limits::after(&report, self.options.slack)),
            confirmed: Default::default(),
        };
        let verdicts = pool::share(&mut runners, &self.mutants, |runner, mutant| {
            let started = Instant::now();
            let mut verdict = trials.decide(runner, mutant)?;
            verdict.duration = started.elapsed();
            listener(CampaignEvent::Decided(&verdict));
            Ok(verdict)
        })?;
        let phases = [copied - started, controlled - copied, controlled.elapsed()];
        Ok(Findings { verdicts, left_out: control.left_out.clone(), phases })
    }

    /// The control runs. The last result is the run that sets the limits for collected suites, if
    /// those can be used.
    fn control(&self, runners: &mut [Runner], sources: &[&str]) -> Result<(Control, Coverage, Option<Report>)> {
        let options = self.options;
        let request = Request::new(Limits::for_control(options.patience));
        // The last worker repeats the run meanwhile, as a fork of a collected suite. That also
        // shows up tests that cannot run beside another suite.
        let last = runners.len() - 1;
        let mut parts = pool::each(runners, |index, runner| {
            let first = (index == 0).then(|| Control::run(runner, sources, options, true));
            let first = first.transpose()?;
            runner.scratch().reset()?;
            runner.collect(sources)?;
            if index != last || options.control_runs < 2 {
                return Ok((first, None));
            }
            let repeat = match &first {
                Some((control, _)) => runner.run_collected(&request.only(&control.ids(), &control.known), None)?,
                None => runner.run_collected(&request, None)?,
            };
            Ok((first, repeat))
        })?;
        let repeat = parts[last].1.take();
        let Some((mut control, Some(spool))) = parts[0].0.take() else {
            unreachable!("the first worker records a control run");
        };
        let coverage = Coverage::read(&control.report, &spool)?;

        let runner = &mut runners[last];
        let whole = repeat.clone().filter(|repeat| *repeat.end() == End::Finished);
        let mut runs = 1 + usize::from(whole.is_some());
        let mut warm = Some(whole.unwrap_or_else(|| control.report.clone()));
        let mut doubts = repeat.map_or(Vec::new(), |repeat| control.doubts(&repeat));
        if !doubts.is_empty() {
            // A test that fails in every fork and in no plain run is upset by the fork, not flaky.
            runner.scratch().reset()?;
            let again = runner.run_collected(&request.only(&control.ids(), &control.known), None)?;
            let again = again.map_or(doubts.clone(), |again| control.doubts(&again));
            control.repeat(runner, options)?;
            let trusted = control.ids();
            let count = doubts.len();
            doubts.retain(|one| !trusted.contains(&one.id()) || again.iter().all(|o| o.id() != one.id()));
            warm = warm.filter(|_| doubts.len() == count);
            control.distrust(doubts)?;
            runs += 1;
        }
        for _ in runs..options.control_runs {
            control.repeat(runner, options)?;
        }
        Ok((control, coverage, warm))
    }
}
