//! Splits Python source into logical lines of tokens.
//!
//! Outlines and chunk context need only logical lines and their indentation, never the shape of an
//! expression. So this scanner has no grammar to fall behind new syntax, and damage from an
//! unfinished edit ends at the next statement. `tests/core/outline.rs` checks it against tree-sitter.

use crate::outline::Span;

/// F-strings nested deeper than this, or with a longer field, are read as plain strings.
const MAX_FSTRING_DEPTH: u32 = 16;
const MAX_FIELD_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    String,
    Number,
    /// One byte of an operator or delimiter.
    Symbol(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    /// How many brackets are open around it. A bracket itself counts as outside.
    pub depth: u16,
    pub start: u32,
    pub end: u32,
}

/// A string that could not be read to its end as it was written.
#[derive(Clone, Copy)]
pub(super) enum BrokenString {
    /// It starts at this byte, and has no closing quote.
    Unclosed(usize),
    /// It is an f-string whose fields are broken or past a limit, so it was read as a plain string.
    UnreadFields,
}

/// A logical line. It has at least one token.
pub(super) struct Line<'s, 't> {
    source: &'s str,
    pub tokens: &'t [Token],
    pub span: Span,
    pub indent: u32,
    /// The first one on the line.
    pub broken_string: Option<BrokenString>,
}

impl<'s> Line<'s, '_> {
    /// The text of tokens `first` to `last`, or nothing if the line is shorter.
    pub fn text_through(&self, first: usize, last: usize) -> &'s str {
        let ends = self.tokens.get(first).zip(self.tokens.get(last));
        ends.and_then(|(first, last)| self.source.get(first.start as usize..last.end as usize)).unwrap_or_default()
    }

    pub fn text(&self, at: usize) -> &'s str {
        self.text_through(at, at)
    }

    pub fn kind(&self, at: usize) -> Option<Kind> {
        self.tokens.get(at).map(|token| token.kind)
    }

    pub fn is(&self, at: usize, symbol: u8) -> bool {
        self.kind(at) == Some(Kind::Symbol(symbol))
    }

    pub fn name(&self, at: usize) -> Option<&'s str> {
        (self.kind(at) == Some(Kind::Name)).then(|| self.text(at))
    }

    /// Whether the token at `at` is `=` and not the start of `==`.
    pub fn is_assignment(&self, at: usize) -> bool {
        self.is(at, b'=') && !self.is(at + 1, b'=')
    }

    /// The content of a string token, with its escapes as they were written.
    pub fn string(&self, at: usize) -> Option<&'s str> {
        (self.kind(at) == Some(Kind::String))
            .then(|| self.text(at).trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches(['"', '\'']))
    }

    /// The name such as `a.b.c` that starts at `at`, and the position after it.
    pub fn dotted(&self, at: usize) -> Option<(&'s str, usize)> {
        self.name(at)?;
        let mut last = at;
        while self.is(last + 1, b'.') && self.name(last + 2).is_some() {
            last += 2;
        }
        Some((self.text_through(at, last), last + 1))
    }

    /// Where each argument of the bracket at `open` starts.
    pub fn arguments(&self, open: usize) -> impl Iterator<Item = usize> {
        let inside = self.tokens.get(open).map_or(0, |bracket| bracket.depth.saturating_add(1));
        (open + 1..self.tokens.len())
            .take_while(move |&at| self.tokens[at].depth >= inside)
            .filter(move |&at| at == open + 1 || (self.is(at - 1, b',') && self.tokens[at - 1].depth == inside))
    }

    pub fn is_docstring(&self) -> bool {
        self.tokens.iter().all(|token| token.kind == Kind::String)
    }
}

pub(super) struct Scanner<'s> {
    source: &'s str,
    bytes: &'s [u8],
    at: usize,
    line: u32,
    depth: u16,
    tokens: Vec<Token>,
    broken_string: Option<BrokenString>,
    /// Whether a line that looks like a decorator ends an open bracket. It could also be a matrix product.
    recovers_at_decorators: bool,
}

