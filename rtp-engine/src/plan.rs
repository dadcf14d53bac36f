//! The tests for a change, best first, and the limits of their run.

use std::collections::HashSet;
use std::fmt;
use std::time::Instant;

use rtp_core::{Cancel, Candidate, Change, Query, Ranking, Result, Scorer, Snapshot, TestId};
use rtp_trace::Records;

use crate::asked::Asked;
use crate::order_dependent::OrderDependent;
use crate::{Durations, RunOptions};

/// What [`Session::run`](crate::Session::run) is to do: the tests, best first, and the limits.
///
/// It is made from the source alone. Only the runner knows which of them the project's command takes, and each
/// test's cases and fixtures.
pub struct Plan {
    pub(crate) started: Instant,
    pub(crate) snapshot: Snapshot,
    pub(crate) options: RunOptions,
    /// The rankings of these take turns. A single save comes before the whole change that it is a part of.
    pub(crate) changes: Vec<Change>,
    pub(crate) rankings: Vec<Ranking>,
    /// Whether the session's own change joins `changes` after the first lead.
    pub(crate) awaits_whole_change: bool,
    /// Whether somebody is waiting for its first failure after a save, and may never see its end.
    pub(crate) is_for_save: bool,
    /// What its shard is dealt by.
    pub(crate) durations: Durations,
    pub(crate) order_dependent: OrderDependent,
    pub(crate) excluded_folders: Vec<String>,
}

impl Plan {
    pub(crate) fn new(started: Instant, snapshot: Snapshot, options: RunOptions) -> Self {
        Self {
            started,
            snapshot,
            options,
            changes: Vec::new(),
            rankings: Vec::new(),
            awaits_whole_change: false,
            is_for_save: false,
            durations: Durations::default(),
            order_dependent: OrderDependent::default(),
            excluded_folders: Vec::new(),
        }
    }

    pub(crate) fn add_change(&mut self, change: Change, scorer: &dyn Scorer, cancel: &Cancel) -> Result<()> {
        if self.changes.is_empty() || !change.is_empty() {
            let candidates = self.snapshot.candidates();
            self.rankings
                .push(Ranking::new(scorer, &Query::new(&self.snapshot, &change, &candidates).with_cancel(cancel))?);
            self.changes.push(change);
        }
        Ok(())
    }

    /// The ids of the test functions that were found in the source, best first.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let turns = self.rankings.first().map_or(0, |ranking| ranking.entries().len());
        let ranked = (0..turns).flat_map(|turn| self.rankings.iter().map(move |ranking| ranking.entries()[turn].id()));
        let mut ids: Vec<&str> = match &self.options.only {
            Some(only) => {
                let mut asked: Vec<_> = ranked.filter_map(|id| Some((only.place(id)?, id))).collect();
                asked.sort_by_key(|(place, _)| *place);
                asked.into_iter().map(|(_, id)| id).collect()
            }
            None => {
                let first = self.options.first.iter().filter_map(|id| self.snapshot.suite().find(id));
                first.map(|test| test.id()).chain(ranked).collect()
            }
        };
        if self.rankings.len() > 1 || !self.options.first.is_empty() {
            let mut seen = HashSet::new();
            ids.retain(|id| seen.insert(*id));
        }
        ids.into_iter().filter(|id| self.is_asked(id))
    }

    /// The project as it was ranked.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Whether a test or a file is among those that the run is about.
    pub(crate) fn is_asked(&self, id: &str) -> bool {
        let is_among = |asked: &Option<Asked>| asked.as_ref().is_none_or(|asked| asked.place(id).is_some());
        let is_excluded = self.excluded_folders.iter().any(|folder| TestId::new(folder).contains(TestId::new(id)));
        is_among(&self.options.only) && is_among(&self.options.paths) && !is_excluded
    }

    /// Whether the time to the first failure is what counts.
    pub(crate) fn is_urgent(&self) -> bool {
        self.is_for_save || self.options.max_failures.is_some()
    }

    /// Whether some tests are likelier to fail than others, and the run would not start with them by itself.
    pub(crate) fn may_gain_from_a_lead(&self, records: &Records) -> bool {
        let options = &self.options;
        let has_passed =
            |change: &Change| !change.chunks().is_empty() && change.chunks().iter().all(|it| records.has_passed(it));
        let is_untried = |change: &Change| !change.is_empty() && !has_passed(change);
        let has_failed = || self.ids().next().is_some_and(|best| records.has_failed_last(best));
        options.only.is_none()
            && options.limits_in_copy.is_none()
            && !options.is_share()
            && (!options.first.is_empty() || self.changes.iter().any(is_untried) || has_failed())
    }

    /// Whether some tests are likelier to fail than others.
    pub(crate) fn has_preference(&self) -> bool {
        !self.options.first.is_empty() || self.changes.iter().any(|change| !change.is_empty())
    }

    /// Ranks ids as the runner gave them, each case by itself. Returns their indices, best first.
    pub(crate) fn rank_cases(&self, ids: &[&str], scorer: &dyn Scorer, cancel: &Cancel) -> Result<Vec<usize>> {
        Ok(self.take_turns(ids, &self.rankings_of(&self.changes, ids, scorer, false, cancel)?))
    }

    /// One ranking of these ids for each change.
    pub(crate) fn rankings_of(
        &self,
        changes: &[Change],
        ids: &[&str],
        scorer: &dyn Scorer,
        wants_subset: bool,
        cancel: &Cancel,
    ) -> Result<Vec<Ranking>> {
        let candidates = self.snapshot.candidates_for(ids);
        let rank = |change| {
            let query = Query::new(&self.snapshot, change, &candidates).with_cancel(cancel);
            Ranking::new(scorer, &if wants_subset { query.with_subset() } else { query })
        };
        changes.iter().map(rank).collect()
    }

    /// The indices of `ids`: those that are asked to go first, and then the best of each ranking in turn.
    pub(crate) fn take_turns(&self, ids: &[&str], rankings: &[Ranking]) -> Vec<usize> {
        let ranked =
            (0..ids.len()).flat_map(|turn| rankings.iter().map(move |ranking| ranking.entries()[turn].index()));
        let first = self.options.first.iter().filter_map(|first| ids.iter().position(|id| id == first));
        let mut is_taken = vec![false; ids.len()];
        first.chain(ranked).filter(|&index| !std::mem::replace(&mut is_taken[index], true)).collect()
    }

    /// Why a test ranks where it does.
    pub(crate) fn reasons(&self, id: &str, scorer: &dyn Scorer) -> Result<Vec<String>> {
        let (Some(change), Some(ranking)) = (self.changes.first(), self.rankings.first()) else {
            return Ok(Vec::new());
        };
        if change.is_empty() {
            return Ok(Vec::new());
        }
        // A blend weighs each reason against the best that any candidate has, so the best ones are asked too.
        let candidates: Vec<Candidate> = self.snapshot.candidates_for([id].into_iter().chain(ranking.ids().take(3)));
        let scores = Query::new(&self.snapshot, change, &candidates).with_reasons().ask(scorer)?;
        Ok(scores.reasons(0).to_vec())
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Plan").field("options", &self.options).finish_non_exhaustive()
    }
}
