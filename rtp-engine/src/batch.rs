//! The contract between the engine and a test runner.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use rtp_core::schedule::Keep;
use rtp_core::{Cancel, Result, Scorer, Snapshot, TestId};
use rtp_trace::Records;

use crate::lane::Lane;
use crate::order::{self, Costs, OrderLimits};
use crate::pacing::Selection;
use crate::plan::place_among;
use crate::share::Assignment;
use crate::{Collection, Ending, Failure, Order, Outcome, Plan, Progress, TestOutcome};

/// How often a listener hears that time has passed.
const TICK: Duration = Duration::from_millis(100);
/// Only this many failures get their reasons, since each costs a ranking.
const FAILURES_EXPLAINED: usize = 20;

/// Runs tests with one test framework.
pub trait Runner: Send {
    /// Runs one batch as one whole session of the framework:
    ///
    /// 1. It finds the tests in [`Batch::files`], as if the user had named those files.
    /// 2. It gives them to [`Batch::order`], and deselects all that are not in the answer.
    /// 3. It runs the others in that order and reports each, until [`Batch::should_stop`].
    ///
    /// A test that fails, hangs or crashes is reported, and is no error. A further batch runs the tests after a crash.
    fn run(&mut self, batch: &mut Batch<'_>) -> Result<()>;

    /// Whether this runner is the one for a test or a file, in a session that has several.
    fn owns(&self, id: TestId<'_>) -> bool {
        let _ = id;
        true
    }

    /// Called before the tests are ranked, so that up to `workers` processes can start meanwhile.
    fn start_early(&mut self, workers: usize) -> Result<()> {
        let _ = workers;
        Ok(())
    }

    /// Whether it may write to [`Batch::spool`]. If not, the engine records its outcomes whatever other runners write.
    #[doc(hidden)]
    fn has_recorder(&self) -> bool {
        true
    }

    /// What one of its tests takes, if that is known to be long. Other runners' tests then go first in a close call.
    #[doc(hidden)]
    fn typical_test(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether a batch would start at next to no cost. The first batches are then smaller.
    fn is_warm(&mut self) -> bool {
        false
    }

    /// Notes that these files of the project were saved. `are_edits` says that each was there before and still is.
    fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        let _ = (paths, are_edits);
    }

    /// Called after a run's last batch, to join the batches' reports. [`Batch::ending`] tells how the run went.
    fn finish(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let _ = batch;
        Ok(())
    }
}

/// What happens in a run. The listener gets each with the run's [`Progress`].
#[derive(Debug)]
#[non_exhaustive]
pub enum RunEvent<'a> {
    /// A test has started, or some time has passed.
    Progress,
    /// A test has failed, or a file could not be collected. It comes at once, before the test's teardown.
    Failed(&'a Failure),
    /// A test has ended.
    Finished(&'a TestOutcome),
    /// The runner could not use a process that it had kept warm, for this reason.
    ColdStart(&'a str),
    /// Text that the user asked the runner for, such as a coverage report.
    Output(&'a str),
    /// Something was skipped or worked around.
    Warning(&'a str),
}

/// What lasts from one batch of a run to the next.
pub(crate) struct RunState {
    pub plan: Plan,
    pub progress: Progress,
    /// Set once it is known that no further batch will run.
    pub ending: Option<Ending>,
    /// The tests and files that ended their process. They do not run again, whatever needs them.
    pub crashed: HashSet<String>,
    /// The outcomes that a runner's own recorder may have spooled.
    pub recorded_by_runner: Vec<std::ops::Range<usize>>,
    /// What the run has to do without.
    pub fallbacks: Vec<String>,
    /// Each is given once in a run.
    pub warnings: HashSet<String>,
    pub last_tick: Instant,
}

/// One batch of a run: what the [`Runner`] is to do, and where it reports.
pub struct Batch<'a> {
    pub(crate) run: &'a mut RunState,
    pub(crate) lane: &'a mut Lane,
    pub(crate) selection: Selection,
    pub(crate) scorer: &'a dyn Scorer,
    pub(crate) records: &'a Records,
    pub(crate) spool: Option<&'a Path>,
    pub(crate) cancel: &'a Cancel,
    pub(crate) listener: &'a mut dyn FnMut(RunEvent<'_>, &Progress),
    /// The part of its tests' time that went on set-up which the next batch would repeat.
    pub(crate) repeated_set_up: Duration,
}

impl Batch<'_> {
    /// The files to look for tests in. `None` means wherever the framework itself would look.
    pub fn files(&self) -> Option<&[String]> {
        self.selection.files()
    }

    /// Whether the runner may look everywhere instead, if a part of the suite cannot run by itself.
    pub fn may_widen(&self) -> bool {
        self.run.plan.options.only.is_none()
    }

    /// The project as it was ranked.
    pub fn snapshot(&self) -> &Snapshot {
        &self.run.plan.snapshot
    }

    /// The run so far.
    pub fn progress(&self) -> &Progress {
        &self.run.progress
    }

    /// Why the run ends, once that is known.
    pub fn ending(&self) -> Option<&Ending> {
        self.run.ending.as_ref()
    }

    /// Whether the run has ended with every test of the suite having had its turn, which no shard's does.
    pub fn has_run_whole_suite(&self) -> bool {
        self.run.ending == Some(Ending::Complete) && self.run.plan.options.shard.is_none()
    }

    /// How many processes may run tests at once. `None` leaves that to the framework's own settings.
    pub fn workers(&self) -> Option<usize> {
        self.run.plan.options.workers
    }

    /// The tests and files that ended their process in an earlier batch. The runner must pass over those files.
    pub fn crashed(&self) -> impl Iterator<Item = &str> {
        self.run.crashed.iter().map(String::as_str)
    }

    /// How long one test may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.run.plan.options.timeout
    }

    /// What is left of the run's budget, if it has one.
    pub fn time_left(&self) -> Option<Duration> {
        self.run.plan.options.budget.map(|budget| budget.saturating_sub(self.run.progress.elapsed()))
    }

    /// How many more failures end the run, if it has a limit on them.
    pub fn failures_left(&self) -> Option<usize> {
        self.run.plan.options.max_failures.map(|most| most.saturating_sub(self.run.progress.failed()))
    }

    /// A folder for the spool files of `rtp-trace`, and whether they should have coverage. If the runner leaves it
    /// empty, the engine records the outcomes and durations that were reported.
    pub fn spool(&self) -> Option<(&Path, bool)> {
        self.spool.map(|folder| (folder, self.run.plan.options.records_coverage))
    }

    /// Whether the running test should be interrupted too.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }

    /// Whether no further test should start. A runner that waits calls it often, so that the listener can show progress.
    pub fn should_stop(&mut self) -> bool {
        if self.run.last_tick.elapsed() >= TICK {
            self.run.last_tick = Instant::now();
            self.send(RunEvent::Progress);
        }
        self.run.ending.is_some() || self.reached_limit().is_some()
    }

    pub(crate) fn reached_limit(&self) -> Option<Ending> {
        let ran = self.run.progress.outcomes().len();
        if self.is_cancelled() {
            Some(Ending::Cancelled)
        } else if self.failures_left() == Some(0) {
            Some(Ending::MaxFailures)
        } else if self.run.plan.options.top.is_some_and(|top| ran >= top) {
            Some(Ending::Top)
        } else {
            (ran > 0 && self.time_left() == Some(Duration::ZERO)).then_some(Ending::Budget)
        }
    }

    /// Chooses among the tests that the runner found, and orders them.
    pub fn order(&mut self, collection: &Collection) -> Result<Order> {
        collection.check()?;
        let (plan, assignment) = (&self.run.plan, &mut self.lane.assignment);
        if let Some(assignment) = assignment {
            assignment.follow_renamed(collection);
        } else if plan.options.needs_whole_collection() {
            *assignment =
                Some(Assignment::new(plan.share(collection, self.scorer, self.records, self.cancel)?, collection));
        }
        self.note_collection(collection);
        if self.should_stop() {
            return Ok(Order::default());
        }
        let costs = Costs::recorded(collection, self.records);
        let waiting = self.waiting_best_first(collection)?;
        let chosen = self.choose(collection, waiting, &costs);
        let can_run = |test: usize| !self.run.crashed.contains(&collection.tests[test].id);
        let chosen = order::with_prerequisites(collection, &chosen, can_run);

        let (options, ran) = (&self.run.plan.options, self.run.progress.outcomes().len());
        let limits = OrderLimits {
            top: options.top.map(|top| self.lane.room(top, &self.run.progress)),
            budget: self.time_left(),
            workers: self.workers().unwrap_or(1),
            keep: self.lane.keep,
            adds_spares: self.lane.has_collected_all,
        };
        let order = order::order(collection, &chosen, &costs, limits)?;
        // When nothing fits, the schedule still picks one test, which is right only for a run that has had none.
        let is_too_slow = |&test: &usize| costs.tests[test].zip(limits.budget).is_some_and(|(cost, left)| cost > left);
        Ok(if ran > 0 && order.tests.first().is_some_and(is_too_slow) { Order::default() } else { order })
    }

    fn note_collection(&mut self, collection: &Collection) {
        let options = &mut self.run.plan.options;
        let leaves_none_out = !options.is_limited() && options.only.is_none() && options.confidence.is_none();
        let whole_files = (collection.is_from_source && leaves_none_out).then_some(Keep::Module);
        self.lane.keep = self.lane.keep.or(collection.keep).or(whole_files);
        self.run.progress.is_estimate |= collection.is_from_source;
        options.max_failures = options.max_failures.or(collection.max_failures);
        options.workers = options.workers.or(collection.workers);
        if collection.is_whole_suite && options.only.is_none() {
            self.selection = Selection::Everything;
        }
        let files: Option<HashSet<&str>> =
            self.selection.files().map(|files| files.iter().map(String::as_str).collect());
        let is_out_of_scope = |id: TestId<'_>| {
            collection.scope.as_ref().is_some_and(|scope| !scope.iter().any(|place| TestId::new(place).contains(id)))
        };
        let has_looked_at =
            |id: TestId<'_>| files.as_ref().is_none_or(|files| files.contains(id.path())) || is_out_of_scope(id);
        let is_asked = |id: &&str| options.only.as_ref().is_none_or(|only| place_among(only, id).is_some());
        let is_ours = |id: &&str| self.lane.assignment.as_ref().is_none_or(|assignment| assignment.is_ours(id));
        let ids = collection.ids().filter(is_asked).filter(is_ours);
        self.run.progress.collected(self.lane.number, ids, has_looked_at);
        self.lane.has_collected_all |= files.is_none() || options.only.is_some();
    }

