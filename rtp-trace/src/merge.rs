//! Joins the stores of several machines. Each test keeps what its latest run showed, so the order does not matter, and
//! merging a store again changes nothing.

use std::path::{Path, PathBuf};

use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};
use rustc_hash::FxHashMap;

use crate::error::DbError;
use crate::notes::{self, ShardRun};
use crate::reading::Reading;
use crate::{Error, Store, schema, store};

/// What [`Store::merge`] did.
#[derive(Debug, Default)]
pub struct Merged {
    tests: usize,
    shards: Vec<ShardRun>,
}

impl Merged {
    /// How many times a test's record was added, or replaced by a later one.
    pub fn tests(&self) -> usize {
        self.tests
    }

    /// If the stores are those of shards, why these may not have run every test between them.
    pub fn gap(&self) -> Option<String> {
        let first = self.shards.first()?;
        if let Some(other) = self.shards.iter().find(|shard| (shard.count, &shard.deal) != (first.count, &first.deal)) {
            let name = |shard: &ShardRun| format!("{}/{} (deal {})", shard.number, shard.count, shard.deal);
            return Some(format!(
                "the shards {} and {} had different sources, tests or durations",
                name(first),
                name(other)
            ));
        }
        let missing = (1..=first.count).find(|number| self.shards.iter().all(|shard| shard.number != *number))?;
        Some(format!("no folder has a run of shard {missing}/{}", first.count))
    }
}

impl Store {
    /// Adds the records in other state folders: all of them, or on an error none. Those folders are only read.
    pub fn merge(&mut self, state_dirs: &[PathBuf]) -> Result<Merged, Error> {
        let paths = Vec::from_iter(state_dirs.iter().map(|folder| folder.join(schema::FILE_NAME)));
        let others = paths.iter().map(|path| Reading::of_existing(path)).collect::<Result<Vec<_>, _>>()?;
        let own = self.path.canonicalize().ok();
        let is_own = |path: &Path| own.is_some() && path.canonicalize().ok() == own;
        let here = |error: DbError| error.at(&self.path);

        let mut connection = self.connect().map_err(here)?;
        let db = store::begin(&mut connection).map_err(here)?;
        let (mut merged, unchanged) = (Merged::default(), db.total_changes());
        for (path, other) in paths.iter().zip(&others) {
            let source: &Connection = if is_own(path) { &db } else { other };
            merged.shards.extend(latest_shard_runs(source).map_err(|error| error.at(path))?);
            if !is_own(path) {
                merged.tests += merge_store(&db, other).map_err(|error| error.at(path))?;
            }
        }
        if db.total_changes() > unchanged {
            let finish = || {
                store::drop_dead_records(&db, &store::live_records(&db)?)?;
                Ok(db.execute("UPDATE counters SET runs = runs + 1, dead = 0", [])?)
            };
            finish().map_err(here)?;
            db.commit().map_err(|error| here(error.into()))?;
        }
        Ok(merged)
    }
}

/// The runs of the latest deal. A restored cache holds those of earlier commits too.
fn latest_shard_runs(db: &Connection) -> Result<Vec<ShardRun>, DbError> {
    let mut runs = Vec::from_iter(notes::entries::<ShardRun>(db, "shard")?.into_iter().map(|entry| entry.value));
    let latest = runs.last().map(|run| run.deal.clone());
    runs.retain(|run| Some(&run.deal) == latest.as_ref());
    Ok(runs)
}

/// Returns how many tests were taken from `other`.
fn merge_store(db: &Connection, other: &Connection) -> Result<usize, DbError> {
    if !schema::is_created(other)? {
        return Ok(0);
    }
    let (taken, new_numbers) = merge_tests(db, other)?;
    merge_coverage(db, other, &new_numbers)?;
    let run: i64 = db.query_row("SELECT runs + 1 FROM counters", [], |row| row.get(0))?;
    let copies = [
        (
            "fixtures",
            format!("key, {run}, seen_at, seconds"),
            "VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET seen_run = ?2, seen_at = ?3, seconds = ?4 WHERE seen_at < ?3",
        ),
        (
            "imported",
            format!("path, name, hash, lines, ran, {run}, seen_at"),
            "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
        ),
        ("entries", "kind, ran_at, tree, json".to_owned(), "VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"),
    ];
    for (table, columns, values) in copies {
        if schema::has_table(other, table)? {
            let mut read = other.prepare(&format!("SELECT {columns} FROM {table}"))?;
            let mut write = db.prepare(&format!("INSERT INTO {table} {values}"))?;
            let width = read.column_count();
            for row in read.query_map([], |row| (0..width).map(|at| row.get(at)).collect::<Result<Vec<Value>, _>>())? {
                write.execute(params_from_iter(row?))?;
            }
        }
    }
    Ok(taken)
}

