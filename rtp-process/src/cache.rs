//! Folders that are costly to make, shared between threads, processes and runs.

use std::env::var_os;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use crate::{At, Result};

const COMPLETE: &str = "complete-1";

/// The user's cache folder.
#[derive(Debug)]
pub struct Cache {
    root: PathBuf,
}

impl Cache {
    /// The `chosen` folder, else `RTP_CACHE_DIR`, else the system's place for caches.
    pub fn new(chosen: Option<&Path>) -> Result<Self> {
        let variable = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let root = chosen.map(Path::to_owned).or(variable("RTP_CACHE_DIR")).unwrap_or_else(|| {
            let home = || std::env::home_dir().map(|home| home.join(".cache"));
            let caches = variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or_else(home);
            caches.unwrap_or_else(std::env::temp_dir).join("rtp")
        });
        Ok(Self { root: std::path::absolute(&root).at(&root)? })
    }

    /// The folder for `key`, filled by `make` if nobody has finished it yet. It is made in place,
    /// under a lock, because an environment cannot be moved.
    pub fn entry(
        &self,
        kind: &str,
        name: &str,
        key: &[impl AsRef<[u8]>],
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let mut hash = Xxh3::new();
        for part in key {
            hash.update(part.as_ref());
            hash.update(&[0]);
        }
        let parent = self.root.join(kind);
        let name = format!("{name}-{:016x}", hash.digest());
        let folder = parent.join(&name);
        let complete = folder.join(COMPLETE);
        if complete.exists() {
            return Ok(folder);
        }
        fs::create_dir_all(&parent).at(&parent)?;
        let lock_path = parent.join(format!("{name}.lock"));
        let lock = File::create(&lock_path).at(&lock_path)?;
        lock.lock().at(&lock_path)?;
        if !complete.exists() {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder).at(&folder)?;
            make(&folder)?;
            fs::write(&complete, "").at(&complete)?;
        }
        Ok(folder)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::Error;

    #[test]
    fn an_entry_is_made_once_and_a_half_made_one_again() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path())).unwrap();
        let failed = cache.entry("kind", "name", &["key"], |folder| {
            fs::write(folder.join("junk"), "").unwrap();
            Err(Error::Cancelled)
        });
        assert!(failed.is_err());

        let made = AtomicU32::new(0);
        let get = |key: &str| {
            let count = |_: &Path| {
                made.fetch_add(1, Ordering::SeqCst);
                Ok(())
            };
            cache.entry("kind", "name", &[key], count).unwrap()
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| get("key"));
            }
        });
        assert_eq!(made.load(Ordering::SeqCst), 1);
        assert!(!get("key").join("junk").exists());
        assert_ne!(get("key"), get("other"));
    }
}
