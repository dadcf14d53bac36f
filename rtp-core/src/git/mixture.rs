//! Versions of a project that no commit has, which studies of a history put together.

use super::repository::{Repository, damaged};
use super::tree::Tree;
use crate::Result;

/// A commit's files, with some of them as another commit has them.
#[derive(Clone, Debug)]
pub struct Mixture {
    revision: String,
    replaced: Option<(Vec<String>, String)>,
}

impl Mixture {
    /// The files of `revision`.
    pub fn of(revision: impl Into<String>) -> Self {
        Self { revision: revision.into(), replaced: None }
    }

    /// Takes `paths` from `other`. One that `other` lacks is removed.
    pub fn with_files_of(self, other: impl Into<String>, paths: Vec<String>) -> Self {
        Self { replaced: Some((paths, other.into())), ..self }
    }
}

impl Repository {
    pub(crate) fn mixed_tree(&self, mixture: &Mixture) -> Result<Tree> {
        let tree = self.tree(&mixture.revision)?;
        Ok(match &mixture.replaced {
            Some((paths, other)) => tree.with_files_of(&self.tree(other)?, paths),
            None => tree,
        })
    }

    /// The paths in the project whose content differs between two commits.
    pub fn paths_that_differ(&self, one: &str, other: &str) -> Result<Vec<String>> {
        let (one, other) = (self.tree(one)?, self.tree(other)?);
        Ok(one
            .paths_and_those_of(&other)
            .filter(|path| one.entries.get(*path) != other.entries.get(*path))
            .cloned()
            .collect())
    }

    /// Where a run of `length` commits that ends in `revision` starts: the nearest first parent that lacks so many
    /// of its commits, merges aside.
    ///
    /// It is `None` if the history is too short, or if a merge makes the run more than twice as long as was asked.
    pub fn start_of_run(&self, revision: &str, length: usize) -> Result<Option<String>> {
        let git = self.git.to_thread_local();
        let end = self.commit(&git, revision)?;
        let mut start = end;
        // The history of a shallow clone ends in a parent that is missing.
        while let Some(parent) = self.parent(&git, start, revision).ok().flatten() {
            start = parent;
            let mut commits = 0;
            for commit in git.rev_walk([end]).with_hidden([start]).all().map_err(damaged)? {
                commits += usize::from(commit.map_err(damaged)?.parent_ids.len() < 2);
            }
            if commits >= length {
                return Ok((commits <= length.saturating_mul(2)).then(|| start.to_string()));
            }
        }
        Ok(None)
    }
}
