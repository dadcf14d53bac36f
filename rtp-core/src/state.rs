//! The folder where rtp keeps a project's caches and recorded runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A project's state folder: `.rtp/` at its root, unless `RTP_DIR` names another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// The state folder of the project at `root`. It need not exist yet.
    pub fn locate(root: impl AsRef<Path>) -> Self {
        match std::env::var_os("RTP_DIR") {
            Some(path) if !path.is_empty() => Self(path.into()),
            _ => Self(root.as_ref().join(".rtp")),
        }
    }

    /// The state folder at exactly `path`.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes the folder if it is missing. A new or empty one is told to ignore itself in git.
    pub fn create(&self) -> Result<()> {
        let create = || {
            std::fs::create_dir_all(&self.0)?;
            // `RTP_DIR` may name a folder with the user's own files, which git must keep seeing.
            let ours = self.0.ends_with(".rtp") || std::fs::read_dir(&self.0)?.next().is_none();
            let ignore = self.0.join(".gitignore");
            if ours && !ignore.exists() { std::fs::write(ignore, "*\n") } else { Ok(()) }
        };
        create().map_err(|cause| Error::io(&self.0, cause))
    }

    /// Replaces the file at the relative path `name` by rename, so that a reader sees all of it or none.
    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        self.create()?;
        let path = self.0.join(name);
        replace_file(&path, bytes).map_err(|cause| Error::io(&path, cause))
    }
}

/// Writes a file by rename, and makes its folder if that is missing.
pub fn replace_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    // Opened by hand, because a temporary file is otherwise readable by its owner alone.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
