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

    /// The state folder that all worktrees of the project's repository share: that of the same project in the main
    /// worktree, or a folder inside a bare repository.
    pub fn shared(root: &Path) -> Self {
        let own = Self::locate(root);
        let top = root.ancestors().find(|folder| folder.join(".git").exists());
        let elsewhere = top.filter(|_| own.0 == root.join(".rtp")).and_then(|top| {
            let named = std::fs::read_to_string(top.join(".git")).ok()?;
            let private = top.join(named.strip_prefix("gitdir:")?.trim());
            let common = private.join(std::fs::read_to_string(private.join("commondir")).ok()?.trim());
            let common = common.canonicalize().ok()?;
            let inside = root.strip_prefix(top).ok()?;
            let in_main = common.parent().filter(|_| common.ends_with(".git")).map(|main| main.join(inside));
            Some(in_main.filter(|folder| folder.is_dir()).unwrap_or(common.join("rtp").join(inside)).join(".rtp"))
        });
        elsewhere.map_or(own, Self)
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
