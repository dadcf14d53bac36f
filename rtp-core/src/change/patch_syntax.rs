//! Reads a unified diff into files and hunks.
//!
//! It works on bytes, because one patch can hold lines of files in several encodings.

use crate::{Error, Result};

pub(super) struct Hunk<'a> {
    /// Where its header is in the patch.
    pub line: usize,
    /// How many lines of the new file come before it.
    pub offset: usize,
    /// The same for the old file.
    old_offset: usize,
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
}

#[derive(Default)]
pub(super) struct FilePatch<'a> {
    /// Where its header is in the patch.
    pub line: usize,
    /// The names as written, with their `a/` and `b/`. `None` where the file does not exist.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    pub is_binary: bool,
    pub hunks: Vec<Hunk<'a>>,
}

impl FilePatch<'_> {
    /// Makes it the patch that undoes this one.
    pub fn reverse(&mut self) {
        let with_prefix = |name: Option<String>, from: &str, to: &str| {
            name.map(|name| name.strip_prefix(from).map_or_else(|| name.clone(), |rest| format!("{to}{rest}")))
        };
        let old_name = with_prefix(self.new_name.take(), "b/", "a/");
        self.new_name = with_prefix(self.old_name.take(), "a/", "b/");
        self.old_name = old_name;
        for hunk in &mut self.hunks {
            std::mem::swap(&mut hunk.old, &mut hunk.new);
            std::mem::swap(&mut hunk.old_offset, &mut hunk.offset);
        }
    }

    /// Whether all that it changes is the line by which git shows a submodule's commit.
    pub fn is_submodule(&self) -> bool {
        let mut lines = self.hunks.iter().flat_map(|hunk| hunk.old.iter().chain(&hunk.new)).peekable();
        lines.peek().is_some() && lines.all(|line| line.starts_with(b"Subproject commit "))
    }
}

pub(super) fn error(line: usize, reason: impl Into<String>) -> Error {
    Error::Patch { line, reason: reason.into() }
}

/// The lines of a file or patch, without their ends or a byte order mark.
pub(super) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let end_trimmed = |line| {
        let mut line: &[u8] = line;
        while let [rest @ .., b'\r' | b'\n'] = line {
            line = rest;
        }
        line
    };
    without_bom(bytes).split_inclusive(|&byte| byte == b'\n').map(end_trimmed).collect()
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn parse(patch: &[u8]) -> Result<Vec<FilePatch<'_>>> {
    let lines = lines(patch);
    let mut files: Vec<FilePatch<'_>> = Vec::new();
    // Whether the last file began with `diff --git` and its `---` line may still come.
    let mut in_git_header = false;
    // Whether this is the mail that `git format-patch` puts before a diff, whose text may quote another.
    let mut in_message = false;
    let mut at = 0;
    while let Some(&line) = lines.get(at) {
        at += 1;
        in_message |= line.starts_with(b"From ") && line.ends_with(b" Mon Sep 17 00:00:00 2001");
        in_message &= !line.starts_with(b"diff --git ");
        if in_message {
            continue;
        }
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            let (old_name, new_name) = git_names(names).unzip();
            files.push(FilePatch { line: at, old_name, new_name, ..FilePatch::default() });
            in_git_header = true;
        } else if line.starts_with(b"@@@ ") {
            return Err(error(
                at,
                "a merge's combined diff cannot be read; compare with one parent, as in `git diff HEAD^`",
            ));
        } else if let Some((old, new)) =
            line.strip_prefix(b"--- ").zip(lines.get(at).and_then(|next| next.strip_prefix(b"+++ ")))
        {
            if std::mem::take(&mut in_git_header) {
                files.pop();
            }
            files.push(FilePatch {
                line: at,
                old_name: header_name(old),
                new_name: header_name(new),
                ..FilePatch::default()
            });
            at += 1;
            if !lines.get(at).is_some_and(|next| next.starts_with(b"@@")) {
                return Err(error(at, "a file's header has no hunk after it"));
            }
        } else if line.starts_with(b"@@ ") {
            let file = files
                .last_mut()
                .filter(|_| !in_git_header)
                .ok_or_else(|| error(at, "a hunk has no `---` and `+++` lines before it"))?;
            file.hunks.push(hunk(&lines, &mut at)?);
        } else if let Some(file) = files.last_mut().filter(|_| in_git_header) {
            if line.starts_with(b"new file mode") {
                file.old_name = None;
            } else if line.starts_with(b"deleted file mode") {
                file.new_name = None;
            } else if let Some(name) = line.strip_prefix(b"rename from ") {
                file.old_name = Some(format!("a/{}", unquote(name).0));
            } else if let Some(name) = line.strip_prefix(b"rename to ").or(line.strip_prefix(b"copy to ")) {
                file.new_name = Some(format!("b/{}", unquote(name).0));
            }
            file.is_binary |= line.starts_with(b"Binary files ") || line == b"GIT binary patch";
        }
    }
    let is_notice = |line: &&[u8]| {
        line.trim_ascii().is_empty() || line.starts_with(b"Binary files ") || line.starts_with(b"Only in ")
    };
    if files.is_empty()
        && let Some(at) = lines.iter().position(|line| !is_notice(line))
    {
        return Err(error(at + 1, "this is not a unified diff; make one with `git diff --no-color` or `diff -u`"));
    }
    Ok(files)
}

