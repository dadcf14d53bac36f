//! One Python file as the parts that a test can depend on: its functions, and the statements that run at import.
//!
//! Nothing here looks beyond the file, so the result is cached by content.

mod guards;
mod statements;
mod tokens;
mod uses;
mod writes;

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Parser};

pub(super) use statements::is_plain_decorator;
pub(super) use writes::is_mutator;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Module {
    /// In the order of the source. An import counts once for each name.
    pub statements: Vec<Statement>,
    /// The outermost functions and the methods, in the order of the source. Each includes what is nested in it.
    pub functions: Vec<Function>,
    /// A hash of all that is evaluated at import.
    pub skeleton: u64,
    /// Set for a file that cannot be parsed, such as a compiled one. Its skeleton is then the hash of its bytes.
    pub is_opaque: bool,
}

/// A statement at the top of a file, with all that is inside it but the bodies of functions.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Statement {
    pub lines: (u32, u32),
    pub kind: Kind,
    /// The names that it binds, or whose value it alters.
    pub binds: Vec<String>,
    pub hash: u64,
    /// A hash of the docstrings and annotations that describe its function or class.
    pub notes: u64,
    pub uses: Uses,
    pub writes: Writes,
    /// The dotted names of its decorators, and of the bases and the metaclasses of its classes.
    pub decorators: Vec<String>,
    pub bases: Vec<String>,
    pub metaclasses: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Import,
    Function,
    Class,
    /// The block for type checkers, or for running the file as a script.
    Unreached,
    #[default]
    Other,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Function {
    /// With its classes, as in `Cart.total`.
    pub name: String,
    pub lines: (u32, u32),
    /// The index of the statement that defines it.
    pub statement: usize,
    /// Hashes of its parameters and body, of its parameters alone, and of its docstring and annotations.
    pub code: u64,
    pub signature: u64,
    pub notes: u64,
    pub uses: Uses,
    /// If it defines functions, what it mentions outside of those.
    pub outer_uses: Option<Uses>,
    pub writes: Writes,
    /// The names in its annotations.
    pub types: Vec<String>,
    pub is_property: bool,
    /// Whether a decorator may read its docstring and annotations.
    pub is_described: bool,
    /// Whether its results may be kept, so that it is not even called again.
    pub is_cached: bool,
}

/// What a piece of code mentions.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Uses {
    /// Dotted names that begin with a global or an imported one.
    pub names: Vec<(String, How)>,
    /// The attributes that it takes of anything.
    pub attributes: Vec<(String, How)>,
    pub imports: Vec<Import>,
    /// Strings that may name a module, or something in one.
    pub strings: Vec<String>,
    pub sights: Vec<Sight>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum How {
    /// It is compared with, raised, inherited from, or only passed through.
    Look,
    Call,
    /// It is handed on, so anything about it may be looked at.
    Value,
}

/// A way in which code may see more than it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Sight {
    /// It takes attributes whose names it computes, or lists them.
    Attributes,
    /// It reads the docstring, signature or annotations of something that it was given.
    Notes,
    /// It reads those of an object's class.
    NotesOfClasses,
    /// It takes the globals of its own module.
    OwnModule,
    /// It takes a module by a name that it computes.
    AnyModule,
    /// It lists the subclasses of a class.
    Subclasses,
    /// It looks at line numbers.
    Lines,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Import {
    /// With leading dots if it is relative.
    pub module: String,
    /// What `from` takes of it, which may be `*`.
    pub name: Option<String>,
    pub alias: Option<String>,
}

/// What a piece of code may alter that outlives it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Writes {
    /// Whether it alters something that it neither made nor names as a global.
    pub is_unknown: bool,
    /// The dotted names of the globals that it alters.
    pub globals: Vec<String>,
    /// The attributes of an instance that it sets after the instance was made, and those of a class.
    pub fields: Vec<String>,
    pub class_fields: Vec<String>,
    /// The dotted names that it calls, and drops the result of.
    pub commands: Vec<String>,
    /// The dotted names, and the attributes after a dot, that its conditions ask about.
    pub tested: Vec<String>,
    /// Whether it puts anything in, and does not only take things out.
    pub fills: bool,
    /// Whether it keeps state in a closure or in a parameter's default.
    pub has_own_state: bool,
}

