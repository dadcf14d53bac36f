//! One contiguous edit, and the lexical context around it.

use std::collections::BTreeSet;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

use super::FileChange;
use crate::language::{self, Statement};
use crate::{Definition, SourceFile};

/// How much of a statement or header is shown on each side of an edit, so that many edits to one
/// huge table do not each repeat it.
const MAX_CONTEXT_LINES: u32 = 40;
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

    /// The innermost definitions whose code it edits; code outside any gives the module.
    /// They are from the new version of the file, unless they were deleted.
    pub fn definitions(&self) -> &[Definition] {
        &self.definitions
    }
}

/// One version of a file, by line and by statement.
#[derive(Default)]
struct Side<'a> {
    lines: Vec<&'a str>,
    statements: Vec<Statement>,
}

impl<'a> Side<'a> {
    fn new(file: Option<&'a SourceFile>) -> Self {
        let Some(file) = file else { return Self::default() };
        let (text, mut start, mut lines) = (file.text(), 0, Vec::new());
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            lines.push(&text[start..end]);
            start = end + 1;
        }
        lines.extend(Some(&text[start..]).filter(|unfinished| !unfinished.is_empty()));
        Self { lines, statements: Vec::new() }
    }

    /// Finds the statements from the definition around the first of `lines` to the last of them.
    fn scan(&mut self, file: Option<&SourceFile>, lines: Range<u32>) {
        let Some(file) = file.filter(|file| file.is_python()) else { return };
        let from = file.definition_at(lines.start).unwrap_or(file.module()).entry().span;
        self.statements = language::statements(file.text(), from, lines.end);
    }

    fn line(&self, number: u32) -> &'a str {
        self.lines[number as usize - 1]
    }

    fn text(&self, lines: &Range<u32>) -> String {
        lines.clone().flat_map(|number| [self.line(number), "\n"]).collect()
    }

    /// The positions of the statements that overlap `lines`, or that an empty range splits.
    fn touched(&self, lines: &Range<u32>) -> Range<usize> {
        let first = self.statements.partition_point(|statement| statement.span.last_line < lines.start);
        first..first.max(self.statements.partition_point(|statement| statement.span.first_line < lines.end))
    }

    /// The first of `lines` in each statement that has code among them.
    fn code_lines(&self, lines: &Range<u32>) -> Vec<u32> {
        let code = self.statements[self.touched(lines)].iter().filter(|statement| !statement.is_documentation);
        code.filter_map(|statement| {
            let shared = statement.span.first_line.max(lines.start)..lines.end.min(statement.span.last_line + 1);
            // Inside a string, what looks like a comment is data.
            let may_be_string = || {
                (statement.span.first_line..shared.start)
                    .rev()
                    .take(MAX_CONTEXT_LINES as usize)
                    .any(|number| self.line(number).contains("\"\"\"") || self.line(number).contains("'''"))
            };
            shared
                .clone()
                .find(|&number| self.line(number).trim_start().starts_with(|first| first != '#'))
                .or_else(|| shared.clone().next().filter(|_| may_be_string()))
        })
        .collect()
    }

    /// The lines to show for an edit of `lines`, whose first line is indented by `indent`.
    fn context(&self, lines: &Range<u32>, indent: u32) -> BTreeSet<u32> {
        let mut shown: BTreeSet<u32> = lines.clone().collect();
        let touched = self.touched(lines);
        let mut headers = Vec::new();
        for statement in &self.statements[touched.clone()] {
            let first = statement.span.first_line.max(lines.start.saturating_sub(MAX_CONTEXT_LINES));
            shown.extend(first..(statement.span.last_line + 1).min(lines.end + MAX_CONTEXT_LINES));
            headers.extend(statement.parent.into_iter().chain(statement.continues));
        }
        if touched.is_empty() {
            // Only indentation tells which block a deletion or a comment is in.
            let mut around = std::iter::successors(touched.start.checked_sub(1), |&at| self.statements[at].parent);
            headers.extend(around.find(|&at| self.statements[at].opens_block && self.statements[at].indent < indent));
        }
        while let Some(header) = headers.pop().map(|at| &self.statements[at]) {
            if !shown.contains(&header.span.first_line) {
                shown.extend((header.span.first_line..=header.span.last_line).take(MAX_CONTEXT_LINES as usize));
                headers.extend(header.parent.into_iter().chain(header.continues));
            }
        }
        shown
    }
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
        old.scan(file.before(), from_one(first.before.start..last.before.end));
        // Context comes from the new side, which so needs every block that is open before the edit.
        new.scan(file.after(), 0..last.after.end + 1);
    }
    let mut chunks: Vec<_> =
        diff.hunks().map(|hunk| chunk(file, &old, from_one(hunk.before), &new, from_one(hunk.after))).collect();
    if file.old_path().is_some() || (old.lines.is_empty() && new.lines.is_empty()) {
        let renamed = file.old_path().map(|path| format!("# changed:\n# file: {path}\n"));
        let whole = Chunk {
            path: file.path.clone(),
            kind: ChunkKind::File,
            old_lines: 1..1,
            new_lines: 1..1,
            removed: String::new(),
            added: String::new(),
            text: format!("# file: {}\n{}", file.path, renamed.unwrap_or_default()),
            definitions: file.after().filter(|after| after.is_python()).map(SourceFile::module).into_iter().collect(),
        };
        chunks.insert(0, whole);
    }
    chunks
}

