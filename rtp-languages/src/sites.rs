//! The places in a file that may be mutated.

use std::ops::Range;

use crate::BUILT_IN;

/// The role of a piece of code. `rtp-mutate` has the same ones for Python, and describes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SiteKind {
    Arithmetic,
    Text,
    Bytes,
    Number,
    Condition,
    Comparison,
    Logic,
    Negation,
    Returned,
}

/// One place.
#[derive(Clone, Debug)]
pub struct Site {
    /// Its role.
    pub kind: SiteKind,
    /// Its bytes.
    pub span: Range<usize>,
}

/// All the places of one file.
#[derive(Clone, Debug)]
pub struct Sites {
    /// The file's language.
    pub language: &'static str,
    /// In the order of the source.
    pub places: Vec<Site>,
    /// How the language writes "no value", if any value can be replaced by that.
    pub null: Option<&'static str>,
}

impl Sites {
    /// Those of the file at `path`. `None` unless a built-in language other than Python claims it.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        (BUILT_IN.iter().find(|language| (language.claims)(path))?.sites)(path, text)
    }
}

/// What a grammar calls the nodes that are mutated. The grammars agree on `binary_expression` and `unary_expression`.
#[cfg(feature = "syntax")]
pub(crate) struct Rules {
    pub language: &'static str,
    pub numbers: &'static [&'static str],
    pub strings: &'static [&'static str],
    /// Nodes whose field `condition` decides a branch. The conditions of loops are left alone, since their mutants hang.
    pub branches: &'static [&'static str],
    pub returns: &'static [&'static str],
    pub null: Option<&'static str>,
    /// Whether nothing in a node is mutated, as in a type, an attribute or an import.
    pub is_excluded: fn(&crate::syntax::Visit<'_, '_>) -> bool,
}

#[cfg(feature = "syntax")]
impl Rules {
    pub fn find(&self, grammar: &crate::syntax::Grammar, text: &str) -> Option<Sites> {
        let (tree, mut places) = (grammar.parse(text)?, Vec::new());
        // For the node at each depth, whether its value decides a branch.
        let mut decides: Vec<bool> = Vec::new();
        crate::syntax::walk(tree.root_node(), text, |visit| {
            let (node, parent) = (visit.node, visit.kind_above(1));
            let is_loop_condition = visit.field == "condition" && !self.branches.contains(&parent);
            if node.is_error() || is_loop_condition || (self.is_excluded)(&visit) {
                return false;
            }
            decides.truncate(visit.ancestors.len());
            let passes_on = parent == "parenthesized_expression"
                || matches!(visit.above(1).map(|parent| operator(parent, text).0), Some("&&" | "||" | "!"));
            decides.push(visit.field == "condition" || (passes_on && decides.last() == Some(&true)));

            let mut add = |kind, span| places.push(Site { kind, span });
            match operator(node, text) {
                ("&&" | "||", span) => add(SiteKind::Logic, span),
                ("!", span) => add(SiteKind::Negation, span),
                ("<" | "<=" | ">" | ">=" | "==" | "!=" | "===" | "!==", span) => {
                    add(SiteKind::Comparison, span);
                    decides
                        .last()
                        .filter(|it| **it)
                        .into_iter()
                        .for_each(|_| add(SiteKind::Condition, node.byte_range()));
                }
                (_, span) if visit.kind == "binary_expression" => add(SiteKind::Arithmetic, span),
                _ if self.numbers.contains(&visit.kind) => add(SiteKind::Number, node.byte_range()),
                _ if self.strings.contains(&visit.kind) && node.named_child_count() > 0 => {
                    add(
                        if visit.text().starts_with('b') { SiteKind::Bytes } else { SiteKind::Text },
                        node.byte_range(),
                    );
                }
                _ if self.returns.contains(&visit.kind) => {
                    crate::syntax::children(node).iter().for_each(|value| add(SiteKind::Returned, value.byte_range()));
                }
                _ => {}
            }
            true
        });
        places.retain(|site| !site.span.is_empty());
        places.sort_by_key(|site| (site.span.start, site.span.end));
        Some(Sites { language: self.language, places, null: self.null })
    }
}

/// The operator of a binary or unary expression, and its bytes. Both are empty for any other node.
#[cfg(feature = "syntax")]
fn operator<'a>(node: tree_sitter::Node<'_>, text: &'a str) -> (&'a str, Range<usize>) {
    let token = match node.kind() {
        "binary_expression" => node.child_by_field_name("operator"),
        "unary_expression" => node.child(0),
        _ => None,
    };
    let span = token.map_or(0..0, |token| token.byte_range());
    (text.get(span.clone()).unwrap_or_default(), span)
}
