//! A source file, and the definitions and references in it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::lookup::{FEW, Lookup};
use crate::outline::{DefinitionId, DefinitionKind, DefinitionRole, Entry, MODULE, NameId, Outline, Role, Span, Via};
use crate::reader::Reader;
use crate::text;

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
    reader: Option<Box<dyn Reader>>,
    outline: Outline,
    lookup: OnceLock<Lookup>,
}

/// A hash of everything that the outline of a file depends on.
fn outline_key(reader: &dyn Reader, path: &str, text_hash: u64) -> u64 {
    let extension = text::split_path(path).1.rsplit_once('.').map_or("", |(_, extension)| extension);
    text::combine([text::hash(reader.name()), reader.version(), text::hash(extension), text_hash])
}

impl SourceFile {
    /// Takes normalized text, and asks `cached` for the outline with its key before the language reads it.
    pub(crate) fn outlined(
        path: Arc<str>,
        text: String,
        reader: Option<Box<dyn Reader>>,
        cached: impl FnOnce(u64) -> Option<Outline>,
    ) -> Self {
        let hash = text::hash(&text);
        let outline = match reader.as_deref() {
            Some(reader) => cached(outline_key(reader, &path, hash)).unwrap_or_else(|| reader.outline(&path, &text)),
            None => Outline::plain(&text),
        };
        Self(Arc::new(Inner { path, text, hash, reader, outline, lookup: OnceLock::new() }))
    }

    /// The key under which its outline is cached. Plain text has no outline worth keeping.
    pub(crate) fn outline_key(&self) -> Option<u64> {
        self.reader().map(|reader| outline_key(reader, self.path(), self.hash()))
    }

    /// The language that read it.
    pub(crate) fn reader(&self) -> Option<&dyn Reader> {
        self.0.reader.as_deref()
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

    /// The name of the language that it is read as. `None` for plain text.
    pub fn language(&self) -> Option<&str> {
        self.reader().map(Reader::name)
    }

    /// The lines of each statement that overlaps `lines`, docstrings aside. Of a block, only the header counts.
    pub fn statements(&self, lines: std::ops::Range<u32>) -> Vec<RangeInclusive<u32>> {
        let Some(reader) = self.reader().filter(|_| !lines.is_empty()) else { return Vec::new() };
        let found = reader.line_syntax().statements(self.text(), self.outline(), lines.clone()).into_iter();
        let overlapping = found.filter(|it| it.first_line < lines.end && lines.start <= it.last_line);
        overlapping.filter(|it| !it.is_documentation).map(|it| it.first_line..=it.last_line).collect()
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
        let (entries, name) = (&self.outline().definitions, self.outline().find_name(name));
        let places = self.places(entries.len(), name, |lookup| &lookup.definitions);
        let named = places.filter(move |&place| place != MODULE as usize && Some(entries[place].name) == name);
        named.map(|place| self.definition(place as DefinitionId))
    }

    /// The places that may have `name`, in a list of so many `entries`.
    fn places(
        &self,
        entries: usize,
        name: Option<NameId>,
        index: fn(&Lookup) -> &FxHashMap<NameId, Vec<usize>>,
    ) -> impl Iterator<Item = usize> {
        let listed = name.filter(|_| entries > FEW).and_then(|name| index(self.lookup()).get(&name));
        let all = if name.is_some() && entries <= FEW { 0..entries } else { 0..0 };
        all.chain(listed.into_iter().flatten().copied())
    }

    pub(crate) fn lookup(&self) -> &Lookup {
        self.0.lookup.get_or_init(|| Lookup::of(self.outline()))
    }

    /// The innermost definition around `line`, which counts from 1. Decorators belong to what they decorate.
    pub fn definition_at(&self, line: u32) -> Option<Definition> {
        let (id, _) = self.outline().definition_at(line);
        (id != MODULE).then(|| self.definition(id))
    }

    /// Whether `name` is defined, imported or used here.
    pub fn mentions(&self, name: &str) -> bool {
        self.outline().find_name(name).is_some()
    }

    /// Its imports, one for each name that they bind.
    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        (0..self.outline().imports.len()).map(|place| self.import(place))
    }

