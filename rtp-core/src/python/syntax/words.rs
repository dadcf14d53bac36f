//! Joins the scanner's tokens into whole operators and numbers, and checks that brackets match.

use crate::python::scanner::{Kind, Line, is_keyword};

/// Longer operators come before those that they begin with.
const LONG_OPERATORS: [&str; 24] = [
    "**=", "//=", ">>=", "<<=", "...", "**", "//", ">>", "<<", "<=", ">=", "==", "!=", "->", ":=", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "@=",
];

/// Characters that come with text pasted from a document, and that the scanner takes for letters.
const TYPOGRAPHY: [char; 7] = ['“', '”', '‘', '’', '–', '—', '\u{a0}'];

pub(super) struct SyntaxError {
    /// The byte of the file at which it was found.
    pub at: usize,
    pub message: String,
}

pub(super) type Checked<T = ()> = Result<T, SyntaxError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordKind {
    Name,
    Keyword,
    String,
    /// A number, `True`, `False`, `None` or `...`.
    Constant,
    Operator,
}

/// A token, as Python's own tokenizer would give it.
#[derive(Clone, Copy)]
pub(super) struct Word<'s> {
    pub kind: WordKind,
    pub text: &'s str,
    pub start: usize,
    /// How many brackets are open around it.
    pub depth: u16,
}

impl Word<'_> {
    pub fn error<T>(&self, message: impl Into<String>) -> Checked<T> {
        Err(SyntaxError { at: self.start, message: message.into() })
    }

    pub fn unexpected<T>(&self) -> Checked<T> {
        match self.kind {
            WordKind::String => self.error("unexpected string"),
            _ => self.error(format!("unexpected `{}`", self.text.escape_debug().take(40).collect::<String>())),
        }
    }
}

/// Replaces the content of `words` with the words of `line`. The fields of an f-string are part of its one word.
pub(super) fn read<'s>(source: &'s str, line: &Line<'s, '_>, words: &mut Vec<Word<'s>>) -> Checked {
    words.clear();
    let mut end = 0;
    for token in line.tokens {
        let (mut start, token_end) = (token.start as usize, token.end as usize);
        if token_end <= end {
            continue;
        }
        // A number may have taken the first part of this token, as in `1.e5if x else y`.
        let is_rest_of_token = start < end;
        start = start.max(end);
        let rest = &source[start..];
        let starts_fraction = matches!(rest.as_bytes(), [b'.', b'0'..=b'9', ..]);
        let (kind, length) = match token.kind {
            Kind::String => (WordKind::String, token_end - start),
            _ if !is_rest_of_token && (token.kind == Kind::Number || starts_fraction) => {
                (WordKind::Constant, number_length(rest))
            }
            // Most symbols stand alone, and this spares them the search.
            Kind::Symbol(_) if !rest.as_bytes().get(1).is_some_and(|next| b"=*/<>.".contains(next)) => {
                (WordKind::Operator, 1)
            }
            Kind::Symbol(_) => match LONG_OPERATORS.iter().find(|operator| rest.starts_with(**operator)) {
                Some(&"...") => (WordKind::Constant, 3),
                long => (WordKind::Operator, long.map_or(1, |operator| operator.len())),
            },
            _ => (kind_of_name(&source[start..token_end]), token_end - start),
        };
        end = start + length;
        words.push(Word { kind, text: &source[start..end], start, depth: token.depth });
        // A keyword may follow a number without a space, as in `1if x else 2`.
        if end < token_end {
            let text = &source[end..token_end];
            words.push(Word { kind: kind_of_name(text), text, start: end, depth: token.depth });
            end = token_end;
        }
    }
    let mut foreign_names = words.iter().filter(|word| word.kind == WordKind::Name && !word.text.is_ascii());
    match foreign_names.find(|word| word.text.contains(TYPOGRAPHY)) {
        Some(word) => word.error("a typographic quote, dash or space stands outside a string"),
        None => Ok(()),
    }
}

fn kind_of_name(name: &str) -> WordKind {
    match name {
        "True" | "False" | "None" => WordKind::Constant,
        // These were ordinary names before Python 3.7, so the words around them decide.
        "async" | "await" => WordKind::Name,
        _ if is_keyword(name) => WordKind::Keyword,
        _ => WordKind::Name,
    }
}

/// The length of the number that `text` begins with.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let after_digits = |from: usize, is_digit: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| is_digit(byte) || **byte == b'_').count()
    };
    match bytes {
        [b'0', b'x' | b'X', ..] => return after_digits(2, u8::is_ascii_hexdigit),
        [b'0', b'o' | b'O' | b'b' | b'B', ..] => return after_digits(2, u8::is_ascii_digit),
        _ => {}
    }
    let mut end = after_digits(0, u8::is_ascii_digit);
    if bytes.get(end) == Some(&b'.') {
        end = after_digits(end + 1, u8::is_ascii_digit);
    }
    match bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => end = after_digits(end + 1, u8::is_ascii_digit),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = after_digits(end + 2, u8::is_ascii_digit),
        _ => {}
    }
    end + usize::from(matches!(bytes.get(end), Some(b'j' | b'J')))
}

pub(super) fn check_brackets(words: &[Word<'_>]) -> Checked {
    let mut open: Vec<&Word<'_>> = Vec::new();
    for word in words {
        match word.text {
            "(" | "[" | "{" => open.push(word),
            ")" | "]" | "}" => match open.pop() {
                Some(opening) if matches!((opening.text, word.text), ("(", ")") | ("[", "]") | ("{", "}")) => {}
                Some(opening) => return word.error(format!("`{}` does not close `{}`", word.text, opening.text)),
                None => return word.error(format!("`{}` closes nothing", word.text)),
            },
            _ => {}
        }
    }
    match open.last() {
        Some(opening) => opening.error(format!("`{}` is never closed", opening.text)),
        None => Ok(()),
    }
}
