//! Builds a file's [`Outline`] from its logical lines.

use rustc_hash::FxHashMap;

use super::decorators::{fixture, keyword_argument, marks, method_kind};
use super::scanner::{Kind, Line, Scanner, is_keyword};
use crate::outline::{
    DefinitionId, DefinitionKind, DefinitionRole, Entry, Fact, ImportEntry, MAX_NESTING, MODULE, NameId, Outline, Role,
    Span, Use, Via,
};

/// Methods of the built-in types. On an unknown receiver they are seldom the project's own.
const BUILT_IN_METHODS: [&str; 24] = [
    "add",
    "append",
    "clear",
    "close",
    "copy",
    "decode",
    "encode",
    "extend",
    "format",
    "get",
    "index",
    "items",
    "join",
    "keys",
    "pop",
    "read",
    "remove",
    "replace",
    "setdefault",
    "split",
    "strip",
    "update",
    "values",
    "write",
];

/// How far into a statement its targets are looked for. Each target repeats the uses of the value.
const MAX_TARGET_TOKENS: usize = 256;

pub(super) fn outline(text: &str) -> Outline {
    let mut builder = Builder {
        outline: Outline::plain(text),
        names: FxHashMap::default(),
        open: Vec::new(),
        previous: Span::default(),
        expects_docstring: true,
        decorators: None,
    };
    builder.intern("");
    let mut scanner = Scanner::new(text);
    while let Some(line) = scanner.next_line() {
        builder.statement(&line);
        if builder.open.len() > MAX_NESTING {
            return Outline::nested_too_deep(text);
        }
    }
    builder.close(0);
    builder.outline.finish(builder.names.into_iter().collect())
}

struct Open {
    id: DefinitionId,
    indent: u32,
    /// The outermost function that this definition is, or is in.
    function: Option<DefinitionId>,
}

struct Builder<'s> {
    outline: Outline,
    names: FxHashMap<&'s str, NameId>,
    open: Vec<Open>,
    previous: Span,
    expects_docstring: bool,
    decorators: Option<Decorators<'s>>,
}

/// The decorators that wait for their definition.
struct Decorators<'s> {
    span: Span,
    /// Where their uses start, so that these can be handed to the definition.
    first_use: usize,
    /// An empty name stands for the name of the function.
    facts: Vec<(Role, &'s str)>,
}

fn role_of_member(name: &str) -> Option<DefinitionRole> {
    match name {
        "__init__" | "__new__" | "__post_init__" => Some(DefinitionRole::Constructor),
        _ if name.starts_with("__") && name.ends_with("__") => Some(DefinitionRole::Implicit),
        _ if BUILT_IN_METHODS.contains(&name) => Some(DefinitionRole::NamedLikeBuiltIn),
        _ => None,
    }
}

impl<'s> Builder<'s> {
    fn intern(&mut self, name: &'s str) -> NameId {
        let next = self.names.len() as NameId;
        *self.names.entry(name).or_insert(next)
    }

    fn fact(&mut self, about: DefinitionId, role: Role, name: &'s str) {
        let name = self.intern(name);
        self.outline.facts.push(Fact { about, role, name });
    }

    fn parent(&self) -> DefinitionId {
        self.open.last().map_or(MODULE, |open| open.id)
    }

    fn function(&self) -> Option<DefinitionId> {
        self.open.last().and_then(|open| open.function)
    }

    fn close(&mut self, indent: u32) {
        while let Some(open) = self.open.pop_if(|open| open.indent >= indent) {
            let span = &mut self.outline.definitions[open.id as usize].span;
            (span.last_line, span.end) = (self.previous.last_line, self.previous.end);
            self.expects_docstring = false;
        }
    }

