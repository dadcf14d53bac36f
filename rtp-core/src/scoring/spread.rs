//! Turns the odds that each test fails into the order that meets a failure soonest.

use std::sync::LazyLock;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::values::Values;
use crate::{Prepare, Query, Result, Scorer, Scores, TestId};

/// How fast the later members of a group lose ground: the one after `n` others loses `rate * ln(1 + n)`.
/// The rates were chosen together with the default weights; `docs/measurements.md` says on what data.
const SAME_FUNCTION: f64 = 0.5;
const SAME_BEHAVIOUR: f64 = 0.5;
const SAME_FILE: f64 = 0.2;
const SAME_CHUNK: f64 = 0.15;
/// What a test loses for each factor of `e` in its duration.
const COST: f64 = 0.5;
/// What any test costs the runner. It keeps noise in very short durations from deciding the order.
const OVERHEAD: Duration = Duration::from_millis(10);

/// For the sizes that most groups have.
static LOGARITHMS: LazyLock<[f64; 1024]> = LazyLock::new(|| std::array::from_fn(|size| (size as f64).ln()));

/// Spreads a scorer's best tests over what they exercise, and puts cheaper tests first among equals.
///
/// When one case of a parametrized test passes, the next probably will too. So a test loses score
/// for each better one with the same function, [behaviour](Scores::set_behaviour), file or
/// [chunk](Scores::set_chunk), and for its [duration](Scores::set_duration). The inner scores
/// should be log-odds, as those of a fitted [`Blend`](crate::Blend) are.
///
/// ```
/// # use rtp_core::*;
/// # let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
/// # let change = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
/// let spread = Spread::new(Scores::from_iter([5.0, 5.0, 4.95]));
/// let candidates = snapshot.candidates_for(["a.py::one", "a.py::two", "b.py::three"]);
/// let ranking = Ranking::new(&spread, &Query::new(&snapshot, &change, &candidates))?;
/// assert!(ranking.ids().eq(["a.py::one", "b.py::three", "a.py::two"]));
/// # Ok::<(), rtp_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Spread<S>(S);

impl<S: Scorer> Spread<S> {
    /// Spreads the order of `scorer`, whose name it keeps.
    pub fn new(scorer: S) -> Self {
        Self(scorer)
    }
}

impl<S: Scorer> Scorer for Spread<S> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.0.prepare(project)
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        Ok(spread(query, query.ask(&self.0)?))
    }
}

pub(super) fn spread(query: &Query<'_>, mut scores: Scores) -> Scores {
    charge_for_time(&mut scores);
    let (candidates, logarithms) = (query.candidates(), &*LOGARITHMS);
    // Adds a member to a group, and returns what it loses to the members before it.
    let join = |size: Option<&mut u32>, rate: f64| {
        let Some(size) = size else { return 0.0 };
        *size += 1;
        rate * logarithms.get(*size as usize).copied().unwrap_or_else(|| f64::from(*size).ln())
    };
    let (file_of, file_count) = files(query);
    let mut functions = vec![0; if query.covers_suite() { 0 } else { query.snapshot().suite().len() }];
    let mut behaviours = FxHashMap::default();
    let mut files = vec![0; file_count];
    let mut chunks = vec![0; query.change().chunks().len()];
    let order = scores.order();
    let mut values = std::mem::replace(&mut scores.values, Values::filled(0, 0.0));
    let dense = values.dense();
    for index in order.into_iter().map(|index| index as usize) {
        if !dense[index].is_finite() {
            continue;
        }
        let case = Some(&candidates[index]).filter(|case| !functions.is_empty() && case.parameters().is_some());
        let loss = join(case.and_then(|case| functions.get_mut(case.position()?)), SAME_FUNCTION)
            + join(scores.behaviour(index).map(|key| behaviours.entry(key).or_default()), SAME_BEHAVIOUR)
            + join(files.get_mut(file_of[index] as usize), SAME_FILE)
            + join(scores.chunk(index).and_then(|chunk| chunks.get_mut(chunk)), SAME_CHUNK);
        dense[index] -= loss;
    }
    scores.values = values;
    scores
}

/// A number for each candidate's file, and how many there are. An id that names no file gets one past them.
fn files(query: &Query<'_>) -> (Vec<u32>, usize) {
    let (suite, mut file_of) = (query.snapshot().suite(), Vec::with_capacity(query.candidates().len()));
    if query.covers_suite() {
        (0..).zip(suite.positions()).for_each(|(file, positions)| file_of.resize(positions.end, file));
        return (file_of, suite.files().len());
    }
    let mut numbers = FxHashMap::default();
    for candidate in query.candidates() {
        let next = numbers.len() as u32;
        let id = TestId::new(candidate.id());
        let path = (id.path() != id.as_str()).then_some(id.path());
        file_of.push(path.map_or(u32::MAX, |path| *numbers.entry(path).or_insert(next)));
    }
    (file_of, numbers.len())
}

/// A test that was never timed is taken to be a median one.
fn charge_for_time(scores: &mut Scores) {
    let mut known = scores.known_durations();
    let middle = known.len() / 2;
    if known.is_empty() {
        return;
    }
    let median = *known.select_nth_unstable(middle).1;
    for index in 0..scores.len() {
        let relative = scores
            .duration(index)
            .unwrap_or(median)
            .saturating_add(OVERHEAD)
            .div_duration_f64(median.saturating_add(OVERHEAD));
        if let Some(score) = scores.get(index) {
            scores.set(index, score - COST * relative.ln());
        }
    }
}