fn chunk(file: &FileChange, old: &Side<'_>, old_lines: Range<u32>, new: &Side<'_>, new_lines: Range<u32>) -> Chunk {
    let (removed, added) = (old.text(&old_lines), new.text(&new_lines));
    let is_blank = |line: &&str| line.trim().is_empty();
    let definitions = edited_definitions(file, old.code_lines(&old_lines), new.code_lines(&new_lines));
    let (kind, shown) = if language::is_code(&file.path) {
        let first = added.lines().chain(removed.lines()).find(|line| !is_blank(line)).unwrap_or_default();
        let indent =
            leading_space(first).bytes().fold(0, |column, byte| if byte == b'\t' { column | 7 } else { column } + 1);
        (if definitions.is_empty() { ChunkKind::Comment } else { ChunkKind::Code }, new.context(&new_lines, indent))
    } else {
        let first = new_lines.start.saturating_sub(TEXT_CONTEXT_LINES).max(1);
        (ChunkKind::Text, (first..(new_lines.end + TEXT_CONTEXT_LINES).min(new.lines.len() as u32 + 1)).collect())
    };

    let mut text = format!("# file: {}\n", file.path);
    text.extend(shown.range(..new_lines.start).flat_map(|&number| [new.line(number), "\n"]));
    let removed_lines = || removed.lines().filter(|line| !is_blank(line));
    if let Some(margin) = removed_lines().map(leading_space).min_by_key(|space| space.len()) {
        text.extend([margin, "# changed:\n"]);
        text.extend(removed_lines().flat_map(|line| [margin, "# ", &line[margin.len()..], "\n"]));
    }
    text.extend(shown.range(new_lines.start..).flat_map(|&number| [new.line(number), "\n"]));
    Chunk { path: file.path.clone(), kind, old_lines, new_lines, removed, added, text, definitions }
}

fn edited_definitions(file: &FileChange, old_lines: Vec<u32>, new_lines: Vec<u32>) -> Vec<Definition> {
    let at_lines = |version: Option<&SourceFile>, lines: Vec<u32>| {
        let mut found: Vec<_> = version
            .iter()
            .flat_map(|file| lines.iter().map(|&line| file.definition_at(line).unwrap_or(file.module())))
            .collect();
        found.dedup();
        found.iter().flat_map(Definition::with_twins).collect::<Vec<_>>()
    };
    let survivor = |old: Definition| {
        let path: Vec<_> = std::iter::successors(Some(old.clone()), Definition::parent)
            .filter(|step| !step.name().is_empty())
            .collect();
        let start = file.after().map(SourceFile::module);
        path.iter().rev().fold(start, |scope, step| scope?.child(step.name())).unwrap_or(old)
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let all = at_lines(file.after(), new_lines)
        .into_iter()
        .chain(at_lines(file.before(), old_lines).into_iter().map(survivor));
    all.filter(|definition| seen.insert(definition.qualified_name())).collect()
}
