//! One runner's part of a run. A project with several languages has a lane for each runner, and they take turns.

use std::time::Duration;

use rtp_core::TestId;
use rtp_core::schedule::Keep;

use crate::pacing::Pacing;
use crate::share::Assignment;
use crate::{Plan, Progress, Runner};

/// What any batch is taken to cost.
const LEAST_TURN: Duration = Duration::from_millis(500);

pub(crate) struct Lane {
    /// The runner's place among the session's.
    pub number: usize,
    pub pacing: Pacing,
    /// Set by the first collection of a run with a shard or a confidence level.
    pub assignment: Option<Assignment>,
    /// The run's own choice, or else the runner's.
    pub keep: Option<Keep>,
    /// Its part of what the run was confined to.
    pub only: Option<Vec<String>>,
    pub has_collected_all: bool,
    /// How long its batches have taken, and how much of that went on how many tests.
    pub time_spent: Duration,
    pub time_in_tests: Duration,
    pub tests_run: usize,
    /// What its runner expects a test to take, until some have run.
    typical_test: Duration,
    /// Whether it will have no further batch.
    pub is_over: bool,
}

/// The number of the runner that runs a test. Of two that own it, the later one does.
pub(crate) fn owner(runners: &[Box<dyn Runner>], id: &str) -> Option<usize> {
    runners.iter().rposition(|runner| runner.owns(TestId::new(id)))
}

impl Lane {
    pub fn new(number: usize, runners: &[Box<dyn Runner>], plan: &Plan, progress: &Progress) -> Self {
        let is_ours = |asked: &&String| {
            owner(runners, asked) == Some(number)
                || progress.upcoming_in(number).any(|id| TestId::new(asked).contains(TestId::new(id)))
        };
        let only: Option<Vec<String>> =
            plan.options.only.as_ref().map(|only| only.iter().filter(is_ours).cloned().collect());
        let is_over = runners.len() > 1 && only.as_ref().is_some_and(Vec::is_empty);
        let mut pacing = Pacing::default();
        pacing.must_finish = !plan.has_preference() && plan.options.budget.is_none();
        Self {
            number,
            pacing,
            assignment: None,
            keep: plan.options.keep,
            only,
            has_collected_all: is_over,
            time_spent: Duration::ZERO,
            time_in_tests: Duration::ZERO,
            tests_run: 0,
            typical_test: runners[number].typical_test(),
            is_over,
        }
    }

    /// At the pace of its tests so far. Any batch may be its last, which takes them all.
    fn time_for_the_rest(&self, progress: &Progress) -> Duration {
        let pace = self.time_in_tests.checked_div(self.tests_run as u32).unwrap_or(self.typical_test);
        pace.saturating_mul(progress.upcoming_in(self.number).count() as u32)
    }

    /// Whether a confidence level has left out all that is still waiting here.
    pub fn has_run_its_subset(&self, progress: &Progress) -> bool {
        let mut waiting = progress.not_run_ids_in(self.number);
        self.assignment.as_ref().is_some_and(|assignment| waiting.all(|id| assignment.place(id).is_none()))
    }

    /// How many more tests it may run under a limit of `top`. The other lanes' best tests keep their places.
    pub fn room(&self, top: usize, progress: &Progress) -> usize {
        let room = top.saturating_sub(progress.outcomes().len());
        let others = progress.upcoming_lanes().take(room).filter(|&lane| lane != Some(self.number)).count();
        (room - others).max(room.min(1))
    }
}

/// The lane whose turn it is: the one with the best waiting test, unless it has had much more time than the others.
///
/// So a lane that has nothing to do with the change waits, and slow tests do not hold up quick ones of nearly their rank.
pub(crate) fn next(lanes: &[Lane], progress: &Progress) -> Option<usize> {
    let claim = |lane: &Lane| {
        let place = progress.upcoming_lanes().position(|owner| owner == Some(lane.number)).unwrap_or(usize::MAX);
        (place as f64 + 1.0) * (LEAST_TURN + lane.time_spent + lane.time_for_the_rest(progress)).as_secs_f64()
    };
    let open = Vec::from_iter(lanes.iter().filter(|lane| !lane.is_over));
    open.into_iter().min_by(|a, b| claim(a).total_cmp(&claim(b))).map(|lane| lane.number)
}
