//! Finds what a piece of code mentions.

use std::collections::{BTreeSet, HashSet};

use tree_sitter::Node;

use super::{How, Import, Sight, Uses, attribute_chain, children, dotted_name, last_name, plain_string, text_of};

/// They only compare their arguments, or pass them through.
const LOOKERS: [&str; 8] =
    ["assertIsInstance", "assertRaises", "cast", "isinstance", "issubclass", "raises", "super", "warns"];
/// They take an object and the name of an attribute.
const BY_NAME: [&str; 5] = ["delattr", "getattr", "hasattr", "object", "setattr"];
const IMPORTERS: [&str; 4] = ["__import__", "find_spec", "import_module", "importorskip"];
const NOTE_READERS: [&str; 12] = [
    "__annotations__",
    "__code__",
    "__defaults__",
    "__doc__",
    "__kwdefaults__",
    "create_autospec",
    "get_annotations",
    "get_type_hints",
    "getdoc",
    "getfullargspec",
    "render_doc",
    "signature",
];
const LINE_READERS: [&str; 3] = ["co_firstlineno", "f_lineno", "tb_lineno"];

/// A node that is yet to be looked at.
#[derive(Clone, Copy)]
struct Visit<'tree> {
    node: Node<'tree>,
    /// An index into the scopes, or `None` at the top of the file.
    scope: Option<usize>,
    how: How,
    /// In an annotation, a string may hold names.
    is_type: bool,
}

