//! One thing to rank.

use std::fmt;
use std::sync::Arc;

use crate::{Suite, TestCase, TestId};

/// One thing to rank: a node id and, where it is known, its source. Cheap to clone.
///
/// Get them from [`Snapshot::candidates`](crate::Snapshot::candidates) or
/// [`Snapshot::candidates_for`](crate::Snapshot::candidates_for).
///
/// ```
/// # use rtp_core::{Cancel, Workspace};
/// let mut workspace = Workspace::in_memory();
/// workspace.set_buffer("test_tax.py", "def test_rate(country): pass\n");
/// let candidates = workspace.snapshot(&Cancel::new())?.candidates_for(["test_tax.py::test_rate[de]", "gone.py::test"]);
/// assert_eq!(candidates[0].parameters(), Some("de"));
/// assert_eq!(candidates[0].test().unwrap().id(), "test_tax.py::test_rate");
/// assert!(candidates[1].test().is_none());
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Candidate(Kind);

#[derive(Clone)]
enum Kind {
    /// A place in a suite, so that listing a suite visits none of its tests.
    Discovered {
        suite: Arc<Suite>,
        file: u32,
        position: u32,
    },
    Named(Arc<Named>),
}

struct Named {
    id: Box<str>,
    test: Option<TestCase>,
    position: Option<usize>,
}

impl Candidate {
    pub(crate) fn named(id: &str, test: Option<TestCase>, position: Option<usize>) -> Self {
        Self(Kind::Named(Arc::new(Named { id: id.into(), test, position })))
    }

    pub(crate) fn discovered(suite: &Arc<Suite>, file: usize, position: usize) -> Self {
        Self(Kind::Discovered { suite: suite.clone(), file: file as u32, position: position as u32 })
    }

    pub(crate) fn all_of(suite: &Arc<Suite>) -> Vec<Self> {
        let mut candidates = Vec::with_capacity(suite.len());
        for (file, positions) in suite.positions().enumerate() {
            candidates.extend(positions.map(|position| Self::discovered(suite, file, position)));
        }
        candidates
    }

    /// Whether `candidates` are what [`all_of`](Self::all_of) gives.
    pub(crate) fn are_all_of(candidates: &[Self], whole: &Arc<Suite>) -> bool {
        let is_in_place = |(place, candidate): (u32, &Self)| match &candidate.0 {
            Kind::Discovered { suite, position, .. } => *position == place && Arc::ptr_eq(suite, whole),
            Kind::Named(_) => false,
        };
        candidates.len() == whole.len() && (0..).zip(candidates).all(is_in_place)
    }

    /// The node id, exactly as it was given.
    pub fn id(&self) -> &str {
        match &self.0 {
            Kind::Discovered { suite, file, position } => suite.test_in(*file as usize, *position as usize).id(),
            Kind::Named(named) => &named.id,
        }
    }

    /// What stands between the id's brackets, for one case of a parametrized test.
    pub fn parameters(&self) -> Option<&str> {
        match &self.0 {
            Kind::Named(named) if named.id.contains('[') => TestId::new(&named.id).case(),
            _ => None,
        }
    }

    /// The test, if its source was found.
    pub fn test(&self) -> Option<&TestCase> {
        match &self.0 {
            Kind::Discovered { suite, file, position } => Some(suite.test_in(*file as usize, *position as usize)),
            Kind::Named(named) => named.test.as_ref(),
        }
    }

    /// The test's position among [`Suite::tests`], for scorers that index the suite.
    pub fn position(&self) -> Option<usize> {
        match &self.0 {
            Kind::Discovered { position, .. } => Some(*position as usize),
            Kind::Named(named) => named.position,
        }
    }
}

impl fmt::Debug for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Candidate").field(&self.id()).finish()
    }
}
