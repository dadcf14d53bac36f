//! Reads one test: its statements, variables, calls, the literals that feed them, and what it expects.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::literals::{self, without_parentheses};
use super::names::{Imports, names};
use crate::language::{CallSite, Constant, Expectation, Input, Slot, Statement, Test, Variable};
use crate::tree::{descendants, parts};

const CONTAINERS: [&str; 7] = ["list", "tuple", "set", "dictionary", "pair", "list_splat", "dictionary_splat"];

struct Reader<'a> {
    text: &'a str,
    imports: &'a Imports<'a>,
    test: Test,
    variables: HashMap<&'a str, usize>,
    /// What each variable is given, if it is given something only once.
    values: HashMap<usize, Node<'a>>,
    /// The literals and uses that are inputs already, and the containers that were searched for them.
    searched: HashSet<usize>,
}

pub(super) fn read<'a>(
    test: Test,
    function: Node<'a>,
    body: Node<'a>,
    text: &'a str,
    imports: &'a Imports<'a>,
) -> Test {
    let mut reader =
        Reader { text, imports, test, variables: HashMap::new(), values: HashMap::new(), searched: HashSet::new() };
    reader.find_variables(function, body);
    for statement in parts(body) {
        let is_docstring = matches!(parts(statement)[..], [only] if only.kind() == "string")
            && statement.kind() == "expression_statement";
        if !is_docstring {
            let asserts = statement.kind() == "assert_statement" || reader.assertion_call(statement).is_some();
            reader.test.statements.push(Statement { span: statement.byte_range(), asserts });
        }
        reader.visit(statement);
    }
    let Reader { mut test, values, .. } = reader;
    for (variable, value) in values {
        test.variables[variable].call = test.calls.iter().position(|call| call.span == value.byte_range());
    }
    test.inputs.sort_by_key(|input| input.span.start);
    test
}

