//! What the binary does for the pytest plugin, and the JSON that they exchange. Within a version that only gains fields.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rtp::process::WorkDir;
use rtp::python::{PytestInputs, PytestStart};
use rtp::schedule::SavedOrder;
use rtp::trace::RunNotes;
use rtp::{Caveat, Change, Collection, Error, Result, RunOptions, Session, StateDir, Subset};
use serde::{Deserialize, Serialize};

/// The version of the JSON.
pub const VERSION: u32 = 2;
/// Kept in the state folder, since nobody knows beforehand that they will want a run again.
const LAST_ORDER: &str = "last-order.txt";

/// Says which change the tests are ranked for.
#[derive(Clone, Deserialize)]
pub struct ChangeRequest {
    pub base: Option<String>,
    pub diff: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct ChangeReply {
    pub change: String,
}

#[derive(Deserialize)]
pub struct OrderRequest {
    #[serde(flatten)]
    pub change: ChangeRequest,
    #[serde(flatten)]
    collection: Collection,
    pub scorer: Option<String>,
    top: Option<usize>,
    budget_seconds: Option<f64>,
    confidence: Option<f64>,
    #[serde(default)]
    observe: bool,
    shard: Option<String>,
    /// Set if results carry over.
    affected: Option<Started>,
    /// Whether the tests that are left keep pytest's order.
    #[serde(default)]
    keeps_order: bool,
    workers: Option<usize>,
    pub replay: Option<PathBuf>,
    save: Option<PathBuf>,
    /// Nothing will run, so this is not the last order.
    #[serde(default)]
    dry_run: bool,
}

/// How and when pytest was started.
#[derive(Deserialize)]
pub struct Started {
    #[serde(flatten)]
    start: PytestStart,
    /// In seconds since 1970.
    time: f64,
    /// What the names of the recorder's files begin with.
    token: String,
}

impl Started {
    fn inputs(&self, session: &Session) -> Box<PytestInputs> {
        let time = SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(self.time).unwrap_or_default());
        let time = time.unwrap_or(SystemTime::UNIX_EPOCH);
        Box::new(PytestInputs::new(session.root(), self.start.clone(), self.token.clone(), time))
    }
}

#[derive(Default, Serialize)]
pub struct OrderReply {
    /// Indices into the request's tests. Those left out do not run.
    order: Vec<usize>,
    /// For each of those, how much of the budget must be left for it to start.
    seconds_needed: Vec<f64>,
    unchanged: bool,
    /// The sentence on the changed files that no test is related to.
    unrelated_line: Option<String>,
    /// Each sentence that lacks only its tests, with all that it may be about: only the plugin learns which ran.
    uncleared_tests: Vec<(String, Vec<String>)>,
    fallbacks: Vec<String>,
    /// The indices of the other shards' tests, and of those that the confidence level does not need.
    other_shards: Vec<usize>,
    not_chosen: Vec<usize>,
    /// The indices of those whose results carry over.
    carried: Vec<usize>,
    /// Sentences for the summary.
    shard_line: Option<String>,
    subset_line: Option<String>,
    /// The plugin hands these back when it stores the run.
    notes: RunNotes,
    subset: Option<Subset>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
pub struct IngestRequest {
    spool: PathBuf,
    #[serde(default)]
    notes: RunNotes,
    /// Whether every collected test ran and passed.
    #[serde(default)]
    is_green: bool,
    /// Set if the results are to carry over.
    keep: Option<Started>,
    /// In an observed run, the subset, and for each test its id, whether it was chosen, whether it failed, and its seconds.
    observed: Option<(Subset, Vec<ObservedTest>)>,
}

type ObservedTest = (String, bool, bool, f64);

#[derive(Serialize)]
pub struct IngestReply {
    covered: usize,
    subset_line: Option<String>,
}

impl OrderRequest {
    /// Orders the collected tests for `change`.
    pub fn rank(&self, session: &mut Session, change: Change) -> Result<OrderReply> {
        let budget = self.budget_seconds.map(Duration::try_from_secs_f64).transpose();
        let budget = budget.map_err(|error| Error::other(format!("the budget is unusable: {error}")))?;
        let mut options = RunOptions::new().with_workers(self.workers.unwrap_or(1)).with_observing(self.observe);
        if let Some(count) = self.top {
            options = options.with_top(count);
        }
        if let Some(budget) = budget {
            options = options.with_budget(budget);
        }
        if let Some(confidence) = self.confidence {
            options = options.with_confidence(confidence);
        }
        if let Some(shard) = &self.shard {
            options = options.with_shard(shard.parse()?);
        }
        let (unchanged, fallbacks) = (change.is_empty(), session.fallbacks_for(&options));
        let affected = self.affected.as_ref().map(|started| session.affected_by(started.inputs(session)));
        let (order, plan, share) = session.order(change, &self.collection, options, affected.as_ref())?;

        let has_limit = self.top.is_some() || budget.is_some() || (self.confidence.is_some() && !self.observe);
        let ids = Vec::from_iter(self.collection.ids());
        let is_left_out =
            |test: &usize| share.subset.as_ref().is_some_and(|subset| subset.left_out().contains(ids[*test]));
        session.learn(ids.iter().copied(), plan.snapshot(), true);
        let mut reply = OrderReply {
            order: order.tests().to_vec(),
            seconds_needed: order.time_needed().iter().map(Duration::as_secs_f64).collect(),
            unchanged,
            fallbacks,
            other_shards: (0..ids.len()).filter(|&test| !share.is_ours[test]).collect(),
            not_chosen: (0..ids.len()).filter(is_left_out).collect(),
            shard_line: share.shard.as_ref().map(|shard| format!("shard {shard}")),
            subset_line: share.subset.as_ref().map(Subset::to_string),
            notes: RunNotes { shard: share.shard, ..session.notes(&plan, ids.iter().copied()) },
            subset: share.subset,
            carried: share.carried,
            warnings: session.take_warnings(),
            ..OrderReply::default()
        };
        if has_limit {
            reply.unrelated_line = Caveat::unrelated(&session.unrelated_files(&plan)).map(|line| line.to_string());
            for tests in session.uncleared_tests(&plan, &ids) {
                reply.uncleared_tests.push((Caveat::uncleared(tests.reason(), &[]).to_string(), tests.ids().to_vec()));
            }
        }
        if (unchanged || self.keeps_order) && budget.is_none() {
            reply.order.sort_unstable();
        }
        self.save(&mut reply);
        if !self.dry_run {
            // If the folder cannot be written, storing the run says so.
            let _ = StateDir::locate(session.root()).write(LAST_ORDER, self.as_text(&reply).as_bytes());
        }
        Ok(reply)
    }

