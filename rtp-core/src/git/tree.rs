//! The project's files as one commit has them.

use std::collections::BTreeMap;

use gix::ObjectId;

use super::differences::{Differences, Submodule};
use super::repository::{Repository, damaged, unreadable};
use crate::Result;
use crate::change::Content;
use crate::text::{self, MAX_FILE_BYTES, join_path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    File(ObjectId),
    Submodule(ObjectId),
}

impl Object {
    pub fn submodule(&self) -> Option<ObjectId> {
        match self {
            Self::Submodule(commit) => Some(*commit),
            Self::File(_) => None,
        }
    }
}

/// Paths relative to the project, and their objects. Symbolic links are left out.
pub(crate) struct Tree {
    repository: Repository,
    pub(super) entries: BTreeMap<String, Object>,
}

impl Repository {
    pub(super) fn tree(&self, revision: &str) -> Result<Tree> {
        let git = self.git.to_thread_local();
        Tree::read(self, &git, Some(self.commit(&git, revision)?))
    }
}

impl Tree {
    /// Lists a commit's files; with no commit there are none.
    pub(super) fn read(repository: &Repository, git: &gix::Repository, commit: Option<ObjectId>) -> Result<Self> {
        let mut pending = Vec::new();
        if let Some(commit) = commit {
            let top = git.find_commit(commit).map_err(damaged)?.tree().map_err(unreadable(git))?;
            if repository.prefix.is_empty() {
                pending.push((String::new(), top.id));
            } else if let Some(folder) = top.lookup_entry(repository.prefix.split('/')).map_err(unreadable(git))? {
                pending.extend(folder.mode().is_tree().then(|| (String::new(), folder.object_id())));
            }
        }
        let mut entries = Vec::new();
        while let Some((folder, id)) = pending.pop() {
            for entry in git.find_tree(id).map_err(unreadable(git))?.decode().map_err(damaged)?.entries {
                let (path, id) = (join_path(&folder, &String::from_utf8_lossy(entry.filename)), entry.oid.to_owned());
                if entry.mode.is_tree() {
                    pending.push((path, id));
                } else if entry.mode.is_blob() {
                    entries.push((path, Object::File(id)));
                } else if entry.mode.is_commit() {
                    entries.push((path, Object::Submodule(id)));
                }
            }
        }
        Ok(Self { repository: repository.clone(), entries: entries.into_iter().collect() })
    }

    pub(super) fn with_files_of(mut self, other: &Self, paths: &[String]) -> Self {
        for path in paths {
            match other.entries.get(path) {
                Some(object) => self.entries.insert(path.to_owned(), *object),
                None => self.entries.remove(path),
            };
        }
        self
    }

    /// Each file's path, with a stamp that differs whenever its content does.
    pub fn files(&self) -> impl Iterator<Item = (&str, u64)> {
        self.entries.iter().filter_map(|(path, object)| match object {
            Object::File(id) => Some((path.as_str(), stamp(id))),
            Object::Submodule(_) => None,
        })
    }

    /// A reader of files for one thread.
    pub fn reader(&self) -> impl Fn(&str) -> Result<Content> + '_ {
        let git = self.repository.git.to_thread_local();
        move |path| content(&git, self.entries.get(path))
    }

    /// Every path that either tree has, once.
    pub(super) fn paths_and_those_of<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.entries.keys().chain(other.entries.keys().filter(|path| !self.entries.contains_key(*path)))
    }

    /// Adds the files that differ in `new`.
    pub(super) fn compare(&self, new: &Self, found: &mut Differences) -> Result<()> {
        let git = self.repository.git.to_thread_local();
        for path in self.paths_and_those_of(new) {
            let (before, after) = (self.entries.get(path), new.entries.get(path));
            if before == after {
                continue;
            }
            let (old, new) = (before.and_then(Object::submodule), after.and_then(Object::submodule));
            found.add_submodule(Submodule { path: path.clone(), old, new, is_in_work_tree: false });
            if new.is_none() {
                found.compare(path, content(&git, before)?, content(&git, after)?);
            }
        }
        Ok(())
    }
}

pub(super) fn content(git: &gix::Repository, object: Option<&Object>) -> Result<Content> {
    let Some(Object::File(id)) = object else { return Ok(Content::Missing) };
    if git.find_header(*id).map_err(unreadable(git))?.size() > MAX_FILE_BYTES {
        return Ok(Content::TooLarge);
    }
    Ok(Content::Bytes(git.find_blob(*id).map_err(damaged)?.take_data()))
}

fn stamp(id: &ObjectId) -> u64 {
    text::hash(id.as_bytes())
}
