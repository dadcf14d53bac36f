//! Opens the store for reading, even if its last writer was killed.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use crate::error::DbError;
use crate::{Error, schema};

/// The endings of the files in which SQLite keeps an unfinished write.
const JOURNALS: [&str; 2] = ["-journal", "-wal"];
/// A command that cannot do without the store waits this long for a run that is being written.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// A store as it is at one moment.
pub(crate) struct Reading {
    db: Connection,
    /// The folder of the copy that `db` reads, if it reads one.
    _copy: Option<TempDir>,
}

impl Reading {
    /// Opens a store that must exist, and that is never written to.
    pub fn of_existing(path: &Path) -> Result<Self, Error> {
        if !path.is_file() {
            return Err(Error::Missing { path: path.to_owned() });
        }
        Self::open(path, OpenFlags::SQLITE_OPEN_READ_ONLY, LOCK_WAIT).map_err(|error| error.at(path))
    }

    /// A killed writer leaves a journal, and SQLite reads nothing until it has undone that write.
    /// Where `access` or the file's permissions forbid that, it is done in a copy.
    pub fn open(path: &Path, access: OpenFlags, lock_wait: Duration) -> Result<Self, DbError> {
        let reading = match connect(path, access, lock_wait) {
            Err(error) if needs_writing(&error) => {
                let copy = copy_with_journals(path)?;
                let db = connect(&copy.path().join(schema::FILE_NAME), OpenFlags::SQLITE_OPEN_READ_WRITE, lock_wait)?;
                Self { db, _copy: Some(copy) }
            }
            other => Self { db: other?, _copy: None },
        };
        reading.execute_batch("BEGIN")?;
        Ok(reading)
    }
}

impl Deref for Reading {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.db
    }
}

fn connect(path: &Path, access: OpenFlags, lock_wait: Duration) -> rusqlite::Result<Connection> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(lock_wait)?;
    // SQLite looks for a journal at the first read. This one keeps no lock, since a merge may write to the same store.
    db.pragma_query_value(None, "user_version", |_| Ok(()))?;
    Ok(db)
}

fn needs_writing(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

/// The journal is copied first: if another process undoes the write meanwhile, undoing it again does no harm.
fn copy_with_journals(path: &Path) -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("rtp-runs-").tempdir()?;
    for ending in JOURNALS.into_iter().chain([""]) {
        let name = format!("{}{ending}", schema::FILE_NAME);
        let mut original = match fs::File::open(path.with_file_name(&name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            other => other?,
        };
        // `fs::copy` would make the copy of a read-only file read-only too.
        io::copy(&mut original, &mut fs::File::create(folder.path().join(name))?)?;
    }
    Ok(folder)
}
