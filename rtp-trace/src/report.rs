//! Adds up a store: what subsets would have saved and missed, and which tests are slow or flaky.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::Connection;
use serde::Serialize;

use crate::error::DbError;
use crate::history::History;
use crate::notes::{self, Observation};
use crate::passes::CarriedRun;
use crate::reading::Reading;
use crate::{Error, schema};

const SLOWEST_NAMED: usize = 10;

/// What `rtp runs report` shows. As JSON it is a wire format, and only gains fields.
#[derive(Debug, Default, Serialize)]
pub struct RunsReport {
    /// How many tests have a recorded duration.
    pub tests: usize,
    /// The sum of those durations.
    pub seconds: f64,
    /// The observed runs at each confidence, the lowest first.
    pub observed: Vec<Observed>,
    /// The slowest tests, the slowest first.
    pub slowest: Vec<SlowTest>,
    /// The tests that have both passed and failed on the same code.
    pub flaky: Vec<String>,
    /// The runs with `--affected`, the earliest first.
    pub affected_runs: Vec<AffectedRun>,
}

/// A run with `--affected`, and what it has saved.
#[derive(Debug, Serialize)]
pub struct AffectedRun {
    /// The run.
    #[serde(flatten)]
    pub run: CarriedRun,
    /// About how much longer a run of every test would have taken, with its start-up.
    pub seconds_saved: f64,
}

/// The observed runs at one confidence. The shards and repeats of one tree count as one change.
#[derive(Debug, Default, Serialize)]
pub struct Observed {
    /// The confidence that the subsets were chosen for.
    pub confidence: f64,
    /// How many changes were observed.
    pub changes: usize,
    /// For how many of them rtp could not judge, so that the subset was the whole suite.
    pub ran_everything: usize,
    /// For how many a test failed.
    pub failing: usize,
    /// For how many of those a test of the subset failed.
    pub caught: usize,
    /// The time that all the tests took.
    pub seconds: f64,
    /// The time that the tests outside the subsets took.
    pub seconds_saved: f64,
    /// The failing tests of the changes that were not caught, the latest first.
    pub missed: Vec<String>,
}

/// A test, and how long it takes.
#[derive(Debug, Serialize)]
pub struct SlowTest {
    /// Its id.
    pub id: String,
    /// Its time without the fixtures that it shares.
    pub seconds: f64,
}

impl RunsReport {
    /// Reads the store in a state folder.
    pub fn read(state_dir: &Path) -> Result<Self, Error> {
        let path = state_dir.join(schema::FILE_NAME);
        let db = Reading::of_existing(&path)?;
        let report = Self::of(&db).map_err(|error| error.at(&path))?;
        Ok(Self { affected_runs: with_savings(CarriedRun::read_log(state_dir)), ..report })
    }

    fn of(db: &Connection) -> Result<Self, DbError> {
        if !schema::is_created(db)? {
            return Ok(Self::default());
        }
        let tests = History::read(db)?.tests;
        let timed = tests
            .iter()
            .filter_map(|test| Some(SlowTest { id: test.id.to_string(), seconds: test.duration?.as_secs_f64() }));
        let mut slowest = Vec::from_iter(timed);
        slowest.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let flaky = Vec::from_iter(tests.iter().filter(|test| test.is_flaky).map(|test| test.id.to_string()));
        Ok(Self {
            tests: slowest.len(),
            seconds: slowest.iter().fold(0.0, |sum, test| sum + test.seconds),
            observed: observed(db, &flaky)?,
            slowest: slowest.into_iter().take(SLOWEST_NAMED).collect(),
            flaky,
            affected_runs: Vec::new(),
        })
    }
}

/// A run of every test takes their time, and the start-up of the latest run that carried nothing over.
fn with_savings(runs: Vec<CarriedRun>) -> Vec<AffectedRun> {
    let mut start_up = 0.0;
    let with_saving = |run: CarriedRun| {
        if run.carried == 0 {
            start_up = (run.seconds - run.test_seconds).max(0.0);
        }
        let whole = start_up + run.test_seconds + run.carried_seconds;
        AffectedRun { seconds_saved: if run.carried == 0 { 0.0 } else { whole - run.seconds }, run }
    };
    runs.into_iter().map(with_saving).collect()
}

fn observed(db: &Connection, flaky: &[String]) -> Result<Vec<Observed>, DbError> {
    // Positive floats are ordered like their bits. A run whose tree is unknown is a change of its own.
    let mut changes: BTreeMap<(u64, i64), (i64, Vec<Observation>)> = BTreeMap::new();
    for mut entry in notes::entries::<Observation>(db, "observation")? {
        // A flaky test's failure says nothing of the change.
        let flaky_misses = entry.value.missed_ids.extract_if(.., |id| flaky.contains(id)).count();
        entry.value.missed = entry.value.missed.saturating_sub(flaky_misses);
        let change = changes.entry((entry.value.confidence.to_bits(), entry.tree.unwrap_or(entry.ran_at))).or_default();
        change.0 = entry.ran_at;
        change.1.push(entry.value);
    }
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|((level, _), (ran_at, _))| (*level, std::cmp::Reverse(*ran_at)));

    let mut levels: BTreeMap<u64, Observed> = BTreeMap::new();
    for ((level, _), (_, runs)) in changes {
        let sum = levels.entry(level).or_insert(Observed { confidence: f64::from_bits(level), ..Observed::default() });
        // A test that failed last always runs, so a repeat would catch what the first failing run of its shard missed.
        let mut shards = std::collections::HashSet::new();
        let failing = Vec::from_iter(runs.iter().filter(|run| run.caught + run.missed > 0 && shards.insert(run.shard)));
        let is_caught = failing.iter().any(|run| run.caught > 0);
        sum.changes += 1;
        sum.ran_everything += usize::from(runs.iter().all(|run| run.doubt.is_some()));
        sum.failing += usize::from(!failing.is_empty());
        sum.caught += usize::from(is_caught);
        sum.seconds += runs.iter().map(|run| run.seconds).sum::<f64>();
        sum.seconds_saved += runs.iter().map(|run| run.seconds_saved).sum::<f64>();
        for id in failing.iter().filter(|_| !is_caught).flat_map(|run| &run.missed_ids) {
            if !sum.missed.contains(id) {
                sum.missed.push(id.clone());
            }
        }
    }
    Ok(levels.into_values().collect())
}
