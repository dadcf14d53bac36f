//! What the languages share in reading a tree-sitter tree.

use std::ops::Range;

use rtp_core::{Outline, OutlineBuilder};
use tree_sitter::{Node, Parser, Tree};

/// The kinds of node that mean the same in every language, as one grammar calls them.
pub(crate) struct Grammar {
    pub language: fn() -> tree_sitter::Language,
    /// Nodes whose children are statements or declarations.
    pub blocks: &'static [&'static str],
    pub comments: &'static [&'static str],
    /// The contents of strings.
    pub strings: &'static [&'static str],
}

impl Grammar {
    pub fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.language)()).ok()?;
        parser.parse(text, None)
    }
}

/// A named node, and where it stands.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a, 'tree> {
    pub node: Node<'tree>,
    pub kind: &'tree str,
    /// The field of its parent that it fills, or an empty name.
    pub field: &'tree str,
    /// The nodes around it, the outermost first.
    pub ancestors: &'a [Node<'tree>],
    pub source: &'tree str,
}

impl<'tree> Visit<'_, 'tree> {
    pub fn at(&self) -> usize {
        self.node.start_byte()
    }

    pub fn text(&self) -> &'tree str {
        self.text_of(self.node)
    }

    pub fn text_of(&self, node: Node<'_>) -> &'tree str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of the child of `node` that fills `field`.
    pub fn text_in(&self, node: Node<'_>, field: &str) -> Option<&'tree str> {
        node.child_by_field_name(field).map(|child| self.text_of(child))
    }

    pub fn name(&self) -> Option<&'tree str> {
        self.text_in(self.node, "name")
    }

    /// The node that is so many steps above it, where its parent is 1.
    pub fn above(&self, steps: usize) -> Option<Node<'tree>> {
        self.ancestors.get(self.ancestors.len().checked_sub(steps)?).copied()
    }

    pub fn kind_above(&self, steps: usize) -> &'tree str {
        self.above(steps).map_or("", |node| node.kind())
    }
}

/// The named children of `node`, without comments.
pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// Visits `top` and the named nodes in it, in the order of the source. `visit` says whether to look inside a node.
///
/// It keeps its own stack, because generated code nests deeper than a thread's.
pub(crate) fn walk<'tree>(top: Node<'tree>, source: &'tree str, mut visit: impl FnMut(Visit<'_, 'tree>) -> bool) {
    let (mut cursor, mut ancestors) = (top.walk(), Vec::new());
    loop {
        let node = cursor.node();
        let field = || cursor.field_name().unwrap_or_default();
        let looks_inside =
            node.is_named() && visit(Visit { node, kind: node.kind(), field: field(), ancestors: &ancestors, source });
        if looks_inside && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if ancestors.pop().is_none() || !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// Finds the definitions, imports and uses of one language.
pub(crate) trait Outliner<'tree> {
    /// Says whether to look inside the node.
    fn visit(&mut self, visit: Visit<'_, 'tree>, outline: &mut OutlineBuilder<'_>) -> bool;

    fn finish(&mut self, _outline: &mut OutlineBuilder<'_>) {}
}

/// Outlines a tree. Comments, strings, statements and syntax errors are found here, and the rest by `outliner`.
pub(crate) fn outline<'tree>(
    grammar: &Grammar,
    tree: Option<&'tree Tree>,
    text: &'tree str,
    mut outliner: impl Outliner<'tree>,
) -> Outline {
    let mut outline = OutlineBuilder::new(text, "//");
    let Some(root) = tree.map(Tree::root_node) else { return outline.finish() };
    // The statements of several lines that are open, each with the start of its first block.
    let mut open: Vec<(Range<usize>, Option<usize>)> = Vec::new();
    walk(root, text, |visit| {
        let Visit { node, kind, .. } = visit;
        while let Some((bytes, block)) = open.pop_if(|(bytes, _)| bytes.end <= visit.at()) {
            outline.statement(bytes, block);
        }
        if grammar.comments.contains(&kind) {
            outline.comment(node.byte_range());
        } else if grammar.strings.contains(&kind) {
            outline.string(node.byte_range());
        } else if node.end_position().row > node.start_position().row {
            if !grammar.blocks.contains(&kind) && grammar.blocks.contains(&visit.kind_above(1)) {
                open.push((node.byte_range(), None));
            } else if let Some((_, block)) = open.last_mut().filter(|_| grammar.blocks.contains(&kind)) {
                block.get_or_insert(visit.at());
            }
        }
        outliner.visit(visit, &mut outline)
    });
    open.into_iter().for_each(|(bytes, block)| outline.statement(bytes, block));
    outliner.finish(&mut outline);
    if let Some(error) = first_error(root) {
        let missing = error.is_missing().then(|| format!("`{}` is missing", error.kind()));
        outline.parse_error(error.start_byte(), missing.as_deref().unwrap_or("this cannot be read"));
    }
    outline.finish()
}

fn first_error(root: Node<'_>) -> Option<Node<'_>> {
    let with_error = |node: &Node<'_>| node.has_error();
    let inward = |node: &Node<'_>| node.is_error();
    let mut node = Some(root).filter(with_error)?;
    while let Some(child) = node.children(&mut node.walk()).find(with_error).filter(|_| !inward(&node)) {
        node = child;
    }
    Some(node)
}

/// A language's version: any edit to the code that makes its outlines gives another.
macro_rules! version_of {
    ($($file:literal),+) => {
        const { xxhash_rust::const_xxh3::xxh3_64(concat!(include_str!("../syntax.rs"), $(include_str!($file)),+).as_bytes()) }
    };
}
pub(crate) use version_of;
