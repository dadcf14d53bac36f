//! Finds what a piece of code may alter that outlives it.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::guards::tested_names;
use super::uses::{bound_names, parameter_names, targets};
use super::{Writes, attribute_chain, children, dotted_name, first_name, last_name, suggests_a_cache, text_of};

/// How the names of methods begin that alter their object, or a library's own state.
const MUTATORS: [&str; 23] = [
    "add",
    "append",
    "clear",
    "config",
    "connect",
    "delattr",
    "discard",
    "extend",
    "init",
    "insert",
    "install",
    "load_dotenv",
    "patch",
    "pop",
    "push",
    "put",
    "register",
    "remove",
    "seed",
    "set",
    "start",
    "unregister",
    "update",
];
const REMOVERS: [&str; 6] = ["clear", "delattr", "discard", "pop", "remove", "unregister"];
/// Calls that return a new object, beside those of classes.
const MAKERS: [&str; 12] = [
    "__new__",
    "bytearray",
    "cls",
    "copy",
    "deepcopy",
    "defaultdict",
    "deque",
    "dict",
    "list",
    "set",
    "sorted",
    "split",
];
/// Their methods are also called with the object as the first argument.
const BUILT_IN_CLASSES: [&str; 4] = ["dict", "list", "object", "set"];
/// A decorator marks its argument, and that is part of what it returns.
const FUNCTION_NAMES: [&str; 9] = ["f", "fn", "fun", "func", "function", "meth", "method", "wrapped", "wrapper"];

pub(in super::super) fn is_mutator(method: &str) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(|letter: char| letter.is_ascii_lowercase());
    let others = ["appendleft", "configure", "popitem", "popleft", "setattr", "setdefault", "setup", "__setitem__"];
    others.contains(&method) || MUTATORS.iter().any(|start| method.strip_prefix(start).is_some_and(ends_word))
}

/// Whether an expression makes an object that nobody else holds.
pub(super) fn is_new_object(value: Node<'_>, text: &str) -> bool {
    let callee = value.child_by_field_name("function").filter(|_| value.kind() == "call");
    match callee.map(|callee| callee.child_by_field_name("attribute").unwrap_or(callee)) {
        Some(name) => {
            let name = text_of(name, text).trim_start_matches('_');
            name.starts_with(char::is_uppercase) || MAKERS.iter().any(|maker| maker.trim_start_matches('_') == name)
        }
        None => is_display(value) || matches!(value.kind(), "none" | "binary_operator" | "lambda"),
    }
}

pub(super) fn is_display(value: Node<'_>) -> bool {
    matches!(value.kind(), "list" | "dictionary" | "set") || value.kind().ends_with("_comprehension")
}

#[derive(Default)]
struct WriteFinder<'a> {
    text: &'a str,
    /// The function's own name, and that of its first parameter if it is a method.
    name: &'a str,
    receiver: Option<&'a str>,
    locals: HashSet<&'a str>,
    /// The parameters whose default is a container.
    with_state: HashSet<&'a str>,
    /// For each local or attribute, whether all that it is given are new objects.
    is_new: HashMap<String, bool>,
    /// The locals that stand for something with a longer name.
    aliases: HashMap<&'a str, String>,
    returns_a_closure: bool,
    writes: Writes,
}

/// What a call of this function may alter.
pub(super) fn of_function(function: Node<'_>, is_method: bool, text: &str) -> Writes {
    let name = function.child_by_field_name("name").map_or("", |name| text_of(name, text));
    let receiver = parameter_names(function, text).first().copied().filter(|_| is_method);
    let mut finder = WriteFinder { text, name, receiver, ..WriteFinder::default() };
    let nodes = descendants(function);
    for &(node, _) in &nodes {
        finder.note_binding(node);
    }
    let inner = nodes.iter().skip(1).filter(|(node, _)| node.kind() == "function_definition");
    let inner = Vec::from_iter(inner.filter_map(|(node, _)| Some(text_of(node.child_by_field_name("name")?, text))));
    let mut returns = nodes.iter().filter(|(node, depth)| node.kind() == "return_statement" && *depth == 1);
    finder.returns_a_closure = returns.any(|(node, _)| {
        let returned = text_of(*node, text);
        inner.iter().any(|name| returned.contains(name) && !returned.contains(&format!("{name}(")))
    });
    finder.writes.tested = tested_names(nodes.iter().map(|(node, _)| *node), &finder.locals, text);
    for (node, depth) in nodes {
        finder.note_write(node, depth > 1);
    }
    finder.finish()
}

