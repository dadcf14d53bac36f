//! The one place where a test's id is taken apart.

use std::fmt;

const SEPARATOR: &str = "::";

/// A test's id: its file's path, the names that lead to the test, and its case in brackets.
///
/// It is a view of the text, and any text is an id. A path may hold brackets and a case may hold `::`.
///
/// ```
/// use rtp_core::TestId;
///
/// let id = TestId::new("[v2]/test_tax.py::TestRate::test_reduced[de::7]");
/// assert_eq!((id.path(), id.name(), id.case()), ("[v2]/test_tax.py", "TestRate::test_reduced", Some("de::7")));
/// assert!(id.names().eq(["TestRate", "test_reduced"]));
/// assert!(TestId::new("[v2]/test_tax.py::TestRate").contains(id));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId<'a>(&'a str);

impl<'a> TestId<'a> {
    /// Reads `text` as an id.
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// The text, exactly as it was given.
    pub fn as_str(self) -> &'a str {
        self.0
    }

    /// The path of the test's file. An id without names is all path.
    pub fn path(self) -> &'a str {
        self.0.split_once(SEPARATOR).map_or(self.0, |(path, _)| path)
    }

    /// The names that lead to the test, still joined by `::`. It is empty for the id of a file.
    pub fn name(self) -> &'a str {
        self.without_case().0.split_once(SEPARATOR).map_or("", |(_, name)| name)
    }

    /// The names that lead to the test, outermost first.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.name().split(SEPARATOR).filter(|name| !name.is_empty())
    }

    /// What stands between the brackets, for one case of a parametrized test.
    pub fn case(self) -> Option<&'a str> {
        let inside = self.0[self.without_case().0.len()..].strip_prefix('[')?;
        Some(inside.rsplit_once(']').map_or(inside, |(case, _)| case))
    }

    /// The id of the test function, which all its cases share.
    pub fn without_case(self) -> Self {
        let names = self.path().len();
        Self(self.0[names..].find('[').map_or(self.0, |bracket| &self.0[..names + bracket]))
    }

    /// The id of the class or file that the test is directly in. A file has none.
    pub fn parent(self) -> Option<Self> {
        self.without_case().0.rsplit_once(SEPARATOR).map(|(parent, _)| Self(parent))
    }

    /// Whether `other` is this test, one of its cases, or inside this class, file or folder.
    /// The empty id stands for the whole project.
    pub fn contains(self, other: TestId<'_>) -> bool {
        let goes_deeper = |rest: &str| match self.name() {
            "" => rest.starts_with('/') || rest.starts_with(SEPARATOR),
            _ => self.case().is_none() && (rest.starts_with('[') || rest.starts_with(SEPARATOR)),
        };
        self.0.is_empty() || other.0.strip_prefix(self.0).is_some_and(|rest| rest.is_empty() || goes_deeper(rest))
    }
}

impl fmt::Display for TestId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}
