//! The first run of the unaltered code, which sorts the tests into trusted and left out.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rtp_languages::copy::{CopyRunner, Coverage, Report, Request, Status, TestResult};
use rtp_process::{End, Limits};

use super::left_out::{LeftOut, Reason};
use crate::error::{Error, Result};
use crate::options::Options;

/// How many tests may hang or crash a control run before the suite is given up.
pub(super) const MOST_RESTARTS: usize = 3;

/// What a control run is to do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    /// The files that will be altered. The run must import them from the copy.
    pub(crate) sources: &'a [&'a str],
    /// The ids, without cases, of the tests to run. `None` runs the whole suite.
    pub(crate) functions: Option<&'a [&'a str]>,
    /// Whether to record coverage.
    pub(crate) record: bool,
}

pub(crate) struct Control {
    pub(crate) report: Report,
    /// The tests that passed every time, in the runner's order.
    pub(crate) trusted: Vec<TestResult>,
    pub(crate) left_out: Vec<LeftOut>,
    /// Every id that was collected.
    pub(crate) known: Vec<String>,
    /// The recorder's spool, until the runner records again.
    pub(crate) spool: Option<PathBuf>,
}

impl Control {
    /// Runs each test of `scope` once, in the runner's order.
    pub(crate) fn run(runner: &mut Box<dyn CopyRunner>, scope: Scope<'_>, options: &Options) -> Result<Self> {
        let everything = Request::new(Limits::for_control(options.patience)).in_suite_order();
        let mut run = |request: &Request<'_>| -> Result<_> {
            runner.scratch().reset()?;
            Ok(if scope.record { runner.record(request)? } else { (runner.run(request)?, None) })
        };
        // With no case known, all the cases of a function run in the place of its id.
        let first = scope.functions.map_or(everything, |functions| everything.only(functions, &[]));
        let (mut report, mut spool) = run(&first)?;
        let mut known = report.collected().to_vec();
        let mut left_out = Vec::new();
        while let Some(id) = report.interrupted_test()
            && left_out.len() < MOST_RESTARTS
        {
            left_out.push(LeftOut::new(id, Reason::Crashed, &report.end().to_string()));
            let remains = |id: &&str| left_out.iter().all(|test| test.id() != *id);
            let rest: Vec<&str> = known.iter().map(String::as_str).filter(remains).collect();
            (report, spool) = run(&everything.only(&rest, &known))?;
        }
        if !left_out.is_empty() {
            // Cases whose ids change are known by the ids of the last run, whose results are kept.
            known = report.collected().to_vec();
            known.extend(left_out.iter().map(|test| test.id().to_owned()));
        }
        runner.check_imports(&report, scope.sources)?;

        let broken = report.collection_errors();
        left_out.extend(broken.map(|(id, why)| LeftOut::new(id, Reason::Uncollected, why)));
        let trusted = sort_results(&report, &mut left_out);
        let control = Self { report, trusted, left_out, known, spool };
        control.check(&control.report).map_err(|error| match (error, runner.build_error()) {
            (Error::Control(why), Some(cause)) => {
                Error::Control(format!("{why}\nThe project could not be built: {cause}"))
            }
            (error, _) => error,
        })?;
        Ok(control)
    }

    /// Fails unless `report` ran to its end and some test is still trusted.
    pub(super) fn check(&self, report: &Report) -> Result<()> {
        if *report.end() != End::Finished {
            return Err(Error::Control(format!("{}:\n{}", report.end(), report.output())));
        }
        if !self.trusted.is_empty() {
            return Ok(());
        }
        let cause = self.left_out.iter().find(|test| !test.message().is_empty());
        Err(Error::Control(match cause {
            Some(test) => format!("had no test that passed; {}: {}", test.id(), test.message()),
            None => "had no test that passed".to_owned(),
        }))
    }

    /// The ids of the trusted tests.
    pub(crate) fn ids(&self) -> Vec<&str> {
        self.trusted.iter().map(TestResult::id).collect()
    }

    /// The lines that each test ran. If the run was not recorded, every test may have run any line.
    pub(crate) fn coverage(&self) -> Result<Coverage> {
        let coverage = self.spool.as_ref().map(|spool| Coverage::read(&self.report, spool));
        Ok(coverage.transpose()?.unwrap_or_default())
    }

    /// Leaves these tests out from now on.
    pub(super) fn distrust(&mut self, tests: Vec<LeftOut>) -> Result<()> {
        for test in tests {
            if let Some(position) = self.trusted.iter().position(|trusted| trusted.id() == test.id()) {
                self.trusted.remove(position);
                self.left_out.push(test);
            }
        }
        self.check(&self.report)
    }
}

/// Returns the tests that passed, and adds the other collected tests to `left_out`.
fn sort_results(report: &Report, left_out: &mut Vec<LeftOut>) -> Vec<TestResult> {
    // An id can occur twice in a run, and must have passed both times.
    let not_passed = report.results().iter().filter(|test| test.status() != Status::Passed);
    let not_passed: HashMap<&str, &TestResult> = not_passed.map(|test| (test.id(), test)).collect();
    let mut trusted = Vec::new();
    let mut seen = HashSet::new();
    for test in report.results().iter().filter(|test| seen.insert(test.id())) {
        match not_passed.get(test.id()) {
            None => trusted.push(test.clone()),
            Some(bad) if bad.status() == Status::Skipped => left_out.push(LeftOut::new(test.id(), Reason::Skipped, "")),
            Some(bad) => left_out.push(LeftOut::new(test.id(), Reason::Failed, bad.message())),
        }
    }
    // A plugin or a fixture can end a session before its last test.
    let never_ran = report.collected().iter().filter(|id| !seen.contains(id.as_str()));
    left_out.extend(never_ran.map(|id| LeftOut::new(id, Reason::Failed, "the session ended before it")));
    trusted
}
