//! One run of a tester, from what was asked to what its result cannot vouch for.

use std::collections::BTreeSet;

use rtp_core::{Cancel, Change, Result, Snapshot, SourceFile, TestId};
use rtp_engine::{Caveat, Ending, Outcome, Plan, Progress, RunEvent, RunOptions, Summary, TestOutcome, first_few};

use super::Tester;

/// How many of the tests that are failing go first. More would keep the latest save waiting.
const EARLIER_FAILURES: usize = 10;
const NAMED: usize = 10;

/// The tests that a run is to take.
#[derive(Clone, Copy)]
pub(crate) enum Asked<'a> {
    /// All: first those that were failing, then the best for the latest saves, and then those for the whole change.
    ForSaves,
    /// All, ranked for the whole change. A confidence level is a promise about that, not about the latest save.
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    ForChange,
    /// Only these tests, classes, files or folders.
    Ids(&'a [String]),
}

pub(crate) struct Planned<'a> {
    plan: Plan,
    asked: Asked<'a>,
    /// The project as it was ranked.
    pub snapshot: Snapshot,
}

pub(crate) struct Ended {
    pub summary: Summary,
    /// In a run of chosen tests, how many of the suite's test functions it was not to take.
    pub not_asked: Option<usize>,
    /// What it left out or did without, in sentences.
    pub caveats: Vec<String>,
    /// Set if it passed, and sources were saved meanwhile.
    pub late_saves: Option<String>,
    /// Set if the runner found nothing under some of the ids that were asked for.
    pub unknown_ids: Option<String>,
}

impl Tester {
    pub fn plan<'a>(&mut self, asked: Asked<'a>, options: RunOptions, cancel: &Cancel) -> Result<Planned<'a>> {
        self.session.start_early(&options)?;
        let snapshot = self.session.snapshot(cancel)?;
        let failing = self.failing.iter().take(EARLIER_FAILURES).cloned().collect();
        let plan = match asked {
            Asked::ForSaves => {
                let latest = self.previous.as_ref().map(|before| difference(before, &snapshot, &self.saved));
                let plan =
                    self.session.plan_for_save(latest.unwrap_or_default(), options.with_first(failing), cancel)?;
                self.saved.clear();
                self.previous = Some(snapshot.clone());
                plan
            }
            Asked::ForChange => {
                let change = self.session.change()?;
                self.session.plan(change, options.with_first(failing), cancel)?
            }
            Asked::Ids(ids) => {
                let ids = ids.iter().flat_map(|id| files_in(id, &snapshot)).collect();
                self.session.plan(Change::default(), options.with_only(ids), cancel)?
            }
        };
        Ok(Planned { plan, asked, snapshot })
    }

    /// With each event, `listener` gets the tests and files that it shows to be fixed.
    pub fn run(
        &mut self,
        Planned { plan, asked, snapshot }: Planned<'_>,
        cancel: &Cancel,
        mut listener: impl FnMut(RunEvent<'_>, &Progress, &[String]),
    ) -> Result<Ended> {
        let ids = if let Asked::Ids(ids) = asked { Some(ids) } else { None };
        let not_asked = ids.map(|_| snapshot.suite().len().saturating_sub(plan.ids().count()));
        let Self { session, failing, .. } = self;
        let summary = session.run(plan, cancel, |event, progress| {
            let fixed = update_failing(failing, &event);
            listener(event, progress, &fixed);
        })?;
        // After a run of the whole suite, what was deleted or renamed meanwhile is no longer failing.
        if ids.is_none() && *summary.ending() == Ending::Complete {
            self.failing.retain(|id| summary.progress().has_failed(id));
        }

        let (mut caveats, mut late_saves) = (summary.caveats(), None);
        if summary.is_success() {
            // A few tests that pass say nothing of the changed files that no test is related to.
            if ids.is_some() && summary.unrelated_files().is_empty() {
                caveats.extend(Caveat::unrelated(&self.unrelated_files(cancel)?));
            }
            let saved = self.saved_since(&snapshot, cancel)?;
            if !saved.is_empty() {
                late_saves =
                    Some(format!("saved during the run, so its result may be outdated: {}", first_few(&saved, NAMED)));
            }
        }
        let caveats = caveats.iter().map(Caveat::to_string).chain(summary.fallbacks().iter().cloned()).collect();
        let unknown_ids = unknown_ids(ids.unwrap_or_default(), summary.progress());
        Ok(Ended { summary, not_asked, caveats, late_saves, unknown_ids })
    }

    fn unrelated_files(&mut self, cancel: &Cancel) -> Result<Vec<String>> {
        let change = self.session.change().inspect_err(|error| self.session.warn(error)).unwrap_or_default();
        let whole = self.session.plan(change, RunOptions::new(), cancel)?;
        Ok(self.session.unrelated_files(&whole))
    }

    /// The source files that are no longer as a run had them. Where saves start runs, the next run answers for those.
    fn saved_since(&mut self, ranked: &Snapshot, cancel: &Cancel) -> Result<Vec<String>> {
        if self.inbox.starts_runs() {
            return Ok(Vec::new());
        }
        self.catch_up();
        let now = self.session.workspace().snapshot(cancel)?;
        let differs = |path: &&String| ranked.file(path).map(SourceFile::hash) != now.file(path).map(SourceFile::hash);
        let is_source = |path: &&String| self.options.session.languages.of_file(path).is_some();
        Ok(self.saved.iter().filter(is_source).filter(differs).cloned().collect())
    }
}