    /// The indices of the collected tests that have yet to run.
    fn waiting_best_first(&self, collection: &Collection) -> Result<Vec<usize>> {
        let (RunState { plan, progress, .. }, assignment) = (&*self.run, &self.lane.assignment);
        let place = |(index, id)| {
            let in_plan = progress.place_if_waiting(id)?;
            Some((assignment.as_ref().map_or(Some(in_plan), |assignment| assignment.place(id))?, index))
        };
        let mut waiting: Vec<(usize, usize)> = collection.ids().enumerate().filter_map(place).collect();
        let ids: Vec<&str> = waiting.iter().map(|&(_, index)| collection.tests[index].id.as_str()).collect();
        // The plan has ranked the functions in the source, but neither their cases nor what only the runner knows of.
        let is_unranked = |id: &&str| TestId::new(id).case().is_some() || plan.snapshot.suite().find(id).is_none();
        if plan.options.only.is_none()
            && assignment.is_none()
            && (!plan.has_preference() || ids.iter().any(is_unranked))
        {
            let ranked = plan.rank_cases(&ids, self.scorer, self.cancel)?;
            return Ok(ranked.into_iter().map(|at| waiting[at].1).collect());
        }
        waiting.sort_unstable();
        Ok(waiting.into_iter().map(|(_, index)| index).collect())
    }

