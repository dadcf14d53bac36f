//! How far a run has come: which tests have ended, and which are still waiting.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rtp_core::TestId;

use crate::{Failure, Outcome, TestOutcome};

/// What is known of one test function.
#[derive(Debug)]
enum Cases {
    /// It was found in the source, and the runner has not looked at its file yet. A title with a bracket in it reads as
    /// a function and a case, and then these are the whole ids.
    Uncollected(Vec<String>),
    /// How often each case still has to run. There are none if the runner does not take the function for a test.
    Collected(IndexMap<String, u32>),
}

impl Cases {
    fn waiting(&self) -> usize {
        match self {
            Self::Uncollected(titles) => titles.len().max(1),
            Self::Collected(cases) => cases.values().map(|&times| times as usize).sum(),
        }
    }

    /// Takes the cases of a later collection, without forgetting which have run.
    fn replace(&mut self, mut new: IndexMap<String, u32>) {
        if let Self::Collected(old) = self {
            // Ids that hold a random number or an address differ in every session. Such a case is known by its place.
            let has_same_count = old.len() == new.len();
            let is_gone: Vec<bool> = old.keys().map(|id| !new.contains_key(id)).collect();
            for (place, (id, times)) in new.iter_mut().enumerate() {
                let renamed = || (has_same_count && is_gone[place]).then(|| old[place]);
                *times = old.get(id).copied().or_else(renamed).unwrap_or(*times);
            }
        }
        *self = Self::Collected(new);
    }
}

#[derive(Debug)]
struct Function {
    /// The number of the runner that owns it.
    lane: usize,
    cases: Cases,
}

impl Function {
    /// How often each case has yet to run. Before a collection, those are what the source shows of the test `id`.
    fn cases_of(&mut self, id: &str) -> &mut IndexMap<String, u32> {
        if let Cases::Uncollected(_) = self.cases {
            let ids = self.not_run_ids(TestId::new(id).without_case().as_str());
            self.cases = Cases::Collected(ids.into_iter().map(|id| (id.to_owned(), 1)).collect());
        }
        match &mut self.cases {
            Cases::Collected(cases) => cases,
            Cases::Uncollected(_) => unreachable!("it has just been replaced"),
        }
    }

    fn not_run_ids<'a>(&'a self, id: &'a str) -> Vec<&'a str> {
        match &self.cases {
            Cases::Uncollected(titles) if titles.is_empty() => vec![id],
            Cases::Uncollected(titles) => titles.iter().map(String::as_str).collect(),
            Cases::Collected(cases) => {
                cases.iter().filter(|(_, times)| **times > 0).map(|(id, _)| id.as_str()).collect()
            }
        }
    }
}

/// The state of one run.
#[derive(Debug)]
pub struct Progress {
    started: Instant,
    /// By the function's id, best first.
    functions: IndexMap<String, Function>,
    not_run: usize,
    outcomes: Vec<TestOutcome>,
    failures: Vec<Failure>,
    ended: HashSet<String>,
    failed: HashSet<String>,
    passed: usize,
    skipped: usize,
    cached: usize,
    carried: Vec<String>,
    /// The names that a report calls a test by, where its id would be cut in the wrong places.
    pub(crate) labels: HashMap<String, Vec<String>>,
    pub(crate) subtests: IndexMap<String, (TestOutcome, Option<Failure>)>,
    pub(crate) running: Option<String>,
    pub(crate) is_preloaded: bool,
    /// Whether every runner has looked everywhere.
    pub(crate) has_collected_all: bool,
    /// Whether a runner's tests are known only from the source.
    pub(crate) is_estimate: bool,
}

