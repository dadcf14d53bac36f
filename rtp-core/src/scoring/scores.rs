//! What a scorer answers.

use std::time::Duration;

use super::order;
use super::reasons::{Reasons, WordList};
use super::values::Values;

/// One optional value for each candidate, which takes no room until one is set.
#[derive(Clone, Debug)]
struct Column<T>(Vec<Option<T>>);

impl<T> Column<T> {
    fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index)?.as_ref()
    }

    fn slot(&mut self, index: usize, len: usize) -> Option<&mut Option<T>> {
        if self.0.is_empty() {
            self.0.resize_with(len, || None);
        }
        self.0.get_mut(index)
    }

    fn set(&mut self, index: usize, len: usize, value: T) {
        if let Some(slot) = self.slot(index, len) {
            *slot = Some(value);
        }
    }

    fn fill_from(&mut self, other: Self) {
        if self.0.is_empty() {
            *self = other;
        } else {
            self.0.iter_mut().zip(other.0).filter(|(own, _)| own.is_none()).for_each(|(own, other)| *own = other);
        }
    }
}

/// Takes scores to the range from 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// Halved, so that the range of two finite numbers is finite.
    low: f64,
    range: f64,
    /// The candidates at its ends. Any others scale alike in a query that has these.
    pub ends: [Option<usize>; 2],
}

impl Scale {
    pub fn apply(&self, score: f64) -> Option<f64> {
        score.is_finite().then_some((score / 2.0 - self.low) / self.range)
    }
}

/// A score for each of a query's candidates, in their order, and what else the scorer knows of them.
///
/// A score is finite or absent. Absent is not zero: it means that the scorer cannot tell.
/// Setting anything for an index past the end does nothing.
///
/// Collect one from an iterator, or start from [`zeros`](Self::zeros) or [`absent`](Self::absent).
/// Those cost only what is then [set](Self::set), as long as that goes by rising index.
///
/// ```
/// let mut scores = rtp_core::Scores::zeros(3);
/// scores.set(1, 8.0);
/// scores.set(2, f64::NAN);
/// assert!(scores.iter().eq([Some(0.0), Some(8.0), None]));
/// assert!(scores.scaled().eq([Some(0.0), Some(1.0), None]));
/// ```
#[derive(Clone, Debug)]
pub struct Scores {
    /// NaN stands for absent.
    pub(super) values: Values,
    /// The candidates that set the scales of the signals which these scores were blended from.
    pub(super) anchors: Vec<usize>,
    reasons: Column<Reasons>,
    durations: Column<Duration>,
    behaviours: Column<u64>,
    chunks: Column<u32>,
    optional_up_to: Column<f64>,
    doubt: Option<String>,
    strength: f64,
}

impl Scores {
    fn new(values: Values) -> Self {
        Self {
            values,
            anchors: Vec::new(),
            reasons: Column(Vec::new()),
            durations: Column(Vec::new()),
            behaviours: Column(Vec::new()),
            chunks: Column(Vec::new()),
            optional_up_to: Column(Vec::new()),
            doubt: None,
            strength: 1.0,
        }
    }

    /// No score for any of `len` candidates.
    pub fn absent(len: usize) -> Self {
        Self::new(Values::filled(len, f64::NAN))
    }

    /// A score of zero for each of `len` candidates.
    pub fn zeros(len: usize) -> Self {
        Self::new(Values::filled(len, 0.0))
    }

    /// How many candidates it covers.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether it covers none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A candidate's score.
    #[inline]
    pub fn get(&self, index: usize) -> Option<f64> {
        self.values.get(index).filter(|value| value.is_finite())
    }

    /// Sets a candidate's score. One that is not finite counts as absent.
    #[inline]
    pub fn set(&mut self, index: usize, score: f64) {
        self.values.set(index, score);
    }

