//! One contiguous edit, and the lexical context around it.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::file::FileChange;
use super::side::Side;
use crate::{Definition, SourceFile, text};

/// The lines shown on each side of an edit to a file that is not code.
const TEXT_CONTEXT_LINES: u32 = 1;

/// What a [`Chunk`] edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChunkKind {
    /// Code.
    Code,
    /// Only comments, docstrings or blank lines of a source file.
    Comment,
    /// A file that is not code: a template, SQL, JSON, configuration, prose.
    Text,
    /// No lines: the file was renamed, or is empty or binary.
    File,
}

/// One contiguous edit.
///
/// ```
/// let before = "def gross(net):\n    log(net)\n    return net * 1.19\n";
/// let change = rtp_core::Change::from_texts([("tax.py", Some(before), Some(&*before.replace("19", "07")))]);
/// let chunk = &change.chunks()[0];
/// assert_eq!((chunk.new_lines(), chunk.definitions()[0].name()), (3..4, "gross"));
/// assert_eq!(
///     chunk.text(),
///     "# file: tax.py\ndef gross(net):\n    # changed:\n    # return net * 1.19\n    return net * 1.07\n"
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Chunk {
    path: String,
    kind: ChunkKind,
    old_lines: Range<u32>,
    new_lines: Range<u32>,
    removed: String,
    added: String,
    text: String,
    definitions: Vec<Definition>,
    /// The bytes of `removed` and of `added` that are the contents of strings.
    removed_strings: Vec<Range<usize>>,
    added_strings: Vec<Range<usize>>,
    /// The lines of `text`, from 0, that rtp wrote itself, and those that begin a class.
    labels: Vec<usize>,
    class_headers: Vec<usize>,
}

impl Chunk {
    /// The file that it is in.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What it edits.
    pub fn kind(&self) -> ChunkKind {
        self.kind
    }

    /// The lines that it removed, from 1. For an insertion this is empty, and starts at the line after it.
    pub fn old_lines(&self) -> Range<u32> {
        self.old_lines.clone()
    }

    /// The lines that it added, from 1. For a deletion this is empty, and starts at the line after it.
    pub fn new_lines(&self) -> Range<u32> {
        self.new_lines.clone()
    }

    /// The text of the removed lines.
    pub fn removed(&self) -> &str {
        &self.removed
    }

    /// The text of the added lines.
    pub fn added(&self) -> &str {
        &self.added
    }

    /// The edit in its context: the file's name as a comment, the header of every block around it,
    /// the complete statements that it touches, and the removed lines commented out.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The lines of [`text`](Self::text) without its labels, the file's name and `changed:`.
    pub fn context(&self) -> impl Iterator<Item = &str> {
        self.lines_apart_from(&[])
    }

    /// The lines of [`context`](Self::context) that do not begin a class.
    pub fn context_without_class_headers(&self) -> impl Iterator<Item = &str> {
        self.lines_apart_from(&self.class_headers)
    }

    fn lines_apart_from<'a>(&'a self, hidden: &'a [usize]) -> impl Iterator<Item = &'a str> {
        let is_shown = move |at: &usize| !self.labels.contains(at) && hidden.binary_search(at).is_err();
        self.text.lines().enumerate().filter(move |(at, _)| is_shown(at)).map(|(_, line)| line)
    }

    /// The contents of the strings in the added lines, and then in the removed ones.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        let added = self.added_strings.iter().filter_map(|bytes| self.added.get(bytes.clone()));
        added.chain(self.removed_strings.iter().filter_map(|bytes| self.removed.get(bytes.clone())))
    }

    /// The innermost definitions whose code it edits; code outside any gives the module.
    /// They are from the new version of the file, unless they were deleted.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }
}

/// What begins a comment in the file's language. Plain text is commented out with `#`.
fn line_comment(file: &FileChange) -> &str {
    let version = file.after().or(file.before());
    version.and_then(|version| version.outline().line_comment.as_deref()).unwrap_or("#")
}

