//! Notes what each node of a declaration uses, calls, asks about and fills.

use tree_sitter::Node;

use super::reader::{Reader, text_of};
use super::source::{Place, Step, Word};
use crate::syntax::{children, walk};

/// How the names of the methods begin that may store something in their receiver.
const STORING: [&str; 6] = ["CompareAndSwap", "Insert", "LoadOrStore", "Put", "Store", "Swap"];
/// These are so common that they count only after a look-up, or on a receiver that is named for keeping.
const ADDING: [&str; 2] = ["Add", "Set"];
/// These, and those that store, may fill what an argument points to.
const READING_INTO: [&str; 5] = ["Decode", "Parse", "Read", "Scan", "Unmarshal"];
const LOOKING_UP: [&str; 7] = ["Contains", "Find", "Get", "Has", "Load", "Lookup", "Peek"];
/// A function that is given to a method whose name begins so is called only if its result is not yet known.
const FETCHING: [&str; 5] = ["Do", "Fetch", "Get", "Load", "Compute"];
const KEEPING: [&str; 5] = ["once", "memoiz", "lazy", "cache", "lru"];
const SEEING: &str = "debug.PrintStack debug.ReadBuildInfo debug.Stack log.Llongfile log.Lshortfile runtime.Caller \
    runtime.Callers runtime.ReadMemStats runtime.Stack testing.AllocsPerRun AddSource NumMethod";

pub(super) fn is_named_for_keeping(name: &str) -> bool {
    name.len() < 100 && KEEPING.iter().any(|word| name.to_lowercase().contains(word))
}

fn is_condition(field: &str, parent_kind: &str) -> bool {
    matches!(parent_kind, "if_statement" | "expression_switch_statement" | "type_switch_statement")
        && matches!(field, "initializer" | "condition" | "value")
}

