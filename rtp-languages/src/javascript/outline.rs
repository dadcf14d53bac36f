//! The definitions and uses in a JavaScript or TypeScript file.

use std::collections::HashMap;
use std::ops::Range;

use rtp_core::DefinitionKind::{Class, Function, Namespace, Variable};
use rtp_core::{Access, DefinitionKind, DefinitionRole, OutlineBuilder};
use tree_sitter::Node;

use super::calls::{self, Call};
use super::imports::{self, DEFAULT};
use super::titles::{REPEAT, on_one_line};
use crate::syntax::{Outliner, Visit};

/// Methods that the built-in types have too.
const COMMON: &str = "add clear delete entries filter find forEach get has includes join keys length map name push \
    set size slice values";

struct Found {
    name: String,
    kind: DefinitionKind,
    role: Option<DefinitionRole>,
    bytes: Range<usize>,
}

#[derive(Default)]
pub(super) struct Declarations {
    /// They are noted only at the end, when it is known which functions only hold tests.
    found: Vec<Found>,
    /// The groups of tests that are open, each with its end and its titles.
    groups: Vec<(usize, String)>,
    /// How often each run of titles has named a test.
    titles: HashMap<String, usize>,
    /// Where the outermost open function ends, and where the open test or hook does.
    function_end: usize,
    test_end: usize,
}

impl<'a> Outliner<'a> for Declarations {
    fn visit(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) -> bool {
        let node = visit.node;
        let is_in_function = visit.at() < self.function_end;
        match visit.kind {
            "import_statement" => {
                imports::statement(visit, outline);
                return false;
            }
            "export_clause" => return false,
            "expression_statement" if !is_in_function => imports::bare_call(visit, outline),
            "export_statement" => {
                imports::statement(visit, outline);
                let value = node.child_by_field_name("value").filter(|value| value.kind() != "identifier");
                if let Some(value) = value {
                    self.define(visit, Some(DEFAULT), kind_of(value), None);
                }
            }
            "call_expression" if visit.at() >= self.test_end => self.call(visit),
            "function_declaration" | "generator_function_declaration" => {
                self.define(visit, visit.name(), Function, None)
            }
            "class_declaration" | "abstract_class_declaration" | "enum_declaration" => {
                self.define(visit, visit.name(), Class, None);
            }
            "interface_declaration" | "type_alias_declaration" => self.define(visit, visit.name(), Variable, None),
            "class_heritage" | "extends_clause" => {
                let base = node.named_child(0).filter(|it| matches!(it.kind(), "identifier" | "member_expression"));
                if let Some(base) = base {
                    outline.extend(visit.text_of(base), visit.at());
                }
            }
            "variable_declarator" if imports::declarator(visit, outline) => return false,
            "variable_declarator" | "field_definition" | "public_field_definition" | "pair" => {
                let kind = node.child_by_field_name("value").map_or(Variable, kind_of);
                let name = ["name", "property", "key"].into_iter().find_map(|field| node.child_by_field_name(field));
                let name = name.filter(|name| name.kind().ends_with("identifier"));
                if visit.at() >= self.test_end && (kind != Variable || (!is_in_function && visit.kind != "pair")) {
                    self.define(visit, name.map(|name| visit.text_of(name)), kind, None);
                }
            }
            "method_definition" => self.define(visit, visit.name(), Function, visit.name().and_then(method_role)),
            "assignment_expression" if !is_in_function => self.assignment(visit, outline),
            "identifier" | "type_identifier" | "shorthand_property_identifier"
                if visit.field != "name" || visit.kind_above(1).starts_with("jsx") =>
            {
                outline.use_name(visit.text(), Access::Bare, visit.at());
            }
            "property_identifier" | "private_property_identifier" => use_property(visit, outline),
            "shorthand_property_identifier_pattern" => {
                outline.use_name(visit.text(), Access::Attribute(None), visit.at())
            }
            _ => {}
        }
        true
    }

    fn finish(&mut self, outline: &mut OutlineBuilder<'_>) {
        let tests = self.found.iter().filter(|found| found.role == Some(DefinitionRole::Test));
        let starts = Vec::from_iter(tests.map(|test| test.bytes.start));
        for Found { name, kind, role, bytes } in self.found.drain(..) {
            // A function that makes tests would own all that they use, and its name would be in their ids.
            let next_test = starts.get(starts.partition_point(|&start| start <= bytes.start));
            if kind == Namespace || next_test.is_none_or(|start| !bytes.contains(start)) {
                outline.define(&name, kind, role, bytes);
            }
        }
    }
}

