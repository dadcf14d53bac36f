//! Fits what a test gains for having failed in the last run.
//!
//! A dataset has no history of runs, so one is made from it: the last run met one of a commit's faults, and this run
//! meets any of them, the same one included. That is a programmer who tries again and still has it wrong.

use rtp_core::Scores;

use crate::Case;

/// The bonuses that are tried, in tenths of log-odds.
const TENTHS: std::ops::RangeInclusive<u8> = 0..=80;
/// With fewer pairs of faults, the bonus is left as it is.
const FEWEST_PAIRS: usize = 50;

/// The shares of a ranking's chances that go to the tests which failed last, to those which fail now, and to both.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    last: f64,
    now: f64,
    both: f64,
}

pub(super) fn pairs(case: &Case, scores: &Scores) -> Vec<Pair> {
    if case.length() > 1 || case.detected().nth(1).is_none() {
        return Vec::new();
    }
    let best = scores.iter().flatten().fold(f64::MIN, f64::max);
    let odds = Vec::from_iter(scores.iter().map(|score| score.map_or(0.0, |score| (score - best).exp())));
    let total: f64 = odds.iter().sum();
    let share = |tests: &mut dyn Iterator<Item = &usize>| tests.map(|&test| odds[test]).sum::<f64>() / total;
    let faults = case.detected().flat_map(|last| case.detected().map(move |now| (last.failed(), now.failed())));
    let pair = |(last, now): (&[usize], &[usize])| {
        let fails_now = std::collections::HashSet::<&usize>::from_iter(now);
        let both = share(&mut last.iter().filter(|test| fails_now.contains(test)));
        Pair { last: share(&mut last.iter()), now: share(&mut now.iter()), both }
    };
    faults.map(pair).collect()
}

/// The bonus under which a drawn test is likeliest to fail.
pub(super) fn best_bonus(pairs: &[Pair]) -> Option<f64> {
    let likelihood = |bonus: f64| -> f64 {
        let gain = bonus.exp_m1();
        pairs
            .iter()
            .map(|pair| ((pair.now + gain * pair.both) / (1.0 + gain * pair.last)).max(f64::MIN_POSITIVE).ln())
            .sum()
    };
    let bonuses = TENTHS.rev().map(|tenths| f64::from(tenths) / 10.0).filter(|_| pairs.len() >= FEWEST_PAIRS);
    bonuses.max_by(|a, b| likelihood(*a).total_cmp(&likelihood(*b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bonus_raises_the_last_failure_to_the_chance_that_it_fails_again() {
        let (again, other) = (Pair { last: 0.01, now: 0.01, both: 0.01 }, Pair { last: 0.01, now: 0.01, both: 0.0 });
        // Odds of 1 to 99 become even.
        assert_eq!(best_bonus(&[again, other].repeat(25)), Some(4.6));
        assert_eq!(best_bonus(&[other; 50]), Some(0.0));
        assert_eq!(best_bonus(&[again; 49]), None);
    }
}
