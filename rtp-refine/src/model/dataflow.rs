//! The data flow that CodeBLEU compares: where each name's value comes from, whatever the names are.
//!
//! Statements are taken in the order of the text. Branches and loops, which generated tests do not have, are not merged.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

/// A name and its sources. Names are numbered as they occur.
#[derive(PartialEq)]
pub(super) struct Edge {
    name: usize,
    /// Whether it is computed from its sources, or only comes from them.
    is_computed: bool,
    from: Vec<usize>,
}

/// A name or a literal, and where it starts.
type Token<'a> = (&'a str, usize);

struct Flow<'a> {
    code: &'a str,
    /// Where each name last got its value.
    defined: HashMap<&'a str, usize>,
    found: Vec<(Token<'a>, bool, Vec<Token<'a>>)>,
}

pub(super) fn edges(root: Node<'_>, code: &str) -> Vec<Edge> {
    let mut flow = Flow { code, defined: HashMap::new(), found: Vec::new() };
    flow.visit(root);
    flow.found.sort_by_key(|((_, at), ..)| *at);
    let sources: HashSet<usize> = flow.found.iter().flat_map(|(.., sources)| sources).map(|(_, at)| *at).collect();
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut number = |name| {
        let next = numbers.len();
        *numbers.entry(name).or_insert(next)
    };
    let linked = flow.found.iter().filter(|((_, at), _, from)| !from.is_empty() || sources.contains(at));
    linked
        .map(|((name, _), is_computed, from)| {
            let from = from.iter().map(|(name, _)| number(*name)).collect();
            Edge { name: number(*name), is_computed: *is_computed, from }
        })
        .collect()
}

fn is_token(node: Node<'_>) -> bool {
    node.child_count() == 0 || matches!(node.kind(), "string" | "string_literal" | "character_literal")
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).filter(|child| child.kind() != ",").collect()
}

impl<'a> Flow<'a> {
    /// The names and literals in `node`. A keyword or a bracket is of the kind that it spells.
    fn tokens(&self, node: Node<'_>) -> Vec<Token<'a>> {
        if !is_token(node) {
            return children(node).into_iter().flat_map(|child| self.tokens(child)).collect();
        }
        let text = &self.code[node.byte_range()];
        if text == node.kind() { Vec::new() } else { vec![(text, node.start_byte())] }
    }

    fn visit(&mut self, node: Node<'_>) {
        let field = |name| node.child_by_field_name(name);
        match (node.kind(), field("left").or(field("name")), field("right").or(field("value"))) {
            _ if is_token(node) => {
                for (name, at) in self.tokens(node) {
                    let source = self.defined.get(name).map(|defined| (name, *defined));
                    if source.is_none() && node.kind() == "identifier" {
                        self.defined.insert(name, at);
                    }
                    self.found.push(((name, at), false, source.into_iter().collect()));
                }
            }
            ("assignment" | "augmented_assignment", Some(left), Some(right)) => {
                // `a, b = c, d` is two assignments.
                let (targets, values) = (children(left), children(right));
                let is_paired = targets.len() == values.len() && !targets.is_empty();
                let pairs: Vec<_> =
                    if is_paired { targets.into_iter().zip(values).collect() } else { vec![(left, right)] };
                pairs.iter().for_each(|(_, value)| self.visit(*value));
                pairs.iter().for_each(|(target, value)| self.assign(*target, true, self.tokens(*value)));
            }
            (
                kind @ ("assignment_expression" | "variable_declarator" | "default_parameter"),
                Some(target),
                Some(value),
            ) => {
                self.visit(value);
                let mut seen = HashSet::new();
                let sources = self.tokens(value).into_iter().filter(|(name, _)| seen.insert(*name)).collect();
                self.assign(target, kind == "assignment_expression", sources);
            }
            _ => children(node).into_iter().for_each(|child| self.visit(child)),
        }
    }

    fn assign(&mut self, target: Node<'_>, is_computed: bool, sources: Vec<Token<'a>>) {
        for (name, at) in self.tokens(target) {
            self.defined.insert(name, at);
            self.found.push(((name, at), is_computed, sources.clone()));
        }
    }
}
