//! Finds the commits that names stand for.
//!
//! gix cannot read references that are kept in a reftable, so there the `git` program is asked.
//! Objects and the index are stored as in any other repository, and gix reads those.

use std::process::{Command, Stdio};

use gix::ObjectId;

use super::repository::{Repository, damaged};
use crate::{Error, Result};

/// The variables by which a git hook would point `git` at another repository than the one that gix opened.
const LOCATION_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

fn has_reftable(git: &gix::Repository) -> bool {
    git.config_snapshot().string("extensions.refStorage").is_some_and(|format| format != "files")
}

impl Repository {
    /// The full hash of the commit that `revision` names, also if it exists only under `origin/`.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        Ok(self.commit(&self.git.to_thread_local(), revision)?.to_string())
    }

    pub(super) fn commit(&self, git: &gix::Repository, revision: &str) -> Result<ObjectId> {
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
    pub(super) fn parent(&self, git: &gix::Repository, commit: ObjectId, revision: &str) -> Result<Option<ObjectId>> {
        let parent = git.find_commit(commit).map_err(damaged)?.parent_ids().next().map(gix::Id::detach);
        if parent.is_some_and(|parent| !git.has_object(parent)) {
            return Err(Error::Shallow { revision: format!("{revision}^"), merge_base_with: None });
        }
        Ok(parent)
    }

    /// The commit that `revision` names, if it names one.
    pub(super) fn find(&self, git: &gix::Repository, revision: &str) -> Result<Option<ObjectId>> {
        let id = if has_reftable(git) {
            self.rev_parse(&[], revision)?.and_then(|hash| ObjectId::from_hex(hash.as_bytes()).ok())
        } else {
            git.rev_parse_single(revision).ok().map(gix::Id::detach)
        };
        Ok(id.and_then(|id| Some(git.find_object(id).ok()?.peel_to_commit().ok()?.id)))
    }

    /// The short name of the branch that `name` points to, as `origin/HEAD` does, or else `name` itself.
    pub(super) fn branch_name(&self, git: &gix::Repository, name: &str) -> Result<String> {
        let target = if has_reftable(git) {
            self.rev_parse(&["--abbrev-ref"], name)?.filter(|target| !target.is_empty())
        } else {
            git.find_reference(name).ok().and_then(|found| Some(found.target().try_name()?.shorten().to_string()))
        };
        Ok(target.unwrap_or_else(|| name.to_owned()))
    }

    /// What `git rev-parse` prints for `revision`, or `None` if it knows no such revision.
    fn rev_parse(&self, options: &[&str], revision: &str) -> Result<Option<String>> {
        let unusable = |cause: String| Error::NoRepository {
            path: self.root.clone(),
            reason: format!("it keeps references in a reftable, which needs git 2.45 or later: {cause}"),
        };
        let mut command = Command::new("git");
        command.args(["rev-parse", "--verify", "--quiet"]).args(options).args(["--end-of-options", revision]);
        // In a partial clone, git would otherwise download an object that is named and missing.
        command.current_dir(&self.root).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
        for name in LOCATION_VARIABLES {
            command.env_remove(name);
        }
        // The key of a model is for rtp alone.
        command.env_remove("RTP_API_KEY");
        let output = command.output().map_err(|cause| unusable(format!("cannot start `git`: {cause}")))?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())),
            Some(1) => Ok(None),
            // git also gives up on some revisions, such as the upstream of a branch that has none.
            // The repository is at fault only if `HEAD` fails too.
            _ if revision != "HEAD" => self.rev_parse(&[], "HEAD").map(|_| None),
            _ => Err(unusable(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
        }
    }
}
