//! The reading side of the store: loaded once, shared by every signal, and never an error.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rtp_core::{Change, Chunk, Prepare, Query, Snapshot, Warning};
use rusqlite::{Connection, OpenFlags};
use xxhash_rust::xxh3::Xxh3;

use crate::error::DbError;
use crate::findings::Findings;
use crate::history::{History, Match, MatchKind};
use crate::reading::Reading;
use crate::{LinesNotRun, evidence, not_run, schema};

/// A ranking waits this long for a run that is being written, and then does without.
const LOCK_WAIT: Duration = Duration::from_secs(3);
/// A file this old gets another time from its next write, however coarse the file system's clock is.
const SETTLED: Duration = Duration::from_secs(5);

/// A branch adds tests, and some tests run none of the project's code, so even fresh records lack a few.
const NEARLY_ALL: f64 = 0.8;

type Timed = Vec<(String, Duration)>;

/// A project's recorded runs. Cheap to clone; clones and their scorers share what was read.
///
/// A store that is missing, damaged, locked or too new has no records, so its scorers abstain.
/// They report the cause as a warning when they prepare, which is also when they notice new runs.
#[derive(Clone)]
pub struct Records {
    /// The store, unless there is no place for one.
    path: Option<Arc<Path>>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    history: Option<Arc<History>>,
    /// The file's time and count of runs when the history was read.
    stamp: Option<(Option<SystemTime>, i64)>,
    findings: Option<(u64, Arc<Findings>)>,
    matches: Option<(u64, Arc<Vec<Match>>)>,
    suite_matches: SuiteMatches,
    /// A snapshot's version, and the share of its tests that were ever seen.
    seen_share: Option<(u64, f64)>,
    problem: Option<String>,
    reported: Option<String>,
    /// The signals that have prepared since the store was last looked at, and its time and size then.
    prepared: (Vec<&'static str>, Option<(SystemTime, u64)>),
    /// Whether the store was sound and [`SETTLED`] then, so that it needs no opening while its time and size stay.
    is_settled: bool,
}

/// The matches of a whole suite, of which an edit changes those of a few files.
#[derive(Default)]
struct SuiteMatches {
    version: u64,
    /// The hash of each test file, and where its matches start.
    files: Vec<(u64, usize)>,
    matches: Arc<Vec<Match>>,
}

impl SuiteMatches {
    fn of(&mut self, snapshot: &Snapshot, history: &History) -> Arc<Vec<Match>> {
        if self.version != snapshot.version() {
            let (mut files, mut matches) = (Vec::new(), Vec::with_capacity(snapshot.suite().len()));
            for (at, file) in snapshot.suite().files().iter().enumerate() {
                files.push((file.hash(), matches.len()));
                match self.files.get(at).filter(|(hash, _)| *hash == file.hash()) {
                    Some(&(_, start)) => matches.extend_from_slice(&self.matches[start..start + file.tests().len()]),
                    None => matches.extend(file.tests().iter().map(|test| history.find(test.id()))),
                }
            }
            *self = Self { version: snapshot.version(), files, matches: Arc::new(matches) };
        }
        self.matches.clone()
    }
}

/// What the signals need for one query.
pub(crate) struct Answers {
    pub history: Arc<History>,
    pub findings: Arc<Findings>,
    pub matches: Arc<Vec<Match>>,
    pub seen_share: f64,
}

impl Records {
    /// The records in a state folder. Nothing is read until it is needed.
    pub fn open(state_dir: &Path) -> Self {
        Self { path: Some(state_dir.join(schema::FILE_NAME).into()), state: Arc::default() }
    }

    /// The records of a project that has no state folder, and so none.
    pub fn none() -> Self {
        Self { path: None, state: Arc::default() }
    }

    /// Whether any run was recorded, with or without coverage.
    pub fn has_runs(&self) -> bool {
        !self.history().tests.is_empty()
    }

    /// Whether any test's coverage was recorded.
    pub fn has_coverage(&self) -> bool {
        !self.history().by_record.is_empty()
    }

