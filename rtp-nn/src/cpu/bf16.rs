//! Multiplies by weights that stay in bfloat16. Each is widened in a register, so the product is that of 32 bits.

use pulp::bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

/// A bfloat16 is the high half of an `f32`.
const HIGH_HALF: u32 = 0xffff_0000;
/// A panel has this many words for each input, which is the widest vector of any processor.
const WORDS: usize = 16;
/// Each word holds the weights of two outputs that are `WORDS` apart.
const PANEL: usize = 2 * WORDS;

#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Words([u32; WORDS]);

/// Weights in panels of 32 outputs, each laid out in the order in which it is read.
pub(crate) struct Matrix {
    panels: Vec<Words>,
    inputs: usize,
    outputs: usize,
}

impl Matrix {
    /// `weights` is `[outputs, inputs]`, and came from bfloat16.
    pub fn new(weights: &[f32], inputs: usize) -> Self {
        let outputs = weights.len() / inputs;
        let mut panels = vec![Words::default(); outputs.div_ceil(PANEL) * inputs];
        for (output, row) in weights.chunks_exact(inputs).enumerate() {
            let shift = if output % PANEL < WORDS { 16 } else { 0 };
            for (words, weight) in panels[output / PANEL * inputs..].iter_mut().zip(row) {
                words.0[output % WORDS] |= (weight.to_bits() & HIGH_HALF) >> shift;
            }
        }
        Self { panels, inputs, outputs }
    }

    /// The outputs for each row of inputs. Threads share the panels, so that each reads only its part of the weights.
    pub fn multiply(&self, rows: &[f32]) -> Vec<f32> {
        let count = rows.len() / self.inputs;
        let panels_a_thread = self.outputs.div_ceil(PANEL).div_ceil(rayon::current_num_threads());
        let multiply = |panels| Arch::new().dispatch(Product { rows, panels, inputs: self.inputs });
        let mut shares: Vec<_> = self.panels.par_chunks(panels_a_thread * self.inputs).map(multiply).collect();
        if shares.len() == 1 && self.outputs.is_multiple_of(PANEL) {
            return shares.swap_remove(0);
        }
        let mut product = Vec::with_capacity(count * self.outputs + PANEL);
        for row in 0..count {
            for share in &shares {
                let width = share.len() / count;
                product.extend_from_slice(&share[row * width..][..width]);
            }
            product.truncate((row + 1) * self.outputs);
        }
        product
    }
}

struct Product<'a> {
    rows: &'a [f32],
    panels: &'a [Words],
    inputs: usize,
}

impl WithSimd for Product<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let (count, width) = (self.rows.len() / self.inputs, self.panels.len() / self.inputs * PANEL);
        let mut product = vec![0.0; count * width];
        // Each row of a tile takes two registers.
        let mut done = 0;
        if S::REGISTER_COUNT >= 32 {
            done = self.tiles::<S, 12>(simd, done, &mut product);
            done = self.tiles::<S, 8>(simd, done, &mut product);
        }
        done = self.tiles::<S, 6>(simd, done, &mut product);
        done = self.tiles::<S, 4>(simd, done, &mut product);
        done = self.tiles::<S, 2>(simd, done, &mut product);
        self.tiles::<S, 1>(simd, done, &mut product);
        product
    }
}

impl Product<'_> {
    /// Multiplies as many whole tiles of `ROWS` rows as there are from row `first` on, and returns the row after them.
    #[inline(always)]
    fn tiles<S: Simd, const ROWS: usize>(&self, simd: S, first: usize, product: &mut [f32]) -> usize {
        let (inputs, width) = (self.inputs, self.panels.len() / self.inputs * PANEL);
        let tiles = self.rows[first * inputs..].chunks_exact(ROWS * inputs);
        let mut turned = vec![[0.0; ROWS]; tiles.len() * inputs];
        for (tile, columns) in tiles.zip(turned.chunks_exact_mut(inputs)) {
            for (at, row) in tile.chunks_exact(inputs).enumerate() {
                columns.iter_mut().zip(row).for_each(|(column, value)| column[at] = *value);
            }
        }
        for (number, panel) in self.panels.chunks_exact(inputs).enumerate() {
            for (columns, outputs) in turned.chunks_exact(inputs).zip(product[first * width..].chunks_mut(ROWS * width))
            {
                for vector in 0..WORDS / S::F32_LANES {
                    let sums = multiply_tile(simd, columns, panel, vector);
                    for (row, halves) in sums.iter().enumerate() {
                        for (half, sum) in halves.chunks(1).enumerate() {
                            let start = row * width + number * PANEL + half * WORDS + vector * S::F32_LANES;
                            outputs[start..][..S::F32_LANES].copy_from_slice(cast_slice(sum));
                        }
                    }
                }
            }
        }
        first + turned.len() / inputs * ROWS
    }
}

#[inline(always)]
fn multiply_tile<S: Simd, const ROWS: usize>(
    simd: S,
    columns: &[[f32; ROWS]],
    panel: &[Words],
    vector: usize,
) -> [[S::f32s; 2]; ROWS] {
    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
    for (column, words) in columns.iter().zip(panel) {
        let pairs = &words.0[vector * S::F32_LANES..][..S::F32_LANES];
        let mut weights = [simd.splat_f32s(0.0); 2];
        let (low, high) = cast_slice_mut::<_, u32>(&mut weights).split_at_mut(S::F32_LANES);
        for ((low, high), pair) in low.iter_mut().zip(high).zip(pairs) {
            (*low, *high) = (pair << 16, pair & HIGH_HALF);
        }
        for row in 0..ROWS {
            let value = simd.splat_f32s(column[row]);
            sums[row][0] = simd.mul_add_e_f32s(value, weights[0], sums[row][0]);
            sums[row][1] = simd.mul_add_e_f32s(value, weights[1], sums[row][1]);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::{plain_product, scattered};

    #[test]
    fn every_shape_and_width_of_vector_gives_the_plain_product() {
        for (count, inputs, outputs) in [(1, 1, 1), (3, 7, 33), (23, 40, 64), (19, 5, 100)] {
            let rounded = |weight: f32| f32::from_bits(weight.to_bits() & HIGH_HALF);
            let weights: Vec<_> = scattered(inputs * outputs, 0.3).into_iter().map(rounded).collect();
            let (matrix, rows) = (Matrix::new(&weights, inputs), scattered(count * inputs, 0.7));
            let padded = Product { rows: &rows, panels: &matrix.panels, inputs }.with_simd(pulp::Scalar::new());
            let scalar = padded.chunks(padded.len() / count).flat_map(|row| &row[..outputs]).copied().collect();
            for found in [matrix.multiply(&rows), scalar] {
                let expected = plain_product(&rows, &weights, inputs);
                assert_eq!(found.len(), expected.len());
                assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4));
            }
        }
    }
}
