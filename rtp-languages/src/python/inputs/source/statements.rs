//! Cuts a file into its statements and functions, and hashes each.

use std::collections::HashSet;

use tree_sitter::Node;

use super::tokens::Tokens;
use super::uses::{UseFinder, bound_names, imports_of};
use super::{
    Function, How, Import, Kind, Module, Statement, Uses, children, dotted_name, first_name, last_name, lines_of,
    plain_string, suggests_a_cache, text_of, writes,
};

/// Python itself refuses blocks that are nested more deeply.
const MOST_DEPTH: usize = 100;
/// Decorators that neither read a function's docstring and annotations, nor hand it to anyone.
const PLAIN_DECORATORS: [&str; 16] = [
    "abstractmethod",
    "asynccontextmanager",
    "cache",
    "cached_property",
    "classmethod",
    "contextmanager",
    "deleter",
    "final",
    "fixture",
    "getter",
    "lru_cache",
    "overload",
    "override",
    "property",
    "setter",
    "staticmethod",
];
/// The names that pytest or Python looks up in a module by itself, beside those of hooks.
const LOOKED_UP: [&str; 14] = [
    "__path__",
    "__test__",
    "collect_ignore",
    "collect_ignore_glob",
    "load_tests",
    "pytestmark",
    "setUpModule",
    "setup",
    "setup_function",
    "setup_module",
    "tearDownModule",
    "teardown",
    "teardown_function",
    "teardown_module",
];

/// `None` if the file is nested too deeply.
pub(super) fn read(root: Node<'_>, text: &str) -> Option<Module> {
    let (mut module, mut skeleton, mut own_objects) = (Module::default(), Tokens::default(), HashSet::new());
    for (place, node) in children(root).into_iter().enumerate() {
        let lines = lines_of(node).into_inner();
        if is_string(node) {
            if place == 0 {
                let mut hash = Tokens::default();
                hash.add(node, text);
                module.statements.push(Statement {
                    lines,
                    binds: vec!["__doc__".into()],
                    hash: hash.0,
                    ..Statement::default()
                });
            }
        } else if matches!(node.kind(), "import_statement" | "import_from_statement") {
            skeleton.add(node, text);
            module.statements.extend(imports_of(node, text).map(|import| import_statement(import, lines, text)));
        } else {
            let mut reader = StatementReader::new(text, &mut module, &mut skeleton);
            reader.add(node, "", &HashSet::new(), 0)?;
            let statement = reader.finish(node, &mut own_objects);
            module.statements.push(statement);
        }
    }
    module.skeleton = skeleton.0;
    Some(module)
}

fn is_string(statement: Node<'_>) -> bool {
    let only = statement.named_child(0).filter(|_| statement.kind() == "expression_statement");
    let has_field = |string: Node<'_>| children(string).iter().any(|part| part.kind() == "interpolation");
    only.is_some_and(|only| statement.named_child_count() == 1 && only.kind() == "string" && !has_field(only))
}

fn import_statement(import: Import, lines: (u32, u32), text: &str) -> Statement {
    let mut hash = Tokens::default();
    for part in [Some(&import.module), import.name.as_ref(), import.alias.as_ref()] {
        hash.add_text(part.map_or("", String::as_str));
    }
    let mut statement = Statement { lines, kind: Kind::Import, hash: hash.0, ..Statement::default() };
    statement.binds.push(import.bound().to_owned());
    // A module that the file never mentions again is imported for what that does.
    statement.writes.is_unknown = import.name.is_none() && text.matches(import.bound()).nth(1).is_none();
    statement.writes.is_unknown |= is_looked_up(import.bound());
    statement.uses.imports.push(import);
    statement
}

struct StatementReader<'a, 'tree> {
    text: &'a str,
    module: &'a mut Module,
    skeleton: &'a mut Tokens,
    statement: Statement,
    hash: Tokens,
    notes: Tokens,
    uses: UseFinder<'a, 'tree>,
}

