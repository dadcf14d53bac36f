//! Sorts candidates by score in linear time, which comparing them would not at the scale of a monorepo.

/// The bits that each of the two passes sorts by. Its counters then fit the first-level cache.
const DIGIT: u32 = 11;
const BUCKETS: usize = 1 << DIGIT;

/// The indices of `scores`, best first. Ties keep their order, and a score that is not finite counts
/// as the median: unknown is not irrelevant.
pub(super) fn best_first(scores: &[f64]) -> Vec<u32> {
    if scores.iter().fold(true, |all, score| all & score.is_finite()) {
        return descending(scores, |_| false);
    }
    let mut known: Vec<f64> = scores.iter().copied().filter(|score| score.is_finite()).collect();
    let middle = known.len() / 2;
    let median = if known.is_empty() { 0.0 } else { *known.select_nth_unstable_by(middle, f64::total_cmp).1 };
    let filled: Vec<f64> = scores.iter().map(|&score| if score.is_finite() { score } else { median }).collect();
    // Most tests tie at zero. Among tests at the median, unknown ones go before known irrelevant ones.
    descending(&filled, |index| scores[index].is_finite() == (median <= 0.0))
}

/// A radix sort by coarse grades, and then comparisons within a grade. Among equals, those that `yield` go last.
fn descending(keys: &[f64], yields: impl Fn(usize) -> bool) -> Vec<u32> {
    let (low, high) = bounds(keys);
    // Halved, so that the range of two finite numbers is finite.
    let (top, scale) = (high / 2.0, (BUCKETS * BUCKETS - 1) as f64 / (high / 2.0 - low / 2.0));
    let grades: Vec<u32> =
        keys.iter().map(|key| (((top - key / 2.0) * scale) as u32).min((BUCKETS * BUCKETS - 1) as u32)).collect();
    let digit = |grade: u32, pass: u32| (grade >> (pass * DIGIT)) as usize % BUCKETS;

    let mut starts = [[0u32; BUCKETS]; 2];
    for &grade in &grades {
        starts[0][digit(grade, 0)] += 1;
        starts[1][digit(grade, 1)] += 1;
    }
    for counts in &mut starts {
        counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    }
    let (mut half, mut order) = (vec![0u32; keys.len()], vec![0u32; keys.len()]);
    for (index, &grade) in (0..).zip(&grades) {
        let next = &mut starts[0][digit(grade, 0)];
        half[*next as usize] = index;
        *next += 1;
    }
    for &index in &half {
        let next = &mut starts[1][digit(grades[index as usize], 1)];
        order[*next as usize] = index;
        *next += 1;
    }

    let precedes = |a: u32, b: u32| {
        let (a, b) = (a as usize, b as usize);
        (keys[a] > keys[b]) | ((keys[a] == keys[b]) & !yields(a) & yields(b))
    };
    let mut at = 1;
    while at < order.len() {
        if precedes(order[at], order[at - 1]) {
            let grade = grades[order[at] as usize];
            let is_peer = |index: &&u32| grades[**index as usize] == grade;
            let start = at - order[..at].iter().rev().take_while(is_peer).count();
            at += order[at..].iter().take_while(is_peer).count();
            order[start..at].sort_by(|&a, &b| precedes(b, a).cmp(&precedes(a, b)));
        }
        at += 1;
    }
    order
}

/// The lowest and the highest key. Several lanes keep the comparisons from waiting for each other.
fn bounds(keys: &[f64]) -> (f64, f64) {
    let (mut lows, mut highs) = ([f64::MAX; 8], [f64::MIN; 8]);
    let mut widen = |keys: &[f64]| {
        for ((low, high), &key) in lows.iter_mut().zip(&mut highs).zip(keys) {
            *low = if key < *low { key } else { *low };
            *high = if key > *high { key } else { *high };
        }
    };
    let (whole, rest) = keys.as_chunks::<8>();
    whole.iter().for_each(|keys| widen(keys));
    widen(rest);
    (lows.into_iter().fold(f64::MAX, f64::min), highs.into_iter().fold(f64::MIN, f64::max))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    fn by_comparison(scores: &[f64]) -> Vec<u32> {
        let mut known: Vec<f64> = scores.iter().copied().filter(|score| score.is_finite()).collect();
        known.sort_by(f64::total_cmp);
        let median = known.get(known.len() / 2).map_or(0.0, |median| *median);
        let key = |index: &u32| {
            let score = scores[*index as usize];
            (if score.is_finite() { score } else { median }, score.is_finite() != (median <= 0.0))
        };
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        order.sort_by(|a, b| key(b).partial_cmp(&key(a)).unwrap());
        order
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_order_is_that_of_a_stable_sort(
            common in prop::collection::vec(
                prop_oneof![
                    prop::sample::select(vec![0.0, -0.0, 1.0, f64::NAN, f64::INFINITY, 5e-324]),
                    1.0..1.000001,
                    -2.0..9.0,
                ],
                0..60,
            ),
            extreme in prop::sample::subsequence(vec![f64::MAX, f64::MIN], 0..=2),
        ) {
            for scores in [&common[..], &common[..common.len().min(3)], &[&common[..], &extreme].concat()] {
                prop_assert_eq!(super::best_first(scores), by_comparison(scores));
            }
        }
    }
}
