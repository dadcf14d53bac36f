//! The layout of `runs.sqlite`, and the encoding of its columns.
//!
//! Coverage is an inverted index, so that a ranking reads only the changed functions' rows. Each
//! recording of a test gets a fresh record number. A later recording only moves the test's row to
//! a new number; the old one stays in the index, unreachable, until its row is next rewritten.

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::error::DbError;

pub(crate) const FILE_NAME: &str = "runs.sqlite";
pub(crate) const VERSION: u32 = 1;

pub(crate) const CREATE: &str = "
CREATE TABLE counters (runs INTEGER NOT NULL, records INTEGER NOT NULL, dead INTEGER NOT NULL);
INSERT INTO counters VALUES (0, 0, 0);
CREATE TABLE tests (
    id TEXT PRIMARY KEY,
    seen_run INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    seconds REAL,                           -- without the fixtures that it shares
    outcomes INTEGER NOT NULL DEFAULT 0,    -- see Outcomes
    record INTEGER,                         -- its number in the postings
    lines INTEGER NOT NULL DEFAULT 0,       -- how many it ran
    exact INTEGER NOT NULL DEFAULT 1,       -- 0: only functions were seen, not lines
    complete INTEGER NOT NULL DEFAULT 0     -- 1: recorded while it passed
) WITHOUT ROWID;
CREATE TABLE fixtures (
    key TEXT PRIMARY KEY,
    seen_run INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    seconds REAL NOT NULL                   -- one set-up and one teardown
) WITHOUT ROWID;
CREATE TABLE units (
    path TEXT NOT NULL,
    name TEXT NOT NULL,                     -- an outermost function, or '' for the rest of the file
    hash INTEGER NOT NULL,                  -- of `lines`
    lines BLOB NOT NULL,                    -- a hash of each line
    postings BLOB NOT NULL,                 -- see Posting
    UNIQUE (path, name, hash)
);
CREATE INDEX units_by_hash ON units (hash);
";

/// Tables that a store of this format may lack. A reader does without them, and an older rtp ignores them.
pub(crate) const CREATE_OPTIONAL: &str = "
CREATE TABLE IF NOT EXISTS untraced (
    record INTEGER PRIMARY KEY              -- its test had a child process that could not be traced
);
CREATE TABLE IF NOT EXISTS imported (
    path TEXT NOT NULL,
    name TEXT NOT NULL,
    hash INTEGER NOT NULL,
    lines BLOB NOT NULL,                    -- these four are as in `units`
    ran BLOB NOT NULL,                      -- the offsets of the lines that ran while a module was imported
    seen_run INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    UNIQUE (path, name, hash)
);
CREATE TABLE IF NOT EXISTS verdicts (
    id TEXT PRIMARY KEY,                    -- a test, and its latest run
    ran_at INTEGER NOT NULL,                -- in microseconds
    tree INTEGER,                           -- a hash of the code that it ran on
    passed INTEGER,                         -- NULL: it was skipped
    flaky_at INTEGER                        -- when it last passed and failed on one tree
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS flaky ON verdicts (flaky_at) WHERE flaky_at NOT NULL;
CREATE TABLE IF NOT EXISTS passed_chunks (
    key INTEGER PRIMARY KEY                 -- a chunk of the change for which the whole suite last passed
);
CREATE TABLE IF NOT EXISTS entries (
    kind TEXT NOT NULL,                     -- 'shard' or 'observation'
    ran_at INTEGER NOT NULL,
    tree INTEGER,
    json TEXT NOT NULL,                     -- see ShardRun and Observation
    UNIQUE (kind, ran_at, json)
);
";

pub(crate) fn has_table(db: &Connection, name: &str) -> Result<bool, DbError> {
    Ok(db.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?")?.exists([name])?)
}

/// Whether the tables exist yet. A later format is an error.
pub(crate) fn is_created(db: &Connection) -> Result<bool, DbError> {
    match db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? {
        0 => Ok(false),
        VERSION => Ok(true),
        found => Err(DbError::Newer { found, known: VERSION }),
    }
}

/// The records that ran exactly the same lines of one version of a unit.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Posting {
    /// Sorted offsets from the unit's first line. Empty when a file was only imported or opened.
    pub lines: Vec<u32>,
    /// Rising record numbers.
    pub records: Vec<u32>,
}

/// Stores record numbers as gaps, which mostly fit one byte.
pub(crate) fn encode(mut postings: Vec<Posting>) -> Result<Vec<u8>, DbError> {
    for posting in &mut postings {
        let mut previous = 0;
        for record in &mut posting.records {
            (*record, previous) = (record.wrapping_sub(previous), *record);
        }
    }
    Ok(postcard::to_stdvec(&postings)?)
}

pub(crate) fn decode(blob: &[u8]) -> Result<Vec<Posting>, DbError> {
    let mut postings: Vec<Posting> = postcard::from_bytes(blob)?;
    for posting in &mut postings {
        let mut sum = 0u32;
        for record in &mut posting.records {
            sum = sum.wrapping_add(*record);
            *record = sum;
        }
    }
    Ok(postings)
}

/// A test's last 16 verdicts, two bits each, the latest lowest. Skips are no verdict.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcomes(pub u32);

impl Outcomes {
    const PASSED: u32 = 1;
    const FAILED: u32 = 2;

    pub fn then(self, passed: bool) -> Self {
        Self(self.0 << 2 | if passed { Self::PASSED } else { Self::FAILED })
    }

    pub fn has_failed_last(self) -> bool {
        self.0 & 3 == Self::FAILED
    }

    /// How many verdicts came after the latest failure, unless it never passed or never failed.
    pub fn runs_since_failure(self) -> Option<u32> {
        let find = |verdict| (0..16).find(|age| self.0 >> (2 * age) & 3 == verdict);
        find(Self::PASSED).and(find(Self::FAILED))
    }
}