impl<'a, 'tree> StatementReader<'a, 'tree> {
    fn new(text: &'a str, module: &'a mut Module, skeleton: &'a mut Tokens) -> Self {
        let (statement, hash, notes) = Default::default();
        Self { text, module, skeleton, statement, hash, notes, uses: UseFinder::new(text) }
    }

    /// `class` is the dotted name of the class around the node, and `members` are the names in its body.
    fn add(&mut self, node: Node<'tree>, class: &str, members: &HashSet<&str>, depth: usize) -> Option<()> {
        let definition = node.child_by_field_name("definition").unwrap_or(node);
        let decorators = Vec::from_iter(children(node).into_iter().filter(|child| child.kind() == "decorator"));
        let has_block = || children(node).iter().any(|child| child.kind() == "block");
        match definition.kind() {
            _ if depth > 3 * MOST_DEPTH => return None,
            "function_definition" => self.add_function(node, definition, &decorators, class)?,
            "class_definition" => self.add_class(definition, &decorators, class, depth)?,
            _ if is_string(node) => {}
            kind if kind == "block" || has_block() => {
                self.hash.add_text(kind);
                for child in node.children(&mut node.walk()).filter(|child| !child.is_extra()) {
                    self.add(child, class, members, depth + 1)?;
                }
                self.hash.add_hash(0);
            }
            _ => {
                self.hash.add(node, self.text);
                if node.is_named() {
                    self.uses.add(node, How::Value);
                    self.add_writes(node, members);
                }
            }
        }
        Some(())
    }

    fn add_writes(&mut self, node: Node<'tree>, members: &HashSet<&str>) {
        let (found, writes) = (writes::of_statement(node, members, self.text), &mut self.statement.writes);
        writes.is_unknown |= found.is_unknown || node.kind() == "future_import_statement";
        writes.globals.extend(found.globals);
        writes.commands.extend(found.commands);
    }

    /// Returns their dotted names, less those that only declare a property's setter.
    fn add_decorators(&mut self, decorators: &[Node<'tree>]) -> Vec<String> {
        let mut names = Vec::new();
        for expression in decorators.iter().filter_map(|decorator| decorator.named_child(0)) {
            self.hash.add(expression, self.text);
            self.uses.add(expression, How::Call);
            let callee = expression.child_by_field_name("function").unwrap_or(expression);
            let name = dotted_name(callee, self.text).unwrap_or_default();
            self.statement.writes.is_unknown |= name.is_empty();
            if last_name(&name).contains("fixture") {
                self.add_fixture_options(expression);
            }
            if !matches!(last_name(&name), "setter" | "getter" | "deleter") {
                self.statement.decorators.push(name.clone());
            }
            names.push(name);
        }
        names
    }

    fn add_fixture_options(&mut self, call: Node<'tree>) {
        for option in call.child_by_field_name("arguments").into_iter().flat_map(children) {
            let value = option.child_by_field_name("value").and_then(|value| plain_string(value, self.text));
            match (option.child_by_field_name("name").map(|name| text_of(name, self.text)), value) {
                (Some("name"), Some(name)) => self.statement.binds.push(name.to_owned()),
                (Some("name" | "autouse") | None, _) => self.statement.writes.is_unknown = true,
                _ => {}
            }
        }
    }

    fn add_class(&mut self, class: Node<'tree>, decorators: &[Node<'tree>], outer: &str, depth: usize) -> Option<()> {
        let name = qualified(outer, text_of(class.child_by_field_name("name")?, self.text));
        self.add_decorators(decorators);
        self.hash.add_text(&name);
        class.child_by_field_name("type_parameters").into_iter().for_each(|list| self.hash.add(list, self.text));
        for base in class.child_by_field_name("superclasses").into_iter().flat_map(children) {
            self.hash.add(base, self.text);
            let value = base.child_by_field_name("value").unwrap_or(base);
            self.uses.add(if base.kind() == "keyword_argument" { value } else { base }, How::Look);
            match base.child_by_field_name("name").map(|option| text_of(option, self.text)) {
                None => self.statement.bases.extend(dotted_name(value, self.text)),
                Some("metaclass") => self.statement.metaclasses.extend(dotted_name(value, self.text)),
                Some(_) => {}
            }
        }
        let body = class.child_by_field_name("body")?;
        children(body)
            .first()
            .filter(|first| is_string(**first))
            .into_iter()
            .for_each(|it| self.notes.add(*it, self.text));
        self.add(body, &name, &bound_names(body, self.text), depth + 1)
    }

