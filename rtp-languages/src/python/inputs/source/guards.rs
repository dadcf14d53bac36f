//! Finds the state that a function asks about before it goes on, as a cache does.

use std::collections::{BTreeSet, HashMap, HashSet};

use tree_sitter::Node;

use super::{attribute_chain, children, plain_string, text_of};

/// What the conditions among a function's `nodes` mention, directly or through a local: dotted names that begin with
/// none of the `locals`, and the names of attributes, each after a dot.
pub(super) fn tested_names<'tree>(
    nodes: impl Iterator<Item = Node<'tree>>,
    locals: &HashSet<&str>,
    text: &str,
) -> Vec<String> {
    let (mut waiting, mut values) = (Vec::new(), HashMap::<&str, Vec<Node<'tree>>>::new());
    for node in nodes {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "if_statement" | "elif_clause" | "while_statement" => waiting.extend(field("condition")),
            "conditional_expression" => waiting.extend(children(node).get(1)),
            "boolean_operator" => waiting.extend(field("left")),
            // A look-up that may fail, as in `try: return known[key]`.
            "try_statement" if children(node).iter().any(|part| part.kind() == "except_clause") => {
                waiting.extend(field("body").and_then(|body| children(body).first().copied()));
            }
            "assignment" => {
                if let (Some(left), Some(right)) = (field("left"), field("right")) {
                    values.entry(text_of(left, text)).or_default().push(right);
                }
            }
            _ => {}
        }
    }
    let mut names = BTreeSet::new();
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "identifier" | "attribute" => {
                let (start, attributes) = attribute_chain(node, text);
                let first = text_of(start, text);
                names.extend(attributes.iter().map(|name| format!(".{name}")));
                if start.kind() != "identifier" {
                    waiting.push(start);
                } else if locals.contains(first) {
                    waiting.extend(values.remove(first).unwrap_or_default());
                } else {
                    names.insert([vec![first], attributes].concat().join("."));
                }
            }
            "string" => {
                names.extend(plain_string(node, text).filter(|it| !it.contains(' ')).map(|it| format!(".{it}")))
            }
            "assignment" => waiting.extend(node.child_by_field_name("right")),
            _ => waiting.extend(children(node)),
        }
    }
    names.into_iter().collect()
}
