//! Counts the parts of a log that could not be used, by reason.

use std::collections::BTreeMap;
use std::fmt;

/// One reason for which parts of a log were left out. It displays with their number and the first one's line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    what: &'static str,
    count: usize,
    line: usize,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}, the first at line {}", self.what, self.count, self.line)
    }
}

#[derive(Default)]
pub(super) struct SkipCounts(BTreeMap<&'static str, Skipped>);

impl SkipCounts {
    pub fn skip(&mut self, what: &'static str, line: usize) {
        let skipped = self.0.entry(what).or_insert(Skipped { what, count: 0, line });
        skipped.count += 1;
        skipped.line = skipped.line.min(line);
    }

    pub fn into_list(self) -> Vec<Skipped> {
        self.0.into_values().collect()
    }
}
