//! The CPU's element-wise steps. burn calls a scalar `exp` and `erf` for these, which costs a third of a pass.
//!
//! The loops are plain and free of branches, so that the compiler vectorises them for the instructions that
//! `pulp` finds at run time.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

const LANES: usize = 16;
/// Below this `exp` gives zero, so that no subnormal number slows the multiplications that follow.
const FLOOR: f32 = -60.0;
/// Adding this leaves the nearest integer in the low bits.
const ROUND: f32 = 12_582_912.0;

/// Compiles the block for each instruction set, and runs the best.
macro_rules! vectorised {
    ($body:block) => {
        pulp::Arch::new().dispatch($crate::cpu::kernels::Inlined(
            #[inline(always)]
            || $body,
        ))
    };
}

pub(super) use vectorised;

/// pulp would call a closure through a shim that is not inlined, and so is compiled for the oldest processors.
pub(super) struct Inlined<F>(pub F);

impl<T, F: FnMut() -> T> pulp::WithSimd for Inlined<F> {
    type Output = T;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) -> T {
        (self.0)()
    }
}

#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// `2ⁿ · eʳ`, with a Taylor polynomial for the small rest `r`.
#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    let bounded = if x > 80.0 { 80.0 } else { x };
    let shifted = bounded * LOG2_E + ROUND;
    let n = shifted - ROUND;
    let r = bounded - n * 0.693_359_4 + n * 2.121_944_4e-4;
    let high = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let power = f32::from_bits((shifted.to_bits() << 23).wrapping_add(1.0_f32.to_bits()));
    let value = (1.0 + r + r * r * (0.5 + r * high)) * power;
    if x < FLOOR { 0.0 } else { value }
}

/// Folds in several lanes at once, which the compiler may not do by itself for floating point.
#[inline(always)]
fn reduce(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in whole {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, *value);
        }
    }
    lanes.iter().chain(rest).fold(start, |all, value| join(all, *value))
}

/// The lowest and the highest.
#[inline(always)]
pub(super) fn bounds(values: &[f32]) -> (f32, f32) {
    (reduce(values, f32::MAX, |a, b| if a < b { a } else { b }), reduce(values, f32::MIN, larger))
}

/// The low byte of the nearest integer. A cast would check its range, and so not be vectorised.
#[inline(always)]
pub(super) fn nearest_byte(value: f32) -> u8 {
    (value + ROUND).to_bits() as u8
}

/// Adds `bias` to each row and applies GELU, with the `erfc` of Abramowitz and Stegun's formula 7.1.26.
pub(crate) fn bias_gelu(rows: &mut [f32], bias: &[f32]) {
    vectorised!({
        for row in rows.chunks_exact_mut(bias.len()) {
            for (value, bias) in row.iter_mut().zip(bias) {
                let x = *value + bias;
                let z = x.abs() * FRAC_1_SQRT_2;
                let t = 1.0 / (1.0 + 0.327_591_1 * z);
                let series =
                    t * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
                *value = larger(x, 0.0) - 0.5 * x.abs() * series * exp(-z * z);
            }
        }
    });
}

pub(crate) fn add_bias(rows: &mut [f32], bias: &[f32]) {
    vectorised!({
        for row in rows.chunks_exact_mut(bias.len()) {
            for (value, bias) in row.iter_mut().zip(bias) {
                *value += bias;
            }
        }
    });
}

pub(crate) fn silu(values: &mut [f32]) {
    vectorised!({
        for value in values.iter_mut() {
            *value /= 1.0 + exp(-*value);
        }
    });
}

/// `ln Σ eˣ`. It overwrites `row`.
pub(crate) fn log_sum_exp(row: &mut [f32]) -> f32 {
    vectorised!({
        let top = reduce(row, f32::MIN, larger);
        for value in row.iter_mut() {
            *value = exp(*value - top);
        }
        top + reduce(row, 0.0, |a, b| a + b).ln()
    })
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Tensor, activation};

    use super::*;
    use crate::Engine;

    /// 37 rows of 53 values from -100 to 100, most of them small.
    fn agrees_with_burn(ours: impl Fn(&mut [f32]), burn: impl Fn(Tensor<2>) -> Tensor<2>) {
        let engine = Engine::new(rtp_core::Device::Cpu).unwrap();
        let mut values: Vec<_> = (0..37 * 53).map(|at| (at as f32 * 0.77).sin().powi(7) * 100.0).collect();
        let expected = engine.read(burn(engine.tensor(values.clone(), [37, 53]).unwrap())).unwrap();
        ours(&mut values);
        for (found, expected) in values.iter().zip(expected) {
            assert!((found - expected).abs() <= 2e-6 * expected.abs().max(1.0), "{found} for {expected}");
        }
    }

    #[test]
    fn kernels_agree_with_burn() {
        agrees_with_burn(|rows| bias_gelu(rows, &[0.5; 53]), |rows| activation::gelu(rows + 0.5));
        agrees_with_burn(silu, activation::silu);
    }
}
