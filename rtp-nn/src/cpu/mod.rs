//! What the CPU computes without burn, because burn is slow at it or would need the weights in 32 bits.

pub(crate) mod attention;
pub(crate) mod bf16;
pub(crate) mod int8;
pub(crate) mod kernels;

/// Numbers from -1 to 1 in no pattern that a kernel could profit from.
#[cfg(test)]
pub(crate) fn scattered(count: usize, step: f32) -> Vec<f32> {
    (0..count).map(|at| ((at * at % 1009) as f32 * step).sin()).collect()
}

/// The simple reference for a product with a checkpoint's `[outputs, inputs]`.
#[cfg(test)]
pub(crate) fn plain_product(rows: &[f32], weights: &[f32], inputs: usize) -> Vec<f32> {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    rows.chunks(inputs).flat_map(|row| weights.chunks(inputs).map(move |output| dot(row, output))).collect()
}