impl<'a> Reader<'a> {
    fn code(&self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    fn find_variables(&mut self, function: Node<'a>, body: Node<'a>) {
        let mut bound: HashMap<&str, usize> = HashMap::new();
        let mut shared = HashSet::new();
        let parameters = function.child_by_field_name("parameters").map(parts).unwrap_or_default();
        let mut targets: Vec<Node<'a>> = parameters.into_iter().filter_map(|one| names(one).next()).collect();
        for node in descendants(body) {
            match node.kind() {
                "assignment" | "augmented_assignment" | "for_statement" => {
                    targets.extend(node.child_by_field_name("left"))
                }
                "named_expression" => targets.extend(node.child_by_field_name("name")),
                "as_pattern_target" => targets.extend(parts(node)),
                "global_statement" | "nonlocal_statement" => shared.extend(names(node).map(|name| self.code(name))),
                _ => {}
            }
        }
        while let Some(target) = targets.pop() {
            match target.kind() {
                "identifier" => *bound.entry(self.code(target)).or_default() += 1,
                "attribute" | "subscript" => {}
                _ => targets.extend(parts(target)),
            }
        }
        for name in names(function) {
            let code = self.code(name);
            if bound.contains_key(code) && !shared.contains(code) {
                let index = *self.variables.entry(code).or_insert(self.test.variables.len());
                self.test.variables.resize_with(self.variables.len(), Variable::default);
                self.test.variables[index].uses.push(name.byte_range());
            }
        }
        for statement in parts(body) {
            let [assignment] = parts(statement)[..] else { continue };
            let sides = assignment.child_by_field_name("left").zip(assignment.child_by_field_name("right"));
            if let Some((name, value)) = sides.filter(|_| assignment.kind() == "assignment")
                && let Some(&index) = self.variables.get(self.code(name))
                && bound.get(self.code(name)) == Some(&1)
            {
                let value = without_parentheses(value);
                self.values.insert(index, value);
                let callee =
                    value.child_by_field_name("function").and_then(|callee| self.code(callee).rsplit('.').next());
                let variable = &mut self.test.variables[index];
                variable.type_name = match value.kind() {
                    "call" => callee.filter(|name| name.starts_with(char::is_uppercase)),
                    "list" | "tuple" | "set" => Some("items"),
                    "dictionary" => Some("mapping"),
                    "lambda" => Some("callback"),
                    _ => None,
                }
                .map(str::to_owned);
                variable.constant = literals::scalar(value, self.text).map(|literal| Constant {
                    statement: statement.byte_range(),
                    literal: value.byte_range(),
                    value: literal,
                });
            }
        }
    }

    /// The last part of what `node` calls, and the arguments.
    fn call(&self, node: Node<'a>) -> Option<(&'a str, Vec<Node<'a>>)> {
        let callee = node.child_by_field_name("function")?;
        let name = callee.child_by_field_name("attribute").unwrap_or(callee);
        let list = node.child_by_field_name("arguments")?;
        let arguments = if list.kind() == "argument_list" { parts(list) } else { vec![list] };
        (name.kind() == "identifier").then(|| (self.code(name), arguments))
    }

    /// A statement that is only a call such as `self.assertEqual(...)`.
    fn assertion_call(&self, statement: Node<'a>) -> Option<(&'a str, Vec<Node<'a>>)> {
        let [call] = parts(statement)[..] else { return None };
        self.call(call).filter(|(name, _)| name.starts_with("assert") && statement.kind() == "expression_statement")
    }

    fn visit(&mut self, node: Node<'a>) {
        let mut children = parts(node);
        let mut sides = None;
        if node.kind() == "assert_statement" {
            self.test.assertions += 1;
            let comparison = children
                .first()
                .map(|first| without_parentheses(*first))
                .filter(|it| it.kind() == "comparison_operator");
            let is_equality =
                |it: &Node<'_>| it.child(1).is_some_and(|operator| matches!(operator.kind(), "==" | "is"));
            sides = comparison.filter(is_equality).map(parts).filter(|sides| sides.len() == 2);
        } else if let Some((_, arguments)) = self.assertion_call(node).filter(|(name, _)| *name == "assertEqual") {
            sides = Some(arguments).filter(|sides| sides.len() == 2);
            self.test.assertions += usize::from(sides.is_some());
            if let Some(sides) = &sides {
                children.clone_from(sides);
            }
        } else if let Some((name, arguments)) = self.call(node) {
            self.visit_call(node, name, &arguments);
        }
        if let Some(&[left, right]) = sides.as_deref() {
            let actual = self.expect(node, left, right).or_else(|| self.expect(node, right, left));
            // What builds the expected value of an attribute, such as `re.compile("a+")`, is not test data.
            if let Some(actual) = actual.or(Some(left).filter(|left| left.kind() == "attribute")) {
                children = vec![actual];
            }
        }
        children.into_iter().for_each(|child| self.visit(child));
    }

    /// Notes an expectation if `expected` is a literal, and then returns `actual`.
    fn expect(&mut self, statement: Node<'a>, actual: Node<'a>, expected: Node<'a>) -> Option<Node<'a>> {
        let approximate = self.call(expected).filter(|(name, _)| *name == "approx");
        let expected =
            without_parentheses(approximate.and_then(|(_, arguments)| arguments.first().copied()).unwrap_or(expected));
        let value = literals::expected(expected, self.text).filter(|_| literals::read(actual, self.text).is_none())?;
        let (statement, expected) = (statement.byte_range(), expected.byte_range());
        self.test.expectations.push(Expectation { statement, actual: actual.byte_range(), expected, value });
        Some(actual)
    }

    fn visit_call(&mut self, node: Node<'a>, name: &str, arguments: &[Node<'a>]) {
        let callee = node.child_by_field_name("function").unwrap_or(node);
        let receiver = callee.child_by_field_name("object");
        let imported = self.imports.get(name).filter(|_| receiver.is_none()).and_then(|path| path.rsplit_once('.'));
        let owner = receiver.map_or(imported.map(|(module, _)| module.to_owned()), |receiver| self.owner(receiver));
        let name = imported.map_or(name, |(_, name)| name);
        let of_pytest = owner.as_deref() == Some("pytest");
        let expects_exception = of_pytest && name == "raises" || name.starts_with("assertRaises");
        if expects_exception {
            let exception = arguments.first().and_then(|first| self.code(*first).rsplit('.').next());
            self.test.raises = exception.map(str::to_owned);
        }
        if expects_exception || name.starts_with("assert") || of_pytest && matches!(name, "warns" | "fail") {
            self.test.assertions += 1;
        } else if !of_pytest {
            let call = self.test.calls.len();
            let site = CallSite { span: node.byte_range(), owner, name: name.to_owned(), arity: arguments.len() };
            self.test.calls.push(site);
            for (position, argument) in arguments.iter().enumerate() {
                let (slot, value) =
                    match argument.child_by_field_name("name").zip(argument.child_by_field_name("value")) {
                        Some((keyword, value)) => (Slot::Keyword(self.code(keyword).to_owned()), value),
                        None => (Slot::Position(position), *argument),
                    };
                self.find_inputs(value, call, &slot, false);
            }
        }
    }

    fn owner(&self, receiver: Node<'a>) -> Option<String> {
        let code = self.code(receiver);
        if let Some(variable) = self.variables.get(code) {
            return self.test.variables[*variable].type_name.clone();
        }
        let (first, rest) = code.split_at(code.find('.').unwrap_or(code.len()));
        let path = self.imports.get(first).map_or(first, String::as_str);
        matches!(receiver.kind(), "identifier" | "attribute").then(|| format!("{path}{rest}"))
    }

    fn find_inputs(&mut self, node: Node<'a>, call: usize, slot: &Slot, nested: bool) {
        let node = without_parentheses(node);
        if !self.searched.insert(node.id()) {
            return;
        }
        let variable = self.variables.get(self.code(node)).copied();
        let constant = variable.and_then(|variable| self.test.variables[variable].constant.as_ref());
        if let Some(value) = constant.map(|it| it.value.clone()).or_else(|| literals::scalar(node, self.text)) {
            self.test.inputs.push(Input { span: node.byte_range(), value, variable, call, slot: slot.clone(), nested });
        } else if CONTAINERS.contains(&node.kind()) {
            parts(node).into_iter().for_each(|part| self.find_inputs(part, call, slot, true));
        } else if let Some(value) = variable.and_then(|variable| self.values.get(&variable).copied())
            // Each variable of a chain is one level more, and a chain can be as long as the test.
            && self.searched.len() < 1000
        {
            self.find_inputs(value, call, slot, nested);
        }
    }
}
