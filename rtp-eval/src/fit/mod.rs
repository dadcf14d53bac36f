//! Fits a blend's weights to datasets, and judges them on commits that the fit did not see.

mod example;
mod loss;
mod recent_failure;
mod signals;

use std::collections::{BTreeMap, HashMap};

use rtp_core::stages::{self, Calibration, PastFault};
use rtp_core::{Scores, Weights};

use example::Example;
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

/// Finds weights under which a softmax over the scores for a fault's edit puts its mass on a failing test.
///
/// Each fault counts once within its dataset, and every dataset counts equally. The result is deterministic.
#[derive(Clone, Debug)]
pub struct Fit {
    start: Weights,
    penalty: f64,
    full_dataset: f64,
    fallback: Option<Fallback>,
}

/// Other weights, which rank the edits that none of some signals knows anything of.
#[derive(Clone, Debug)]
struct Fallback {
    signals: Vec<String>,
    /// Those that were fitted without each fold, and then those for every other.
    folds: Vec<Weights>,
    weights: Weights,
}

/// A case that is ready for the loss.
struct Prepared<'a> {
    answers: &'a Answers,
    example: Example,
    dataset: usize,
    fold: usize,
}

/// The tail of a held-out fault's first failing test, under the fitted and under the starting weights.
#[derive(Clone, Debug)]
struct Tail {
    fold: usize,
    dataset: usize,
    edits: usize,
    fitted: f64,
    start: f64,
}

/// What [`Fit::tune`] found.
#[derive(Clone, Debug)]
pub struct Tuning {
    fitted: Weights,
    folds: Vec<Weights>,
    gain: Estimate,
    loss_saved: Estimate,
    report: Report,
    tails: Vec<Tail>,
    full_dataset: f64,
    failure_bonus: Option<f64>,
}

impl Fit {
    /// A fit that starts from `start` and is drawn back toward it. `Weights::default()` fits from scratch.
    pub fn new(start: Weights) -> Self {
        Self { start, penalty: 1.0, full_dataset: 1.0, fallback: None }
    }

    /// Sets how hard the weights are drawn back: moving one by `d` costs `penalty * d² / 2`, in units of one
    /// fault's loss. So a small dataset moves them little. The default is 1.
    #[must_use]
    pub fn with_penalty(self, penalty: f64) -> Self {
        Self { penalty, ..self }
    }

    /// Lets a dataset with fewer than so many `faults` count for less than the others, in proportion.
    #[must_use]
    pub fn with_full_dataset(self, faults: u32) -> Self {
        Self { full_dataset: faults.max(1).into(), ..self }
    }

    /// Leaves the edits for which none of `signals` scores a test to other weights: in each fold to those of `folds`,
    /// or else to `weights`. That is how `auto` treats an edit that recorded runs know nothing of.
    #[must_use]
    pub fn with_fallback(self, signals: &[&str], weights: Weights, folds: Vec<Weights>) -> Self {
        let signals = signals.iter().map(|&signal| signal.to_owned()).collect();
        Self { fallback: Some(Fallback { signals, folds, weights }), ..self }
    }

    /// The weights that fit all the cases best, to three decimals.
    ///
    /// # Errors
    ///
    /// If the penalty is negative, or it or a starting weight is not finite.
    pub fn weights(&self, signals: &Signals) -> Result<Weights> {
        Ok(signals.unflatten(&self.vector(signals, &self.prepare(signals, |_, _| 0), None)?, &self.start))
    }

    /// Fits the weights, and compares them with the starting ones on what was held out. Both sets are judged
    /// by the order that [`score_by_edits`](stages::score_by_edits) makes of them.
    ///
    /// # Errors
    ///
    /// As [`weights`](Self::weights), and if there are under ten commits or two projects to hold out from.
    pub fn tune(&self, signals: &Signals, hold_out: HoldOut) -> Result<Tuning> {
        let folds = Folds::new(signals, hold_out)?;
        let cases = self.prepare(signals, |dataset, answers| folds.of(dataset, answers));
        let vectors: Vec<_> =
            (0..folds.count).map(|fold| self.vector(signals, &cases, Some(fold))).collect::<Result<_>>()?;
        let start = signals.flatten(&self.start);

        let mut datasets = Vec::from_iter(signals.datasets.iter().map(|dataset| (dataset.name.clone(), Vec::new())));
        let (mut gains, mut savings) = (vec![Vec::new(); datasets.len()], vec![Vec::new(); datasets.len()]);
        let (mut tails, mut pairs) = (Vec::new(), Vec::new());
        for &Prepared { answers, ref example, dataset, fold } in &cases {
            let fallback = self.fallback.as_ref().map(|it| signals.flatten(it.folds.get(fold).unwrap_or(&it.weights)));
            let attempt = |vector: &[f64]| {
                answers.attempt(|scores| {
                    fallback.as_deref().filter(|_| self.falls_back(signals, scores)).unwrap_or(vector)
                })
            };
            let ((new, mut new_scores), (old, mut old_scores)) = (attempt(&vectors[fold])?, attempt(&start)?);
            let found = || new.detections.iter().zip(&old.detections);
            gains[dataset]
                .push(found().map(|(new, old)| new.value(Metric::Apfd) - old.value(Metric::Apfd)).collect::<Tally>());
            let losses = example.losses(&start).into_iter().zip(example.losses(&vectors[fold]));
            savings[dataset]
                .extend((!example.faults.is_empty()).then(|| losses.map(|(old, new)| old - new).collect::<Tally>()));
            let (new_tails, old_tails) = (stages::tails(&mut new_scores), stages::tails(&mut old_scores));
            // Without its recorded run, a case says nothing about where to cut a ranking that has one.
            let has_all_inputs = self.fallback.is_none() || answers.inputs.has_state;
            tails.extend(found().filter(|_| has_all_inputs).map(|(new, old)| Tail {
                fold,
                dataset,
                edits: answers.edits.len(),
                fitted: new_tails[new.test()],
                start: old_tails[old.test()],
            }));
            pairs.extend(recent_failure::pairs(&answers.case, &new_scores));
            datasets[dataset].1.push(answers.inputs.trial(&answers.case, vec![new, old]));
        }
        savings.retain(|tallies| !tallies.is_empty());
        Ok(Tuning {
            fitted: signals.unflatten(&self.vector(signals, &cases, None)?, &self.start),
            folds: vectors.iter().map(|vector| signals.unflatten(vector, &self.start)).collect(),
            gain: estimate(&gains),
            loss_saved: estimate(&savings),
            report: Report::new(vec!["refitted".to_owned(), "before".to_owned()], &datasets),
            tails,
            full_dataset: self.full_dataset,
            failure_bonus: recent_failure::best_bonus(&pairs),
        })
    }

