//! Runs one batch: in one pytest session, or in several workers that each collect all of it and run a part.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rtp_engine::{Batch, Collection, Order};
use serde_json::{Value, json};

use super::messages::Message;
use super::pool::{Key, Pool};
use super::reports::Reports;
use super::session::{Activity, Interruption, PytestSession};
use crate::error::At;
use crate::{Error, Result};

/// How often cancelling and time-outs are looked for while no message comes.
const TICK: Duration = Duration::from_millis(2);
/// How long a run has the processors to itself before an interpreter is preloaded for the next.
const HEAD_START: Duration = Duration::from_millis(1500);
/// An interpreter declines if files change while it starts. This many in a row mean that they always do.
const MOST_DECLINES: u32 = 5;

/// What lasts from one batch of a run to the next.
#[derive(Debug, Default)]
pub(super) struct RunFiles {
    /// Holds the batches' orders and reports.
    pub folder: PathBuf,
    pub batches: u32,
    pub reports: Reports,
}

pub(super) struct BatchRun<'a, 'b> {
    pub batch: &'a mut Batch<'b>,
    pub pool: &'a mut Pool,
    pub run: &'a mut RunFiles,
    pub is_live: bool,
}

/// The sessions of one attempt at a batch.
struct Attempt {
    folder: PathBuf,
    sessions: Vec<PytestSession>,
    /// The ids that the first session collected, and their order.
    ordered: Option<(Vec<String>, Order)>,
    is_told_to_stop: bool,
    wants_workers: Option<usize>,
}

impl BatchRun<'_, '_> {
    /// Runs the batch's tests in `files`, or wherever pytest looks.
    pub fn run_tests(&mut self, files: Option<&[String]>) -> rtp_core::Result<()> {
        match self.attempt(files, self.batch.workers().unwrap_or(1), false)? {
            Some(workers) => self.attempt(files, workers, false).map(drop),
            None => Ok(()),
        }
    }

    /// Runs a session without tests, in which pytest-cov reports on the data of all the batches.
    pub fn close_coverage(&mut self) -> rtp_core::Result<()> {
        self.attempt(Some(&[]), 1, true).map(drop)
    }

    /// Returns how many workers the project's own options ask for, if the batch has to start again with those.
    fn attempt(
        &mut self,
        files: Option<&[String]>,
        workers: usize,
        is_closing: bool,
    ) -> rtp_core::Result<Option<usize>> {
        let mut attempt = self.start(files, workers, is_closing).map_err(rtp_core::Error::other)?;
        let followed = self.follow(&mut attempt);
        attempt.sessions.iter().for_each(|session| self.pool.abandon(session.key));
        followed.map(|()| attempt.wants_workers)
    }

