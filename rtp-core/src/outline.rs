//! The compact summary of one source file: its definitions, imports and the names that it uses.
//!
//! An outline depends on the file's text alone, so it can be cached by content hash. It is a few
//! flat arrays, because loading many small allocations would cost as much as scanning again.

use serde::{Deserialize, Serialize};

/// An index into [`Outline::name`].
pub(crate) type NameId = u32;
/// An index into [`Outline::definitions`].
pub(crate) type DefinitionId = u32;

/// The definition that stands for the whole file.
pub(crate) const MODULE: DefinitionId = 0;

/// What a [`Definition`](crate::Definition) defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DefinitionKind {
    /// A whole file.
    Module,
    /// A class.
    Class,
    /// A function or method.
    Function,
    /// A module's constant or a class's attribute.
    Variable,
}

/// Whole lines of a file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    pub first_line: u32,
    pub last_line: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: NameId,
    pub kind: DefinitionKind,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Use {
    pub name: NameId,
    /// The outermost function around the use, or else the innermost definition.
    pub owner: DefinitionId,
    pub via: Via,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Import {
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
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Fact {
    pub about: DefinitionId,
    pub role: Role,
    pub name: NameId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outline {
    /// Every name, sorted and run together.
    pub names: String,
    pub name_ends: Vec<u32>,
    /// A Bloom filter of the names. Most files that are asked about a name have not heard of it.
    pub name_filter: Vec<u64>,
    /// In source order, parents first, beginning with [`MODULE`].
    pub definitions: Vec<Entry>,
    /// Sorted, without repeats.
    pub uses: Vec<Use>,
    pub imports: Vec<Import>,
    /// Sorted by the definition that they are about.
    pub facts: Vec<Fact>,
    /// The docstrings that hold examples.
    pub doctests: Vec<(DefinitionId, Span)>,
    /// Why the file has no definitions, if it was past a limit.
    pub skipped: Option<String>,
}

impl Outline {
    /// The outline of a file that is not code.
    pub fn plain(text: &str) -> Self {
        let last_line = text.lines().count().max(1) as u32;
        let span = Span { first_line: 1, last_line, start: 0, end: text.len() as u32 };
        let module = Entry { name: 0, kind: DefinitionKind::Module, parent: MODULE, span };
        Self { name_ends: vec![0], definitions: vec![module], ..Self::default() }
    }

    fn name_range(&self, id: NameId) -> std::ops::Range<usize> {
        let start = id.checked_sub(1).map_or(0, |before| self.name_ends[before as usize]);
        start as usize..self.name_ends[id as usize] as usize
    }

    pub fn name(&self, id: NameId) -> &str {
        &self.names[self.name_range(id)]
    }

    /// Which word of the filter a name is in, and its bits there.
    fn filter_bits(&self, name: &str) -> (usize, u64) {
        let hash = crate::text::hash(name);
        let word = ((hash >> 32) * self.name_filter.len() as u64) >> 32;
        (word as usize, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
    }

    /// Replaces the names with `sorted`.
    pub fn set_names<'a>(&mut self, sorted: impl ExactSizeIterator<Item = &'a str>) {
        self.name_filter = vec![0; sorted.len().div_ceil(4)];
        self.name_ends = Vec::with_capacity(sorted.len());
        for name in sorted {
            let (word, bits) = self.filter_bits(name);
            self.name_filter[word] |= bits;
            self.names.push_str(name);
            self.name_ends.push(self.names.len() as u32);
        }
    }

    pub fn find_name(&self, name: &str) -> Option<NameId> {
        let (word, bits) = self.filter_bits(name);
        if self.name_filter.get(word)? & bits != bits {
            return None;
        }
        let (mut low, mut high) = (0, self.name_ends.len() as u32);
        while low < high {
            let middle = low + (high - low) / 2;
            // Most names differ within a few bytes, sooner than a call to `memcmp` returns.
            match self.names.as_bytes()[self.name_range(middle)].iter().cmp(name.as_bytes()) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(middle),
            }
        }
        None
    }

    pub fn uses_of(&self, name: NameId) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|found| found.name < name)..];
        &rest[..rest.partition_point(|found| found.name == name)]
    }

    pub fn facts(&self, about: DefinitionId, role: Role) -> impl Iterator<Item = &str> {
        self.facts[self.facts.partition_point(|fact| fact.about < about)..]
            .iter()
            .take_while(move |fact| fact.about == about)
            .filter(move |fact| fact.role == role)
            .map(|fact| self.name(fact.name))
    }

    /// The definitions directly inside `parent`.
    pub fn children(&self, parent: DefinitionId) -> impl Iterator<Item = (DefinitionId, &Entry)> {
        (parent + 1..)
            .zip(&self.definitions[parent as usize + 1..])
            .take_while(move |(_, entry)| entry.parent >= parent)
            .filter(move |(_, entry)| entry.parent == parent)
    }
}