    /// Every score, in the candidates' order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        self.values.iter().map(|value| value.is_finite().then_some(value))
    }

    /// Whether any candidate scores above zero.
    pub fn has_positive(&self) -> bool {
        self.iter().any(|score| score > Some(0.0))
    }

    /// The scores as a [`Blend`](crate::Blend) weighs them: from 0 to 1, where 1 is the highest
    /// score, and 0 is zero or the lowest score if that is negative.
    pub fn scaled(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        let scale = self.scale();
        self.values.iter().map(move |score| scale.apply(score))
    }

    /// Makes the highest score [scale](Self::scaled) to `strength`, from 0 to 1, for evidence that is weaker than usual.
    pub fn with_strength(self, strength: f64) -> Self {
        Self { strength: if strength > 0.0 { strength.min(1.0) } else { 0.0 }, ..self }
    }

    pub(super) fn scale(&self) -> Scale {
        let (mut low, mut high, mut ends) = (0.0, f64::NEG_INFINITY, [None; 2]);
        self.values.for_each_distinct(|index, score| {
            if (score < low || score > high) && score.is_finite() {
                std::hint::cold_path();
                if score < low {
                    (low, ends[0]) = (score, Some(index));
                }
                if score > high {
                    (high, ends[1]) = (score, Some(index));
                }
            }
        });
        let range = high / 2.0 - low / 2.0;
        Scale { low: low / 2.0, range: if range > 0.0 { range } else { 1.0 } / self.strength, ends }
    }

    /// Adds a reason for a candidate's score: a short phrase, such as "calls Cart.total". A repeat is dropped.
    pub fn explain(&mut self, index: usize, reason: impl Into<String>) {
        if let Some(slot) = self.reasons.slot(index, self.values.len()) {
            slot.get_or_insert_default().add(reason.into());
        }
    }

    /// Adds a reason that lists words, such as "mentions gross, rate", with the `place` in the change that they are from.
    ///
    /// Reasons with the same `phrase` become one, also across the signals of a [`Blend`](crate::Blend).
    /// It names the first three words, so give the weightiest first.
    pub fn explain_with_words(&mut self, index: usize, phrase: &str, words: &[&str], place: Option<String>) {
        if let Some(slot) = self.reasons.slot(index, self.values.len()) {
            let words = words.iter().map(|word| word.to_string()).collect();
            slot.get_or_insert_default().add_list(&WordList { phrase: phrase.to_owned(), words, place });
        }
    }

    pub(super) fn all_reasons(&self, index: usize) -> Option<&Reasons> {
        self.reasons.get(index)
    }

    pub(super) fn add_reasons(&mut self, index: usize, reasons: &Reasons) {
        if let Some(slot) = self.reasons.slot(index, self.values.len()) {
            slot.get_or_insert_default().add_all(reasons);
        }
    }

    /// Gives a candidate the reasons that `other` has for it, in place of its own.
    pub(super) fn replace_reasons(&mut self, index: usize, other: &Self) {
        if let Some(own) = self.reasons.0.get_mut(index) {
            *own = None;
        }
        if let Some(reasons) = other.all_reasons(index) {
            self.add_reasons(index, reasons);
        }
    }

    /// A candidate's reasons, the weightiest first.
    pub fn reasons(&self, index: usize) -> &[String] {
        self.reasons.get(index).map_or(&[], |reasons| &reasons.texts)
    }

    /// Says how long a candidate takes to run, so that cheaper tests can go first among equals.
    #[inline]
    pub fn set_duration(&mut self, index: usize, duration: Duration) {
        self.durations.set(index, self.values.len(), duration);
    }

    /// How long a candidate takes to run.
    #[inline]
    pub fn duration(&self, index: usize) -> Option<Duration> {
        self.durations.get(index).copied()
    }

    /// Says what a candidate does with the changed code. Candidates with the same number are
    /// likely to pass or fail together, so a schedule spreads them out.
    #[inline]
    pub fn set_behaviour(&mut self, index: usize, behaviour: u64) {
        self.behaviours.set(index, self.values.len(), behaviour);
    }

    /// What a candidate does with the changed code.
    #[inline]
    pub fn behaviour(&self, index: usize) -> Option<u64> {
        self.behaviours.get(index).copied()
    }

    /// Says which of [`Change::chunks`](crate::Change::chunks) a candidate is closest to.
    #[inline]
    pub fn set_chunk(&mut self, index: usize, chunk: usize) {
        self.chunks.set(index, self.values.len(), u32::try_from(chunk).unwrap_or(u32::MAX));
    }

    /// The chunk that a candidate is closest to.
    #[inline]
    pub fn chunk(&self, index: usize) -> Option<usize> {
        self.chunks.get(index).map(|&chunk| chunk as usize)
    }

    /// Says that a run may leave a candidate out if its confidence is at most `level`.
    pub fn set_optional_up_to(&mut self, index: usize, level: f64) {
        self.optional_up_to.set(index, self.values.len(), level);
    }

    /// The highest confidence at which a run may leave a candidate out; 0 if it always runs.
    pub fn optional_up_to(&self, index: usize) -> f64 {
        self.optional_up_to.get(index).copied().unwrap_or(0.0)
    }

    /// Says why no candidate should be left out at any confidence, as a clause such as "uv.lock changes the packages".
    pub fn set_doubt(&mut self, doubt: String) {
        self.doubt = Some(doubt);
    }

    pub(super) fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref().or(self.optional_up_to.0.is_empty().then_some("only the scorer `auto` is calibrated"))
    }

    /// Takes from `other` its anchors, and the durations, behaviours and chunks that this lacks.
    pub(super) fn learn_from(&mut self, other: Self) {
        self.anchors.extend(other.anchors);
        self.durations.fill_from(other.durations);
        self.behaviours.fill_from(other.behaviours);
        self.chunks.fill_from(other.chunks);
    }

    pub(super) fn known_durations(&self) -> Vec<Duration> {
        self.durations.0.iter().flatten().copied().collect()
    }

    /// The candidates' indices, best first.
    pub(super) fn order(&mut self) -> Vec<u32> {
        order::best_first(self.values.dense())
    }
}

impl FromIterator<Option<f64>> for Scores {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(scores: I) -> Self {
        scores.into_iter().map(|score| score.unwrap_or(f64::NAN)).collect()
    }
}

impl FromIterator<f64> for Scores {
    fn from_iter<I: IntoIterator<Item = f64>>(scores: I) -> Self {
        Self::new(Values::Dense(scores.into_iter().collect()))
    }
}