    /// Orders the collected tests as `text` lists them, which is what the file at `path` holds.
    pub fn replay(&self, path: &Path, text: &str) -> OrderReply {
        let ids = Vec::from_iter(self.collection.ids());
        let (listed, rest) = SavedOrder::parse(text).replay(&ids);
        let mut reply = OrderReply::default();
        if !rest.is_empty() {
            let (path, missing, total) = (path.display(), rest.len(), ids.len());
            reply.warnings.push(format!("{path} does not list {missing} of the {total} tests, so they come last"));
        }
        reply.order = listed.into_iter().chain(rest).take(self.top.unwrap_or(usize::MAX)).collect();
        self.save(&mut reply);
        reply
    }

    fn save(&self, reply: &mut OrderReply) {
        if let Some(path) = &self.save
            && let Err(error) = std::fs::write(path, self.as_text(reply))
        {
            reply.warnings.push(format!("cannot save the order in {}: {error}", path.display()));
        }
    }

    fn as_text(&self, reply: &OrderReply) -> String {
        let ids = Vec::from_iter(self.collection.ids());
        SavedOrder::new(reply.order.iter().map(|&index| ids[index])).to_string()
    }
}

impl IngestRequest {
    /// Adds the spooled run to the store.
    pub fn store(&self, session: &mut Session) -> Result<IngestReply> {
        // The plugin locks its folder as ours are, so this clears away those of runs that were killed.
        WorkDir::remove_abandoned();
        let (mut notes, mut subset_line) = (self.notes.clone(), None);
        notes.passed_chunks.take_if(|_| !self.is_green);
        if let Some((subset, tests)) = &self.observed {
            let (mut subset, shard) = (subset.clone(), notes.shard.as_ref().map(|shard| shard.number));
            let tests = tests
                .iter()
                .map(|(id, is_chosen, has_failed, seconds)| (id.as_str(), *is_chosen, *has_failed, *seconds));
            notes.observation = Some(subset.observe(shard, tests));
            subset_line = Some(subset.to_string());
        }
        let covered = session.store_spool(&self.spool, &notes)?;
        if let Some(started) = &self.keep {
            session.keep_passes(&self.spool, started.inputs(session));
        }
        Ok(IngestReply { covered, subset_line })
    }
}