pub(super) struct UseFinder<'a, 'tree> {
    text: &'a str,
    /// The local names of each, and the scope around it.
    scopes: Vec<(HashSet<&'a str>, Option<usize>)>,
    waiting: Vec<Visit<'tree>>,
    names: BTreeSet<(String, How)>,
    attributes: BTreeSet<(&'a str, How)>,
    strings: BTreeSet<&'a str>,
    sights: BTreeSet<Sight>,
    imports: Vec<Import>,
    skips_inner_functions: bool,
}

impl<'a, 'tree> UseFinder<'a, 'tree> {
    pub fn new(text: &'a str) -> Self {
        let (scopes, waiting, names, attributes, strings, sights, imports) = Default::default();
        Self { text, scopes, waiting, names, attributes, strings, sights, imports, skips_inner_functions: false }
    }

    /// What a function mentions outside the bodies of the functions that it defines.
    pub fn without_inner_functions(function: Node<'tree>, text: &'a str) -> Uses {
        let mut finder = Self { skips_inner_functions: true, ..Self::new(text) };
        finder.add_body_of(function);
        finder.finish()
    }

    /// Adds code that stands outside every function.
    pub fn add(&mut self, node: Node<'tree>, how: How) {
        self.waiting.push(Visit { node, scope: None, how, is_type: false });
    }

    pub fn add_type(&mut self, node: Node<'tree>) {
        self.waiting.push(Visit { node, scope: None, how: How::Look, is_type: true });
    }

    /// Adds the body of a function that stands outside every other.
    pub fn add_body_of(&mut self, function: Node<'tree>) {
        self.push_body(function, None);
    }

    pub fn finish(mut self) -> Uses {
        while let Some(visit) = self.waiting.pop() {
            self.visit(visit);
        }
        Uses {
            names: self.names.into_iter().collect(),
            attributes: self.attributes.into_iter().map(|(name, how)| (name.to_owned(), how)).collect(),
            imports: self.imports.into_iter().rev().collect(),
            strings: self.strings.into_iter().map(str::to_owned).collect(),
            sights: self.sights.into_iter().collect(),
        }
    }

    fn push_body(&mut self, function: Node<'tree>, outer: Option<usize>) {
        let Some(body) = function.child_by_field_name("body") else { return };
        let mut locals = bound_names(body, self.text);
        locals.extend(parameter_names(function, self.text));
        self.scopes.push((locals, outer));
        self.waiting.push(Visit { node: body, scope: Some(self.scopes.len() - 1), how: How::Value, is_type: false });
    }

    fn is_local(&self, name: &str, scope: Option<usize>) -> bool {
        std::iter::successors(scope, |&scope| self.scopes[scope].1).any(|scope| self.scopes[scope].0.contains(name))
    }

    fn visit(&mut self, visit: Visit<'tree>) {
        let Visit { node, scope, is_type, .. } = visit;
        let field = |name| node.child_by_field_name(name);
        let inside = |node, how| Visit { node, scope, how, is_type };
        match node.kind() {
            "identifier" | "attribute" => self.visit_name(visit, None),
            "dotted_name" => _ = self.names.insert((text_of(node, self.text).replace(' ', ""), How::Look)),
            "call" => self.visit_call(visit),
            "import_statement" | "import_from_statement" => self.imports.extend(imports_of(node, self.text).rev()),
            "future_import_statement" | "global_statement" | "nonlocal_statement" => {}
            "string" => self.visit_string(visit),
            "type" => self
                .waiting
                .extend(children(node).into_iter().map(|node| Visit { is_type: true, ..inside(node, How::Look) })),
            "function_definition" | "lambda" => {
                let parameters = field("parameters").into_iter().flat_map(children);
                let parts = parameters.flat_map(|it| [it.child_by_field_name("value"), it.child_by_field_name("type")]);
                self.waiting.extend(parts.chain([field("return_type")]).flatten().map(|it| inside(it, How::Value)));
                if !self.skips_inner_functions || node.kind() == "lambda" {
                    self.push_body(node, scope);
                }
            }
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                let clauses = Vec::from_iter(children(node).into_iter().filter(|it| it.kind() == "for_in_clause"));
                let first = clauses.first().and_then(|clause| clause.child_by_field_name("right"));
                self.waiting.extend(first.map(|iterable| inside(iterable, How::Value)));
                let targets = clauses.iter().filter_map(|clause| clause.child_by_field_name("left"));
                self.scopes.push((targets.flat_map(|target| target_names(target, self.text)).collect(), scope));
                let scope = Some(self.scopes.len() - 1);
                self.waiting.extend(children(node).into_iter().map(|it| Visit { scope, ..inside(it, How::Value) }));
            }
            "class_definition" => {
                let bases = field("superclasses").into_iter().flat_map(children);
                self.waiting.extend(bases.map(|base| inside(base, How::Look)));
                self.waiting.extend(field("body").map(|body| inside(body, How::Value)));
            }
            "keyword_argument" => self.waiting.extend(field("value").map(|value| inside(value, How::Value))),
            "subscript"
                if field("value").and_then(|it| dotted_name(it, self.text)).as_deref() == Some("sys.modules") =>
            {
                let is_target =
                    |it: Node<'_>| it.kind() == "delete_statement" || it.child_by_field_name("left") == Some(node);
                match node.parent().is_some_and(is_target) {
                    true => self.waiting.extend(field("subscript").map(|key| inside(key, How::Value))),
                    false => self.visit_module_name(field("subscript"), visit),
                }
            }
            kind => {
                let how = match kind {
                    "decorator" => How::Call,
                    "raise_statement" | "except_clause" => How::Look,
                    "tuple" | "as_pattern" | "binary_operator" | "parenthesized_expression" | "subscript" => {
                        if visit.how == How::Look { How::Look } else { How::Value }
                    }
                    // The recorder sees which of these names a doctest uses.
                    "assignment" if text_of(node, self.text).starts_with("doctest_namespace[") => How::Look,
                    _ if is_type => How::Look,
                    _ => How::Value,
                };
                let mut bound = field("left").filter(|left| kind == "assignment" && left.kind() == "identifier");
                // To set a docstring is not to read one.
                if let Some(left) =
                    field("left").filter(|it| kind == "assignment" && text_of(*it, self.text).ends_with(".__doc__"))
                {
                    self.waiting.extend(left.child_by_field_name("object").map(|object| inside(object, How::Look)));
                    bound = Some(left);
                }
                let parts = children(node).into_iter().filter(|child| Some(*child) != bound);
                self.waiting.extend(parts.map(|child| inside(child, how)));
            }
        }
    }

    /// `further` is an attribute that a string names.
    fn visit_name(&mut self, Visit { node, scope, how, is_type }: Visit<'tree>, further: Option<&'a str>) {
        let (start, mut names) = attribute_chain(node, self.text);
        names.extend(further);
        let first = if start.kind() == "identifier" { text_of(start, self.text) } else { "" };
        for (place, &name) in names.iter().enumerate() {
            let next = names.get(place + 1).copied();
            let is_described = next.is_some_and(|next| NOTE_READERS.contains(&next));
            self.attributes.insert((name, if is_described { How::Value } else { next.map_or(how, |_| How::Look) }));
            let owner = if place == 0 { first } else { names[place - 1] };
            self.sights.extend(sight_of(name, Some(owner)));
        }
        if first.is_empty() {
            self.waiting.push(Visit { node: start, scope, how: How::Value, is_type });
        } else if !self.is_local(first, scope) {
            self.sights.extend(sight_of(first, None));
            names.insert(0, first);
            self.names.insert((names.join("."), how));
        }
    }

    fn visit_call(&mut self, visit: Visit<'tree>) {
        let Some(function) = visit.node.child_by_field_name("function") else { return };
        let Some(list) = visit.node.child_by_field_name("arguments") else { return };
        let mut arguments = if list.kind() == "argument_list" { children(list) } else { vec![list] };
        let callee = dotted_name(function, self.text).unwrap_or_default();
        let name = last_name(&callee);
        let inside = |node, how| Visit { node, how, is_type: false, ..visit };
        if callee == "sys.modules.get" {
            return self.visit_module_name(arguments.first().copied(), visit);
        }
        // A wrapper takes over the attributes of what it wraps, and looks into none of them.
        let whole_dict = |name: String| name.ends_with(".__dict__");
        if let [source] = arguments[..]
            && callee.ends_with(".__dict__.update")
            && dotted_name(source, self.text).is_some_and(whole_dict)
        {
            let objects = [attribute_chain(function, self.text).0, attribute_chain(source, self.text).0];
            return self.waiting.extend(objects.map(|object| inside(object, How::Value)));
        }
        self.waiting.push(inside(function, How::Call));
        let string = |place: usize| arguments.get(place).and_then(|&node| plain_string(node, self.text));
        if BY_NAME.contains(&name) && arguments.len() > 1 && string(0).is_none() {
            match string(1).filter(|attribute| attribute.split('.').all(is_identifier)) {
                Some(attribute) => self.visit_name(inside(arguments.remove(0), How::Value), Some(attribute)),
                None => _ = self.sights.insert(Sight::Attributes),
            }
        } else if IMPORTERS.contains(&name) {
            match string(0) {
                Some(module) => _ = self.strings.insert(module),
                // The recorder sees what the others are given.
                None => self.sights.extend((name == "__import__").then_some(Sight::AnyModule)),
            }
        } else if (name == "vars" || name == "locals") && arguments.is_empty() && visit.scope.is_none() {
            self.sights.insert(Sight::OwnModule);
        }
        let how = if LOOKERS.contains(&name) { How::Look } else { How::Value };
        self.waiting.extend(arguments.into_iter().map(|argument| inside(argument, how)));
    }

    /// The key with which a module is taken from `sys.modules`.
    fn visit_module_name(&mut self, key: Option<Node<'tree>>, visit: Visit<'tree>) {
        let Some(key) = key else { return };
        match plain_string(key, self.text) {
            Some(module) => self.strings.insert(module),
            None if text_of(key, self.text) == "__name__" => self.sights.insert(Sight::OwnModule),
            None => self.sights.insert(Sight::AnyModule),
        };
        self.waiting.push(Visit { node: key, how: How::Value, ..visit });
    }

    fn visit_string(&mut self, visit: Visit<'tree>) {
        const LONGEST_NAME: usize = 200;
        match plain_string(visit.node, self.text).filter(|content| content.len() <= LONGEST_NAME) {
            Some(content) if visit.is_type => {
                let words = content.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
                let names = words.filter(|word| word.split('.').all(is_identifier));
                self.names.extend(names.map(|name| (name.to_owned(), How::Look)));
            }
            Some(content) if content.contains(['.', ':']) && content.split(['.', ':']).all(is_identifier) => {
                self.strings.insert(content);
            }
            Some(_) => {}
            None => {
                let fields = children(visit.node).into_iter().filter(|part| part.kind() == "interpolation");
                self.waiting.extend(fields.map(|node| Visit { node, ..visit }));
            }
        }
    }
}

/// `owner` is what the name is an attribute of: a name, or nothing for a longer expression.
fn sight_of(name: &str, owner: Option<&str>) -> Option<Sight> {
    match (owner, name) {
        (None, "globals" | "eval") => Some(Sight::OwnModule),
        (None, "dir" | "vars") | (_, "getmembers" | "__dict__") => Some(Sight::Attributes),
        (Some("modules"), "values" | "items") => Some(Sight::AnyModule),
        (Some(_), "__subclasses__") => Some(Sight::Subclasses),
        (Some("" | "self" | "cls" | "__class__"), "__doc__" | "__annotations__") => Some(Sight::NotesOfClasses),
        (None, "help") => Some(Sight::Notes),
        (Some("self"), _) => None,
        _ if NOTE_READERS.contains(&name) => Some(Sight::Notes),
        _ => LINE_READERS.contains(&name).then_some(Sight::Lines),
    }
}

fn is_identifier(word: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || letter == '_';
    word.chars().all(is_allowed) && word.starts_with(|letter: char| !letter.is_numeric())
}

/// One for each name in an import statement.
pub(super) fn imports_of(statement: Node<'_>, text: &str) -> std::vec::IntoIter<Import> {
    let words = |node: Node<'_>| text_of(node, text).replace([' ', '\\', '\n', '\t'], "");
    let from = statement.child_by_field_name("module_name");
    let mut imports = Vec::new();
    for part in children(statement).into_iter().filter(|part| Some(*part) != from) {
        let (name, alias) =
            (words(part.child_by_field_name("name").unwrap_or(part)), part.child_by_field_name("alias"));
        let alias = alias.map(words);
        imports.push(match from {
            Some(from) => Import { module: words(from), name: Some(name), alias },
            None => Import { module: name, name: None, alias },
        });
    }
    imports.into_iter()
}

pub(super) fn parameter_names<'a>(function: Node<'_>, text: &'a str) -> Vec<&'a str> {
    let name_of = |mut node: Node<'_>| {
        while let Some(first) = node.named_child(0) {
            node = first;
        }
        (node.kind() == "identifier").then(|| text_of(node, text))
    };
    function.child_by_field_name("parameters").into_iter().flat_map(children).filter_map(name_of).collect()
}

