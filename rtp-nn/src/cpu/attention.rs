//! Attention for one sequence and one key-value head.
//!
//! Each lane of a vector is one query. Keys and values are then read a number at a time from where they lie, so
//! nothing is copied or turned, and the softmax never has to combine a vector's lanes.

use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::kernels::exp;
use crate::Heads;

/// So many sums at once keep the processor's multipliers busy.
const TILE: usize = 8;
/// The values of so many tokens stay in the fastest cache while one tile after another reads them.
const STRETCH: usize = 32;

/// One head's keys and values. Those of each token start `stride` numbers after the last one's.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub keys: &'a [f32],
    pub values: &'a [f32],
    pub stride: usize,
}

impl<'a> Seen<'a> {
    pub const NOTHING: Self = Self { keys: &[], values: &[], stride: 1 };

    /// The part of `head` in keys and values that have a row of every head for each token.
    pub fn in_rows(heads: Heads, head: usize, rows: [&'a [f32]; 2]) -> Self {
        let [keys, values] = rows.map(|rows| rows.get(head * heads.width..).unwrap_or_default());
        Self { keys, values, stride: heads.key_value * heads.width }
    }
}

/// Gives, for each token, what the query heads that share key-value head `head` gather.
pub(crate) struct Gather<'a> {
    pub heads: Heads,
    pub head: usize,
    /// A row of every head for each token.
    pub queries: &'a [f32],
    /// The past, and then the sequence's own tokens.
    pub seen: [Seen<'a>; 2],
    pub is_causal: bool,
}

impl WithSimd for Gather<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let (width, group, lanes) = (self.heads.width, self.heads.query / self.heads.key_value, S::F32_LANES);
        let [past, length] = self.seen.map(|seen| seen.keys.len().div_ceil(seen.stride));
        let (zero, scale) = (simd.splat_f32s(0.0), (width as f32).sqrt().recip());
        let (mut turned, mut shares) = (vec![zero; width], vec![zero; past + length]);
        let mut gathered = vec![0.0; length * group * width];

        for (block, outputs) in gathered.chunks_mut(lanes * width).enumerate() {
            let token = |lane: usize| (block * lanes + lane) / group;
            let count = outputs.len() / width;
            turned.fill(zero);
            for lane in 0..count {
                let head = self.head * group + (block * lanes + lane) % group;
                let query = &self.queries[(token(lane) * self.heads.query + head) * width..][..width];
                for (column, value) in cast_slice_mut::<_, f32>(&mut turned).chunks_exact_mut(lanes).zip(query) {
                    column[lane] = value * scale;
                }
            }

            let shares = &mut shares[..past + if self.is_causal { token(count - 1) + 1 } else { length }];
            let (earlier, own) = shares.split_at_mut(past);
            for (seen, scores) in self.seen.iter().zip([earlier, &mut *own]) {
                let done = score::<S, TILE>(simd, &turned, seen.keys, seen.stride, scores, 0);
                score::<S, 1>(simd, &turned, seen.keys, seen.stride, scores, done);
            }
            for lane in (0..count).filter(|_| self.is_causal) {
                for later in cast_slice_mut::<_, f32>(&mut own[token(lane) + 1..]).chunks_exact_mut(lanes) {
                    later[lane] = f32::MIN;
                }
            }

            let total = exponentiate(simd, shares);
            turned.fill(zero);
            for (seen, shares) in self.seen.iter().zip([&shares[..past], &shares[past..]]) {
                for (values, shares) in seen.values.chunks(STRETCH * seen.stride).zip(shares.chunks(STRETCH)) {
                    let done = add_values::<S, TILE>(simd, shares, values, seen.stride, &mut turned, 0);
                    add_values::<S, 1>(simd, shares, values, seen.stride, &mut turned, done);
                }
            }
            for (dimension, sum) in turned.iter().enumerate() {
                let means = [simd.div_f32s(*sum, total)];
                for (output, mean) in outputs.chunks_exact_mut(width).zip(cast_slice::<_, f32>(&means)) {
                    output[dimension] = *mean;
                }
            }
        }
        gathered
    }
}

