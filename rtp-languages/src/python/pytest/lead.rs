//! Runs a lead in one of the pool's interpreters. Whatever goes wrong with it is left for the plain run to tell.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rtp_engine::{Batch, Failure, Outcome};
use rtp_process::{At, Result};
use serde_json::{Value, json};

use super::messages::Message;
use super::pool::{Key, Pool};
use crate::toolchain::runner::unfinished;

/// How often cancelling and time-outs are looked for while no message comes.
const TICK: Duration = Duration::from_millis(2);
/// An interpreter declines if files change while it starts. This many in a row mean that they always do.
const MOST_DECLINES: u32 = 5;

struct Lead<'a, 'b> {
    batch: &'a mut Batch<'b>,
    pool: &'a mut Pool,
    folder: PathBuf,
    request: Value,
    key: Key,
    is_preloaded: bool,
    has_started: bool,
    declines: u32,
    /// The test that is running, and since when.
    running: Option<(String, Instant)>,
    is_collecting: bool,
    has_timed_out: bool,
    /// Where the session was when it was interrupted.
    stack: Option<Failure>,
}

pub(super) fn run(batch: &mut Batch<'_>, pool: &mut Pool) -> Result<()> {
    pool.wait_for_earlier_sessions();
    let folder = pool.new_folder();
    fs::create_dir_all(&folder).at(&folder)?;
    let preloaded = pool.preloaded();
    if preloaded.is_none() && pool.is_preloading() {
        pool.why_not_preloaded.get_or_insert_with(|| "the import ahead of this run had not finished".to_owned());
    }
    let request = json!({
        "files": batch.files(),
        "excluded_folders": batch.excluded_folders(),
        "conftests": super::conftests(batch.snapshot()),
        "crashing_files": [],
        "order": folder.join("order").to_string_lossy(),
        "stop": folder.join("stop").to_string_lossy(),
        "spool": null,
    });
    let key = pool.begin(preloaded, &request)?;
    let mut lead = Lead {
        batch,
        pool,
        folder,
        request,
        key,
        is_preloaded: preloaded.is_some(),
        has_started: false,
        declines: 0,
        running: None,
        is_collecting: true,
        has_timed_out: false,
        stack: None,
    };
    let followed = lead.follow();
    lead.pool.abandon(lead.key);
    // What cannot be removed now goes with the pool's folder.
    let _ = fs::remove_dir_all(&lead.folder);
    followed
}

impl Lead<'_, '_> {
    fn follow(&mut self) -> Result<()> {
        let mut is_told_to_stop = false;
        // The next run can rank its tests while this one's fixtures are torn down.
        while !self.batch.is_cancelled() {
            if let Some((key, message)) = self.pool.next_message(TICK)
                && key == self.key
                && self.is_over_after(message)?
            {
                break;
            }
            if self.batch.should_stop() && !std::mem::replace(&mut is_told_to_stop, true) {
                if self.is_collecting {
                    break;
                }
                fs::write(self.folder.join("stop"), "").at(&self.folder)?;
            }
            let busy_for = self.running.as_ref().map(|(_, since)| since.elapsed());
            if self.batch.timeout().is_some_and(|limit| busy_for > Some(limit)) && !self.has_timed_out {
                self.has_timed_out = true;
                self.pool.interrupt(self.key);
            }
        }
        Ok(())
    }

    fn is_over_after(&mut self, message: Message) -> Result<bool> {
        match message {
            Message::Refused { .. } => {
                self.pool.has_refused = true;
                return Ok(true);
            }
            Message::Declined { .. } => return self.start_again(),
            // Whatever broke the import will break it again, in a session that reports it.
            Message::Gone { .. } if self.is_preloaded && !self.has_started => return self.start_again(),
            Message::Configured { has_session_hooks } => {
                self.pool.has_session_hooks = Some(has_session_hooks);
                self.has_started = true;
                let why_not = self.pool.why_not_preloaded.take().filter(|_| !self.is_preloaded);
                self.batch.began(self.is_preloaded, why_not.as_deref());
            }
            Message::Collected { collection, .. } => {
                self.is_collecting = false;
                let order = self.batch.order(&collection).unwrap_or_default();
                let answer = json!({ "tests": order.tests(), "failures_left": self.batch.failures_left() });
                // It is written by rename, because the session is already looking for it.
                let (draft, path) = (self.folder.join("draft"), self.folder.join("order"));
                fs::write(&draft, answer.to_string()).and_then(|()| fs::rename(&draft, &path)).at(&path)?;
            }
            Message::Started { id } => {
                self.batch.started(&id);
                self.running = Some((id, Instant::now()));
            }
            Message::Failed(report) => self.batch.failed(report.into()),
            Message::Result(test) => {
                self.running = None;
                self.batch.finished(test.id(), test.status().into(), test.duration());
            }
            Message::Interrupted { stack, .. } => self.stack = Some(stack.into()),
            Message::Ended { status, output, .. } | Message::Gone { status, output } => {
                self.blame_running_test(status, &output);
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    /// Gives the lead to an interpreter that has not read the files that changed. Returns whether it gives up.
    fn start_again(&mut self) -> Result<bool> {
        self.declines += 1;
        if self.declines <= MOST_DECLINES {
            self.pool.wait_for_earlier_sessions();
            self.key = self.pool.begin(None, &self.request)?;
            self.is_preloaded = false;
        }
        Ok(self.declines > MOST_DECLINES)
    }

    fn blame_running_test(&mut self, status: i32, output: &str) {
        let Some((id, since)) = self.running.take() else { return };
        let (outcome, message) = if self.has_timed_out {
            (Outcome::TimedOut, "it did not end within the time-out".to_owned())
        } else if self.stack.is_some() {
            return;
        } else if status < 0 {
            (Outcome::Crashed, format!("it ended its process (signal: {})", -status))
        } else {
            (Outcome::Crashed, format!("it ended its process (exit status: {status})"))
        };
        self.batch.failed(unfinished(&id, &message, output, self.stack.as_ref()));
        self.batch.finished(&id, outcome, since.elapsed());
    }
}
