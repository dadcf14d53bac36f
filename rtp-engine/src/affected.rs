//! Which tests can have changed since they last passed.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::thread::{self, JoinHandle};

use globset::{Glob, GlobSet};
use rtp_core::TestId;
use rtp_trace::passes::{Cause, Inputs, Kept};

use crate::collection::CollectedTest;
use crate::order::with_prerequisites;
use crate::{Collection, RunOptions, Runner, Session};

/// One runner's passes, as they are held against the files while a run is planned.
pub(crate) enum EarlyCheck {
    Running(JoinHandle<(Kept, Box<dyn Inputs>)>),
    Done(Affected),
}

/// One runner's kept results, held against today's inputs.
pub struct Affected {
    inputs: Box<dyn Inputs>,
    kept: Kept,
    /// For each test function, one of its cases that is affected, if any is.
    functions: HashMap<String, Option<String>>,
    /// Those of further runners, in a listing.
    others: Vec<Self>,
}

impl Session {
    /// Holds the kept passes against `inputs`.
    pub fn affected_by(&self, mut inputs: Box<dyn Inputs>) -> Affected {
        let kept = self.passes.check(&mut *inputs);
        self.with_own_rules(inputs, kept)
    }

    /// Once a project has passes, a confidence level cuts among the affected tests.
    pub(crate) fn with_implied(&self, options: RunOptions) -> RunOptions {
        let is_implied = options.confidence.is_some() && !options.observes && self.passes.have_a_collection();
        RunOptions { affected: options.affected || is_implied, ..options }
    }

    /// If results carry over under these options, begins to hold the passes against the files as they are now. It does
    /// so on another thread, for a run that is about to be planned.
    pub fn check_passes_early(&mut self, options: &RunOptions) {
        if !self.with_implied(options.clone()).carries() {
            return;
        }
        let check = |mut inputs: Box<dyn Inputs>| {
            let passes = self.passes.clone();
            thread::Builder::new().spawn(move || (passes.check(&mut *inputs), inputs)).ok().map(EarlyCheck::Running)
        };
        self.early_checks = self.runners.iter_mut().map(|runner| runner.inputs().and_then(check)).collect();
    }

    /// What holds for the runner with this number, if it can tell without starting its command.
    pub(crate) fn affected_for(&mut self, number: usize, runner: &mut dyn Runner) -> Option<Affected> {
        self.take_early_check(number).or_else(|| Some(self.affected_by(runner.inputs()?)))
    }

    fn take_early_check(&mut self, number: usize) -> Option<Affected> {
        match self.early_checks.get_mut(number)?.take()? {
            EarlyCheck::Running(thread) => thread.join().ok().map(|(kept, inputs)| self.with_own_rules(inputs, kept)),
            EarlyCheck::Done(affected) => Some(affected),
        }
    }

    /// Whether the early checks leave no runner anything to do, so that ranking a change would be wasted.
    pub(crate) fn has_nothing_to_run(&mut self) -> bool {
        let runners = self.early_checks.len();
        let is_spared = |number| {
            let Some(affected) = self.take_early_check(number) else { return false };
            let is_spared = affected.spares_all();
            self.early_checks[number] = Some(EarlyCheck::Done(affected));
            is_spared
        };
        runners > 0 && (0..runners).all(is_spared)
    }

    fn with_own_rules(&self, inputs: Box<dyn Inputs>, mut kept: Kept) -> Affected {
        let always = AlwaysRun::new(&self.always_run);
        kept.overrule(|id| match id {
            id if always.names(id) => Some(Cause::new("the outside world", "the setting `always-run` names it")),
            id if self.records.has_failed_last(id) => Some(Cause::new("a failure", "it failed when it last ran")),
            _ => None,
        });
        let mut functions: HashMap<String, Option<String>> = HashMap::new();
        for id in kept.latest_ids() {
            let function = TestId::new(id).without_case().as_str();
            let affected_case = kept.carried(id).is_none().then(|| id.to_owned());
            match functions.get_mut(function) {
                Some(known) => *known = known.take().or(affected_case),
                None => _ = functions.insert(function.to_owned(), affected_case),
            }
        }
        Affected { inputs, kept, functions, others: Vec::new() }
    }

    /// [The same](Self::affected_by) for the first runner that can tell its inputs without starting its command. Nothing is started.
    pub fn affected(&mut self) -> Option<Affected> {
        let inputs = self.runners.iter_mut().find_map(|runner| runner.inputs())?;
        Some(self.affected_by(inputs))
    }

    /// The same for all runners together, for a listing. With it comes whether one of them could only
    /// [presume](Runner::presumed_inputs) its inputs.
    pub fn affected_in_all(&mut self) -> Option<(Affected, bool)> {
        let of_runner = |runner: &mut Box<dyn Runner>| {
            runner.inputs().map(|inputs| (inputs, false)).or_else(|| Some((runner.presumed_inputs()?, true)))
        };
        let (inputs, are_presumed): (Vec<_>, Vec<_>) = self.runners.iter_mut().filter_map(of_runner).unzip();
        let mut all = inputs.into_iter().map(|inputs| self.affected_by(inputs));
        let first = all.next()?;
        Some((Affected { others: all.collect(), ..first }, are_presumed.contains(&true)))
    }

    /// Whether the runner of this test records its inputs.
    pub fn can_carry(&self, id: &str) -> bool {
        crate::runner::owner(&self.runners, id).is_some_and(|number| self.runners[number].records_inputs())
    }
}

impl Affected {
    /// Whether the result of this very test carries over.
    pub(crate) fn is_carried(&self, id: &str) -> bool {
        self.kept.carried(&self.inputs.kept_id(id)).is_some() || self.others.iter().any(|other| other.spares(id))
    }

