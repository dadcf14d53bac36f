//! A dataset with its clone, and the replay of its changes as a scorer would have met them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rtp_core::{Cancel, Candidate, Change, Prepare, Query, Ranking, Repository, Scorer, Snapshot, Warning, Workspace};

use crate::report::{Attempt, Sizes, Trial};
use crate::scenario::Scenario;
use crate::{Case, Dataset, Error, Kind, Result, measure};

/// What an evaluation or a collection of signals has to tell while it works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// Another case is done.
    #[non_exhaustive]
    Progress {
        /// How many are done, over all the datasets.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// Something was skipped or worked around.
    Warning(Warning),
    /// A line from a scorer that the user should see, such as which device a model runs on.
    Note(String),
}

pub(crate) type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// A dataset, a clone of its project, and perhaps runs that were recorded before each change.
#[derive(Clone, Debug)]
pub struct Subject {
    dataset: Dataset,
    repository: Repository,
    states: Option<PathBuf>,
    hiding_lengths: Vec<usize>,
    /// The commits that count, if not all do.
    only: Option<BTreeSet<String>>,
}

/// What a scorer may know of a case: the project after the change, the change, and the tests' ids.
#[derive(Debug)]
pub(crate) struct CaseInputs {
    snapshot: Snapshot,
    change: Change,
    candidates: Vec<Candidate>,
    /// How long it took to read these.
    loading: Duration,
    /// Whether a run was recorded before the change.
    pub(crate) has_state: bool,
}

impl Subject {
    /// Pairs a dataset with the project's root in a clone. The clone needs no checkout, and is only read.
    ///
    /// # Errors
    ///
    /// If no fault has a failing test, or the clone lacks one of the commits.
    pub fn new(dataset: Dataset, clone: impl AsRef<Path>) -> Result<Self> {
        let repository = Repository::discover(clone).map_err(Error::Clone)?;
        let subject = Self { dataset, repository, states: None, hiding_lengths: Vec::new(), only: None };
        let (dataset, cases) = (subject.name().to_owned(), subject.cases());
        if cases.is_empty() {
            return Err(Error::NoFailures { dataset });
        }
        match cases.iter().find_map(|case| subject.repository.resolve(case.commit()).err()) {
            Some(cause) => Err(Error::MissingCommit { dataset, clone: subject.root().to_owned(), cause }),
            None => Ok(subject),
        }
    }

    /// Adds recorded runs: `folder/<commit>` is a state folder from before that commit's change. A revert starts
    /// from other code than the mutants of the same commit, so it takes `folder/reverts/<commit>` if that exists.
    /// A branch takes `folder/bases/<base>`.
    ///
    /// # Errors
    ///
    /// If there is a state folder for none of the commits.
    pub fn with_states(self, folder: impl Into<PathBuf>) -> Result<Self> {
        let path = folder.into();
        let subject = Self { states: Some(path.clone()), ..self };
        if subject.cases().iter().all(|case| subject.state(case).is_none()) {
            return Err(Error::NoStates { dataset: subject.name().to_owned(), path });
        }
        Ok(subject)
    }

    /// For each of these lengths, also hides each fault of a single commit in the run of so many commits that ends
    /// there. The run's edits to the files of the failing tests are left out, so that an old test has to catch it.
    #[must_use]
    pub fn with_faults_hidden_among(self, lengths: &[usize]) -> Self {
        let mut hiding_lengths: Vec<usize> = lengths.iter().copied().filter(|&length| length > 1).collect();
        hiding_lengths.sort_unstable();
        hiding_lengths.dedup();
        Self { hiding_lengths, ..self }
    }

    pub(crate) fn with_only(&self, commits: &[&str]) -> Self {
        Self { only: Some(commits.iter().map(|commit| (*commit).to_owned()).collect()), ..self.clone() }
    }

    pub(crate) fn name(&self) -> &str {
        self.dataset.name()
    }

    pub(crate) fn root(&self) -> &Path {
        self.repository.root()
    }

    pub(crate) fn has_states(&self) -> bool {
        self.states.is_some()
    }

    /// The cases that say something about an order, oldest first, so that a scorer which remembers cannot remember
    /// the future. A study lists the commits of one day newest first.
    pub(crate) fn cases(&self) -> Vec<&Case> {
        let mut cases: Vec<_> = self.dataset.cases().iter().filter(|case| case.detected().next().is_some()).collect();
        cases.retain(|case| self.only.as_ref().is_none_or(|commits| commits.contains(case.commit())));
        if cases.first().map(|case| case.date()) >= cases.last().map(|case| case.date()) {
            cases.reverse();
        }
        cases.sort_by_key(|case| case.date());
        cases
    }

    pub(crate) fn state(&self, case: &Case) -> Option<PathBuf> {
        let folder = self.states.as_ref()?;
        let shared = folder.join(case.commit());
        let own = folder.join("reverts").join(case.commit());
        let state = match (case.kind(), case.base()) {
            (Kind::Revert, _) if own.is_dir() => own,
            (Kind::Revert, _) | (_, None) => shared,
            (_, Some(base)) => folder.join("bases").join(base),
        };
        state.is_dir().then_some(state)
    }

