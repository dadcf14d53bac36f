//! The parts of a test that can serve as its document.

use rtp_core::{Candidate, Definition, TestCase};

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
            Self::Name | Self::Path => self.of_id(test.id()),
        }
    }

    /// A test with no known source has only its id to go by.
    pub fn of_candidate(self, candidate: &Candidate) -> Vec<&str> {
        candidate.test().map_or_else(|| self.of_id(candidate.id()), |test| self.of_test(test))
    }

    fn of_id(self, id: &str) -> Vec<&str> {
        let (path, name) = id.split_once("::").unwrap_or(("", id));
        let path = path.strip_suffix(".py").unwrap_or(path);
        match self {
            Self::Body => vec![path, name],
            Self::Name => vec![name],
            Self::Path => vec![path],
            Self::Support => Vec::new(),
        }
    }
}
