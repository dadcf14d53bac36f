//! Python and pytest, behind the boundary in [`crate::language`].

mod discovery;
mod imports;
mod outliner;
mod pytest_config;
mod rules;
mod scanner;
mod support;

pub(crate) use discovery::{discover, locate};
pub(crate) use imports::{Modules, resolve};
pub(crate) use rules::Rules;

use crate::language::Statement;
use crate::outline::{Outline, Span};

pub(crate) fn is_code(path: &str) -> bool {
    path.ends_with(".py")
}

pub(crate) fn outline(path: &str, text: &str) -> Outline {
    if is_code(path) { outliner::outline(text) } else { Outline::plain(text) }
}

/// The logical lines from the start of `from` that begin before line `end`, each with its place in the block structure.
pub(crate) fn statements(text: &str, from: Span, end: u32) -> Vec<Statement> {
    let mut found: Vec<Statement> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut scanner = scanner::Scanner::resuming(text, from.start as usize, from.first_line);
    while let Some(line) = scanner.next_line().filter(|line| line.span.first_line < end) {
        let mut closed = None;
        while open.last().is_some_and(|&header| found[header].indent >= line.indent) {
            closed = open.pop();
        }
        let continues = matches!(line.text(0), "elif" | "else" | "except" | "finally");
        let opens_block = line.is(line.tokens.len() - 1, b':');
        found.push(Statement {
            span: line.span,
            indent: line.indent,
            parent: open.last().copied(),
            continues: closed.filter(|_| continues).map(|header| found[header].continues.unwrap_or(header)),
            opens_block,
            is_documentation: line.is_docstring(),
        });
        if opens_block && open.len() < outliner::MAX_NESTING {
            open.push(found.len() - 1);
        }
    }
    found
}