/// What a statement outside every function alters. `locals` are the names of the class body that it stands in.
pub(super) fn of_statement(statement: Node<'_>, locals: &HashSet<&str>, text: &str) -> Writes {
    let is_new = locals.iter().map(|&name| (name.to_owned(), true)).collect();
    let mut finder = WriteFinder { text, locals: locals.clone(), is_new, ..WriteFinder::default() };
    for (node, depth) in descendants(statement) {
        if depth == 0 {
            finder.note_write(node, false);
        }
    }
    finder.finish()
}

/// Each with the number of functions that it is in. A function counts as inside itself.
fn descendants(top: Node<'_>) -> Vec<(Node<'_>, usize)> {
    let (mut found, mut waiting) = (Vec::new(), vec![(top, 0)]);
    while let Some((node, depth)) = waiting.pop() {
        let depth = depth + usize::from(matches!(node.kind(), "function_definition" | "lambda"));
        found.push((node, depth));
        waiting.extend(children(node).into_iter().filter(|child| child.child_count() > 0).map(|child| (child, depth)));
    }
    found
}

impl<'a> WriteFinder<'a> {
    fn note_binding(&mut self, node: Node<'_>) {
        let (text, field) = (self.text, |name| node.child_by_field_name(name));
        match node.kind() {
            "function_definition" | "lambda" | "class_definition" => {
                self.locals.extend(parameter_names(node, text));
                self.locals.extend(field("body").into_iter().flat_map(|body| bound_names(body, text)));
                self.is_new.extend(field("name").map(|name| (text_of(name, text).to_owned(), true)));
            }
            "for_in_clause" => {
                self.locals.extend(field("left").into_iter().flat_map(targets).map(|it| text_of(it, text)))
            }
            "default_parameter" | "typed_default_parameter" if field("value").is_some_and(is_display) => {
                self.with_state.extend(field("name").map(|name| text_of(name, text)));
            }
            "dictionary_splat_pattern" => _ = self.is_new.insert(text_of(node, text).replace('*', ""), true),
            "assignment" => {
                let (Some(left), Some(mut right)) = (field("left"), field("right")) else { return };
                while let Some(value) = right.child_by_field_name("right").filter(|_| right.kind() == "assignment") {
                    right = value;
                }
                if let Some(name) = dotted_name(left, text) {
                    *self.is_new.entry(name).or_insert(true) &= is_new_object(right, text);
                }
                if let ("identifier", Some(other)) = (left.kind(), dotted_name(right, text)) {
                    self.aliases.insert(text_of(left, text), other);
                }
            }
            _ => {}
        }
    }

    fn note_write(&mut self, node: Node<'_>, is_nested: bool) {
        let places = match node.kind() {
            "assignment" | "augmented_assignment" | "for_statement" => node.child_by_field_name("left"),
            "delete_statement" => Some(node),
            "global_statement" => {
                self.writes.fills = true;
                self.writes.globals.extend(children(node).into_iter().map(|it| text_of(it, self.text).to_owned()));
                return;
            }
            "nonlocal_statement" => return self.writes.has_own_state |= self.returns_a_closure,
            "call" => return self.note_call(node, is_nested),
            "expression_statement" => return self.note_command(node),
            _ => return,
        };
        for place in places.into_iter().flat_map(targets) {
            self.writes.fills |= node.kind() != "delete_statement" && place.kind() != "identifier";
            if let Some(object) = place.child_by_field_name("object") {
                self.alter(object, place.child_by_field_name("attribute").map(|it| text_of(it, self.text)), is_nested);
            } else if let Some(container) = place.child_by_field_name("value") {
                self.alter(container, None, is_nested);
            }
        }
    }

