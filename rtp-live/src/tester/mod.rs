//! Runs a project's tests again and again while it is edited, for watch mode and for both servers.

mod inbox;
mod mutants;
mod test_writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use rtp_core::{Cancel, Change, Result, Snapshot, SourceFile, TestId};
use rtp_engine::{Ending, Outcome, Plan, Progress, RunEvent, RunOptions, Session, Summary};
use rtp_run::Notice;

use crate::Options;
use crate::folders::is_source;
use crate::saves::Saves;
pub(crate) use inbox::{Arrivals, Inbox};

/// How many of the tests that are failing go first. More would keep the latest save waiting.
const EARLIER_FAILURES: usize = 10;

/// A session with runners, which knows what was saved since its last run and what failed in it.
pub(crate) struct Tester {
    pub session: Session,
    options: Options,
    inbox: Arc<Inbox>,
    saves: Option<Arc<Saves>>,
    /// The files that were saved since the last run was planned, and the project as it was then.
    saved: BTreeSet<String>,
    previous: Option<Snapshot>,
    /// What failed when it last ran, oldest first.
    failing: Vec<String>,
}

impl Tester {
    /// `saves`, if the project can be watched, reports to `inbox`.
    pub fn new(options: &Options, inbox: Arc<Inbox>, saves: Option<Arc<Saves>>) -> Result<Self> {
        Ok(Self {
            session: open_session(options, &inbox, saves.as_ref())?,
            options: options.clone(),
            inbox,
            saves,
            saved: BTreeSet::new(),
            previous: None,
            failing: Vec::new(),
        })
    }

    pub fn note(&mut self, arrivals: Arrivals) {
        arrivals.tell(&mut self.session);
        self.saved.extend(arrivals.saves.iter().flat_map(|save| save.paths()).map(str::to_owned));
    }

    /// Takes note of all that was written before this call, for a run that somebody has asked for.
    pub fn catch_up(&mut self) {
        let arrivals = self.inbox.take_all(self.saves.as_deref());
        self.note(arrivals);
    }

    /// The source files that are no longer as a run had them. Where saves start runs, the next run answers for those.
    pub fn saved_since(&mut self, ranked: &Snapshot, cancel: &Cancel) -> Result<Vec<String>> {
        if self.inbox.starts_runs() {
            return Ok(Vec::new());
        }
        self.catch_up();
        let now = self.session.workspace().snapshot(cancel)?;
        let differs = |path: &&String| ranked.file(path).map(SourceFile::hash) != now.file(path).map(SourceFile::hash);
        Ok(self.saved.iter().filter(|path| is_source(path)).filter(differs).cloned().collect())
    }

    /// The files that were saved since the last [plan](Self::plan_for_saves).
    pub fn saved(&self) -> Vec<String> {
        self.saved.iter().cloned().collect()
    }

    /// The tests that were failing, then the best for the latest saves, and then those for the whole change in turn.
    pub fn plan_for_saves(&mut self, options: RunOptions, cancel: &Cancel) -> Result<Plan> {
        let snapshot = self.session.snapshot(cancel)?;
        let latest = self.previous.as_ref().map(|before| difference(before, &snapshot, &self.saved));
        let plan = self.session.plan_for_save(latest.unwrap_or_default(), self.failing_first(options), cancel)?;
        self.saved.clear();
        self.previous = Some(snapshot);
        Ok(plan)
    }

    /// Only these tests, classes, files or folders. A runner takes files, so a folder stands for its test files.
    pub fn plan_for_ids(&mut self, ids: &[String], options: RunOptions, cancel: &Cancel) -> Result<Plan> {
        let snapshot = self.session.workspace().snapshot(cancel)?;
        let open = |id: &String| {
            let files = snapshot.suite().files().iter().map(|file| file.path());
            let inside =
                Vec::from_iter(files.filter(|path| TestId::new(id).contains(TestId::new(path))).map(str::to_owned));
            if inside.is_empty() { vec![id.clone()] } else { inside }
        };
        self.session.plan(Change::default(), options.with_only(ids.iter().flat_map(open).collect()), cancel)
    }

    pub fn failing_first(&self, options: RunOptions) -> RunOptions {
        options.with_first(self.failing.iter().take(EARLIER_FAILURES).cloned().collect())
    }

    /// With each event, `listener` gets the tests and files that it shows to be fixed.
    pub fn run(
        &mut self,
        plan: Plan,
        cancel: &Cancel,
        mut listener: impl FnMut(RunEvent<'_>, &Progress, &[String]),
    ) -> Result<Summary> {
        let Self { session, failing, .. } = self;
        session.run(plan, cancel, |event, progress| {
            let fixed = update_failing(failing, &event);
            listener(event, progress, &fixed);
        })
    }

    /// After a run of the whole suite, what was deleted or renamed meanwhile is no longer failing.
    pub fn forget_missing_tests(&mut self, summary: &Summary) {
        if *summary.ending() == Ending::Complete {
            self.failing.retain(|id| summary.progress().failures().iter().any(|failure| failure.id() == id));
        }
    }

    /// The changed files that no test is related to. A few tests that pass say nothing of those.
    pub fn unrelated_files(&mut self, cancel: &Cancel) -> Result<Vec<String>> {
        let change = self.session.change().inspect_err(|error| self.session.warn(error)).unwrap_or_default();
        let whole = self.session.plan(change, RunOptions::new(), cancel)?;
        Ok(self.session.unrelated_files(&whole))
    }
}

/// Triggers a token however its owner ends.
pub(crate) struct CancelOnDrop(pub Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn open_session(options: &Options, inbox: &Arc<Inbox>, saves: Option<&Arc<Saves>>) -> Result<Session> {
    let (inbox, saves) = (inbox.clone(), saves.cloned());
    let pytest = options.pytest().with_observer(move |notice| match notice {
        Notice::AboutToWrite(path) => inbox.announce_write(path),
        Notice::Packages(folder) => saves.iter().for_each(|saves| saves.watch_packages(folder.to_owned())),
    });
    options.with_runners(options.session()?, pytest)
}

/// Returns what has passed and had failed before.
fn update_failing(failing: &mut Vec<String>, event: &RunEvent<'_>) -> Vec<String> {
    match event {
        RunEvent::Failed(failure) if !failing.iter().any(|known| known == failure.id()) => {
            failing.push(failure.id().to_owned());
            Vec::new()
        }
        RunEvent::Withdrawn(id) => {
            failing.retain(|known| known != id);
            Vec::new()
        }
        RunEvent::Finished(test) | RunEvent::Led(test) => {
            // A file that could not be collected is mended once any of its tests has run.
            let is_over = |id: &mut String| {
                let is_same = id == test.id();
                if is_same { !test.outcome().is_failure() } else { TestId::new(id).contains(TestId::new(test.id())) }
            };
            let over = Vec::from_iter(failing.extract_if(.., is_over));
            over.into_iter().filter(|id| test.outcome() == Outcome::Passed || id != test.id()).collect()
        }
        _ => Vec::new(),
    }
}

/// What some saves did to the sources and templates.
fn difference(before: &Snapshot, after: &Snapshot, paths: &BTreeSet<String>) -> Change {
    let versions = paths.iter().map(|path| (path.as_str(), before.file(path), after.file(path)));
    Change::from_texts(versions.map(|(path, old, new)| (path, old.map(SourceFile::text), new.map(SourceFile::text))))
}
