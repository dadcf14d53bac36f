//! Decides which two states of a repository are compared.

use gix::ObjectId;

use super::differences::{Differences, Extent};
use super::mixture::Mixture;
use super::repository::Repository;
use super::submodule::read_submodules;
use super::tree::Tree;
use super::worktree::WorkTree;
use crate::change::FileChange;
use crate::{Change, Error, Result, Warning};

/// Where a branch is taken to have started from, in order of trust.
const DEFAULT_BRANCHES: [&str; 7] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "develop"];

/// The two sides of a change in git.
///
/// | Base | Head | The change |
/// |---|---|---|
/// | | | The working tree against the merge base with the default branch. Without commits of a branch, the working tree against `HEAD`; and the last commit too, if that leaves no edit in the project |
/// | set | | The working tree against the merge base of the base and `HEAD` |
/// | | set | That commit against its first parent |
/// | set | set | That commit against its merge base with the base |
///
/// With neither set, a change that holds both commits and uncommitted work keeps the latter as
/// [`Change::uncommitted`], which then leads the ranking. Whoever names a base asks for all work since then alike.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    base: Option<String>,
    head: Option<String>,
    extent: Extent,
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

    /// Leaves out the files that are outside the project's folder, and those inside submodules.
    pub fn project_only(self) -> Self {
        Self { extent: Extent::Project, ..self }
    }
}

fn short(commit: ObjectId) -> String {
    commit.to_hex_with_len(8).to_string()
}

impl Repository {
    /// Reads a change. The working tree includes staged and untracked files.
    pub fn change(&self, comparison: &Comparison) -> Result<Change> {
        let git = &self.git.to_thread_local();
        let project_alone = |extent| Reader { repository: self, git, extent, project: "" }.change(comparison);
        let Some(top) = self.top().filter(|_| comparison.extent == Extent::Repository) else {
            return project_alone(comparison.extent);
        };
        match (Reader { repository: &top, git, extent: Extent::Repository, project: &self.prefix }).change(comparison) {
            // A partial clone of a large repository may hold the objects of this project and no others.
            Err(error @ Error::Git(_)) => {
                let warning = Warning::new("..", format!("changes outside the project are not seen: {error}"));
                Ok(project_alone(Extent::Repository)?.with_warnings([warning]))
            }
            other => other,
        }
    }

    /// The change from one mixture of commits to another.
    pub fn change_between(&self, before: &Mixture, after: &Mixture) -> Result<Change> {
        let mut found = Differences::new(Extent::Project, "");
        self.mixed_tree(before)?.compare(&self.mixed_tree(after)?, &mut found)?;
        Ok(self.finish(found, "files of several commits".to_owned()))
    }

    /// The change that `found` makes up, once the submodules in it are read.
    fn finish(&self, mut found: Differences, description: String) -> Change {
        read_submodules(self, &mut found);
        Change::new(description, found.files, found.warnings)
    }
}

/// Reads changes under the root of `repository`, and names their files from the folder `project` in it.
struct Reader<'a> {
    repository: &'a Repository,
    git: &'a gix::Repository,
    extent: Extent,
    project: &'a str,
}

/// The commit that the current branch started from, and the default branch that has it.
struct BranchStart {
    commit: ObjectId,
    default_branch: String,
}

