//! Temporary folders and real paths, with this crate's errors.

use std::path::{Path, PathBuf};

pub(crate) use rtp_engine::WorkDir;

use crate::Result;
use crate::error::At;

pub(crate) fn new_work_dir() -> Result<WorkDir> {
    WorkDir::new().at(&std::env::temp_dir())
}

/// The real path, in the form that Python's `os.path.realpath` gives.
pub(crate) fn canonical(path: &Path) -> Result<PathBuf> {
    dunce::canonicalize(path).at(path)
}