    fn statement(&mut self, line: &Line<'s, '_>) {
        self.close(line.indent);
        self.previous = line.span;
        let expects_docstring = std::mem::take(&mut self.expects_docstring);
        let owner = self.function().unwrap_or(self.parent());
        if line.is(0, b'@') {
            return self.decorator(line, owner);
        }
        if self.open.is_empty() && line.text(0) == "__all__" {
            self.exports(line);
        }
        let decorators = self.decorators.take();
        let keyword = usize::from(line.text(0) == "async");
        match line.text(keyword) {
            "def" => self.definition(line, keyword + 1, DefinitionKind::Function, decorators),
            "class" => self.definition(line, keyword + 1, DefinitionKind::Class, decorators),
            "import" | "from" => self.imports(line, 0),
            "lazy" if matches!(line.text(1), "import" | "from") => self.imports(line, 1),
            _ if line.is_docstring() => {
                if expects_docstring && self.function().is_none_or(|id| id == self.parent()) && has_examples(line) {
                    self.outline.doctests.push((self.parent(), line.span));
                }
            }
            _ => match self.function().is_none().then(|| assignment(line)).flatten() {
                Some((names, value)) => names.into_iter().for_each(|name| self.variable(line, name, value)),
                None => self.uses(line, 0, owner),
            },
        }
    }

    fn add(&mut self, name: &'s str, kind: DefinitionKind, span: Span) -> DefinitionId {
        let role = if self.open.is_empty() { None } else { role_of_member(name) };
        let entry = Entry { name: self.intern(name), kind, role, parent: self.parent(), span };
        self.outline.definitions.push(entry);
        self.outline.definitions.len() as DefinitionId - 1
    }

    fn definition(&mut self, line: &Line<'s, '_>, at: usize, kind: DefinitionKind, decorators: Option<Decorators<'s>>) {
        let Some(name) = line.name(at) else { return };
        let id = self.add(name, kind, decorators.as_ref().map_or(line.span, |decorators| decorators.span));
        let owner = self.function().unwrap_or(id);
        if let Some(decorators) = decorators {
            self.outline.uses[decorators.first_use..].iter_mut().for_each(|found| found.owner = owner);
            for (role, subject) in decorators.facts {
                self.fact(id, role, if subject.is_empty() { name } else { subject });
            }
        }
        // Type parameters may stand between the name and its parenthesis.
        let mut outside = (at + 1..line.tokens.len()).filter(|&at| line.tokens[at].depth == 0);
        if let Some(open) = outside.find(|&at| line.is(at, b'(') || line.is(at, b':')).filter(|&at| line.is(at, b'(')) {
            if kind == DefinitionKind::Class
                && let Some((metaclass, _)) = keyword_argument(line, open, "metaclass").and_then(|at| line.dotted(at))
            {
                self.fact(id, Role::Metaclass, metaclass);
            }
            for argument in line.arguments(open) {
                let Some((text, _)) = line.dotted(argument).filter(|_| !has_value(line, argument)) else { continue };
                if kind == DefinitionKind::Class {
                    self.fact(id, Role::Extends, text);
                } else if !matches!(text, "self" | "cls") {
                    self.fact(id, Role::Requests, text);
                }
            }
        }
        self.uses(line, at + 1, owner);
        let function = self.function().or((kind == DefinitionKind::Function).then_some(id));
        self.open.push(Open { id, indent: line.indent, function });
        self.expects_docstring = true;
    }

    fn variable(&mut self, line: &Line<'s, '_>, name: &'s str, value: usize) {
        let id = self.add(name, DefinitionKind::Variable, line.span);
        if let Some((target, _)) = line.dotted(value).filter(|&(_, end)| line.is(1, b'=') && end == line.tokens.len()) {
            self.fact(id, Role::Aliases, target);
        }
        if name == "pytest_plugins" {
            for plugin in (0..line.tokens.len()).filter_map(|at| line.string(at)) {
                self.fact(MODULE, Role::LoadsPlugin, plugin);
            }
        } else if name == "pytestmark" {
            for (role, subject) in marks(line) {
                self.fact(self.parent(), role, subject);
            }
        }
        self.uses(line, value, id);
    }

    /// Notes what a statement such as `__all__ = [...]`, `__all__ += [...]` or `__all__.append(...)` lists.
    fn exports(&mut self, line: &Line<'s, '_>) {
        for at in 1..line.tokens.len() {
            if let Some(name) = line.string(at) {
                self.fact(MODULE, Role::Exports, name);
            } else if line.name(at).is_some_and(|name| !matches!(name, "append" | "extend" | "list" | "str")) {
                self.fact(MODULE, Role::Exports, "*");
            }
        }
    }

    fn decorator(&mut self, line: &Line<'s, '_>, owner: DefinitionId) {
        let first_use = self.outline.uses.len();
        let decorators = self.decorators.get_or_insert(Decorators { span: line.span, first_use, facts: Vec::new() });
        decorators.facts.extend(marks(line));
        decorators.facts.extend(fixture(line));
        decorators.facts.extend(method_kind(line).map(|role| (role, "")));
        self.uses(line, 1, owner);
    }