    pub(crate) fn failure(&self, case: &Case) -> impl Fn(rtp_core::Error) -> Error {
        move |cause| Error::Commit { dataset: self.name().to_owned(), commit: case.commit().to_owned(), cause }
    }

    fn scenarios(&self, case: &Case) -> rtp_core::Result<Vec<Scenario>> {
        let mut scenarios = vec![Scenario::of(case)];
        for &length in self.hiding_lengths.iter().filter(|_| case.base().is_none()) {
            scenarios.extend(Scenario::hidden(case, length, &self.repository)?);
        }
        Ok(scenarios)
    }

    fn inputs(
        &self,
        Scenario { case, before, after }: &Scenario,
        workspace: &mut Workspace,
    ) -> rtp_core::Result<CaseInputs> {
        let start = Instant::now();
        workspace.load_mixture(&self.repository, after)?;
        let change = workspace.outline_change(self.repository.change_between(before, after)?);
        workspace.expect_tests(case.tests());
        let snapshot = workspace.snapshot(&Cancel::new())?;
        let candidates = snapshot.candidates_for(case.tests());
        Ok(CaseInputs { snapshot, change, candidates, loading: start.elapsed(), has_state: self.state(case).is_some() })
    }
}

/// Replays every case of every subject. `begin` is called once a subject, and gives what to do with each case.
pub(crate) fn replay<'s, T, Visit>(
    subjects: &'s [Subject],
    listener: Listener<'_>,
    mut begin: impl FnMut(&'s Subject) -> Visit,
) -> Result<Vec<Vec<T>>>
where
    Visit: FnMut(&Case, CaseInputs) -> Result<T>,
{
    distinct_names("dataset", subjects.iter().map(Subject::name))?;
    let total = subjects.iter().map(|subject| subject.cases().len()).sum();
    let mut done = 0;
    let mut results = Vec::new();
    for subject in subjects {
        let mut visit = begin(subject);
        let tests = subject.dataset.cases().iter().flat_map(Case::tests).map(String::as_str);
        let mut workspace = rtp_languages::Languages::of_tests(tests).apply(Workspace::in_memory());
        let (mut visited, mut stateless, mut sourceless) = (Vec::new(), 0, 0);
        for case in subject.cases() {
            for scenario in subject.scenarios(case).map_err(subject.failure(case))? {
                let inputs = subject.inputs(&scenario, &mut workspace).map_err(subject.failure(case))?;
                stateless += usize::from(subject.has_states() && !inputs.has_state);
                sourceless += usize::from(inputs.candidates.iter().all(|candidate| candidate.test().is_none()));
                visited.push(visit(&scenario.case, inputs)?);
            }
            done += 1;
            listener(Event::Progress { done, total });
        }
        for (count, problem) in [
            (stateless, "have no recorded run, and were ranked cold"),
            (sourceless, "have the source of none of their tests; is the clone's path the project's root?"),
        ] {
            if count > 0 {
                let message = format!("{count} of {} commits {problem}", visited.len());
                listener(Event::Warning(Warning::new(subject.name(), message)));
            }
        }
        results.push(visited);
    }
    Ok(results)
}

/// Reports and weights go by name, so there must be some, and no two alike.
pub(crate) fn distinct_names<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    match names.windows(2).find(|pair| pair[0] == pair[1]) {
        Some(pair) => Err(Error::request(format!("the {what} `{}` is given twice", pair[0]))),
        None if names.is_empty() => Err(Error::request(format!("no {what} was given"))),
        None => Ok(()),
    }
}

impl CaseInputs {
    pub(crate) fn query(&self) -> Query<'_> {
        Query::new(&self.snapshot, &self.change, &self.candidates)
    }

    pub(crate) fn prepare(&self, scorer: &mut dyn Scorer, listener: Listener<'_>) -> rtp_core::Result<()> {
        let pass_on = |event: rtp_core::Event<'_>| match event {
            rtp_core::Event::Warning(warning) => listener(Event::Warning(warning)),
            rtp_core::Event::Note(note) => listener(Event::Note(note.to_owned())),
            _ => {}
        };
        scorer.prepare(&Prepare::new(&self.snapshot).with_listener(&pass_on))
    }

    /// The order that `scorer` gives, as indices into the case's tests.
    pub(crate) fn order(&self, scorer: &dyn Scorer) -> rtp_core::Result<Vec<usize>> {
        Ok(Ranking::new(scorer, &self.query())?.entries().iter().map(|entry| entry.index()).collect())
    }

    /// Measures an order that took `scoring` to find once the inputs were read.
    pub(crate) fn attempt(&self, case: &Case, order: &[usize], scoring: Duration) -> Result<Attempt> {
        let ranking = self.loading + scoring;
        Ok(Attempt { ranking, detections: measure(case, order, ranking)?, subsets: Vec::new() })
    }

    pub(crate) fn trial(&self, case: &Case, attempts: Vec<Attempt>) -> Trial {
        Trial {
            case: case.clone(),
            sizes: Sizes::of(&self.change, &self.candidates),
            has_state: self.has_state,
            attempts,
        }
    }
}