    /// Those of its imports that bind `name`.
    pub fn imports_binding(&self, name: &str) -> impl Iterator<Item = Import<'_>> {
        let (entries, name) = (&self.outline().imports, self.outline().find_name(name));
        let places = self.places(entries.len(), name, |lookup| &lookup.imports);
        places.filter(move |&place| Some(entries[place].binding) == name).map(|place| self.import(place))
    }

    pub(crate) fn import(&self, place: usize) -> Import<'_> {
        let (outline, import) = (self.outline(), &self.outline().imports[place]);
        let member = import.member.map(|member| outline.name(member));
        Import { module: outline.name(import.module), member, binding: outline.name(import.binding) }
    }

    /// The names that it defines outside every class and function.
    pub(crate) fn top_level_names(&self) -> impl Iterator<Item = &str> {
        let top_level = self.definitions().filter(|definition| definition.owner().is_none());
        top_level.map(|definition| self.outline().name(definition.entry().name))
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

    /// What it is for, where its outline can tell.
    pub fn role(&self) -> Option<DefinitionRole> {
        self.entry().role
    }

    /// Whether its outline marks it, or a definition around it, as a test or as support for tests.
    pub fn belongs_to_tests(&self) -> bool {
        use DefinitionRole::{SetUp, Test, TestSupport};
        let mut scopes = std::iter::successors(Some(self.clone()), Definition::parent);
        scopes.any(|scope| matches!(scope.role(), Some(Test | SetUp | TestSupport)))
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

    /// Its own name, and then those of the definitions around it.
    pub fn names_outward(&self) -> impl Iterator<Item = &str> {
        let outline = self.file.outline();
        let parent = |id: &DefinitionId| Some(outline.definitions[*id as usize].parent).filter(|&it| it != MODULE);
        std::iter::successors(Some(self.id), parent).map(|id| outline.name(outline.definitions[id as usize].name))
    }

    /// The outermost function that it is, or is in. A nested function runs only if that one does.
    pub fn outermost_function(&self) -> Option<Definition> {
        let around = std::iter::successors(Some(self.clone()), Definition::parent);
        around.filter(|outer| outer.kind() == DefinitionKind::Function).last()
    }

    /// The class or function that it is a part of. Unlike its [parent](Self::parent), that is never a namespace.
    pub fn owner(&self) -> Option<Definition> {
        std::iter::successors(self.parent(), Definition::parent).find(|scope| scope.kind() != DefinitionKind::Namespace)
    }

    /// The class, function or namespace that it is in.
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
    pub(crate) fn bound_by_same_statement(&self) -> impl Iterator<Item = Definition> + use<> {
        let (file, start, id) = (self.file.clone(), self.entry().span.start, self.id);
        let is_same_statement = |entry: &&Entry| entry.kind == DefinitionKind::Variable && entry.span.start == start;
        let earlier = file.outline().definitions[..id as usize].iter().rev().take_while(is_same_statement).count();
        (id - earlier as DefinitionId..=id).map(move |id| file.definition(id))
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
            Via::Name(qualifier) | Via::Own(qualifier) => Access::Attribute(Some(self.file.outline().name(qualifier))),
        }
    }

    /// Whether the receiver is the object or class that the method around the use belongs to, as `self` is in Python.
    pub fn is_on_own_object(&self) -> bool {
        matches!(self.via, Via::Own(_))
    }
}

/// One name that an import binds, from [`SourceFile::imports`].
#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    module: &'a str,
    member: Option<&'a str>,
    binding: &'a str,
}

impl<'a> Import<'a> {
    /// The module, as it was written.
    pub fn module(&self) -> &'a str {
        self.module
    }

    /// What is taken from the module, where `*` stands for everything. `None` for the module itself.
    pub fn member(&self) -> Option<&'a str> {
        self.member
    }

    /// The name that it has in the importing file.
    pub fn binding(&self) -> &'a str {
        self.binding
    }
}
