//! The text of a macro as token trees, which is how the compiler matches it.

use std::ops::Range;

use tree_sitter::Node;

use crate::syntax;

/// How deep brackets are followed. What lies deeper is left out.
const MAX_DEPTH: usize = 32;

/// A word, a literal, one sign, or a pair of brackets with its content.
#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    /// For brackets, the opening one.
    pub text: &'a str,
    pub bytes: Range<usize>,
    pub inner: Vec<Token<'a>>,
}

impl Token<'_> {
    pub fn is_group(&self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn ends_group(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }

    pub fn is_comment(&self) -> bool {
        self.text.starts_with("//") || self.text.starts_with("/*")
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && !self.text.ends_with(['"', '\'', '#'])
    }
}

/// The tokens and comments of `node`, in which a bracket is one sign. The grammar knows where literals and comments end.
pub(super) fn flat<'a>(node: Node<'a>, source: &'a str) -> Vec<Token<'a>> {
    let mut atoms = Vec::new();
    syntax::walk(node, source, |visit| {
        let is_atom = visit.kind.ends_with("_literal") || visit.kind.ends_with("_comment");
        atoms.extend(is_atom.then(|| visit.node.byte_range()));
        !is_atom
    });
    let (mut atoms, mut tokens, mut at) = (atoms.into_iter().peekable(), Vec::new(), node.start_byte());
    while let Some(rest) = source.get(at..node.end_byte()).filter(|rest| !rest.is_empty()) {
        let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let end = match atoms.next_if(|bytes| bytes.start <= at) {
            Some(bytes) => bytes.end.max(at),
            None => at + if word > 0 { word } else { rest.ceil_char_boundary(1) },
        };
        let token = Token { text: &source[at..end], bytes: at..end, inner: Vec::new() };
        tokens.extend(Some(token).filter(|token| !token.text.trim().is_empty()));
        at = end;
    }
    tokens
}

/// The token trees of `node`.
pub(super) fn of<'a>(node: Node<'a>, source: &'a str) -> Vec<Token<'a>> {
    let (mut top, mut open): (Vec<Token<'a>>, Vec<Token<'a>>) = Default::default();
    for mut token in flat(node, source).into_iter().filter(|token| !token.is_comment()) {
        if token.is_group() {
            open.push(token);
            continue;
        } else if token.ends_group() {
            let Some(group) = open.pop() else { continue };
            token = Token { bytes: group.bytes.start..token.bytes.end, ..group };
        }
        if open.len() <= MAX_DEPTH {
            open.last_mut().map_or(&mut top, |group| &mut group.inner).push(token);
        }
    }
    top
}
