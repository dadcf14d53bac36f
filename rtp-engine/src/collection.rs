//! The tests that a runner has found, and what it knows about their order.

use std::borrow::Cow;

use rtp_core::TestId;
use rtp_core::schedule::Keep;
use rtp_trace::passes::Family;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::order_dependent::OrderDependent;

/// The tests that a [`Runner`](crate::Runner) has found for a batch, in the runner's own order.
///
/// A runner that knows of shared fixtures or order constraints deserializes it from JSON, as the pytest runner does.
/// `docs/reference/formats.md` has the fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Collection {
    pub(crate) tests: Vec<CollectedTest>,
    #[serde(default)]
    pub(crate) fixtures: Vec<CollectedFixture>,
    /// The files and folders that the runner's own arguments confine it to.
    pub(crate) scope: Option<Vec<String>>,
    /// Whether these are all the tests that the runner has, whatever files the batch named.
    #[serde(default)]
    pub(crate) is_whole_suite: bool,
    /// Whether the runner cannot list its tests, so that these were read from the source.
    #[serde(skip)]
    pub(crate) is_from_source: bool,
    /// Whether the command may run further tests, as with several packages or binaries.
    #[serde(default)]
    pub(crate) is_part: bool,
    // What the runner's own settings ask for. The run's options win over them.
    #[serde(default, serialize_with = "spell_keep", deserialize_with = "keep")]
    pub(crate) keep: Option<Keep>,
    pub(crate) max_failures: Option<usize>,
    pub(crate) workers: Option<usize>,
}

/// See [`Slot`](rtp_core::schedule::Slot) for the meaning of most fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CollectedTest {
    pub id: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixtures: Vec<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub barrier: bool,
    #[serde(skip_serializing)]
    pub urgent: bool,
    /// Tests of one group run in the same process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing)]
    pub family: Option<Family>,
}

/// See [`SharedFixture`](rtp_core::schedule::SharedFixture).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CollectedFixture {
    pub key: String,
    pub within: String,
}

impl Collection {
    /// Tests that may run in any order.
    pub fn of(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let test = |id| CollectedTest { id, ..CollectedTest::default() };
        Self { tests: ids.into_iter().map(Into::into).map(test).collect(), ..Self::default() }
    }

    /// The tests that the source shows, for a runner that learns of its tests only by running their files. A file may
    /// hold others, so it goes to one shard. The id of a file stands for tests that the source does not show.
    pub fn from_source(ids: &[String]) -> Self {
        let test = |id: &String| CollectedTest {
            id: id.clone(),
            group: Some(TestId::new(id).path().to_owned()),
            ..CollectedTest::default()
        };
        Self { tests: ids.iter().map(test).collect(), is_from_source: true, ..Self::default() }
    }

    /// The same tests, as one of several parts that a command runs, of the whole suite or only of the batch's files.
    pub fn into_part(self, is_whole_suite: bool) -> Self {
        Self { is_part: true, is_whole_suite, ..self }
    }

    /// Whether the entry is a file in which rtp knows no test.
    pub(crate) fn is_unread_file(&self, test: usize) -> bool {
        self.is_from_source && TestId::new(&self.tests[test].id).name().is_empty()
    }

    /// The same tests, of which those that depend on their order stay behind all earlier ones and before all later ones.
    pub(crate) fn with_places_kept(&self, dependent: &OrderDependent) -> Cow<'_, Self> {
        let mut kept = Cow::Borrowed(self);
        if dependent.is_empty() {
            return kept;
        }
        for (index, id) in self.ids().enumerate().filter(|(_, id)| dependent.contains(id)) {
            let is_in_file = |earlier: &usize| TestId::new(&self.tests[*earlier].id).path() == TestId::new(id).path();
            let tests = &mut kept.to_mut().tests;
            tests[index].after.extend((0..index).rev().take_while(is_in_file));
            tests[index..].iter_mut().take(2).for_each(|test| test.barrier = true);
        }
        kept
    }

    /// The tests' ids.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.tests.iter().map(|test| test.id.as_str())
    }

    /// Refuses indices that lead nowhere, so that nothing after this has to check them.
    pub(crate) fn check(&self) -> rtp_core::Result<()> {
        let is_broken = |(place, test): &(usize, &CollectedTest)| {
            test.after.iter().any(|needed| needed >= place) || test.fixtures.iter().any(|&it| it >= self.fixtures.len())
        };
        match self.tests.iter().enumerate().find(is_broken) {
            None => Ok(()),
            Some((_, test)) => Err(rtp_core::Error::other(format!(
                "{} needs a test that does not come before it, or a fixture that was not described",
                test.id
            ))),
        }
    }

    /// Whether a test's fixture also serves other files, so that every batch would set it up again.
    pub(crate) fn spans_files(&self, test: usize, fixture: usize) -> bool {
        TestId::new(&self.fixtures[fixture].within).path() != TestId::new(&self.tests[test].id).path()
    }
}

fn spell_keep<S: Serializer>(keep: &Option<Keep>, serializer: S) -> Result<S::Ok, S::Error> {
    keep.map(|keep| if keep == Keep::Module { "module" } else { "class" }).serialize(serializer)
}

fn keep<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Keep>, D::Error> {
    match Option::<String>::deserialize(deserializer)?.as_deref() {
        None => Ok(None),
        Some("module") => Ok(Some(Keep::Module)),
        Some("class") => Ok(Some(Keep::Class)),
        Some(other) => Err(serde::de::Error::unknown_variant(other, &["module", "class"])),
    }
}
