//! Decides one mutant with as few tests as possible.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rtp_eval::Outcome;
use rtp_run::{Coverage, Limits, Report, Request, Runner, TestResult};

use super::Verdict;
use crate::control::Control;
use crate::{Mutant, Result};

pub(super) struct Trials<'a> {
    pub(super) control: &'a Control,
    pub(super) coverage: &'a Coverage,
    /// The trusted tests, best first.
    pub(super) order: Vec<&'a TestResult>,
    pub(super) all_tests: bool,
    pub(super) limits: Limits,
    /// The limits for a fork of a collected suite, if that may be used.
    pub(super) warm_limits: Option<Limits>,
    /// Sequences of tests that are known to pass without a mutant.
    pub(super) confirmed: Mutex<HashSet<Vec<&'a str>>>,
}

impl<'a> Trials<'a> {
    pub(super) fn decide(&self, runner: &mut Runner, mutant: &Mutant) -> Result<Verdict> {
        let on_import = self.coverage.ran_on_import(mutant.path(), &mutant.statement);
        let tests = self.tests_for(mutant, on_import);
        let mut verdict = Verdict {
            mutant: mutant.clone(),
            outcome: Outcome::Survived,
            killer: None,
            detail: String::new(),
            tests_run: 0,
            duration: Default::default(),
        };
        if tests.is_empty() {
            return Ok(verdict);
        }
        let mut report = self.run(runner, Some(mutant), &tests, !on_import)?;
        let mut judgement = self.control.judge(&report);
        // Tests that depend on others fail in a new order, mutant or not. Then the suite's decides.
        if judgement.outcome == Outcome::Killed {
            let ran = &tests[..report.results().len().min(tests.len())];
            if !self.pass_unaltered(runner, ran)? {
                report = self.run(runner, Some(mutant), &self.control.ids(), !on_import)?;
                judgement = self.control.judge(&report);
            }
        }
        let killer = judgement.failed.first().map(|position| &self.control.trusted[*position]);
        verdict.killer = killer.map(|test| test.id().to_owned());
        verdict.tests_run = report.results().len() + usize::from(report.interrupted_test().is_some());
        (verdict.outcome, verdict.detail) = (judgement.outcome, judgement.detail);
        Ok(verdict)
    }

    /// The tests that ran the mutant's statement, then those that may depend on it unseen.
    fn tests_for(&self, mutant: &Mutant, on_import: bool) -> Vec<&'a str> {
        let reaches = self.coverage.reach(mutant.path(), &mutant.statement);
        let (mut tests, mut others): (Vec<&TestResult>, Vec<_>) =
            self.order.iter().partition(|test| reaches(test.id()));
        let is_shared = on_import || mutant.runs_once && !tests.is_empty();
        others.retain(|test| self.all_tests || is_shared || test.used_subprocess());
        tests.append(&mut others);
        tests.into_iter().map(TestResult::id).collect()
    }

    fn pass_unaltered(&self, runner: &mut Runner, tests: &[&'a str]) -> Result<bool> {
        let confirmed = || self.confirmed.lock().unwrap_or_else(PoisonError::into_inner);
        if confirmed().contains(tests) {
            return Ok(true);
        }
        let report = self.run(runner, None, tests, true)?;
        let passed = self.control.judge(&report).outcome == Outcome::Survived;
        if passed {
            confirmed().insert(tests.to_vec());
        }
        Ok(passed)
    }

    fn run(&self, runner: &mut Runner, mutant: Option<&Mutant>, tests: &[&str], may_swap: bool) -> Result<Report> {
        runner.scratch().reset()?;
        if let Some(mutant) = mutant {
            runner.scratch().write(mutant.path(), &mutant.apply())?;
        }
        let request = |limits| Request::new(limits).only(tests, &self.control.known).fail_fast();
        if let Some(limits) = self.warm_limits.filter(|_| may_swap)
            && let Some(report) = runner.run_collected(&request(limits), mutant.map(Mutant::path))?
        {
            return Ok(report);
        }
        Ok(runner.run(&request(self.limits))?)
    }
}
