//! Watch mode: on each save, rerank and run the best tests at once.

use std::sync::Arc;
use std::time::Duration;

use rtp_core::Cancel;
use rtp_engine::{Progress, RunEvent, RunOptions, Summary};

use crate::saves::Saves;
use crate::tester::{Asked, CancelOnDrop, Inbox, Tester};
use crate::{Options, Result};

/// How often the caller's token is looked at.
const TICK: Duration = Duration::from_millis(50);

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
    /// Something has happened in the run, which has come this far.
    Run(RunEvent<'a>, &'a Progress),
    /// A test or file that had failed when it last ran has passed.
    Fixed(&'a str),
    /// A run has ended, in whatever way.
    Summary(&'a Summary),
    /// Between two runs, something was skipped or worked around.
    Warning(&'a str),
}

/// Runs the project's tests, and again after each save, until `cancel` is triggered.
///
/// The tests run in the project's own folder. When this returns, every process that they started has ended.
pub fn watch(options: Options, cancel: &Cancel, mut show: impl FnMut(WatchEvent<'_>)) -> Result<()> {
    let inbox = Arc::new(Inbox::default());
    inbox.set_starts_runs(true);
    let for_saves = inbox.clone();
    let saves = Arc::new(Saves::watch(options.root(), move |save| for_saves.add(save))?);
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
        let planned = tester.plan(Asked::ForSaves, limits.clone(), cancel)?;
        let ended = tester.run(planned, cancel, |event, progress, fixed| {
            show(WatchEvent::Run(event, progress));
            fixed.iter().for_each(|id| show(WatchEvent::Fixed(id)));
        })?;
        show(WatchEvent::Summary(&ended.summary));
        // The run has added to the records, which are better read now than after the next save.
        tester.session.snapshot(cancel).map(drop)
    }
}