/// A runner takes files, so a folder stands for its test files. Any other id stands for itself.
fn files_in(id: &str, snapshot: &Snapshot) -> Vec<String> {
    let files = snapshot.suite().files().iter().map(|file| file.path());
    let inside = Vec::from_iter(files.filter(|path| TestId::new(id).contains(TestId::new(path))).map(str::to_owned));
    if inside.is_empty() { vec![id.to_owned()] } else { inside }
}

/// Whether `test` shows that the failure of the test or file `failed` is over. A file that could not be collected is
/// mended once any of its tests has run.
pub(crate) fn ends_failure(test: &TestOutcome, failed: &str) -> bool {
    if failed == test.id() {
        !test.outcome().is_failure()
    } else {
        TestId::new(failed).contains(TestId::new(test.id()))
    }
}

/// Returns what has passed and had failed before.
fn update_failing(failing: &mut Vec<String>, event: &RunEvent<'_>) -> Vec<String> {
    match event {
        RunEvent::Failed(failure) if !failing.iter().any(|known| known == failure.id()) => {
            failing.push(failure.id().to_owned());
        }
        RunEvent::Withdrawn(id) => failing.retain(|known| known != id),
        RunEvent::Finished(test) | RunEvent::Led(test) => {
            let over = failing.extract_if(.., |id| ends_failure(test, id));
            return over.filter(|id| test.outcome() == Outcome::Passed || id != test.id()).collect();
        }
        _ => {}
    }
    Vec::new()
}

fn unknown_ids(asked: &[String], progress: &Progress) -> Option<String> {
    let is_known = |asked: TestId<'_>| {
        // A file that could not be collected, or a function that never started, may hold it.
        let mut undecided = progress.failures().iter().map(|failure| failure.id()).chain(progress.not_run_ids());
        progress.outcomes().iter().any(|test| asked.contains(TestId::new(test.id())))
            || undecided.any(|id| asked.contains(TestId::new(id)) || TestId::new(id).contains(asked))
    };
    let unknown = Vec::from_iter(asked.iter().filter(|id| !is_known(TestId::new(id))));
    (!unknown.is_empty()).then(|| format!("the runner has no test `{}`", first_few(&unknown, NAMED)))
}

/// What some saves did to the sources and templates.
fn difference(before: &Snapshot, after: &Snapshot, paths: &BTreeSet<String>) -> Change {
    let versions = paths.iter().map(|path| (path.as_str(), before.file(path), after.file(path)));
    Change::from_texts(versions.map(|(path, old, new)| (path, old.map(SourceFile::text), new.map(SourceFile::text))))
}
