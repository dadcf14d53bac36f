//! Remembers the tests whose outcome in a lead was not the one that they have in their own place.

use std::collections::BTreeSet;

use rtp_core::{Result, StateDir, TestId};

const FILE_NAME: &str = "order-dependent.txt";

/// The ids of test functions. No lead takes them, and a ranked order leaves them in their places.
#[derive(Clone, Debug, Default)]
pub(crate) struct OrderDependent(BTreeSet<String>);

impl OrderDependent {
    pub fn read(state: &StateDir) -> Self {
        let text = std::fs::read(state.path().join(FILE_NAME)).ok().and_then(|bytes| rtp_core::decode(&bytes));
        Self(text.unwrap_or_default().lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
    }

    /// Adds tests to those that the project's state folder lists.
    pub fn add(state: &StateDir, ids: &[String]) -> Result<()> {
        let mut all = Self::read(state).0;
        all.extend(ids.iter().map(|id| TestId::new(id).without_case().to_string()));
        state.write(FILE_NAME, String::from_iter(all.into_iter().map(|id| id + "\n")).as_bytes())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: &str) -> bool {
        self.0.contains(TestId::new(id).without_case().as_str())
    }
}
