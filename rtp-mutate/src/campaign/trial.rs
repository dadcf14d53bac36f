//! Decides one mutant with as few tests as possible.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rtp_eval::Outcome;
use rtp_languages::copy::{CopyRunner, Coverage, Report, Request, Status, TestResult};
use rtp_process::Limits;

use super::findings::Verdict;
use super::kept::KeptVerdicts;
use crate::control::baseline::Control;
use crate::control::judge::Judgement;
use crate::control::order::TestOrder;
use crate::control::repeat::Start;
use crate::control::unusable::UnusableTests;
use crate::error::Result;
use crate::mutant::Mutant;

pub(super) struct Trials<'a> {
    pub(super) control: &'a Control,
    pub(super) coverage: &'a Coverage,
    pub(super) unusable: UnusableTests<'a>,
    /// The trusted tests, best first.
    pub(super) best_first: Vec<&'a TestResult>,
    pub(super) order: TestOrder<'a>,
    pub(super) all_tests: bool,
    pub(super) kept: Option<&'a KeptVerdicts>,
    /// How the runs start whose mutant is not run on import.
    pub(super) start: Start,
    /// The limits for any run.
    pub(super) limits: Limits,
    /// Tighter limits for a forked run, and the tests that they were measured on.
    pub(super) forked_limits: Option<(Limits, HashSet<&'a str>)>,
    /// Sequences of tests that are known to pass without a mutant.
    pub(super) confirmed: Mutex<HashSet<Vec<String>>>,
}

impl Trials<'_> {
    pub(super) fn decide(&self, runner: &mut Box<dyn CopyRunner>, mutant: &Mutant) -> Result<Verdict> {
        let on_import = self.coverage.ran_on_import(mutant.path(), &mutant.statement);
        let reaches = self.coverage.reach(mutant.path(), &mutant.statement);
        let (mut tests, others): (Vec<&TestResult>, Vec<_>) =
            self.best_first.iter().partition(|test| reaches(test.id()));
        let is_reached = on_import || !tests.is_empty();
        // After the tests that ran the mutant's statement come those that may depend on it unseen.
        let is_shared = on_import || mutant.runs_once && is_reached;
        tests.extend(others.into_iter().filter(|test| self.all_tests || is_shared || test.used_subprocess()));
        let tests = self.order.ranked(&Vec::from_iter(tests.into_iter().map(TestResult::id)))?;

        let verdict = match self.kept.and_then(|kept| kept.by_tests(mutant, &tests)) {
            Some(verdict) => verdict,
            None if tests.is_empty() => Verdict::new(mutant, Outcome::Survived),
            None => self.run_and_confirm(runner, mutant, &tests, if on_import { Start::Fresh } else { self.start })?,
        };
        if verdict.outcome == Outcome::Survived
            && let Some(cause) = self.unusable.cause(mutant.path(), &mutant.statement, is_reached)
        {
            return Ok(verdict.untested(cause));
        }
        Ok(verdict)
    }

    /// A failure is a kill only if the same tests, in the same order, pass without the mutant.
    fn run_and_confirm(
        &self,
        runner: &mut Box<dyn CopyRunner>,
        mutant: &Mutant,
        tests: &[&str],
        start: Start,
    ) -> Result<Verdict> {
        let judgement = self.run(runner, Some(mutant), tests, start)?;
        if judgement.outcome != Outcome::Killed || self.pass_unaltered(runner, &judgement.ran, self.start)? {
            return Ok(self.verdict(mutant, judgement));
        }
        // The test depends on another, or on a fresh import. So the suite runs as it did in the control run.
        let judgement = self.run(runner, Some(mutant), &self.control.ids(), Start::Fresh)?;
        if judgement.outcome != Outcome::Killed || self.pass_unaltered(runner, &judgement.ran, Start::Fresh)? {
            return Ok(self.verdict(mutant, judgement));
        }
        let verdict = self.verdict(mutant, judgement);
        let cause = format!(
            "{} failed, but the tests do not always pass without a mutant",
            verdict.killer().unwrap_or("a test")
        );
        Ok(verdict.untested(cause))
    }

    fn verdict(&self, mutant: &Mutant, judgement: Judgement) -> Verdict {
        let killer = judgement.failed.first().map(|&position| self.control.trusted[position].id().to_owned());
        Verdict { killer, detail: judgement.detail, tests: judgement.ran, ..Verdict::new(mutant, judgement.outcome) }
    }

    fn pass_unaltered(&self, runner: &mut Box<dyn CopyRunner>, tests: &[String], start: Start) -> Result<bool> {
        let confirmed = || self.confirmed.lock().unwrap_or_else(PoisonError::into_inner);
        if confirmed().contains(tests) {
            return Ok(true);
        }
        let mut seen = HashSet::new();
        let ids: Vec<&str> = tests.iter().map(String::as_str).filter(|id| seen.insert(*id)).collect();
        let passed = self.run(runner, None, &ids, start)?.outcome == Outcome::Survived;
        // A fresh import is the last resort, and its success says nothing about a fork.
        if passed && start == self.start {
            confirmed().insert(tests.to_vec());
        }
        Ok(passed)
    }

    fn run(
        &self,
        runner: &mut Box<dyn CopyRunner>,
        mutant: Option<&Mutant>,
        tests: &[&str],
        start: Start,
    ) -> Result<Judgement> {
        let report = self.report(runner, mutant, tests, start, true)?;
        let judgement = self.control.judge(&report, tests);
        // A case whose id changes brings its function's other cases along, and one of those may fail
        // without any mutant. The run must then go on past it.
        let was_cut_short = report.results().iter().any(|test| test.status() == Status::Failed);
        if judgement.outcome == Outcome::Untested && was_cut_short {
            return Ok(self.control.judge(&self.report(runner, mutant, tests, start, false)?, tests));
        }
        Ok(judgement)
    }

    fn report(
        &self,
        runner: &mut Box<dyn CopyRunner>,
        mutant: Option<&Mutant>,
        tests: &[&str],
        start: Start,
        fail_fast: bool,
    ) -> Result<Report> {
        runner.scratch().reset()?;
        if let Some(mutant) = mutant {
            runner.scratch().write(mutant.path(), &mutant.apply())?;
        }
        let request = |limits| {
            let request = Request::new(limits).only(tests, &self.control.known);
            if fail_fast { request.fail_fast() } else { request }
        };
        if start == Start::Forked {
            let limits = match &self.forked_limits {
                Some((limits, measured)) if tests.iter().all(|test| measured.contains(test)) => *limits,
                _ => self.limits,
            };
            if let Some(report) = runner.run_collected(&request(limits), mutant.map(Mutant::path))? {
                return Ok(report);
            }
        }
        Ok(runner.run(&request(self.limits))?)
    }
}
