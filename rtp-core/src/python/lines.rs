//! Finds the statements around an edit to a Python file.

use std::ops::Range;

use super::scanner::Scanner;
use crate::lines::{LineSyntax, Statement};
use crate::outline::{MAX_NESTING, Outline};

/// How far back in a statement the start of a triple-quoted string is looked for.
const MAX_LINES_BACK: usize = 40;

/// Python runs no line for a statement that starts with one of these words.
const SILENT_KEYWORDS: [&str; 5] = ["else", "try", "finally", "global", "nonlocal"];

pub(super) struct PythonLines;

impl LineSyntax for PythonLines {
    fn statements(&self, text: &str, outline: &Outline, lines: Range<u32>) -> Vec<Statement> {
        let from = outline.definition_at(lines.start).1.span;
        let mut found: Vec<Statement> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut scanner = Scanner::resuming(text, from.start as usize, from.first_line);
        while let Some(line) = scanner.next_line().filter(|line| line.span.first_line < lines.end) {
            let mut closed = None;
            while open.last().is_some_and(|&header| found[header].indent >= line.indent) {
                closed = open.pop();
            }
            let continues = matches!(line.text(0), "elif" | "else" | "except" | "finally");
            let opens_block = line.is(line.tokens.len() - 1, b':');
            found.push(Statement {
                first_line: line.span.first_line,
                last_line: line.span.last_line,
                indent: line.indent,
                parent: open.last().copied(),
                continues: closed.filter(|_| continues).map(|header| found[header].continues.unwrap_or(header)),
                opens_block,
                is_documentation: line.is_docstring(),
            });
            if opens_block && open.len() < MAX_NESTING {
                open.push(found.len() - 1);
            }
        }
        found
    }

    fn leaves_trace(&self, line: &str) -> bool {
        let code = line.split('#').next().unwrap_or_default().trim();
        let rest = code.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        let is_only_annotation = rest.starts_with(':') && !rest.ends_with(':') && !rest.contains('=');
        !SILENT_KEYWORDS.contains(&&code[..code.len() - rest.len()]) && code != "..." && !is_only_annotation
    }

    fn first_code_line(&self, statement: &Statement, mut part: Range<u32>, text: &[&str]) -> Option<u32> {
        let line = |number: u32| text[number as usize - 1];
        if let Some(code) = part.clone().find(|&number| line(number).trim_start().starts_with(|first| first != '#')) {
            return Some(code);
        }
        // Inside a string, what looks like a comment is data.
        let mut before = (statement.first_line..part.start).rev().take(MAX_LINES_BACK).map(line);
        let may_be_string = before.any(|line| line.contains("\"\"\"") || line.contains("'''"));
        part.next().filter(|_| may_be_string)
    }
}
