//! A source file, and the definitions and references in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::outline::{DefinitionId, DefinitionKind, Entry, MODULE, Outline, Role, Span, Via};
use crate::{language, text};

/// One version of one text file. Cheap to clone.
///
/// ```
/// let file = rtp_core::SourceFile::new("cart.py", "class Cart:\n    def total(self):\n        return gross(self.\n");
/// assert_eq!(file.definition_at(3).unwrap().qualified_name(), "Cart.total");
/// assert_eq!(file.references("gross").next().unwrap().user().name(), "total");
/// ```
#[derive(Clone)]
pub struct SourceFile(Arc<Inner>);

struct Inner {
    path: Arc<str>,
    text: String,
    hash: u64,
    outline: Outline,
}

impl SourceFile {
    /// Reads the definitions in `text`. Broken source is ordinary input: what can be made out is kept.
    ///
    /// `path` is relative to the project's root, with forward slashes.
    pub fn new(path: &str, text: impl Into<String>) -> Self {
        Self::with_cache(path.into(), text::normalize(text.into().into()), |_| None)
    }

    /// Takes normalized text, and asks `cached` for the outline of its hash before scanning it.
    pub(crate) fn with_cache(path: Arc<str>, text: String, cached: impl FnOnce(u64) -> Option<Outline>) -> Self {
        let hash = text::hash(&text);
        let outline = cached(hash).unwrap_or_else(|| language::outline(&path, &text));
        Self(Arc::new(Inner { path, text, hash, outline }))
    }

    /// The path from the project's root, with forward slashes.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The text, with `\n` line ends.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// A hash of the text, the same on every machine.
    pub fn hash(&self) -> u64 {
        self.0.hash
    }

    /// Whether the file is read as Python.
    pub fn is_python(&self) -> bool {
        language::is_code(self.path())
    }

    /// The definition that stands for the whole file.
    pub fn module(&self) -> Definition {
        self.definition(MODULE)
    }

    /// Every class, function, constant and class attribute, in source order.
    pub fn definitions(&self) -> impl Iterator<Item = Definition> + '_ {
        (MODULE + 1..self.outline().definitions.len() as DefinitionId).map(|id| self.definition(id))
    }

    /// The definitions whose own name is `name`.
    pub fn definitions_named(&self, name: &str) -> impl Iterator<Item = Definition> + '_ {
        let named =
            |name| (MODULE..).zip(&self.outline().definitions).skip(1).filter(move |(_, entry)| entry.name == name);
        self.outline().find_name(name).into_iter().flat_map(named).map(|(id, _)| self.definition(id))
    }

    /// The innermost definition around `line`, which counts from 1. Decorators belong to what they decorate.
    pub fn definition_at(&self, line: u32) -> Option<Definition> {
        let entries = &self.outline().definitions;
        let mut id = entries.partition_point(|entry| entry.span.first_line <= line).saturating_sub(1);
        while id != MODULE as usize && entries[id].span.last_line < line {
            id = entries[id].parent as usize;
        }
        (id != MODULE as usize).then(|| self.definition(id as DefinitionId))
    }

    /// Whether `name` is defined, imported or used here.
    pub fn mentions(&self, name: &str) -> bool {
        self.outline().find_name(name).is_some()
    }

    /// The other names that imports here give to something called `name`.
    pub fn aliases(&self, name: &str) -> impl Iterator<Item = &str> {
        let outline = self.outline();
        let renaming =
            |id| outline.imports.iter().filter(move |import| import.member == Some(id) && import.binding != id);
        outline.find_name(name).into_iter().flat_map(renaming).map(|import| outline.name(import.binding))
    }

    /// The places that use `name`. Each kind of use is listed once for a definition, however often it occurs there.
    pub fn references(&self, name: &str) -> impl Iterator<Item = Reference<'_>> {
        let uses = self.outline().find_name(name).map_or(&[][..], |id| self.outline().uses_of(id));
        uses.iter().map(|found| Reference { file: self, owner: found.owner, via: found.via })
    }

    pub(crate) fn outline(&self) -> &Outline {
        &self.0.outline
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> Definition {
        Definition { file: self.clone(), id }
    }

    pub(crate) fn slice(&self, span: Span) -> &str {
        self.text().get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.hash() == other.hash() && self.path() == other.path())
    }
}

