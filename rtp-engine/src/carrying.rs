//! The part of a run that leaves out the tests whose results carry over, and keeps the results of the others.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rtp_core::TestId;
use rtp_trace::passes::{CarriedRun, Inputs};

use crate::affected::{self, Affected};
use crate::batch::Purpose;
use crate::lead::files_of;
use crate::{Batch, Collection, Ending, Session, first_few, shard};

const TESTS_NAMED: usize = 10;

/// What one lane knows of its kept results.
#[derive(Default)]
pub(crate) struct Carrying {
    /// Whether its runner records the inputs of tests.
    pub is_possible: bool,
    pub affected: Option<Affected>,
    /// Whether that was found before the command started, and so holds for all its sessions.
    pub is_known_ahead: bool,
    /// The only files with affected tests, where the others are known to be as they were.
    pub files: Option<Vec<String>>,
    pub carried: IndexSet<String>,
    pub sessions: Vec<RecordedSession>,
}

/// One session of a runner, whose recorder has written to the run's spool.
pub(crate) struct RecordedSession {
    pub inputs: Box<dyn Inputs>,
    /// The ids and the details of its tests, if it has found all of them.
    pub collection: Option<(Vec<String>, String)>,
}

impl Batch<'_> {
    /// Whether the runner's recorder should note the inputs of each test, so that its result can carry over.
    pub fn wants_inputs(&self) -> bool {
        self.run_wants_inputs() && self.lead().is_none()
    }

    /// The same for the run that follows, in a lead too. A runner that builds for recording need then build only once.
    pub fn run_wants_inputs(&self) -> bool {
        self.lane.carrying.is_possible && self.spool.is_some() && (self.run.plan.options.affected || self.wants_lines())
    }

    /// Whether the run is to record which lines each test runs.
    pub fn wants_lines(&self) -> bool {
        self.run.plan.options.records_coverage
    }

    /// Whether a result with this id still holds, in a run that leaves such results out.
    pub fn has_kept_pass(&self, id: &str) -> bool {
        self.lane.carrying.affected.as_ref().is_some_and(|affected| affected.is_carried(id))
    }

    /// The ids of all such results.
    pub fn kept_passes(&self) -> impl Iterator<Item = &str> {
        self.lane.carrying.affected.iter().flat_map(Affected::carried_runs).map(|(id, _)| id)
    }

    /// Whether the results that still hold are to be left out.
    pub(crate) fn carries(&self) -> bool {
        self.lane.carrying.is_possible && self.run.plan.options.carries()
    }

    /// Whether a test was left out because its result carries over.
    pub fn is_carried(&self, id: &str) -> bool {
        self.lane.carrying.carried.contains(id)
    }

    /// Reports that a session of the runner begins, before it reads any of the project's files. `inputs` is called
    /// for each use that the engine has for them.
    pub fn session_began(&mut self, inputs: &dyn Fn() -> Box<dyn Inputs>) {
        if self.carries() && !self.lane.carrying.is_known_ahead {
            self.lane.carrying.affected = Some(self.session.affected_by(inputs()));
        }
        if self.lead().is_none() {
            self.lane.carrying.sessions.push(RecordedSession { inputs: inputs(), collection: None });
        }
    }

    /// Reports that what follows is of no session that has begun, so that none of its results carries over.
    pub fn forget_kept_passes(&mut self) {
        self.lane.carrying.affected = None;
    }

    /// If the runner's tests are known without asking it, finds the files that it needs, which may be none.
    pub(crate) fn go_by_kept_collection(&mut self) {
        let (plan, carrying) = (&self.run.plan, &mut self.lane.carrying);
        let Some(affected) = &carrying.affected else { return };
        let Some((ids, details)) = affected.collection(&plan.excluded_folders) else { return };
        let (mut ours, mut deal) = (Vec::from_iter(ids.iter().map(String::as_str)), None);
        if let Some(shard) = plan.options.shard {
            let Ok(collection) = serde_json::from_str::<Collection>(details) else { return };
            let collection = collection.with_places_kept(&plan.order_dependent);
            let keep = plan.options.keep.or(collection.keep);
            let (is_ours, run) = shard.deal(&collection, &plan.durations, keep, &plan.snapshot);
            let mut is_ours = is_ours.into_iter();
            ours.retain(|_| is_ours.next() == Some(true));
            deal = Some(run);
        }
        ours.retain(|id| plan.is_asked(id));
        let (carried, to_run): (Vec<&str>, Vec<&str>) = ours.into_iter().partition(|id| affected.is_carried(id));
        if to_run.is_empty() && (deal.is_some() || !carried.is_empty()) {
            self.run.shard = self.run.shard.take().into_iter().chain(deal).reduce(shard::join);
            (self.lane.is_over, self.lane.has_collected_all, self.lane.verdict) = (true, true, Some(true));
            self.run.progress.collected(self.lane.number, std::iter::empty(), |_| true);
        } else if plan.options.needs_whole_collection() || to_run.is_empty() {
            return;
        } else {
            carrying.files = Some(files_of(to_run.into_iter()));
        }
        carrying.carried.extend(carried.into_iter().map(str::to_owned));
    }

    /// Moves the tests that carry over out of `ours`, and returns them.
    pub(crate) fn take_carried(&mut self, collection: &Collection, ours: &mut Vec<usize>) -> Vec<usize> {
        let is_first = matches!(self.purpose, Purpose::Main(_));
        let (wants_inputs, carrying) = (self.wants_inputs(), &mut self.lane.carrying);
        if let Some(session) = carrying.sessions.last_mut().filter(|_| wants_inputs && is_first)
            && collection.is_whole_suite
            && !collection.is_part
        {
            let ids = collection.ids().map(|id| session.inputs.kept_id(id).into_owned()).collect();
            session.collection = Some(ids).zip(affected::details_of(collection, &self.run.plan.excluded_folders));
        }
        let carried = carrying.affected.as_ref().map_or_else(Vec::new, |it| it.take_carried(collection, ours));
        // A case that seemed to carry over may have turned out to have moved.
        ours.iter().for_each(|&test| _ = carrying.carried.swap_remove(&collection.tests[test].id));
        carrying.carried.extend(carried.iter().map(|&test| collection.tests[test].id.clone()));
        carried
    }

    /// Counts the results that were carried over, and returns the sessions whose results are to be kept.
    pub(crate) fn end_carrying(&mut self, ending: &Ending, note: &mut CarriedRun) -> Vec<RecordedSession> {
        let wants_inputs = self.wants_inputs();
        let Carrying { affected, carried, mut sessions, .. } = std::mem::take(&mut self.lane.carrying);
        let (progress, lane) = (&mut self.run.progress, self.lane.number);
        progress.add_carried(carried);
        if let Some(affected) = &affected {
            let mut causes: BTreeMap<&str, usize> = BTreeMap::new();
            progress.outcomes_in(lane).for_each(|test| *causes.entry(affected.cause(test.id()).kind).or_default() += 1);
            causes.into_iter().for_each(|(kind, count)| *note.causes.entry(kind.to_owned()).or_default() += count);
        }
        let failed =
            Vec::from_iter(progress.outcomes_in(lane).filter(|it| it.outcome.is_failure()).map(|it| it.id.clone()));
        if progress.failures().iter().any(|failure| TestId::new(failure.id()).name().is_empty())
            || ending.error().is_some()
        {
            sessions.iter_mut().for_each(|session| session.collection = None);
        }
        if affected.is_none() && !failed.is_empty() && sessions.len() == 1 {
            let Some(RecordedSession { inputs, collection }) = sessions.pop() else { return sessions };
            sessions.push(RecordedSession { inputs: self.look_for_misses(inputs, &failed), collection });
        }
        // Something other than a test has failed, and a run with no test would not show it again.
        let has_failed = self.lane.verdict == Some(false) || ending.error().is_some();
        if !wants_inputs || (has_failed && failed.is_empty() && *ending != Ending::Cancelled) {
            sessions.clear();
        }
        sessions
    }

    /// A run of every test checks the rule for nothing.
    fn look_for_misses(&mut self, inputs: Box<dyn Inputs>, failed: &[String]) -> Box<dyn Inputs> {
        let Session { passes, .. } = self.session;
        if passes.is_empty() {
            return inputs;
        }
        let affected = self.session.affected_by(inputs);
        let missed =
            Vec::from_iter(failed.iter().filter(|id| affected.is_carried(id) && !affected.were_inputs_edited()));
        let inputs = affected.into_inputs();
        if !missed.is_empty() {
            let outcome = match passes.add_missed(missed.iter().map(|id| inputs.kept_id(id).into_owned())) {
                Ok(()) => format!("they always run for as long as {} lists them", passes.missed_file().display()),
                Err(error) => format!("that could not be noted: {error}"),
            };
            let named = first_few(&missed, TESTS_NAMED);
            self.warn(&format!(
                "these failed although --affected would have left them out, so they are flaky or depend on something \
                 that rtp does not see: {named}\n{outcome}"
            ));
        }
        inputs
    }
}