impl<'a> Reader<'_, 'a> {
    pub fn find_locals(&mut self, function: Node<'a>) {
        let mut condition_end = 0;
        walk(function, self.file.text, |visit| {
            if is_condition(visit.field, visit.kind_above(1)) {
                condition_end = condition_end.max(visit.node.end_byte());
            }
            if visit.kind == "identifier" && visit.at() < condition_end {
                self.deciding.insert(visit.text());
            }
            let is_in_list = visit.kind_above(1) == "expression_list";
            let declares = |list: Node<'_>| {
                let next = list.next_sibling();
                next.is_some_and(|token| token.kind() == ":=")
            };
            let is_declared = (visit.field == "name" && visit.ancestors.len() > 1)
                || (is_in_list && visit.kind == "identifier" && visit.above(1).is_some_and(declares));
            if is_declared && visit.kind == "identifier" {
                self.locals.insert(visit.text());
            }
            true
        });
    }

    fn word(&mut self, node: Node<'_>) -> Word {
        self.file.words.insert_full(text_of(node, self.file.text)).0 as Word
    }

    fn then(&mut self, step: Step) {
        if let Some(open) = self.open.last_mut() {
            open.after.push(step);
        }
    }

    fn around(&mut self, before: Step, after: Step) {
        self.steps.push(before);
        self.then(after);
    }

    pub fn add_steps(&mut self, node: Node<'a>, field: &str, parent_kind: &str) {
        let is_assignment = matches!(node.kind(), "short_var_declaration" | "assignment_statement");
        let targets = match node.kind() {
            "var_spec" => children(node),
            _ if is_assignment || node.kind() == "range_clause" => {
                node.child_by_field_name("left").map(children).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let decides = is_assignment && targets.iter().any(|it| self.deciding.contains(text_of(*it, self.file.text)));
        if decides || is_condition(field, parent_kind) || node.kind() == "receive_statement" {
            self.around(Step::Asks, Step::HasAsked);
        }
        if matches!(node.kind(), "identifier" | "field_identifier" | "selector_expression") && self.is_seeing(node) {
            self.sees_everything = true;
            if let Some(probe) = self.probe.map(|probe| &mut self.file.source.probes[probe]) {
                (probe.is_needed, probe.sees_everything) = (true, true);
            }
        }
        if !targets.is_empty() {
            let value =
                ["right", "value"].into_iter().find_map(|field| node.child_by_field_name(field)?.named_child(0));
            let is_made = |value: Node<'_>| {
                value.kind() == "composite_literal" || text_of(value, self.file.text).starts_with("make(")
            };
            for name in targets.into_iter().filter(|target| target.kind() == "identifier") {
                self.made.extend(value.is_none_or(is_made).then(|| text_of(name, self.file.text)));
                let name = self.word(name);
                self.then(Step::Binds(name));
            }
        }
        match node.kind() {
            "identifier" | "type_identifier" if field == "name" => {}
            "identifier" | "type_identifier" | "selector_expression" | "qualified_type" => {
                let place = self.place_of(node);
                self.steps.extend(place.map(Step::Uses));
            }
            "call_expression" => self.add_call(node),
            "assignment_statement" if node.child_by_field_name("operator").is_some_and(|it| it.kind() == "=") => {
                for target in node.child_by_field_name("left").map(children).unwrap_or_default() {
                    self.add_fill(target, matches!(target.kind(), "index_expression" | "unary_expression"));
                }
            }
            "send_statement" => node.child_by_field_name("channel").into_iter().for_each(|it| self.add_fill(it, true)),
            "composite_literal"
                if node.child_by_field_name("type").is_some_and(|it| text_of(it, self.file.text) == "sync.Pool") =>
            {
                self.around(Step::Once, Step::EndOfOnce);
            }
            "go_statement" => self.around(Step::Starts, Step::HasStarted),
            "method_elem" => {
                let name = node.child_by_field_name("name").map(|name| self.word(name));
                self.steps.extend(name.map(Step::Demands));
            }
            "field_declaration" => self.add_fields(node),
            _ => {}
        }
    }

    /// `runtime.Caller` often serves only to find a file, and its line is thrown away.
    fn is_seeing(&self, name: Node<'_>) -> bool {
        let text = text_of(name, self.file.text);
        let assignment =
            || self.open.len().checked_sub(4).and_then(|at| self.open[at].node.child_by_field_name("left"));
        let drops_line =
            |left: Node<'_>| children(left).get(2).is_some_and(|line| text_of(*line, self.file.text) == "_");
        let is_seeing = (9..24).contains(&text.len()) && SEEING.split_whitespace().any(|known| known == text);
        // Outside a loop, the number of methods only tells whether an interface is empty.
        let is_in_loop = || self.open.iter().any(|open| matches!(open.node.kind(), "for_clause" | "range_clause"));
        is_seeing
            && (text != "NumMethod" || is_in_loop())
            && !(text == "runtime.Caller" && assignment().is_some_and(drops_line))
    }

    fn add_fields(&mut self, declaration: Node<'a>) {
        let is_function = declaration.child_by_field_name("type").is_some_and(|it| it.kind() == "function_type");
        let mut cursor = declaration.walk();
        let names = declaration.children_by_field_name("name", &mut cursor).filter(Node::is_named);
        let fields = Vec::from_iter(names.map(|name| Step::Declares(Some(self.word(name)), is_function)));
        self.steps.extend(fields.is_empty().then_some(Step::Declares(None, false)).into_iter().chain(fields));
    }

    fn place_of(&mut self, node: Node<'a>) -> Option<Place> {
        let is_local = |reader: &Self, name: Node<'_>| reader.locals.contains(text_of(name, reader.file.text));
        Some(match node.kind() {
            "identifier" if text_of(node, self.file.text) == "_" => return None,
            "identifier" | "type_identifier" if !is_local(self, node) => Place::Global(self.word(node)),
            "identifier" | "type_identifier" if self.entries.len() > 1 => Place::Captured(self.word(node)),
            "identifier" | "type_identifier" => Place::Local(self.word(node)),
            "selector_expression" | "qualified_type" => {
                let [owner, member] = children(node)[..] else { return None };
                // The name of a package may also be declared in some block.
                let is_package = |reader: &Self| {
                    let name = text_of(owner, reader.file.text);
                    reader
                        .file
                        .source
                        .imports
                        .iter()
                        .any(|(given, path)| given == name || path.contains(name) && name.len() > 1)
                };
                let is_name = matches!(owner.kind(), "identifier" | "package_identifier");
                if is_name && (!is_local(self, owner) || is_package(self)) {
                    Place::Qualified(self.word(owner), self.word(member))
                } else {
                    Place::Member(self.word(member))
                }
            }
            _ => return None,
        })
    }

    /// What is stored in `a.b[c]` is an item of `a.b`, and is also in `a`.
    fn add_fill(&mut self, target: Node<'a>, mut is_item: bool) {
        let inward = |node: &Node<'a>| children(*node).first().copied().filter(|_| node.kind() != "call_expression");
        for node in std::iter::successors(Some(target), inward) {
            if let Some(place) = self.place_of(node) {
                let is_own = matches!(place, Place::Local(_)) && self.made.contains(text_of(node, self.file.text));
                self.then(Step::Fills(place, std::mem::take(&mut is_item) && !is_own));
            }
        }
    }

    fn add_call(&mut self, call: Node<'a>) {
        let Some(mut callee) = call.child_by_field_name("function") else { return };
        while matches!(callee.kind(), "index_expression" | "parenthesized_expression") {
            callee = children(callee).first().copied().unwrap_or(call);
        }
        let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
        let (whole, receiver) = (text_of(callee, self.file.text), callee.child_by_field_name("operand"));
        let name = callee.child_by_field_name("field").map_or(whole, |name| text_of(name, self.file.text));
        let begins = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let has_literal = arguments.iter().any(|argument| argument.kind() == "func_literal");
        let is_once = name == "Do" && (is_named_for_keeping(whole) || arguments.len() == 1);
        let is_fetching = has_literal && receiver.is_some() && begins(&FETCHING);
        if is_once
            || is_fetching
            || (is_named_for_keeping(name) && (has_literal || self.entries.is_empty() || name.starts_with("Once")))
        {
            self.steps.push(Step::Once);
            // Whatever function the caller has passed is the one that runs.
            let passed =
                arguments.last().filter(|_| is_once && is_named_for_keeping(whole)).and_then(|it| self.place_of(*it));
            self.steps.extend(passed.map(Step::Calls));
            self.then(Step::EndOfOnce);
        }
        if let Some(place) = self.place_of(callee) {
            self.then(Step::Calls(place));
        }
        let holder = receiver.map_or("", |receiver| text_of(receiver, self.file.text));
        self.looked_up.extend(begins(&LOOKING_UP).then_some(holder));
        let stores =
            begins(&STORING) || (begins(&ADDING) && (self.looked_up.contains(holder) || is_named_for_keeping(whole)));
        if let Some(receiver) = receiver.filter(|_| stores) {
            self.add_fill(receiver, true);
        }
        if let Some(&target) = arguments.first().filter(|_| whole == "copy") {
            self.add_fill(target, true);
        }
        for argument in arguments.into_iter().filter(|_| begins(&STORING) || begins(&READING_INTO)) {
            if argument.kind() == "unary_expression" && text_of(argument, self.file.text).starts_with('&') {
                self.add_fill(argument, false);
            }
        }
        let is_statement = || self.open.len() > 2 && self.open[self.open.len() - 3].node.kind() == "statement_list";
        if let Some(test) = receiver.map(|it| text_of(it, self.file.text)).filter(|it| self.locals.contains(it))
            && name == "Parallel"
            && is_statement()
            && self.open[self.open.len() - 2].node.kind() == "expression_statement"
        {
            self.file.source.hooks.push(super::hooks::after_parallel(call, test));
        }
    }
}
