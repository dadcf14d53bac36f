//! Turns the odds that each test fails into the order that meets a failure soonest.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::{Prepare, Query, Result, Scorer, Scores};

/// How fast the later members of a group lose ground: the one after `n` others loses `rate * ln(1 + n)`.
/// The rates were chosen together with the default weights; `docs/ranking.md` has the method.
const SAME_FUNCTION: f64 = 0.8;
const SAME_BEHAVIOUR: f64 = 0.5;
const SAME_FILE: f64 = 0.15;
const SAME_CHUNK: f64 = 0.3;
/// What a test loses for each factor of `e` in its duration.
const COST: f64 = 0.5;
/// What any test costs the runner. It keeps noise in very short durations from deciding the order.
const OVERHEAD: Duration = Duration::from_millis(10);

/// Spreads a scorer's best tests over what they exercise, and puts cheaper tests first among equals.
///
/// When one case of a parametrized test passes, the next probably will too. So a test loses score
/// for each better one with the same function, [behaviour](Scores::set_behaviour), file or
/// [chunk](Scores::set_chunk), and for its [duration](Scores::set_duration). The inner scores
/// should be log-odds, as those of a fitted [`Blend`](crate::Blend) are.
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
        let mut scores = query.ask(&self.0)?;
        charge_for_time(&mut scores);
        let mut functions = Groups::new(SAME_FUNCTION);
        let mut behaviours = Groups::new(SAME_BEHAVIOUR);
        let mut files = Groups::new(SAME_FILE);
        let mut chunks = Groups::new(SAME_CHUNK);
        for index in scores.order() {
            let (candidate, Some(score)) = (&query.candidates()[index], scores.get(index)) else { continue };
            let file = candidate.id().split_once("::").map(|(path, _)| path);
            let loss = functions.join(candidate.position().filter(|_| candidate.parameters().is_some()))
                + behaviours.join(scores.behaviour(index))
                + files.join(file)
                + chunks.join(scores.chunk(index));
            scores.set(index, score - loss);
        }
        Ok(scores)
    }
}

/// A test that was never timed is taken to be a median one.
fn charge_for_time(scores: &mut Scores) {
    let mut known: Vec<Duration> = (0..scores.len()).filter_map(|index| scores.duration(index)).collect();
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

struct Groups<K> {
    rate: f64,
    sizes: FxHashMap<K, u32>,
}

impl<K: std::hash::Hash + Eq> Groups<K> {
    fn new(rate: f64) -> Self {
        Self { rate, sizes: FxHashMap::default() }
    }

    /// Adds a member to the group `key`, and returns what it loses to the members before it.
    fn join(&mut self, key: Option<K>) -> f64 {
        let Some(size) = key.map(|key| self.sizes.entry(key).or_default()) else { return 0.0 };
        *size += 1;
        self.rate * f64::from(*size).ln()
    }
}
