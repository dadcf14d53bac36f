//! One runner's part of a run. A project with several languages has a lane for each runner.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use rtp_core::TestId;
use rtp_core::schedule::Keep;

use crate::asked::Asked;
use crate::carrying::Carrying;
use crate::{Neighbours, Plan, Progress, TestOutcome};

pub(crate) struct Lane {
    /// The runner's place among the session's.
    pub number: usize,
    pub neighbours: Option<Neighbours>,
    /// The run's own choice, or else the runner's.
    pub keep: Option<Keep>,
    /// Its part of what the run was confined to.
    pub only: Option<Vec<String>>,
    /// What its leads have shown of the tests that have not run in their own place since.
    pub led: IndexMap<String, TestOutcome>,
    /// The tests and files that have failed in a lead and nowhere else, so far.
    pub suspects: IndexSet<String>,
    /// The tests that its runner selected and was to run.
    pub promised: HashSet<String>,
    /// Whether the project's own command passed, if it has run to its end.
    pub verdict: Option<bool>,
    /// Whether anything has failed outside a lead, or again behind its neighbours.
    pub has_failure: bool,
    pub has_collected_all: bool,
    pub carrying: Carrying,
    /// Whether it will have no further batch.
    pub is_over: bool,
}

impl Lane {
    /// `owns` tells whether a test or a file is its runner's, and `is_alone` whether the session has no other.
    pub fn new(
        number: usize,
        neighbours: Option<Neighbours>,
        owns: impl Fn(&str) -> bool,
        is_alone: bool,
        plan: &Plan,
        progress: &Progress,
    ) -> Self {
        let is_ours = |asked: &&String| {
            let holds = |id: &str| TestId::new(asked).contains(TestId::new(id));
            // A folder may have tests that the source does not show.
            let mut files = plan.snapshot.files().iter().map(|file| file.path());
            let is_file_or_folder = TestId::new(asked).name().is_empty();
            owns(asked)
                || is_file_or_folder
                    && (progress.upcoming_in(number).any(holds) || files.any(|path| holds(path) && owns(path)))
        };
        let ours = |asked: &Asked| Vec::from_iter(asked.ids.iter().filter(is_ours).cloned());
        let only = plan.options.only.as_ref().map(ours);
        let is_not_asked = only.clone().or(plan.options.paths.as_ref().map(ours)).is_some_and(|ours| ours.is_empty());
        let is_over = !is_alone && is_not_asked;
        Self {
            number,
            neighbours,
            keep: plan.options.keep,
            only,
            led: IndexMap::new(),
            suspects: IndexSet::new(),
            promised: HashSet::new(),
            verdict: None,
            has_failure: false,
            has_collected_all: is_over,
            carrying: Carrying::default(),
            is_over,
        }
    }

    /// The command's word counts where there is one, since a project may put up with a failed test.
    pub fn has_passed(&self) -> bool {
        self.verdict.unwrap_or(!self.has_failure) && self.suspects.is_empty()
    }

    /// The place of its best waiting test among those of all the lanes.
    pub fn best_place(&self, progress: &Progress) -> usize {
        progress.upcoming_lanes().position(|owner| owner == self.number).unwrap_or(usize::MAX)
    }
}
