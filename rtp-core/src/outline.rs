//! The compact summary of one source file: its definitions, imports and the names that it uses.
//!
//! An outline depends on the file's text alone, so it can be cached by content hash. It is a few
//! flat arrays, because loading many small allocations would cost as much as scanning again.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// An index into [`Outline::name`].
pub(crate) type NameId = u32;
/// An index into [`Outline::definitions`].
pub(crate) type DefinitionId = u32;

/// The definition that stands for the whole file.
pub(crate) const MODULE: DefinitionId = 0;

/// How deep definitions may be nested. It is twice the indentation that CPython accepts.
pub(crate) const MAX_NESTING: usize = 200;

/// What a [`Definition`](crate::Definition) defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DefinitionKind {
    /// A whole file.
    Module,
    /// A class, or anything else whose members are used through a receiver, such as an `impl`.
    Class,
    /// A function or method.
    Function,
    /// A module's constant or a class's attribute.
    Variable,
    /// A group inside a file whose members are used by their own names, such as a `mod` or a `describe`.
    Namespace,
}

/// What a [`Definition`](crate::Definition) is for, where its outline can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DefinitionRole {
    /// A test. Python's outlines do not use this role, because pytest's settings decide what a test is.
    Test,
    /// Code that the test framework runs before or after each test beside it.
    SetUp,
    /// Code that only tests use, with everything inside it.
    TestSupport,
    /// A member that runs whenever its class is instantiated.
    Constructor,
    /// A member that the language uses without its name being written, such as an operator.
    Implicit,
    /// A member that shares its name with a common one of the built-in types, such as `append`.
    NamedLikeBuiltIn,
    /// A class that only adds members to a type of the same name, which may be defined in another file, such as an `impl`.
    Extension,
}

/// Whole lines of a file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    pub first_line: u32,
    pub last_line: u32,
    pub start: u32,
    pub end: u32,
}

/// A statement of several lines. If it opens a block, its own lines end with the header.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LongStatement {
    pub first_line: u32,
    pub last_header_line: u32,
    pub last_line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: NameId,
    pub kind: DefinitionKind,
    pub role: Option<DefinitionRole>,
    pub parent: DefinitionId,
    pub span: Span,
}

