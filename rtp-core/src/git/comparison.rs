//! Decides which two states of a repository are compared.

use gix::ObjectId;

use super::{Repository, Tree, worktree};
use crate::{Change, Error, Result};

/// Where a branch is taken to have started from, in order of trust.
const DEFAULT_BRANCHES: [&str; 7] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop"];

/// The two sides of a change in git.
///
/// | Base | Head | The change |
/// |---|---|---|
/// | | | The working tree against `HEAD`. If that is empty, the branch against its merge base with the default branch, and else the last commit |
/// | set | | The working tree against the merge base of the base and `HEAD` |
/// | | set | That commit against its first parent |
/// | set | set | That commit against its merge base with the base |
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    base: Option<String>,
    head: Option<String>,
}

impl Comparison {
    /// What the programmer is working on.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the revision that the work started from.
    pub fn base(self, revision: impl Into<String>) -> Self {
        Self { base: Some(revision.into()), ..self }
    }

    /// Takes the new side from this commit instead of the working tree.
    pub fn head(self, revision: impl Into<String>) -> Self {
        Self { head: Some(revision.into()), ..self }
    }
}

fn short(commit: ObjectId) -> String {
    commit.to_hex_with_len(8).to_string()
}

impl Repository {
    /// Reads a change. The working tree includes staged and untracked files.
    pub fn change(&self, comparison: &Comparison) -> Result<Change> {
        let git = &self.git.to_thread_local();
        let merge_base = |base: &str, head: &str| {
            let found = git.merge_base(self.commit(git, base)?, self.commit(git, head)?).ok().flatten();
            found.map(gix::Id::detach).ok_or_else(|| match git.is_shallow() {
                Ok(true) => Error::Shallow { revision: base.to_owned() },
                _ => Error::NoMergeBase { base: base.to_owned(), head: head.to_owned() },
            })
        };
        match (comparison.base.as_deref(), comparison.head.as_deref()) {
            (None, None) => self.current_work(git),
            (Some(base), None) => {
                let start = merge_base(base, "HEAD")?;
                worktree::change(self, git, Some(start), format!("the working tree against {base} ({})", short(start)))
            }
            (None, Some(head)) => {
                let commit = self.commit(git, head)?;
                self.between(git, self.parent(git, commit, head)?, commit, format!("commit {}", short(commit)))
            }
            (Some(base), Some(head)) => {
                let start = merge_base(base, head)?;
                self.between(
                    git,
                    Some(start),
                    self.commit(git, head)?,
                    format!("{head} against {base} ({})", short(start)),
                )
            }
        }
    }

    fn between(
        &self,
        git: &gix::Repository,
        old: Option<ObjectId>,
        new: ObjectId,
        description: String,
    ) -> Result<Change> {
        Tree::read(self, git, old)?.change_to(&Tree::read(self, git, Some(new))?, description)
    }

    fn current_work(&self, git: &gix::Repository) -> Result<Change> {
        let Some(head) = Self::find(git, "HEAD") else {
            return worktree::change(self, git, None, "the working tree, which has no commits yet".to_owned());
        };
        let uncommitted = worktree::change(self, git, Some(head), "the working tree against HEAD".to_owned())?;
        if !uncommitted.is_empty() {
            return Ok(uncommitted);
        }
        if let Some((name, branch)) = DEFAULT_BRANCHES.iter().find_map(|name| Some((name, Self::find(git, name)?)))
            && let Some(start) =
                git.merge_base(branch, head).ok().flatten().map(gix::Id::detach).filter(|start| *start != head)
        {
            let target = || Some(git.find_reference(*name).ok()?.target().try_name()?.shorten().to_string());
            let name = target().unwrap_or_else(|| name.to_string());
            let change =
                self.between(git, Some(start), head, format!("the branch against {name} ({})", short(start)))?;
            if !change.is_empty() {
                return Ok(change);
            }
        }
        self.between(git, self.parent(git, head, "HEAD")?, head, format!("the last commit ({})", short(head)))
    }
}