    fn uses(&mut self, line: &Line<'s, '_>, from: usize, owner: DefinitionId) {
        for at in from..line.tokens.len() {
            let Some(text) = line.name(at).filter(|text| !is_keyword(text)) else { continue };
            let via = if at > 0 && line.is(at - 1, b'.') {
                match at.checked_sub(2).and_then(|at| line.name(at)) {
                    Some(receiver @ ("self" | "cls")) => Via::Own(self.intern(receiver)),
                    Some(receiver) => Via::Name(self.intern(receiver)),
                    None => Via::Expression,
                }
            } else if line.tokens[at].depth > 0 && line.is_assignment(at + 1) {
                Via::Keyword
            } else {
                Via::Bare
            };
            let name = self.intern(text);
            self.outline.uses.push(Use { name, owner, via });
            if text == "getfixturevalue"
                && let Some(fixture) = line.string(at + 2)
            {
                self.fact(owner, Role::Requests, fixture);
            }
        }
    }

    /// `start` is the position of the statement's `import` or `from`.
    fn imports(&mut self, line: &Line<'s, '_>, start: usize) {
        let Some(keyword) = (0..line.tokens.len()).find(|&at| line.text(at) == "import") else { return };
        let from = (keyword > start + 1).then(|| line.text_through(start + 1, keyword - 1));
        let end = (keyword..line.tokens.len()).find(|&at| line.is(at, b';')).unwrap_or(line.tokens.len());
        for at in (keyword + 1..end).filter(|&at| at == keyword + 1 || line.is(at - 1, b',') || line.is(at - 1, b'(')) {
            let Some((name, after)) = line.dotted(at).or(line.is(at, b'*').then_some(("*", at + 1))) else { continue };
            let alias = line.name(after + 1).filter(|_| line.text(after) == "as");
            // `import a.b` binds `a`.
            let (module, member, binding) = match (from, alias) {
                (Some(module), _) => (module, Some(name), alias.unwrap_or(name)),
                (None, Some(alias)) => (name, None, alias),
                (None, None) => (line.text(at), None, line.text(at)),
            };
            let import = ImportEntry {
                module: self.intern(module),
                member: member.map(|member| self.intern(member)),
                binding: self.intern(binding),
                at_top_level: self.open.is_empty(),
                line: line.span.first_line,
            };
            self.outline.imports.push(import);
        }
    }
}

/// The names that a statement such as `a: T = ...`, `a = b = ...` or `(a, b) = ...` defines, and where the rest starts.
fn assignment<'s>(line: &Line<'s, '_>) -> Option<(Vec<&'s str>, usize)> {
    let name = |at| line.name(at).filter(|name| !is_keyword(name));
    if line.is(1, b':') && line.tokens.len() > 2 {
        return Some((vec![name(0)?], 2));
    }
    let opens = |at: usize| b"([".iter().any(|&bracket| line.is(at, bracket));
    let (mut names, mut defined, mut value) = (Vec::new(), 0, None);
    for at in 0..line.tokens.len().min(MAX_TARGET_TOKENS) {
        if line.tokens[at].depth == 0 && line.is_assignment(at) && at > 0 && !line.is(at - 1, b'*') {
            (defined, value) = (names.len(), Some(at + 1));
        } else if let Some(name) = name(at).filter(|_| !opens(at + 1)) {
            names.push(name);
        } else if !opens(at) && !b",*)]".iter().any(|&symbol| line.is(at, symbol)) {
            break;
        }
    }
    names.truncate(defined);
    Some((names, value?))
}

fn has_examples(line: &Line<'_, '_>) -> bool {
    line.string(0).is_some_and(|text| text.lines().any(|line| line.trim_start().starts_with(">>>")))
}

/// Whether the argument at `start` is a keyword argument, or a parameter with a default.
fn has_value(line: &Line<'_, '_>, start: usize) -> bool {
    let depth = line.tokens[start].depth;
    let rest = line.tokens[start..].iter().take_while(|token| token.depth >= depth);
    let mut own = rest.filter(|token| token.depth == depth).take_while(|token| token.kind != Kind::Symbol(b','));
    own.any(|token| token.kind == Kind::Symbol(b'='))
}
