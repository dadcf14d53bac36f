//! Watch mode: on each save, rerank and run the best tests at once.

mod event;
mod inbox;
mod test_writes;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rtp_core::{Cancel, Change, Snapshot, SourceFile, TestId};
use rtp_engine::{Ending, Outcome, RunEvent, RunOptions, Session, Summary};
use rtp_run::Notice;

use crate::saves::Saves;
use crate::{Options, Result};
pub use event::WatchEvent;
use inbox::{Arrivals, Inbox};

/// How many of the tests that are failing go first. More would keep the latest save waiting.
const EARLIER_FAILURES: usize = 10;
/// How often the caller's token is looked at.
const TICK: Duration = Duration::from_millis(50);

/// Runs the project's tests, and again after each save, until `cancel` is triggered.
///
/// The tests run in the project's own folder. When this returns, every process that they started has ended.
pub fn watch(options: Options, cancel: &Cancel, mut show: impl FnMut(WatchEvent<'_>)) -> Result<()> {
    let inbox = Arc::new(Inbox::default());
    let (for_saves, for_notices) = (inbox.clone(), inbox.clone());
    let saves = Arc::new(Saves::watch(&options.root, move |save| for_saves.add(save))?);
    let for_packages = saves.clone();
    let pytest = options.pytest().with_observer(move |notice| match notice {
        Notice::AboutToWrite(path) => for_notices.announce_write(path),
        Notice::Packages(folder) => for_packages.watch_packages(folder.to_owned()),
    });
    let mut session = options.with_runners(options.session()?, pytest)?;
    session.start_early(&options.run)?;
    // A base that does not exist is a mistake now, and only a passing state later on.
    session.change()?;
    let mut watcher = Watcher {
        session,
        limits: options.run,
        show: &mut show,
        saved: BTreeSet::new(),
        previous: None,
        failing: Vec::new(),
    };

    let has_ended = Cancel::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !has_ended.is_cancelled() {
                if cancel.is_cancelled() {
                    inbox.cancel_run();
                }
                std::thread::sleep(TICK);
            }
        });
        let _stops_that_thread = CancelOnDrop(&has_ended);
        watcher.serve(&inbox, cancel)
    })
}

struct CancelOnDrop<'a>(&'a Cancel);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

struct Watcher<'a> {
    session: Session,
    limits: RunOptions,
    show: &'a mut dyn FnMut(WatchEvent<'_>),
    /// The files that were saved since the last run was planned, and the project as it was then.
    saved: BTreeSet<String>,
    previous: Option<Snapshot>,
    /// What failed when it last ran, oldest first.
    failing: Vec<String>,
}

impl Watcher<'_> {
    fn serve(&mut self, inbox: &Inbox, cancel: &Cancel) -> Result<()> {
        let mut is_first = true;
        while !cancel.is_cancelled() {
            let (arrivals, run_cancel) = inbox.take(if is_first { Duration::ZERO } else { TICK });
            let has_save = !arrivals.saves.is_empty();
            self.note(arrivals);
            if std::mem::take(&mut is_first) || has_save {
                match self.run(&run_cancel) {
                    Ok(()) | Err(rtp_core::Error::Cancelled) => {}
                    Err(error) => return Err(error.into()),
                }
                // A run that was cancelled is still tearing down, and may write more.
                if !run_cancel.is_cancelled() {
                    inbox.run_ended();
                }
            }
            self.session.take_warnings().iter().for_each(|warning| (self.show)(WatchEvent::Warning(warning)));
        }
        Ok(())
    }

    fn note(&mut self, arrivals: Arrivals) {
        arrivals.warnings.into_iter().for_each(|warning| self.session.warn(warning));
        arrivals.written_by_tests.iter().for_each(|path| self.session.workspace().file_changed(path));
        for save in &arrivals.saves {
            save.tell(&mut self.session);
            self.saved.extend(save.paths().map(str::to_owned));
        }
    }

    fn run(&mut self, cancel: &Cancel) -> rtp_core::Result<()> {
        let saved = Vec::from_iter(self.saved.iter().cloned());
        (self.show)(WatchEvent::Started { saved: &saved });
        let snapshot = self.session.snapshot(cancel)?;
        let latest = self.previous.as_ref().map(|before| difference(before, &snapshot, &saved)).unwrap_or_default();
        let options = self.limits.clone().with_first(self.failing.iter().take(EARLIER_FAILURES).cloned().collect());
        let plan = self.session.plan_for_save(latest, options, cancel)?;
        self.saved.clear();
        self.previous = Some(snapshot);

        let Self { session, show, failing, .. } = self;
        let summary = session.run(plan, cancel, |event, progress| match event {
            RunEvent::Progress => show(WatchEvent::Progress(progress)),
            RunEvent::Failed(failure) => {
                let (id, message, details) = (failure.id(), failure.message(), failure.details());
                if !failing.iter().any(|known| known == id) {
                    failing.push(id.to_owned());
                }
                show(WatchEvent::Failed { id, message, details, progress });
            }
            RunEvent::Finished(test) => {
                // A file that could not be collected is mended once any of its tests has run.
                let is_over = |id: &mut String| {
                    let is_same = id == test.id();
                    if is_same {
                        !test.outcome().is_failure()
                    } else {
                        TestId::new(id).contains(TestId::new(test.id()))
                    }
                };
                for id in failing.extract_if(.., is_over) {
                    if test.outcome() == Outcome::Passed || id != test.id() {
                        show(WatchEvent::Fixed(&id));
                    }
                }
            }
            RunEvent::ColdStart(reason) => show(WatchEvent::ColdStart(reason)),
            RunEvent::Output(text) => show(WatchEvent::Output(text)),
            RunEvent::Warning(warning) => show(WatchEvent::Warning(warning)),
            _ => {}
        })?;
        self.show_end(&summary);
        // The run has added to the records, which are better read now than after the next save.
        self.session.snapshot(cancel).map(drop)
    }

    fn show_end(&mut self, summary: &Summary) {
        let progress = summary.progress();
        if *summary.ending() == Ending::Complete {
            // What was deleted or renamed meanwhile is no longer failing.
            self.failing.retain(|id| progress.failures().iter().any(|failure| failure.id() == id));
        }
        (self.show)(WatchEvent::Summary(summary));
        (self.show)(match summary.ending().error() {
            Some(reason) => WatchEvent::Stopped { reason, progress },
            None if *summary.ending() == Ending::Cancelled => WatchEvent::Cancelled(progress),
            None => WatchEvent::Finished(progress),
        });
    }
}

/// What one save did to the sources and templates.
fn difference(before: &Snapshot, after: &Snapshot, paths: &[String]) -> Change {
    let versions = paths.iter().map(|path| (path.as_str(), before.file(path), after.file(path)));
    Change::from_texts(versions.map(|(path, old, new)| (path, old.map(SourceFile::text), new.map(SourceFile::text))))
}
