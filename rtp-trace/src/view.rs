//! A recorded version of a unit, and how its lines match those of a change.

use rusqlite::{Connection, Params};

use crate::error::DbError;
use crate::history::History;
use crate::probe::Edit;
use crate::schema::{self, Posting};

/// A stored version of a unit. Its postings hold rows of the history, not record numbers.
pub(crate) struct Stored {
    pub hash: i64,
    pub fingerprint: Vec<u8>,
    pub postings: Vec<Posting>,
}

impl Stored {
    /// The rows of `units` that meet a condition and that a live record has run.
    pub fn load(
        db: &Connection,
        history: &History,
        condition: &str,
        values: impl Params,
    ) -> Result<Vec<Self>, DbError> {
        let mut statement = db.prepare(&format!("SELECT hash, lines, postings FROM units WHERE {condition}"))?;
        let mut rows = statement.query(values)?;
        let mut stored = Vec::new();
        while let Some(row) = rows.next()? {
            let mut postings = schema::decode(&row.get::<_, Vec<u8>>(2)?)?;
            postings.retain_mut(|posting| {
                posting.records.retain_mut(|record| history.by_record.get(record).map(|&row| *record = row).is_some());
                !posting.records.is_empty()
            });
            if !postings.is_empty() {
                stored.push(Self { hash: row.get(0)?, fingerprint: row.get(1)?, postings });
            }
        }
        Ok(stored)
    }

    pub fn tests(&self) -> usize {
        self.postings.iter().map(|posting| posting.records.len()).sum()
    }
}

/// A recorded version of a unit, lined up with the side of the change that is most like it.
pub(crate) struct View<'a> {
    pub name: &'a str,
    pub recorded: &'a Stored,
    /// For each line of that side, the recorded line.
    pub places: Vec<Option<u32>>,
    /// For each recorded line, how many tests ran it.
    pub runners: Vec<f32>,
    pub confidence: f32,
    pub stale: bool,
}

impl View<'_> {
    pub fn place(&self, line: u32) -> Option<u32> {
        *self.places.get(line as usize)?
    }

    pub fn runners(&self, line: u32) -> f32 {
        self.runners.get(line as usize).map_or(f32::INFINITY, |&count| count)
    }

    /// The recorded lines of an edit that some test ran.
    pub fn own_lines(&self, edit: &Edit) -> Vec<u32> {
        edit.lines.iter().filter_map(|&line| self.place(line)).filter(|&line| self.runners(line) > 0.0).collect()
    }

    /// For an edit that no test ran: the start of its statement, or the test of its branch, or for a signature the
    /// function's first line.
    pub fn stand_in(&self, edit: &Edit) -> Option<u32> {
        if self.name.is_empty() {
            return None;
        }
        let was_run = |line: &u32| self.runners(*line) > 0.0;
        let earlier = (0..edit.lines[0]).rev().filter_map(|line| self.place(line)).find(was_run);
        earlier.or_else(|| (0..self.runners.len() as u32).find(was_run))
    }
}
