//! Recovers the old side of a patch by undoing it on the files on disk.

use std::collections::BTreeMap;
use std::path::Path;

use super::patch_syntax::{self, FilePatch, error};
use super::{Content, FileChange};
use crate::text::is_inside;
use crate::{Error, Result, Warning};

/// A file as far back as the patch has been undone.
struct Undone {
    /// Where it is on disk now.
    path: String,
    content: Content,
}

pub(super) fn changed_files(patch: &[u8], root: &Path, warnings: &mut Vec<Warning>) -> Result<Vec<FileChange>> {
    // PowerShell's `>` saves UTF-16.
    let transcoded = encoding_rs::Encoding::for_bom(patch).filter(|(encoding, _)| !encoding.is_ascii_compatible());
    let transcoded = transcoded.map(|(encoding, _)| encoding.decode(patch).0);
    let patch = transcoded.as_ref().map_or(patch, |text| text.as_bytes());
    let root = &root.canonicalize().map_err(|cause| Error::io(root, cause))?;
    let read = |path: &str| Content::read(&root.join(path)).map_err(|cause| Error::io(root.join(path), cause));

    let mut changes = Vec::new();
    let mut undone: BTreeMap<String, Undone> = BTreeMap::new();
    let mut created = Vec::new();
    // A series from `git format-patch` may touch a file twice, so the last edit is undone first.
    for file in patch_syntax::parse(patch)?.iter().rev() {
        let written = file
            .new_name
            .as_ref()
            .or(file.old_name.as_ref())
            .ok_or_else(|| error(file.line, "the header names no file"))?;
        let exists = |path: &str| undone.contains_key(path) || root.join(path).is_file();
        let path = match locate(written, root, exists) {
            Place::Found(path) => path,
            Place::Elsewhere => continue,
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
        if !is_inside(&path) {
            return Err(error(file.line, format!("`{written}` is outside the project")));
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
            Some(old) => drop(undone.insert(former_path(old, written, &path, root), Undone { content, ..current })),
            None => created.push((path, Undone { content: Content::Missing, ..current })),
        }
    }
    // A file that a series deletes and makes again is in both lists, and its oldest state counts.
    created.retain(|(_, new)| undone.values().all(|old| old.path != new.path));
    for (old_path, file) in undone.into_iter().chain(created) {
        changes.extend(file.content.compare(&old_path, read(&file.path)?, &file.path, warnings));
    }
    Ok(changes)
}

enum Place {
    Found(String),
    /// In the repository around the project, but not in the project.
    Elsewhere,
    /// Not on disk, with the best guess at its path.
    Missing(String),
}

/// Finds the file that a patch means, as `patch -p` would if it tried every depth.
fn locate(written: &str, root: &Path, exists: impl Fn(&str) -> bool) -> Place {
    let parts: Vec<&str> = written.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let has_git_prefix = parts.len() > 1 && matches!(parts[0], "a" | "b" | "c" | "i" | "o" | "w");
    let plain = parts[usize::from(has_git_prefix)..].join("/");
    // Git names files from the top of the repository, which may be above the project.
    let mut around = root.ancestors().skip(1).map(|folder| folder.join(&plain));
    let from_above = around.clone().find_map(|path| Some(path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/")));
    if let Some(path) = from_above.iter().chain([&plain]).find(|path| exists(path)) {
        return Place::Found(path.clone());
    }
    if has_git_prefix && is_inside(&plain) && around.any(|path| path.is_file()) {
        return Place::Elsewhere;
    }
    let depths = if has_git_prefix { 1 } else { parts.len() };
    let found = (0..depths).map(|depth| parts[depth..].join("/")).find(|path| is_inside(path) && exists(path));
    found.map_or(Place::Missing(from_above.unwrap_or(plain)), Place::Found)
}

/// The path that a file had. Outside git's patches, another old name is only a backup such as `x.py.orig`.
fn former_path(old: &str, new: &str, path: &str, root: &Path) -> String {
    match (old.strip_prefix("a/"), new.strip_prefix("b/")) {
        (Some(from), Some(to)) if from != to => match locate(old, root, |_| false) {
            Place::Missing(former) if !former.is_empty() => former,
            _ => path.to_owned(),
        },
        _ => path.to_owned(),
    }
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
