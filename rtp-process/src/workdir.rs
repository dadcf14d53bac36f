//! Temporary folders that are cleared away even after a `kill -9`, by the next run.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use tempfile::TempDir;

use crate::{At, Result};

const PREFIX: &str = "rtp-";
const LOCK: &str = "rtp-scratch.lock";

/// A temporary folder, locked for as long as its owner lives.
#[derive(Debug)]
pub struct WorkDir {
    path: PathBuf,
    _lock: File,
    _folder: TempDir,
}

impl WorkDir {
    /// Makes one, and removes those whose owners are gone.
    pub fn new() -> Result<Self> {
        Self::remove_abandoned();
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir().at(&std::env::temp_dir())?;
        let path = canonical(folder.path())?;
        let mut lock = File::create(path.join(LOCK)).at(&path)?;
        // An empty lock file means "not locked yet" or "cannot be locked here", and is left alone.
        if lock.try_lock().is_ok() {
            lock.write_all(b"held").at(&path)?;
        }
        Ok(Self { path, _lock: lock, _folder: folder })
    }

    /// Removes the folders whose owners are gone. It looks once in the life of a process.
    pub fn remove_abandoned() {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| sweep(&std::env::temp_dir()));
    }

    /// Its real path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// The real path, in the form that other programs print on every system.
pub fn canonical(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).at(path)
}

fn sweep(temp: &Path) {
    for entry in fs::read_dir(temp).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder
            && entry.file_name().to_string_lossy().starts_with(PREFIX)
            && let Ok(lock) = File::open(entry.path().join(LOCK))
            && lock.metadata().is_ok_and(|about| about.len() > 0)
            && lock.try_lock().is_ok()
        {
            // Somebody else's folder cannot be removed, and need not be.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
