//! One round of a campaign: control runs of some or all tests, then the undecided mutants against those tests.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use rtp_core::{Change, Query, Ranking, Scorer, Snapshot};
use rtp_languages::copy::{CopyRunner, Coverage, Report, TestResult};

use super::event::{CampaignEvent, Listener};
use super::findings::{Findings, Verdict};
use super::kept::KeptVerdicts;
use super::trial::Trials;
use crate::control::baseline::{Control, Scope};
use crate::control::order::TestOrder;
use crate::control::repeat::Start;
use crate::control::unusable::UnusableTests;
use crate::error::Result;
use crate::mutant::Mutant;
use crate::options::Options;
use crate::pool;

/// What the rounds of one campaign share.
pub(super) struct Rounds<'a> {
    pub(super) change: &'a Change,
    pub(super) snapshot: &'a Snapshot,
    pub(super) options: &'a Options,
    pub(super) scorer: &'a dyn Scorer,
    pub(super) listener: Listener<'a>,
    pub(super) sources: &'a [&'a str],
    pub(super) all_tests: bool,
    pub(super) kept: Option<&'a KeptVerdicts>,
    pub(super) runners: Vec<Box<dyn CopyRunner>>,
    /// Whether the runners have collected the suite.
    pub(super) have_collected: bool,
    /// What is known so far. A mutant counts as untested until a round decides it.
    pub(super) findings: Findings,
    /// The positions of the mutants that no round has decided.
    pub(super) undecided: Vec<usize>,
}

/// What the further control runs showed.
struct Repeated {
    tests: Vec<String>,
    start: Start,
    /// A run in which all of `tests` passed.
    report: Option<Report>,
}

impl Rounds<'_> {
    /// Tries the undecided mutants against these test functions, or against the whole suite. Only the whole suite
    /// decides a mutant that no test notices. What was decided before an error is kept.
    pub(super) fn run(&mut self, functions: Option<&[&str]>) -> Result<()> {
        let started = Instant::now();
        let controlled = self.control(functions);
        self.findings.times.control += started.elapsed();
        let (control, coverage, repeated) = controlled?;
        (self.listener)(CampaignEvent::Controlled(control.trusted.len()));
        self.findings.left_out.clone_from(&control.left_out);

        let limits_after = |report: &Report| report.limits(self.options.slack);
        let repeated_tests = || repeated.tests.iter().map(String::as_str).collect();
        let trials = Trials {
            control: &control,
            coverage: &coverage,
            unusable: UnusableTests {
                left_out: &control.left_out,
                snapshot: self.snapshot,
                report: &control.report,
                coverage: &coverage,
            },
            best_first: self.rank(&control)?,
            order: TestOrder::of(&control),
            all_tests: self.all_tests,
            kept: self.kept,
            start: repeated.start,
            limits: limits_after(&control.report),
            forked_limits: repeated.report.as_ref().map(|report| (limits_after(report), repeated_tests())),
            confirmed: Mutex::default(),
        };
        let started = Instant::now();
        let tried = self.try_mutants(&trials, functions.is_none());
        self.findings.times.mutants += started.elapsed();
        tried
    }

    fn control(&mut self, functions: Option<&[&str]>) -> Result<(Control, Coverage, Repeated)> {
        (self.listener)(CampaignEvent::Checking(functions.map(<[_]>::len)));
        let scope = Scope { sources: self.sources, functions, record: true };
        let (options, have_collected) = (self.options, self.have_collected);
        // The other workers collect while the first runs the tests.
        let collect = |runner: &mut Box<dyn CopyRunner>| -> Result<()> {
            runner.scratch().reset()?;
            if !have_collected {
                runner.collect(scope.sources)?;
            }
            Ok(())
        };
        let (first, others) = self.runners.split_at_mut(1);
        let (control, collected) = pool::both(
            || Control::run(&mut first[0], scope, options),
            || pool::each(others, |_, runner| collect(runner)),
        );
        let mut control = control?;
        collected?;
        collect(&mut first[0])?;
        self.have_collected = true;

        let coverage = control.coverage()?;
        let repeated = self.repeat(&mut control, &coverage)?;
        Ok((control, coverage, repeated))
    }

    /// Repeats the tests that ran an undecided mutant's statement. Any other test that fails with a mutant is
    /// repeated then, to confirm the kill.
    fn repeat(&mut self, control: &mut Control, coverage: &Coverage) -> Result<Repeated> {
        let mutants = self.undecided.iter().map(|&position| &self.findings.verdicts[position].mutant);
        let mut statements: Vec<&Mutant> = mutants.collect();
        statements.dedup_by(|a, b| a.path() == b.path() && a.statement == b.statement);
        let reaches: Vec<_> =
            statements.iter().map(|mutant| coverage.reach(mutant.path(), &mutant.statement)).collect();

        let mut repeated = Repeated { tests: Vec::new(), start: Start::Forked, report: None };
        for _ in 1..self.options.control_runs {
            let mut needed = control.ids();
            needed.retain(|id| reaches.iter().any(|reaches| reaches(id)));
            repeated.tests = TestOrder::of(control).as_collected(&needed)?.into_iter().map(str::to_owned).collect();
            if repeated.tests.is_empty() {
                break;
            }
            (self.listener)(CampaignEvent::Repeating(repeated.tests.len()));
            let tests: Vec<&str> = repeated.tests.iter().map(String::as_str).collect();
            (repeated.start, repeated.report) =
                control.repeat_some(&mut self.runners, &tests, repeated.start, self.options)?;
        }
        Ok(repeated)
    }

    /// The trusted tests, best first.
    fn rank<'c>(&self, control: &'c Control) -> Result<Vec<&'c TestResult>> {
        let candidates = self.snapshot.candidates_for(control.ids());
        let query = Query::new(self.snapshot, self.change, &candidates).with_cancel(&self.options.cancel);
        let ranking = Ranking::new(self.scorer, &query)?;
        Ok(ranking.entries().iter().map(|entry| &control.trusted[entry.index()]).collect())
    }

    fn try_mutants(&mut self, trials: &Trials<'_>, is_whole_suite: bool) -> Result<()> {
        let listener = self.listener;
        listener(CampaignEvent::Trying(self.undecided.len()));
        let decides = |verdict: &Verdict| is_whole_suite || verdict.was_noticed();
        let tried = Mutex::new(Vec::new());
        let earlier = &self.findings.verdicts;
        let shared = pool::share(&mut self.runners, &self.undecided, |runner, &position| {
            let started = Instant::now();
            let mut verdict = trials.decide(runner, &earlier[position].mutant)?;
            verdict.duration = earlier[position].duration + started.elapsed();
            listener(CampaignEvent::Tried);
            if decides(&verdict) {
                listener(CampaignEvent::Decided(&verdict));
            }
            tried.lock().unwrap_or_else(PoisonError::into_inner).push((position, verdict));
            Ok(())
        });

        let mut is_decided = vec![false; self.findings.verdicts.len()];
        for (position, verdict) in tried.into_inner().unwrap_or_else(PoisonError::into_inner) {
            is_decided[position] = decides(&verdict);
            self.findings.verdicts[position] = verdict;
        }
        self.undecided.retain(|&position| !is_decided[position]);
        shared.map(drop)
    }
}
