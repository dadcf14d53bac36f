//! Reads one test's body: its variables, calls, inputs and assertions.

use tree_sitter::Node;

use super::literals;
use crate::language::{CallSite, Constant, Expectation, Input, Slot, Statement, Test, Variable};
use crate::literal::Literal;
use crate::source::contains;
use crate::tree::{descendants, parts};

const BOXES: [&str; 8] = ["Boolean", "Byte", "Character", "Double", "Float", "Integer", "Long", "Short"];

/// A test with all but its span, name and classes.
pub(super) fn read(body: Node<'_>, text: &str, message_first: bool) -> Test {
    let mut reader = Reader { text, body, test: Test::default(), values: Vec::new() };
    let nodes: Vec<Node<'_>> = descendants(body).collect();
    nodes.iter().filter(|node| node.kind() == "variable_declarator").for_each(|node| reader.variable(*node));
    let is_call = |node: &&Node<'_>| matches!(node.kind(), "method_invocation" | "object_creation_expression");
    for &node in nodes.iter().filter(is_call) {
        if reader.is_assertion(node) {
            reader.assertion(node, message_first);
        } else if reader.boxed(node).is_none() {
            reader.call(node);
        }
    }
    let statement = |node: Node<'_>| {
        let mut calls = descendants(node).take_while(|inner| inner.start_byte() == node.start_byte());
        let checks = calls.any(|call| reader.is_assertion(call) && !reader.name(call).starts_with("assertThrows"));
        Statement { span: node.byte_range(), asserts: checks || node.kind() == "assert_statement" }
    };
    let statements = parts(body).into_iter().map(statement).collect();
    let mut test = Test { statements, ..reader.test };
    test.assertions += nodes.iter().filter(|node| node.kind() == "assert_statement").count();
    test.inputs.sort_by_key(|input| input.span.start);
    test
}

struct Reader<'a> {
    text: &'a str,
    body: Node<'a>,
    test: Test,
    /// What each variable is first given.
    values: Vec<Option<Node<'a>>>,
}

impl<'a> Reader<'a> {
    fn source(&self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// The method's name, or the simple name of the class that is made.
    fn name(&self, call: Node<'_>) -> &'a str {
        let name = call.child_by_field_name("name").or_else(|| call.child_by_field_name("type"));
        name.map_or("", |name| simple_name(self.source(name)))
    }

    fn variable(&mut self, declarator: Node<'a>) {
        let Some(declaration) = declarator.parent().filter(|outer| outer.kind() == "local_variable_declaration") else {
            return;
        };
        let (Some(name), Some(scope)) = (declarator.child_by_field_name("name"), declaration.parent()) else { return };
        let is_use = |node: &Node<'_>| {
            node.kind() == "identifier"
                && node.start_byte() >= name.start_byte()
                && self.source(*node) == self.source(name)
                && !is_member(*node)
                && node.parent().is_none_or(|call| call.kind() != "method_invocation" || !is_field(call, "name", *node))
        };
        let uses: Vec<Node<'_>> = descendants(scope).filter(is_use).collect();
        let value = declarator.child_by_field_name("value");
        let declared = declaration.child_by_field_name("type").map_or("", |declared| self.source(declared));
        let type_name = match value {
            Some(made) if declared == "var" && made.kind() == "object_creation_expression" => self.name(made),
            _ => simple_name(declared),
        };

        let is_assigned = |node: &Node<'_>| {
            node.parent().is_some_and(|outer| {
                outer.kind() == "update_expression"
                    || is_field(outer, "left", *node) && outer.kind() == "assignment_expression"
            })
        };
        let is_fixed = !uses.iter().any(is_assigned);
        let stands_alone = scope == self.body
            && declaration.child_by_field_name("declarator") == Some(declarator)
            && declarator.next_named_sibling().is_none();
        let constant = value.filter(|_| is_fixed && stands_alone).and_then(|literal| {
            let value =
                literals::read(literal, self.text).filter(|value| has_type(value, self.source(literal), declared))?;
            Some(Constant { statement: declaration.byte_range(), literal: literal.byte_range(), value })
        });
        self.values.push(value.filter(|_| is_fixed));
        self.test.variables.push(Variable {
            uses: uses.iter().map(Node::byte_range).collect(),
            type_name: Some(type_name.to_owned()).filter(|name| name != "var"),
            call: None,
            constant,
        });
    }

