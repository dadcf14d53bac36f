//! Goes through the tokens of one declaration: hashes them, and places its probes.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use tree_sitter::Node;
use xxhash_rust::xxh3::Xxh3Default;

use super::source::{File, Part, Probe, Step};

pub(super) fn text_of<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// A node that has been entered and not left.
pub(super) struct Open<'a> {
    pub node: Node<'a>,
    /// The steps that follow it.
    pub after: Vec<Step>,
    /// The probe that held before it, and holds again after it.
    outer_probe: Option<usize>,
    /// Of a list of statements: whether the last one so far may have jumped.
    may_have_jumped: bool,
}

pub(super) struct Reader<'f, 'a> {
    pub file: &'f mut File<'a>,
    hasher: Xxh3Default,
    pub steps: Vec<Step>,
    pub locals: HashSet<&'a str>,
    /// Those of them whose value the function has made itself, and those that decide a branch.
    pub made: HashSet<&'a str>,
    pub deciding: HashSet<&'a str>,
    pub open: Vec<Open<'a>>,
    /// The probe of the current statement, and those at the start of the functions around it.
    pub probe: Option<usize>,
    pub entries: Vec<usize>,
    /// The function literals that stand outside every function.
    literals: Vec<Node<'a>>,
    keeps_comments: bool,
    /// The receivers of the look-ups so far.
    pub looked_up: HashSet<&'a str>,
    pub sees_everything: bool,
}

impl<'f, 'a> Reader<'f, 'a> {
    pub fn new(file: &'f mut File<'a>) -> Self {
        let (hasher, steps, locals, made, deciding, open, probe, entries, literals) = Default::default();
        let (keeps_comments, looked_up, sees_everything) = Default::default();
        Self {
            file,
            hasher,
            steps,
            locals,
            made,
            deciding,
            open,
            probe,
            entries,
            literals,
            keeps_comments,
            looked_up,
            sees_everything,
        }
    }

    /// The bodies of literals are left out, and the literals returned.
    pub fn outside_functions(mut self, nodes: impl IntoIterator<Item = Node<'a>>) -> (Part, Vec<Node<'a>>) {
        nodes.into_iter().for_each(|node| self.read(node));
        let mut part = self.take();
        // A table may name one thing very often.
        let mut seen = HashSet::new();
        if !part.steps.contains(&Step::Once) {
            part.steps.retain(|step| seen.insert(*step));
        }
        (part, self.literals)
    }

    /// Its signature and its body. The comments of an example hold its output.
    pub fn function(mut self, function: Node<'a>, is_example: bool) -> (Part, Part) {
        let body = function.child_by_field_name("body");
        self.find_locals(function);
        function.children(&mut function.walk()).filter(|child| Some(*child) != body).for_each(|child| self.read(child));
        let head = self.take();
        if let Some(body) = body {
            self.keeps_comments = is_example;
            self.begin_function(body);
            self.read(body);
        }
        (head, self.take())
    }

    fn take(&mut self) -> Part {
        let (hash, steps) = (std::mem::take(&mut self.hasher).finish(), std::mem::take(&mut self.steps));
        Part { hash, steps, sees_everything: std::mem::take(&mut self.sees_everything) }
    }

    /// It keeps its own stack, because generated code nests deeper than a thread's.
    fn read(&mut self, top: Node<'a>) {
        let mut cursor = top.walk();
        loop {
            if self.enter(cursor.node(), cursor.field_name().unwrap_or_default()) && cursor.goto_first_child() {
                continue;
            }
            self.leave();
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                self.leave();
            }
        }
    }

    /// Says whether to look inside the node.
    fn enter(&mut self, node: Node<'a>, field: &str) -> bool {
        let (kind, parent) = (node.kind(), self.open.last().map(|open| open.node));
        let parent_kind = parent.map_or("", |parent| parent.kind());
        let is_literals_body = parent_kind == "func_literal" && field == "body";
        if parent_kind == "statement_list" && node.is_named() && kind != "comment" {
            self.begin_statement(node);
        }
        self.open.push(Open { node, after: Vec::new(), outer_probe: self.probe, may_have_jumped: false });
        if is_literals_body && self.entries.is_empty() {
            self.literals.extend(parent);
            return false;
        } else if is_literals_body {
            self.begin_function(node);
        }
        let is_layout = matches!(kind, "\n" | ",") || (kind == "comment" && !self.keeps_comments);
        if !is_layout && node.child_count() == 0 {
            self.add_token(node);
        } else if !is_layout {
            node.kind_id().hash(&mut self.hasher);
        }
        if node.is_named() {
            self.add_steps(node, field, parent_kind);
        }
        true
    }

    fn leave(&mut self) {
        let Some(Open { node, after, outer_probe, .. }) = self.open.pop() else { return };
        self.steps.extend(after);
        self.probe = outer_probe;
        let is_literals_body =
            node.kind() == "block" && self.open.last().is_some_and(|it| it.node.kind() == "func_literal");
        if is_literals_body {
            self.entries.pop();
        }
    }

    fn add_token(&mut self, token: Node<'a>) {
        let text = text_of(token, self.file.text);
        // The compiler drops them from raw strings too.
        text.split('\r').for_each(|piece| self.hasher.write(piece.as_bytes()));
        self.hasher.write_u8(0xff);
        if let Some(probe) = self.probe.filter(|_| text != "}") {
            let lines = &mut self.file.source.probes[probe].lines;
            let first = (token.start_position().row as u32 + 1).max(lines.last().map_or(0, |last| last + 1));
            lines.extend(first..=token.end_position().row as u32 + 1);
        }
    }

    fn add_probe(&mut self, at: usize, is_needed: bool) -> usize {
        let source = &mut self.file.source;
        source.probes.push(Probe {
            at,
            declaration: source.declarations.len(),
            is_needed,
            sees_everything: false,
            lines: Vec::new(),
        });
        self.probe = Some(source.probes.len() - 1);
        source.probes.len() - 1
    }

    fn begin_function(&mut self, body: Node<'a>) {
        let probe = self.add_probe(body.start_byte() + 1, true);
        self.entries.push(probe);
    }

    fn begin_statement(&mut self, statement: Node<'a>) {
        self.steps.push(Step::Next);
        let is_in_entry = self.probe == self.entries.last().copied() && self.is_in_outermost_list();
        let Some(list) = self.open.last_mut() else { return };
        let is_first = list.node.start_byte() == statement.start_byte();
        let is_compound =
            ["if_", "for_", "switch_", "select_", "labeled_", "block"].map(|it| statement.kind().contains(it));
        let may_have_jumped = std::mem::replace(&mut list.may_have_jumped, is_compound.contains(&true));
        if statement.kind() == "labeled_statement" {
            // A jump to the label would pass over a probe before it.
            self.probe = self.entries.last().copied();
        } else if may_have_jumped || (is_first && !is_in_entry) {
            self.add_probe(statement.start_byte(), false);
        }
    }

    fn is_in_outermost_list(&self) -> bool {
        let around = self.open.len().checked_sub(3).map(|at| self.open[at].node.kind());
        around.is_none_or(|kind| kind == "func_literal")
    }
}