    /// How long a test takes, with its own fixtures but without those it shares.
    pub fn duration(&self, node_id: &str) -> Option<Duration> {
        let history = self.history();
        history.duration(&history.find(node_id))
    }

    /// How long a shared fixture takes to set up and tear down, by the recorder's key for it.
    pub fn fixture_cost(&self, key: &str) -> Option<Duration> {
        self.history().fixtures.get(key).copied()
    }

    /// The duration of each test, and of each shared fixture.
    pub fn durations(&self) -> (Timed, Timed) {
        let history = self.history();
        let tests = history.tests.iter().filter_map(|test| Some((test.id.to_string(), test.duration?)));
        (tests.collect(), history.fixtures.clone().into_iter().collect())
    }

    /// Whether the latest run of a test, or of any of a function's cases, failed.
    pub fn has_failed_last(&self, node_id: &str) -> bool {
        let history = self.history();
        let found = history.find(node_id);
        history.tests[found.rows].iter().any(|test| test.outcomes.has_failed_last())
    }

    /// Whether the whole suite has passed with this chunk in place, the last time that it passed.
    pub fn has_passed(&self, chunk: &Chunk) -> bool {
        let history = self.history();
        !history.passed_chunks.is_empty() && history.passed_chunks.contains(&chunk.key())
    }

    /// Whether nearly all tests have coverage, and it is of the code just before or just after the query's change.
    pub fn are_fresh_for(&self, query: &Query<'_>) -> bool {
        let Answers { history, findings, seen_share, .. } = self.answers(query, true);
        let have_run = history.tests.iter().filter(|test| test.outcomes.0 != 0).count();
        seen_share >= NEARLY_ALL
            && history.by_record.len() as f64 >= NEARLY_ALL * have_run.max(1) as f64
            && findings.tests.iter().all(|test| test.best.is_none_or(|hit| !hit.stale))
    }

    /// The change's statements that none of the tests `ids` was recorded to run. `None` if no coverage was recorded.
    /// The store also remembers tests that have been deleted or are now skipped.
    pub fn lines_not_run(&self, snapshot: &Snapshot, change: &Change, ids: &[&str]) -> Option<LinesNotRun> {
        let find = |db: &Connection, history: &History| {
            (!history.by_record.is_empty()).then(|| not_run::find(db, history, snapshot, change, ids)).transpose()
        };
        self.read(&mut self.lock(), find).flatten()
    }

