//! What the engine knows about a run beside its spool, and the tables that keep it.

use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::error::DbError;
use crate::events::Outcome;
use crate::spool::Run;

/// So many observed runs are kept, and so many runs of shards.
const KEEP_ENTRIES: i64 = 10_000;
/// So many missed failures of one run are kept by name.
const MISSES_NAMED: usize = 20;

/// What is stored with a run. The plugin carries it from the order to the end of its run as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunNotes {
    /// A hash of the code that ran, if that is known.
    pub tree: Option<u64>,
    /// If the whole suite ran and passed, the [keys](rtp_core::Chunk::key) of the change's chunks.
    pub passed_chunks: Option<Vec<u64>>,
    /// The shard that ran.
    pub shard: Option<ShardRun>,
    /// What a subset would have saved and missed.
    pub observation: Option<Observation>,
}

/// One shard's run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardRun {
    /// Its number, from 1.
    pub number: usize,
    /// How many shards there are.
    pub count: usize,
    /// A hash of the sources, and of which shard has which test. Machines that disagree on it may have lost tests.
    pub deal: String,
    /// How many tests it has.
    pub tests: usize,
    /// How many all shards have together.
    pub all_tests: usize,
}

impl std::fmt::Display for ShardRun {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { number, count, deal, tests, all_tests } = self;
        write!(
            formatter,
            "{number}/{count} has {tests} of {all_tests} tests, and the others are left to the other shards of the deal {deal}"
        )
    }
}

/// A run of every test, and what a subset of it would have shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    /// The confidence that the subset was chosen for.
    pub confidence: f64,
    /// The number of the shard that ran, if the suite was dealt.
    pub shard: Option<usize>,
    /// How many tests ran.
    pub tests: usize,
    /// How many of them the subset has.
    pub chosen: usize,
    /// The time that all tests took.
    pub seconds: f64,
    /// The time that those outside the subset took.
    pub seconds_saved: f64,
    /// How many tests of the subset failed.
    pub caught: usize,
    /// How many others failed.
    pub missed: usize,
    /// The first few of those.
    pub missed_ids: Vec<String>,
    /// Why the subset is the whole suite, if it is.
    pub doubt: Option<String>,
}

impl Observation {
    /// Counts one test.
    pub fn add(&mut self, id: &str, is_chosen: bool, has_failed: bool, seconds: f64) {
        self.tests += 1;
        self.seconds += seconds;
        if is_chosen {
            self.chosen += 1;
            self.caught += usize::from(has_failed);
        } else {
            self.seconds_saved += seconds;
            self.missed += usize::from(has_failed);
            self.missed_ids.extend((has_failed && self.missed <= MISSES_NAMED).then(|| id.to_owned()));
        }
    }
}

/// `now` is in microseconds, so that two runs in one second still have an order.
pub(crate) fn write(db: &Connection, run: &Run, notes: &RunNotes, now: i64) -> Result<(), DbError> {
    let tree = notes.tree.map(u64::cast_signed);
    for (id, test) in &run.tests {
        let passed = (test.outcome != Outcome::Skipped).then_some(test.outcome == Outcome::Passed);
        add_verdict(db, id, &Verdict { ran_at: now, tree, passed, flaky_at: None })?;
    }
    db.execute("DELETE FROM verdicts WHERE id NOT IN (SELECT id FROM tests)", [])?;
    if let Some(chunks) = &notes.passed_chunks {
        db.execute("DELETE FROM passed_chunks", [])?;
        let mut insert = db.prepare("INSERT OR IGNORE INTO passed_chunks VALUES (?)")?;
        chunks.iter().try_for_each(|key| insert.execute([key.cast_signed()]).map(drop))?;
    }
    let entries = [
        ("shard", notes.shard.as_ref().map(serde_json::to_string)),
        ("observation", notes.observation.as_ref().map(serde_json::to_string)),
    ];
    for (kind, json) in entries.into_iter().filter_map(|(kind, json)| Some((kind, json?.ok()?))) {
        db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", params![kind, now, tree, json])?;
        db.execute(
            "DELETE FROM entries WHERE rowid IN
             (SELECT rowid FROM entries WHERE kind = ? ORDER BY ran_at DESC LIMIT -1 OFFSET ?)",
            params![kind, KEEP_ENTRIES],
        )?;
    }
    Ok(())
}

/// A test's latest run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Verdict {
    pub ran_at: i64,
    pub tree: Option<i64>,
    /// `None` if it was skipped.
    pub passed: Option<bool>,
    pub flaky_at: Option<i64>,
}

/// A test stops counting as flaky once it has not flipped for this many microseconds: 30 days.
const FLAKY_MEMORY: i64 = 30 * 24 * 60 * 60 * 1_000_000;

pub(crate) fn verdict(db: &Connection, id: &str) -> Result<Option<Verdict>, DbError> {
    let mut read = db.prepare_cached("SELECT ran_at, tree, passed, flaky_at FROM verdicts WHERE id = ?")?;
    let row = read.query_row([id], |row| row.try_into()).optional()?;
    Ok(row.map(|(ran_at, tree, passed, flaky_at)| Verdict { ran_at, tree, passed, flaky_at }))
}

/// Keeps the later of `new` and the stored verdict, and notes if they disagree about one tree.
pub(crate) fn add_verdict(db: &Connection, id: &str, new: &Verdict) -> Result<(), DbError> {
    let stored = verdict(db, id)?;
    let old = stored.unwrap_or(*new);
    let mut kept = if new.ran_at > old.ran_at { *new } else { old };
    let has_flipped =
        old.tree.is_some() && old.tree == new.tree && old.passed.zip(new.passed).is_some_and(|(a, b)| a != b);
    let flaky_at = old.flaky_at.max(new.flaky_at).max(has_flipped.then_some(kept.ran_at));
    kept.flaky_at = flaky_at.filter(|flipped| kept.ran_at.saturating_sub(*flipped) < FLAKY_MEMORY);
    if stored != Some(kept) {
        let mut write = db.prepare_cached("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)")?;
        write.execute(params![id, kept.ran_at, kept.tree, kept.passed, kept.flaky_at])?;
    }
    Ok(())
}

/// One stored [`ShardRun`] or [`Observation`].
pub(crate) struct Entry<T> {
    pub ran_at: i64,
    pub tree: Option<i64>,
    pub value: T,
}

/// The entries of one kind, oldest first. One that cannot be read is passed over.
pub(crate) fn entries<T: serde::de::DeserializeOwned>(db: &Connection, kind: &str) -> Result<Vec<Entry<T>>, DbError> {
    if !crate::schema::has_table(db, "entries")? {
        return Ok(Vec::new());
    }
    let mut read = db.prepare("SELECT ran_at, tree, json FROM entries WHERE kind = ? ORDER BY ran_at")?;
    let rows: Vec<(i64, Option<i64>, String)> =
        read.query_map([kind], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let entry =
        |(ran_at, tree, json): (_, _, String)| Some(Entry { ran_at, tree, value: serde_json::from_str(&json).ok()? });
    Ok(rows.into_iter().filter_map(entry).collect())
}