/// The places that are assigned to, without the brackets and stars around them.
pub(super) fn targets(target: Node<'_>) -> Vec<Node<'_>> {
    let (mut found, mut waiting) = (Vec::new(), vec![target]);
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "identifier" | "attribute" | "subscript" => found.push(node),
            _ => waiting.extend(children(node)),
        }
    }
    found
}

fn target_names<'a>(target: Node<'_>, text: &'a str) -> impl Iterator<Item = &'a str> {
    targets(target).into_iter().filter(|node| node.kind() == "identifier").map(move |node| text_of(node, text))
}

/// The names that code binds in its own scope. Those of imports are left out, since they lead to another module.
pub(super) fn bound_names<'a>(code: Node<'_>, text: &'a str) -> HashSet<&'a str> {
    let (mut names, mut declared, mut waiting) = (HashSet::new(), Vec::new(), vec![code]);
    while let Some(node) = waiting.pop() {
        let target = match node.kind() {
            "function_definition" | "class_definition" => {
                names.extend(node.child_by_field_name("name").map(|name| text_of(name, text)));
                continue;
            }
            "global_statement" => {
                declared.extend(children(node).into_iter().map(|name| text_of(name, text)));
                continue;
            }
            "import_statement" | "import_from_statement" => {
                let aliases = children(node).into_iter().map(|it| it.child_by_field_name("alias").unwrap_or(it));
                declared.extend(aliases.filter_map(|alias| text_of(alias, text).split('.').next()));
                continue;
            }
            "lambda" | "string" | "attribute" => continue,
            "assignment" | "augmented_assignment" | "for_statement" => node.child_by_field_name("left"),
            "type_alias_statement" => node.child_by_field_name("left"),
            "named_expression" => node.child_by_field_name("name"),
            "as_pattern" => node.child_by_field_name("alias"),
            "delete_statement" => Some(node),
            _ => None,
        };
        names.extend(target.into_iter().flat_map(|target| target_names(target, text)));
        waiting.extend(children(node));
    }
    for name in declared {
        names.remove(name);
    }
    names
}
