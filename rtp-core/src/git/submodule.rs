//! Reads what changed inside a submodule.

use gix::ObjectId;

use super::differences::{Differences, Extent, Submodule};
use super::repository::{Repository, damaged};
use super::tree::Tree;
use super::worktree::WorkTree;
use crate::text::is_inside;
use crate::{Error, Result};

/// How deeply submodules may be nested in each other.
const MAX_DEPTH: usize = 8;

const MISSING_COMMITS: &str =
    "its commits are not here; `git submodule update --init` and a `git fetch` in it get them";

/// Adds what changed inside the submodules of `parent` that a comparison has met.
pub(super) fn read_submodules(parent: &Repository, found: &mut Differences) {
    for Submodule { path, old, new, is_in_work_tree } in std::mem::take(&mut found.unread_submodules) {
        let reader = SubmoduleReader { parent, path: &path, old, new };
        if is_in_work_tree { reader.compare_files(found) } else { reader.compare_commits(found) }
    }
}

struct SubmoduleReader<'a> {
    parent: &'a Repository,
    path: &'a str,
    old: Option<ObjectId>,
    new: Option<ObjectId>,
}

impl SubmoduleReader<'_> {
    /// Compares the two commits.
    fn compare_commits(&self, found: &mut Differences) {
        match (self.old, self.new) {
            (old, new) if old == new => {}
            (Some(old), Some(new)) if found.extent == Extent::Repository => self.read(found, |repository, inside| {
                let git = repository.git.to_thread_local();
                if !git.has_object(old) || !git.has_object(new) {
                    return Err(Error::other(MISSING_COMMITS));
                }
                Tree::read(repository, &git, Some(old))?.compare(&Tree::read(repository, &git, Some(new))?, inside)
            }),
            (_, None) if found.extent == Extent::Project => {}
            // Every file of a submodule that was added or removed would differ, and bury the rest of the change.
            _ => found.add_without_text(self.path),
        }
    }

    /// Compares the old commit with the files on disk, or with the new commit if none is checked out.
    fn compare_files(&self, found: &mut Differences) {
        if found.extent == Extent::Project || !self.is_checked_out() {
            return self.compare_commits(found);
        }
        if self.old.is_none() {
            found.add_without_text(self.path);
        }
        self.read(found, |repository, inside| {
            let git = repository.git.to_thread_local();
            let mut base = self.old.or(self.new);
            if base.is_some_and(|base| !git.has_object(base)) {
                // The edits that are not committed can still be read.
                inside.add_without_text("");
                inside.warn("", unseen(MISSING_COMMITS));
                base = repository.find(&git, "HEAD")?;
            }
            WorkTree::scan(repository, &git, inside)?.compare(base, inside)
        });
    }

    /// Adds what `compare` finds. A submodule that cannot be read is a warning, and counts as changed.
    fn read(&self, found: &mut Differences, compare: impl FnOnce(&Repository, &mut Differences) -> Result<()>) {
        let mut inside = found.for_submodule(self.path);
        let outcome = if inside.depth > MAX_DEPTH {
            Err(Error::other(format!("submodules are nested deeper than the limit of {MAX_DEPTH}")))
        } else {
            self.open().and_then(|repository| {
                compare(&repository, &mut inside)?;
                read_submodules(&repository, &mut inside);
                Ok(())
            })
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
        Ok(Repository { git: git.map_err(damaged)?.into_sync(), root, prefix: String::new() })
    }
}

fn unseen(cause: impl std::fmt::Display) -> String {
    format!("what changed in this submodule is not seen: {cause}")
}
