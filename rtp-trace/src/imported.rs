//! Finds the chunks of a change whose lines were recorded as running while a module was imported.

use std::collections::BTreeSet;

use rusqlite::{Connection, params};

use crate::error::DbError;
use crate::probe::{Probes, Role};
use crate::{schema, unit};

/// Their indices in the change. Only functions are asked about, since all other code runs at import.
pub(crate) fn chunks(db: &Connection, probes: &Probes) -> Result<BTreeSet<usize>, DbError> {
    let mut chunks = BTreeSet::new();
    if !schema::has_table(db, "imported")? {
        return Ok(chunks);
    }
    let mut read = db.prepare("SELECT lines, ran FROM imported WHERE path = ? AND name = ?")?;
    for version in probes.values().flatten() {
        let mut rows = read.query(params![version.path, version.unit.name])?;
        while let Some(row) = rows.next()? {
            let places = unit::align(&version.unit.fingerprint, &row.get::<_, Vec<u8>>(0)?);
            let ran: Vec<u32> = postcard::from_bytes(&row.get::<_, Vec<u8>>(1)?)?;
            let has_run =
                |line: &u32| places.get(*line as usize).copied().flatten().is_some_and(|at| ran.contains(&at));
            let edits = version.edits.iter().filter(|edit| edit.role == Role::Edited && edit.lines.iter().any(has_run));
            chunks.extend(edits.map(|edit| edit.chunk));
        }
    }
    Ok(chunks)
}