    /// Narrows a small batch to its best tests, without making a later batch repeat a costly fixture.
    fn choose(&mut self, collection: &Collection, waiting: Vec<usize>, costs: &Costs) -> Vec<usize> {
        let Selection::Best { functions, most_cases, .. } = &self.selection else { return waiting };
        let (RunState { plan, progress, .. }, Lane { pacing, keep, .. }) = (&*self.run, &mut *self.lane);
        let is_costly = |&cost: &Option<Duration>| pacing.is_costly(cost, progress, &plan.options, self.records);
        let costly: Vec<bool> = costs.fixtures.iter().map(is_costly).collect();
        let costly_fixtures = |test: usize| collection.tests[test].fixtures.iter().copied().filter(|&it| costly[it]);
        // After a save, a session fixture that was never timed is tried, since most cost next to nothing.
        let is_tried = |fixture: usize| plan.is_for_save && costs.fixtures[fixture].is_none();
        let is_held_back =
            |test: usize| costly_fixtures(test).any(|it| collection.spans_files(test, it) && !is_tried(it));

        let is_best =
            |&test: &usize| functions.contains(TestId::new(&collection.tests[test].id).without_case().as_str());
        let best: HashSet<usize> = waiting.iter().copied().filter(is_best).take(*most_cases).collect();
        pacing.must_finish |= best.iter().any(|&test| is_held_back(test));
        // The other users of a file's costly fixture come along, unless a limit may never get to them.
        let shared: HashSet<usize> = best
            .iter()
            .flat_map(|&test| costly_fixtures(test).filter(move |&it| !collection.spans_files(test, it)))
            .collect();
        let comes_along = |test: usize| {
            keep.is_some()
                || (!plan.options.is_limited() && costly_fixtures(test).any(|fixture| shared.contains(&fixture)))
        };
        waiting.into_iter().filter(|&test| !is_held_back(test) && (best.contains(&test) || comes_along(test))).collect()
    }