    fn start(&mut self, files: Option<&[String]>, workers: usize, is_closing: bool) -> Result<Attempt> {
        self.pool.wait_for_earlier_sessions();
        self.run.batches += 1;
        let folder = self.run.folder.join(self.run.batches.to_string());
        fs::create_dir_all(&folder).at(&folder)?;
        let workers = if self.pool.needs_one_session { 1 } else { workers };
        let preloaded = self.pool.preloaded().filter(|_| workers == 1);
        if preloaded.is_none() && self.pool.is_preloading() {
            self.pool
                .why_not_preloaded
                .get_or_insert_with(|| "the import ahead of this run had not finished".to_owned());
        }
        let run_id = format!("{:032x}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos());
        let spool = self.batch.spool().filter(|_| !is_closing);
        let mut sessions = Vec::new();
        for index in 0..workers {
            let name = format!("{}-{index}", self.run.batches);
            let order_file = folder.join(format!("order-{index}"));
            let worker = json!({ "index": index, "count": workers, "run_id": run_id, "folder": text(&folder) });
            let request = json!({
                "files": files,
                "may_widen": self.batch.may_widen(),
                "may_ask_for_workers": self.batch.workers().is_none() && workers == 1 && !self.is_live && !is_closing,
                "crashing_files": Vec::from_iter(self.batch.crashed()),
                "order": text(&order_file),
                "parts": text(&self.run.folder),
                "name": format!("part-{name}"),
                "worker": (workers > 1).then_some(worker),
                "spool": spool.map(|(folder, _)| text(folder)),
                "coverage": spool.is_some_and(|(_, has_coverage)| has_coverage),
                "closing": is_closing,
                "has_failures": self.batch.progress().failed() > 0,
            });
            let key = self.pool.begin(preloaded, &request)?;
            let mut session =
                PytestSession::new(key, request, order_file, self.run.folder.join(format!("part-{name}.xml")));
            session.is_preloaded = preloaded.is_some();
            session.shows_summary = is_closing;
            sessions.push(session);
        }
        Ok(Attempt { folder, sessions, ordered: None, is_told_to_stop: false, wants_workers: None })
    }

    fn follow(&mut self, attempt: &mut Attempt) -> rtp_core::Result<()> {
        while !attempt.sessions.is_empty() {
            // The next run can rank its tests while this one's fixtures are torn down.
            if self.is_live && self.batch.is_cancelled() {
                return Ok(());
            }
            if let Some((key, message)) = self.pool.next_message(TICK) {
                self.handle_message(attempt, key, message)?;
            }
            self.enforce_limits(attempt);
            if self.is_live && self.batch.progress().elapsed() > HEAD_START {
                self.pool.keep_preloaded();
            }
        }
        Ok(())
    }

    fn enforce_limits(&mut self, attempt: &mut Attempt) {
        let should_stop = self.batch.should_stop();
        if should_stop && !std::mem::replace(&mut attempt.is_told_to_stop, true) {
            // Each session stops by itself for the clock and for its own failures. This is for those of other workers.
            let _ = fs::write(attempt.folder.join("stop"), "");
        }
        for session in
            attempt.sessions.iter_mut().filter(|session| session.interruption.is_none() && session.finished.is_none())
        {
            let is_collecting = matches!(session.activity, Some((Activity::Collecting(_), _)));
            let busy_for = session.activity.as_ref().map(|(_, since)| since.elapsed());
            session.interruption = if self.batch.is_cancelled() || (should_stop && is_collecting) {
                Some(Interruption::RunEnded)
            } else {
                self.batch.timeout().filter(|&limit| busy_for > Some(limit)).map(Interruption::TimedOut)
            };
            if session.interruption.is_some() {
                self.pool.interrupt(session.key);
            }
        }
    }

    fn handle_message(&mut self, attempt: &mut Attempt, key: Key, message: Message) -> rtp_core::Result<()> {
        let Some(index) = attempt.sessions.iter().position(|session| session.key == key) else { return Ok(()) };
        let session = &mut attempt.sessions[index];
        match message {
            Message::Refused { reason } => {
                return Err(rtp_core::Error::other(Error::Unusable { python: self.pool.python.clone(), reason }));
            }
            Message::Declined { .. } => self.start_again(session).map_err(rtp_core::Error::other)?,
            // Whatever broke the import will break it again, in a session that reports it.
            Message::Gone { .. } if session.is_preloaded && !session.has_started && session.interruption.is_none() => {
                self.start_again(session).map_err(rtp_core::Error::other)?;
            }
            Message::Configured { has_session_hooks, needs_one_session, junit } => {
                self.pool.has_session_hooks = Some(has_session_hooks);
                self.pool.needs_one_session = needs_one_session;
                self.run.reports.junit = junit;
                session.has_started = true;
                session.shows_summary |= needs_one_session;
                let why_not =
                    self.pool.why_not_preloaded.take().filter(|_| !session.is_preloaded && self.run.batches == 1);
                self.batch.began(session.is_preloaded, why_not.as_deref());
            }
            Message::Collecting { id } => {
                session.activity = id.map(|file| (Activity::Collecting(file), Instant::now()))
            }
            Message::Collected { collection, .. } => {
                session.has_collected = true;
                session.activity = None;
                let order = self.order_for(&collection, &mut attempt.ordered, session.request["closing"] == true)?;
                // It is written by rename, because the session is already looking for it.
                let draft = session.order_file.with_extension("draft");
                let written =
                    fs::write(&draft, order.to_string()).and_then(|()| fs::rename(&draft, &session.order_file));
                written.at(&draft).map_err(rtp_core::Error::other)?;
            }
            Message::Started { id } => {
                self.batch.started(&id);
                session.activity = Some((Activity::Running(id), Instant::now()));
            }
            Message::Failed(report) => session.failed(report, self.batch),
            Message::Result(test) => session.test_ended(test, self.batch),
            Message::Output { text } => self.batch.output(&text),
            Message::Warning { text } => self.batch.warn(&text),
            Message::Finished(finished) => {
                attempt.wants_workers = finished.wants_workers;
                session.finished = Some(finished);
            }
            Message::Ended { status, output, .. } | Message::Gone { status, output } => {
                attempt.sessions.remove(index).ended(status, &output, self.batch, &mut self.run.reports);
            }
            Message::Ready { .. } | Message::Wrote { .. } | Message::Imported { .. } | Message::Modules { .. } => {}
        }
        Ok(())
    }

    /// Gives the session to an interpreter that has not read the files that changed.
    fn start_again(&mut self, session: &mut PytestSession) -> Result<()> {
        session.declines += 1;
        if session.declines > MOST_DECLINES {
            let reason = "the files that pytest reads keep changing while it starts".to_owned();
            self.batch.end_run(rtp_engine::Ending::Broken(reason));
        }
        if session.is_preloaded {
            self.pool.wait_for_earlier_sessions();
        }
        session.key = self.pool.begin(None, &session.request)?;
        session.is_preloaded = false;
        session.finished = None;
        if session.declines > MOST_DECLINES {
            session.interruption = Some(Interruption::RunEnded);
            self.pool.interrupt(session.key);
        }
        Ok(())
    }

    /// The first session's collection is ordered. The other workers get the same order, by their own indices.
    fn order_for(
        &mut self,
        collection: &Collection,
        ordered: &mut Option<(Vec<String>, Order)>,
        is_closing: bool,
    ) -> rtp_core::Result<Value> {
        let (first_ids, order) = match ordered {
            Some(ordered) => ordered,
            none if is_closing => none.insert(Default::default()),
            none => none.insert((collection.ids().map(str::to_owned).collect(), self.batch.order(collection)?)),
        };
        let tests = if collection.ids().eq(first_ids.iter()) {
            Some(order.tests().to_vec())
        } else {
            let own: HashMap<&str, usize> = collection.ids().zip(0..).collect();
            let is_unambiguous = own.len() == first_ids.len();
            order
                .tests()
                .iter()
                .map(|&test| own.get(first_ids[test].as_str()).copied().filter(|_| is_unambiguous))
                .collect()
        };
        if tests.is_none() {
            self.batch.warn("a worker stays idle, because the tests' ids differ from one process to the next");
        }
        Ok(json!({
            "tests": tests.filter(|_| is_closing || !self.batch.should_stop()).unwrap_or_default(),
            "units": order.units(),
            "seconds_needed": Vec::from_iter(order.time_needed().iter().map(Duration::as_secs_f64)),
            "seconds_left": self.batch.time_left().map(|left| left.as_secs_f64()),
            "failures_left": self.batch.failures_left(),
        }))
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
