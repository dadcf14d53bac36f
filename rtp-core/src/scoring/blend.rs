//! Weighs several scorers into one.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Prepare, Query, Result, Scorer, Scores};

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
/// Its reasons are theirs, the largest contribution first. Durations, behaviours and chunks come
/// from the first signal that knows them.
pub struct Blend {
    name: String,
    signals: Vec<(Box<dyn Scorer>, Weight)>,
}

impl Blend {
    /// A blend with no signals yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), signals: Vec::new() }
    }

    /// Adds a signal.
    pub fn with(mut self, signal: impl Scorer + 'static, weight: Weight) -> Self {
        self.signals.push((Box::new(signal), weight));
        self
    }

    /// Scores with the weights that `weights` has for the signals' names, in place of their own.
    pub fn score_with(&self, query: &Query<'_>, weights: &Weights) -> Result<Scores> {
        self.weigh(query, self.signals.iter().map(|(signal, _)| weights.get(signal.name())))
    }

    fn weigh(&self, query: &Query<'_>, weights: impl Iterator<Item = Weight>) -> Result<Scores> {
        let answers: Vec<Scores> =
            self.signals.par_iter().map(|(signal, _)| query.ask(signal)).collect::<Result<_>>()?;
        let mut totals = vec![0.0; query.candidates().len()];
        let mut reasons = Vec::new();
        for (answer, weight) in answers.iter().zip(weights) {
            for (index, (total, scaled)) in totals.iter_mut().zip(answer.scaled()).enumerate() {
                let share = weight.apply(scaled);
                *total += share;
                if query.wants_reasons() && share > 0.0 {
                    reasons.extend(answer.reasons(index).iter().map(|reason| (share, index, reason)));
                }
            }
        }
        let mut scores: Scores = totals.into_iter().collect();
        answers.iter().for_each(|answer| scores.learn_from(answer));
        reasons.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, index, reason) in reasons {
            if !scores.reasons(index).contains(reason) {
                scores.explain(index, reason);
            }
        }
        Ok(scores)
    }
}

impl Scorer for Blend {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&mut self, project: &Prepare<'_>) -> Result<()> {
        self.signals.iter_mut().try_for_each(|(signal, _)| signal.prepare(project))
    }

    fn score(&self, query: &Query<'_>) -> Result<Scores> {
        self.weigh(query, self.signals.iter().map(|(_, weight)| *weight))
    }
}

impl fmt::Debug for Blend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.signals.iter().map(|(signal, weight)| (signal.name(), weight))).finish()
    }
}
