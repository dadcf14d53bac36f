//! Intervals for a mean over faults, by resampling commits.
//!
//! The faults of one commit share a change and a ranking, so they are not independent: drawing faults instead of
//! commits would give intervals that are too narrow.

use serde::Serialize;

use crate::metrics::mean;

pub(crate) const RESAMPLES: usize = 2000;
/// Resampling fewer commits than this gives an interval that is far too narrow.
const MIN_COMMITS: usize = 10;
const SEED: u64 = 0x5eed;

/// A mean, with its 95% percentile bootstrap interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    value: f64,
    interval: Option<(f64, f64)>,
    #[serde(skip)]
    commits: usize,
}

impl Estimate {
    /// The mean.
    pub fn value(&self) -> f64 {
        self.value
    }

    /// The low and the high end; `None` where no dataset has two commits to draw from.
    pub fn interval(&self) -> Option<(f64, f64)> {
        self.interval
    }

    /// Whether the whole interval lies on one side of zero, and rests on enough commits to be believed.
    pub(crate) fn excludes_zero(&self) -> bool {
        self.commits >= MIN_COMMITS && self.interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }
}

/// The values of one commit's faults.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    sum: f64,
    faults: f64,
}

impl FromIterator<f64> for Tally {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |tally, value| Self { sum: tally.sum + value, faults: tally.faults + 1.0 })
    }
}

fn mean_over_faults(commits: impl Iterator<Item = Tally>) -> f64 {
    let (sum, faults) = commits.fold((0.0, 0.0), |(sum, faults), commit| (sum + commit.sum, faults + commit.faults));
    sum / f64::max(faults, 1.0)
}

/// The mean over datasets of each one's mean over faults. Every dataset is resampled by itself.
pub(crate) fn estimate(datasets: &[Vec<Tally>]) -> Estimate {
    let value = mean(datasets.iter().map(|commits| mean_over_faults(commits.iter().copied())));
    let commits = datasets.iter().map(Vec::len).sum();
    if datasets.iter().all(|commits| commits.len() < 2) {
        return Estimate { value, interval: None, commits };
    }
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut draw = |commits: &Vec<Tally>| {
        // Drawn as `u64`, so that the figures are the same whatever the width of `usize`.
        mean_over_faults(commits.iter().map(|_| commits[random.u64(..commits.len() as u64) as usize]))
    };
    let mut means: Vec<f64> = (0..RESAMPLES).map(|_| mean(datasets.iter().map(&mut draw))).collect();
    means.sort_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    Estimate { value, interval: Some((means[tail], means[RESAMPLES - 1 - tail])), commits }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commits(values: impl IntoIterator<Item = f64>, faults_each: usize) -> Vec<Tally> {
        values.into_iter().map(|value| std::iter::repeat_n(value, faults_each).collect()).collect()
    }

    fn coin_tosses() -> impl Iterator<Item = f64> {
        (0..400).map(|toss| f64::from(toss % 2))
    }

    #[test]
    fn the_interval_is_near_the_normal_one() {
        let (low, high) = estimate(&[commits(coin_tosses(), 1)]).interval().unwrap();
        let margin = 1.96 * 0.5 / 400_f64.sqrt();
        assert!((low - (0.5 - margin)).abs() < 0.005, "{low}");
        assert!((high - (0.5 + margin)).abs() < 0.005, "{high}");
    }

    #[test]
    fn more_faults_of_the_same_commits_add_no_certainty() {
        assert_eq!(estimate(&[commits(coin_tosses(), 1)]), estimate(&[commits(coin_tosses(), 8)]));
    }

    #[test]
    fn faults_count_equally_in_a_dataset_and_datasets_equally_in_a_mean() {
        let small = [commits([1.0], 3), commits([0.0], 1)].concat();
        assert_eq!(estimate(std::slice::from_ref(&small)).value(), 0.75);
        assert_eq!(estimate(&[small, commits([0.25; 50], 2)]).value(), 0.5);
    }

    #[test]
    fn one_commit_gives_no_interval() {
        let estimate = estimate(&[commits([0.9], 5)]);
        assert_eq!(estimate.interval(), None);
        assert!(!estimate.excludes_zero());
    }

    #[test]
    fn a_difference_is_believed_only_from_ten_commits_on() {
        let always_one = |commits| estimate(&[vec![Tally::from_iter([1.0]); commits]]);
        assert!(!always_one(9).excludes_zero());
        assert!(always_one(10).excludes_zero());
    }
}
