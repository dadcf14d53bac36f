//! Watch mode: on each save, rerank and run the best tests at once.

mod echoes;
mod progress;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, select_biased, unbounded};
use rtp_core::{Cancel, Change, Ranking, Snapshot, SourceFile};
use rtp_run::warm::{Order, Step, Warm};

use crate::project::{Project, files_of};
use crate::saves::{Save, Saves};
use crate::{Options, Result};
use echoes::Echoes;
pub use progress::Progress;

/// How many of the last run's failures go first.
const EARLIER_FAILURES: usize = 10;
/// How many tests start on the strength of the latest save alone, while the whole change is ranked.
const FIRST_PART: usize = 20;
/// How many tests run in the order of their rank. The rest go file by file, so that a module's
/// fixtures are not set up again for each of them.
const RANKED: usize = 200;
const TICK: Duration = Duration::from_millis(100);

/// What [`watch`] has to show.
#[derive(Debug)]
#[non_exhaustive]
pub enum WatchEvent<'a> {
    /// A run begins.
    #[non_exhaustive]
    Started {
        /// The files that were saved. None were for the first run, or if a package was installed.
        saved: &'a [String],
    },
    /// A test has started or ended, or some time has passed.
    Progress(&'a Progress),
    /// A test failed, or a file could not be collected.
    #[non_exhaustive]
    Failed {
        /// Its node id.
        id: &'a str,
        /// The exception.
        message: &'a str,
        /// The traceback, the exception, and what the test printed.
        details: &'a str,
        /// The run, with this failure counted.
        progress: &'a Progress,
    },
    /// Every test has had its turn.
    Finished(&'a Progress),
    /// A save has cut the run short.
    Cancelled(&'a Progress),
    /// pytest could not start, or a test ended its process.
    #[non_exhaustive]
    Stopped {
        /// How it ended, and the last that it printed.
        reason: &'a str,
        /// How far the run came.
        progress: &'a Progress,
    },
    /// Something was skipped or worked around.
    Warning(&'a str),
}

/// Runs the project's tests, and again after each save, until `cancel` is triggered.
///
/// The tests run in the project's own folder. When this returns, every process that they started has ended.
pub fn watch(options: Options, cancel: &Cancel, mut show: impl FnMut(WatchEvent<'_>)) -> Result<()> {
    let (save_sender, saves) = unbounded();
    let (step_sender, steps) = unbounded();
    let watcher = Saves::watch(&options.root, move |save| drop(save_sender.send(save)))?;
    let warm = Warm::new(options.setup()?, move |run, step| drop(step_sender.send((run, step))));
    let mut project = Project::open(Arc::new(options))?;
    // A base that does not exist is a mistake now, and only a passing state later on.
    project.saved_change()?;
    let mut session = Session {
        project,
        warm,
        watcher,
        saves: saves.clone(),
        cancel,
        show: &mut show,
        run: None,
        previous: None,
        failing: Vec::new(),
        echoes: Echoes::default(),
    };
    let mut outcome = session.begin(&Save::default());
    while outcome.is_ok() && !cancel.is_cancelled() {
        outcome = select_biased! {
            recv(saves) -> save => {
                // The interpreter announces a file before it writes it.
                steps.try_iter().take(steps.len()).try_for_each(|(run, step)| session.follow(run, step))?;
                save.map_or(Ok(()), |save| session.saved(save))
            }
            recv(steps) -> step => step.map_or(Ok(()), |(run, step)| session.follow(run, step)),
            default(TICK) => {
                session.run.iter().for_each(|(_, progress)| (session.show)(WatchEvent::Progress(progress)));
                Ok(())
            }
        };
    }
    if cancel.is_cancelled() { Ok(()) } else { outcome }
}

struct Session<'a> {
    project: Project,
    warm: Warm,
    watcher: Saves,
    saves: Receiver<Save>,
    cancel: &'a Cancel,
    show: &'a mut dyn FnMut(WatchEvent<'_>),
    /// The run that is going, and its number.
    run: Option<(u64, Progress)>,
    /// The project at the start of the last run.
    previous: Option<Snapshot>,
    /// What failed when it last ran, oldest first.
    failing: Vec<String>,
    echoes: Echoes,
}

impl Session<'_> {
    fn saved(&mut self, mut save: Save) -> Result<()> {
        self.project.note(&save);
        save.warning.take().into_iter().for_each(|warning| self.project.warn_once(warning));
        for path in self.echoes.remove_from(&mut save) {
            self.project.warn_once(format!(
                "{path} seems to be written by the tests, so it cannot cut a run short; let git ignore it"
            ));
        }
        if save.is_empty() {
            self.show_warnings();
            return Ok(());
        }
        self.begin(&save)
    }

    fn begin(&mut self, save: &Save) -> Result<()> {
        let saved: Vec<String> = save.paths().map(str::to_owned).collect();
        self.warm.saved(saved.clone(), save.is_only_python_edits());
        let (number, mut progress) = (self.warm.start(), Progress::new());
        self.echoes.run_began();
        if let Some((_, cancelled)) = self.run.take() {
            (self.show)(WatchEvent::Cancelled(&cancelled));
        }
        (self.show)(WatchEvent::Started { saved: &saved });

        let mut send = |warm: &Warm, tests: Vec<String>, last: bool| {
            progress.planned.extend(tests.iter().cloned());
            warm.order(Order { tests, rest: last, last });
        };
        send(&self.warm, self.failing.iter().take(EARLIER_FAILURES).cloned().collect(), false);
        let snapshot = self.project.snapshot(self.cancel)?;
        let latest = self.previous.replace(snapshot.clone()).map(|before| difference(&before, &snapshot, &saved));
        let mut rankings = Vec::new();
        if let Some(latest) = latest.filter(|latest| !latest.is_empty()) {
            let ranking = self.project.rank(&snapshot, &latest, self.cancel)?;
            send(&self.warm, ranking.ids().take(FIRST_PART).map(str::to_owned).collect(), false);
            rankings.push(ranking);
        }
        // In a burst of saves, this run is about to be cancelled.
        if rankings.is_empty() || self.saves.is_empty() {
            let whole =
                self.project.saved_change().inspect_err(|error| self.project.warn_once(error)).unwrap_or_default();
            if rankings.is_empty() || !whole.is_empty() {
                rankings.push(self.project.rank(&snapshot, &whole, self.cancel)?);
            }
        }
        let order = in_turns(&rankings);
        let files = files_of(order.iter().copied());
        let best = order.iter().take(RANKED).map(|id| id.to_string());
        send(&self.warm, best.chain(files.iter().cloned()).collect(), true);
        self.warm.prefer(files);
        progress.expect(snapshot.suite());
        self.run = Some((number, progress));
        self.show_warnings();
        Ok(())
    }

    fn show_warnings(&mut self) {
        self.project.take_warnings().iter().for_each(|warning| (self.show)(WatchEvent::Warning(warning)));
    }

    fn follow(&mut self, number: u64, step: Step) -> Result<()> {
        match (step, self.run.as_mut().filter(|(current, _)| *current == number)) {
            (Step::Packages(folder), _) => self.watcher.watch_packages(folder),
            (Step::Wrote(path), _) => self.echoes.announce(path),
            (Step::Broken(error), _) => return Err(error.into()),
            (_, None) => {}
            (Step::Accepted { preloaded }, Some((_, progress))) => progress.is_preloaded = preloaded,
            (Step::Started(id), Some((_, progress))) => {
                progress.running = Some(id);
                (self.show)(WatchEvent::Progress(progress));
            }
            (Step::Failed(failed), Some((_, progress))) => {
                if !self.failing.contains(&failed.id) {
                    self.failing.push(failed.id.clone());
                }
                progress.failed.insert(failed.id.clone());
                (self.show)(WatchEvent::Failed {
                    id: &failed.id,
                    message: &failed.message,
                    details: &failed.text,
                    progress,
                });
            }
            (Step::Ran { id, passed, skipped }, Some((_, progress))) => {
                progress.passed += usize::from(passed);
                progress.skipped += usize::from(skipped);
                progress.running = None;
                progress.cover(&id);
                self.failing.retain(|failing| *failing != id || !(passed || skipped));
            }
            (Step::Covered(id), Some((_, progress))) => {
                progress.cover(&id);
                progress.planned.pop_front_if(|planned| *planned == id);
                self.failing.retain(|failing| *failing != id || progress.failed.contains(failing));
            }
            (Step::Finished, Some((_, progress))) => {
                progress.finish();
                (self.show)(WatchEvent::Finished(progress));
                self.end();
            }
            (Step::Stopped(reason), Some((_, progress))) => {
                (self.show)(WatchEvent::Stopped { reason: &reason, progress });
                self.end();
            }
        }
        Ok(())
    }

    fn end(&mut self) {
        self.run = None;
        self.echoes.run_ended();
    }
}

/// What one save did to the sources and templates.
fn difference(before: &Snapshot, after: &Snapshot, paths: &[String]) -> Change {
    let versions = paths.iter().map(|path| (path.as_str(), before.file(path), after.file(path)));
    Change::from_texts(versions.map(|(path, old, new)| (path, old.map(SourceFile::text), new.map(SourceFile::text))))
}

/// Takes each ranking's next test in turn.
fn in_turns(rankings: &[Ranking]) -> Vec<&str> {
    let length = rankings.first().map_or(0, |ranking| ranking.entries().len());
    let turns = (0..length).flat_map(|rank| rankings.iter().filter_map(move |ranking| ranking.entries().get(rank)));
    let mut seen = HashSet::new();
    turns.map(|entry| entry.id()).filter(|id| seen.insert(*id)).collect()
}