    fn variable_at(&self, node: Node<'_>) -> Option<usize> {
        self.test.variables.iter().position(|variable| variable.uses.contains(&node.byte_range()))
    }

    fn is_assertion(&self, node: Node<'_>) -> bool {
        let name = if node.kind() == "method_invocation" { self.name(node) } else { "" };
        let is_static = node.child_by_field_name("object").is_none_or(|object| self.source(object).contains("ssert"));
        is_static && (name.starts_with("assert") || name == "fail" || name == "verifyException")
    }

    fn assertion(&mut self, call: Node<'a>, message_first: bool) {
        self.test.assertions += 1;
        let arguments = arguments(call);
        match self.name(call) {
            "assertThrows" | "assertThrowsExactly" => self.test.raises = class_literal(call, self.text),
            "fail" => {
                let mut outer = std::iter::successors(call.parent(), Node::parent);
                let attempt = outer.find(|outer| outer.kind() == "try_statement").filter(|attempt| {
                    attempt
                        .child_by_field_name("body")
                        .is_some_and(|body| contains(&body.byte_range(), &call.byte_range()))
                });
                let caught = attempt.and_then(|attempt| descendants(attempt).find(|node| node.kind() == "catch_type"));
                if let Some(caught) = caught {
                    self.test.raises = Some(simple_name(self.source(caught)).to_owned());
                }
            }
            "assertEquals" => {
                let has_message = arguments.len() > 2 && self.source(arguments[0]).starts_with('"') && message_first;
                let compared = &arguments[usize::from(has_message)..];
                let statement = call.parent().filter(|outer| outer.kind() == "expression_statement");
                if let (Some(statement), &[first, second, ..]) = (statement, compared) {
                    let known = |expected, actual| Some((expected, actual, literals::read(expected, self.text)?));
                    if let Some((expected, actual, value)) = known(first, second).or_else(|| known(second, first)) {
                        let (actual, expected) = (actual.byte_range(), expected.byte_range());
                        self.test.expectations.push(Expectation {
                            statement: statement.byte_range(),
                            actual,
                            expected,
                            value,
                        });
                    }
                }
            }
            _ => {}
        }
    }

    fn call(&mut self, node: Node<'a>) {
        let index = self.test.calls.len();
        let owner = node.child_by_field_name("object").map(unwrap).and_then(|object| match self.variable_at(object) {
            Some(variable) => self.test.variables[variable].type_name.as_deref(),
            None if object.kind() == "object_creation_expression" => Some(self.name(object)),
            None => Some(simple_name(self.source(object))).filter(|name| {
                matches!(object.kind(), "identifier" | "field_access") && name.starts_with(char::is_uppercase)
            }),
        });
        let arguments = arguments(node);
        let (owner, name) = (owner.map(str::to_owned), self.name(node).to_owned());
        self.test.calls.push(CallSite { span: node.byte_range(), owner, name, arity: arguments.len() });
        if let Some(variable) = self.values.iter().position(|value| value.map(unwrap) == Some(node)) {
            self.test.variables[variable].call = Some(index);
        }
        for (position, argument) in arguments.into_iter().enumerate() {
            self.input(argument, index, position, false);
        }
    }

