//! Reads changes and old versions of a project from git, without checking anything out.

mod comparison;
mod differences;
mod references;
mod submodule;
mod tree;
mod worktree;

use std::fmt;
use std::path::{Path, PathBuf};

use gix::ObjectId;

pub use comparison::Comparison;
pub(crate) use tree::Tree;

use self::differences::{Differences, Extent};
use crate::{Change, Error, Result, text};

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
    git: gix::ThreadSafeRepository,
    root: PathBuf,
    /// The project's folder inside the repository; empty if it is the top.
    prefix: String,
}

fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Git(Box::new(error))
}

fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The error for an object that could not be read, which in a partial clone is no damage.
fn unreadable<E: std::error::Error + Send + Sync + 'static>(git: &gix::Repository) -> impl Fn(E) -> Error {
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

    /// The full hash of the commit that `revision` names, also if it exists only under `origin/`.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        Ok(self.commit(&self.git.to_thread_local(), revision)?.to_string())
    }

    /// The change that starts at `revision` and puts `paths` back as its first parent had them.
    /// [`Workspace::load_revert`](crate::Workspace::load_revert) gives the project after it.
    pub fn revert<S: AsRef<str>>(&self, revision: &str, paths: &[S]) -> Result<Change> {
        let mut found = Differences::new(Extent::Project, "");
        self.tree(revision)?.compare(&self.reverted_tree(revision, paths)?, &mut found)?;
        Ok(found.into_change(format!("the undoing of {revision}")))
    }

    pub(crate) fn tree(&self, revision: &str) -> Result<Tree> {
        let git = self.git.to_thread_local();
        Tree::read(self, &git, Some(self.commit(&git, revision)?))
    }

    pub(crate) fn reverted_tree<S: AsRef<str>>(&self, revision: &str, paths: &[S]) -> Result<Tree> {
        let git = self.git.to_thread_local();
        let commit = self.commit(&git, revision)?;
        let parent = Tree::read(self, &git, self.parent(&git, commit, revision)?)?;
        Ok(Tree::read(self, &git, Some(commit))?.with_files_of(&parent, paths))
    }

    /// The same repository seen from its top, if the project is a folder below that.
    fn top(&self) -> Option<Self> {
        if self.prefix.is_empty() {
            return None;
        }
        let root = self.root.ancestors().nth(self.prefix.split('/').count())?.to_owned();
        Some(Self { git: self.git.clone(), root, prefix: String::new() })
    }

    fn commit(&self, git: &gix::Repository, revision: &str) -> Result<ObjectId> {
        for name in [revision, &format!("origin/{revision}")] {
            if let Some(commit) = self.find(git, name)? {
                return Ok(commit);
            }
        }
        let revision = revision.to_owned();
        if git.is_shallow().unwrap_or(false) {
            Err(Error::Shallow { revision, merge_base_with: None })
        } else {
            Err(Error::UnknownRevision { revision })
        }
    }

    /// The first parent, or `None` for the first commit of all.
    fn parent(&self, git: &gix::Repository, commit: ObjectId, revision: &str) -> Result<Option<ObjectId>> {
        let parent = git.find_commit(commit).map_err(damaged)?.parent_ids().next().map(gix::Id::detach);
        if parent.is_some_and(|parent| !git.has_object(parent)) {
            return Err(Error::Shallow { revision: format!("{revision}^"), merge_base_with: None });
        }
        Ok(parent)
    }

    /// The project's path for a path of the repository, if it is in the project.
    fn project_path<'p>(&self, path: &'p str) -> Option<&'p str> {
        if self.prefix.is_empty() { Some(path) } else { path.strip_prefix(&self.prefix)?.strip_prefix('/') }
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.root).finish()
    }
}

fn stamp(id: &ObjectId) -> u64 {
    text::hash(id.as_bytes())
}
