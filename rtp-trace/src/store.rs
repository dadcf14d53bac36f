//! Writes runs into the store, one transaction each, and keeps it bounded.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rtp_core::Workspace;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::error::DbError;
use crate::events::Outcome;
use crate::notes::{self, RunNotes};
use crate::schema::{self, Outcomes, Posting};
use crate::spool::{Place, Run};

/// A test or fixture is forgotten once both this many runs and this long went by without it.
const KEEP_RUNS: i64 = 200;
const KEEP_SECONDS: i64 = 30 * 24 * 60 * 60;
/// Random ids make new tests in every run, so there is also a limit on those from earlier runs.
const KEEP_TESTS: i64 = 200_000;
/// Another run's ingestion holds the lock for seconds at most.
const LOCK_WAIT: Duration = Duration::from_secs(120);

/// The writing side of the store of recorded runs. [`Records`](crate::Records) reads it.
#[derive(Debug)]
pub struct Store {
    pub(crate) path: PathBuf,
}

/// What [`Store::ingest`] kept.
#[derive(Debug, Default)]
pub struct Ingested {
    tests: usize,
    covered: usize,
    set_aside: Option<PathBuf>,
}

impl Ingested {
    /// How many tests ran.
    pub fn tests(&self) -> usize {
        self.tests
    }

    /// How many of them got a new record of their coverage.
    pub fn covered(&self) -> usize {
        self.covered
    }

    /// Where the old store went, if it was damaged and a new one was started.
    pub fn set_aside(&self) -> Option<&Path> {
        self.set_aside.as_deref()
    }
}

impl Store {
    /// The store in a state folder. The folder is made if it is missing.
    pub fn open(state_dir: &Path) -> Result<Self, Error> {
        fs::create_dir_all(state_dir).map_err(Error::io(state_dir))?;
        Ok(Self { path: state_dir.join(schema::FILE_NAME) })
    }

    /// Adds the run that the recorder spooled into a folder: all of it, or on an error nothing.
    ///
    /// Only the tests of that run change. Several processes may ingest at once.
    pub fn ingest(&mut self, spool_dir: &Path) -> Result<Ingested, Error> {
        self.ingest_with(spool_dir, &RunNotes::default(), &Workspace::in_memory())
    }

    /// Likewise, with what else is known about the run, and with its files read in the languages of `workspace`
    /// instead of the default one.
    pub fn ingest_with(
        &mut self,
        spool_dir: &Path,
        notes: &RunNotes,
        workspace: &Workspace,
    ) -> Result<Ingested, Error> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let run = Run::read(spool_dir, workspace)?;
        let write = || self.write(&run, notes, now).map_err(|error| error.at(&self.path));
        match write() {
            Err(Error::Damaged { .. }) => {
                let aside = self.path.with_extension("damaged");
                fs::rename(&self.path, &aside).map_err(Error::io(&self.path))?;
                Ok(Ingested { set_aside: Some(aside), ..write()? })
            }
            result => result,
        }
    }

    pub(crate) fn connect(&self) -> Result<Connection, DbError> {
        // The default rollback journal leaves one file, which a CI cache can copy and a
        // read-only checkout can open. A write-ahead log allows neither.
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(LOCK_WAIT)?;
        if !schema::is_created(&connection)? {
            connection.pragma_update(None, "auto_vacuum", "FULL")?;
        }
        Ok(connection)
    }

    fn write(&self, run: &Run, notes: &RunNotes, now: Duration) -> Result<Ingested, DbError> {
        let mut connection = self.connect()?;
        let db = begin(&mut connection)?;
        let (number, first_record, dead): (i64, u32, i64) =
            db.query_row("SELECT runs + 1, records, dead FROM counters", [], |row| row.try_into())?;
        let count_live = || db.query_row("SELECT count(record) FROM tests", [], |row| row.get::<_, i64>(0));
        let live_before = count_live()?;

        let seen = Seen { run: number, at: now.as_secs().cast_signed() };
        let (covered, postings) = write_tests(&db, run, seen, first_record)?;
        write_fixtures(&db, run, seen)?;
        write_imported(&db, run, seen)?;
        forget_old(&db, seen)?;
        notes::write(&db, run, notes, now.as_micros() as i64)?;

        let live_now = count_live()?;
        let mut dead = dead + live_before + i64::from(covered) - live_now;
        let sweep = dead > live_now / 2;
        if covered > 0 || sweep {
            let live = live_records(&db)?;
            if sweep {
                drop_dead_records(&db, &live)?;
                dead = 0;
            }
            write_units(&db, run, postings, &live)?;
            db.execute(
                "DELETE FROM untraced WHERE record NOT IN (SELECT record FROM tests WHERE record NOT NULL)",
                [],
            )?;
        }
        db.execute(
            "UPDATE counters SET runs = ?, records = ?, dead = ?",
            params![number, first_record.wrapping_add(covered), dead],
        )?;
        db.commit()?;
        Ok(Ingested { tests: run.tests.len(), covered: covered as usize, set_aside: None })
    }
}

