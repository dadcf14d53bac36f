//! The parts of a test that can serve as its document.

use rtp_core::{Candidate, Definition, Snapshot, TestCase, TestId};

use crate::terms::path_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// The test's source.
    Body,
    /// Its name and those of its classes.
    Name,
    /// The path of its file.
    Path,
    /// The source of its fixtures and helpers.
    Support,
}

impl Field {
    /// In the order of their discriminants.
    pub const ALL: [Self; 4] = [Self::Body, Self::Name, Self::Path, Self::Support];

    pub fn of_test(self, test: &TestCase) -> Vec<&str> {
        match self {
            Self::Body => vec![test.source()],
            Self::Support => test.fixtures().iter().chain(test.helpers()).map(Definition::source).collect(),
            Self::Name | Self::Path => {
                self.of_id(TestId::new(test.id()), test.definition().file().language().is_some())
            }
        }
    }

    /// A test with no known source has only its id to go by.
    pub fn of_candidate<'a>(self, candidate: &'a Candidate, snapshot: &Snapshot) -> Vec<&'a str> {
        if let Some(test) = candidate.test() {
            return self.of_test(test);
        }
        let id = TestId::new(candidate.id());
        self.of_id(id, snapshot.language_of(id.path()).is_some())
    }

    fn of_id(self, id: TestId<'_>, is_in_source_file: bool) -> Vec<&str> {
        // An id that is a single word is more likely a test's name than a file's.
        let (path, name) = match id.name() {
            "" => ("", id.as_str()),
            name => (path_text(id.path(), is_in_source_file), name),
        };
        match self {
            Self::Body => [path, name].into_iter().chain(id.case()).collect(),
            Self::Name => [name].into_iter().chain(id.case()).collect(),
            Self::Path => vec![path],
            Self::Support => Vec::new(),
        }
    }
}
