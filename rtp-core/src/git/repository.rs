//! Opens the repository that a project is in.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The git repository around a project. Cheap to clone.
///
/// The project may be a subfolder of the repository. Paths are relative to that folder, so those of
/// changed files outside it start with `../`.
///
/// ```
/// # use rtp_core::{Comparison, Repository};
/// # let root = tempfile::tempdir()?;
/// # assert!(std::process::Command::new("git").args(["init", "--quiet"]).current_dir(&root).status()?.success());
/// std::fs::write(root.path().join("tax.py"), "RATE = 7\n")?;
/// let change = Repository::discover(&root)?.change(&Comparison::new())?;
/// assert_eq!(change.files()[0].path(), "tax.py");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Repository {
    pub(super) git: gix::ThreadSafeRepository,
    pub(super) root: PathBuf,
    /// The project's folder inside the repository; empty if it is the top.
    pub(super) prefix: String,
}

pub(super) fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Git(Box::new(error))
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The error for an object that could not be read, which in a partial clone is no damage.
pub(super) fn unreadable<E: std::error::Error + Send + Sync + 'static>(git: &gix::Repository) -> impl Fn(E) -> Error {
    move |error| {
        let is_partial =
            |remote| git.config_snapshot().string(format!("remote.{remote}.partialCloneFilter").as_str()).is_some();
        if !git.remote_names().iter().any(is_partial) {
            return damaged(error);
        }
        let advice = "this is a partial clone, and rtp downloads nothing; \
                      a `git diff` of the same change makes git fetch what is missing";
        Error::Git(format!("{error}; {advice}").into())
    }
}

/// The paths in git's index under `root`; none if there is no repository that can be read.
pub(crate) fn tracked_files(root: &Path) -> Vec<String> {
    let tracked = || {
        let repository = Repository::discover(root).ok()?;
        let index = repository.git.to_thread_local().open_index().ok()?;
        let path = |entry: &gix::index::Entry| {
            Some(repository.project_path(str::from_utf8(entry.path(&index)).ok()?)?.to_owned())
        };
        Some(index.entries().iter().filter_map(path).collect())
    };
    tracked().unwrap_or_default()
}

impl Repository {
    /// Opens the repository that the project at `root` is in.
    pub fn discover(root: impl AsRef<Path>) -> Result<Self> {
        let root = root.as_ref();
        let root = root.canonicalize().map_err(|cause| Error::io(root, cause))?;
        let unusable = |reason| Error::NoRepository { path: root.clone(), reason };
        let git = gix::discover(&root).map_err(|error| {
            let is_there = root.ancestors().any(|folder| folder.join(".git").exists());
            unusable(if is_there { with_causes(&error) } else { "there is no .git in it or above it".to_owned() })
        })?;
        let top = git.workdir().and_then(|top| top.canonicalize().ok());
        let inside = top.and_then(|top| {
            Some(root.strip_prefix(top).ok()?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
        });
        Ok(Self { git: git.into_sync(), root, prefix: inside.unwrap_or_default() })
    }

    /// The project's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same repository seen from its top, if the project is a folder below that.
    pub(super) fn top(&self) -> Option<Self> {
        if self.prefix.is_empty() {
            return None;
        }
        let root = self.root.ancestors().nth(self.prefix.split('/').count())?.to_owned();
        Some(Self { git: self.git.clone(), root, prefix: String::new() })
    }

    /// The project's path for a path of the repository, if it is in the project.
    pub(super) fn project_path<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.prefix.is_empty() { Some(path) } else { path.strip_prefix(&self.prefix)?.strip_prefix('/') }
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.root).finish()
    }
}
