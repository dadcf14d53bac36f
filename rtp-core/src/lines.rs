//! What the lines of a file are: code or comment, the header of a block, the content of a string.
//! Chunks are built from these answers.

use std::ops::Range;

use crate::outline::{DefinitionKind, Outline};

/// One logical line of code.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statement {
    /// Its first line, from 1.
    pub first_line: u32,
    /// Its last line. For a block, that of the header.
    pub last_line: u32,
    /// The column that it starts in, from 0.
    pub indent: u32,
    /// The header of the block that it is in, as an index among the file's statements.
    pub parent: Option<usize>,
    /// For `else` and its like, the header that began the compound statement.
    pub continues: Option<usize>,
    /// Whether it is the header of a block.
    pub opens_block: bool,
    /// Whether it only documents, as a docstring does.
    pub is_documentation: bool,
}

/// What the lines of a language's files are, from [`Language::line_syntax`](crate::Language::line_syntax).
///
/// The provided methods go by spelling, for files whose outline does not mark these things.
pub trait LineSyntax {
    /// The statements in `lines`, and those before them that belong to the same definition.
    fn statements(&self, _text: &str, _outline: &Outline, _lines: Range<u32>) -> Vec<Statement> {
        Vec::new()
    }

    /// The first line with code among `part`, which are lines of `statement`. `text` has all the file's lines.
    fn first_code_line(&self, _statement: &Statement, mut part: Range<u32>, _text: &[&str]) -> Option<u32> {
        part.next()
    }

    /// Whether a recorder sees the statement that begins with `line` run.
    fn leaves_trace(&self, _line: &str) -> bool {
        true
    }

    /// Whether the line with this number and text begins a class.
    fn is_class_header(&self, _outline: &Outline, _number: u32, line: &str) -> bool {
        line.trim_start().starts_with("class ")
    }

    /// The contents of the strings in `bytes`, which are whole lines. All positions count from the file's start.
    fn strings(&self, text: &str, _outline: &Outline, bytes: Range<usize>) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut opened_at = None;
        for offset in memchr::memchr3_iter(b'"', b'\'', b'\n', &text.as_bytes()[bytes.clone()]) {
            let at = bytes.start + offset;
            match opened_at.take() {
                Some(start) => found.push(start..at),
                None if text.as_bytes()[at] != b'\n' => opened_at = Some(at + 1),
                None => {}
            }
        }
        found.extend(opened_at.map(|start| start..bytes.end));
        found
    }
}

/// For a file that no language claims.
pub(crate) struct PlainText;

impl LineSyntax for PlainText {}

/// For a file whose outline marks its comments, strings and long statements. Any other line with code is a statement.
pub(crate) struct FromOutline;

impl LineSyntax for FromOutline {
    fn statements(&self, text: &str, outline: &Outline, lines: Range<u32>) -> Vec<Statement> {
        let mut found: Vec<Statement> = Vec::new();
        // The header of each block that is open, with the block's last line.
        let mut open: Vec<(usize, u32)> = Vec::new();
        let mut long = outline.long_statements.iter().peekable();
        let mut next_start = 0;
        for (number, line) in (1..lines.end).zip(text.split_inclusive('\n')) {
            let start = next_start;
            next_start += line.len();
            let is_taken = found.last().is_some_and(|last| last.last_line >= number);
            if is_taken || !has_code(line, start, &outline.comments) {
                continue;
            }
            while open.last().is_some_and(|&(_, last_line)| last_line < number) {
                open.pop();
            }
            let mut own = None;
            while let Some(statement) = long.next_if(|statement| statement.first_line <= number) {
                own = own.or(Some(statement).filter(|statement| statement.last_line >= number));
            }
            let last_line = own.map_or(number, |own| own.last_header_line.max(number));
            let block_end = own.map(|own| own.last_line).filter(|&end| end > last_line);
            found.push(Statement {
                first_line: number,
                last_line,
                indent: crate::text::indentation(line),
                parent: open.last().map(|&(header, _)| header),
                continues: None,
                opens_block: block_end.is_some(),
                is_documentation: false,
            });
            open.extend(block_end.map(|end| (found.len() - 1, end)));
        }
        found
    }

    fn is_class_header(&self, outline: &Outline, number: u32, _line: &str) -> bool {
        let (_, innermost) = outline.definition_at(number);
        let from_here = outline.long_statements.partition_point(|statement| statement.first_line < number);
        let begins_it = outline
            .long_statements
            .get(from_here)
            .is_some_and(|statement| statement.first_line == number && statement.last_line == innermost.span.last_line);
        innermost.kind == DefinitionKind::Class && (begins_it || innermost.span.first_line == number)
    }

    fn strings(&self, _text: &str, outline: &Outline, bytes: Range<usize>) -> Vec<Range<usize>> {
        let all = &outline.strings;
        let from_first = &all[all.partition_point(|string| string.end <= bytes.start)..];
        let overlapping = from_first.iter().take_while(|string| string.start < bytes.end);
        overlapping.map(|string| string.start.max(bytes.start)..string.end.min(bytes.end)).collect()
    }
}

/// Whether a line that begins at byte `start` has anything but spaces and comments.
fn has_code(line: &str, start: usize, comments: &[Range<usize>]) -> bool {
    let is_in_comment = |at: usize| {
        let next = comments.partition_point(|comment| comment.end <= at);
        comments.get(next).is_some_and(|comment| comment.contains(&at))
    };
    line.char_indices().any(|(offset, letter)| !letter.is_whitespace() && !is_in_comment(start + offset))
}
