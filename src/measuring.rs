//! Measures the named scorers on datasets, and refits the weights of `auto` to them.
//!
//! This serves `rtp eval` and `rtp tune`, and may change in any release.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rtp_core::Weights;
use rtp_eval::{Evaluation, Event, Fit, HoldOut, Report, Signals, Subject, Subjects, Tuning};

use crate::{AutoWeights, Profile, ScorerOptions, SetupError};

/// The scorers that know nothing but what was recorded.
const ONLY_WARM: [&str; 2] = ["coverage", "fastest"];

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
/// The state folder of `options` is not used.
pub fn evaluate(
    names: &[String],
    options: &ScorerOptions,
    subjects: &Subjects,
    listener: &(dyn Fn(Event) + Sync),
) -> Result<Report, Error> {
    let mut evaluation = Evaluation::new().with_listener(listener);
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

    /// Fits one profile. Returns the fit, and whether its weights were taken.
    pub fn tune(
        &mut self,
        profile: Profile,
        subjects: &[Subject],
        listener: &(dyn Fn(Event) + Sync),
    ) -> rtp_eval::Result<(Tuning, bool)> {
        let make = |state: Option<&Path>| Ok(crate::signals(profile, &self.options.with_past_state(state)));
        let signals = Signals::collect(subjects, make, listener)?;
        let start = if self.from_scratch { Weights::default() } else { self.weights.get(profile).clone() };
        let tuning = self.penalty.into_iter().fold(Fit::new(start), Fit::with_penalty).tune(&signals, self.hold_out)?;
        self.folds.resize(tuning.folds().len(), self.weights.clone());
        for (fold, fitted) in self.folds.iter_mut().zip(tuning.folds()) {
            fold.set(profile, fitted.clone());
        }
        let is_taken = self.from_scratch || tuning.is_better();
        if is_taken {
            self.weights.set(profile, tuning.fitted().clone());
            self.is_changed = true;
        }
        Ok((tuning, is_taken))
    }

    /// The new weights, if any fit was taken.
    pub fn changed_weights(&self) -> Option<&AutoWeights> {
        self.is_changed.then_some(&self.weights)
    }

    /// The weights that were fitted without each held-out part.
    pub fn folds(&self) -> &[AutoWeights] {
        &self.folds
    }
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
