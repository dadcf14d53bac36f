//! One version of a changed file, by line and by statement.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::SourceFile;
use crate::lines::{LineSyntax, PlainText, Statement};

/// How much of a statement or header is shown on each side of an edit, so that many edits to one
/// huge table do not each repeat it.
const MAX_CONTEXT_LINES: u32 = 40;

#[derive(Default)]
pub(super) struct Side<'a> {
    file: Option<&'a SourceFile>,
    pub lines: Vec<&'a str>,
    /// The byte at which each line starts.
    line_starts: Vec<usize>,
    statements: Vec<Statement>,
}

impl<'a> Side<'a> {
    pub fn new(file: Option<&'a SourceFile>) -> Self {
        let Some(file) = file else { return Self::default() };
        let (text, mut start) = (file.text(), 0);
        let mut side = Self { file: Some(file), ..Self::default() };
        let unfinished_line = (!text.is_empty() && !text.ends_with('\n')).then_some(text.len());
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain(unfinished_line) {
            side.lines.push(&text[start..end]);
            side.line_starts.push(start);
            start = end + 1;
        }
        side
    }

    fn syntax(&self) -> &'a dyn LineSyntax {
        match self.file.and_then(SourceFile::reader) {
            Some(reader) => reader.line_syntax(),
            None => &PlainText,
        }
    }

    /// Finds the statements from the definition around the first of `lines` to the last of them.
    pub fn scan(&mut self, lines: Range<u32>) {
        if let Some(file) = self.file {
            self.statements = self.syntax().statements(file.text(), file.outline(), lines);
        }
    }

    pub fn is_class_header(&self, number: u32) -> bool {
        self.file.is_some_and(|file| self.syntax().is_class_header(file.outline(), number, self.line(number)))
    }

    /// The contents of the strings in `lines`, as bytes of their [text](Self::text).
    pub fn strings(&self, lines: &Range<u32>) -> Vec<Range<usize>> {
        let Some(file) = self.file.filter(|_| !lines.is_empty()) else { return Vec::new() };
        let start = self.line_starts[lines.start as usize - 1];
        let end = self.line_starts.get(lines.end as usize - 1).copied().unwrap_or(file.text().len());
        let strings = self.syntax().strings(file.text(), file.outline(), start..end);
        strings.into_iter().map(|bytes| bytes.start - start..bytes.end - start).collect()
    }

    pub fn line(&self, number: u32) -> &'a str {
        self.lines[number as usize - 1]
    }

    pub fn text(&self, lines: &Range<u32>) -> String {
        lines.clone().flat_map(|number| [self.line(number), "\n"]).collect()
    }

    /// The positions of the statements that overlap `lines`, or that an empty range splits.
    fn touched(&self, lines: &Range<u32>) -> Range<usize> {
        let first = self.statements.partition_point(|statement| statement.last_line < lines.start);
        first..first.max(self.statements.partition_point(|statement| statement.first_line < lines.end))
    }

    /// The first of `lines` in each statement that has code among them.
    pub fn code_lines(&self, lines: &Range<u32>) -> Vec<u32> {
        let code = self.statements[self.touched(lines)].iter().filter(|statement| !statement.is_documentation);
        code.filter_map(|statement| {
            let shared = statement.first_line.max(lines.start)..lines.end.min(statement.last_line + 1);
            self.syntax().first_code_line(statement, shared, &self.lines)
        })
        .collect()
    }

    /// The lines to show for an edit of `lines`, whose first line is indented by `indent`.
    pub fn context(&self, lines: &Range<u32>, indent: u32) -> BTreeSet<u32> {
        let mut shown: BTreeSet<u32> = lines.clone().collect();
        let touched = self.touched(lines);
        let mut headers = Vec::new();
        for statement in &self.statements[touched.clone()] {
            let first = statement.first_line.max(lines.start.saturating_sub(MAX_CONTEXT_LINES));
            shown.extend(first..(statement.last_line + 1).min(lines.end + MAX_CONTEXT_LINES));
            headers.extend(statement.parent.into_iter().chain(statement.continues));
        }
        if touched.is_empty() {
            // Only indentation tells which block a deletion or a comment is in.
            let mut around = std::iter::successors(touched.start.checked_sub(1), |&at| self.statements[at].parent);
            headers.extend(around.find(|&at| self.statements[at].opens_block && self.statements[at].indent < indent));
        }
        while let Some(header) = headers.pop().map(|at| &self.statements[at]) {
            if !shown.contains(&header.first_line) {
                shown.extend((header.first_line..=header.last_line).take(MAX_CONTEXT_LINES as usize));
                headers.extend(header.parent.into_iter().chain(header.continues));
            }
        }
        shown
    }
}
