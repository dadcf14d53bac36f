//! Where saves wait for watch mode. A save of the user's cancels the current run the moment that it arrives.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rtp_core::Cancel;

use super::test_writes::TestWrites;
use crate::saves::Save;

/// All that has arrived since the last run began.
#[derive(Default)]
pub(super) struct Arrivals {
    pub saves: Vec<Save>,
    /// The workspace has to hear of these, but they start no run.
    pub written_by_tests: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct State {
    arrivals: Arrivals,
    test_writes: TestWrites,
    current_run: Cancel,
}

#[derive(Default)]
pub(super) struct Inbox {
    state: Mutex<State>,
    has_arrived: Condvar,
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn announce_write(&self, path: &str) {
        self.lock().test_writes.announce(path.to_owned());
    }

    pub fn add(&self, mut save: Save) {
        let State { arrivals, test_writes, current_run } = &mut *self.lock();
        let mut paths: Vec<String> = save.paths().map(str::to_owned).collect();
        arrivals.warnings.extend(save.warning.take());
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

    pub fn run_ended(&self) {
        self.lock().test_writes.run_ended();
    }

    pub fn cancel_run(&self) {
        self.lock().current_run.cancel();
    }
}
