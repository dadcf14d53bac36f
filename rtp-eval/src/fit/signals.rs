//! The answers of a blend's signals for every case, asked for once so that fitting is only arithmetic.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rtp_core::{Blend, Query, Scorer, Scores, Spread, Weight, Weights};

use crate::report::Attempt;
use crate::subject::{CaseInputs, distinct_names, replay};
use crate::{Case, Error, Event, Result, Subject};

/// What each signal answered for each case of some datasets.
#[derive(Debug)]
pub struct Signals {
    names: Vec<String>,
    pub(super) datasets: Vec<Answered>,
}

#[derive(Debug)]
pub(super) struct Answered {
    pub(super) name: String,
    pub(super) clone: PathBuf,
    pub(super) cases: Vec<Answers>,
}

#[derive(Debug)]
pub(super) struct Answers {
    pub(super) case: Case,
    pub(super) inputs: CaseInputs,
    scores: Vec<Scores>,
    scoring: Duration,
    /// Three for each signal, in the order of [`Signals::flatten`].
    pub(super) columns: Vec<Vec<f32>>,
}

/// A signal that returns the scores which were collected from it earlier.
struct SavedScores(Scores);

impl Scorer for SavedScores {
    fn name(&self) -> &str {
        "echo"
    }

    fn score(&self, _: &Query<'_>) -> rtp_core::Result<Scores> {
        Ok(self.0.clone())
    }
}

impl Signals {
    /// Asks the signals that `make` returns about every case that has a failing test.
    ///
    /// For a subject with [states](Subject::with_states), `make` is called for each commit with its state folder, if
    /// it has one. For any other it is called once, with `None`. It must name the same signals every time.
    ///
    /// # Errors
    ///
    /// If a signal fails, a commit cannot be read, or two signals or datasets have one name.
    pub fn collect(
        subjects: &[Subject],
        make: impl Fn(Option<&Path>) -> rtp_core::Result<Vec<Box<dyn Scorer>>>,
        listener: &(dyn Fn(Event) + Sync),
    ) -> Result<Self> {
        let names = std::cell::OnceCell::new();
        let (make, first_names) = (&make, &names);
        let answers = replay(subjects, listener, |subject| {
            let mut signals = Vec::new();
            move |case: &Case, inputs: CaseInputs| {
                let start = Instant::now();
                if signals.is_empty() || subject.has_states() {
                    signals = make(subject.state(case).as_deref()).map_err(subject.failure(case))?;
                    let named = || signals.iter().map(|signal| signal.name());
                    distinct_names("signal", named())?;
                    if !named().eq(first_names.get_or_init(|| named().map(str::to_owned).collect::<Vec<_>>())) {
                        return Err(Error::request("the signals must be the same for every commit"));
                    }
                }
                let scores: Vec<Scores> = signals
                    .iter_mut()
                    .try_for_each(|signal| inputs.prepare(signal.as_mut(), listener))
                    .and_then(|()| signals.par_iter().map(|signal| inputs.query().ask(signal)).collect())
                    .map_err(subject.failure(case))?;
                let (scoring, columns) = (start.elapsed(), scores.iter().flat_map(columns).collect());
                Ok(Answers { case: case.clone(), inputs, scores, scoring, columns })
            }
        })?;
        let answered = |(subject, cases): (&Subject, _)| Answered {
            name: subject.name().to_owned(),
            clone: subject.root().to_owned(),
            cases,
        };
        Ok(Self {
            names: names.into_inner().unwrap_or_default(),
            datasets: subjects.iter().zip(answers).map(answered).collect(),
        })
    }

    /// The signals' weights as the vector that is fitted.
    pub(super) fn flatten(&self, weights: &Weights) -> Vec<f64> {
        let parts = |weight: Weight| [weight.linear(), weight.sqrt(), weight.absent()];
        self.names.iter().flat_map(|name| parts(weights.get(name))).collect()
    }

    /// The inverse of [`flatten`](Self::flatten). Weights of other signals stay as `others` has them.
    pub(super) fn unflatten(&self, vector: &[f64], others: &Weights) -> Weights {
        let mut weights = others.clone();
        self.names.iter().zip(triples(vector)).for_each(|(name, weight)| weights.set(name, weight));
        weights
    }
}

impl Answers {
    /// Ranks the case through a real [`Blend`] and [`Spread`], so that the figures are those of `auto`.
    pub(super) fn attempt(&self, vector: &[f64]) -> Result<Attempt> {
        let signals = self.scores.iter().zip(triples(vector));
        let blend = signals
            .fold(Blend::new("fitted"), |blend, (scores, weight)| blend.with(SavedScores(scores.clone()), weight));
        let order =
            self.inputs.order(&Spread::new(blend)).map_err(|error| Error::Fit { problem: error.to_string() })?;
        self.inputs.attempt(&self.case, &order, self.scoring)
    }
}

fn triples(vector: &[f64]) -> impl Iterator<Item = Weight> {
    vector.as_chunks().0.iter().map(|&[linear, sqrt, absent]| Weight::new(linear, sqrt, absent))
}

/// What the three parts of a signal's [`Weight`] multiply.
fn columns(scores: &Scores) -> [Vec<f32>; 3] {
    let parts: [fn(Option<f64>) -> f64; 3] =
        [|scaled| scaled.unwrap_or(0.0), |scaled| scaled.unwrap_or(0.0).sqrt(), |scaled| f64::from(scaled.is_none())];
    parts.map(|part| {
        let column: Vec<f32> = scores.scaled().map(|scaled| part(scaled) as f32).collect();
        // What is the same for every test moves no softmax, and most columns are so.
        if column.windows(2).all(|pair| pair[0] == pair[1]) { Vec::new() } else { column }
    })
}
