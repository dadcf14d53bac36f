//! What a test file of Jest, Vitest or `node:test` depends on, so that its results can carry over.
//! `docs/architecture.md` has the rules.

mod graph;
mod harmless;
mod key;
mod lines;
mod module;
mod packages;
mod parts;
mod reach;
mod record;
mod script;
mod today;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rtp_core::TestId;
use rtp_trace::passes::{Cause, Inputs, Ledger};
use serde::Deserialize;

use self::key::Key;
use self::today::Today;
use crate::toolchain::Setup;

/// How a runner's process was started.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Start {
    /// In milliseconds since 1970.
    time: f64,
    folder: PathBuf,
    /// The runner's name, the version and platform of Node.js, and all arguments.
    words: Vec<String>,
    variables: BTreeMap<String, String>,
}

/// What one process of a runner has done.
pub(super) struct RunnerRun {
    start: Start,
    /// The files that were to run with all their tests.
    pub files: BTreeMap<String, FileRun>,
    ledger: Arc<Mutex<Option<Ledger>>>,
}

#[derive(Default)]
pub(super) struct FileRun {
    /// The tests that the source shows, or else the file's path.
    pub ids: Vec<String>,
    /// How often it was to run, and how often it ran to its end.
    pub times: usize,
    pub closed: usize,
    pub has_failed: bool,
    pub outcomes: Vec<Outcome>,
}

pub(super) struct Outcome {
    pub id: String,
    /// `passed`, `failed` or `skipped`.
    pub outcome: String,
    pub seconds: f64,
}

impl RunnerRun {
    pub fn new(start: Start) -> Self {
        Self { start, files: BTreeMap::new(), ledger: Arc::default() }
    }
}

/// Reads the hook's records in `folder`. Each runner's [`NodeInputs`] get its ledger, and `spool` the lines that ran.
pub(super) fn keep(
    setup: &Setup,
    folder: &Path,
    runners: &BTreeMap<u32, RunnerRun>,
    spool: Option<&Path>,
) -> io::Result<()> {
    let mut records = record::read_all(folder, |pid| runners.contains_key(&pid))?;
    for (pid, runner) in runners.iter().filter(|(_, runner)| !runner.files.is_empty()) {
        let mut today = Today::new(setup, Some(&runner.start));
        let Some(recording) =
            record::Recording::of(records.remove(pid).unwrap_or_default(), runner, folder, &mut today)
        else {
            continue;
        };
        if let Some(spool) = spool {
            // Its name comes after that of the plain outcomes, and so it counts in their place.
            let name = format!("runner-{}-{pid}.jsonl", runner.start.time as u64);
            std::fs::write(spool.join(name), lines::spool(&recording, &mut today, setup.copy.is_some()))?;
        }
        if setup.copy.is_none()
            && let Ok(mut ledger) = runner.ledger.lock()
        {
            *ledger = Some(graph::ledger(&recording, &mut today));
        }
    }
    Ok(())
}

/// The inputs of one process of a runner. Nothing is read until it is needed.
pub(super) struct NodeInputs {
    setup: Setup,
    start: Option<Start>,
    today: Option<Today>,
    ledger: Arc<Mutex<Option<Ledger>>>,
}

impl NodeInputs {
    /// Without a `runner`, one is taken to start as it did when each result was kept.
    pub fn new(setup: &Setup, runner: Option<&RunnerRun>) -> Self {
        let (start, ledger) = runner.map(|runner| (runner.start.clone(), runner.ledger.clone())).unzip();
        Self { setup: setup.clone(), start, today: None, ledger: ledger.unwrap_or_default() }
    }
}

impl Inputs for NodeInputs {
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64> {
        let today = self.today.get_or_insert_with(|| Today::new(&self.setup, self.start.as_ref()));
        if !serde_json::from_str(scope).is_ok_and(|scope| today.enter(scope)) {
            return Vec::new();
        }
        keys.iter().map(|key| Key::parse(key).map_or(Ledger::UNKNOWN, |key| today.value(&key).0)).collect()
    }

    fn cause(&self, key: &str) -> Cause {
        Key::parse(key).unwrap_or(Key::Rules).cause()
    }

    fn kept_id<'a>(&self, id: &'a str) -> Cow<'a, str> {
        Cow::Borrowed(TestId::new(id).without_case().as_str())
    }

    fn recorded(&mut self, _spool: &Path) -> io::Result<Option<Ledger>> {
        Ok(self.ledger.lock().ok().and_then(|mut ledger| ledger.take()))
    }

    fn were_edited(&self) -> bool {
        self.today.as_ref().is_some_and(|today| today.disk.has_seen_an_edit)
    }
}
