//! Fits a blend's weights to datasets, and judges them on commits that the fit did not see.

mod loss;
mod signals;

use std::collections::HashMap;

use rtp_core::Weights;

use loss::Example;
pub use signals::Signals;
use signals::{Answered, Answers};

use crate::bootstrap::{Tally, estimate};
use crate::{Error, Estimate, Metric, Report, Result};

const FOLDS: usize = 5;
/// With fewer, an interval from resampling them cannot tell a gain from luck.
const MIN_COMMITS: usize = 10;

/// What is held out of a fit in turn, to be scored with its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HoldOut {
    /// A fifth of the commits. This shows what tuning does for the same projects.
    Commits,
    /// All the datasets of one clone. This shows what the weights do for a project that they never saw.
    Projects,
}

/// Finds weights under which a softmax over each case's scores puts its mass on a failing test.
///
/// Each fault counts once within its dataset, and every dataset counts equally. The result is deterministic.
#[derive(Clone, Debug)]
pub struct Fit {
    start: Weights,
    penalty: f64,
}

/// What [`Fit::tune`] found.
#[derive(Clone, Debug)]
pub struct Tuning {
    fitted: Weights,
    folds: Vec<Weights>,
    gain: Estimate,
    loss_saved: Estimate,
    report: Report,
}

impl Fit {
    /// A fit that starts from `start` and is drawn back toward it. `Weights::default()` fits from scratch.
    pub fn new(start: Weights) -> Self {
        Self { start, penalty: 1.0 }
    }

    /// Sets how hard the weights are drawn back: moving one by `d` costs `penalty * d² / 2`, in units of one
    /// fault's loss. So a small dataset moves them little. The default is 1.
    #[must_use]
    pub fn with_penalty(self, penalty: f64) -> Self {
        Self { penalty, ..self }
    }

    /// The weights that fit all the cases best, to three decimals.
    ///
    /// # Errors
    ///
    /// If the penalty is negative, or it or a starting weight is not finite.
    pub fn weights(&self, signals: &Signals) -> Result<Weights> {
        Ok(signals.unflatten(&self.vector(signals, |_, _| true)?, &self.start))
    }

    /// Fits the weights, and compares them with the starting ones on what was held out. Both sets are judged
    /// by the order of their [`Blend`](rtp_core::Blend) inside a [`Spread`](rtp_core::Spread).
    ///
    /// # Errors
    ///
    /// As [`weights`](Self::weights), and if there are under ten commits or two projects to hold out from.
    pub fn tune(&self, signals: &Signals, hold_out: HoldOut) -> Result<Tuning> {
        let folds = Folds::new(signals, hold_out)?;
        let fit_without = |fold| self.vector(signals, |dataset, answers| folds.of(dataset, answers) != fold);
        let vectors: Vec<_> = (0..folds.count).map(fit_without).collect::<Result<_>>()?;
        let start = signals.flatten(&self.start);

        let (mut datasets, mut gains, mut savings) = (Vec::new(), Vec::new(), Vec::new());
        for dataset in &signals.datasets {
            let (mut trials, mut gain, mut saving) = (Vec::new(), Vec::new(), Vec::new());
            for answers in &dataset.cases {
                let fitted = &vectors[folds.of(dataset, answers)];
                let (new, old) = (answers.attempt(fitted)?, answers.attempt(&start)?);
                let pairs = new.detections.iter().zip(&old.detections);
                gain.push(pairs.map(|(new, old)| new.value(Metric::Apfd) - old.value(Metric::Apfd)).collect::<Tally>());
                let example = answers.example(1.0);
                let losses = example.losses(&start).into_iter().zip(example.losses(fitted));
                saving.push(losses.map(|(old, new)| old - new).collect::<Tally>());
                trials.push(answers.inputs.trial(&answers.case, vec![new, old]));
            }
            datasets.push((dataset.name.clone(), trials));
            gains.push(gain);
            savings.push(saving);
        }
        Ok(Tuning {
            fitted: self.weights(signals)?,
            folds: vectors.iter().map(|vector| signals.unflatten(vector, &self.start)).collect(),
            gain: estimate(&gains),
            loss_saved: estimate(&savings),
            report: Report::new(vec!["refitted".to_owned(), "before".to_owned()], &datasets),
        })
    }

