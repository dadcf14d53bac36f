//! The control run: which tests can be trusted, and what a run of altered code then means.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rtp_core::without_case;
use rtp_eval::Outcome;
use rtp_run::{End, Limits, Report, Request, Runner, Status, TestResult};

use crate::{Error, Options, Result};

/// How many tests may hang or crash the control run before the suite is given up.
const MOST_RESTARTS: usize = 3;

/// A test, or a file of tests, whose failure would say nothing about a mutant.
#[derive(Clone, Debug)]
pub struct LeftOut {
    id: String,
    reason: &'static str,
    message: String,
}

impl LeftOut {
    fn new(id: &str, reason: &'static str, message: &str) -> Self {
        Self { id: id.to_owned(), reason, message: message.to_owned() }
    }

    /// The node id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One of `failed`, `flaky`, `skipped` and `uncollected`.
    pub fn reason(&self) -> &str {
        self.reason
    }

    /// One line on what went wrong, or nothing.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// What a run of altered code showed.
pub(crate) struct Judgement {
    pub(crate) outcome: Outcome,
    /// Positions among the trusted tests.
    pub(crate) failed: Vec<usize>,
    pub(crate) detail: String,
}

pub(crate) struct Control {
    pub(crate) report: Report,
    /// The tests that passed every time, in pytest's order.
    pub(crate) trusted: Vec<TestResult>,
    pub(crate) left_out: Vec<LeftOut>,
    /// Every id that was collected.
    pub(crate) known: Vec<String>,
}

impl Control {
    /// Runs every test once, and proves that `sources` came from the copy. With `record`, also
    /// returns the spool of the run's coverage.
    pub(crate) fn run(
        runner: &mut Runner,
        sources: &[&str],
        options: &Options,
        record: bool,
    ) -> Result<(Self, Option<PathBuf>)> {
        let everything = Request::new(Limits::for_control(options.patience));
        let mut run = |request: &Request<'_>| -> Result<_> {
            runner.scratch().reset()?;
            Ok(match record {
                true => runner.record(request).map(|(report, spool)| (report, Some(spool)))?,
                false => (runner.run(request)?, None),
            })
        };
        let (mut report, mut spool) = run(&everything)?;
        let known = report.collected().to_vec();
        let mut left_out = Vec::new();
        while let Some(id) = report.interrupted_test()
            && left_out.len() < MOST_RESTARTS
        {
            left_out.push(LeftOut::new(id, "failed", &report.end().to_string()));
            let is_left = |id: &&str| left_out.iter().all(|test| test.id != *id);
            let rest: Vec<&str> = known.iter().map(String::as_str).filter(is_left).collect();
            (report, spool) = run(&everything.only(&rest, &known))?;
        }
        runner.check_imports(&report, sources)?;

        let broken = report.collection_errors();
        left_out.extend(broken.map(|(id, why)| LeftOut::new(id, "uncollected", why)));
        let not_passed = not_passed(&report);
        let mut trusted = Vec::new();
        let mut seen = HashSet::new();
        for test in report.results().iter().filter(|test| seen.insert(test.id())) {
            match not_passed.get(test.id()) {
                None => trusted.push(test.clone()),
                Some(bad) if bad.status() == Status::Skipped => {
                    left_out.push(LeftOut::new(test.id(), "skipped", ""));
                }
                Some(bad) => left_out.push(LeftOut::new(test.id(), "failed", bad.message())),
            }
        }
        let control = Self { report, trusted, left_out, known };
        control.check(&control.report).map_err(|error| match (error, runner.environment().build_error()) {
            (Error::Control(why), Some(cause)) => {
                Error::Control(format!("{why}\nThe project could not be built: {cause}"))
            }
            (error, _) => error,
        })?;
        Ok((control, spool))
    }

    fn check(&self, report: &Report) -> Result<()> {
        if *report.end() != End::Finished {
            return Err(Error::Control(format!("{}:\n{}", report.end(), report.output())));
        }
        if !self.trusted.is_empty() {
            return Ok(());
        }
        let cause = self.left_out.iter().find(|test| !test.message.is_empty());
        Err(Error::Control(match cause {
            Some(test) => format!("had no test that passed; {}: {}", test.id, test.message),
            None => "had no test that passed".to_owned(),
        }))
    }

    pub(crate) fn ids(&self) -> Vec<&str> {
        self.trusted.iter().map(TestResult::id).collect()
    }

