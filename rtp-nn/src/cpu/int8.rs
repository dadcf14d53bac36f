//! Multiplies in 8-bit integers. Each output's weights have a scale of their own, and so has each row of inputs.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;
use rtp_core::{Error, Result};

use super::kernels::{self, vectorised};

type Gemm = GemmExecutor<u8, i8, i32>;

pub(crate) struct Matrix {
    packed: PackedBMatrix<i8>,
    /// For each output, what one step of its weights is worth.
    scales: Vec<f32>,
    /// For each output, the sum of its rounded weights.
    sums: Vec<f32>,
}

impl Matrix {
    /// `weights` is `[outputs, inputs]`.
    pub fn new(weights: &[f32], inputs: usize) -> Self {
        let gemm = Gemm::new();
        // Processors without VNNI add two products in 16 bits, which larger weights would overflow.
        let steps = if gemm.may_saturate() { 63.0 } else { 127.0 };
        let (mut rounded, mut scales, mut sums) = (Vec::with_capacity(weights.len()), Vec::new(), Vec::new());
        vectorised!({
            for row in weights.chunks_exact(inputs) {
                let (lowest, highest) = kernels::bounds(row);
                let scale = (highest.max(-lowest) / steps).max(f32::MIN_POSITIVE);
                let start = rounded.len();
                rounded.extend(row.iter().map(|weight| kernels::nearest_byte(weight / scale).cast_signed()));
                sums.push(scale * rounded[start..].iter().map(|step| i32::from(*step)).sum::<i32>() as f32);
                scales.push(scale);
            }
        });
        let view = NdTensorView::from_data([scales.len(), inputs], &rounded[..]);
        Self { packed: gemm.prepack_b(view.transposed()), scales, sums }
    }

    /// The outputs for each row of inputs.
    pub fn multiply(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let (inputs, outputs) = (self.packed.rows(), self.scales.len());
        // An input is about `lowest + step * byte`.
        let (mut bytes, mut ranges) = (vec![0; rows.len()], Vec::new());
        vectorised!({
            for (row, bytes) in rows.chunks_exact(inputs).zip(bytes.chunks_exact_mut(inputs)) {
                let (lowest, highest) = kernels::bounds(row);
                let step = ((highest - lowest) / 255.0).max(f32::MIN_POSITIVE);
                let steps_in_one = step.recip();
                for (byte, value) in bytes.iter_mut().zip(row) {
                    *byte = kernels::nearest_byte((value - lowest) * steps_in_one);
                }
                ranges.push((lowest, step));
            }
        });
        let mut product = vec![0; ranges.len() * outputs];
        let left = GemmInputA::Unpacked(NdTensorView::from_data([ranges.len(), inputs], &bytes[..]));
        Gemm::new()
            .gemm(&mut product, left, GemmInputB::Packed(&self.packed), GemmOptions::default())
            .map_err(Error::other)?;
        vectorised!({
            for (row, (lowest, step)) in product.chunks_exact_mut(outputs).zip(&ranges) {
                for ((value, scale), sum) in row.iter_mut().zip(&self.scales).zip(&self.sums) {
                    *value = (*value as f32 * scale * step + lowest * sum).to_bits().cast_signed();
                }
            }
        });
        Ok(product.into_iter().map(|bits| f32::from_bits(bits.cast_unsigned())).collect())
    }
}

#[test]
fn the_product_is_near_the_plain_one() {
    use crate::cpu::{plain_product, scattered};
    for (count, inputs, outputs) in [(1, 48, 5), (9, 50, 33), (70, 1536, 64)] {
        let (mut weights, mut rows) = (scattered(inputs * outputs, 0.3), scattered(count * inputs, 0.7));
        weights[..inputs].fill(0.0);
        rows[..inputs].fill(0.5);
        let found = Matrix::new(&weights, inputs).multiply(&rows).unwrap();
        let expected = plain_product(&rows, &weights, inputs);
        assert_eq!(found.len(), expected.len());
        let limit = 0.02 * (inputs as f32).sqrt();
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < limit));
    }
}