    fn add_function(
        &mut self,
        whole: Node<'tree>,
        def: Node<'tree>,
        decorators: &[Node<'tree>],
        class: &str,
    ) -> Option<()> {
        let (text, own_name) = (self.text, text_of(def.child_by_field_name("name")?, self.text));
        // It is for type checkers, and a later definition takes its place.
        if decorators.iter().any(|decorator| text_of(*decorator, text).trim_end().ends_with("overload")) {
            self.skeleton.add(whole, text);
            return Some(());
        }
        let (mut signature, mut notes, mut types) = (Tokens::default(), Tokens::default(), UseFinder::new(text));
        let parameters = children(def.child_by_field_name("parameters")?);
        for &parameter in &parameters {
            let name = parameter.named_child(0).filter(|_| parameter.kind().ends_with("_parameter"));
            signature.add(name.unwrap_or(parameter), text);
            if let Some(default) = parameter.child_by_field_name("value") {
                signature.add_text("=");
                signature.add(default, text);
                self.uses.add(default, How::Value);
            }
        }
        let annotations = parameters.iter().map(|parameter| parameter.child_by_field_name("type"));
        let others = ["return_type", "type_parameters"].map(|field| def.child_by_field_name(field));
        for annotation in annotations.chain(others) {
            notes.add_text(":");
            if let Some(annotation) = annotation {
                notes.add(annotation, text);
                types.add_type(annotation);
            }
        }
        self.skeleton.add_hash(notes.0 ^ signature.0);
        notes.add_hash(signature.0);

        let (body, mut code) = (def.child_by_field_name("body")?, signature);
        for (place, statement) in children(body).into_iter().enumerate() {
            match (is_string(statement), place) {
                (true, 0) => notes.add(statement, text),
                (true, _) => {}
                (false, _) => code.add(statement, text),
            }
        }
        let decorators = self.add_decorators(decorators);
        let is_described = !decorators.iter().all(|name| is_plain_decorator(name));
        let is_hook = own_name.starts_with("pytest_");
        let is_special = own_name.starts_with("__") && own_name.ends_with("__");
        self.hash.add_text(own_name);
        // The body of a coroutine or a generator does not start with the call.
        self.hash
            .add_hash(u64::from(text_of(def, text).starts_with("async")) + 2 * u64::from(is_generator(body, text)));
        if class.is_empty() || is_special {
            self.hash.add_hash(signature.0);
        }
        if is_described {
            self.hash.add_hash(notes.0);
        }
        if is_hook {
            self.hash.add_hash(code.0);
        }
        if class.is_empty() || is_special {
            self.notes.add_hash(notes.0);
        }

        let mut uses = UseFinder::new(text);
        uses.add_body_of(def);
        let writes = writes::of_function(def, !class.is_empty(), text);
        // Python calls these only for as long as they have stored no answer.
        let is_fallback = matches!(own_name, "__missing__" | "__getattr__" | "__get__");
        let is_cached = (is_fallback && writes.fills) || decorators.iter().any(|name| suggests_a_cache(name));
        self.module.functions.push(Function {
            name: qualified(class, own_name),
            lines: lines_of(whole).into_inner(),
            statement: self.module.statements.len(),
            code: code.0,
            signature: signature.0,
            notes: notes.0,
            uses: uses.finish(),
            outer_uses: text_of(def, text)
                .matches("def ")
                .nth(1)
                .map(|_| UseFinder::without_inner_functions(def, text)),
            writes,
            types: types.finish().names.into_iter().map(|(name, _)| name).collect(),
            is_described,
            is_property: decorators.iter().any(|name| name.ends_with("property") || name.ends_with(".setter")),
            is_cached,
        });
        Some(())
    }

    /// `own_objects` are the names of the functions, classes and containers that the file has made so far.
    fn finish(self, node: Node<'tree>, own_objects: &mut HashSet<String>) -> Statement {
        let Self { text, skeleton, mut statement, hash, notes, uses, .. } = self;
        skeleton.add_hash(hash.0);
        (statement.lines, statement.hash, statement.notes) = (lines_of(node).into_inner(), hash.0, notes.0);
        statement.kind = match node.child_by_field_name("definition").unwrap_or(node).kind() {
            "function_definition" => Kind::Function,
            "class_definition" => Kind::Class,
            "if_statement" if is_unreached(node, text) => Kind::Unreached,
            _ => Kind::Other,
        };
        statement.uses = uses.finish();
        let Statement { binds, uses: Uses { imports, strings, .. }, writes, kind, .. } = &mut statement;
        binds.extend(bound_names(node, text).into_iter().map(str::to_owned));
        if *kind != Kind::Class {
            binds.extend(imports.iter().map(|import| import.bound().to_owned()));
        }
        let value = node.named_child(0).and_then(|assignment| assignment.child_by_field_name("right"));
        let is_extension = node.named_child(0).is_some_and(|it| it.kind() == "augmented_assignment");
        if matches!(kind, Kind::Function | Kind::Class) || (value.is_some_and(writes::is_display) && !is_extension) {
            own_objects.extend(binds.iter().cloned());
        } else if is_extension && value.is_some_and(writes::is_display) {
            // `+=` alters a list in place, wherever that came from.
            writes.globals.extend(binds.iter().cloned());
        }
        let own = writes
            .globals
            .extract_if(.., |name| own_objects.contains(first_name(name).0) && name.matches('.').count() < 2);
        binds.extend(own.map(|name| first_name(&name).0.to_owned()));
        binds.sort_unstable();
        binds.dedup();
        writes.is_unknown |= binds.iter().any(|name| is_looked_up(name));
        if binds.iter().any(|name| name == "pytest_plugins") {
            imports.extend(strings.iter().map(|module| Import { module: module.clone(), ..Import::default() }));
        }
        statement
    }
}

pub(in super::super) fn is_plain_decorator(name: &str) -> bool {
    PLAIN_DECORATORS.contains(&last_name(name)) || name.contains("mark.")
}

fn is_looked_up(name: &str) -> bool {
    name.starts_with("pytest_") || LOOKED_UP.contains(&name)
}

fn qualified(class: &str, name: &str) -> String {
    if class.is_empty() { name.to_owned() } else { format!("{class}.{name}") }
}

fn is_unreached(statement: Node<'_>, text: &str) -> bool {
    let condition = statement.child_by_field_name("condition").map_or("", |condition| text_of(condition, text));
    let is_for_scripts = condition.replace([' ', '"', '\''], "") == "__name__==__main__";
    let is_for_checkers = last_name(condition) == "TYPE_CHECKING" && !condition.contains(' ');
    (is_for_scripts || is_for_checkers) && statement.child_by_field_name("alternative").is_none()
}

fn is_generator(body: Node<'_>, text: &str) -> bool {
    let mut waiting = Vec::from_iter(text_of(body, text).contains("yield").then_some(body));
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "yield" => return true,
            "function_definition" | "lambda" => {}
            _ => waiting.extend(children(node)),
        }
    }
    false
}
