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

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
            && !self.text.ends_with(['"', '\''])
    }
}

/// The tokens of `node`. The grammar knows where its literals and comments end.
pub(super) fn of<'a>(node: Node<'a>, source: &'a str) -> Vec<Token<'a>> {
    let mut atoms = Vec::new();
    syntax::walk(node, source, |visit| {
        let is_atom = visit.kind.ends_with("_literal") || visit.kind.ends_with("_comment");
        atoms.extend(is_atom.then(|| (visit.node.byte_range(), visit.kind.ends_with("_comment"))));
        !is_atom
    });
    let mut atoms = atoms.into_iter().peekable();
    let (mut top, mut open): (Vec<Token<'a>>, Vec<Token<'a>>) = Default::default();
    let mut at = node.start_byte();
    while let Some(rest) = source.get(at..node.end_byte()).filter(|rest| !rest.is_empty()) {
        let word = rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(rest.len());
        let (end, is_comment) = match atoms.next_if(|(bytes, _)| bytes.start <= at) {
            Some((bytes, is_comment)) => (bytes.end.max(at), is_comment),
            None => (at + if word > 0 { word } else { rest.ceil_char_boundary(1) }, false),
        };
        let mut token = Token { text: &source[at..end], bytes: at..end, inner: Vec::new() };
        at = end;
        if token.is_group() {
            open.push(token);
            continue;
        } else if matches!(token.text, ")" | "]" | "}") {
            let Some(group) = open.pop() else { continue };
            token = Token { bytes: group.bytes.start..end, ..group };
        }
        if !is_comment && !token.text.trim().is_empty() && open.len() <= MAX_DEPTH {
            open.last_mut().map_or(&mut top, |group| &mut group.inner).push(token);
        }
    }
    top
}
