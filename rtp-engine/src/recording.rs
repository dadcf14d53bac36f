//! Keeps what each run showed, in the project's store of recorded runs.

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use rtp_core::{Error, Result, StateDir, Workspace};
use rtp_process::WorkDir;
use rtp_trace::{Ingested, RunNotes, Store};
use serde_json::json;

use crate::carrying::RecordedSession;
use crate::{Outcome, TestOutcome};

/// The spool folders of the runs that have ended and are not in the store yet.
#[derive(Default)]
pub(crate) struct Recordings(Vec<Recording>);

pub(crate) struct Recording {
    pub spool: WorkDir,
    pub notes: RunNotes,
    /// The sessions whose results are to carry over.
    pub sessions: Vec<RecordedSession>,
}

impl Recordings {
    pub fn end(&mut self, recording: Recording, outcomes: &[TestOutcome], recorded: &[Range<usize>]) {
        if !outcomes.is_empty() || !recording.sessions.is_empty() || recording.notes.shard.is_some() {
            // If the folder cannot be written, the run is stored without these.
            let _ = spool_unrecorded(recording.spool.path(), outcomes, recorded);
            self.0.push(recording);
        }
    }

    pub fn take(&mut self) -> Vec<Recording> {
        std::mem::take(&mut self.0)
    }
}

/// Adds the outcomes that the runner has not recorded: all of them if it has no recorder, and else those of the tests
/// that took the recorder down with them.
fn spool_unrecorded(folder: &Path, outcomes: &[TestOutcome], recorded: &[Range<usize>]) -> io::Result<()> {
    let has_recorder =
        fs::read_dir(folder)?.flatten().any(|entry| entry.path().extension().is_some_and(|it| it == "jsonl"));
    let mut text = format!("{}\n", json!({ "event": "start", "version": 1 }));
    let is_recorded = |at: &usize| has_recorder && recorded.iter().any(|outcomes| outcomes.contains(at));
    let unrecorded =
        outcomes.iter().enumerate().filter(|(at, test)| !is_recorded(at) || test.outcome.ended_its_process());
    for (_, test) in unrecorded.filter(|(_, test)| !test.is_cached) {
        let outcome = if test.outcome.is_failure() { Outcome::Failed } else { test.outcome };
        let seconds = test.duration.as_secs_f64();
        let event = json!({
            "event": "test", "id": test.id, "outcome": outcome.name(), "seconds": seconds, "shared_seconds": 0, "exact": true,
        });
        text += &format!("{event}\n");
    }
    fs::write(folder.join("outcomes.jsonl"), text)
}

pub(crate) fn ingest(state: &StateDir, spool: &Path, notes: &RunNotes, workspace: &Workspace) -> Result<Ingested> {
    state.create()?;
    Store::open(state.path()).and_then(|mut store| store.ingest_with(spool, notes, workspace)).map_err(Error::other)
}