    /// The trusted tests that did not pass in `repeat`, another run of the unaltered code. One
    /// that is missing there has an id that changes from run to run.
    pub(crate) fn doubts(&self, repeat: &Report) -> Vec<LeftOut> {
        let not_passed = not_passed(repeat);
        let ran: HashSet<&str> = repeat.results().iter().map(TestResult::id).collect();
        let collected: HashSet<&str> = repeat.collected().iter().map(String::as_str).collect();
        let doubt = |id: &str| match not_passed.get(id) {
            Some(bad) => Some(LeftOut::new(id, "flaky", bad.message())),
            None if repeat.interrupted_test() == Some(id) => Some(LeftOut::new(id, "flaky", &repeat.end().to_string())),
            None if !ran.contains(id) && !collected.contains(id) => {
                Some(LeftOut::new(id, "flaky", "was not collected again"))
            }
            None => None,
        };
        self.ids().into_iter().filter_map(doubt).collect()
    }

    pub(crate) fn distrust(&mut self, doubts: Vec<LeftOut>) -> Result<()> {
        for doubt in doubts {
            if let Some(position) = self.trusted.iter().position(|test| test.id() == doubt.id) {
                self.trusted.remove(position);
                self.left_out.push(doubt);
            }
        }
        self.check(&self.report)
    }

    /// Runs the trusted tests again as a mutant's run would, and leaves out those that flake.
    pub(crate) fn repeat(&mut self, runner: &mut Runner, options: &Options) -> Result<()> {
        let request = Request::new(Limits::for_control(options.patience));
        let mut restarts = 0;
        loop {
            runner.scratch().reset()?;
            let repeat = runner.run(&request.only(&self.ids(), &self.known))?;
            if repeat.interrupted_test().is_none() || restarts == MOST_RESTARTS {
                self.check(&repeat)?;
            }
            self.distrust(self.doubts(&repeat))?;
            if *repeat.end() == End::Finished {
                return Ok(());
            }
            restarts += 1;
        }
    }

    /// Reads the report of a run of altered code.
    pub(crate) fn judge(&self, report: &Report) -> Judgement {
        let without_failures = |outcome, detail| Judgement { outcome, failed: Vec::new(), detail };
        let place = report.interrupted_test().map_or(String::new(), |id| format!(" in {id}"));
        let was_broken = |id: &str| self.report.collection_errors().any(|(old, _)| old == id);
        if let Some((id, why)) = report.collection_errors().find(|(id, _)| !was_broken(id)) {
            return without_failures(Outcome::Crashed, format!("broke the import of {id}: {why}"));
        }
        match report.end() {
            End::Finished => {}
            End::TimedOut => return without_failures(Outcome::TimedOut, format!("timed out{place}")),
            end => return without_failures(Outcome::Crashed, format!("{end}{place}")),
        }

        let failures = || report.results().iter().filter(|test| test.status() == Status::Failed);
        let Some(first) = failures().next() else {
            return without_failures(Outcome::Survived, String::new());
        };
        let positions = self.positions(report);
        let mut failed: Vec<usize> = failures().filter_map(|test| positions.get(test.id()).copied()).collect();
        failed.sort_unstable();
        failed.dedup();
        Judgement { outcome: Outcome::Killed, failed, detail: first.message().to_owned() }
    }

    /// Where each id of `report` is among the trusted tests. Cases that the fault renamed take, in
    /// order, the places of that test's cases that are gone.
    fn positions<'a>(&'a self, report: &'a Report) -> HashMap<&'a str, usize> {
        let mut positions: HashMap<&str, usize> = self.ids().into_iter().zip(0..).collect();
        let collected: HashSet<&str> = report.collected().iter().map(String::as_str).collect();
        let mut gone: HashMap<&str, Vec<usize>> = HashMap::new();
        for (position, id) in self.ids().into_iter().enumerate().rev() {
            if !collected.contains(id) {
                gone.entry(without_case(id)).or_default().push(position);
            }
        }
        for id in report.collected() {
            if !positions.contains_key(id.as_str())
                && let Some(places) = gone.get_mut(without_case(id))
            {
                let place = if places.len() > 1 { places.pop() } else { places.last().copied() };
                positions.extend(place.map(|place| (id.as_str(), place)));
            }
        }
        positions
    }
}

/// An id can occur twice in a run, and must have passed both times.
fn not_passed(report: &Report) -> HashMap<&str, &TestResult> {
    let bad = report.results().iter().filter(|test| test.status() != Status::Passed);
    bad.map(|test| (test.id(), test)).collect()
}
