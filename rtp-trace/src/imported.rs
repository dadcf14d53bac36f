//! Finds the chunks of a change whose lines were recorded as running while a module was imported.

use std::collections::{BTreeSet, HashSet};

use rusqlite::{Connection, params};

use crate::error::DbError;
use crate::probe::{Probes, Role};
use crate::schema;
use crate::unit::{self, Unit};

/// Their indices in the change. Only functions are asked about, since all other code runs at import.
pub(crate) fn chunks(db: &Connection, probes: &Probes) -> Result<BTreeSet<usize>, DbError> {
    let mut chunks = BTreeSet::new();
    if !schema::has_table(db, "imported")? {
        return Ok(chunks);
    }
    for version in probes.values().flatten() {
        let ran = lines_run(db, &version.path, &version.unit)?;
        let has_run = |line: &u32| ran.contains(line);
        let edits = version.edits.iter().filter(|edit| edit.role == Role::Edited && edit.lines.iter().any(has_run));
        chunks.extend(edits.map(|edit| edit.chunk));
    }
    Ok(chunks)
}

/// The offsets of a unit's lines that ran at import, in any recorded version. The store must have the table.
pub(crate) fn lines_run(db: &Connection, path: &str, unit: &Unit) -> Result<HashSet<u32>, DbError> {
    let mut read = db.prepare("SELECT lines, ran FROM imported WHERE path = ? AND name = ?")?;
    let (mut rows, mut lines) = (read.query(params![path, unit.name])?, HashSet::new());
    while let Some(row) = rows.next()? {
        let places = unit::align(&unit.fingerprint, &row.get::<_, Vec<u8>>(0)?);
        let ran: Vec<u32> = postcard::from_bytes(&row.get::<_, Vec<u8>>(1)?)?;
        lines.extend((0..).zip(places).filter(|(_, at)| at.is_some_and(|at| ran.contains(&at))).map(|(line, _)| line));
    }
    Ok(lines)
}