impl Progress {
    pub(crate) fn new<'a>(started: Instant, best_first: impl Iterator<Item = (&'a str, usize)>) -> Self {
        let mut functions: IndexMap<String, Function> = IndexMap::new();
        for (id, lane) in best_first {
            let (name, new) =
                (TestId::new(id).without_case().as_str(), Function { lane, cases: Cases::Uncollected(Vec::new()) });
            if let Cases::Uncollected(titles) = &mut functions.entry(name.to_owned()).or_insert(new).cases {
                titles.extend((name != id).then(|| id.to_owned()));
            }
        }
        Self {
            started,
            not_run: functions.values().map(|function| function.cases.waiting()).sum(),
            functions,
            outcomes: Vec::new(),
            failures: Vec::new(),
            ended: HashSet::new(),
            failed: HashSet::new(),
            passed: 0,
            skipped: 0,
            cached: 0,
            carried: Vec::new(),
            labels: HashMap::new(),
            subtests: IndexMap::new(),
            running: None,
            is_preloaded: false,
            has_collected_all: false,
            is_estimate: false,
        }
    }

    /// Puts the functions in a new order. Those that it does not name come last.
    pub(crate) fn reorder<'a>(&mut self, best_first: impl Iterator<Item = &'a str>) {
        let mut rest = std::mem::take(&mut self.functions);
        self.functions = best_first.filter_map(|id| rest.swap_remove_entry(id)).collect();
        self.functions.extend(rest);
    }

    /// Notes the tests that the runner found. `has_looked_at` tells the functions that it would have found, too.
    pub(crate) fn collected<'a>(
        &mut self,
        lane: usize,
        ids: impl Iterator<Item = &'a str>,
        has_looked_at: impl Fn(TestId<'_>) -> bool,
    ) {
        let mut found: IndexMap<&str, IndexMap<String, u32>> = IndexMap::new();
        for id in ids {
            *found.entry(TestId::new(id).without_case().as_str()).or_default().entry(id.to_owned()).or_default() += 1;
        }
        for (function, Function { cases, .. }) in self.functions.iter_mut().filter(|(_, it)| it.lane == lane) {
            if cases.waiting() > 0 && has_looked_at(TestId::new(function)) && !found.contains_key(function.as_str()) {
                *cases = Cases::Collected(IndexMap::new());
            }
        }
        for (function, cases) in found {
            let new = Function { lane, cases: Cases::Uncollected(Vec::new()) };
            let function = self.functions.entry(function.to_owned()).or_insert(new);
            function.lane = lane;
            function.cases.replace(cases);
        }
        self.not_run = self.functions.values().map(|function| function.cases.waiting()).sum();
    }

    /// Stops waiting for a test that will have no outcome under this id.
    pub(crate) fn settle(&mut self, id: &str) {
        let function = self.functions.get_mut(TestId::new(id).without_case().as_str());
        if let Some(times) = function.and_then(|function| function.cases_of(id).get_mut(id)) {
            self.not_run -= std::mem::take(times) as usize;
        }
    }

    /// The place of a test's function in the order.
    pub(crate) fn place(&self, id: &str) -> Option<usize> {
        self.functions.get_index_of(TestId::new(id).without_case().as_str())
    }

    /// Whether a test that was collected has yet to run.
    pub(crate) fn is_waiting(&self, id: &str) -> bool {
        match self.functions.get(TestId::new(id).without_case().as_str()).map(|function| &function.cases) {
            Some(Cases::Collected(cases)) => cases.get(id) != Some(&0),
            _ => true,
        }
    }

    /// The functions that the runner did not take for tests, or that its arguments deselect.
    pub(crate) fn excluded(&self) -> impl Iterator<Item = (&str, bool)> {
        self.functions.iter().filter_map(|(id, function)| match &function.cases {
            Cases::Uncollected(_) => None,
            Cases::Collected(cases) => Some((id.as_str(), cases.is_empty())),
        })
    }

    pub(crate) fn add_failure(&mut self, failure: Failure) {
        self.failed.insert(failure.id().to_owned());
        self.failures.push(failure);
    }

    pub(crate) fn remove_failures(&mut self, id: &str) {
        self.failed.remove(id);
        self.failures.retain(|failure| failure.id() != id);
    }

    /// Whether this test or file is among the [`failures`](Self::failures).
    pub fn has_failed(&self, id: &str) -> bool {
        self.failed.contains(id)
    }

    /// Returns false for a test that ran once more. That is not counted again.
    pub(crate) fn add_outcome(&mut self, lane: usize, test: TestOutcome) -> bool {
        self.running = None;
        let name = TestId::new(&test.id).without_case().to_string();
        let function =
            self.functions.entry(name).or_insert(Function { lane, cases: Cases::Collected(IndexMap::new()) });
        let cases = function.cases_of(&test.id);
        // The source shows a test once, and the runner may make several cases of it.
        let starts = test.id.rmatch_indices('[').map(|(at, _)| &test.id[..at]);
        let listed = [&*test.id].into_iter().chain(starts).find(|start| cases.contains_key(*start));
        match listed.and_then(|listed| cases.get_mut(listed)) {
            Some(0) if listed == Some(&*test.id) && !self.ended.insert(test.id.clone()) => return false,
            Some(0) | None => {}
            Some(times) => {
                *times -= 1;
                self.not_run -= 1;
            }
        }
        cases.entry(test.id.clone()).or_insert(0);
        self.ended.insert(test.id.clone());
        self.cached += usize::from(test.is_cached && test.outcome == Outcome::Passed);
        self.passed += usize::from(test.outcome == Outcome::Passed);
        self.skipped += usize::from(test.outcome == Outcome::Skipped);
        self.outcomes.push(test);
        true
    }

    /// A test that has run after all, as for another one that needs it, is not counted.
    pub(crate) fn add_carried(&mut self, ids: impl IntoIterator<Item = String>) {
        self.carried.extend(ids.into_iter().filter(|id| !self.ended.contains(id)));
    }

    /// The tests that did not run because their last results still hold. They are known once the run has ended.
    pub fn carried(&self) -> &[String] {
        &self.carried
    }

    pub(crate) fn outcomes_in(&self, lane: usize) -> impl Iterator<Item = &TestOutcome> {
        let function_of = |test: &TestOutcome| self.functions.get(TestId::new(&test.id).without_case().as_str());
        self.outcomes.iter().filter(move |test| function_of(test).is_some_and(|function| function.lane == lane))
    }

    /// The time since the run began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How many cases passed.
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// How many cases failed, and files could not be collected.
    pub fn failed(&self) -> usize {
        self.failed.len()
    }

    /// How many cases were skipped or failed as expected.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// How many of the passes came from the runner's own cache.
    pub fn cached(&self) -> usize {
        self.cached
    }

    /// How many tests have not run yet. A parametrized one counts once until its file is collected.
    pub fn not_run(&self) -> usize {
        self.not_run
    }

    /// Whether [`not_run`](Self::not_run) is the runner's own count. Otherwise a part of it was read from the source.
    pub fn is_count_exact(&self) -> bool {
        self.has_collected_all && (!self.is_estimate || self.not_run == 0)
    }

    /// The id of the test that started last, while it runs.
    pub fn running(&self) -> Option<&str> {
        self.running.as_deref()
    }

    /// The test functions that have not run yet, or not in all their cases, best first.
    pub fn upcoming(&self) -> impl Iterator<Item = &str> {
        self.waiting().map(|(id, _)| id.as_str())
    }

    fn waiting(&self) -> impl Iterator<Item = (&String, &Function)> {
        self.functions.iter().filter(|(_, function)| function.cases.waiting() > 0)
    }

    pub(crate) fn upcoming_in(&self, lane: usize) -> impl Iterator<Item = &str> {
        self.waiting().filter(move |(_, function)| function.lane == lane).map(|(id, _)| id.as_str())
    }

    /// The lane of each [upcoming](Self::upcoming) function.
    pub(crate) fn upcoming_lanes(&self) -> impl Iterator<Item = usize> {
        self.waiting().map(|(_, function)| function.lane)
    }

    /// The ids that [`not_run`](Self::not_run) counts, best first.
    pub fn not_run_ids(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().flat_map(|(id, function)| function.not_run_ids(id))
    }

    pub(crate) fn not_run_ids_in(&self, lane: usize) -> impl Iterator<Item = &str> {
        let ours = self.functions.iter().filter(move |(_, function)| function.lane == lane);
        ours.flat_map(|(id, function)| function.not_run_ids(id))
    }

    /// The tests that have ended, in the order in which they did.
    pub fn outcomes(&self) -> &[TestOutcome] {
        &self.outcomes
    }

    /// Every failure so far. A test has several if its teardown failed too.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// Whether the project had been imported before the current batch began.
    pub fn is_preloaded(&self) -> bool {
        self.is_preloaded
    }
}
