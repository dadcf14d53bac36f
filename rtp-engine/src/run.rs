//! The loop of one run: batch after batch, until every test has had its turn or a limit is reached.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rtp_core::{Cancel, Error, Result, TestId};
use rtp_trace::{RunNotes, ShardRun};

use crate::batch::RunState;
use crate::lane::{self, Lane};
use crate::pacing::Selection;
use crate::{Batch, Ending, Plan, Progress, RunEvent, Runner, Session, Subset, Summary, shard};

type Listener<'a> = &'a mut dyn FnMut(RunEvent<'_>, &Progress);

impl Session {
    /// Runs the plan, and records the outcomes. A test that fails is an event and not an error, and so is cancelling.
    pub fn run(
        &mut self,
        plan: Plan,
        cancel: &Cancel,
        mut listener: impl FnMut(RunEvent<'_>, &Progress),
    ) -> Result<Summary> {
        if self.runners.is_empty() {
            return Err(Error::other("this session has no runner"));
        }
        let mut runners = std::mem::take(&mut self.runners);
        let summary = run(self, &mut runners, plan, cancel, &mut listener);
        self.runners = runners;
        summary
    }
}

fn run(
    session: &mut Session,
    runners: &mut [Box<dyn Runner>],
    plan: Plan,
    cancel: &Cancel,
    listener: Listener<'_>,
) -> Result<Summary> {
    let is_expected = |id: &&str| plan.options.only.is_some() || !session.excluded.contains(*id);
    let expected = plan.ids().filter(is_expected).map(|id| (id, lane::owner(runners, id)));
    let progress = Progress::new(plan.started, expected);
    let lanes = (0..runners.len()).map(|number| Lane::new(number, runners, &plan, &progress)).collect();
    let mut fallbacks = session.fallbacks_for(&plan.options);
    if plan.options.confidence.is_some() {
        fallbacks.extend(Subset::unchecked_languages(&plan.snapshot));
    }
    let state = RunState {
        plan,
        progress,
        ending: None,
        crashed: HashSet::new(),
        recorded_by_runner: Vec::new(),
        fallbacks,
        warnings: HashSet::new(),
        last_tick: Instant::now(),
    };
    let spool =
        session.recordings.begin().inspect_err(|error| session.warn(format!("this run is not recorded: {error}")));
    let mut run = Run { session, state, lanes, spool: spool.ok(), cancel, listener };

    let batches = run.batches(runners);
    let ending = match &batches {
        Ok(ending) => ending.clone(),
        Err(Error::Cancelled) => Ending::Cancelled,
        Err(error) => Ending::Broken(error.to_string()),
    };
    run.state.ending = Some(ending.clone());
    let mut finished = Ok(());
    for (number, runner) in runners.iter_mut().enumerate() {
        finished = finished.and(runner.finish(&mut run.batch(number, Selection::Files(Vec::new()))));
    }
    let (mut subset, shard) = run.shares();
    let notes = run.notes(&ending, subset.as_mut(), shard.clone());
    run.keep_outcomes(&ending, notes);
    run.show_warnings();
    match batches.and(finished) {
        Ok(()) | Err(Error::Cancelled) => {}
        Err(error) => return Err(error),
    }

    let Run { session, state: RunState { plan, progress, fallbacks, .. }, .. } = run;
    let is_cut = matches!(ending, Ending::Top | Ending::Budget | Ending::Confidence);
    let unrelated_files = if is_cut { session.unrelated_files(&plan) } else { Vec::new() };
    let uncleared_tests =
        if is_cut { session.uncleared_tests(&plan, &Vec::from_iter(progress.not_run_ids())) } else { Vec::new() };
    let left_out_languages = session.left_out_languages.clone();
    Ok(Summary { progress, ending, subset, shard, unrelated_files, uncleared_tests, fallbacks, left_out_languages })
}

struct Run<'a> {
    session: &'a mut Session,
    state: RunState,
    /// One for each runner.
    lanes: Vec<Lane>,
    spool: Option<crate::WorkDir>,
    cancel: &'a Cancel,
    listener: Listener<'a>,
}

impl Run<'_> {
    fn batch(&mut self, lane: usize, selection: Selection) -> Batch<'_> {
        Batch {
            run: &mut self.state,
            lane: &mut self.lanes[lane],
            selection,
            scorer: &self.session.scorer,
            records: &self.session.records,
            spool: self.spool.as_ref().map(crate::WorkDir::path),
            cancel: self.cancel,
            listener: self.listener,
            repeated_set_up: Duration::ZERO,
        }
    }

    fn batches(&mut self, runners: &mut [Box<dyn Runner>]) -> Result<Ending> {
        while let Some(number) = lane::next(&self.lanes, &self.state.progress) {
            self.show_warnings();
            self.cancel.check()?;
            let limit = self.run_batch(number, &mut *runners[number])?;
            let RunState { progress, ending, .. } = &mut self.state;
            progress.has_collected_all = self.lanes.iter().all(|lane| lane.has_collected_all);
            if self.cancel.is_cancelled() {
                return Ok(Ending::Cancelled);
            } else if let Some(ending) = ending.take() {
                return Ok(ending);
            } else if progress.has_collected_all && progress.not_run() == 0 {
                return Ok(Ending::Complete);
            } else if self.lanes.iter().all(|lane| lane.has_run_its_subset(progress))
                && progress.upcoming_lanes().all(|lane| lane.is_some())
            {
                return Ok(Ending::Confidence);
            }
            // The whole change is also needed to tell which of its files no test is related to.
            self.add_whole_change()?;
            if let Some(limit) = limit {
                return Ok(limit);
            }
            self.session.store_recordings();
        }
        Ok(self.ending_with_tests_left())
    }

    /// Runs the next batch of one lane, and returns the limit that the run has then reached.
    fn run_batch(&mut self, number: usize, runner: &mut dyn Runner) -> Result<Option<Ending>> {
        let (RunState { plan, progress, crashed, .. }, lane) = (&self.state, &self.lanes[number]);
        let selection = lane.pacing.next(lane, progress, &plan.options, &self.session.records, runner.is_warm());
        let (ran, waiting, crashes) = (progress.outcomes().len(), progress.not_run(), crashed.len());
        let names_no_file = selection.files().is_none() || plan.options.only.is_some();
        tracing::debug!(number = lane.pacing.batches() + 1, files = ?selection.files(), "starting a batch");

        let started = Instant::now();
        let mut batch = self.batch(number, selection);
        let result = runner.run(&mut batch);
        let (limit, repeated_set_up, workers) =
            (batch.reached_limit(), batch.repeated_set_up, batch.workers().unwrap_or(1));
        if runner.has_recorder() {
            self.state.recorded_by_runner.push(ran..self.state.progress.outcomes().len());
        }
        result?;
        let (RunState { progress, crashed, .. }, lane) = (&self.state, &mut self.lanes[number]);
        let in_tests: Duration = progress.outcomes()[ran..].iter().map(|test| test.duration).sum();
        let overhead = started.elapsed().saturating_sub(in_tests.div_f64(workers as f64)) + repeated_set_up;
        lane.pacing.batch_ended(overhead);
        lane.time_spent += started.elapsed();
        lane.time_in_tests += in_tests;
        lane.tests_run += progress.outcomes().len() - ran;
        tracing::debug!(tests = progress.outcomes().len() - ran, ?in_tests, ?overhead, "the batch has ended");

        let has_crashed = crashed.len() > crashes;
        let has_run_tests = progress.outcomes().len() > ran;
        lane.pacing.must_finish |= !has_run_tests && !has_crashed && progress.not_run() == waiting;
        let is_last = names_no_file || lane.has_collected_all;
        let has_none_left = lane.has_collected_all && progress.upcoming_in(number).next().is_none();
        let is_done = has_none_left || lane.has_run_its_subset(progress);
        self.lanes[number].is_over =
            is_done || (is_last && !has_crashed && !(has_run_tests && self.has_time_for_more(number)));
        Ok(limit)
    }

    /// Whether a budget has room for another batch with at least one test.
    fn has_time_for_more(&self, lane: usize) -> bool {
        let RunState { plan, progress, .. } = &self.state;
        let needed = progress.elapsed() + self.lanes[lane].pacing.last_overhead();
        plan.options.budget.and_then(|budget| budget.checked_sub(needed)).is_some_and(|left| {
            progress.not_run_ids_in(lane).any(|id| self.session.records.duration(id).unwrap_or_default() < left)
        })
    }

    /// The last batch is over, and did not run all that is waiting.
    fn ending_with_tests_left(&self) -> Ending {
        let (options, progress) = (&self.state.plan.options, &self.state.progress);
        let without_runner = progress.upcoming().zip(progress.upcoming_lanes()).find(|(_, lane)| lane.is_none());
        if let Some((id, _)) = without_runner {
            return Ending::Broken(format!("no runner was found for {}", TestId::new(id).path()));
        }
        match progress.not_run() {
            0 => Ending::Complete,
            _ if progress.outcomes().is_empty() => Ending::Refused("the runner ran no test".to_owned()),
            _ if options.budget.is_some() => Ending::Budget,
            // The next test needs more earlier ones than there is room for.
            _ if options.top.is_some() => Ending::Top,
            left => Ending::Broken(format!("the runner ended without running {left} of its tests")),
        }
    }

    /// What the confidence level chose and how the shards were dealt, over all the lanes.
    fn shares(&mut self) -> (Option<Subset>, Option<ShardRun>) {
        let assignments = self.lanes.iter_mut().filter_map(|lane| lane.assignment.take());
        let (subsets, shards): (Vec<_>, Vec<_>) = assignments.map(|it| (it.subset, it.shard)).unzip();
        (subsets.into_iter().flatten().reduce(Subset::join), shards.into_iter().flatten().reduce(shard::join))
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
    fn notes(&self, ending: &Ending, subset: Option<&mut Subset>, shard: Option<ShardRun>) -> RunNotes {
        let RunState { plan, progress, .. } = &self.state;
        // Files may have been saved while a cancelled run went on, so nobody knows what code it ran.
        if *ending == Ending::Cancelled || ending.error().is_some() {
            return RunNotes::default();
        }
        let mut notes = self.session.notes(plan, progress.outcomes().iter().map(|test| test.id()));
        notes.passed_chunks.take_if(|_| *ending != Ending::Complete || progress.failed() > 0);
        notes.shard = shard;
        if let Some(subset) = subset.filter(|_| plan.options.observes) {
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

    fn keep_outcomes(&mut self, ending: &Ending, notes: RunNotes) {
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
            self.session.recordings.end(spool, progress.outcomes(), &self.state.recorded_by_runner, notes);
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