    /// Why the store could not be read, if it is there and could not.
    pub fn problem(&self) -> Option<String> {
        self.history();
        self.lock().problem.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn history(&self) -> Arc<History> {
        let mut state = self.lock();
        if state.history.is_none() {
            self.read(&mut state, |_, _| Ok(()));
        }
        state.history.clone().unwrap_or_default()
    }

    /// The signals of a blend prepare one after another, and only the first has to open the store.
    pub(crate) fn refresh(&self, signal: &'static str, project: &Prepare<'_>) {
        let mut state = self.lock();
        let file = self.path.as_ref().and_then(|path| path.metadata().ok());
        let file = file.and_then(|file| Some((file.modified().ok()?, file.len())));
        if state.prepared.0.is_empty() || state.prepared.0.contains(&signal) || state.prepared.1 != file {
            if !state.is_settled || state.prepared.1 != file {
                let is_old = file.is_some_and(|(time, _)| time.elapsed().is_ok_and(|age| age > SETTLED));
                state.is_settled = self.read(&mut state, |_, _| Ok(())).is_some() && is_old;
            }
            state.prepared = (Vec::new(), file);
        }
        state.prepared.0.push(signal);
        if state.reported != state.problem {
            state.reported = state.problem.clone();
            if let Some(problem) = &state.problem {
                project.warn(Warning::new(schema::FILE_NAME, format!("recorded runs are ignored: {problem}")));
            }
        }
    }

    /// Brings the history up to date and runs `more` on the very same state of the store.
    fn read<T>(&self, state: &mut State, more: impl FnOnce(&Connection, &History) -> Result<T, DbError>) -> Option<T> {
        let path = self.path.as_deref()?;
        let attempt = || {
            let Ok(metadata) = path.metadata() else { return Ok(None) };
            // For writing where that is allowed, so that a killed writer's journal is rolled back.
            let db = Reading::open(path, OpenFlags::SQLITE_OPEN_READ_WRITE, LOCK_WAIT)?;
            if !schema::is_created(&db)? {
                return Ok(None);
            }
            let stamp =
                Some((metadata.modified().ok(), db.query_row("SELECT runs FROM counters", [], |row| row.get(0))?));
            let history = match &state.history {
                Some(history) if state.stamp == stamp => history.clone(),
                _ => Arc::new(History::read(&db)?),
            };
            Ok(Some((stamp, more(&db, &history)?, history)))
        };
        let outcome: Result<_, DbError> = attempt();
        let reported = state.reported.take();
        let (stamp, value, history, problem) = match outcome {
            Ok(Some((stamp, value, history))) => (stamp, Some(value), history, None),
            Ok(None) => (None, None, Arc::default(), None),
            Err(error) => (None, None, Arc::default(), Some(error.at(path).to_string())),
        };
        if state.stamp != stamp || stamp.is_none() {
            *state = State { history: Some(history), stamp, problem, ..State::default() };
        }
        state.reported = reported;
        value
    }

    pub(crate) fn answers(&self, query: &Query<'_>, needs_coverage: bool) -> Answers {
        let snapshot = query.snapshot();
        let change_key = key(|hasher| {
            snapshot.version().hash(hasher);
            for file in query.change().files() {
                let sides = [file.before(), file.after()].map(|side| side.map(|text| text.hash()));
                (file.path(), file.old_path(), sides).hash(hasher);
            }
            // The edits of one file differ only in these.
            query.change().chunks().iter().for_each(|chunk| chunk.new_lines().hash(hasher));
        });
        let ids = |hasher: &mut Xxh3| query.candidates().iter().for_each(|candidate| candidate.id().hash(hasher));
        let candidates_key = (!query.covers_suite()).then(|| key(ids));
        let needs_coverage = needs_coverage && self.has_coverage();
        self.history();

        let mut state = self.lock();
        if needs_coverage && state.findings.as_ref().is_none_or(|(key, _)| *key != change_key) {
            let findings = self.read(&mut state, |db, history| evidence::gather(db, history, snapshot, query.change()));
            state.findings = findings.map(|findings| (change_key, Arc::new(findings)));
        }
        let history = state.history.clone().unwrap_or_default();
        let findings = state.findings.clone().filter(|_| needs_coverage).unwrap_or_default().1;
        let matches = match candidates_key {
            Some(key) => cached(&mut state.matches, key, || {
                Arc::new(query.candidates().iter().map(|candidate| history.find(candidate.id())).collect())
            }),
            None => state.suite_matches.of(snapshot, &history),
        };
        let seen_share = cached(&mut state.seen_share, snapshot.version(), || {
            // A sample is enough to tell a full run from a partial one.
            let (size, is_seen) = (snapshot.suite().len(), |found: &Match| found.kind != MatchKind::Unseen);
            let step = size / 500 + 1;
            let seen = if query.covers_suite() {
                matches.iter().step_by(step).filter(|found| is_seen(found)).count()
            } else {
                snapshot.suite().tests().step_by(step).filter(|test| is_seen(&history.find(test.id()))).count()
            };
            seen as f64 / size.div_ceil(step).max(1) as f64
        });
        Answers { history, findings, matches, seen_share }
    }
}

fn key(write: impl FnOnce(&mut Xxh3)) -> u64 {
    let mut hasher = Xxh3::new();
    write(&mut hasher);
    hasher.finish()
}

fn cached<T: Clone>(slot: &mut Option<(u64, T)>, key: u64, make: impl FnOnce() -> T) -> T {
    slot.take_if(|(known, _)| *known != key);
    slot.get_or_insert_with(|| (key, make())).1.clone()
}

impl fmt::Debug for Records {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Records").field(&self.path).finish()
    }
}
