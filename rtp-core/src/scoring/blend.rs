//! Weighs several scorers into one.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Prepare, Query, Result, Scorer, Scores};

/// A query that has taken this long goes on with all cores. Most end sooner than a thread would wake
/// up on a machine that is busy running tests.
const WORTH_THREADS: Duration = Duration::from_millis(2);

/// What one signal adds to a [`Blend`]. With `x` its [scaled](Scores::scaled) score, that is
/// `linear * x + sqrt * √x`, or `absent` where it has no score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weight {
    linear: f64,
    sqrt: f64,
    absent: f64,
}

impl Weight {
    /// A weight from its three parts.
    pub fn new(linear: f64, sqrt: f64, absent: f64) -> Self {
        Self { linear, sqrt, absent }
    }

    /// The factor of the scaled score.
    pub fn linear(&self) -> f64 {
        self.linear
    }

    /// The factor of its square root, which lets a weak match count for more than its share.
    pub fn sqrt(&self) -> f64 {
        self.sqrt
    }

    /// What an absent score adds.
    pub fn absent(&self) -> f64 {
        self.absent
    }

    fn apply(&self, scaled: Option<f64>) -> f64 {
        scaled.map_or(self.absent, |x| self.linear * x + self.sqrt * x.sqrt())
    }
}

/// A [`Weight`] for each signal, by the scorer's name. It serializes as a plain map.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Weights(BTreeMap<String, Weight>);

impl Weights {
    /// The weight of `signal`: all zeros if it has none.
    pub fn get(&self, signal: &str) -> Weight {
        self.0.get(signal).copied().unwrap_or_default()
    }

    /// Sets the weight of `signal`.
    pub fn set(&mut self, signal: impl Into<String>, weight: Weight) {
        self.0.insert(signal.into(), weight);
    }

    /// The signals and their weights, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Weight)> {
        self.0.iter().map(|(signal, weight)| (signal.as_str(), *weight))
    }
}

/// A scorer that is the weighted sum of others, its signals.
///
/// Its reasons are theirs, each once, the largest contribution first. Durations, behaviours and chunks come
/// from the first signal that knows them.
///
/// ```
/// # use rtp_core::*;
/// # let snapshot = Workspace::in_memory().snapshot(&Cancel::new())?;
/// # let change = Change::from_texts([("tax.py", Some("RATE = 19\n"), Some("RATE = 7\n"))]);
/// let blend = Blend::new("both")
///     .with(Scores::from_iter([100.0, 50.0]), Weight::new(1.0, 0.0, 0.0))
///     .with(Scores::from_iter([0.0, 0.1]), Weight::new(2.0, 0.0, 0.0));
/// let candidates = snapshot.candidates_for(["t.py::a", "t.py::b"]);
/// let scores = Query::new(&snapshot, &change, &candidates).ask(&blend)?;
/// assert!(scores.iter().eq([Some(1.0), Some(2.5)]));
/// # Ok::<(), rtp_core::Error>(())
/// ```
pub struct Blend {
    name: String,
    signals: Vec<Box<dyn Scorer>>,
    weights: Vec<Weight>,
}

impl Blend {
    /// A blend with no signals yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), signals: Vec::new(), weights: Vec::new() }
    }

    /// Adds a signal.
    pub fn with(mut self, signal: impl Scorer + 'static, weight: Weight) -> Self {
        self.signals.push(Box::new(signal));
        self.weights.push(weight);
        self
    }
}

/// The answers of `signals`, in their order. Those that are left after two milliseconds are asked in parallel.
pub fn ask_all(query: &Query<'_>, signals: &[Box<dyn Scorer>]) -> Result<Vec<Scores>> {
    let (started, mut answers) = (Instant::now(), Vec::with_capacity(signals.len()));
    for signal in signals.iter().take_while(|_| started.elapsed() < WORTH_THREADS) {
        answers.push(query.ask(signal)?);
    }
    let rest = signals[answers.len()..].par_iter().map(|signal| query.ask(signal));
    answers.extend(rest.collect::<Result<Vec<_>>>()?);
    Ok(answers)
}

pub(super) fn weighted_sum(query: &Query<'_>, answers: impl IntoIterator<Item = (Scores, Weight)>) -> Scores {
    let mut scores = Scores::zeros(query.candidates().len());
    let mut reasons = Vec::new();
    for (answer, weight) in answers {
        let scale = answer.scale();
        let share = |score| weight.apply(scale.apply(score));
        answer.values.add_to(scores.values.dense(), share);
        if query.wants_reasons() {
            for (index, share) in answer.values.iter().map(share).enumerate().filter(|(_, share)| *share > 0.0) {
                reasons.extend(answer.all_reasons(index).map(|given| (share, index, given.clone())));
            }
        }
        scores.anchors.extend(scale.ends.into_iter().flatten());
        scores.learn_from(answer);
    }
    reasons.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, index, given) in reasons {
        scores.add_reasons(index, &given);
    }
    scores
}

impl Scorer for Blend {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.signals.iter_mut().try_for_each(|signal| signal.prepare(project))
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        let answers = ask_all(query, &self.signals)?;
        Ok(weighted_sum(query, answers.into_iter().zip(self.weights.iter().copied())))
    }
}

impl fmt::Debug for Blend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.signals.iter().map(|signal| signal.name()).zip(&self.weights)).finish()
    }
}