impl Reader<'_> {
    fn change(&self, comparison: &Comparison) -> Result<Change> {
        let (repository, git) = (self.repository, self.git);
        match (comparison.base.as_deref(), comparison.head.as_deref()) {
            (None, None) => self.current_work(),
            (Some(base), None) => {
                let start = self.merge_base(base, "HEAD")?;
                let description = format!("the working tree against {base} ({})", short(start));
                let mut found = Differences::new(self.extent, self.project);
                WorkTree::scan(repository, git, &mut found)?.compare(Some(start), &mut found)?;
                Ok(repository.finish(found, description))
            }
            (None, Some(head)) => {
                let commit = repository.commit(git, head)?;
                self.between(repository.parent(git, commit, head)?, commit, format!("commit {}", short(commit)))
            }
            (Some(base), Some(head)) => {
                let start = self.merge_base(base, head)?;
                let description = format!("{head} against {base} ({})", short(start));
                self.between(Some(start), repository.commit(git, head)?, description)
            }
        }
    }

    fn merge_base(&self, base: &str, head: &str) -> Result<ObjectId> {
        let (repository, git) = (self.repository, self.git);
        let found = git.merge_base(repository.commit(git, base)?, repository.commit(git, head)?).ok().flatten();
        found.map(gix::Id::detach).ok_or_else(|| match git.is_shallow() {
            Ok(true) => Error::Shallow { revision: base.to_owned(), merge_base_with: Some(head.to_owned()) },
            _ => Error::NoMergeBase { base: base.to_owned(), head: head.to_owned() },
        })
    }

    fn between(&self, old: Option<ObjectId>, new: ObjectId, description: String) -> Result<Change> {
        let mut found = Differences::new(self.extent, self.project);
        let tree = |commit| Tree::read(self.repository, self.git, commit);
        tree(old)?.compare(&tree(Some(new))?, &mut found)?;
        Ok(self.repository.finish(found, description))
    }

    fn uncommitted(&self, head: Option<ObjectId>) -> Result<(WorkTree<'_>, Change)> {
        let mut found = Differences::new(self.extent, self.project);
        let files = WorkTree::scan(self.repository, self.git, &mut found)?;
        files.compare(head, &mut found)?;
        let description =
            if head.is_some() { "the working tree against HEAD" } else { "the working tree, which has no commits yet" };
        Ok((files, self.repository.finish(found, description.to_owned())))
    }

    /// The working tree against the earlier commit `start`, with its uncommitted part.
    fn since(
        &self,
        start: ObjectId,
        files: &WorkTree<'_>,
        uncommitted: &Change,
        description: String,
    ) -> Result<Change> {
        let mut found = Differences::new(self.extent, self.project);
        files.compare(Some(start), &mut found)?;
        Ok(self.repository.finish(found, description).with_uncommitted(uncommitted.clone()))
    }

    fn current_work(&self) -> Result<Change> {
        let head = self.repository.find(self.git, "HEAD")?;
        let (files, uncommitted) = self.uncommitted(head)?;
        let Some(head) = head else { return Ok(uncommitted) };
        let mut warnings = uncommitted.reading_warnings().to_vec();
        let change = if uncommitted.is_empty() {
            self.committed_work(head, &mut warnings)?
        } else {
            match self.with_commits(head, &files, &uncommitted, &mut warnings) {
                Ok(change) => change.unwrap_or(uncommitted),
                // The edits at hand are worth ranking even if a clone lacks the history before them.
                Err(error) => {
                    warnings.push(Warning::new("HEAD", format!("only the uncommitted work is seen: {error}")));
                    uncommitted
                }
            }
        };
        Ok(change.with_warnings(warnings))
    }

    /// The branch, or else the last commit.
    fn committed_work(&self, head: ObjectId, warnings: &mut Vec<Warning>) -> Result<Change> {
        if let Some(start) = self.branch_start(head, warnings)? {
            let description = format!("the branch against {} ({})", start.default_branch, short(start.commit));
            let change = self.between(Some(start.commit), head, description)?;
            if !change.is_empty() {
                return Ok(change);
            }
        }
        self.between(
            self.repository.parent(self.git, head, "HEAD")?,
            head,
            format!("the last commit ({})", short(head)),
        )
    }

    /// The uncommitted work together with the commits that belong to it, if any do.
    fn with_commits(
        &self,
        head: ObjectId,
        files: &WorkTree<'_>,
        uncommitted: &Change,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Change>> {
        let (start, commits) = match self.branch_start(head, warnings)? {
            Some(BranchStart { commit, default_branch }) => {
                (commit, format!("the branch against {default_branch} ({})", short(commit)))
            }
            None if uncommitted.files().iter().any(is_new_work) => return Ok(None),
            None => match self.repository.parent(self.git, head, "HEAD")? {
                Some(parent) => (parent, format!("the last commit ({})", short(head))),
                None => return Ok(None),
            },
        };
        self.since(start, files, uncommitted, format!("the uncommitted work and {commits}")).map(Some)
    }

    /// `None` if `head` has no commits that the default branch lacks, or if that cannot be told.
    fn branch_start(&self, head: ObjectId, warnings: &mut Vec<Warning>) -> Result<Option<BranchStart>> {
        for name in DEFAULT_BRANCHES {
            if self.repository.find(self.git, name)?.is_none() {
                continue;
            }
            let default_branch = self.repository.branch_name(self.git, name)?;
            return Ok(match self.merge_base(&default_branch, "HEAD") {
                Ok(commit) => (commit != head).then_some(BranchStart { commit, default_branch }),
                Err(Error::NoMergeBase { .. }) => None,
                Err(error) => {
                    warnings.push(Warning::new("HEAD", format!("the branch's commits are not all seen: {error}")));
                    None
                }
            });
        }
        if self.git.is_shallow().unwrap_or(false) {
            let message = "the branch's commits are not all seen: this shallow clone has no default branch to find \
                           a merge base with; get that with `git fetch`, or name a base";
            warnings.push(Warning::new("HEAD", message));
        }
        Ok(None)
    }
}

/// Whether an uncommitted file shows that the programmer has moved on from the last commit: it is an
/// edit in the project, or a new test. Any other new file may be a stray one, such as a note or a log.
fn is_new_work(file: &FileChange) -> bool {
    let name = crate::text::split_path(file.path()).1;
    let is_new_test = file.after().is_some_and(|new| new.language().is_some()) && name.contains("test");
    !file.is_outside() && (file.before().is_some() || is_new_test)
}