    /// Whether the edit that has these `scores` is ranked by other weights.
    fn falls_back(&self, signals: &Signals, scores: &[Scores]) -> bool {
        self.fallback.as_ref().is_some_and(|fallback| {
            let mut deciding = signals.names.iter().zip(scores).filter(|(name, _)| fallback.signals.contains(name));
            !deciding.any(|(_, scores)| scores.has_positive())
        })
    }

    fn prepare<'a>(&self, signals: &'a Signals, fold_of: impl Fn(&Answered, &Answers) -> usize) -> Vec<Prepared<'a>> {
        let mut cases = Vec::new();
        for (index, dataset) in signals.datasets.iter().enumerate() {
            for answers in &dataset.cases {
                let own =
                    answers.scores.iter().map(|scores| (!self.falls_back(signals, scores)).then_some(&scores[..]));
                // A hidden fault is in the fit already, and would teach it that tests in edited files never fail.
                let example = match answers.case.is_hidden() {
                    true => Example::default(),
                    false => Example::new(&answers.case, &answers.edits, &Vec::from_iter(own)),
                };
                cases.push(Prepared { answers, example, dataset: index, fold: fold_of(dataset, answers) });
            }
        }
        cases
    }

    fn vector(&self, signals: &Signals, cases: &[Prepared<'_>], held_out: Option<usize>) -> Result<Vec<f64>> {
        let start = signals.flatten(&self.start);
        if !(0.0..f64::INFINITY).contains(&self.penalty) || !start.iter().all(|weight| weight.is_finite()) {
            return Err(Error::request("the penalty must be at least 0, and it and every weight must be finite"));
        }
        let cases =
            Vec::from_iter(cases.iter().filter(|case| Some(case.fold) != held_out && !case.example.faults.is_empty()));
        let faults = Vec::from_iter(cases.iter().flat_map(|case| case.example.faults.iter().map(|_| case.dataset)));
        let shares = shares(&faults, self.full_dataset);
        let examples = Vec::from_iter(cases.iter().map(|case| (&case.example, shares[&case.dataset])));
        let fitted = loss::minimise(&examples, &start, self.penalty / faults.len().max(1) as f64)?;
        // Rounded so that the file can be read. Adding zero turns -0 into 0.
        Ok(fitted.into_iter().map(|weight| (weight * 1000.0).round() / 1000.0 + 0.0).collect())
    }
}

/// What a fault of each dataset counts for, given the dataset of every fault. All faults together count for 1.
fn shares(faults: &[usize], full_dataset: f64) -> BTreeMap<usize, f64> {
    let mut counts: BTreeMap<usize, f64> = BTreeMap::new();
    faults.iter().for_each(|&dataset| *counts.entry(dataset).or_default() += 1.0);
    let total: f64 = counts.values().map(|count| count.min(full_dataset)).sum();
    counts.into_iter().map(|(dataset, count)| (dataset, count.min(full_dataset) / count / total)).collect()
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

    /// Where to cut the rankings of the fitted or else the starting weights, going by the faults that were held out.
    /// The faults of the fold `without` play no part.
    pub fn calibration(&self, is_fitted: bool, without: Option<usize>) -> Calibration {
        let tails = Vec::from_iter(self.tails.iter().filter(|tail| Some(tail.fold) != without));
        let shares = shares(&Vec::from_iter(tails.iter().map(|tail| tail.dataset)), self.full_dataset);
        let fault = |&&Tail { dataset, edits, fitted, start, .. }| PastFault {
            edits,
            tail: if is_fitted { fitted } else { start },
            weight: shares[&dataset],
        };
        Calibration::new(&Vec::from_iter(tails.iter().map(fault)))
    }

    /// What a test should gain for having failed last, if enough commits have several faults to tell.
    pub fn failure_bonus(&self) -> Option<f64> {
        self.failure_bonus
    }

    /// Every figure on what was held out, for the scorers `refitted` and `before`.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
