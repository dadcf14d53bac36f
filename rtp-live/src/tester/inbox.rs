//! Where saves wait for a session. If saves start runs, one cancels the current run the moment that it arrives.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rtp_core::Cancel;
use rtp_engine::Session;

use super::test_writes::TestWrites;
use crate::saves::{Save, Saves};

/// All that has arrived since the last run began.
#[derive(Default)]
pub(crate) struct Arrivals {
    pub saves: Vec<Save>,
    /// The workspace has to hear of these, but they start no run.
    pub written_by_tests: Vec<String>,
    pub warnings: Vec<String>,
}

impl Arrivals {
    pub fn tell(&self, session: &mut Session) {
        self.warnings.iter().for_each(|warning| session.warn(warning));
        self.written_by_tests.iter().for_each(|path| session.workspace().file_changed(path));
        self.saves.iter().for_each(|save| save.tell(session));
    }
}

#[derive(Default)]
struct State {
    starts_runs: bool,
    arrivals: Arrivals,
    test_writes: TestWrites,
    current_run: Cancel,
}

#[derive(Default)]
pub(crate) struct Inbox {
    state: Mutex<State>,
    has_arrived: Condvar,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where saves start no run, nothing is lost by taking the files that tests write for saves too.
    pub fn set_starts_runs(&self, starts_runs: bool) {
        self.lock().starts_runs = starts_runs;
    }

    pub fn starts_runs(&self) -> bool {
        self.lock().starts_runs
    }

    pub fn announce_write(&self, path: &str) {
        let mut state = self.lock();
        if state.starts_runs {
            state.test_writes.announce(path.to_owned());
        }
    }

    pub fn add(&self, mut save: Save) {
        let State { starts_runs, arrivals, test_writes, current_run } = &mut *self.lock();
        let mut paths: Vec<String> = save.paths().map(str::to_owned).collect();
        arrivals.warnings.extend(save.warning.take());
        if !*starts_runs {
            return arrivals.saves.push(save);
        }
        for path in test_writes.remove_from(&mut save) {
            let warning =
                format!("{path} seems to be written by the tests, so it cannot cut a run short; let git ignore it");
            arrivals.warnings.push(warning);
        }
        if save.paths().count() < paths.len() {
            paths.retain(|path| save.paths().all(|saved| saved != path));
            arrivals.written_by_tests.append(&mut paths);
        }
        if !save.is_empty() {
            current_run.cancel();
            arrivals.saves.push(save);
        }
        self.has_arrived.notify_one();
    }

    /// Waits at most `patience` for something to arrive. If a save has, it comes with the token that the next will trigger.
    pub fn take(&self, patience: Duration) -> (Arrivals, Cancel) {
        let is_empty = |state: &mut State| state.arrivals.saves.is_empty() && state.arrivals.warnings.is_empty();
        let waited = self.has_arrived.wait_timeout_while(self.lock(), patience, is_empty);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if !state.arrivals.saves.is_empty() {
            state.current_run = Cancel::new();
            state.test_writes.run_began();
        }
        (std::mem::take(&mut state.arrivals), state.current_run.clone())
    }

    /// All that was written before this call. Without a watch on the project, anything may have been.
    pub fn take_all(&self, saves: Option<&Saves>) -> Arrivals {
        let is_whole = saves.is_some_and(Saves::flush);
        let mut arrivals = std::mem::take(&mut self.lock().arrivals);
        arrivals.saves.extend((!is_whole).then(|| Save { is_incomplete: true, ..Save::default() }));
        arrivals
    }

    /// Notes a run that no save has started.
    pub fn begin_run(&self, cancel: Cancel) {
        let mut state = self.lock();
        state.current_run = cancel;
        state.test_writes.run_began();
    }

    pub fn run_ended(&self) {
        self.lock().test_writes.run_ended();
    }

    pub fn cancel_run(&self) {
        self.lock().current_run.cancel();
    }
}