/// Reads the hunk whose header is the line before `at`, and moves past it.
fn hunk<'a>(lines: &[&'a [u8]], at: &mut usize) -> Result<Hunk<'a>> {
    let header = String::from_utf8_lossy(lines[*at - 1]);
    let mut words = header.split(' ').skip(1);
    let mut range = |sign| {
        let word = words.next()?.strip_prefix(sign)?;
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        start.parse::<usize>().ok().zip(count.parse::<usize>().ok())
    };
    let ((old_start, old_count), (start, new_count)) =
        range('-').zip(range('+')).ok_or_else(|| error(*at, "a hunk's header should read like `@@ -12,7 +12,8 @@`"))?;
    let offset_of = |start: usize, count| if count == 0 { start } else { start.saturating_sub(1) };
    let (offset, old_offset) = (offset_of(start, new_count), offset_of(old_start, old_count));
    let mut hunk = Hunk { line: *at, offset, old_offset, old: Vec::new(), new: Vec::new() };
    let miscounted =
        |line, how| error(line, format!("the hunk has {how} lines than its header `{}` says", header.trim()));
    while hunk.old.len() < old_count || hunk.new.len() < new_count {
        let line = lines.get(*at).ok_or_else(|| miscounted(*at, "fewer"))?;
        *at += 1;
        // Editors and mail strip the space from an empty line of context.
        let (&mark, content) = line.split_first().unwrap_or((&b' ', &[]));
        if !b" +-\\".contains(&mark) {
            return Err(miscounted(*at, "fewer"));
        }
        hunk.old.extend(b" -".contains(&mark).then_some(without_bom(content)));
        hunk.new.extend(b" +".contains(&mark).then_some(without_bom(content)));
    }
    let runs_on = lines
        .get(*at)
        .is_some_and(|next| next.starts_with(b"+") || (next.starts_with(b"-") && !next.starts_with(b"--")));
    if runs_on || hunk.old.len() > old_count || hunk.new.len() > new_count {
        return Err(miscounted(*at + usize::from(runs_on), "more"));
    }
    Ok(hunk)
}

/// The name on a `---` or `+++` line.
fn header_name(text: &[u8]) -> Option<String> {
    // A name with spaces has a tab after it, so spaces that end the line were picked up in copying.
    let end = text.iter().position(|&byte| byte == b'\t').unwrap_or(text.trim_ascii_end().len());
    let (name, _) = unquote(&text[..end]);
    (name != "/dev/null").then_some(name)
}

/// The two names of a `diff --git` line. Unquoted ones may hold spaces, so they are taken to be
/// equally long; where they are not, `rename` lines follow.
fn git_names(text: &[u8]) -> Option<(String, String)> {
    if text.starts_with(b"\"") {
        let (old, rest) = unquote(text);
        return Some((old, unquote(rest.trim_ascii_start()).0));
    }
    let (old, new) = text.split_at(text.len() / 2);
    Some((unquote(old).0, unquote(new.strip_prefix(b" ")?).0))
}

/// Undoes git's C-style quoting, and returns what follows the closing quote.
fn unquote(text: &[u8]) -> (String, &[u8]) {
    let Some(mut rest) = text.strip_prefix(b"\"") else { return (String::from_utf8_lossy(text).into_owned(), &[]) };
    let mut name = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => break,
            [b'"', after @ ..] => {
                rest = after;
                break;
            }
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), after)
            }
            [b'\\', escape, after @ ..] => {
                (b"abtnvfr".iter().position(|known| known == escape).map_or(*escape, |at| 7 + at as u8), after)
            }
            [byte, after @ ..] => (*byte, after),
        };
        name.push(byte);
        rest = after;
    }
    (String::from_utf8_lossy(&name).into_owned(), rest)
}
