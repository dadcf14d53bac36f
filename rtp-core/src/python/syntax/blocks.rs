//! Goes through a file line by line, and checks its indentation and the order of its clauses.

use super::statements::{self, Shape};
use super::words::{self, Checked, SyntaxError, Word};
use crate::python::scanner::{BrokenString, Scanner};

/// The line, from 1, and a description of the first error.
pub(in crate::python) fn first_error(source: &str) -> Option<(u32, String)> {
    let SyntaxError { at, message } = check_file(source).err()?;
    let line = memchr::memchr_iter(b'\n', &source.as_bytes()[..at]).count() + 1;
    Some((line as u32, message))
}

/// The statements that share one indentation.
#[derive(Default)]
struct Block<'s> {
    indent: u32,
    is_inside_match: bool,
    /// The keyword of its latest statement, as in [`Shape`].
    latest: &'s str,
}

#[derive(Default)]
struct Blocks<'s> {
    current: Block<'s>,
    outer: Vec<Block<'s>>,
    /// Whether the latest statement is a header whose block has not begun.
    expects_indent: bool,
}

fn check_file(source: &str) -> Checked {
    let mut scanner = Scanner::for_finished_code(source);
    let mut blocks = Blocks::default();
    let mut words = Vec::new();
    while let Some(line) = scanner.next_line() {
        match line.broken_string {
            Some(BrokenString::Unclosed(at)) => {
                return Err(SyntaxError { at, message: "a string is never closed".to_owned() });
            }
            // The scanner had to guess where the string ends, so any later error could be a false one.
            Some(BrokenString::UnreadFields) => return Ok(()),
            None => {}
        }
        // Versions of Python differ on the indentation of a line that begins with a backslash.
        if source[line.span.start as usize..].trim_start().starts_with("\\\n") {
            return Ok(());
        }
        words::read(source, &line, &mut words)?;
        let Some(first) = words.first() else { continue };
        blocks.move_to(line.indent, first)?;
        words::check_brackets(&words)?;
        let shape = statements::check_line(&words, blocks.current.is_inside_match)?;
        blocks.add(shape, first)?;
    }
    match words.last() {
        Some(last) if blocks.expects_indent => last.error("an indented block is missing"),
        Some(last) => blocks.outer.iter().chain([&blocks.current]).try_for_each(|block| block.check_next("", last)),
        None => Ok(()),
    }
}

impl<'s> Blocks<'s> {
    /// Opens or closes blocks for a line with this indentation, whose first word is `first`.
    fn move_to(&mut self, indent: u32, first: &Word<'s>) -> Checked {
        match (self.expects_indent, indent > self.current.indent) {
            (true, true) => {
                let inner = Block { indent, is_inside_match: self.current.latest == "match", latest: "" };
                self.outer.push(std::mem::replace(&mut self.current, inner));
            }
            (true, false) => return first.error("an indented block is missing"),
            (false, true) => return first.error("unexpected indentation"),
            (false, false) => {}
        }
        while indent < self.current.indent {
            self.current.check_next("", first)?;
            self.current = self.outer.pop().unwrap_or_default();
        }
        if indent != self.current.indent {
            return first.error("the indentation matches no block around it");
        }
        Ok(())
    }

    fn add(&mut self, shape: Shape<'s>, first: &Word<'s>) -> Checked {
        self.current.check_next(shape.keyword, first)?;
        self.current.latest = shape.keyword;
        self.expects_indent = shape.opens_block;
        Ok(())
    }
}

impl Block<'_> {
    /// Checks that a statement with `keyword` may come next. The end of the block counts as a plain statement.
    fn check_next(&self, keyword: &str, word: &Word<'_>) -> Checked {
        match (self.latest, keyword) {
            ("try", "except" | "finally") | ("@", "@" | "def" | "class") => Ok(()),
            ("try", _) => word.error("`try` has no `except` or `finally`"),
            ("@", _) => word.error("a decorator has no function or class"),
            ("if" | "elif", "elif" | "else") | ("for" | "while", "else") => Ok(()),
            ("except", "except" | "else" | "finally") | ("else", "finally") => Ok(()),
            (_, "elif" | "else" | "except" | "finally") => word.unexpected(),
            _ => Ok(()),
        }
    }
}
