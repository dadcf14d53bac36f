//! Keeps the faults of a case that is not complete yet, so that an interruption loses none.

use std::fs;
use std::path::{Path, PathBuf};

use rtp_core::StateDir;
use rtp_eval::Case;

use crate::error::{Error, Result};

pub(super) struct Journal {
    folder: StateDir,
    name: String,
}

fn folder_of(output: &Path) -> PathBuf {
    output.with_added_extension("partial")
}

impl Journal {
    pub(super) fn of(output: &Path, case: &Case) -> Self {
        // Under another interpreter or date, the same fault is another measurement.
        let (python, date) = (case.python().unwrap_or(""), case.packages_before().unwrap_or(""));
        let length = case.base().map_or(String::new(), |_| format!("-{}", case.length()));
        let name = format!("{}{length}-{python}-{date}.json", case.commit());
        Self { folder: StateDir::at(folder_of(output)), name }
    }

    /// What an earlier run had found. If that cannot be read, the faults are just tried again.
    pub(super) fn read(&self) -> Option<Case> {
        serde_json::from_slice(&fs::read(self.folder.path().join(&self.name)).ok()?).ok()
    }

    pub(super) fn write(&self, case: &Case) -> Result<()> {
        let json = serde_json::to_vec(case).map_err(|e| Error::at(self.folder.path())(e.into()))?;
        Ok(self.folder.write(&self.name, &json)?)
    }

    pub(super) fn close(self) {
        let _ = fs::remove_file(self.folder.path().join(self.name));
    }
}

/// Removes the journals' folder, unless a commit that this run did not reach still has one.
pub(super) fn tidy(output: &Path) {
    let folder = folder_of(output);
    let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    if entries.all(|entry| entry.file_name().to_string_lossy().starts_with('.')) {
        let _ = fs::remove_dir_all(folder);
    }
}
