//! Watch mode: on each save, rerank and run the best tests at once.

mod event;

use std::sync::Arc;
use std::time::Duration;

use rtp_core::Cancel;
use rtp_engine::{Ending, RunEvent, RunOptions};

use crate::saves::Saves;
use crate::tester::{CancelOnDrop, Inbox, Tester};
use crate::{Options, Result};
pub use event::WatchEvent;

/// How often the caller's token is looked at.
const TICK: Duration = Duration::from_millis(50);

/// Runs the project's tests, and again after each save, until `cancel` is triggered.
///
/// The tests run in the project's own folder. When this returns, every process that they started has ended.
pub fn watch(options: Options, cancel: &Cancel, mut show: impl FnMut(WatchEvent<'_>)) -> Result<()> {
    let inbox = Arc::new(Inbox::default());
    inbox.set_starts_runs(true);
    let for_saves = inbox.clone();
    let saves = Arc::new(Saves::watch(&options.root, move |save| for_saves.add(save))?);
    let mut tester = Tester::new(&options, inbox.clone(), Some(saves))?;
    tester.session.start_early(&options.run)?;
    // A base that does not exist is a mistake now, and only a passing state later on.
    tester.session.change()?;
    let mut watcher = Watcher { tester, limits: options.run, show: &mut show };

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
        let _stops_that_thread = CancelOnDrop(has_ended.clone());
        watcher.serve(&inbox, cancel)
    })
}

struct Watcher<'a> {
    tester: Tester,
    limits: RunOptions,
    show: &'a mut dyn FnMut(WatchEvent<'_>),
}

impl Watcher<'_> {
    fn serve(&mut self, inbox: &Inbox, cancel: &Cancel) -> Result<()> {
        let mut is_first = true;
        while !cancel.is_cancelled() {
            let (arrivals, run_cancel) = inbox.take(if is_first { Duration::ZERO } else { TICK });
            let has_save = !arrivals.saves.is_empty();
            self.tester.note(arrivals);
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
            self.tester.session.take_warnings().iter().for_each(|warning| (self.show)(WatchEvent::Warning(warning)));
        }
        Ok(())
    }

    fn run(&mut self, cancel: &Cancel) -> rtp_core::Result<()> {
        let Self { tester, limits, show } = self;
        show(WatchEvent::Started { saved: &tester.saved() });
        let plan = tester.plan_for_saves(limits.clone(), cancel)?;
        let summary = tester.run(plan, cancel, |event, progress, fixed| match event {
            RunEvent::Progress => show(WatchEvent::Progress(progress)),
            RunEvent::Failed(failure) => {
                let (id, message, details) = (failure.id(), failure.message(), failure.details());
                show(WatchEvent::Failed { id, message, details, progress });
            }
            RunEvent::Finished(_) | RunEvent::Led(_) => fixed.iter().for_each(|id| show(WatchEvent::Fixed(id))),
            RunEvent::ColdStart(reason) => show(WatchEvent::ColdStart(reason)),
            RunEvent::Output(text) => show(WatchEvent::Output(text)),
            RunEvent::Warning(warning) => show(WatchEvent::Warning(warning)),
            _ => {}
        })?;
        tester.forget_missing_tests(&summary);

        let progress = summary.progress();
        show(WatchEvent::Summary(&summary));
        show(match summary.ending().error() {
            Some(reason) => WatchEvent::Stopped { reason, progress },
            None if *summary.ending() == Ending::Cancelled => WatchEvent::Cancelled(progress),
            None => WatchEvent::Finished(progress),
        });
        // The run has added to the records, which are better read now than after the next save.
        tester.session.snapshot(cancel).map(drop)
    }
}
