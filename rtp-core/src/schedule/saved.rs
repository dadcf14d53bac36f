//! An order kept as text, to be run again: one node id a line, as `rtp rank --format ids` prints.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::TestId;

/// A list of node ids. Its `Display` is the text that [`parse`](Self::parse) reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedOrder {
    ids: Vec<String>,
}

impl SavedOrder {
    /// The order of these ids.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { ids: ids.into_iter().map(Into::into).collect() }
    }

    /// Reads one id a line, and ignores blank lines.
    pub fn parse(text: &str) -> Self {
        Self::new(text.lines().map(str::trim).filter(|line| !line.is_empty()))
    }

    /// The indices of the tests that this order lists, in its order, and then those of the rest.
    ///
    /// An id without parameters stands for all of that function's cases.
    pub fn replay(&self, tests: &[&str]) -> (Vec<usize>, Vec<usize>) {
        let mut places = FxHashMap::default();
        for (place, id) in self.ids.iter().enumerate() {
            places.entry(id.as_str()).or_insert(place);
        }
        let place = |&index: &usize| {
            let function = || TestId::new(tests[index]).without_case().as_str();
            places.get(tests[index]).or_else(|| places.get(function()))
        };
        let (mut listed, rest): (Vec<_>, Vec<_>) = (0..tests.len()).partition(|index| place(index).is_some());
        listed.sort_by_cached_key(place);
        (listed, rest)
    }
}

impl fmt::Display for SavedOrder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ids.iter().try_for_each(|id| writeln!(formatter, "{id}"))
    }
}
