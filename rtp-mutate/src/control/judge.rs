//! Reads a later run against the control run.

use std::collections::{HashMap, HashSet};

use rtp_core::TestId;
use rtp_eval::Outcome;
use rtp_languages::copy::{Report, Status, TestResult};
use rtp_process::End;

use super::baseline::Control;
use super::left_out::{LeftOut, Reason};
use super::renamed;

/// What a run of altered code showed.
pub(crate) struct Judgement {
    pub(crate) outcome: Outcome,
    /// The trusted tests that failed, as positions among the trusted tests.
    pub(crate) failed: Vec<usize>,
    /// The tests that were asked for and ran, by their ids in the control run, in the order that they ran.
    pub(crate) ran: Vec<String>,
    pub(crate) detail: String,
}

/// The results of the tests that a run was asked for, by their ids in the control run.
struct Results<'a> {
    /// In the order that they ran. An id can occur more than once.
    all: Vec<(&'a str, &'a TestResult)>,
    /// For each id, its first result that is not a pass, or else a pass.
    worst: HashMap<&'a str, &'a TestResult>,
    collected: HashSet<&'a str>,
    interrupted: Option<&'a str>,
}

impl<'a> Results<'a> {
    fn of(report: &'a Report, known: &'a [String], wanted: &[&str]) -> Self {
        let old_ids = renamed::old_ids(report, known, wanted);
        let old_id = |id: &'a str| old_ids.get(id).copied().unwrap_or(id);
        let is_wanted: HashSet<&str> = wanted.iter().copied().collect();
        let all = report.results().iter().map(|test| (old_id(test.id()), test));
        let all: Vec<_> = all.filter(|(id, _)| is_wanted.contains(id)).collect();
        let mut worst = HashMap::new();
        for &(id, test) in &all {
            let kept = worst.entry(id).or_insert(test);
            if kept.status() == Status::Passed {
                *kept = test;
            }
        }
        let collected = report.collected().iter().map(|id| old_id(id)).collect();
        Self { all, worst, collected, interrupted: report.interrupted_test().map(old_id) }
    }

    /// Why `id` neither passed nor failed, if so.
    fn why_missing(&self, id: &str) -> Option<&'static str> {
        match self.worst.get(id) {
            Some(test) if test.status() == Status::Skipped => Some("was skipped"),
            Some(_) => None,
            None if self.collected.contains(id) => Some("did not run"),
            None => Some("was not collected"),
        }
    }
}

impl Control {
    /// Reads the report of a run of altered code that was asked for the trusted tests `wanted`.
    /// The code has survived only if every one of them ran and passed.
    pub(crate) fn judge(&self, report: &Report, wanted: &[&str]) -> Judgement {
        let results = Results::of(report, &self.known, wanted);
        let finished = results.all.iter().filter(|(_, test)| test.status() != Status::Skipped);
        let ran = finished.map(|(id, _)| *id).chain(results.interrupted).map(str::to_owned).collect();
        let mut failed = Vec::new();
        let failures: Vec<_> = results.all.iter().filter(|(_, test)| test.status() == Status::Failed).collect();

        let (outcome, detail) = if let Some(stop) = self.early_end(report, wanted) {
            stop
        } else if let Some((_, first)) = failures.first() {
            let has_failed: HashSet<&str> = failures.iter().map(|(id, _)| *id).collect();
            failed.extend((0..self.trusted.len()).filter(|&at| has_failed.contains(self.trusted[at].id())));
            (Outcome::Killed, first.message().to_owned())
        } else if let Some((id, why)) = wanted.iter().find_map(|id| Some((id, results.why_missing(id)?))) {
            (Outcome::Untested, format!("with this fault in place, {id} {why}"))
        } else {
            (Outcome::Survived, String::new())
        };
        Judgement { outcome, failed, ran, detail }
    }

    /// The outcome of a run that broke an import, hung or crashed.
    fn early_end(&self, report: &Report, wanted: &[&str]) -> Option<(Outcome, String)> {
        if let End::NotCompiled(error) = report.end() {
            return Some((Outcome::NotCompiled, error.clone()));
        }
        let was_broken = |id: &str| self.report.collection_errors().any(|(old, _)| old == id);
        // The control run may not have collected the files that hold none of its tests.
        let matters = |id: &str| id == "." || wanted.iter().any(|test| TestId::new(id).contains(TestId::new(test)));
        if let Some((id, why)) = report.collection_errors().find(|(id, _)| !was_broken(id) && matters(id)) {
            return Some((Outcome::Crashed, format!("broke the import of {id}: {why}")));
        }
        let place = report.interrupted_test().map_or(String::new(), |id| format!(" in {id}"));
        match report.end() {
            End::Finished => None,
            End::TimedOut => Some((Outcome::TimedOut, format!("timed out{place}"))),
            end => Some((Outcome::Crashed, format!("{end}{place}"))),
        }
    }

    /// The tests among `wanted` that did not pass in `repeat`, another run of the unaltered code.
    /// A test that a hang or crash kept from starting is not one of them.
    pub(super) fn not_passed_again(&self, repeat: &Report, wanted: &[&str]) -> Vec<LeftOut> {
        let results = Results::of(repeat, &self.known, wanted);
        let message = |id: &str| match results.worst.get(id) {
            Some(test) if test.status() == Status::Passed => None,
            Some(test) => Some(test.message().to_owned()),
            None if results.interrupted == Some(id) => Some(repeat.end().to_string()),
            None if results.collected.contains(id) => None,
            None => Some("was not collected again".to_owned()),
        };
        wanted.iter().filter_map(|id| Some(LeftOut::new(id, Reason::Flaky, &message(id)?))).collect()
    }
}
