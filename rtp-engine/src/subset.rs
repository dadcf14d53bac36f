//! The tests that a confidence level chose, and what that saved.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::time::Duration;

use rtp_core::Snapshot;
use rtp_trace::{Observation, Records};
use serde::{Deserialize, Serialize};

/// What a confidence level chose. It displays as a sentence for a summary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subset {
    confidence: f64,
    tests: usize,
    chosen: usize,
    doubt: Option<String>,
    seconds_saved: Option<f64>,
    observed: Option<Observation>,
    #[serde(skip)]
    left_out: HashSet<String>,
}

impl Subset {
    /// `left_out` are those of so many `tests` that were not chosen.
    pub(crate) fn new(
        confidence: f64,
        tests: usize,
        left_out: &[&str],
        doubt: Option<String>,
        records: &Records,
    ) -> Self {
        let timed = Vec::from_iter(left_out.iter().filter_map(|id| records.duration(id)));
        let is_mostly_timed = 2 * timed.len() >= left_out.len();
        Self {
            confidence,
            tests,
            chosen: tests - left_out.len(),
            doubt,
            seconds_saved: is_mostly_timed.then(|| timed.iter().sum::<Duration>().as_secs_f64()),
            observed: None,
            left_out: left_out.iter().map(|&id| id.to_owned()).collect(),
        }
    }

    /// One subset for those of two runners.
    pub(crate) fn join(mut self, other: Self) -> Self {
        self.tests += other.tests;
        self.chosen += other.chosen;
        self.doubt = self.doubt.or(other.doubt);
        self.seconds_saved = self.seconds_saved.zip(other.seconds_saved).map(|(one, other)| one + other);
        self.left_out.extend(other.left_out);
        self
    }

    /// What to say of a confidence level if the suite has tests in languages that it was not measured for.
    pub fn unchecked_languages(snapshot: &Snapshot) -> Option<String> {
        let with_tests = snapshot.suite().files().iter().filter(|file| !file.tests().is_empty());
        let languages = with_tests.filter_map(|file| snapshot.language(file.path())).filter(|it| !it.is_calibrated());
        let unchecked = Vec::from_iter(BTreeSet::from_iter(languages.map(|it| it.name()))).join(", ");
        (!unchecked.is_empty()).then(|| format!("confidence levels were not checked for {unchecked}"))
    }

    /// How many tests it chose from.
    pub fn tests(&self) -> usize {
        self.tests
    }

    /// How many it chose.
    pub fn chosen(&self) -> usize {
        self.chosen
    }

    /// Why it chose every test, if rtp could not judge the change.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// The time of the other tests: as they took it in an observed run, or else as they were recorded, if they were.
    pub fn seconds_saved(&self) -> Option<f64> {
        self.seconds_saved
    }

    /// In an observed run, how many tests failed that it had not chosen.
    pub fn missed(&self) -> Option<usize> {
        self.observed.as_ref().map(|observed| observed.missed)
    }

    /// The ids of the tests that it did not choose.
    pub fn left_out(&self) -> &HashSet<String> {
        &self.left_out
    }

    /// Holds it against a run of every test: for each its id, whether it was chosen, whether it failed, and its seconds.
    pub fn observe<'a>(
        &mut self,
        shard: Option<usize>,
        tests: impl Iterator<Item = (&'a str, bool, bool, f64)>,
    ) -> Observation {
        let mut observed =
            Observation { confidence: self.confidence, shard, doubt: self.doubt.clone(), ..Observation::default() };
        tests.for_each(|(id, is_chosen, has_failed, seconds)| observed.add(id, is_chosen, has_failed, seconds));
        self.seconds_saved = Some(observed.seconds_saved);
        self.observed.insert(observed).clone()
    }
}

impl fmt::Display for Subset {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { confidence, tests, chosen, .. } = self;
        write!(formatter, "a confidence of {confidence} ")?;
        let left_out = tests.saturating_sub(*chosen);
        match (&self.doubt, &self.observed, self.seconds_saved) {
            (Some(doubt), ..) => write!(formatter, "needs every test, since {doubt}"),
            _ if left_out == 0 => write!(formatter, "leaves out no test, since none ranks low enough"),
            (_, None, Some(saved)) => {
                write!(formatter, "leaves out {left_out} of {tests} tests, which saves about {saved:.2} s")
            }
            (_, None, None) => {
                write!(formatter, "leaves out {left_out} of {tests} tests, whose time was never recorded")
            }
            (_, Some(Observation { seconds, seconds_saved, caught, missed, missed_ids, .. }), _) => {
                write!(
                    formatter,
                    "would have left out {left_out} of {tests} tests, saved {seconds_saved:.2} of {seconds:.2} s, and "
                )?;
                match (caught, missed_ids.first()) {
                    (_, None) => write!(formatter, "missed no failure"),
                    (0, Some(first)) => {
                        write!(formatter, "PASSED IN ERROR: it misses every failure, {first} among them")
                    }
                    (_, Some(first)) => write!(
                        formatter,
                        "still failed, but missed {missed} of {} failures, {first} among them",
                        caught + missed
                    ),
                }
            }
        }
    }
}