fn leading_space(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

pub(super) fn chunks(file: &FileChange) -> Vec<Chunk> {
    let (mut old, mut new) = (Side::new(file.before()), Side::new(file.after()));
    let mut input = InternedInput::default();
    input.update_before(old.lines.iter().copied());
    input.update_after(new.lines.iter().copied());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let from_one = |lines: Range<u32>| lines.start + 1..lines.end + 1;
    if let Some((first, last)) = diff.hunks().next().zip(diff.hunks().last()) {
        old.scan(from_one(first.before.start..last.before.end));
        // Context comes from the new side, which so needs every block that is open before the edit.
        new.scan(0..last.after.end + 1);
    }
    let mut chunks: Vec<_> =
        diff.hunks().map(|hunk| chunk(file, &old, from_one(hunk.before), &new, from_one(hunk.after))).collect();
    if file.old_path().is_some() || (old.lines.is_empty() && new.lines.is_empty()) {
        let comment = line_comment(file);
        let renamed = file.old_path().map(|path| format!("{comment} changed:\n{comment} file: {path}\n"));
        let whole = Chunk {
            path: file.path.clone(),
            kind: ChunkKind::File,
            old_lines: 1..1,
            new_lines: 1..1,
            removed: String::new(),
            added: String::new(),
            text: format!("{comment} file: {}\n{}", file.path, renamed.unwrap_or_default()),
            definitions: file
                .after()
                .filter(|after| after.language().is_some())
                .map(SourceFile::module)
                .into_iter()
                .collect(),
            removed_strings: Vec::new(),
            added_strings: Vec::new(),
            labels: vec![0, 1],
            class_headers: Vec::new(),
        };
        chunks.insert(0, whole);
    }
    chunks
}

fn chunk(file: &FileChange, old: &Side<'_>, old_lines: Range<u32>, new: &Side<'_>, new_lines: Range<u32>) -> Chunk {
    let (removed, added) = (old.text(&old_lines), new.text(&new_lines));
    let is_blank = |line: &&str| line.trim().is_empty();
    let definitions = edited_definitions(file, old.code_lines(&old_lines), new.code_lines(&new_lines));
    let is_code = file.after().or(file.before()).is_some_and(|version| version.language().is_some());
    let (kind, shown) = if is_code {
        let first = added.lines().chain(removed.lines()).find(|line| !is_blank(line)).unwrap_or_default();
        let indent = text::indentation(first);
        (if definitions.is_empty() { ChunkKind::Comment } else { ChunkKind::Code }, new.context(&new_lines, indent))
    } else {
        let first = new_lines.start.saturating_sub(TEXT_CONTEXT_LINES).max(1);
        (ChunkKind::Text, (first..(new_lines.end + TEXT_CONTEXT_LINES).min(new.lines.len() as u32 + 1)).collect())
    };

    let comment = line_comment(file);
    let mut lines = vec![format!("{comment} file: {}", file.path)];
    let (mut labels, mut class_headers) = (vec![0], Vec::new());
    let mut show = |lines: &mut Vec<String>, number: u32| {
        if new.is_class_header(number) {
            class_headers.push(lines.len());
        }
        lines.push(new.line(number).to_owned());
    };
    for &number in shown.range(..new_lines.start) {
        show(&mut lines, number);
    }
    let removed_lines = || removed.lines().filter(|line| !is_blank(line));
    if let Some(margin) = removed_lines().map(leading_space).min_by_key(|space| space.len()) {
        labels.push(lines.len());
        lines.push(format!("{margin}{comment} changed:"));
        lines.extend(removed_lines().map(|line| format!("{margin}{comment} {}", &line[margin.len()..])));
    }
    for &number in shown.range(new_lines.start..) {
        show(&mut lines, number);
    }
    Chunk {
        path: file.path.clone(),
        kind,
        removed_strings: old.strings(&old_lines),
        added_strings: new.strings(&new_lines),
        old_lines,
        new_lines,
        removed,
        added,
        text: lines.join("\n") + "\n",
        definitions,
        labels,
        class_headers,
    }
}

fn edited_definitions(file: &FileChange, old_lines: Vec<u32>, new_lines: Vec<u32>) -> Vec<Definition> {
    let at_lines = |version: Option<&SourceFile>, lines: Vec<u32>| {
        let mut found: Vec<_> = version
            .iter()
            .flat_map(|file| lines.iter().map(|&line| file.definition_at(line).unwrap_or(file.module())))
            .collect();
        found.dedup();
        found.iter().flat_map(Definition::bound_by_same_statement).collect::<Vec<_>>()
    };
    let in_new_version = |old: Definition| {
        let path: Vec<_> = std::iter::successors(Some(old.clone()), Definition::parent)
            .filter(|step| !step.name().is_empty())
            .collect();
        let start = file.after().map(SourceFile::module);
        path.iter().rev().fold(start, |scope, step| scope?.child(step.name())).unwrap_or(old)
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let all = at_lines(file.after(), new_lines)
        .into_iter()
        .chain(at_lines(file.before(), old_lines).into_iter().map(in_new_version));
    all.filter(|definition| seen.insert(definition.qualified_name())).collect()
}
