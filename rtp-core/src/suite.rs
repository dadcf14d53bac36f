//! The tests of a project, and how a node id leads to one.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::id_spelling::plain_path_and_name;
use crate::outline::Span;
use crate::{Definition, SourceFile, Sources, TestId, Warning, text};

/// Something that can be recommended: a test function or a doctest. Cheap to clone.
///
/// All cases of a parametrized test share one `TestCase`.
///
/// ```
/// # use rtp_core::{Cancel, Workspace};
/// let mut workspace = Workspace::in_memory();
/// workspace.set_buffer("conftest.py", "import pytest\n@pytest.fixture\ndef cart(): return []\n");
/// workspace.set_buffer("test_cart.py", "class TestTotal:\n    def test_empty(self, cart): pass\n");
/// let snapshot = workspace.snapshot(&Cancel::new())?;
///
/// let test = snapshot.suite().find("test_cart.py::TestTotal::test_empty[any case]").unwrap();
/// assert_eq!((test.lines(), test.fixtures()[0].name()), (2..=2, "cart"));
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct TestCase(Arc<Inner>);

struct Inner {
    id: Box<str>,
    definition: Definition,
    /// The docstring or text file, for a doctest.
    example: Option<Span>,
    fixtures: Box<[Definition]>,
    helpers: Box<[Definition]>,
}

impl TestCase {
    /// A test for [`Discovery::tests`](crate::Discovery::tests) to return. Its `id` is the path of the file that
    /// it is collected from and the names that lead to it, joined by `::`.
    pub fn new(id: String, definition: Definition, fixtures: Vec<Definition>, helpers: Vec<Definition>) -> Self {
        Self(Arc::new(Inner {
            id: id.into(),
            definition,
            example: None,
            fixtures: fixtures.into(),
            helpers: helpers.into(),
        }))
    }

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
    /// The hashes of the paths that discovery read. The tests hold while those files do.
    read: Box<[u64]>,
    has_searched: bool,
    hash: u64,
    warnings: Vec<Warning>,
    by_name: OnceLock<FxHashMap<Box<str>, usize>>,
}

impl TestFile {
    pub(crate) fn new(file: SourceFile, tests: Vec<TestCase>, sources: Sources<'_>) -> Self {
        let Sources { read, warnings, has_searched, .. } = sources;
        let inputs = read.iter().flat_map(|file| [text::hash(file.path()), file.hash()]);
        let shapes = tests
            .iter()
            .flat_map(|test| [text::hash(test.id()), (test.fixtures().len() + test.helpers().len()) as u64]);
        let hash = text::combine(inputs.chain(shapes));
        let read = read.iter().map(|file| text::hash(file.path())).collect();
        Self(Arc::new(Collected { file, tests, read, has_searched, hash, warnings, by_name: OnceLock::new() }))
    }

    /// The path that its tests' ids begin with.
    pub fn path(&self) -> &str {
        self.0.file.path()
    }

    /// Its tests, in the test framework's order.
    pub fn tests(&self) -> &[TestCase] {
        &self.0.tests
    }

    /// A hash that changes whenever one of its tests, their fixtures or their helpers may have.
    /// A scorer keeps what it knows of a file while this stays the same.
    pub fn hash(&self) -> u64 {
        self.0.hash
    }

    /// Whether its tests, their fixtures or their helpers may be in one of `paths`, or were found through it.
    pub(crate) fn depends_on(&self, paths: &Paths) -> bool {
        self.0.read.iter().any(|path| paths.0.contains(path))
    }

    /// Whether finding its tests has asked which files define a name.
    pub(crate) fn has_searched(&self) -> bool {
        self.0.has_searched
    }

    /// The limits that were met while its tests were found.
    pub(crate) fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    fn position(&self, name: &str) -> Option<usize> {
        let index = || self.tests().iter().enumerate().map(|(at, test)| (after_path(test.id()).into(), at)).collect();
        self.0.by_name.get_or_init(index).get(name).copied()
    }
}

/// All of an id that follows its path.
fn after_path(id: &str) -> &str {
    id[TestId::new(id).path().len()..].trim_start_matches(':')
}

/// A set of paths, for [`TestFile::depends_on`].
pub(crate) struct Paths(FxHashSet<u64>);

impl<'a> FromIterator<&'a str> for Paths {
    fn from_iter<I: IntoIterator<Item = &'a str>>(paths: I) -> Self {
        Self(paths.into_iter().map(text::hash).collect())
    }
}

/// Every test of a project, language by language, in the order in which its test framework would collect them.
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
        self.lookup(TestId::new(node_id)).map(|(_, test)| test)
    }

    /// For each file, the positions of its tests among [`tests`](Self::tests).
    pub(crate) fn positions(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::once(&0).chain(&self.ends).zip(&self.ends).map(|(&start, &end)| start..end)
    }

    pub(crate) fn file_of(&self, position: usize) -> usize {
        self.ends.partition_point(|&end| end <= position)
    }

    /// The test at `position` in the suite, which is in the file at `file`.
    pub(crate) fn test_in(&self, file: usize, position: usize) -> &TestCase {
        let tests = self.files[file].tests();
        &tests[position + tests.len() - self.ends[file]]
    }

    /// The test and its position among [`tests`](Self::tests).
    pub(crate) fn lookup(&self, id: TestId<'_>) -> Option<(usize, &TestCase)> {
        let (path, name) = plain_path_and_name(id);
        let index = || self.files.iter().enumerate().map(|(at, file)| (file.path().into(), at)).collect();
        let &at = self.by_path.get_or_init(index).get(&*path)?;
        let file = &self.files[at];
        // Where tests are named by sentences, a bracket or an `@` can be part of the name.
        let position = file.position(&name).or_else(|| file.position(after_path(id.as_str())))?;
        Some((self.ends[at] - file.tests().len() + position, &file.tests()[position]))
    }
}
