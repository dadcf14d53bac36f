//! Removes bytecode that Python would take for current although it is not.
//!
//! Python trusts bytecode by its source's size and by the second in which that was saved. A program that edits a file
//! twice in one second, without changing its size, would get a green run of the older code.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rtp_core::Snapshot;

/// Removes all bytecode of a file that was just saved.
pub(super) fn remove_for(source: &Path) {
    for (cached, _) in source.parent().into_iter().flat_map(cached_in).filter(|(_, its_source)| its_source == source) {
        // What cannot be removed could not have been written by this user either.
        let _ = fs::remove_file(cached.path());
    }
}

/// Removes the project's bytecode whose source was saved again within the second in which it was compiled.
pub(super) fn remove_overtaken(root: &Path, snapshot: &Snapshot) {
    let folders: HashSet<&Path> = snapshot.files().iter().filter_map(|file| Path::new(file.path()).parent()).collect();
    for (cached, source) in folders.into_iter().flat_map(|folder| cached_in(&root.join(folder))) {
        if let (Some(compiled), Some(saved)) = (modified(cached.metadata()), modified(fs::metadata(source)))
            && saved >= compiled
            && saved.as_secs() == compiled.as_secs()
        {
            let _ = fs::remove_file(cached.path());
        }
    }
}

/// Each file in a folder's cache, with the path of its source.
fn cached_in(folder: &Path) -> Vec<(DirEntry, PathBuf)> {
    let with_source = |cached: DirEntry| {
        let source = folder.join(cached.file_name().to_str()?.split('.').next()?).with_extension("py");
        Some((cached, source))
    };
    folder.join("__pycache__").read_dir().into_iter().flatten().flatten().filter_map(with_source).collect()
}

fn modified(about: std::io::Result<fs::Metadata>) -> Option<Duration> {
    about.ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}
