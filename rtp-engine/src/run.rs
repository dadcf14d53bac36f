//! The loop of one run: batch after batch, until every test has had its turn or a limit is reached.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rtp_core::{Cancel, Error, Result, TestId};
use rtp_trace::RunNotes;

use crate::batch::RunState;
use crate::pacing::{Pacing, Selection};
use crate::{Batch, Ending, Plan, Progress, RunEvent, Runner, Session, Summary};

type Listener<'a> = &'a mut dyn FnMut(RunEvent<'_>, &Progress);

impl Session {
    /// Runs the plan, and records the outcomes. A test that fails is an event and not an error, and so is cancelling.
    pub fn run(
        &mut self,
        plan: Plan,
        cancel: &Cancel,
        mut listener: impl FnMut(RunEvent<'_>, &Progress),
    ) -> Result<Summary> {
        let mut runner = self.runner.take().ok_or_else(|| Error::other("this session has no runner"))?;
        let summary = run(self, &mut *runner, plan, cancel, &mut listener);
        self.runner = Some(runner);
        summary
    }
}

fn run(
    session: &mut Session,
    runner: &mut dyn Runner,
    plan: Plan,
    cancel: &Cancel,
    listener: Listener<'_>,
) -> Result<Summary> {
    let is_expected = |id: &&str| plan.options.only.is_some() || !session.excluded.contains(*id);
    let progress = Progress::new(plan.started, plan.ids().filter(is_expected).map(str::to_owned));
    let mut pacing = Pacing::default();
    pacing.must_finish = !plan.has_preference() && plan.options.budget.is_none();
    let fallbacks = session.fallbacks_for(&plan.options);
    let state = RunState {
        plan,
        progress,
        pacing,
        assignment: None,
        ending: None,
        crashed: HashSet::new(),
        warnings: HashSet::new(),
        last_tick: Instant::now(),
    };
    let spool =
        session.recordings.begin().inspect_err(|error| session.warn(format!("this run is not recorded: {error}")));
    let mut run = Run { session, state, spool: spool.ok(), cancel, listener };

    let batches = run.batches(runner);
    let ending = match &batches {
        Ok(ending) => ending.clone(),
        Err(Error::Cancelled) => Ending::Cancelled,
        Err(error) => Ending::Broken(error.to_string()),
    };
    run.state.ending = Some(ending.clone());
    let finished = runner.finish(&mut run.batch(Selection::Files(Vec::new())));
    run.keep_outcomes(&ending);
    run.show_warnings();
    match batches.and(finished) {
        Ok(()) | Err(Error::Cancelled) => {}
        Err(error) => return Err(error),
    }

    let Run { session, state: RunState { plan, progress, assignment, .. }, .. } = run;
    let is_cut = matches!(ending, Ending::Top | Ending::Budget | Ending::Confidence);
    let unrelated_files = if is_cut { session.unrelated_files(&plan) } else { Vec::new() };
    let uncleared_tests =
        if is_cut { session.uncleared_tests(&plan, &Vec::from_iter(progress.not_run_ids())) } else { Vec::new() };
    let (subset, shard) = assignment.map_or((None, None), |assignment| (assignment.subset, assignment.shard));
    Ok(Summary { progress, ending, subset, shard, unrelated_files, uncleared_tests, fallbacks })
}

struct Run<'a> {
    session: &'a mut Session,
    state: RunState,
    spool: Option<crate::WorkDir>,
    cancel: &'a Cancel,
    listener: Listener<'a>,
}

impl Run<'_> {
    fn batch(&mut self, selection: Selection) -> Batch<'_> {
        Batch {
            run: &mut self.state,
            selection,
            scorer: &self.session.scorer,
            records: &self.session.records,
            spool: self.spool.as_ref().map(crate::WorkDir::path),
            cancel: self.cancel,
            listener: self.listener,
            repeated_set_up: Duration::ZERO,
        }
    }

    fn batches(&mut self, runner: &mut dyn Runner) -> Result<Ending> {
        loop {
            self.show_warnings();
            self.cancel.check()?;
            let RunState { plan, progress, pacing, crashed, .. } = &self.state;
            let selection = pacing.next(progress, &plan.options, &self.session.records, runner.is_warm());
            let (ran, waiting, crashes) = (progress.outcomes().len(), progress.not_run(), crashed.len());
            let names_no_file = selection.files().is_none() || plan.options.only.is_some();
            tracing::debug!(number = pacing.batches() + 1, files = ?selection.files(), "starting a batch");

            let started = Instant::now();
            let mut batch = self.batch(selection);
            runner.run(&mut batch)?;
            let (limit, repeated_set_up, workers) =
                (batch.reached_limit(), batch.repeated_set_up, batch.workers().unwrap_or(1));
            let RunState { progress, pacing, crashed, ending, assignment, .. } = &mut self.state;
            let in_tests: Duration = progress.outcomes()[ran..].iter().map(|test| test.duration).sum();
            let overhead = started.elapsed().saturating_sub(in_tests.div_f64(workers as f64)) + repeated_set_up;
            pacing.batch_ended(overhead);
            tracing::debug!(tests = progress.outcomes().len() - ran, ?in_tests, ?overhead, "the batch has ended");

            let has_crashed = crashed.len() > crashes;
            let has_run_tests = progress.outcomes().len() > ran;
            let is_last = names_no_file || progress.has_collected_all;
            pacing.must_finish |= !has_run_tests && !has_crashed && progress.not_run() == waiting;
            if self.cancel.is_cancelled() {
                return Ok(Ending::Cancelled);
            } else if let Some(ending) = ending.take() {
                return Ok(ending);
            } else if progress.has_collected_all && progress.not_run() == 0 {
                return Ok(Ending::Complete);
            } else if assignment.as_ref().is_some_and(|it| progress.not_run_ids().all(|id| it.place(id).is_none())) {
                return Ok(Ending::Confidence);
            } else if let Some(limit) = limit {
                // The whole change is needed to tell which of its files no test is related to.
                self.add_whole_change()?;
                return Ok(limit);
            } else if is_last && !has_crashed && !(has_run_tests && self.has_time_for_more()) {
                self.add_whole_change()?;
                return Ok(self.ending_with_tests_left());
            }
            self.add_whole_change()?;
            self.session.store_recordings();
        }
    }

    /// Whether a budget has room for another batch with at least one test.
    fn has_time_for_more(&self) -> bool {
        let RunState { plan, progress, pacing, .. } = &self.state;
        let left =
            plan.options.budget.and_then(|budget| budget.checked_sub(progress.elapsed() + pacing.last_overhead()));
        left.is_some_and(|left| {
            progress.not_run_ids().any(|id| self.session.records.duration(id).unwrap_or_default() < left)
        })
    }

    /// The last batch is over, and did not run all that is waiting.
    fn ending_with_tests_left(&self) -> Ending {
        let (options, progress) = (&self.state.plan.options, &self.state.progress);
        match progress.not_run() {
            0 => Ending::Complete,
            _ if progress.outcomes().is_empty() => Ending::Refused("the runner ran no test".to_owned()),
            _ if options.budget.is_some() => Ending::Budget,
            // The next test needs more earlier ones than there is room for.
            _ if options.top.is_some() => Ending::Top,
            left => Ending::Broken(format!("the runner ended without running {left} of its tests")),
        }
    }

    /// A run for one save starts on that save alone, since reading the whole change from git takes longer.
    fn add_whole_change(&mut self) -> Result<()> {
        let RunState { plan, progress, .. } = &mut self.state;
        if std::mem::take(&mut plan.awaits_whole_change) {
            let change = self.session.change().inspect_err(|error| self.session.warn(error)).unwrap_or_default();
            plan.add_change(change, &self.session.scorer, self.cancel)?;
            progress.reorder(plan.ids());
        }
        Ok(())
    }

    /// What is stored beside the outcomes. It also completes the subset of an observed run.
    fn notes(&mut self, ending: &Ending) -> RunNotes {
        let RunState { plan, progress, assignment, .. } = &mut self.state;
        // Files may have been saved while a cancelled run went on, so nobody knows what code it ran.
        if *ending == Ending::Cancelled || ending.error().is_some() {
            return RunNotes::default();
        }
        let mut notes = self.session.notes(plan, progress.outcomes().iter().map(|test| test.id()));
        notes.passed_chunks.take_if(|_| *ending != Ending::Complete || progress.failed() > 0);
        notes.shard = assignment.as_ref().and_then(|assignment| assignment.shard.clone());
        if let Some(subset) = assignment.as_mut().and_then(|it| it.subset.as_mut()).filter(|_| plan.options.observes) {
            let tests = progress.outcomes().iter().map(|test| {
                (
                    test.id(),
                    !subset.left_out().contains(test.id()),
                    progress.has_failed(test.id()),
                    test.duration.as_secs_f64(),
                )
            });
            let tests = Vec::from_iter(tests);
            notes.observation = Some(subset.observe(notes.shard.as_ref().map(|shard| shard.number), tests.into_iter()));
        }
        notes
    }

    fn keep_outcomes(&mut self, ending: &Ending) {
        let notes = self.notes(ending);
        let RunState { plan, progress, .. } = &self.state;
        let has_broken_file = progress.failures().iter().any(|failure| TestId::new(failure.id()).name().is_empty());
        if plan.options.only.is_none() && plan.options.shard.is_none() {
            for (id, is_excluded) in progress.excluded() {
                // A file that could not be collected may be mended by an edit to any other.
                if is_excluded && !has_broken_file {
                    self.session.excluded.insert(id.to_owned());
                } else if !is_excluded {
                    self.session.excluded.remove(id);
                }
            }
        }
        if let Some(spool) = self.spool.take() {
            self.session.recordings.end(spool, progress.outcomes(), notes);
        }
        // Whoever cancels a run is waiting to start the next. This one is stored once that is under way.
        if *ending != Ending::Cancelled {
            self.session.store_recordings();
        }
    }

    fn show_warnings(&mut self) {
        for warning in self.session.take_warnings() {
            (self.listener)(RunEvent::Warning(&warning), &self.state.progress);
        }
    }
}
