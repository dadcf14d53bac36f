//! The calls of the recorder that go into the copy of a file. No line moves.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::source::Source;
use crate::inputs::disk::hash_of;
use crate::syntax;

#[derive(Serialize, Deserialize)]
pub(super) struct Probe {
    /// The byte before which it goes.
    at: usize,
    /// Whether it stands at the start of a function. The others are only for recording lines.
    pub is_entry: bool,
    /// Whether code follows it on its line, and so gets other columns.
    pub moves_code: bool,
    /// Those that have run, at least in part, once it is passed.
    pub lines: Vec<u32>,
}

/// It is the same from one edit to the next, so that the compiler can keep its work on other functions.
pub(super) fn number_of(path: &str, item: &str, probe: usize) -> u64 {
    hash_of(&(path, item, probe))
}

/// Whether the compiler may run the body of this function, or wants it as it is.
pub(super) fn takes_none(function: Node<'_>, text: &str) -> bool {
    let modifiers = syntax::children(function).into_iter().find(|child| child.kind() == "function_modifiers");
    modifiers.is_some_and(|it| text[it.byte_range()].split_whitespace().any(|word| word == "const"))
}

/// One for each function in this one, itself too, and one for each statement.
pub(super) fn in_function(function: Node<'_>, text: &str) -> Vec<Probe> {
    let (mut probes, mut owners) = (Vec::<Probe>::new(), BTreeMap::new());
    let mut add = |at: usize, is_entry: bool, node: Node<'_>| {
        let rest = text[at..].trim_start_matches([' ', '\t', '\r']);
        let moves_code = !rest.starts_with(['\n', '}']) && !rest.starts_with("//");
        // The code around such a statement has its line already.
        if moves_code && !is_entry {
            return;
        }
        let (first, last) = (node.start_position().row as u32 + 1, node.end_position().row as u32 + 1);
        let before = &text[node.start_byte() - node.start_position().column..node.start_byte()];
        let after = text[node.end_byte()..].trim_start_matches([' ', '\t', '\r']);
        // A line that it shares stays with the code around it, too.
        let from = first + u32::from(!before.trim_end().is_empty() && !probes.is_empty());
        let to = last - u32::from(!after.starts_with(['\n', '/']) && !probes.is_empty());
        owners.extend((from..=to).map(|line| (line, probes.len())));
        probes.push(Probe { at, is_entry, moves_code, lines: vec![first] });
    };
    syntax::walk(function, text, |visit| {
        let is_constant = matches!(
            visit.kind,
            "const_item" | "static_item" | "const_block" | "enum_item" | "array_type" | "type_arguments"
        ) || visit.field == "length"
            || (visit.kind == "function_item" && takes_none(visit.node, text));
        if visit.kind == "block" {
            let mut at = visit.at() + 1;
            let mut children = syntax::children(visit.node).into_iter().peekable();
            while let Some(start) = children.next_if(|child| matches!(child.kind(), "inner_attribute_item" | "label")) {
                at = start.end_byte()
                    + text[start.end_byte()..].find('{').filter(|_| start.kind() == "label").map_or(0, |it| it + 1);
            }
            if let Some(function) = visit.above(1).filter(|above| above.kind() == "function_item") {
                add(at, true, function);
            }
            for statement in children.filter(|child| child.kind() != "attribute_item" && !visit.node.has_error()) {
                let kind = statement.kind();
                if !kind.ends_with("_item")
                    && !matches!(kind, "use_declaration" | "macro_definition" | "empty_statement")
                {
                    add(at, false, statement);
                }
                at = statement.end_byte();
            }
        }
        !is_constant
    });
    owners.into_iter().for_each(|(line, probe)| probes[probe].lines.push(line));
    probes
}

/// A place at which a probe would alter a column, if any of the `sources` may ask for one.
pub(super) fn moved_column(sources: &[(&str, Arc<Source>)]) -> Option<String> {
    sources.iter().find(|(_, source)| source.sees_columns)?;
    let places = sources.iter().flat_map(|(path, source)| {
        let probes = source.items.iter().flat_map(|(_, item)| &item.probes).filter(|probe| probe.moves_code);
        probes.filter_map(move |probe| Some((path, probe.lines.first()?)))
    });
    places.min().map(|(path, line)| format!("{path}:{line}"))
}

/// The text of a file with its probes.
pub(super) fn instrumented(path: &str, source: &Source, text: &str, has_lines: bool, is_root: bool) -> String {
    let probes = source.items.iter().flat_map(|(name, item)| item.probes.iter().enumerate().map(move |it| (name, it)));
    let mut probes = Vec::from_iter(probes.filter(|(_, (_, probe))| has_lines || probe.is_entry));
    probes.sort_by_key(|(_, (_, probe))| probe.at);
    let (mut copy, mut copied) = (String::new(), 0);
    for (name, (number, probe)) in probes {
        copy += &text[std::mem::replace(&mut copied, probe.at)..probe.at];
        copy += &format!("__rtp::hit({:#x});", number_of(path, name, number));
    }
    // An attribute that lacks its item is an error, so it must not get this call for one.
    let (end, call) = source.loose_end.map_or((text.len(), "\n__rtp::root!();\n"), |at| (at, "__rtp::root!();"));
    copy + &text[copied..end] + if is_root { call } else { "" } + &text[end..]
}
