//! Measures the named scorers on datasets, and refits the weights of `auto` to them.
//!
//! This serves `rtp eval` and `rtp tune`, and may change in any release.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rtp_core::stages::Calibration;
use rtp_core::{Weight, Weights};
use rtp_eval::{Evaluation, Event, Fit, HoldOut, Report, Signals, Subject, Subjects, Tuning};

use crate::auto::WARM_SIGNALS;
use crate::{AutoWeights, Profile, ScorerOptions, SetupError};

/// The scorers that know nothing but what was recorded.
const ONLY_WARM: [&str; 2] = ["coverage", "fastest"];

/// A dataset with fewer faults would add more noise than knowledge if it counted as much as the others.
const FULL_DATASET: u32 = 30;
/// Cuts that stop below this level, for lack of faults, do not replace earlier ones.
const USUAL_LEVEL: f64 = 0.95;

/// Why scorers could not be measured.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A scorer could not be made.
    #[error(transparent)]
    Setup(#[from] SetupError),
    /// The datasets could not be replayed.
    #[error(transparent)]
    Eval(#[from] rtp_eval::Error),
    /// The scorer of this name reads only recorded runs, and the datasets have none.
    #[error("`{0}` needs recorded runs; name their folder with `--state`")]
    NeedsRecords(String),
}

/// Compares the scorers of these names. Where there are recorded runs, `auto` is measured with and without them.
///
/// `levels` are the confidence levels whose subsets are measured. The state folder of `options` is not used.
pub fn evaluate(
    names: &[String],
    options: &ScorerOptions,
    subjects: &Subjects,
    levels: &[f64],
    listener: &(dyn Fn(Event) + Sync),
) -> Result<Report, Error> {
    let mut evaluation = Evaluation::new().with_listener(listener).with_confidence_levels(levels.to_vec());
    for name in names {
        // Made once here, so that a bad weights file is refused as input and not as a commit's failure.
        crate::scorer(name, &options.with_past_state(None))?;
        let make = move |state: Option<&Path>| {
            crate::scorer(name, &options.with_past_state(state)).map_err(rtp_core::Error::other)
        };
        let only_warm = ONLY_WARM.contains(&name.as_str());
        if !only_warm {
            evaluation = evaluation.with_scorer(name, move || make(None));
        }
        if subjects.warm().is_some() && (only_warm || name == "auto") {
            evaluation = evaluation.with_warm_scorer(format!("{name} (warm)"), make);
        } else if only_warm {
            return Err(Error::NeedsRecords(name.clone()));
        }
    }
    Ok(evaluation.run(subjects.warm().unwrap_or(subjects.cold()))?)
}

/// Refits the weights of `auto`, one profile at a time.
#[derive(Debug)]
pub struct Tuner {
    options: ScorerOptions,
    hold_out: HoldOut,
    penalty: Option<f64>,
    from_scratch: bool,
    weights: AutoWeights,
    is_changed: bool,
    folds: Vec<AutoWeights>,
}

impl Tuner {
    /// Starts from the weights that `options` give `auto`.
    pub fn new(options: ScorerOptions, hold_out: HoldOut) -> Result<Self, SetupError> {
        let weights = options.weights()?;
        Ok(Self {
            options,
            hold_out,
            penalty: None,
            from_scratch: false,
            weights,
            is_changed: false,
            folds: Vec::new(),
        })
    }

    /// Says how hard the weights are drawn toward where they start.
    pub fn with_penalty(self, penalty: Option<f64>) -> Self {
        Self { penalty, ..self }
    }

    /// Starts from zero, and takes the result whatever it gains.
    pub fn with_from_scratch(self, from_scratch: bool) -> Self {
        Self { from_scratch, ..self }
    }

    /// Fits one profile, the cold one first, and calibrates whichever weights it then has. Returns the fit, and
    /// whether its weights were taken.
    pub fn tune(
        &mut self,
        profile: Profile,
        subjects: &[Subject],
        listener: &(dyn Fn(Event) + Sync),
    ) -> rtp_eval::Result<(Tuning, bool)> {
        let make = |state: Option<&Path>| Ok(crate::signals(profile, &self.options.with_past_state(state)));
        let signals = Signals::collect(subjects, make, listener)?;
        let start = if self.from_scratch { Weights::default() } else { self.weights.get(profile).clone() };
        let mut fit = Fit::new(start).with_full_dataset(FULL_DATASET);
        if let Some(penalty) = self.penalty {
            fit = fit.with_penalty(penalty);
        }
        if profile == Profile::Warm {
            let cold = |weights: &AutoWeights| weights.get(Profile::Cold).clone();
            fit = fit.with_fallback(&WARM_SIGNALS, cold(&self.weights), self.folds.iter().map(cold).collect());
        }
        let tuning = fit.tune(&signals, self.hold_out)?;
        let with_bonus = |weights: &Weights| {
            let mut weights = weights.clone();
            if let Some(bonus) = tuning.failure_bonus() {
                weights.set("recent-failure", Weight::new(bonus, 0.0, 0.0));
            }
            weights
        };
        self.folds.resize(tuning.folds().len().max(self.folds.len()), self.weights.clone());
        for (number, fold) in self.folds.iter_mut().enumerate() {
            fold.set(profile, with_bonus(tuning.folds().get(number).unwrap_or(tuning.fitted())));
            fold.set_calibration(profile, tuning.calibration(true, Some(number)));
        }
        let is_taken = self.from_scratch || tuning.is_better();
        if is_taken {
            self.weights.set(profile, with_bonus(tuning.fitted()));
            self.is_changed = true;
        }
        let before = self.weights.calibration(profile).cloned();
        let mut calibration = before.clone().unwrap_or_default();
        calibration.update(tuning.calibration(is_taken, None), USUAL_LEVEL);
        // Weights that were left as they are gain nothing from cuts that stop below the usual level.
        if is_taken || before.is_some() || highest_level(&calibration) >= Some(USUAL_LEVEL) {
            self.is_changed |= before.as_ref() != Some(&calibration);
            self.weights.set_calibration(profile, calibration);
        }
        Ok((tuning, is_taken))
    }

    /// The highest confidence level that a profile's weights are calibrated for.
    pub fn highest_level(&self, profile: Profile) -> Option<f64> {
        highest_level(self.weights.calibration(profile)?)
    }

    /// The new weights, if any fit or calibration was taken.
    pub fn changed_weights(&self) -> Option<&AutoWeights> {
        self.is_changed.then_some(&self.weights)
    }

    /// The weights that were fitted without each held-out part.
    pub fn folds(&self) -> &[AutoWeights] {
        &self.folds
    }
}

fn highest_level(calibration: &Calibration) -> Option<f64> {
    calibration.cuts().iter().flatten().map(|(level, _)| *level).reduce(f64::max)
}

/// Writes `weights` under `comment`, by rename. Earlier weights may be the work of a study that is gone, so they are
/// kept under a number, and that file is returned.
pub fn save_weights(weights: &AutoWeights, comment: &str, path: &Path) -> io::Result<Option<PathBuf>> {
    let text = weights.to_toml(comment);
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    new.write_all(text.as_bytes())?;
    let mut numbered = (1_u32..).map(|number| path.with_added_extension(number.to_string()));
    let kept = numbered.find(|free| !free.exists()).filter(|_| path.exists());
    if let Some(kept) = &kept {
        std::fs::copy(&path, kept)?;
    }
    new.persist(&path)?;
    Ok(kept)
}