    fn vector(&self, signals: &Signals, wanted: impl Fn(&Answered, &Answers) -> bool) -> Result<Vec<f64>> {
        let start = signals.flatten(&self.start);
        if !(0.0..f64::INFINITY).contains(&self.penalty) || !start.iter().all(|weight| weight.is_finite()) {
            return Err(Error::request("the penalty must be at least 0, and it and every weight must be finite"));
        }
        let chosen = |dataset| Answered::cases_where(dataset, |answers| wanted(dataset, answers));
        let datasets: Vec<_> = signals.datasets.iter().map(chosen).filter(|cases| !cases.is_empty()).collect();
        let faults = |cases: &[&Answers]| cases.iter().flat_map(|answers| answers.case.detected()).count() as f64;
        let mut examples = Vec::new();
        for cases in &datasets {
            let share = 1.0 / (datasets.len() as f64 * faults(cases));
            examples.extend(cases.iter().map(|answers| answers.example(share)));
        }
        let all_faults: f64 = datasets.iter().map(|cases| faults(cases)).sum();
        let fitted = loss::minimise(&examples, &start, self.penalty / all_faults)?;
        // Rounded so that the file can be read. Adding zero turns -0 into 0.
        Ok(fitted.into_iter().map(|weight| (weight * 1000.0).round() / 1000.0 + 0.0).collect())
    }
}

impl Answered {
    fn cases_where(&self, wanted: impl Fn(&Answers) -> bool) -> Vec<&Answers> {
        self.cases.iter().filter(|answers| wanted(answers)).collect()
    }
}

impl Answers {
    fn example(&self, share: f64) -> Example<'_> {
        Example { case: &self.case, columns: &self.columns, share }
    }
}

/// Deals cases into folds. The mutants and the revert of one commit share a change, so they share a fold.
struct Folds<'a> {
    hold_out: HoldOut,
    /// Each commit or clone, numbered as it first appears.
    keys: HashMap<&'a [u8], usize>,
    count: usize,
}

impl<'a> Folds<'a> {
    fn new(signals: &'a Signals, hold_out: HoldOut) -> Result<Self> {
        let keys_of =
            |dataset: &'a Answered| dataset.cases.iter().map(move |answers| Self::key(hold_out, dataset, answers));
        let mut keys = HashMap::new();
        for key in signals.datasets.iter().flat_map(keys_of) {
            let next = keys.len();
            keys.entry(key).or_insert(next);
        }
        let (count, needed, noun) = match hold_out {
            HoldOut::Commits => (FOLDS, MIN_COMMITS, "commits with a failing test"),
            HoldOut::Projects => (keys.len(), 2, "projects"),
        };
        if keys.len() < needed {
            return Err(Error::request(format!(
                "tuning needs {needed} {noun} to hold some out, and found {}",
                keys.len()
            )));
        }
        Ok(Self { hold_out, keys, count })
    }

    fn key<'k>(hold_out: HoldOut, dataset: &'k Answered, answers: &'k Answers) -> &'k [u8] {
        match hold_out {
            HoldOut::Commits => answers.case.commit().as_bytes(),
            HoldOut::Projects => dataset.clone.as_os_str().as_encoded_bytes(),
        }
    }

    fn of(&self, dataset: &Answered, answers: &Answers) -> usize {
        self.keys[Self::key(self.hold_out, dataset, answers)] % self.count
    }
}

impl Tuning {
    /// The weights fitted to every case, whether or not they are better.
    pub fn fitted(&self) -> &Weights {
        &self.fitted
    }

    /// The weights that were fitted without each fold. Projects come in the order of their first dataset.
    pub fn folds(&self) -> &[Weights] {
        &self.folds
    }

    /// Whether the fitted weights should replace the starting ones: on what was held out, APFD rose, and the loss
    /// fell by more than its 95% interval.
    ///
    /// APFD alone will not do. Near 1 it is moved by a few late faults, so its sign is often luck and its interval
    /// seldom clear of zero.
    pub fn is_better(&self) -> bool {
        self.gain.value() > 0.0 && self.loss_saved.interval().is_some_and(|(low, _)| low > 0.0)
    }

    /// By how much APFD rose on what was held out, as a mean over the datasets.
    pub fn gain(&self) -> Estimate {
        self.gain
    }

    /// By how much the loss of a fault fell on what was held out.
    pub fn loss_saved(&self) -> Estimate {
        self.loss_saved
    }

    /// Every figure on what was held out, for the scorers `refitted` and `before`.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