    fn input(&mut self, node: Node<'a>, call: usize, position: usize, nested: bool) {
        let slot = Slot::Position(position);
        let inner = unwrap(node);
        let variable = self.variable_at(inner);
        if let Some(value) = literals::read(node, self.text) {
            self.test.inputs.push(Input { span: node.byte_range(), value, variable: None, call, slot, nested });
        } else if let Some(constant) = variable.and_then(|index| self.test.variables[index].constant.as_ref()) {
            let value = constant.value.clone();
            self.test.inputs.push(Input { span: inner.byte_range(), value, variable, call, slot, nested });
        } else if let Some(literal) =
            variable.map_or(Some(inner), |index| self.values[index]).and_then(|made| self.boxed(made))
        {
            // All uses of `new Integer(1)` share its literal, so the first call that gets it decides.
            if self.test.inputs.iter().all(|input| input.span != literal.byte_range()) {
                self.input(literal, call, position, nested);
            }
        } else if let Some(items) =
            inner.child_by_field_name("value").filter(|items| items.kind() == "array_initializer")
        {
            parts(items).into_iter().for_each(|item| self.input(item, call, position, true));
        }
    }

    /// The literal in `new Integer(1)` or `Integer.valueOf(1)`.
    fn boxed(&self, node: Node<'a>) -> Option<Node<'a>> {
        let class = match node.kind() {
            "object_creation_expression" => self.name(node),
            "method_invocation" if self.name(node) == "valueOf" => self.source(node.child_by_field_name("object")?),
            _ => return None,
        };
        let &[literal] = arguments(node).as_slice() else { return None };
        let is_plain = literals::read(literal, self.text).is_some() && !self.source(literal).starts_with('"');
        (is_plain && BOXES.contains(&class)).then_some(literal)
    }
}

/// Whether the literal has the variable's type, so that it can stand in its place.
fn has_type(value: &Literal, literal: &str, declared: &str) -> bool {
    let suffix = literal.trim_end_matches([')', ' ']).chars().last().map(|last| last.to_ascii_lowercase());
    match (value, declared) {
        (_, "var") | (Literal::Bool(_), "boolean") | (Literal::Text(_), "String" | "char") => true,
        (Literal::Int(_), "int") => !literal.contains(char::is_alphabetic),
        (Literal::Int(_), "byte" | "short") => literal.contains(declared),
        (Literal::Int(_), "long") => suffix == Some('l'),
        (Literal::Float(_), "float" | "double") => (suffix == Some('f')) == (declared == "float"),
        _ => false,
    }
}

fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(parts).unwrap_or_default()
}

/// An expression without the brackets and casts around it.
fn unwrap(node: Node<'_>) -> Node<'_> {
    let inner = match node.kind() {
        "parenthesized_expression" => parts(node).first().copied(),
        "cast_expression" => node.child_by_field_name("value"),
        _ => None,
    };
    inner.map_or(node, unwrap)
}

fn is_field(outer: Node<'_>, field: &str, node: Node<'_>) -> bool {
    outer.child_by_field_name(field) == Some(node)
}

/// Whether a name comes after `.` or `::`, where it is neither a variable nor hidden by one.
pub(super) fn is_member(name: Node<'_>) -> bool {
    name.parent().is_some_and(|outer| match outer.kind() {
        "field_access" | "method_invocation" | "method_reference" => outer.start_byte() != name.start_byte(),
        "element_value_pair" => is_field(outer, "key", name),
        _ => false,
    })
}

/// `List` for `java.util.List<Pet>`, and `Array` for `String[]`.
fn simple_name(written: &str) -> &str {
    let bare = written.split(['<', '|']).next().unwrap_or(written);
    if written.ends_with(']') { "Array" } else { bare.rsplit('.').next().unwrap_or(bare).trim() }
}

/// The first `Name.class` in an annotation or a call.
pub(super) fn class_literal(node: Node<'_>, text: &str) -> Option<String> {
    let class = descendants(node).find(|inner| inner.kind() == "class_literal")?.named_child(0)?;
    Some(simple_name(&text[class.byte_range()]).to_owned())
}
