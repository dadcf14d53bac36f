//! What a scorer answers.

use std::time::Duration;

/// One optional value for each candidate, which takes no room until one is set.
#[derive(Clone, Debug)]
struct Column<T>(Vec<Option<T>>);

impl<T> Column<T> {
    fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index)?.as_ref()
    }

    fn slot(&mut self, index: usize, len: usize) -> Option<&mut Option<T>> {
        self.0.resize_with(len, || None);
        self.0.get_mut(index)
    }

    fn set(&mut self, index: usize, len: usize, value: T) {
        if let Some(slot) = self.slot(index, len) {
            *slot = Some(value);
        }
    }
}

impl<T: Clone> Column<T> {
    fn fill_from(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), None);
        for (own, other) in self.0.iter_mut().zip(&other.0).filter(|(own, _)| own.is_none()) {
            own.clone_from(other);
        }
    }
}

/// A score for each of a query's candidates, in their order, and what else the scorer knows of them.
///
/// A score is finite or absent. Absent is not zero: it means that the scorer cannot tell.
/// Setting anything for an index past the end does nothing.
#[derive(Clone, Debug)]
pub struct Scores {
    /// NaN stands for absent.
    values: Vec<f64>,
    reasons: Column<Vec<String>>,
    durations: Column<Duration>,
    behaviours: Column<u64>,
    chunks: Column<usize>,
}

impl Scores {
    /// No score for any of `len` candidates.
    pub fn absent(len: usize) -> Self {
        std::iter::repeat_n(None, len).collect()
    }

    /// A score of zero for each of `len` candidates.
    pub fn zeros(len: usize) -> Self {
        std::iter::repeat_n(0.0, len).collect()
    }

    /// How many candidates it covers.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether it covers none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// A candidate's score.
    pub fn get(&self, index: usize) -> Option<f64> {
        self.values.get(index).copied().filter(|value| value.is_finite())
    }

    /// Sets a candidate's score. One that is not finite counts as absent.
    pub fn set(&mut self, index: usize, score: f64) {
        if let Some(value) = self.values.get_mut(index) {
            *value = score;
        }
    }

    /// Every score, in the candidates' order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        self.values.iter().map(|&value| value.is_finite().then_some(value))
    }

    /// The scores as a [`Blend`](crate::Blend) weighs them: from 0 to 1, where 1 is the highest
    /// score, and 0 is zero or the lowest score if that is negative.
    pub fn scaled(&self) -> impl ExactSizeIterator<Item = Option<f64>> + '_ {
        // Halved, so that the range of two finite numbers is finite.
        let halves = || self.iter().map(|value| Some(value? / 2.0));
        let (low, high) = halves()
            .flatten()
            .fold((0.0, f64::MIN), |(low, high): (f64, f64), value| (low.min(value), high.max(value)));
        halves().map(move |value| Some(if high > low { (value? - low) / (high - low) } else { value.map(|_| 0.0)? }))
    }

    /// Adds a reason for a candidate's score: a short phrase, such as "calls Cart.total".
    pub fn explain(&mut self, index: usize, reason: impl Into<String>) {
        if let Some(slot) = self.reasons.slot(index, self.values.len()) {
            slot.get_or_insert_default().push(reason.into());
        }
    }

    /// A candidate's reasons, the weightiest first.
    pub fn reasons(&self, index: usize) -> &[String] {
        self.reasons.get(index).map_or(&[], Vec::as_slice)
    }

    /// Says how long a candidate takes to run, so that cheaper tests can go first among equals.
    pub fn set_duration(&mut self, index: usize, duration: Duration) {
        self.durations.set(index, self.values.len(), duration);
    }

    /// How long a candidate takes to run.
    pub fn duration(&self, index: usize) -> Option<Duration> {
        self.durations.get(index).copied()
    }

    /// Says what a candidate does with the changed code. Candidates with the same number are
    /// likely to pass or fail together, so a schedule spreads them out.
    pub fn set_behaviour(&mut self, index: usize, behaviour: u64) {
        self.behaviours.set(index, self.values.len(), behaviour);
    }

    /// What a candidate does with the changed code.
    pub fn behaviour(&self, index: usize) -> Option<u64> {
        self.behaviours.get(index).copied()
    }

    /// Says which of [`Change::chunks`](crate::Change::chunks) a candidate is closest to.
    pub fn set_chunk(&mut self, index: usize, chunk: usize) {
        self.chunks.set(index, self.values.len(), chunk);
    }

    /// The chunk that a candidate is closest to.
    pub fn chunk(&self, index: usize) -> Option<usize> {
        self.chunks.get(index).copied()
    }

    /// Takes from `other` the durations, behaviours and chunks that this lacks.
    pub(super) fn learn_from(&mut self, other: &Self) {
        self.durations.fill_from(&other.durations);
        self.behaviours.fill_from(&other.behaviours);
        self.chunks.fill_from(&other.chunks);
    }

    /// The candidates' indices, best first. Ties keep their order, and an absent score counts as
    /// the median: unknown is not irrelevant.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut known: Vec<f64> = self.iter().flatten().collect();
        let middle = known.len() / 2;
        let needs_median = !known.is_empty() && known.len() < self.len();
        let median = if needs_median { *known.select_nth_unstable_by(middle, f64::total_cmp).1 } else { 0.0 };
        // Most tests tie at zero. Among tests at the median, unknown ones go before known irrelevant ones.
        let key = |value: Option<f64>| (value.unwrap_or(median) + 0.0, value.is_none() == (median <= 0.0));
        let mut keyed: Vec<_> = self.iter().map(key).zip(0..).collect();
        keyed.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        keyed.into_iter().map(|(_, index)| index).collect()
    }
}

impl FromIterator<Option<f64>> for Scores {
    fn from_iter<I: IntoIterator<Item = Option<f64>>>(scores: I) -> Self {
        scores.into_iter().map(|score| score.unwrap_or(f64::NAN)).collect()
    }
}

impl FromIterator<f64> for Scores {
    fn from_iter<I: IntoIterator<Item = f64>>(scores: I) -> Self {
        Self {
            values: scores.into_iter().collect(),
            reasons: Column(Vec::new()),
            durations: Column(Vec::new()),
            behaviours: Column(Vec::new()),
            chunks: Column(Vec::new()),
        }
    }
}
