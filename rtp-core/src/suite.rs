//! The tests of a project, and how a node id leads to one.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::outline::Span;
use crate::{Definition, SourceFile, text};

/// Something that can be recommended: a test function or a doctest. Cheap to clone.
///
/// All cases of a parametrized test share one `TestCase`.
#[derive(Clone)]
pub struct TestCase(Arc<Inner>);

struct Inner {
    id: Arc<str>,
    definition: Definition,
    /// The docstring or text file, for a doctest.
    example: Option<Span>,
    fixtures: Box<[Definition]>,
    helpers: Box<[Definition]>,
}

impl TestCase {
    #[cfg(feature = "python")]
    pub(crate) fn function(
        id: String,
        definition: Definition,
        fixtures: Vec<Definition>,
        helpers: Vec<Definition>,
    ) -> Self {
        Self(Arc::new(Inner {
            id: id.into(),
            definition,
            example: None,
            fixtures: fixtures.into(),
            helpers: helpers.into(),
        }))
    }

    #[cfg(feature = "python")]
    pub(crate) fn example(id: String, span: Span, definition: Definition) -> Self {
        Self(Arc::new(Inner {
            id: id.into(),
            definition,
            example: Some(span),
            fixtures: [].into(),
            helpers: [].into(),
        }))
    }

    /// Its node id without parameters, such as `tests/test_cart.py::TestTotal::test_empty`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The file that its source is in. For an inherited test this is not the file in its id.
    pub fn path(&self) -> &str {
        self.0.definition.file().path()
    }

    /// The lines of its source, from 1, decorators included.
    pub fn lines(&self) -> RangeInclusive<u32> {
        self.span().first_line..=self.span().last_line
    }

    /// The text of those lines.
    pub fn source(&self) -> &str {
        self.0.definition.file().slice(self.span())
    }

    /// The test function, or what a doctest documents.
    pub fn definition(&self) -> &Definition {
        &self.0.definition
    }

    /// Whether it is a doctest.
    pub fn is_doctest(&self) -> bool {
        self.0.example.is_some()
    }

    /// The project's fixtures and set-up methods that run for it, direct ones first.
    pub fn fixtures(&self) -> &[Definition] {
        &self.0.fixtures
    }

    /// The functions, classes and constants in test code that it or its fixtures use, direct ones first.
    pub fn helpers(&self) -> &[Definition] {
        &self.0.helpers
    }

    pub(crate) fn shared_id(&self) -> Arc<str> {
        self.0.id.clone()
    }

    fn span(&self) -> Span {
        self.0.example.unwrap_or(self.0.definition.entry().span)
    }
}

impl fmt::Debug for TestCase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TestCase").field(&self.id()).finish()
    }
}

/// The tests collected from one file. Cheap to clone.
#[derive(Clone, Debug)]
pub struct TestFile(Arc<Collected>);

#[derive(Debug)]
struct Collected {
    file: SourceFile,
    tests: Vec<TestCase>,
    /// The files that discovery read. The tests hold while these do.
    read: Vec<SourceFile>,
    hash: u64,
    by_name: OnceLock<FxHashMap<Box<str>, usize>>,
}

impl TestFile {
    pub(crate) fn new(file: SourceFile, tests: Vec<TestCase>, read: Vec<SourceFile>) -> Self {
        let inputs = read.iter().flat_map(|file| [text::hash(file.path()), file.hash()]);
        let shapes = tests
            .iter()
            .flat_map(|test| [text::hash(test.id()), (test.fixtures().len() + test.helpers().len()) as u64]);
        let hash = text::combine(inputs.chain(shapes));
        Self(Arc::new(Collected { file, tests, read, hash, by_name: OnceLock::new() }))
    }

    /// The path that its tests' ids begin with.
    pub fn path(&self) -> &str {
        self.0.file.path()
    }

    /// Its tests, in pytest's order.
    pub fn tests(&self) -> &[TestCase] {
        &self.0.tests
    }

    /// A hash that changes whenever one of its tests, their fixtures or their helpers may have.
    /// A scorer keeps what it knows of a file while this stays the same.
    pub fn hash(&self) -> u64 {
        self.0.hash
    }

    pub(crate) fn inputs(&self) -> &[SourceFile] {
        &self.0.read
    }

    fn position(&self, name: &str) -> Option<usize> {
        let start = self.path().len() + "::".len();
        let index = || self.tests().iter().enumerate().map(|(at, test)| (test.id()[start..].into(), at)).collect();
        self.0.by_name.get_or_init(index).get(name).copied()
    }
}

/// Every test of a project, in the order in which pytest would collect them.
#[derive(Debug, Default)]
pub struct Suite {
    files: Vec<TestFile>,
    /// For each file, how many tests it and the files before it have.
    ends: Vec<usize>,
    by_path: OnceLock<FxHashMap<Box<str>, usize>>,
}

impl Suite {
    pub(crate) fn new(files: Vec<TestFile>) -> Self {
        let running_total = |total: &mut usize, file: &TestFile| {
            *total += file.tests().len();
            Some(*total)
        };
        Self { ends: files.iter().scan(0, running_total).collect(), files, by_path: OnceLock::new() }
    }

    /// How many tests there are, counting a parametrized one once.
    pub fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Whether there are no tests.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The tests, in order.
    pub fn tests(&self) -> impl Iterator<Item = &TestCase> {
        self.files.iter().flat_map(TestFile::tests)
    }

    /// The same tests, file by file.
    pub fn files(&self) -> &[TestFile] {
        &self.files
    }

    /// The test that a node id means, whatever its brackets hold.
    pub fn find(&self, node_id: &str) -> Option<&TestCase> {
        self.lookup(&NodeId::parse(node_id)).map(|(_, test)| test)
    }

    /// The test and its position among [`tests`](Self::tests).
    pub(crate) fn lookup(&self, id: &NodeId<'_>) -> Option<(usize, &TestCase)> {
        let index = || self.files.iter().enumerate().map(|(at, file)| (file.path().into(), at)).collect();
        let &at = self.by_path.get_or_init(index).get(&*id.path)?;
        let file = &self.files[at];
        let position = file.position(&id.name)?;
        Some((self.ends[at] - file.tests().len() + position, &file.tests()[position]))
    }
}

/// A pytest node id, taken apart.
pub(crate) struct NodeId<'a> {
    pub path: Cow<'a, str>,
    /// The classes and the function, joined by `::`.
    pub name: Cow<'a, str>,
    pub parameters: Option<&'a str>,
}

impl<'a> NodeId<'a> {
    /// A path may hold brackets and parameters may hold `::`, so the first `::` is found before the first `[`.
    pub fn parse(id: &'a str) -> Self {
        let (path, rest) = id.split_once("::").unwrap_or((id, ""));
        let (name, parameters) = match rest.split_once('[') {
            Some((name, inside)) => (name, Some(inside.rsplit_once(']').map_or(inside, |(inside, _)| inside))),
            // pytest-xdist appends `@group`.
            None => (rest.split_once('@').map_or(rest, |(name, _)| name), None),
        };
        let path = path.strip_prefix("./").unwrap_or(path);
        Self {
            path: if path.contains('\\') { path.replace('\\', "/").into() } else { path.into() },
            // Before version 4, pytest put the instance between a class and its method.
            name: if name.contains('(') { name.replace("::()", "").into() } else { name.into() },
            parameters,
        }
    }
}