/// Takes the lock for writing, and makes the tables that are missing.
pub(crate) fn begin(connection: &mut Connection) -> Result<Transaction<'_>, DbError> {
    let db = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !schema::is_created(&db)? {
        db.execute_batch(schema::CREATE)?;
        db.pragma_update(None, "user_version", schema::VERSION)?;
    }
    db.execute_batch(schema::CREATE_OPTIONAL)?;
    Ok(db)
}

pub(crate) fn live_records(db: &Connection) -> Result<FxHashSet<u32>, DbError> {
    let mut read = db.prepare("SELECT record FROM tests WHERE record IS NOT NULL")?;
    Ok(read.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

#[derive(Clone, Copy)]
struct Seen {
    run: i64,
    at: i64,
}

/// For each unit of a run, and each of its sets of lines, the new records that ran it.
type NewPostings = Vec<Vec<Vec<u32>>>;

fn write_tests(db: &Connection, run: &Run, seen: Seen, first_record: u32) -> Result<(u32, NewPostings), DbError> {
    let mut see = db.prepare(
        "INSERT INTO tests (id, seen_run, seen_at) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET seen_run = ?2, seen_at = ?3",
    )?;
    let mut read = db.prepare("SELECT seconds, outcomes, complete FROM tests WHERE id = ?")?;
    let mut set_result = db.prepare("UPDATE tests SET seconds = ?, outcomes = ? WHERE id = ?")?;
    let mut set_record = db.prepare("UPDATE tests SET record = ?, lines = ?, exact = ?, complete = ? WHERE id = ?")?;
    let mut set_untraced = db.prepare("INSERT OR IGNORE INTO untraced VALUES (?)")?;
    for id in run.collected.iter().chain(run.tests.keys()) {
        see.execute(params![id, seen.run, seen.at])?;
    }
    let mut postings: NewPostings = run.units.iter().map(|unit| vec![Vec::new(); unit.line_sets.len()]).collect();
    let mut covered = 0;
    for (id, test) in &run.tests {
        let (seconds, outcomes, complete): (Option<f64>, u32, bool) = read.query_row([id], |row| row.try_into())?;
        let passed = test.outcome == Outcome::Passed;
        let outcomes = match test.outcome {
            Outcome::Skipped => Outcomes(outcomes),
            _ => Outcomes(outcomes).then(passed),
        };
        // A test that failed or was skipped stopped early, so a whole run of it says more.
        let seconds = match seconds {
            Some(known) if passed => f64::midpoint(known, test.seconds),
            Some(known) => known.max(test.seconds),
            None => test.seconds,
        };
        set_result.execute(params![seconds, outcomes.0, id])?;
        if !test.ran.is_empty() && (passed || !complete) {
            let record = first_record.wrapping_add(covered);
            covered += 1;
            let lines: usize = test.ran.iter().map(|&place| run.lines(place).len()).sum();
            set_record.execute(params![record, lines as u32, test.exact, passed, id])?;
            if test.untraced {
                set_untraced.execute([record])?;
            }
            for &Place { unit, line_set } in &test.ran {
                postings[unit as usize][line_set as usize].push(record);
            }
        }
    }
    Ok((covered, postings))
}

fn write_fixtures(db: &Connection, run: &Run, seen: Seen) -> Result<(), DbError> {
    let mut write = db.prepare(
        "INSERT INTO fixtures VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO UPDATE SET seen_run = ?2, seen_at = ?3, seconds = (seconds + ?4) / 2",
    )?;
    for (key, instances) in &run.fixtures {
        let mean = instances.iter().sum::<f64>() / instances.len() as f64;
        write.execute(params![key, seen.run, seen.at, mean])?;
    }
    Ok(())
}

/// A run of part of the suite imports only part of the project, so it adds to what is known and removes nothing.
fn write_imported(db: &Connection, run: &Run, seen: Seen) -> Result<(), DbError> {
    if run.imported.is_empty() {
        return Ok(());
    }
    let mut read = db.prepare("SELECT ran FROM imported WHERE path = ? AND name = ? AND hash = ?")?;
    let mut write = db.prepare("INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for &place in &run.imported {
        let entry = &run.units[place.unit as usize];
        let (path, name, hash) = (&entry.path, &entry.unit.name, entry.unit.hash());
        let old: Option<Vec<u8>> = read.query_row(params![path, name, hash], |row| row.get(0)).optional()?;
        let mut ran: Vec<u32> = old.map_or(Ok(Vec::new()), |blob| postcard::from_bytes(&blob))?;
        ran.extend(run.lines(place));
        ran.sort_unstable();
        ran.dedup();
        let ran = postcard::to_stdvec(&ran)?;
        write.execute(params![path, name, hash, entry.unit.fingerprint, ran, seen.run, seen.at])?;
    }
    // Runs without coverage never renew these rows, so they must not age them either.
    forget_old_rows(db, "imported", seen)
}

fn forget_old_rows(db: &Connection, table: &str, seen: Seen) -> Result<(), DbError> {
    let delete = format!("DELETE FROM {table} WHERE seen_run <= ? AND seen_at <= ?");
    db.execute(&delete, [seen.run - KEEP_RUNS, seen.at - KEEP_SECONDS])?;
    Ok(())
}

fn forget_old(db: &Connection, seen: Seen) -> Result<(), DbError> {
    forget_old_rows(db, "tests", seen)?;
    forget_old_rows(db, "fixtures", seen)?;
    db.execute(
        "DELETE FROM tests WHERE id IN
         (SELECT id FROM tests WHERE seen_run < ? ORDER BY seen_run DESC LIMIT -1 OFFSET ?)",
        [seen.run, KEEP_TESTS],
    )?;
    Ok(())
}

fn live_postings(blob: &[u8], live: &FxHashSet<u32>) -> Result<Vec<Posting>, DbError> {
    let mut postings = schema::decode(blob)?;
    postings.retain_mut(|posting| {
        posting.records.retain(|record| live.contains(record));
        !posting.records.is_empty()
    });
    Ok(postings)
}

pub(crate) fn drop_dead_records(db: &Connection, live: &FxHashSet<u32>) -> Result<(), DbError> {
    let rows: Vec<i64> =
        db.prepare("SELECT rowid FROM units")?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut read = db.prepare("SELECT postings FROM units WHERE rowid = ?")?;
    let mut update = db.prepare("UPDATE units SET postings = ? WHERE rowid = ?")?;
    let mut delete = db.prepare("DELETE FROM units WHERE rowid = ?")?;
    for row in rows {
        let blob: Vec<u8> = read.query_row([row], |row| row.get(0))?;
        let postings = live_postings(&blob, live)?;
        if postings.is_empty() {
            delete.execute([row])?;
        } else {
            update.execute(params![schema::encode(postings)?, row])?;
        }
    }
    Ok(())
}

fn write_units(db: &Connection, run: &Run, new: NewPostings, live: &FxHashSet<u32>) -> Result<(), DbError> {
    for (entry, records) in run.units.iter().zip(new) {
        let postings = entry.line_sets.iter().cloned().zip(records).map(|(lines, records)| Posting { lines, records });
        let key = (entry.path.as_str(), entry.unit.name.as_str(), entry.unit.hash());
        add_postings(db, key, &entry.unit.fingerprint, postings.collect(), live)?;
    }
    Ok(())
}

/// Adds records, whose numbers are above all earlier ones, to the unit with this path, name and hash.
pub(crate) fn add_postings(
    db: &Connection,
    (path, name, hash): (&str, &str, i64),
    fingerprint: &[u8],
    mut new: Vec<Posting>,
    live: &FxHashSet<u32>,
) -> Result<(), DbError> {
    new.retain(|posting| !posting.records.is_empty());
    if new.is_empty() {
        return Ok(());
    }
    let mut read = db.prepare_cached("SELECT postings FROM units WHERE path = ? AND name = ? AND hash = ?")?;
    let old: Option<Vec<u8>> = read.query_row(params![path, name, hash], |row| row.get(0)).optional()?;
    let mut postings = old.map_or(Ok(Vec::new()), |blob| live_postings(&blob, live))?;
    let known: FxHashMap<Vec<u32>, usize> = postings.iter().map(|posting| posting.lines.clone()).zip(0..).collect();
    for posting in new {
        match known.get(&posting.lines) {
            Some(&index) => postings[index].records.extend(posting.records),
            None => postings.push(posting),
        }
    }
    let mut write =
        db.prepare_cached("INSERT INTO units VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET postings = ?5")?;
    write.execute(params![path, name, hash, fingerprint, schema::encode(postings)?])?;
    Ok(())
}
