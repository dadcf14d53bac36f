//! Hashes code without its comments and its formatting.

use tree_sitter::Node;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::text_of;

/// The nodes in which commas and brackets say nothing that the tree does not.
const LISTS: [&str; 8] =
    ["argument_list", "dictionary", "list", "parameters", "parenthesized_expression", "set", "tuple", "with_clause"];

#[derive(Clone, Copy, Default)]
pub(super) struct Tokens(pub u64);

impl Tokens {
    pub fn add_text(&mut self, text: &str) {
        self.0 = xxh3_64_with_seed(text.as_bytes(), self.0);
    }

    pub fn add_hash(&mut self, hash: u64) {
        self.0 = xxh3_64_with_seed(&hash.to_le_bytes(), self.0);
    }

    pub fn add(&mut self, top: Node<'_>, text: &str) {
        let (mut cursor, mut open) = (top.walk(), Vec::new());
        loop {
            let node = cursor.node();
            let kind = node.kind();
            let is_punctuation = || matches!(kind, "," | "(" | ")") && open.last().is_some_and(|it| LISTS.contains(it));
            if kind == "string" {
                self.add_string(node, text);
            } else if cursor.goto_first_child() {
                if kind != "parenthesized_expression" {
                    self.add_text(kind);
                }
                open.push(kind);
                continue;
            } else if !node.is_extra() && !is_punctuation() {
                self.add_text(text_of(node, text));
            }
            while !open.is_empty() && !cursor.goto_next_sibling() {
                cursor.goto_parent();
                if open.pop() != Some("parenthesized_expression") {
                    self.add_hash(0);
                }
            }
            if open.is_empty() {
                return;
            }
        }
    }

    /// Its prefix and its content, whatever its quotes.
    fn add_string(&mut self, node: Node<'_>, text: &str) {
        let whole = text_of(node, text);
        let quoted = whole.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        let quotes = if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 };
        self.add_text("\"");
        self.add_text(&whole[..whole.len() - quoted.len()]);
        self.add_text(quoted.get(quotes..quoted.len().saturating_sub(quotes)).unwrap_or(quoted));
    }
}
