//! Reads what changed inside a submodule.

use gix::ObjectId;

use super::differences::{Differences, Extent};
use super::worktree::WorkTree;
use super::{Repository, Tree};
use crate::text::is_inside;
use crate::{Error, Result};

/// How deeply submodules may be nested in each other.
const MAX_DEPTH: usize = 8;

const MISSING_COMMITS: &str =
    "its commits are not here; `git submodule update --init` and a `git fetch` in it get them";

/// A submodule, and the commits that the repository around it names on each side of a change.
pub(super) struct Submodule<'a> {
    pub parent: &'a Repository,
    pub path: &'a str,
    pub old: Option<ObjectId>,
    pub new: Option<ObjectId>,
}

impl Submodule<'_> {
    /// Compares the two commits.
    pub fn compare_commits(&self, found: &mut Differences) {
        match (self.old, self.new) {
            (old, new) if old == new => {}
            (Some(old), Some(new)) if found.extent == Extent::Repository => self.read(found, |inside| {
                let repository = self.open()?;
                let git = repository.git.to_thread_local();
                if !git.has_object(old) || !git.has_object(new) {
                    return Err(Error::other(MISSING_COMMITS));
                }
                Tree::read(&repository, &git, Some(old))?.compare(&Tree::read(&repository, &git, Some(new))?, inside)
            }),
            (_, None) if found.extent == Extent::Project => {}
            // Every file of a submodule that was added or removed would differ, and bury the rest of the change.
            _ => found.add_without_text(self.path),
        }
    }

    /// Compares the old commit with the files on disk, or with the new commit if none is checked out.
    pub fn compare_files(&self, found: &mut Differences) {
        if found.extent == Extent::Project || !self.is_checked_out() {
            return self.compare_commits(found);
        }
        if self.old.is_none() {
            found.add_without_text(self.path);
        }
        self.read(found, |inside| {
            let repository = self.open()?;
            let git = repository.git.to_thread_local();
            let mut base = self.old.or(self.new);
            if base.is_some_and(|base| !git.has_object(base)) {
                // The edits that are not committed can still be read.
                inside.add_without_text("");
                inside.warn("", unseen(MISSING_COMMITS));
                base = repository.find(&git, "HEAD")?;
            }
            WorkTree::scan(&repository, &git, inside)?.compare(base, inside)
        });
    }

    /// Adds what `compare` finds. A submodule that cannot be read is a warning, and counts as changed.
    fn read(&self, found: &mut Differences, compare: impl FnOnce(&mut Differences) -> Result<()>) {
        let mut inside = found.for_submodule(self.path);
        let outcome = if inside.depth > MAX_DEPTH {
            Err(Error::other(format!("submodules are nested deeper than the limit of {MAX_DEPTH}")))
        } else {
            compare(&mut inside)
        };
        match outcome {
            Ok(()) => found.append(inside),
            Err(error) => {
                found.add_without_text(self.path);
                found.warn(self.path, unseen(error));
            }
        }
    }

    fn is_checked_out(&self) -> bool {
        is_inside(self.path) && self.parent.root.join(self.path).join(".git").exists()
    }

    fn open(&self) -> Result<Repository> {
        let root = self.parent.root.join(self.path);
        // git keeps the objects of a submodule that is no longer checked out, by default under its path.
        let kept = self.parent.git.to_thread_local().common_dir().join("modules").join(self.path);
        let git = if self.is_checked_out() {
            gix::open(&root)
        } else if is_inside(self.path) && kept.is_dir() {
            gix::open(kept)
        } else {
            return Err(Error::other(MISSING_COMMITS));
        };
        Ok(Repository { git: git.map_err(super::damaged)?.into_sync(), root, prefix: String::new() })
    }
}

fn unseen(cause: impl std::fmt::Display) -> String {
    format!("what changed in this submodule is not seen: {cause}")
}