    /// Whether a test need not run. The id of a function stands for all the cases that it last had.
    pub fn spares(&self, id: &str) -> bool {
        self.functions.get(id).map_or_else(|| self.is_carried(id), Option::is_none)
    }

    /// Whether a run would have nothing to do.
    pub fn spares_all(&self) -> bool {
        self.knows_the_tests() && self.functions.values().all(Option::is_none)
    }

    /// The tests that are not affected, each with a number for the run that its result comes from.
    pub fn carried_runs(&self) -> impl Iterator<Item = (&str, u64)> {
        self.kept.carried_runs()
    }

    /// Whether the runner is known not to have a test that the source shows.
    pub fn lacks(&self, id: &str) -> bool {
        let function = TestId::new(id).without_case().as_str();
        self.others.is_empty() && self.kept.collection().is_some() && !self.functions.contains_key(function)
    }

    /// Why a test that is not [spared](Self::spares) has to run.
    pub fn cause(&self, id: &str) -> Cause {
        if let Some(other) =
            self.others.iter().find(|other| other.kept.cause(id).is_some() || other.functions.contains_key(id))
        {
            return other.cause(id);
        }
        let case = self.functions.get(id).and_then(Option::as_deref).unwrap_or(id);
        let case = self.inputs.kept_id(case);
        match self.kept.cause(&case) {
            Some(cause) => cause.clone(),
            None if self.kept.has_moved(&case, None) => Cause::of_moved_case(),
            None => Cause::new("no record", "it has no kept pass"),
        }
    }

    /// The test functions that the runner last had, with some that the source may not show.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.others.iter().chain([self]).flat_map(|affected| affected.functions.keys()).map(String::as_str)
    }

    /// Whether the runner's tests are known to be the same as before, and to load.
    pub fn knows_the_tests(&self) -> bool {
        self.kept.collection().is_some() && self.others.iter().all(Self::knows_the_tests)
    }

    /// Their ids, and the JSON of their [`Collection`], unless other folders were excluded then.
    pub(crate) fn collection(&self, excluded_folders: &[String]) -> Option<(&[String], &str)> {
        let kept = self.kept.collection()?;
        Some((&kept.ids, kept.details.strip_prefix(&format!("{excluded_folders:?}"))?))
    }

    pub(crate) fn were_inputs_edited(&self) -> bool {
        self.inputs.were_edited()
    }

    pub(crate) fn into_inputs(self) -> Box<dyn Inputs> {
        self.inputs
    }

    /// Moves out of `tests` those that carry over, and that none of the others needs.
    pub(crate) fn take_carried(&self, collection: &Collection, tests: &mut Vec<usize>) -> Vec<usize> {
        let is_affected = |&test: &usize| {
            let CollectedTest { id, family, .. } = &collection.tests[test];
            !self.is_carried(id) || self.kept.has_moved(&self.inputs.kept_id(id), *family)
        };
        let affected = Vec::from_iter(tests.iter().copied().filter(is_affected));
        // A runner that cannot list its tests records a file as a whole, so the file runs as a whole.
        let file_of = |test: usize| TestId::new(&collection.tests[test].id).path();
        let files: HashSet<&str> =
            affected.iter().filter(|_| collection.is_from_source).map(|&it| file_of(it)).collect();
        let mut must_run = Vec::from_iter((0..collection.tests.len()).map(|test| files.contains(file_of(test))));
        with_prerequisites(collection, &affected, |_| true).into_iter().for_each(|test| must_run[test] = true);
        tests.extract_if(.., |test| !must_run[*test]).collect()
    }
}

/// What is kept with the ids of a whole collection.
pub(crate) fn details_of(collection: &Collection, excluded_folders: &[String]) -> Option<String> {
    Some(format!("{excluded_folders:?}{}", serde_json::to_string(collection).ok()?))
}

impl fmt::Debug for Affected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Affected").finish_non_exhaustive()
    }
}

/// Tests, classes, files and folders, in whose names `*` stands for any text.
struct AlwaysRun<'a> {
    places: Vec<TestId<'a>>,
    patterns: GlobSet,
}

impl<'a> AlwaysRun<'a> {
    fn new(names: &'a [String]) -> Self {
        let names = Vec::from_iter(names.iter().map(|name| name.trim_start_matches("./").trim_end_matches('/')));
        let patterns = names.iter().filter(|name| name.contains('*')).flat_map(|name| {
            let pattern =
                Vec::from_iter(name.split('*').filter(|part| !part.is_empty()).map(globset::escape)).join("*");
            let pattern = format!("{}{pattern}", if name.starts_with('*') { "*" } else { "" });
            let ends: &[&str] = if name.ends_with('*') { &["*"] } else { &["", "/*", "::*", "[[]*"] };
            ends.iter().filter_map(move |end| Glob::new(&format!("{pattern}{end}")).ok())
        });
        Self {
            patterns: GlobSet::new(patterns).unwrap_or_default(),
            places: names.into_iter().map(TestId::new).collect(),
        }
    }

    fn names(&self, id: &str) -> bool {
        self.places.iter().any(|place| place.contains(TestId::new(id))) || self.patterns.is_match(id)
    }
}

#[test]
fn always_run_names_places_and_patterns() {
    let names = ["./tests/live/", "tests/*_api.py", "*::test_clock", "tests/x.py::test_a[1]"].map(str::to_owned);
    let always = AlwaysRun::new(&names);
    for id in ["tests/live/a.py::t", "tests/pay_api.py::T::t", "a.py::test_clock[x]", "tests/x.py::test_a[1]"] {
        assert!(always.names(id), "{id}");
    }
    for id in ["tests/lively.py::t", "tests/pay_api2.py::t", "a.py::test_clocks", "tests/x.py::test_a[2]"] {
        assert!(!always.names(id), "{id}");
    }
}