impl Import {
    /// The name that it binds.
    pub fn bound(&self) -> &str {
        let package = || self.module.split('.').next().unwrap_or_default();
        self.alias.as_deref().or(self.name.as_deref()).unwrap_or_else(package)
    }
}

impl Function {
    /// The name without its classes.
    pub fn own_name(&self) -> &str {
        last_name(&self.name)
    }

    pub fn is_method(&self) -> bool {
        self.name.contains('.')
    }
}

impl Module {
    /// `hash` is that of the bytes.
    pub fn parse(bytes: &[u8], hash: u64) -> Self {
        let parsed = std::str::from_utf8(bytes).ok().and_then(|text| {
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
            // The grammar takes `type(x).name = 1` for an alias of a type.
            let respelt =
                |line: &str| line.replacen("type(", "tYpe(", usize::from(line.trim_start().starts_with("type(")));
            let text = String::from_iter(text.split_inclusive('\n').map(respelt));
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
            let tree = parser.parse(&text, None).filter(|tree| !tree.root_node().has_error())?;
            statements::read(tree.root_node(), &text)
        });
        parsed.unwrap_or_else(|| Self::opaque(hash))
    }

    pub fn opaque(hash: u64) -> Self {
        Self { skeleton: hash, is_opaque: true, ..Self::default() }
    }

    /// The index of the function that holds a line.
    pub fn function_at(&self, line: u32) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.lines.1 < line);
        self.functions.get(index).filter(|function| function.lines.0 <= line).map(|_| index)
    }

    /// The indices of the statements that hold a line.
    pub fn statements_at(&self, line: u32) -> impl Iterator<Item = usize> {
        let first = self.statements.partition_point(|statement| statement.lines.1 < line);
        (first..self.statements.len()).take_while(move |&index| self.statements[index].lines.0 <= line)
    }

    /// The indices of the functions that a statement defines.
    pub fn functions_of(&self, statement: usize) -> std::ops::Range<usize> {
        let place = |statement| self.functions.partition_point(|function| function.statement < statement);
        place(statement)..place(statement + 1)
    }
}

/// The last part of a dotted name.
pub(super) fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or_default()
}

/// The first part of a dotted name, and the rest.
pub(super) fn first_name(dotted: &str) -> (&str, &str) {
    dotted.split_once('.').unwrap_or((dotted, ""))
}

/// Whether a name suggests that what it wraps or holds is computed only once.
pub(super) fn suggests_a_cache(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["cache", "memo", "lazy", "once", "reify", "singleton"].iter().any(|word| name.contains(word))
}

fn text_of<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

fn lines_of(node: Node<'_>) -> RangeInclusive<u32> {
    let (start, end) = (node.start_position(), node.end_position());
    start.row as u32 + 1..=end.row as u32 + u32::from(end.column > 0)
}

/// The node that a chain of attributes starts from, and their names.
fn attribute_chain<'a, 'tree>(mut node: Node<'tree>, text: &'a str) -> (Node<'tree>, Vec<&'a str>) {
    let mut names = Vec::new();
    while node.kind() == "attribute"
        && let (Some(object), Some(name)) = (node.child_by_field_name("object"), node.child_by_field_name("attribute"))
    {
        names.push(text_of(name, text));
        node = object;
    }
    names.reverse();
    (node, names)
}

/// The text of a name with its attributes, if the node is one.
fn dotted_name(node: Node<'_>, text: &str) -> Option<String> {
    let (start, mut names) = attribute_chain(node, text);
    names.insert(0, text_of(start, text));
    (start.kind() == "identifier").then(|| names.join("."))
}

/// The text of a string that has no escapes or fields.
fn plain_string<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    let content = node.named_child(1).filter(|_| node.kind() == "string" && node.named_child_count() == 3)?;
    (content.kind() == "string_content").then(|| text_of(content, text))
}