impl Declarations {
    fn define(&mut self, visit: Visit<'_, '_>, name: Option<&str>, kind: DefinitionKind, role: Option<DefinitionRole>) {
        // What a test defines for itself is part of it.
        let Some(name) = name.filter(|_| visit.at() >= self.test_end) else { return };
        if kind == Function {
            self.function_end = self.function_end.max(visit.node.end_byte());
        }
        if matches!(role, Some(DefinitionRole::Test | DefinitionRole::SetUp)) {
            self.test_end = visit.node.end_byte();
        }
        self.found.push(Found { name: name.to_owned(), kind, role, bytes: visit.node.byte_range() });
    }

    fn call(&mut self, visit: Visit<'_, '_>) {
        let Some(call) = calls::of(visit) else { return };
        while self.groups.pop_if(|(end, _)| *end <= visit.at()).is_some() {}
        let whole = |title: &str| format!("{}::{title}", self.groups.last().map_or("", |(_, titles)| titles));
        match call {
            Call::Hook(name) => self.define(visit, Some(name), Function, Some(DefinitionRole::SetUp)),
            Call::Group(title) => {
                self.groups.push((visit.node.end_byte(), whole(&title)));
                self.define(visit, Some(&title), Namespace, Some(DefinitionRole::TestSupport));
            }
            Call::Test(title) => {
                let times = self.titles.entry(whole(&title)).and_modify(|times| *times += 1).or_insert(1);
                let name = if *times > 1 { format!("{title}{REPEAT}{times}") } else { title };
                self.define(visit, Some(&name), Function, Some(DefinitionRole::Test));
            }
        }
    }

    /// `exports.name = …`, `module.exports = …`, `Type.prototype.name = …`, and a stored snapshot.
    fn assignment<'a>(&mut self, visit: Visit<'_, 'a>, outline: &mut OutlineBuilder<'_>) {
        let Some((left, value)) = visit.text_in(visit.node, "left").zip(visit.node.child_by_field_name("right")) else {
            return;
        };
        let exported = left.strip_prefix("module.").unwrap_or(left).strip_prefix("exports");
        if let Some(key) = exported.and_then(|rest| rest.strip_prefix("[`")?.strip_suffix("`]")) {
            self.define(visit, Some(&on_one_line(key)), Variable, Some(DefinitionRole::TestSupport));
        } else if let Some(name) =
            exported.and_then(|rest| rest.strip_prefix('.').or(rest.is_empty().then_some(DEFAULT)))
        {
            if !imports::assigned(visit, name, value, outline) {
                self.define(visit, Some(name), kind_of(value), None);
            }
        } else if let Some((class, method)) = left.split_once(".prototype.") {
            self.define(visit, Some(class), Class, Some(DefinitionRole::Extension));
            self.define(visit, Some(method), kind_of(value), method_role(method));
        }
    }
}

fn kind_of(value: Node<'_>) -> DefinitionKind {
    match value.kind() {
        "arrow_function" | "function_expression" | "generator_function" => Function,
        "class" => Class,
        _ => Variable,
    }
}

fn method_role(name: &str) -> Option<DefinitionRole> {
    match name {
        "constructor" => Some(DefinitionRole::Constructor),
        "toString" | "valueOf" | "toJSON" | "render" => Some(DefinitionRole::Implicit),
        _ if name.starts_with('[') => Some(DefinitionRole::Implicit),
        _ => COMMON.split(' ').any(|common| common == name).then_some(DefinitionRole::NamedLikeBuiltIn),
    }
}

fn use_property(visit: Visit<'_, '_>, outline: &mut OutlineBuilder<'_>) {
    let (name, at) = (visit.text(), visit.at());
    match (visit.field, visit.above(1).and_then(|parent| parent.child_by_field_name("object"))) {
        (_, Some(object)) if matches!(object.kind(), "this" | "super") => outline.use_own_member(name, "this", at),
        (_, Some(object)) => {
            let last = object.child_by_field_name("property").unwrap_or(object);
            let receiver = last.kind().ends_with("identifier").then(|| visit.text_of(last));
            outline.use_name(name, Access::Attribute(receiver), at);
        }
        ("key", _) => outline.use_name(name, Access::Keyword, at),
        _ => {}
    }
}
