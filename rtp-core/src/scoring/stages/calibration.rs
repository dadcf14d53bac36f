//! Tells how far down a ranking one has to go to catch a failing change with a given probability.
//!
//! A test's *tail* is the chance that is left when a run reaches it. If three tests have 70%, 20% and 10% of the
//! chance to fail, their tails are 1, 0.3 and 0.1. A run can stop once the tail is small enough, and a calibration says
//! how small: it notes the tail of the first failing test of past faults, which makes the cut a conformal bound.

use serde::Deserialize;

use crate::Scores;

/// The confidence levels that are calibrated. Any other is served by the next higher one.
const LEVELS: [f64; 11] = [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99];
/// Scores are divided by this, since a fit to the first places is too sure about the last ones.
const TEMPERATURE: f64 = 4.0;
/// Past faults are only a sample, so a cut allows this many standard deviations fewer misses than its level would.
const MARGIN: f64 = 1.0;

/// A size of change with fewer faults than this also counts those of the larger sizes, which are harder to find.
const ENOUGH_FAULTS: usize = 100;
/// The most edits that a change of each size has.
const SIZES: [usize; 3] = [1, 8, usize::MAX];

/// For each size of change, and each of some confidence levels, the smallest tail that a test may have and still run.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Calibration([Vec<(f64, f64)>; SIZES.len()]);

/// A past fault that the scores were not fitted to.
#[derive(Clone, Copy, Debug)]
pub struct PastFault {
    /// How many edits its change has.
    pub edits: usize,
    /// The tail of its first failing test.
    pub tail: f64,
    /// What it counts for, beside the others.
    pub weight: f64,
}

fn size_of(edits: usize) -> usize {
    SIZES.partition_point(|&most| most < edits)
}

/// It leaves out the levels that need more faults than there are.
fn cuts(mut faults: Vec<&PastFault>) -> Vec<(f64, f64)> {
    faults.sort_by(|a, b| a.tail.total_cmp(&b.tail));
    let total: f64 = faults.iter().map(|fault| fault.weight).sum();
    // So many faults of equal weight would say as much.
    let count = total * total / faults.iter().map(|fault| fault.weight * fault.weight).sum::<f64>();
    let cut = |level: f64| {
        let allowed = total * (1.0 - level - MARGIN * (level * (1.0 - level) / count).sqrt());
        let missed = faults.iter().scan(0.0, |missed, fault| {
            *missed += fault.weight;
            (*missed <= allowed).then_some(fault.tail)
        });
        // Rounded down, so that the file can be read.
        Some((level, (missed.last()? * 1e6).floor() / 1e6))
    };
    LEVELS.into_iter().filter_map(cut).collect()
}

impl Calibration {
    /// The cuts that would have caught these faults.
    pub fn new(faults: &[PastFault]) -> Self {
        Self(std::array::from_fn(|size| {
            let mut alike = Vec::new();
            for larger in size..SIZES.len() {
                if alike.len() < ENOUGH_FAULTS {
                    alike.extend(faults.iter().filter(|fault| size_of(fault.edits) == larger));
                }
            }
            cuts(alike)
        }))
    }

    /// Takes the cuts of `newer` for each size of change for which they reach `level`.
    pub fn update(&mut self, newer: Self, level: f64) {
        for (own, newer) in self.0.iter_mut().zip(newer.0) {
            if own.is_empty() || newer.last().is_some_and(|(highest, _)| *highest >= level) {
                *own = newer;
            }
        }
    }

    /// For changes of one edit, of up to eight, and of more: each level with its smallest tail, the lowest first.
    pub fn cuts(&self) -> &[Vec<(f64, f64)>] {
        &self.0
    }

    /// Whether the levels rise between 0 and 1, and the tails never do.
    pub fn is_sound(&self) -> bool {
        self.0.iter().flatten().all(|(level, tail)| 0.0 < *level && *level < 1.0 && (0.0..=1.0).contains(tail))
            && self.0.iter().all(|cuts| cuts.is_sorted_by(|low, high| low.0 < high.0 && low.1 >= high.1))
    }

    /// Notes for each candidate [up to which confidence](Scores::optional_up_to) a change of so many `edits` lets it
    /// be left out.
    pub fn apply(&self, scores: &mut Scores, edits: usize) {
        let cuts = &self.0[size_of(edits)];
        for (index, tail) in tails(scores).into_iter().enumerate() {
            let cut_off = cuts.iter().take_while(|(_, smallest)| tail < *smallest).last();
            scores.set_optional_up_to(index, cut_off.map_or(0.0, |(level, _)| *level));
        }
    }
}

/// Each candidate's tail, from 1 for the best down to near 0.
pub fn tails(scores: &mut Scores) -> Vec<f64> {
    let order = scores.order();
    let best = scores.iter().flatten().fold(f64::MIN, f64::max);
    let (mut tails, mut sum) = (vec![0.0; order.len()], 0.0);
    for &index in order.iter().rev() {
        sum += scores.get(index as usize).map_or(1.0, |score| ((score - best) / TEMPERATURE).exp());
        tails[index as usize] = sum;
    }
    tails.into_iter().map(|tail| tail / sum).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw_first_failure(random: &mut fastrand::Rng) -> (Scores, usize) {
        let (count, slope) = (random.usize(20..200), random.f64());
        let scores = (0..count).map(|place| -slope * place as f64).collect();
        (scores, (-random.f64().ln() * 3.0 / slope).min(count as f64 - 1.0) as usize)
    }

    #[test]
    fn each_level_catches_at_least_its_share_of_new_faults_and_a_lower_one_runs_less() {
        let mut random = fastrand::Rng::with_seed(1);
        let past = (0..1000).map(|_| draw_first_failure(&mut random)).map(|(mut scores, first)| PastFault {
            edits: 1,
            tail: tails(&mut scores)[first],
            weight: 1.0,
        });
        let calibration = Calibration::new(&Vec::from_iter(past));
        assert!(calibration.is_sound());
        let (mut caught, mut ran) = ([0; 3], [0; 3]);
        for (mut scores, first) in (0..2000).map(|_| draw_first_failure(&mut random)) {
            calibration.apply(&mut scores, 1);
            for (at, level) in [0.8, 0.95, 0.99].into_iter().enumerate() {
                let runs = |index: usize| scores.optional_up_to(index) < level;
                caught[at] += usize::from(runs(first));
                ran[at] += (0..scores.len()).filter(|&index| runs(index)).count();
            }
        }
        assert!(
            (1600..1750).contains(&caught[0]) && (1900..1970).contains(&caught[1]) && caught[2] >= 1980,
            "{caught:?}"
        );
        assert!(ran[0] < ran[1] && ran[1] < ran[2], "{ran:?}");
    }

    #[test]
    fn a_level_that_needs_more_faults_or_a_larger_change_than_any_past_one_leaves_nothing_out() {
        let calibration = Calibration::new(&[PastFault { edits: 5, tail: 0.5, weight: 1.0 }; 30]);
        let optional_up_to = [1, 8, 9].map(|edits| {
            let mut scores = Scores::from_iter([20.0, 0.0]);
            calibration.apply(&mut scores, edits);
            [scores.optional_up_to(0), scores.optional_up_to(1)]
        });
        assert_eq!(optional_up_to, [[0.0, 0.9], [0.0, 0.9], [0.0, 0.0]]);
    }
}
