//! Puts some of a control run's trusted tests in order, by the engine's policy.

use std::collections::HashMap;
use std::time::Duration;

use rtp_engine::Collection;

use super::baseline::Control;
use crate::error::Result;

/// The trusted tests of a control run, with their fixtures and order constraints.
pub(crate) struct TestOrder<'a> {
    collection: &'a Collection,
    ids: &'a [String],
    trusted: HashMap<&'a str, Trusted>,
}

struct Trusted {
    /// Its first place in the collection, where an id can occur twice.
    index: usize,
    duration: Duration,
}

impl<'a> TestOrder<'a> {
    pub(crate) fn of(control: &'a Control) -> Self {
        let durations: HashMap<&str, Duration> =
            control.trusted.iter().map(|test| (test.id(), test.duration())).collect();
        let ids = control.report.collected();
        let mut trusted = HashMap::new();
        for (index, id) in ids.iter().enumerate() {
            if let Some(&duration) = durations.get(id.as_str()) {
                trusted.entry(id.as_str()).or_insert(Trusted { index, duration });
            }
        }
        Self { collection: control.report.collection(), ids, trusted }
    }

    /// `best_first` and the trusted tests that they need, in the order in which they should run.
    pub(crate) fn ranked(&self, best_first: &[&str]) -> Result<Vec<&'a str>> {
        let best_first: Vec<usize> = best_first.iter().filter_map(|id| Some(self.trusted.get(id)?.index)).collect();
        let duration = |id: &str| self.trusted.get(id).map(|test| test.duration);
        let ordered = rtp_engine::order_tests(self.collection, &best_first, duration)?;
        let if_trusted = |index: usize| {
            let id = self.ids[index].as_str();
            (self.trusted.get(id)?.index == index).then_some(id)
        };
        Ok(ordered.into_iter().filter_map(if_trusted).collect())
    }

    /// `tests` and the trusted tests that they need, in the runner's order.
    pub(crate) fn as_collected(&self, tests: &[&str]) -> Result<Vec<&'a str>> {
        let mut tests = self.ranked(tests)?;
        tests.sort_by_key(|id| self.trusted.get(id).map(|test| test.index));
        Ok(tests)
    }
}
