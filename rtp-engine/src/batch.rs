//! One session of a runner: what it is to do, and where it reports.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use rtp_core::schedule::Keep;
use rtp_core::{Cancel, Snapshot, TestId};
use rtp_process::{End, Limits, Measured};
use rtp_trace::ShardRun;

use crate::lane::Lane;
use crate::lead::Lead;
use crate::{Ending, Failure, Outcome, Plan, Progress, RunEvent, Session, Subset, TestOutcome};

/// How often a listener hears that time has passed.
const TICK: Duration = Duration::from_millis(100);
/// Only this many failures get their reasons, since each costs a ranking.
const FAILURES_EXPLAINED: usize = 20;
/// Out of its place, a test may wait for ever. A lead is interrupted once one has overrun its time by this much.
const PATIENCE_IN_A_LEAD: Duration = Duration::from_secs(30);

/// What lasts from one batch of a run to the next.
pub(crate) struct RunState {
    pub plan: Plan,
    pub progress: Progress,
    /// Set once something has gone wrong, and at the end.
    pub ending: Option<Ending>,
    /// Whether the tests run best first even where their runner has an order of its own.
    pub is_ranked: bool,
    /// The tests and files that ended their process. They do not run again, whatever needs them.
    pub crashed: HashSet<String>,
    /// The tests that a limit has left out by name.
    pub left_out: HashSet<String>,
    /// Whether a runner was told to stop before its end.
    pub was_stopped: bool,
    /// The tests and files whose failure a lead has shown.
    pub failed_in_lead: HashSet<String>,
    pub order_dependent: Vec<String>,
    pub subset: Option<Subset>,
    pub shard: Option<ShardRun>,
    /// The outcomes that a runner's own recorder may have spooled.
    pub recorded_by_runner: Vec<std::ops::Range<usize>>,
    /// What the run has to do without.
    pub fallbacks: Vec<String>,
    /// Each is given once in a run.
    pub warnings: HashSet<String>,
    pub measured: Measured,
    pub last_tick: Instant,
}

/// What a batch is for.
#[derive(Debug)]
pub(crate) enum Purpose {
    Lead(Lead),
    /// A lead's failures, behind their earlier neighbours.
    Retry(Lead),
    /// The tests whose outcomes count, in these files or in all.
    Main(Option<Vec<String>>),
    /// What an earlier main batch has not run, as after a crash.
    Rest,
}

/// One batch of a run: what the [`Runner`](crate::Runner) is to do, and where it reports.
pub struct Batch<'a> {
    pub(crate) run: &'a mut RunState,
    pub(crate) lane: &'a mut Lane,
    pub(crate) purpose: Purpose,
    pub(crate) session: &'a Session,
    pub(crate) spool: Option<&'a Path>,
    pub(crate) cancel: &'a Cancel,
    pub(crate) listener: &'a mut dyn FnMut(RunEvent<'_>, &Progress),
    /// How many tests have had, or been given, a turn in the run.
    pub(crate) turns: usize,
    /// The functions that a collection of this batch has had.
    pub(crate) decided: HashSet<String>,
    pub(crate) first_test: Option<Instant>,
    pub(crate) latest_test: Option<Instant>,
    /// Whether the runner has been through all its tests, so that one which it never named is none of them.
    pub(crate) is_through: bool,
}