    fn note_call(&mut self, call: Node<'_>, is_nested: bool) {
        let Some(function) = call.child_by_field_name("function") else { return };
        let name = text_of(function.child_by_field_name("attribute").unwrap_or(function), self.text);
        let first = call.child_by_field_name("arguments").and_then(|list| children(list).first().copied());
        self.writes.fills |= is_mutator(name) && !REMOVERS.iter().any(|start| name.starts_with(start));
        match (function.child_by_field_name("object"), first) {
            (None, Some(object)) if matches!(name, "setattr" | "delattr" | "next") => {
                self.alter(object, Some(""), is_nested)
            }
            (Some(class), Some(object)) if BUILT_IN_CLASSES.contains(&text_of(class, self.text)) => {
                let alters = is_mutator(name) || name.starts_with("__set") || name.starts_with("__del");
                if alters {
                    self.alter(object, Some(""), is_nested);
                }
            }
            (Some(object), _) if is_mutator(name) => {
                // The methods of the object's own class are followed.
                let owner = text_of(object, self.text);
                if Some(owner) != self.receiver && !owner.starts_with("super(") {
                    self.alter(object, None, is_nested);
                }
            }
            _ => {}
        }
    }

    /// A call whose result is dropped is made for what it alters.
    fn note_command(&mut self, statement: Node<'_>) {
        let callee = statement.named_child(0).filter(|it| it.kind() == "call").and_then(|it| it.named_child(0));
        let Some(callee) = callee else { return };
        match dotted_name(callee, self.text) {
            Some(name) if is_mutator(last_name(&name)) && name.contains('.') => {}
            Some(name) if !self.locals.contains(first_name(&name).0) => {
                if !matches!(&*name, "setattr" | "delattr") {
                    self.writes.commands.push(name);
                }
            }
            Some(name) => {
                let owner = first_name(&name).0;
                self.writes.is_unknown |= Some(owner) != self.receiver && self.is_new.get(owner) != Some(&true);
            }
            None => self.writes.is_unknown |= !text_of(callee, self.text).starts_with("super("),
        }
    }

    /// Notes that `object` is altered, by setting `attribute` or else from within.
    fn alter(&mut self, mut object: Node<'_>, mut attribute: Option<&str>, is_nested: bool) {
        let path = loop {
            let (start, names) = attribute_chain(object, self.text);
            let inner = match start.kind() {
                "identifier" => break [vec![text_of(start, self.text)], names].concat().join("."),
                "subscript" => start.child_by_field_name("value"),
                "call" => start.child_by_field_name("function").and_then(|it| it.child_by_field_name("object")),
                _ => None,
            };
            let Some(inner) = inner else { return self.writes.is_unknown = true };
            (object, attribute) = (inner, None);
        };
        let (first, rest) = first_name(&path);
        let is_local = self.locals.contains(first);
        let keeps_state = self.with_state.contains(first) || (is_nested && self.returns_a_closure);
        let is_constructor = matches!(self.name, "__init__" | "__new__" | "__post_init__" | "__init_subclass__");
        let is_new = |name: &str| self.is_new.get(name) == Some(&true);
        if is_local && (is_new(first) || (is_constructor && is_new(&path)) || self.with_state.contains(first)) {
            return self.writes.has_own_state |= keeps_state;
        }
        let path = match self.aliases.get(first) {
            Some(other) if rest.is_empty() => other.clone(),
            Some(other) => format!("{other}.{rest}"),
            None => path.clone(),
        };
        let (first, rest) = first_name(&path);
        if !self.locals.contains(first) {
            return self.writes.globals.push(path);
        }
        let is_direct = rest.is_empty() && attribute.is_some();
        let field = if rest.is_empty() { attribute.unwrap_or_default() } else { first_name(rest).0 };
        let is_class = matches!(first, "cls" | "mcs" | "metacls") || field == "__class__";
        let field = if field == "__class__" { attribute.unwrap_or(last_name(rest)) } else { field };
        if is_class {
            self.writes.class_fields.push(field.to_owned());
            self.writes.is_unknown |= !(is_direct && is_constructor && self.name != "__new__");
        } else if Some(first) == self.receiver {
            self.writes.fields.extend((!is_constructor || !is_direct).then(|| field.to_owned()));
            self.writes.is_unknown |= !is_direct;
        } else {
            self.writes.class_fields.extend(suggests_a_cache(field).then(|| field.to_owned()));
            self.writes.has_own_state |= keeps_state && (suggests_a_cache(first) || FUNCTION_NAMES.contains(&first));
            self.writes.is_unknown |= !FUNCTION_NAMES.contains(&first);
        }
    }

    fn finish(mut self) -> Writes {
        let Writes { globals, fields, class_fields, commands, .. } = &mut self.writes;
        for names in [globals, fields, class_fields, commands] {
            names.sort_unstable();
            names.dedup();
        }
        self.writes
    }
}