impl Eq for SourceFile {}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SourceFile").field(&self.path()).finish()
    }
}

/// A module, class, function, constant or class attribute in one version of a file. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Definition {
    file: SourceFile,
    pub(crate) id: DefinitionId,
}

impl Definition {
    pub(crate) fn entry(&self) -> &Entry {
        &self.file.outline().definitions[self.id as usize]
    }

    /// The file that it is in.
    pub fn file(&self) -> &SourceFile {
        &self.file
    }

    /// What it defines.
    pub fn kind(&self) -> DefinitionKind {
        self.entry().kind
    }

    /// Its own name. A module's is empty.
    pub fn name(&self) -> &str {
        self.file.outline().name(self.entry().name)
    }

    /// Its name after those of the classes and functions around it, such as `Cart.total`.
    pub fn qualified_name(&self) -> String {
        match self.parent() {
            Some(parent) => format!("{}.{}", parent.qualified_name(), self.name()),
            None => self.name().to_owned(),
        }
    }

    /// The class or function that it is in.
    pub fn parent(&self) -> Option<Definition> {
        let parent = self.entry().parent;
        (parent != MODULE).then(|| self.file.definition(parent))
    }

    /// The definitions directly inside it.
    pub fn children(&self) -> impl Iterator<Item = Definition> + '_ {
        self.file.outline().children(self.id).map(|(id, _)| self.file.definition(id))
    }

    /// A class's bases, as the dotted names that were written.
    pub fn bases(&self) -> impl Iterator<Item = &str> {
        self.facts(Role::Extends)
    }

    /// Its lines, from 1, decorators included.
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.entry().span.first_line..=self.entry().span.last_line
    }

    /// The text of those lines.
    pub fn source(&self) -> &str {
        self.file.slice(self.entry().span)
    }

    pub(crate) fn facts(&self, role: Role) -> impl Iterator<Item = &str> {
        self.file.outline().facts(self.id, role)
    }

    /// This definition and those before it that the same statement made, as `a, b = ...` does.
    pub(crate) fn with_twins(&self) -> impl Iterator<Item = Definition> + use<> {
        let (file, start, id) = (self.file.clone(), self.entry().span.start, self.id);
        let is_twin = |entry: &&Entry| entry.kind == DefinitionKind::Variable && entry.span.start == start;
        let twins = file.outline().definitions[..id as usize].iter().rev().take_while(is_twin).count() as DefinitionId;
        (id - twins..=id).map(move |id| file.definition(id))
    }

    /// The last definition of `name` directly inside this one, which is the one that counts.
    pub(crate) fn child(&self, name: &str) -> Option<Definition> {
        let outline = self.file.outline();
        let name = outline.find_name(name)?;
        let (id, _) = outline.children(self.id).filter(|(_, entry)| entry.name == name).last()?;
        Some(self.file.definition(id))
    }
}

impl Hash for Definition {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.file.hash(), self.id).hash(state);
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.file.path(), self.qualified_name())
    }
}

/// A use of a name, from [`SourceFile::references`].
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    file: &'a SourceFile,
    owner: DefinitionId,
    via: Via,
}

/// How a [`Reference`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access<'a> {
    /// On its own.
    Bare,
    /// After a dot, and after this name if there is one: `cart` for `self.cart.total`, none for `load().total`.
    Attribute(Option<&'a str>),
    /// As the name of a keyword argument.
    Keyword,
}

impl<'a> Reference<'a> {
    /// The outermost function around the use, or else the constant, class or module.
    pub fn user(&self) -> Definition {
        self.file.definition(self.owner)
    }

    /// How the name is written there.
    pub fn access(&self) -> Access<'a> {
        match self.via {
            Via::Bare => Access::Bare,
            Via::Keyword => Access::Keyword,
            Via::Expression => Access::Attribute(None),
            Via::Name(qualifier) => Access::Attribute(Some(self.file.outline().name(qualifier))),
        }
    }
}
