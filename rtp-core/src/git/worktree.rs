//! Compares the files on disk with a commit.
//!
//! Text is compared after decoding, so `core.autocrlf` needs no filter, and no filter program is ever run.

use gix::ObjectId;
use gix::index::entry::{Flags, Mode, Stat, stat};
use rustc_hash::FxHashSet;

use super::tree::{Object, content};
use super::{Repository, Tree, damaged};
use crate::change::{Content, FileChange};
use crate::walk::{self, Scope};
use crate::{Change, Result, Warning};

pub(super) fn change(
    repository: &Repository,
    git: &gix::Repository,
    base: Option<ObjectId>,
    description: String,
) -> Result<Change> {
    let root = repository.root();
    let old = Tree::read(repository, git, base)?;
    let index = git.index_or_empty().map_err(damaged)?;
    let (mut files, mut warnings) = (Vec::new(), Vec::new());
    let mut tracked = FxHashSet::default();
    let mut sparse_folders = Vec::new();
    let mut suspects: Vec<String> = Vec::new();

    for entry in index.entries() {
        let path = String::from_utf8_lossy(entry.path(&index));
        if entry.mode == Mode::DIR {
            sparse_folders.extend(repository.project_path(&path).map(str::to_owned));
            continue;
        }
        // A file with a merge conflict has several entries.
        let Some(path) = repository.project_path(&path).filter(|path| tracked.insert(path.to_string())) else {
            continue;
        };
        if entry.mode == Mode::COMMIT {
            if old.entries.get(path) != Some(&Object::Submodule(entry.id)) {
                files.push(FileChange::new(path, None, None));
            }
        } else if entry.flags.contains(Flags::SKIP_WORKTREE) {
            let staged = Object::File(entry.id);
            if old.entries.get(path) != Some(&staged) {
                files.extend(content(git, old.entries.get(path))?.compare(
                    path,
                    content(git, Some(&staged))?,
                    path,
                    &mut warnings,
                ));
            }
        } else if entry.mode != Mode::SYMLINK {
            let options = stat::Options { use_nsec: true, ..stat::Options::default() };
            let on_disk = || Stat::from_fs(&gix::index::fs::Metadata::from_path_no_follow(&root.join(path)).ok()?).ok();
            let unchanged = old.entries.get(path) == Some(&Object::File(entry.id))
                && entry.stage_raw() == 0
                && !entry.stat.is_racy(index.timestamp(), options)
                && on_disk().is_some_and(|found| found.matches(&entry.stat, options));
            if !unchanged {
                suspects.push(path.to_owned());
            }
        }
    }
    let is_sparse = |path: &str| sparse_folders.iter().any(|folder| path.starts_with(folder));
    suspects.extend(old.entries.keys().filter(|path| !tracked.contains(*path) && !is_sparse(path)).cloned());
    let excludes = git.config_snapshot().trusted_path("core.excludesFile").ok().flatten();
    let untracked = walk::files(root, Scope::Repository, excludes.as_deref(), &mut warnings);
    suspects.extend(untracked.into_iter().filter(|path| !tracked.contains(path) && !old.entries.contains_key(path)));

    for path in &suspects {
        // After a copy of the checkout every file is a suspect, and hashing one is quicker than unpacking its old version.
        let is_old = |bytes: &[u8]| {
            let id = gix::objs::compute_hash(git.object_hash(), gix::objs::Kind::Blob, bytes);
            id.is_ok_and(|id| old.entries.get(path) == Some(&Object::File(id)))
        };
        match Content::read(&root.join(path)) {
            Ok(Content::Bytes(bytes)) if is_old(&bytes) => {}
            Ok(new) => files.extend(content(git, old.entries.get(path))?.compare(path, new, path, &mut warnings)),
            Err(error) => warnings.push(Warning::new(path, format!("skipped: {error}"))),
        }
    }
    Ok(Change::new(description, files, warnings))
}