/// Returns how many tests were taken, and the number that each of `other`'s records that was taken has here.
fn merge_tests(db: &Connection, other: &Connection) -> Result<(usize, FxHashMap<u32, u32>), DbError> {
    let (run, first_record): (i64, u32) =
        db.query_row("SELECT runs + 1, records FROM counters", [], |row| row.try_into())?;
    let has_verdicts = schema::has_table(other, "verdicts")?;
    let mut read_own =
        db.prepare("SELECT seconds IS NOT NULL, record IS NOT NULL, complete FROM tests WHERE id = ?")?;
    let mut set_result = db.prepare(
        "INSERT INTO tests (id, seen_run, seen_at, seconds, outcomes) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT DO UPDATE SET seen_run = ?2, seen_at = max(seen_at, ?3), seconds = ?4, outcomes = ?5",
    )?;
    let mut set_record = db.prepare("UPDATE tests SET record = ?, lines = ?, exact = ?, complete = ? WHERE id = ?")?;

    let (mut taken, mut new_numbers) = (0, FxHashMap::default());
    let mut read = other.prepare("SELECT id, seen_at, seconds, outcomes, record, lines, exact, complete FROM tests")?;
    for row in read.query_map([], |row| row.try_into())? {
        let (id, seen_at, seconds, outcomes, record, lines, exact, complete): (
            String,
            i64,
            Option<f64>,
            u32,
            Option<u32>,
            u32,
            bool,
            bool,
        ) = row?;
        let own: Option<(bool, bool, bool)> = read_own.query_row([&id], |row| row.try_into()).optional()?;
        let (has_run, has_record, is_complete) = own.unwrap_or_default();
        let theirs = if has_verdicts { notes::verdict(other, &id)? } else { None };
        // A store of an older rtp has no times of runs, so it only fills gaps.
        let is_later = theirs.map(|it| it.ran_at) > notes::verdict(db, &id)?.map(|it| it.ran_at);
        let takes_result = is_later || own.is_none() || (!has_run && seconds.is_some());
        let record = record.filter(|_| !has_record || (is_later && (complete || !is_complete)));
        if takes_result {
            set_result.execute(params![id, run, seen_at, seconds, outcomes])?;
        }
        if let Some(record) = record {
            let number = first_record.wrapping_add(new_numbers.len() as u32);
            new_numbers.insert(record, number);
            set_record.execute(params![number, lines, exact, complete, id])?;
        }
        if let Some(verdict) = &theirs {
            notes::add_verdict(db, &id, verdict)?;
        }
        taken += usize::from((takes_result && seconds.is_some()) || record.is_some());
    }
    if !new_numbers.is_empty() {
        db.execute("UPDATE counters SET records = ?", [first_record.wrapping_add(new_numbers.len() as u32)])?;
    }
    Ok((taken, new_numbers))
}

fn merge_coverage(db: &Connection, other: &Connection, new_numbers: &FxHashMap<u32, u32>) -> Result<(), DbError> {
    if new_numbers.is_empty() {
        return Ok(());
    }
    let live = store::live_records(db)?;
    for row in
        other.prepare("SELECT path, name, hash, lines, postings FROM units")?.query_map([], |row| row.try_into())?
    {
        let (path, name, hash, lines, postings): (String, String, i64, Vec<u8>, Vec<u8>) = row?;
        let mut postings = schema::decode(&postings)?;
        for posting in &mut postings {
            posting.records = posting.records.iter().filter_map(|record| new_numbers.get(record).copied()).collect();
            posting.records.sort_unstable();
        }
        store::add_postings(db, (&path, &name, hash), &lines, postings, &live)?;
    }
    if schema::has_table(other, "untraced")? {
        for record in other.prepare("SELECT record FROM untraced")?.query_map([], |row| row.get::<_, u32>(0))? {
            if let Some(number) = new_numbers.get(&record?) {
                db.execute("INSERT OR IGNORE INTO untraced VALUES (?)", [number])?;
            }
        }
    }
    Ok(())
}