/// Scores whole tiles of `KEYS` keys from key `first` on, and returns the key after them.
#[inline(always)]
fn score<S: Simd, const KEYS: usize>(
    simd: S,
    queries: &[S::f32s],
    keys: &[f32],
    stride: usize,
    scores: &mut [S::f32s],
    mut first: usize,
) -> usize {
    for tile in scores[first..].as_chunks_mut::<KEYS>().0 {
        let mut rows = [keys; KEYS];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &keys[(first + at) * stride..][..queries.len()];
        }
        let mut sums = [simd.splat_f32s(0.0); KEYS];
        for (dimension, query) in queries.iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(row[dimension]), *query, *sum);
            }
        }
        *tile = sums;
        first += KEYS;
    }
    first
}

/// Turns each lane's scores into the numerators of their softmax, and returns the denominators.
#[inline(always)]
fn exponentiate<S: Simd>(simd: S, scores: &mut [S::f32s]) -> S::f32s {
    let (mut top, mut total) = (simd.splat_f32s(f32::MIN), simd.splat_f32s(0.0));
    for score in scores.iter() {
        top = simd.max_f32s(top, *score);
    }
    for score in scores.iter_mut() {
        *score = simd.sub_f32s(*score, top);
    }
    for score in cast_slice_mut::<_, f32>(scores) {
        *score = exp(*score);
    }
    for share in scores.iter() {
        total = simd.add_f32s(total, *share);
    }
    total
}

/// Adds the values by their shares to whole tiles of dimensions from `first` on, and returns the dimension after them.
#[inline(always)]
fn add_values<S: Simd, const WIDE: usize>(
    simd: S,
    shares: &[S::f32s],
    values: &[f32],
    stride: usize,
    totals: &mut [S::f32s],
    mut first: usize,
) -> usize {
    for tile in totals[first..].as_chunks_mut::<WIDE>().0 {
        let mut sums = *tile;
        for (token, share) in shares.iter().enumerate() {
            for (sum, value) in sums.iter_mut().zip(&values[token * stride + first..][..WIDE]) {
                *sum = simd.mul_add_e_f32s(simd.splat_f32s(*value), *share, *sum);
            }
        }
        *tile = sums;
        first += WIDE;
    }
    first
}

#[test]
fn every_width_of_vector_gives_plain_attention() {
    use crate::cpu::scattered;
    let heads = Heads { query: 6, key_value: 2, width: 11 };
    for (past, length, is_causal) in [(0, 1, false), (0, 21, false), (0, 41, true), (13, 7, true), (70, 3, true)] {
        let (keys, values) = (scattered((past + length) * 22, 0.3), scattered((past + length) * 22, 0.9));
        let queries = scattered(length * 66, 0.7);
        let mut expected = Vec::new();
        for (token, head) in (0..length).flat_map(|token| (3..6).map(move |head| (token, head))) {
            let visible = 0..past + if is_causal { token + 1 } else { length };
            let dot =
                |key: usize| (0..11).map(|at| queries[token * 66 + head * 11 + at] * keys[key * 22 + 11 + at]).sum();
            let shares: Vec<f32> = visible.map(dot).map(|dot: f32| (dot / 11_f32.sqrt()).exp()).collect();
            let sum = |at: usize| shares.iter().zip(values.chunks(22)).map(|(share, row)| share * row[11 + at]).sum();
            expected.extend((0..11).map(sum).map(|sum: f32| sum / shares.iter().sum::<f32>()));
        }
        let ((early_keys, own_keys), (early_values, own_values)) =
            (keys.split_at(past * 22), values.split_at(past * 22));
        let seen = [[early_keys, early_values], [own_keys, own_values]].map(|rows| Seen::in_rows(heads, 1, rows));
        let gather = || Gather { heads, head: 1, queries: &queries, seen, is_causal };
        for found in [pulp::Arch::new().dispatch(gather()), gather().with_simd(pulp::Scalar::new())] {
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-5));
        }
    }
}
