//! Recovers the old side of a patch by undoing it on the files on disk.

use std::collections::BTreeMap;
use std::path::Path;

use super::file::{Content, FileChange};
use super::patch_places::{Place, Places};
use super::patch_syntax::{self, FilePatch, error};
use crate::text::is_inside;
use crate::{Error, Result, Warning};

const UNSEEN_SUBMODULE: &str =
    "what changed in this submodule is not seen; make the patch with `git diff --submodule=diff`";

/// A file as far back as the patch has been undone.
struct Undone {
    /// Where it is on disk now.
    path: String,
    content: Content,
}

/// Unless the patch `is_applied`, the files on disk are its old side, and the changes are those that undo it.
pub(super) fn changed_files(
    patch: &[u8],
    is_applied: bool,
    root: &Path,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<FileChange>> {
    // PowerShell's `>` saves UTF-16.
    let transcoded = encoding_rs::Encoding::for_bom(patch).filter(|(encoding, _)| !encoding.is_ascii_compatible());
    let transcoded = transcoded.map(|(encoding, _)| encoding.decode(patch).0);
    let patch = transcoded.as_ref().map_or(patch, |text| text.as_bytes());
    let root = &root.canonicalize().map_err(|cause| Error::io(root, cause))?;
    let read = |path: &str| Content::read(&root.join(path)).map_err(|cause| Error::io(root.join(path), cause));

    let places = Places::around(root);
    let mut changes = Vec::new();
    let mut undone: BTreeMap<String, Undone> = BTreeMap::new();
    let mut created = Vec::new();
    let mut files = patch_syntax::parse(patch)?;
    if is_applied {
        // A series from `git format-patch` may touch a file twice, so the last edit is undone first.
        files.reverse();
    } else {
        files.iter_mut().for_each(FilePatch::reverse);
    }
    for file in &files {
        let written = file
            .new_name
            .as_ref()
            .or(file.old_name.as_ref())
            .ok_or_else(|| error(file.line, "the header names no file"))?;
        let exists = |path: &str| undone.contains_key(path) || root.join(path).is_file();
        // A file of the project and one at the top of the repository can have the same name.
        let fits = |path: &str| match read(path) {
            Ok(Content::Bytes(bytes)) if !undone.contains_key(path) => undo(file, &bytes, path).is_ok(),
            _ => true,
        };
        let place = places.locate(written, exists, fits);
        if file.is_submodule() {
            let path = place.into_path();
            warnings.push(Warning::new(&path, UNSEEN_SUBMODULE));
            changes.push(FileChange::new(&path, None, None));
            continue;
        }
        let path = match place {
            Place::Found(path) => path,
            Place::Elsewhere(path) => {
                warnings
                    .push(Warning::new(path, "skipped: it is outside the project, and not in a repository with it"));
                continue;
            }
            // `diff -N` gives a deleted file its old name and no lines.
            Place::Missing(path)
                if file.new_name.is_none()
                    || (!file.hunks.is_empty() && file.hunks.iter().all(|hunk| hunk.new.is_empty())) =>
            {
                path
            }
            Place::Missing(path) => {
                return Err(error(
                    file.line,
                    format!("`{path}` is not in {}; the patch's new side must be the files on disk", root.display()),
                ));
            }
        };
        if path.is_empty() {
            return Err(error(file.line, "the header names no file"));
        }
        if !places.is_allowed(written, &path) {
            return Err(error(file.line, format!("`{written}` is outside the project")));
        }
        if !file.is_binary && !is_inside(&path) && exists(&path) && !fits(&path) {
            warnings.push(Warning::new(&path, "its edits are not seen: the patch does not match the file on disk"));
            changes.push(FileChange::new(&path, None, None));
            continue;
        }
        if file.is_binary {
            changes.push(FileChange::new(&path, None, None));
            continue;
        }
        let current = match undone.remove(&path) {
            Some(current) => current,
            None => Undone { content: read(&path)?, path: path.clone() },
        };
        let content = match &current.content {
            Content::TooLarge => Content::TooLarge,
            Content::Bytes(bytes) if file.hunks.is_empty() => Content::Bytes(bytes.clone()),
            Content::Bytes(bytes) if file.new_name.is_some() => Content::Bytes(undo(file, bytes, &path)?),
            _ => Content::Bytes(undo(file, &[], &path)?),
        };
        match &file.old_name {
            Some(old) => drop(undone.insert(places.former_path(old, written, &path), Undone { content, ..current })),
            None => created.push((path, Undone { content: Content::Missing, ..current })),
        }
    }
    // A file that a series deletes and makes again is in both lists, and its oldest state counts.
    created.retain(|(_, new)| undone.values().all(|old| old.path != new.path));
    for (old_path, file) in undone.into_iter().chain(created) {
        let change = file.content.compare(&old_path, read(&file.path)?, &file.path, warnings);
        changes.extend(change.map(|change| change.in_submodule(places.is_in_submodule(&file.path))));
    }
    Ok(changes)
}

fn undo(file: &FilePatch<'_>, bytes: &[u8], path: &str) -> Result<Vec<u8>> {
    let lines = patch_syntax::lines(bytes);
    let mut old: Vec<&[u8]> = Vec::new();
    let mut done = 0;
    for hunk in &file.hunks {
        let fits = |&start: &usize| {
            let here = lines.get(start..start + hunk.new.len());
            here.is_some_and(|here| here.iter().zip(&hunk.new).all(|(a, b)| a.trim_ascii_end() == b.trim_ascii_end()))
        };
        // Like `patch`, take the nearest place where the lines are, since others may have moved them.
        let wanted = hunk.offset.clamp(done, lines.len());
        let nearby =
            (0..=lines.len() - done).flat_map(|distance| [Some(wanted + distance), wanted.checked_sub(distance)]);
        let start = nearby.flatten().filter(|&start| start >= done).find(fits).ok_or_else(|| {
            error(hunk.line, format!("the hunk does not match `{path}` on disk; the patch must already be applied"))
        })?;
        old.extend(&lines[done..start]);
        // Context is taken from the file, in case the patch lost its trailing white space.
        let on_disk =
            |line: &&[u8]| hunk.new.iter().position(|new| std::ptr::eq(*new, *line)).map(|at| lines[start + at]);
        let stripped = hunk.new.iter().zip(&lines[start..]).any(|(a, b)| a != b);
        old.extend(hunk.old.iter().map(|line| stripped.then(|| on_disk(line)).flatten().unwrap_or(line)));
        done = start + hunk.new.len();
    }
    old.extend(&lines[done..]);
    Ok(old.into_iter().flat_map(|line| line.iter().chain(b"\n")).copied().collect())
}
