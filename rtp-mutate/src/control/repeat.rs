//! Runs the unaltered code again, to find the tests that pass only sometimes.

use rtp_languages::copy::{CopyRunner, Report, Request};
use rtp_process::{End, Limits};

use super::baseline::{Control, MOST_RESTARTS};
use super::left_out::LeftOut;
use crate::error::Result;
use crate::options::Options;
use crate::pool;

/// How the tests of a run get their code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// From a fork of a suite that is already collected, where the runner has one.
    Forked,
    /// By importing the project.
    Fresh,
}

impl Control {
    /// Runs all the trusted tests again, and leaves out those that do not pass.
    pub(crate) fn repeat_all(&mut self, runner: &mut Box<dyn CopyRunner>, options: &Options) -> Result<()> {
        for restarts in 0..=MOST_RESTARTS {
            let tests = self.ids();
            let repeat = self.run_again(runner, &tests, Start::Fresh, options)?;
            if repeat.interrupted_test().is_none() || restarts == MOST_RESTARTS {
                self.check(&repeat)?;
            }
            let flaky = self.not_passed_again(&repeat, &tests);
            self.distrust(flaky)?;
            if *repeat.end() == End::Finished {
                break;
            }
        }
        Ok(())
    }

    /// Runs the trusted `tests` again as a mutant's run would, and leaves out those that flake.
    /// Returns how the mutants' runs may start, and the report if every test passed.
    pub(crate) fn repeat_some(
        &mut self,
        runners: &mut [Box<dyn CopyRunner>],
        tests: &[&str],
        start: Start,
        options: &Options,
    ) -> Result<(Start, Option<Report>)> {
        // Two runs at once also show up the tests that cannot run beside another suite.
        let at_once = runners.len().min(2);
        let mut reports =
            pool::each(&mut runners[..at_once], |_, runner| self.run_again(runner, tests, start, options))?;
        let first: Vec<LeftOut> = reports.iter().flat_map(|report| self.not_passed_again(report, tests)).collect();
        if first.is_empty() {
            return Ok((start, reports.pop().filter(|report| *report.end() == End::Finished)));
        }

        let runner = &mut runners[0];
        let second = self.not_passed_again(&self.run_again(runner, tests, start, options)?, tests);
        let is_among = |tests: &[LeftOut], test: &LeftOut| tests.iter().any(|other| other.id() == test.id());
        let (mut always, mut flaky): (Vec<_>, Vec<_>) = first.into_iter().partition(|test| is_among(&second, test));
        flaky.extend(second.into_iter().filter(|test| !is_among(&always, test)));

        // A test that fails in every fork and not after a fresh import is upset by the fork.
        let mut usable_start = start;
        if start == Start::Forked && !always.is_empty() {
            let fresh = self.not_passed_again(&self.run_again(runner, tests, Start::Fresh, options)?, tests);
            if always.iter().any(|test| !is_among(&fresh, test)) {
                usable_start = Start::Fresh;
            }
            always.retain(|test| is_among(&fresh, test));
        }
        self.distrust(flaky)?;
        // A test that still fails may depend on one that was not repeated, so the whole suite decides.
        if !always.is_empty() {
            self.repeat_all(runner, options)?;
        }
        Ok((usable_start, None))
    }

    fn run_again(
        &self,
        runner: &mut Box<dyn CopyRunner>,
        tests: &[&str],
        start: Start,
        options: &Options,
    ) -> Result<Report> {
        let request = Request::new(Limits::for_control(options.patience)).only(tests, &self.known);
        runner.scratch().reset()?;
        if start == Start::Forked
            && let Some(report) = runner.run_collected(&request, None)?
        {
            return Ok(report);
        }
        Ok(runner.run(&request)?)
    }
}
