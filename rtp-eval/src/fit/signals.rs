//! The answers of a blend's signals for every case, asked for once so that fitting is only arithmetic.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rtp_core::stages::{ask_all, score_by_edits};
use rtp_core::{Edit, Query, Scorer, Scores, Weight, Weights};

use crate::report::Attempt;
use crate::subject::{CaseInputs, distinct_names, replay};
use crate::{Case, Error, Event, Result, Subject};

/// What each signal answered for each case of some datasets.
#[derive(Debug)]
pub struct Signals {
    pub(super) names: Vec<String>,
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
    pub(super) edits: Vec<Edit>,
    /// Every signal's scores, for each edit or else for the whole change.
    pub(super) scores: Vec<Vec<Scores>>,
    scoring: Duration,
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
                // Hiding a fault among other commits moves the start of its change to where no run may be recorded.
                if subject.has_states() && case.is_hidden() && !inputs.has_state {
                    return Ok(None);
                }
                let start = Instant::now();
                if signals.is_empty() || subject.has_states() {
                    signals = make(subject.state(case).as_deref()).map_err(subject.failure(case))?;
                    let named = || signals.iter().map(|signal| signal.name());
                    distinct_names("signal", named())?;
                    if !named().eq(first_names.get_or_init(|| named().map(str::to_owned).collect::<Vec<_>>())) {
                        return Err(Error::request("the signals must be the same for every commit"));
                    }
                }
                let edits = inputs.query().change().edits(inputs.query().snapshot());
                let scores = signals
                    .iter_mut()
                    .try_for_each(|signal| inputs.prepare(signal.as_mut(), listener))
                    .and_then(|()| ask(&signals, &inputs.query(), &edits))
                    .map_err(subject.failure(case))?;
                Ok(Some(Answers { case: case.clone(), inputs, edits, scores, scoring: start.elapsed() }))
            }
        })?;
        let answered = |(subject, cases): (&Subject, Vec<Option<Answers>>)| Answered {
            name: subject.name().to_owned(),
            clone: subject.root().to_owned(),
            cases: cases.into_iter().flatten().collect(),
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
    /// Ranks the case as `auto` does. `vector_for` gives the weights for an edit's scores.
    pub(super) fn attempt<'v>(&self, vector_for: impl Fn(&[Scores]) -> &'v [f64]) -> Result<(Attempt, Scores)> {
        let failed = |error: rtp_core::Error| Error::Fit { problem: error.to_string() };
        let scores = score_by_edits(&self.inputs.query(), &self.edits, |edit, _| {
            let answers = &self.scores[edit];
            Ok(answers.iter().cloned().zip(triples(vector_for(answers))).collect())
        });
        let scores = scores.map_err(failed)?;
        let order = self.inputs.order(&scores).map_err(failed)?;
        Ok((self.inputs.attempt(&self.case, &order, self.scoring)?, scores))
    }
}

/// Every signal's scores for each edit, or for the whole change if it has none.
fn ask(signals: &[Box<dyn Scorer>], query: &Query<'_>, edits: &[Edit]) -> rtp_core::Result<Vec<Vec<Scores>>> {
    match edits {
        [] => Ok(vec![ask_all(query, signals)?]),
        _ => query.for_edits(edits).map(|query| ask_all(&query, signals)).collect(),
    }
}

fn triples(vector: &[f64]) -> impl Iterator<Item = Weight> {
    vector.as_chunks().0.iter().map(|&[linear, sqrt, absent]| Weight::new(linear, sqrt, absent))
}
