//! Narrows a whole collection to one run's share of it: a shard, a subset for a confidence level, or both.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use rtp_core::{Cancel, Change, Ranking, Result, Snapshot, TestId};
use rtp_trace::{Records, RunNotes, ShardRun};

use crate::order::with_prerequisites;
use crate::{Affected, Collection, Durations, Plan, RunOptions, Session, Subset};

/// A run that looked at this share of the test functions counts as one of the whole suite. Others may be deselected
/// by the project's settings.
const WHOLE_SUITE: f64 = 0.9;

/// The tests of a collection that one run is about.
#[derive(Debug, Default)]
pub struct Share {
    /// For each test, whether it is this shard's.
    pub is_ours: Vec<bool>,
    /// The indices of those that are to run, best first.
    pub best_first: Vec<usize>,
    /// Those of this shard's whose results carry over.
    pub carried: Vec<usize>,
    /// What a confidence level chose.
    pub subset: Option<Subset>,
    /// How the shards were dealt.
    pub shard: Option<ShardRun>,
}

/// What a share is decided by, beside the rankings.
pub(crate) struct Terms<'a> {
    pub options: &'a RunOptions,
    pub durations: &'a Durations,
    pub snapshot: &'a Snapshot,
    pub records: &'a Records,
    /// The kept results, if they carry over, and the change that the rankings are for.
    pub affected: Option<(&'a Affected, &'a [Change])>,
}

impl Share {
    /// `best_first` are the indices of the collection's tests that were asked for. The `rankings` may have further tests.
    pub(crate) fn new(
        collection: &Collection,
        mut best_first: Vec<usize>,
        rankings: &[Ranking],
        terms: &Terms<'_>,
    ) -> Self {
        let (&Terms { options, durations, snapshot, records, affected }, ids) =
            (terms, Vec::from_iter(collection.ids()));
        let keep = options.keep.or(collection.keep);
        let (is_ours, shard) = options.shard.map(|shard| shard.deal(collection, durations, keep, snapshot)).unzip();
        let is_ours = is_ours.unwrap_or_else(|| vec![true; ids.len()]);
        best_first.retain(|&test| is_ours[test] && !collection.is_unread_file(test));
        let carried =
            affected.map_or_else(Vec::new, |(affected, _)| affected.take_carried(collection, &mut best_first));
        let Some(confidence) = options.confidence_level() else {
            return Self { is_ours, best_first, carried, subset: None, shard };
        };

        let mut is_chosen = vec![false; ids.len()];
        let entries = rankings.iter().flat_map(|ranking| ranking.entries()).filter(|entry| entry.index() < ids.len());
        for entry in entries.filter(|entry| entry.is_needed_at(confidence)) {
            is_chosen[entry.index()] = is_ours[entry.index()];
        }
        // A ranking knows nothing of a new package, or of an edit from before its change.
        if let Some((affected, changes)) = affected {
            let changed: HashSet<&str> = changes.iter().flat_map(|it| it.files()).map(|file| file.path()).collect();
            for &test in &best_first {
                is_chosen[test] |= affected.cause(ids[test]).path.is_none_or(|path| !changed.contains(&*path));
            }
        }
        // A run in which no test ran is no success, so a shard always has its best one.
        if let Some(&best) = best_first.first() {
            is_chosen[best] = true;
        }
        let group_of = |test: usize| keep.and_then(|keep| keep.group(ids[test]));
        let chosen = Vec::from_iter((0..ids.len()).filter(|&test| is_chosen[test]));
        let groups: HashSet<&str> = chosen.iter().filter_map(|&test| group_of(test)).collect();
        let kept_together = (0..ids.len()).filter(|&test| group_of(test).is_some_and(|group| groups.contains(group)));
        let chosen = Vec::from_iter(chosen.into_iter().chain(kept_together));
        with_prerequisites(collection, &chosen, |_| true).into_iter().for_each(|test| is_chosen[test] = true);

        let (mut best_first, others): (Vec<_>, Vec<_>) = best_first.into_iter().partition(|&test| is_chosen[test]);
        let doubt = rankings.iter().find_map(|ranking| ranking.doubt()).map(str::to_owned);
        let left_out = Vec::from_iter(others.iter().map(|&test| ids[test]));
        let subset = Subset::new(confidence, best_first.len() + others.len(), &left_out, doubt, records);
        if options.observes {
            best_first.extend(others);
        }
        Self { is_ours, best_first, carried, subset: Some(subset), shard }
    }
}

/// The part of a change that a confidence level cuts by when results carry over. Whatever else affects a test runs it.
pub fn in_sources(change: &Change, snapshot: &Snapshot) -> Change {
    change.keeping(|path| snapshot.language(path).is_some())
}

impl Plan {
    pub(crate) fn share(
        &self,
        collection: &Collection,
        session: &Session,
        affected: Option<&Affected>,
        cancel: &Cancel,
    ) -> Result<Share> {
        let (ids, has_confidence) = (Vec::from_iter(collection.ids()), self.options.confidence_level().is_some());
        // Every shard ranks the whole suite, since a cut is calibrated for that.
        let mut ranked = ids.clone();
        if collection.is_part && has_confidence {
            let here: HashSet<&str> = ids.iter().map(|id| TestId::new(id).without_case().as_str()).collect();
            ranked.extend(self.ids().filter(|id| !here.contains(TestId::new(id).without_case().as_str())));
        }
        let changes = Vec::from_iter(self.changes.iter().map(|change| match affected {
            Some(_) => in_sources(change, &self.snapshot),
            None => change.clone(),
        }));
        let rankings = self.rankings_of(&changes, &ranked, &session.scorer, has_confidence, cancel)?;
        let mut best_first = self.take_turns(&ranked, &rankings);
        best_first.retain(|&test| test < ids.len() && self.is_asked(ids[test]));
        let (Self { options, durations, snapshot, .. }, affected) = (self, affected.map(|it| (it, &changes[..])));
        let terms = Terms { options, durations, snapshot, records: &session.records, affected };
        Ok(Share::new(collection, best_first, &rankings, &terms))
    }

    /// What to store with a run of this plan in which the tests `ids` ran, if all of them passed.
    pub(crate) fn notes<'a>(&self, ids: impl Iterator<Item = &'a str>) -> RunNotes {
        let Some(change) = self.changes.last().filter(|_| !self.awaits_whole_change) else {
            return RunNotes::default();
        };
        let mut tree = xxhash_rust::xxh3::Xxh3::new();
        self.snapshot.files().iter().for_each(|file| (file.path(), file.hash()).hash(&mut tree));
        // The snapshot lacks data files, but any that differs between two runs is likely in the change of one.
        let data = Vec::from_iter(change.files().iter().filter(|file| self.snapshot.file(file.path()).is_none()));
        data.iter().for_each(|file| (file.path(), file.after().map(|text| text.hash())).hash(&mut tree));
        let has_binary_file = data.iter().any(|file| file.after().or(file.before()).is_none());
        let functions: HashSet<_> = ids.map(|id| TestId::new(id).without_case()).collect();
        let is_whole = functions.len() as f64 >= WHOLE_SUITE * self.snapshot.suite().len() as f64;
        RunNotes {
            tree: (!has_binary_file).then(|| tree.finish()),
            passed_chunks: is_whole.then(|| change.chunks().iter().map(|chunk| chunk.key()).collect()),
            ..RunNotes::default()
        }
    }
}
