//! The table of tests, held in memory, and how a candidate's id finds its rows.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rtp_core::TestId;
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::DbError;
use crate::schema::{self, Outcomes};

pub(crate) struct TestRow {
    pub id: Arc<str>,
    pub duration: Option<Duration>,
    pub outcomes: Outcomes,
    pub has_coverage: bool,
    pub lines: u32,
    pub exact: bool,
    /// It had a child process that could not be traced, so it may run more than its record says.
    pub untraced: bool,
    /// It has both passed and failed on the same code.
    pub is_flaky: bool,
}

/// How a candidate relates to the rows that stand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MatchKind {
    /// They are the test itself, or all the cases of the function that it names.
    Own,
    /// It is a case whose id holds a path, which the recorder masked; these are all the cases.
    Masked,
    /// It was never seen. The rows, if any, are other cases of its function.
    Unseen,
}

#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub rows: Range<usize>,
    pub kind: MatchKind,
}

#[derive(Default)]
pub(crate) struct History {
    /// Sorted by id.
    pub tests: Vec<TestRow>,
    /// Ids share long prefixes, which makes a binary search for each candidate slow.
    by_id: FxHashMap<Arc<str>, usize>,
    /// The row of each live record.
    pub by_record: FxHashMap<u32, u32>,
    pub has_untraced: bool,
    pub fixtures: FxHashMap<String, Duration>,
    /// The keys of the chunks for which the whole suite last passed.
    pub passed_chunks: FxHashSet<u64>,
}

impl History {
    pub fn read(db: &Connection) -> Result<Self, DbError> {
        let mut history = Self::default();
        let duration = |seconds: f64| Duration::try_from_secs_f64(seconds.min(1e6)).ok();
        let mut statement = db.prepare("SELECT id, seconds, outcomes, record, lines, exact FROM tests ORDER BY id")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let record: Option<u32> = row.get(3)?;
            history.by_record.extend(record.zip(Some(history.tests.len() as u32)));
            history.tests.push(TestRow {
                id: row.get(0)?,
                duration: row.get::<_, Option<f64>>(1)?.and_then(duration),
                outcomes: Outcomes(row.get(2)?),
                has_coverage: record.is_some(),
                lines: row.get(4)?,
                exact: row.get(5)?,
                untraced: false,
                is_flaky: false,
            });
        }
        if schema::has_table(db, "untraced")? {
            for record in db.prepare("SELECT record FROM untraced")?.query_map([], |row| row.get::<_, u32>(0))? {
                if let Some(&row) = history.by_record.get(&record?) {
                    history.tests[row as usize].untraced = true;
                    history.has_untraced = true;
                }
            }
        }
        history.by_id = history.tests.iter().map(|test| test.id.clone()).zip(0..).collect();
        if schema::has_table(db, "verdicts")? {
            let mut flaky = db.prepare("SELECT id FROM verdicts WHERE flaky_at NOT NULL")?;
            for id in flaky.query_map([], |row| row.get::<_, String>(0))? {
                if let Some(&row) = history.by_id.get(id?.as_str()) {
                    history.tests[row].is_flaky = true;
                }
            }
        }
        if schema::has_table(db, "passed_chunks")? {
            let mut passed = db.prepare("SELECT key FROM passed_chunks")?;
            history.passed_chunks =
                passed.query_map([], |row| row.get(0).map(i64::cast_unsigned))?.collect::<Result<_, _>>()?;
        }
        let mut statement = db.prepare("SELECT key, seconds FROM fixtures")?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            history.fixtures.insert(row.get(0)?, duration(row.get(1)?).unwrap_or_default());
        }
        Ok(history)
    }

    pub fn find(&self, id: &str) -> Match {
        if let Some(&row) = self.by_id.get(id) {
            return Match { rows: row..row + 1, kind: MatchKind::Own };
        }
        let (function, case) = id.split_at(TestId::new(id).without_case().as_str().len());
        let rows = self.starting_with(&format!("{function}["));
        let masked = |test: &TestRow| test.id.contains("<root>") || test.id.contains("<env>");
        let kind = if rows.is_empty() {
            MatchKind::Unseen
        } else if case.is_empty() {
            MatchKind::Own
        } else if case.contains(['/', '\\']) && self.tests[rows.clone()].iter().any(masked) {
            MatchKind::Masked
        } else {
            MatchKind::Unseen
        };
        Match { rows, kind }
    }

    pub fn starting_with(&self, prefix: &str) -> Range<usize> {
        let start = self.tests.partition_point(|test| &*test.id < prefix);
        start..start + self.tests[start..].partition_point(|test| test.id.starts_with(prefix))
    }

    /// All of a function's cases together, or for an unknown case the mean of the known ones.
    pub fn duration(&self, found: &Match) -> Option<Duration> {
        if let [only] = &self.tests[found.rows.clone()] {
            return only.duration;
        }
        let known = self.tests[found.rows.clone()].iter().filter_map(|test| test.duration);
        let (count, sum) = known.fold((0, Duration::ZERO), |(count, sum), each| (count + 1, sum + each));
        let mean = sum.checked_div(count)?;
        Some(if found.kind == MatchKind::Own { mean * found.rows.len() as u32 } else { mean })
    }
}
