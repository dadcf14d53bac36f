//! A line for each run that could carry results over, for the report.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use rtp_core::{StateDir, replace_file};
use serde::{Deserialize, Serialize};

use crate::Error;

const FILE_NAME: &str = "affected-runs.jsonl";
/// Past this size, the earlier half of the runs is forgotten.
const MOST_BYTES: u64 = 2 << 20;

/// One run with `--affected`. As JSON it is a wire format, and only gains fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CarriedRun {
    /// When it ended, in milliseconds since 1970.
    pub ended_at: u64,
    /// Its whole time, with start-up and recording.
    pub seconds: f64,
    /// How many tests ran.
    pub ran: usize,
    /// How many of them failed.
    pub failed: usize,
    /// The time that those took.
    pub test_seconds: f64,
    /// How many results were carried over.
    pub carried: usize,
    /// The time that those took when they last ran.
    pub carried_seconds: f64,
    /// How many tests ran for each [kind of cause](super::Cause::kind).
    pub causes: BTreeMap<String, usize>,
}

impl CarriedRun {
    /// Adds it to the log in a state folder, as a run that has just ended.
    pub fn add_to_log(mut self, state: &StateDir) -> Result<(), Error> {
        self.ended_at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let path = state.path().join(FILE_NAME);
        let append = || {
            state.create().map_err(io::Error::other)?;
            let mut file = OpenOptions::new().create(true).append(true).open(&path)?;
            // A run that was killed may have left half a line.
            file.write_all(format!("\n{}", serde_json::to_string(&self)?).as_bytes())?;
            if file.metadata()?.len() > MOST_BYTES {
                let lines = lines_in(state.path());
                replace_file(&path, lines[lines.len() / 2..].join("\n").as_bytes())?;
            }
            Ok(())
        };
        append().map_err(Error::io(&path))
    }

    /// The runs in a state folder, the earliest first.
    pub fn read_log(state_dir: &Path) -> Vec<Self> {
        lines_in(state_dir).iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Adds the log in the state folder `other` to that in `own`.
    pub fn merge_logs(own: &Path, other: &Path) -> Result<(), Error> {
        let (path, others) = (own.join(FILE_NAME), lines_in(other));
        if others.is_empty() {
            return Ok(());
        }
        // A line begins with its time.
        let lines = BTreeSet::from_iter(lines_in(own).into_iter().chain(others));
        replace_file(&path, Vec::from_iter(lines).join("\n").as_bytes()).map_err(Error::io(&path))
    }
}

fn lines_in(state_dir: &Path) -> Vec<String> {
    let bytes = fs::read(state_dir.join(FILE_NAME)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}