impl Batch<'_> {
    /// The files to look for tests in. `None` means wherever the framework itself would look.
    pub fn files(&self) -> Option<&[String]> {
        match &self.purpose {
            Purpose::Lead(lead) | Purpose::Retry(lead) => Some(&lead.files),
            Purpose::Main(files) => files.as_deref(),
            Purpose::Rest => None,
        }
    }

    /// The test functions to run, if the batch is a lead. It should leave no report, since the plain run follows.
    pub fn lead(&self) -> Option<&[String]> {
        self.as_lead().map(|lead| &lead.tests[..])
    }

    fn as_lead(&self) -> Option<&Lead> {
        match &self.purpose {
            Purpose::Lead(lead) | Purpose::Retry(lead) => Some(lead),
            Purpose::Main(_) | Purpose::Rest => None,
        }
    }

    /// Whether [`order`](Self::order) may leave a test out.
    pub fn may_skip(&self) -> bool {
        let plan = &self.run.plan;
        let is_confined = plan.options.paths.is_some() || !plan.excluded_folders.is_empty();
        self.run.is_ranked || is_confined || self.carries() || !matches!(self.purpose, Purpose::Main(None))
    }

    /// Whether a limit chooses the tests, which then run best first even where the runner has an order of its own.
    pub fn is_ranked(&self) -> bool {
        self.run.is_ranked
    }

    /// Whether [`order`](Self::order) needs more of a collection than its ids, or may answer with anything but all
    /// its tests in their own order.
    pub fn needs_whole_collection(&self) -> bool {
        let options = &self.run.plan.options;
        self.may_skip() || self.wants_inputs() || options.observes || options.budget.is_some()
    }

    /// Gives up the [files](Self::files) of a limited run, for a suite of which no part can run by itself.
    pub fn look_everywhere(&mut self) {
        if matches!(self.purpose, Purpose::Main(_)) && self.lane.only.is_none() {
            self.purpose = Purpose::Main(None);
        }
    }

    /// Whether this is a lead that tries failures again. Its tests are their earlier neighbours in the source, to which a
    /// runner with another order must add its own.
    pub fn is_retry(&self) -> bool {
        matches!(self.purpose, Purpose::Retry(_))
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

    /// How many processes may run tests at once. `None` leaves that to the framework's own settings.
    pub fn workers(&self) -> Option<usize> {
        self.run.plan.options.workers
    }

    /// The folders whose tests are no part of any run.
    pub fn excluded_folders(&self) -> &[String] {
        &self.run.plan.excluded_folders
    }

    /// Which tests the user wants kept together.
    pub fn keep(&self) -> Option<Keep> {
        self.lane.keep
    }

    /// The tests and files that ended their process in an earlier batch. The runner must pass over those files.
    pub fn crashed(&self) -> impl Iterator<Item = &str> {
        self.run.crashed.iter().map(String::as_str)
    }

    /// How long one test may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.run.plan.options.timeout
    }

    /// The [time-out](Self::timeout), and in a scratch copy the limits on the whole run's time, memory and output.
    pub fn limits(&self) -> Limits {
        self.run.plan.options.limits_in_copy.unwrap_or(Limits::for_each_test(self.timeout()))
    }

    /// What is left of the run's budget, if it has one.
    pub fn time_left(&self) -> Option<Duration> {
        self.run.plan.options.budget.map(|budget| budget.saturating_sub(self.run.progress.elapsed()))
    }

    /// How many more failures end the batch, if the run has a limit on them.
    pub fn failures_left(&self) -> Option<usize> {
        let (most, failed) = (self.run.plan.options.max_failures?, self.run.progress.failed());
        match self.purpose {
            Purpose::Lead(_) => Some(most.saturating_sub(failed)),
            Purpose::Retry(_) => None,
            Purpose::Main(_) | Purpose::Rest => {
                Some(most.saturating_sub(failed.saturating_sub(self.lane.suspects.len())))
            }
        }
    }

    /// A folder for the spool files of `rtp-trace`, and whether they should have coverage. If the runner leaves it
    /// empty, the engine records the outcomes and durations that were reported.
    pub fn spool(&self) -> Option<(&Path, bool)> {
        self.spool.filter(|_| self.lead().is_none()).map(|folder| (folder, self.run.plan.options.records_coverage))
    }

    /// Whether the running test should be interrupted too.
    pub fn is_cancelled(&self) -> bool {
        let usual = match &self.purpose {
            Purpose::Lead(lead) => lead.time,
            Purpose::Retry(_) => PATIENCE_IN_A_LEAD,
            Purpose::Main(_) | Purpose::Rest => Duration::MAX,
        };
        let is_overdue = self.latest_test.is_some_and(|at| at.elapsed() > usual.saturating_add(PATIENCE_IN_A_LEAD));
        self.cancel.is_cancelled() || is_overdue
    }

    /// Whether no further test should start. A runner that waits calls it often, so that the listener can show progress.
    pub fn should_stop(&mut self) -> bool {
        if self.run.last_tick.elapsed() >= TICK {
            self.run.last_tick = Instant::now();
            self.send(RunEvent::Progress);
        }
        let has_had_its_time = self.as_lead().zip(self.first_test).is_some_and(|(lead, at)| at.elapsed() > lead.time);
        let is_at_limit = self.reached_limit().is_some();
        self.run.was_stopped |= is_at_limit && self.lead().is_none();
        let is_over = self.lane.is_over || self.run.measured.end != End::Finished;
        is_at_limit || has_had_its_time || self.is_cancelled() || is_over
    }

    /// Whether the batch's files are all that the run has any use for.
    pub(crate) fn looks_everywhere(&self) -> bool {
        self.files().is_none() || self.lane.only.is_some() || self.files() == self.lane.carrying.files.as_deref()
    }

    pub(crate) fn reached_limit(&self) -> Option<Ending> {
        let has_run_a_test = !self.run.progress.outcomes().is_empty() || !self.lane.led.is_empty();
        let is_retry = matches!(self.purpose, Purpose::Retry(_));
        if self.cancel.is_cancelled() {
            Some(Ending::Cancelled)
        } else if self.failures_left() == Some(0) {
            Some(Ending::MaxFailures)
        } else {
            (has_run_a_test && !is_retry && self.time_left() == Some(Duration::ZERO)).then_some(Ending::Budget)
        }
    }

    /// Reports whether the batch runs in a process that had imported the project, and if it should have, why not.
    pub fn began(&mut self, is_preloaded: bool, why_not: Option<&str>) {
        self.run.progress.is_preloaded = is_preloaded;
        if let Some(reason) = why_not {
            self.send(RunEvent::ColdStart(reason));
        }
    }

    /// Reports that the project's own test command starts.
    pub fn command_started(&mut self, line: &str) {
        self.run.progress.is_preloaded = false;
        self.send(RunEvent::Command(line));
    }

    /// Reports that the project's own command has ended by itself, and so gives the verdict. If it has failed,
    /// `failure` is what to show in case that no test has.
    pub fn command_ended(&mut self, failure: Option<Failure>) {
        self.lane.verdict = Some(failure.is_none() && self.lane.verdict != Some(false));
        self.is_through |= failure.is_none();
        if let Some(failure) = failure.filter(|_| !self.lane.has_failure) {
            self.failed(failure);
        }
    }

    /// Reports what a batch in a scratch copy took, and how it ended. The first that was cut short counts for the run.
    pub fn measured(&mut self, batch: Measured) {
        let run = &mut self.run.measured;
        let (testing, peak_memory) = (run.testing + batch.testing, run.peak_memory.max(batch.peak_memory));
        if run.end == End::Finished {
            *run = batch;
        }
        (run.testing, run.peak_memory) = (testing, peak_memory);
    }

    /// Reports that the runner has been through all its tests, although some may have failed.
    pub fn went_through_all(&mut self) {
        self.is_through = true;
    }

    /// Reports that the runner has ended early, since the next test would not have fitted in the budget.
    pub fn stopped_by_the_clock(&mut self) {
        self.run.was_stopped = true;
    }

    /// Reports that a test has started.
    pub fn started(&mut self, id: &str) {
        self.latest_test = Some(Instant::now());
        self.first_test = self.first_test.or(self.latest_test);
        self.run.progress.running = Some(id.to_owned());
        self.send(RunEvent::Progress);
    }

    /// Reports a failure as soon as it is known. For a test, [`finished`](Self::finished) follows.
    pub fn failed(&mut self, mut failure: Failure) {
        let (id, is_test) = (failure.id().to_owned(), !TestId::new(failure.id()).name().is_empty());
        match self.purpose {
            Purpose::Lead(_) => {
                self.lane.suspects.insert(id.clone());
                self.run.failed_in_lead.insert(id.clone());
            }
            Purpose::Retry(_) => return self.lane.has_failure |= self.lane.suspects.shift_remove(&id),
            Purpose::Main(_) | Purpose::Rest => {
                self.lane.has_failure = true;
                self.lane.suspects.shift_remove(&id);
                if self.run.failed_in_lead.contains(&id) {
                    return;
                }
            }
        }
        let RunState { plan, progress, .. } = &mut *self.run;
        // A file that cannot be collected fails again in every process that has it.
        if !is_test && progress.has_failed(&id) {
            return;
        }
        if is_test && plan.options.explains_failures && progress.failed() < FAILURES_EXPLAINED {
            // The failure is worth showing even if the scorer cannot say why it chose the test.
            failure.reasons = plan.reasons(&id, &self.session.scorer).unwrap_or_default();
        }
        progress.add_failure(failure.clone());
        self.send(RunEvent::Failed(&failure));
    }

    /// Reports that a test has ended.
    pub fn finished(&mut self, id: &str, outcome: Outcome, duration: Duration) {
        self.test_ended(TestOutcome { id: id.to_owned(), outcome, duration, is_cached: false });
    }

    /// Reports a test that did not run, because the runner's own cache says that it passed or was skipped.
    pub fn cached(&mut self, id: &str, outcome: Outcome) {
        self.test_ended(TestOutcome { id: id.to_owned(), outcome, duration: Duration::ZERO, is_cached: true });
    }

    fn test_ended(&mut self, test: TestOutcome) {
        let (id, is_lead) = (test.id.clone(), matches!(self.purpose, Purpose::Lead(_)));
        let is_known_to_fail = self.run.progress.has_failed(&id) && (is_lead || !self.lane.suspects.contains(&id));
        if test.outcome.is_failure() && !is_known_to_fail {
            self.failed(Failure::new(&id, test.outcome.name()));
        }
        if is_lead {
            self.first_test.get_or_insert_with(Instant::now);
            self.send(RunEvent::Led(&test));
            self.lane.led.insert(id, test);
            return;
        }
        if self.lane.suspects.contains(&id) {
            self.withdraw(&id);
            self.depends_on_order(&id, "failed when it ran early, and passes in its own place");
        }
        if self.lead().is_some() {
            return;
        }
        let in_lead = self.lane.led.swap_remove(&id).map(|earlier| earlier.outcome);
        if in_lead == Some(Outcome::Passed) && test.outcome.is_failure() {
            self.depends_on_order(&id, "passed when it ran early, and fails in its own place");
        }
        if test.outcome.ended_its_process() {
            self.run.crashed.insert(id);
        }
        self.count(test);
    }

    pub(crate) fn count(&mut self, test: TestOutcome) {
        if self.run.progress.add_outcome(self.lane.number, test.clone()) {
            self.send(RunEvent::Finished(&test));
        }
    }

    /// Takes back a lead's failure.
    pub(crate) fn withdraw(&mut self, id: &str) {
        self.lane.suspects.shift_remove(id);
        self.lane.led.swap_remove(id);
        self.run.failed_in_lead.remove(id);
        self.run.progress.remove_failures(id);
        self.send(RunEvent::Withdrawn(id));
    }

    fn depends_on_order(&mut self, id: &str, how: &str) {
        self.run.order_dependent.push(id.to_owned());
        self.warn(&format!("{id} {how}, so it depends on the order of the tests or is flaky; it will keep its place"));
    }

    /// Gives a test the names that a report should call it by: those of its groups, and its own.
    pub fn label(&mut self, id: &str, names: Vec<String>) {
        self.run.progress.labels.insert(id.to_owned(), names);
    }

    /// Reports a part of a test, such as `a_test.go::TestSum/empty`. A JUnit report lists it, and no count includes it.
    pub fn subtest(&mut self, id: &str, outcome: Outcome, duration: Duration, failure: Option<Failure>) {
        if !matches!(self.purpose, Purpose::Retry(_)) {
            let test = TestOutcome { id: id.to_owned(), outcome, duration, is_cached: false };
            self.run.progress.subtests.insert(id.to_owned(), (test, failure));
        }
    }

    /// Reports that a collected test will have no outcome, since the runner turned out not to have it.
    pub fn settle(&mut self, id: &str) {
        if self.lead().is_none() {
            self.run.progress.settle(id);
        }
    }

    /// Reports that looking for tests in a file ended the runner's process. Later batches must pass over the file.
    pub fn file_crashed(&mut self, failure: Failure) {
        if self.lead().is_none() {
            self.run.crashed.insert(failure.id().to_owned());
        }
        self.failed(failure);
    }

    /// Passes on a piece of what the project's command prints.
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
    pub fn fall_back(&mut self, what: &str) {
        if self.lead().is_none() && !self.run.fallbacks.iter().any(|known| known == what) {
            self.run.fallbacks.push(what.to_owned());
        }
    }

    /// Ends this runner's part of the run, because it cannot or must not go on. In a lead it does nothing, since the
    /// plain run will tell.
    pub fn end_run(&mut self, ending: Ending) {
        if self.lead().is_none() {
            self.lane.is_over = true;
            self.run.ending.get_or_insert(ending);
        }
    }

    fn send(&mut self, event: RunEvent<'_>) {
        (self.listener)(event, &self.run.progress);
    }
}
