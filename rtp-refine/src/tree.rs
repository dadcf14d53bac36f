//! Small helpers over tree-sitter, and over the lines of a text.

use tree_sitter::{Node, Parser, Tree};

/// Code that nests deeper is refused, so that everything else may recurse.
pub(crate) const MAX_DEPTH: usize = 200;

/// The syntax tree, errors included, unless it nests too deeply.
pub(crate) fn parse(grammar: &tree_sitter::Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let tree = parser.parse(text, None)?;
    let is_shallow = walk(tree.root_node()).all(|(_, depth)| depth <= MAX_DEPTH);
    is_shallow.then_some(tree)
}

/// `node` and all below it, in the order of the text.
pub(crate) fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(node).map(|(node, _)| node)
}

fn walk(node: Node<'_>) -> impl Iterator<Item = (Node<'_>, usize)> {
    let mut cursor = node.walk();
    let mut depth = Some(0);
    std::iter::from_fn(move || {
        let found = (cursor.node(), depth?);
        if cursor.goto_first_child() {
            depth = Some(found.1 + 1);
        } else {
            while depth.is_some() && !cursor.goto_next_sibling() {
                depth = depth.filter(|_| cursor.goto_parent()).map(|depth| depth - 1);
            }
        }
        Some(found)
    })
}

/// The named children, without comments.
pub(crate) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The line, from 1, of the first syntax error.
pub(crate) fn first_error(root: Node<'_>) -> Option<usize> {
    let broken = || descendants(root).find(|node| node.is_error() || node.is_missing()).unwrap_or(root);
    root.has_error().then(|| broken().start_position().row + 1)
}

pub(crate) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// What stands before `at` on its line, if that is only indentation.
pub(crate) fn indentation(text: &str, at: usize) -> Option<&str> {
    Some(&text[line_start(text, at)..at]).filter(|before| before.trim().is_empty())
}
