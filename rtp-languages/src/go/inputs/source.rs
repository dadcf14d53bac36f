//! The declarations of one Go file: for each a hash, what it uses, and where a flag can tell that it ran.

use std::ops::Range;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use super::hooks;
use super::reader::{Reader, text_of};
use crate::go::{is_test_file, parse};
use crate::inputs::disk::hash_of;
use crate::syntax::children;

/// An index into a file's [words](Source::words).
pub(super) type Word = u32;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Source {
    pub words: Vec<String>,
    /// Each with the name that it is given, which may be none.
    pub imports: Vec<(String, String)>,
    pub declarations: Vec<Declaration>,
    /// Those that are always needed come first.
    pub probes: Vec<Probe>,
    /// The calls of the recorder: bytes of the file, and what replaces them.
    pub hooks: Vec<(Range<usize>, String)>,
    pub package_end: usize,
    /// A hash of the comments that alter how the whole file is compiled.
    pub directives: u64,
    /// Whether it uses `//go:linkname`, which names what no import shows.
    pub has_links: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Also a method, named `Type.Method`, and a literal in the value of a variable, named as in `table.func1`.
    Function,
    /// One that is written in assembly.
    Bodiless,
    Variable,
    /// A variable with the content of files.
    Embedded,
    Constant,
    Type,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Declaration {
    pub kind: Kind,
    pub names: Vec<String>,
    /// What counts for code that names it. Of a function that is only the signature.
    pub head: Part,
    /// What counts once it has run.
    pub body: Part,
    pub lines: Range<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Part {
    pub hash: u64,
    /// In the order of the source.
    pub steps: Vec<Step>,
    /// Whether it uses something that shows line numbers, methods that nothing names, or what the compiler made of
    /// other code.
    pub sees_everything: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Step {
    /// A statement begins.
    Next,
    Uses(Place),
    /// It follows the arguments of a call.
    Calls(Place),
    /// It follows a statement or call that may store something there, with whether that is an item under a key.
    Fills(Place, bool),
    /// It follows a statement that gives a local name a value.
    Binds(Word),
    /// These two stand around what decides a branch.
    Asks,
    HasAsked,
    /// These two stand around code that runs once for many callers.
    Once,
    EndOfOnce,
    /// These two stand around a `go` statement.
    Starts,
    HasStarted,
    /// A struct has this field, with whether it holds a function. An embedded one has no name.
    Declares(Option<Word>, bool),
    /// An interface has this method.
    Demands(Word),
}

/// What an expression names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Place {
    Global(Word),
    /// The function declares this name. Outside the block where it does, the name may still be the package's.
    Local(Word),
    /// The same, used inside a function literal, which may outlive the call.
    Captured(Word),
    /// A member of a name that is not local, which may be that of a package.
    Qualified(Word, Word),
    Member(Word),
}

/// A place for a flag, and the lines that run once it is set.
#[derive(Serialize, Deserialize)]
pub(super) struct Probe {
    pub at: usize,
    pub declaration: usize,
    /// Whether it is set even where no lines are recorded.
    pub is_needed: bool,
    pub sees_everything: bool,
    pub lines: Vec<u32>,
}

impl Declaration {
    pub fn name(&self) -> &str {
        self.names.first().map_or("_", String::as_str)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.kind, Kind::Variable | Kind::Embedded)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.head.steps.iter().chain(&self.body.steps).copied()
    }
}

impl Source {
    /// `None` if the grammar cannot read it. `path` is how the ids of its tests begin.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let tree = parse(text).filter(|tree| !tree.root_node().has_error())?;
        let mut file = File { text, words: IndexSet::new(), source: Self::default(), directives: Vec::new() };
        let root = tree.root_node();
        for node in root.named_children(&mut root.walk()) {
            match node.kind() {
                "comment" => file.comment(node),
                "package_clause" => file.source.package_end = node.end_byte(),
                "import_declaration" => specs(node).into_iter().for_each(|spec| file.import(spec)),
                "function_declaration" | "method_declaration" => {
                    file.function(node);
                    if is_test_file(path) {
                        file.source.hooks.extend(hooks::of_function(node, path, text));
                    }
                }
                "const_declaration" => file.constants(node),
                "var_declaration" | "type_declaration" => file.variables_or_types(node),
                _ => return None,
            }
        }
        let File { mut source, words, .. } = file;
        source.words = words.into_iter().map(str::to_owned).collect();
        source.probes.sort_by_key(|probe| !probe.is_needed);
        Some(source)
    }

    pub fn word(&self, word: Word) -> &str {
        &self.words[word as usize]
    }
}

