//! Compares the files on disk with a commit.
//!
//! Text is compared after decoding, so `core.autocrlf` needs no filter, and no filter program is ever run.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::index::entry::{Flags, Mode, Stat, stat};

use super::differences::{Differences, Submodule};
use super::repository::{Repository, damaged};
use super::tree::{Object, Tree, content};
use crate::Result;
use crate::change::Content;
use crate::text::join_path;
use crate::walk::{self, Scope};

/// What is known of a path without reading its file.
#[derive(Clone, Copy)]
enum State {
    /// The file is as the index has it, or is left out of a sparse checkout.
    Staged(ObjectId),
    /// It may differ from the index, or is not tracked.
    Unknown,
    Submodule(ObjectId),
    Link,
}

/// The tracked and untracked files on disk, listed once so that they can be compared with several commits.
pub(super) struct WorkTree<'a> {
    repository: &'a Repository,
    git: &'a gix::Repository,
    files: BTreeMap<String, State>,
    /// The folders that a sparse index has in place of their files, each ending in a slash.
    sparse_folders: Vec<String>,
}

impl<'a> WorkTree<'a> {
    pub fn scan(repository: &'a Repository, git: &'a gix::Repository, found: &mut Differences) -> Result<Self> {
        let mut scanned = Self { repository, git, files: BTreeMap::new(), sparse_folders: Vec::new() };
        scanned.read_index()?;
        scanned.find_untracked(found);
        Ok(scanned)
    }

    fn read_index(&mut self) -> Result<()> {
        let index = self.git.index_or_empty().map_err(damaged)?;
        let options = stat::Options { use_nsec: true, ..stat::Options::default() };
        let root = self.repository.root();
        for entry in index.entries() {
            let path = String::from_utf8_lossy(entry.path(&index));
            let Some(path) = self.repository.project_path(&path) else { continue };
            let on_disk = || Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(&root.join(path)).ok()?).ok();
            // A file with a merge conflict has several entries, none of them at stage 0.
            let is_unchanged = || {
                entry.stage_raw() == 0
                    && !entry.stat.is_racy(index.timestamp(), options)
                    && on_disk().is_some_and(|found| found.matches(&entry.stat, options))
            };
            let state = match entry.mode {
                Mode::DIR => {
                    self.sparse_folders.push(path.to_owned());
                    continue;
                }
                Mode::COMMIT => State::Submodule(entry.id),
                Mode::SYMLINK => State::Link,
                _ if entry.flags.contains(Flags::SKIP_WORKTREE) || is_unchanged() => State::Staged(entry.id),
                _ => State::Unknown,
            };
            self.files.entry(path.to_owned()).or_insert(state);
        }
        Ok(())
    }

    fn find_untracked(&mut self, found: &mut Differences) {
        let (root, project) = (self.repository.root(), found.project_folder().to_owned());
        let excludes = self.git.config_snapshot().trusted_path("core.excludesFile").ok().flatten();
        let is_in_project = |path: &str| path.strip_prefix(&project).is_some_and(|rest| rest.starts_with('/'));

        // The project is walked from its own folder, since the rules that apply from the top may skip all of it.
        let mut warnings = Vec::new();
        let own = walk::files(&root.join(&project), Scope::Repository, excludes.as_deref(), &mut warnings);
        let mut untracked: Vec<String> = own.iter().map(|path| join_path(&project, path)).collect();
        for warning in warnings.drain(..) {
            found.warn(&join_path(&project, warning.path()), warning.message());
        }
        // A project of which git tracks nothing may only happen to lie in a repository, such as one for a
        // home folder. The untracked files around it are then very many, and nothing to do with it.
        if !project.is_empty() && self.files.keys().any(|path| is_in_project(path)) {
            let all = walk::files(root, Scope::Repository, excludes.as_deref(), &mut warnings);
            untracked.extend(all.into_iter().filter(|path| !is_in_project(path)));
            for warning in warnings.iter().filter(|warning| !is_in_project(warning.path())) {
                found.warn(warning.path(), warning.message());
            }
        }
        for path in untracked {
            self.files.entry(path).or_insert(State::Unknown);
        }
    }

    /// Adds the files that differ from those of `base`. With no commit, every file is new.
    pub fn compare(&self, base: Option<ObjectId>, found: &mut Differences) -> Result<()> {
        let old = Tree::read(self.repository, self.git, base)?;
        let is_sparse = |path: &str| self.sparse_folders.iter().any(|folder| path.starts_with(folder));
        let removed = old.entries.keys().filter(|path| !self.files.contains_key(*path) && !is_sparse(path));
        for (path, state) in self.files.iter().chain(removed.map(|path| (path, &State::Unknown))) {
            let before = old.entries.get(path);
            let submodule = |new: Option<ObjectId>| Submodule {
                path: path.clone(),
                old: before.and_then(Object::submodule),
                new,
                is_in_work_tree: new.is_some(),
            };
            match *state {
                State::Link => {}
                State::Submodule(commit) => found.add_submodule(submodule(Some(commit))),
                State::Staged(id) if before == Some(&Object::File(id)) => {}
                State::Staged(id) if !self.repository.root().join(path).exists() => {
                    found.compare(path, content(self.git, before)?, content(self.git, Some(&Object::File(id)))?);
                }
                State::Staged(_) | State::Unknown => {
                    found.add_submodule(submodule(None));
                    self.compare_file(path, before, found)?;
                }
            }
        }
        Ok(())
    }

    fn compare_file(&self, path: &str, before: Option<&Object>, found: &mut Differences) -> Result<()> {
        // After a copy of the checkout any file may differ, and hashing one is quicker than unpacking its old version.
        let is_old = |bytes: &[u8]| {
            let id = gix::objs::compute_hash(self.git.object_hash(), gix::objs::Kind::Blob, bytes);
            id.is_ok_and(|id| before == Some(&Object::File(id)))
        };
        match Content::read(&self.repository.root().join(path)) {
            Ok(Content::Bytes(bytes)) if is_old(&bytes) => {}
            Ok(new) => found.compare(path, content(self.git, before)?, new),
            Err(error) => found.warn(path, format!("skipped: {error}")),
        }
        Ok(())
    }
}