pub(super) fn is_keyword(name: &str) -> bool {
    matches!(
        name,
        "and"
            | "as"
            | "assert"
            | "async"
            | "await"
            | "break"
            | "class"
            | "continue"
            | "def"
            | "del"
            | "elif"
            | "else"
            | "except"
            | "False"
            | "finally"
            | "for"
            | "from"
            | "global"
            | "if"
            | "import"
            | "in"
            | "is"
            | "lambda"
            | "None"
            | "nonlocal"
            | "not"
            | "or"
            | "pass"
            | "raise"
            | "return"
            | "True"
            | "try"
            | "while"
            | "with"
            | "yield"
    )
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

impl<'s> Scanner<'s> {
    pub fn new(source: &'s str) -> Self {
        Self::resuming(source, 0, 1)
    }

    /// Starts at byte `at`, where a logical line begins on line `line`.
    pub fn resuming(source: &'s str, at: usize, line: u32) -> Self {
        Self {
            source,
            bytes: source.as_bytes(),
            at,
            line,
            depth: 0,
            tokens: Vec::new(),
            broken_string: None,
            recovers_at_decorators: true,
        }
    }

    /// A scanner that never cuts a valid statement short, at the price of recovering later from a broken one.
    pub fn for_finished_code(source: &'s str) -> Self {
        Self { recovers_at_decorators: false, ..Self::new(source) }
    }

    pub fn next_line(&mut self) -> Option<Line<'s, '_>> {
        self.tokens.clear();
        while self.at < self.bytes.len() {
            let (start, first_line) = (self.at, self.line);
            let (indent, _) = self.indentation(start);
            self.scan_tokens(indent);
            if let Some(end) = self.tokens.iter().map(|token| token.end as usize).max() {
                // Blank lines and comments after an unclosed bracket are not part of the statement.
                let end = self.line_end(end.max(1) - 1);
                let last_line = self.line - count_lines(&self.bytes[end.min(self.at)..self.at]);
                let end = (end + 1).min(self.bytes.len());
                let span = Span { first_line, last_line, start: start as u32, end: end as u32 };
                return Some(Line {
                    source: self.source,
                    tokens: &self.tokens,
                    span,
                    indent,
                    broken_string: self.broken_string.take(),
                });
            }
        }
        None
    }

    /// The column of the first character of the line at `start`, and its position.
    fn indentation(&self, start: usize) -> (u32, usize) {
        let mut column = 0u32;
        for (at, byte) in (start..).zip(&self.bytes[start..]) {
            column = match byte {
                b' ' => column.saturating_add(1),
                b'\t' => (column | 7).saturating_add(1),
                0x0c => 0,
                _ => return (column, at),
            };
        }
        (column, self.bytes.len())
    }

    fn line_end(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.bytes[from..]).map_or(self.bytes.len(), |found| from + found)
    }

    fn name_end(&self, from: usize) -> usize {
        self.bytes[from..].iter().position(|&byte| !is_name_byte(byte)).map_or(self.bytes.len(), |found| from + found)
    }

    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.tokens.push(Token { kind, depth: self.depth, start: start as u32, end: end as u32 });
    }

    fn scan_tokens(&mut self, indent: u32) {
        self.depth = 0;
        while let Some(&byte) = self.bytes.get(self.at) {
            match byte {
                b' ' | b'\t' | 0x0c => self.at += 1,
                b'#' => self.at = self.line_end(self.at),
                b'\n' => {
                    self.at += 1;
                    self.line += 1;
                    if self.depth == 0 || self.starts_statement(indent) {
                        return;
                    }
                }
                b'\\' if self.bytes.get(self.at + 1) == Some(&b'\n') => {
                    self.at += 2;
                    self.line += 1;
                }
                _ => {
                    let start = self.at;
                    self.at = self.token(start, 0).unwrap_or(start + 1);
                    if self.at > start + 2 && !is_name_byte(self.bytes[self.at - 1]) {
                        self.line += count_lines(&self.bytes[start..self.at]);
                    }
                }
            }
        }
    }

    /// Whether the next line cannot be part of an expression, so that a bracket was left open.
    fn starts_statement(&self, indent: u32) -> bool {
        let (column, start) = self.indentation(self.at);
        match &self.bytes[start..self.name_end(start)] {
            b"def" | b"class" | b"return" | b"import" | b"assert" | b"raise" | b"try" | b"except" | b"finally"
            | b"while" | b"with" | b"elif" | b"pass" | b"del" => true,
            b"async" => self.bytes[start..].starts_with(b"async def"),
            b"lazy" => {
                self.bytes[start..].starts_with(b"lazy import ") || self.bytes[start..].starts_with(b"lazy from ")
            }
            b"" => {
                self.recovers_at_decorators
                    && column <= indent
                    && self.bytes.get(start) == Some(&b'@')
                    && self.name_end(start + 1) > start + 1
            }
            _ => false,
        }
    }

    /// Reads the token at `start` and returns its end. Only fails inside a broken f-string.
    fn token(&mut self, start: usize, nesting: u32) -> Option<usize> {
        let byte = self.bytes[start];
        let name_end = self.name_end(start);
        if matches!(self.bytes.get(name_end), Some(b'"' | b'\'')) {
            let prefix = &self.bytes[start..name_end];
            if prefix.len() <= 2 && prefix.iter().all(|letter| b"rbuftRBUFT".contains(letter)) {
                return self.string(start, name_end, prefix.iter().any(|letter| b"ftFT".contains(letter)), nesting);
            }
        }
        if name_end > start {
            self.push(if byte.is_ascii_digit() { Kind::Number } else { Kind::Name }, start, name_end);
            return Some(name_end);
        }
        if matches!(byte, b')' | b']' | b'}') {
            self.depth = self.depth.saturating_sub(1);
        }
        self.push(Kind::Symbol(byte), start, start + 1);
        if matches!(byte, b'(' | b'[' | b'{') {
            self.depth = self.depth.saturating_add(1);
        }
        Some(start + 1)
    }

    /// Reads a string. The tokens of an f-string's fields follow its own.
    fn string(&mut self, start: usize, open: usize, formatted: bool, nesting: u32) -> Option<usize> {
        let mark = self.bytes[open];
        let quote = &self.bytes[open..open + if self.bytes[open..].starts_with(&[mark; 3]) { 3 } else { 1 }];
        let (slot, depth, content) = (self.tokens.len(), self.depth, open + quote.len());
        self.push(Kind::String, start, content);
        let mut end = self.string_end(content, quote, formatted, nesting);
        self.depth = depth;
        if end.is_none() && nesting == 0 {
            self.tokens.truncate(slot + 1);
            let plain_end = self.string_end(content, quote, false, 0);
            let problem = if plain_end.is_some() { BrokenString::UnreadFields } else { BrokenString::Unclosed(start) };
            self.broken_string.get_or_insert(problem);
            end = plain_end.or(Some(self.line_end(content)));
        }
        self.tokens[slot].end = end? as u32;
        end
    }

    fn string_end(&mut self, mut at: usize, quote: &[u8], formatted: bool, nesting: u32) -> Option<usize> {
        loop {
            // Docstrings are half of a well-kept library.
            if quote.len() == 3 && !formatted {
                at += memchr::memchr2(quote[0], b'\\', self.bytes.get(at..)?)?;
            }
            match *self.bytes.get(at)? {
                b'\\' if formatted && self.bytes.get(at + 1) == Some(&b'{') => at += 1,
                b'\\' => at += 2,
                b'\n' if quote.len() == 1 => return None,
                b'{' if formatted && self.bytes.get(at + 1) == Some(&b'{') => at += 2,
                b'{' if formatted => at = self.field_end(at + 1, nesting + 1)?,
                byte if byte == quote[0] && self.bytes[at..].starts_with(quote) => return Some(at + quote.len()),
                _ => at += 1,
            }
        }
    }

    /// Reads an f-string's field, from after its `{` to after its `}`.
    fn field_end(&mut self, mut at: usize, nesting: u32) -> Option<usize> {
        let limit = if nesting > MAX_FSTRING_DEPTH { at } else { at + MAX_FIELD_BYTES };
        self.depth = self.depth.checked_add(1)?;
        let depth = self.depth;
        let mut in_format_spec = false;
        while at < limit {
            at = match *self.bytes.get(at)? {
                b'}' if self.depth <= depth => {
                    self.depth = depth - 1;
                    return Some(at + 1);
                }
                b'{' if in_format_spec => self.field_end(at + 1, nesting + 1)?,
                b'\n' if in_format_spec => return None,
                b':' if self.depth <= depth => {
                    in_format_spec = true;
                    at + 1
                }
                b'#' if !in_format_spec => self.line_end(at),
                byte if in_format_spec || byte.is_ascii_whitespace() => at + 1,
                _ => self.token(at, nesting)?,
            };
        }
        None
    }
}

fn count_lines(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u32
}