/// How a name is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Via {
    Bare,
    /// `f(name=...)`
    Keyword,
    /// `f().name`
    Expression,
    /// `qualifier.name`
    Name(NameId),
    /// `self.name`: the qualifier is the object or class that the method around the use belongs to.
    Own(NameId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Use {
    pub name: NameId,
    /// The outermost function around the use, or else the innermost definition.
    pub owner: DefinitionId,
    pub via: Via,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ImportEntry {
    /// As written, with the dots of a relative import.
    pub module: NameId,
    /// What is taken from the module (`*` for everything), if not the module itself.
    pub member: Option<NameId>,
    /// The name that it gets here.
    pub binding: NameId,
    pub at_top_level: bool,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// A parameter without a default, or a fixture asked for by a string.
    Requests,
    /// A parameter that a `parametrize` mark fills.
    Parametrizes,
    /// A base class, as a dotted name.
    Extends,
    /// The dotted name that a variable is set to.
    Aliases,
    /// The name of the fixture that a function provides.
    Provides,
    /// Likewise, for a fixture that applies without being asked for.
    ProvidesAlways,
    /// A module named in `pytest_plugins`.
    LoadsPlugin,
    /// A name in a module's `__all__`. `*` stands for names that cannot be told without running it.
    Exports,
    /// A class's metaclass, as a dotted name.
    Metaclass,
    /// The name of a method that is marked as abstract.
    Abstract,
    /// The name of a function that a decorator turns into a property.
    Property,
    /// The names, joined by `::`, of a test that a macro makes from this definition.
    Makes,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub about: DefinitionId,
    pub role: Role,
    pub name: NameId,
}

/// The facts about one source file, from [`OutlineBuilder`](crate::OutlineBuilder).
/// They are read through [`SourceFile`](crate::SourceFile).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// Every name, sorted and run together.
    pub(crate) names: String,
    pub(crate) name_ends: Vec<u32>,
    /// A hash table of the names, half full, with linear probing. A slot holds a name's id plus one, or zero.
    pub(crate) name_slots: Vec<u32>,
    /// In source order, parents first, beginning with [`MODULE`].
    pub(crate) definitions: Vec<Entry>,
    /// Sorted, without repeats.
    pub(crate) uses: Vec<Use>,
    pub(crate) imports: Vec<ImportEntry>,
    /// Sorted by the definition that they are about.
    pub(crate) facts: Vec<Fact>,
    /// The docstrings that hold examples.
    pub(crate) doctests: Vec<(DefinitionId, Span)>,
    /// What begins a comment, if it is not `#`.
    pub(crate) line_comment: Option<String>,
    /// Sorted bytes of the text. Python marks neither, and scans the lines around an edit instead.
    pub(crate) comments: Vec<Range<usize>>,
    pub(crate) strings: Vec<Range<usize>>,
    /// Sorted by their first lines, the outer ones first. Python scans for these too.
    pub(crate) long_statements: Vec<LongStatement>,
    /// The line and a description of the first place that the parser could not read.
    pub(crate) parse_error: Option<(u32, String)>,
    /// Why the file has no definitions, if it was past a limit.
    pub(crate) skipped: Option<String>,
}

impl Outline {
    /// The outline of a file that is not code.
    pub(crate) fn plain(text: &str) -> Self {
        let last_line = text.lines().count().max(1) as u32;
        let span = Span { first_line: 1, last_line, start: 0, end: text.len() as u32 };
        let module = Entry { name: 0, kind: DefinitionKind::Module, role: None, parent: MODULE, span };
        Self {
            names: String::new(),
            name_ends: vec![0],
            name_slots: Vec::new(),
            definitions: vec![module],
            uses: Vec::new(),
            imports: Vec::new(),
            facts: Vec::new(),
            doctests: Vec::new(),
            line_comment: None,
            comments: Vec::new(),
            strings: Vec::new(),
            long_statements: Vec::new(),
            parse_error: None,
            skipped: None,
        }
    }

    /// The outline of a file that is past [`MAX_NESTING`].
    pub(crate) fn nested_too_deep(text: &str) -> Self {
        let skipped = Some(format!("skipped: definitions are nested deeper than the limit of {MAX_NESTING}"));
        Self { skipped, ..Self::plain(text) }
    }

    /// Completes an outline whose ids are those in `names`. The names are sorted, so that moving code does
    /// not reorder what it uses, and everything that points at them is renumbered.
    pub(crate) fn finish(mut self, mut names: Vec<(&str, NameId)>) -> Self {
        names.sort_unstable();
        let mut renumbered = vec![0; names.len()];
        for (position, (_, id)) in (0..).zip(&names) {
            renumbered[*id as usize] = position;
        }
        self.set_names(names.iter().map(|(name, _)| *name));
        let renumber = |id: &mut NameId| *id = renumbered[*id as usize];
        self.definitions.iter_mut().for_each(|entry| renumber(&mut entry.name));
        self.facts.iter_mut().for_each(|fact| renumber(&mut fact.name));
        for import in &mut self.imports {
            [&mut import.module, &mut import.binding].into_iter().chain(&mut import.member).for_each(renumber);
        }
        for found in &mut self.uses {
            renumber(&mut found.name);
            if let Via::Name(qualifier) | Via::Own(qualifier) = &mut found.via {
                renumber(qualifier);
            }
        }
        self.uses.sort_unstable();
        self.uses.dedup();
        self.uses.shrink_to_fit();
        self.facts.sort_by_key(|fact| fact.about);
        self
    }

    fn name_range(&self, id: NameId) -> Range<usize> {
        let start = id.checked_sub(1).map_or(0, |before| self.name_ends[before as usize]);
        start as usize..self.name_ends[id as usize] as usize
    }

    pub(crate) fn name(&self, id: NameId) -> &str {
        &self.names[self.name_range(id)]
    }

    /// Every slot, in the order in which `name` tries them.
    fn probes(&self, name: &str) -> impl Iterator<Item = usize> + use<> {
        let size = self.name_slots.len();
        let first = (((crate::text::hash(name) >> 32) * size as u64) >> 32) as usize;
        (first..size).chain(0..first)
    }

    /// Replaces the names with `sorted`.
    fn set_names<'a>(&mut self, sorted: impl ExactSizeIterator<Item = &'a str>) {
        self.name_slots = vec![0; 2 * sorted.len()];
        self.name_ends = Vec::with_capacity(sorted.len());
        for name in sorted {
            self.names.push_str(name);
            self.name_ends.push(self.names.len() as u32);
            if let Some(free) = self.probes(name).find(|&slot| self.name_slots[slot] == 0) {
                self.name_slots[free] = self.name_ends.len() as u32;
            }
        }
    }

    pub(crate) fn find_name(&self, name: &str) -> Option<NameId> {
        let mut ids = self.probes(name).map_while(|slot| self.name_slots[slot].checked_sub(1));
        ids.find(|&id| self.names.as_bytes()[self.name_range(id)] == *name.as_bytes())
    }

    pub(crate) fn uses_of(&self, name: NameId) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|found| found.name < name)..];
        &rest[..rest.iter().take_while(|found| found.name == name).count()]
    }

    pub(crate) fn facts(&self, about: DefinitionId, role: Role) -> impl Iterator<Item = &str> {
        self.facts[self.facts.partition_point(|fact| fact.about < about)..]
            .iter()
            .take_while(move |fact| fact.about == about)
            .filter(move |fact| fact.role == role)
            .map(|fact| self.name(fact.name))
    }

    /// The innermost definition around `line`, which is [`MODULE`] if there is no other.
    pub(crate) fn definition_at(&self, line: u32) -> (DefinitionId, &Entry) {
        let entries = &self.definitions;
        let mut id = entries.partition_point(|entry| entry.span.first_line <= line).saturating_sub(1);
        while id != MODULE as usize && entries[id].span.last_line < line {
            id = entries[id].parent as usize;
        }
        (id as DefinitionId, &entries[id])
    }

    /// The definitions directly inside `parent`.
    pub(crate) fn children(&self, parent: DefinitionId) -> impl Iterator<Item = (DefinitionId, &Entry)> {
        (parent + 1..)
            .zip(&self.definitions[parent as usize + 1..])
            .take_while(move |(_, entry)| entry.parent >= parent)
            .filter(move |(_, entry)| entry.parent == parent)
    }
}
