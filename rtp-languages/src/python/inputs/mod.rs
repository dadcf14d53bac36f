//! What a pytest test depends on, so that its result can carry over. `docs/architecture.md` has the rules.

mod caches;
mod effects;
mod graph;
mod key;
mod names;
mod packages;
mod project;
mod recording;
mod source;
mod surroundings;
mod today;
mod values;

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::time::SystemTime;

use rtp_trace::passes::{Cause, Inputs, Ledger};

use self::key::Key;
use self::recording::Recording;
pub use self::surroundings::PytestStart;
use self::today::Today;

/// The inputs of one pytest session. Nothing is read until it is needed.
pub struct PytestInputs {
    root: PathBuf,
    start: PytestStart,
    token: String,
    started: SystemTime,
    today: Option<Today>,
    /// The folders that the recorder masks in the name of a case, the longest first.
    masks: Vec<(String, String)>,
}

impl PytestInputs {
    /// For a session in the project at `root`, which had read none of the project's files at the time `started`.
    /// The names of its recorder's files begin with `token`.
    pub fn new(root: &Path, start: PytestStart, token: String, started: SystemTime) -> Self {
        let mask =
            |folder: &Path, mask| (format!("{}{MAIN_SEPARATOR}", folder.display()), format!("{mask}{MAIN_SEPARATOR}"));
        let mut masks = vec![mask(root, "<root>"), mask(&start.environment(), "<env>")];
        masks.sort_by_key(|(folder, _)| std::cmp::Reverse(folder.len()));
        Self { root: root.to_owned(), start, token, started, today: None, masks }
    }
}

impl Inputs for PytestInputs {
    fn values(&mut self, scope: &str, keys: &[&str]) -> Vec<u64> {
        let Ok(scope) = serde_json::from_str(scope) else { return Vec::new() };
        let today = self.today.get_or_insert_with(|| Today::new(&self.root, &self.start, self.started));
        today.set_scope(scope);
        today.values(keys)
    }

    fn cause(&self, key: &str) -> Cause {
        Key::parse(key).map_or_else(|| Cause::new("no record", "another runner has recorded it"), |key| key.cause())
    }

    fn kept_id<'a>(&self, id: &'a str) -> Cow<'a, str> {
        match id.split_once('[').filter(|(_, case)| case.contains(MAIN_SEPARATOR)) {
            Some((name, case)) => {
                let masked = self.masks.iter().fold(case.to_owned(), |case, (folder, mask)| case.replace(folder, mask));
                Cow::Owned(format!("{name}[{masked}"))
            }
            None => Cow::Borrowed(id),
        }
    }

    fn recorded(&mut self, spool: &Path) -> std::io::Result<Option<Ledger>> {
        let recording = Recording::read(spool, &self.token)?;
        // Files may have changed since they were last looked at.
        self.today = None;
        Ok(recording
            .has_collected
            .then(|| graph::ledger(&mut Today::new(&self.root, &self.start, self.started), recording)))
    }

    fn were_edited(&self) -> bool {
        self.today.as_ref().is_some_and(|today| today.project.disk.has_seen_an_edit)
    }
}