/// A file while it is read.
pub(super) struct File<'a> {
    pub text: &'a str,
    pub words: IndexSet<&'a str>,
    pub source: Source,
    /// The `//go:` comments since the last declaration.
    directives: Vec<&'a str>,
}

impl<'a> File<'a> {
    fn comment(&mut self, node: Node<'_>) {
        let comment = text_of(node, self.text).trim_end();
        let sets_the_language = comment.starts_with("//go:build") && comment.contains("go1.");
        self.source.has_links |= comment.starts_with("//go:linkname");
        if sets_the_language || comment.starts_with("//go:debug") {
            self.source.directives = hash_of(&(self.source.directives, comment));
        } else if comment.starts_with("//go:") && !comment.starts_with("//go:build") && !comment.starts_with("//go:gen")
        {
            self.directives.push(comment);
        }
    }

    fn import(&mut self, spec: Node<'_>) {
        let field = |name| spec.child_by_field_name(name).map_or("", |node| text_of(node, self.text));
        self.source.imports.push((field("name").to_owned(), field("path").trim_matches(['"', '`']).to_owned()));
    }

    fn names_of(&self, node: Node<'_>) -> Vec<String> {
        let mut cursor = node.walk();
        let names = node.children_by_field_name("name", &mut cursor).filter(Node::is_named);
        names.map(|name| text_of(name, self.text).to_owned()).collect()
    }

    fn add(&mut self, kind: Kind, names: Vec<String>, node: Node<'_>, mut head: Part, body: Part) {
        head.hash = hash_of(&(head.hash, std::mem::take(&mut self.directives)));
        let lines = node.start_position().row as u32 + 1..node.end_position().row as u32 + 2;
        self.source.declarations.push(Declaration { kind, names, head, body, lines });
    }

    fn function(&mut self, node: Node<'a>) {
        let mut names = self.names_of(node);
        let receiver = node.child_by_field_name("receiver").and_then(|list| children(list).first().copied());
        if let Some(declared) = receiver.and_then(|it| it.child_by_field_name("type")) {
            let inward = |node: &Node<'a>| children(*node).first().copied();
            let owner = std::iter::successors(Some(declared), inward).last().unwrap_or(declared);
            names.iter_mut().for_each(|name| *name = format!("{}.{name}", text_of(owner, self.text)));
        }
        self.add_function(names, node);
    }

    fn add_function(&mut self, names: Vec<String>, node: Node<'a>) {
        let is_example = names.first().is_some_and(|name| name.starts_with("Example"));
        let (head, body) = Reader::new(self).function(node, is_example);
        let kind = if node.child_by_field_name("body").is_some() { Kind::Function } else { Kind::Bodiless };
        self.add(kind, names, node, head, body);
    }

    /// One without a value repeats the last that had one.
    fn constants(&mut self, declaration: Node<'a>) {
        let mut repeated = None;
        for (iota, spec) in specs(declaration).into_iter().enumerate() {
            repeated = spec.child_by_field_name("value").map(|_| spec).or(repeated);
            let parts = ["type", "value"].map(|field| repeated.and_then(|it| it.child_by_field_name(field)));
            let (mut head, _) = Reader::new(self).outside_functions(parts.into_iter().flatten());
            let counts = repeated.is_some_and(|it| text_of(it, self.text).contains("iota"));
            head.hash = hash_of(&(head.hash, counts.then_some(iota), self.names_of(spec)));
            self.add(Kind::Constant, self.names_of(spec), spec, head, Part::default());
        }
    }

    fn variables_or_types(&mut self, declaration: Node<'a>) {
        let list = children(declaration).into_iter().find(|it| it.kind() == "var_spec_list").unwrap_or(declaration);
        for spec in list.named_children(&mut list.walk()) {
            if spec.kind() == "comment" {
                self.comment(spec);
                continue;
            }
            let kind = match spec.kind() {
                "var_spec" if self.directives.iter().any(|it| it.starts_with("//go:embed")) => Kind::Embedded,
                "var_spec" => Kind::Variable,
                _ => Kind::Type,
            };
            let (names, (head, literals)) = (self.names_of(spec), Reader::new(self).outside_functions([spec]));
            let owner = names.first().cloned().unwrap_or_default();
            self.add(kind, names, spec, head, Part::default());
            for (number, literal) in literals.into_iter().enumerate() {
                self.add_function(vec![format!("{owner}.func{}", number + 1)], literal);
            }
        }
    }
}

/// The parts of a declaration that may have one or a list of them.
fn specs(declaration: Node<'_>) -> Vec<Node<'_>> {
    match &children(declaration)[..] {
        [list] if list.kind().ends_with("_list") => children(*list),
        specs => specs.to_vec(),
    }
}