    /// Reports whether the batch runs in a process that had imported the project, and if it should have, why not.
    pub fn began(&mut self, is_preloaded: bool, why_not: Option<&str>) {
        self.run.progress.is_preloaded = is_preloaded;
        if let Some(reason) = why_not {
            self.send(RunEvent::ColdStart(reason));
        }
    }

    /// Reports that a test has started.
    pub fn started(&mut self, id: &str) {
        self.run.progress.running = Some(id.to_owned());
        self.send(RunEvent::Progress);
    }

    /// Reports a failure as soon as it is known. For a test, [`finished`](Self::finished) follows.
    pub fn failed(&mut self, mut failure: Failure) {
        let RunState { plan, progress, .. } = &mut *self.run;
        let is_test = !TestId::new(failure.id()).name().is_empty();
        // A file that cannot be collected fails again in every batch that has it.
        if !is_test && progress.has_failed(failure.id()) {
            return;
        }
        if is_test && plan.options.explains_failures && progress.failed() < FAILURES_EXPLAINED {
            // The failure is worth showing even if the scorer cannot say why it chose the test.
            failure.reasons = plan.reasons(failure.id(), self.scorer).unwrap_or_default();
        }
        progress.add_failure(failure.clone());
        self.send(RunEvent::Failed(&failure));
    }

    /// Reports that a test has ended.
    pub fn finished(&mut self, id: &str, outcome: Outcome, duration: Duration) {
        if outcome.is_failure() && !self.run.progress.has_failed(id) {
            self.failed(Failure::new(id, outcome.name()));
        }
        if outcome.ended_its_process() {
            self.run.crashed.insert(id.to_owned());
        }
        let test = TestOutcome { id: id.to_owned(), outcome, duration };
        if self.run.progress.add_outcome(test.clone()) {
            self.send(RunEvent::Finished(&test));
        }
    }

    /// Reports that a collected test will have no outcome under its own id: it ran as several cases, or does not exist.
    #[doc(hidden)]
    pub fn settle(&mut self, id: &str) {
        self.run.progress.settle(id);
    }

    /// Reports that looking for tests in a file ended the runner's process. Later batches must pass over the file.
    pub fn file_crashed(&mut self, failure: Failure) {
        self.run.crashed.insert(failure.id().to_owned());
        self.failed(failure);
    }

    /// Reports how much of the tests' time went on set-up that any other batch would have to repeat.
    pub fn set_up_took(&mut self, duration: Duration) {
        self.repeated_set_up = self.repeated_set_up.max(duration);
    }

    /// Passes on text that the user asked the framework for.
    pub fn output(&mut self, text: &str) {
        self.send(RunEvent::Output(text));
    }

    /// Reports something that was skipped or worked around.
    pub fn warn(&mut self, warning: &str) {
        if self.run.warnings.insert(warning.to_owned()) {
            self.send(RunEvent::Warning(warning));
        }
    }

    /// Adds to the summary's [fallbacks](crate::Summary::fallbacks).
    #[doc(hidden)]
    pub fn fall_back(&mut self, what: &str) {
        if !self.run.fallbacks.iter().any(|known| known == what) {
            self.run.fallbacks.push(what.to_owned());
        }
    }

    /// Ends the run after this batch, because it cannot or must not go on.
    pub fn end_run(&mut self, ending: Ending) {
        self.run.ending.get_or_insert(ending);
    }

    fn send(&mut self, event: RunEvent<'_>) {
        (self.listener)(event, &self.run.progress);
    }
}
