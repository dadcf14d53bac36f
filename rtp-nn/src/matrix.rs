//! A layer's weights, in the form that suits the device and the checkpoint.

use burn::tensor::{DType, Tensor, TensorData};
use rtp_core::Result;

use crate::Engine;
use crate::cpu::{bf16, int8};

/// The largest 16-bit float.
const MAX_F16: f32 = 65504.0;

/// Whatever the weights are kept in, inputs and sums have 32 bits, except with 8-bit weights.
pub(crate) enum Matrix {
    /// `[inputs, outputs]` on the device, in 32 or 16 bits.
    Floats(Box<Tensor<2>>),
    Bf16(bf16::Matrix),
    Int8(int8::Matrix),
}

impl Matrix {
    /// `weights` is `[outputs, inputs]`, and its checkpoint has it as `stored`.
    pub fn new(engine: &Engine, weights: &[f32], inputs: usize, stored: DType) -> Result<Self> {
        let keeps_half = engine.keeps_half(stored);
        if engine.is_int8() {
            return Ok(Self::Int8(int8::Matrix::new(weights, inputs)));
        }
        if keeps_half && engine.is_cpu() {
            return Ok(Self::Bf16(bf16::Matrix::new(weights, inputs)));
        }
        let (turned, shape) = (transposed(weights, inputs), [inputs, weights.len() / inputs]);
        if keeps_half && weights.iter().all(|weight| weight.abs() <= MAX_F16) {
            engine.check_size(weights.len())?;
            let halves = TensorData::new(turned, shape).convert_dtype(DType::F16);
            return Ok(Self::Floats(Box::new(Tensor::from_data(halves, (engine.device(), DType::F16)))));
        }
        Ok(Self::Floats(Box::new(engine.tensor(turned, shape)?)))
    }

    /// The outputs for each row of inputs.
    pub fn multiply(&self, engine: &Engine, rows: Tensor<2>) -> Result<Tensor<2>> {
        let count = rows.dims()[0];
        let product = match self {
            Self::Floats(weights) => return Ok(rows.matmul(Tensor::clone(weights).cast(DType::F32))),
            Self::Bf16(weights) => engine.on_host(rows, |rows| weights.multiply(rows))?,
            Self::Int8(weights) => engine.on_host(rows, |rows| weights.multiply(rows))??,
        };
        let outputs = product.len() / count;
        engine.tensor(product, [count, outputs])
    }
}

/// Turns a checkpoint's `[outputs, inputs]` to `[inputs, outputs]`, which multiplies faster.
fn transposed(matrix: &[f32], inputs: usize) -> Vec<f32> {
    const TILE: usize = 16;
    let outputs = matrix.len() / inputs;
    let mut turned = vec![0.0; matrix.len()];
    for (tile, rows) in matrix.chunks(TILE * inputs).enumerate() {
        for (input, target) in turned.chunks_exact_mut(outputs).enumerate() {
            target[tile * TILE..].iter_mut().zip(rows.chunks_exact(inputs)).for_each(|(slot, row)| *slot = row[input]);
        }
    }
    turned
}

/// The checks against transformers would pass just as well if every checkpoint were widened.
#[cfg(test)]
mod tests {
    use rtp_core::Device;

    use super::*;

    fn kept_as(device: Device, weight: f32, stored: DType) -> DType {
        match Matrix::new(&Engine::new(device).unwrap(), &[weight; 4], 2, stored).unwrap() {
            Matrix::Floats(tensor) => tensor.dtype(),
            Matrix::Bf16(_) => DType::BF16,
            Matrix::Int8(_) => DType::I8,
        }
    }

    #[test]
    fn the_cpu_keeps_bfloat16() {
        let kept = [DType::BF16, DType::F16, DType::F32].map(|stored| kept_as(Device::Cpu, 1.0, stored));
        assert_eq!(kept, [DType::BF16, DType::F32, DType::F32]);
    }

    /// It needs a GPU that has 16-bit floats, as software Vulkan does.
    #[cfg(feature = "wgpu")]
    #[test]
    fn a_gpu_keeps_16_bits_where_the_weights_fit() {
        let kept = [DType::BF16, DType::F16, DType::F32].map(|stored| kept_as(Device::Gpu, 1.0, stored));
        assert_eq!(kept, [DType::F16, DType::F16, DType::F32]);
        assert_eq!(kept_as(Device::Gpu, 1e6, DType::BF16), DType::F32);
    }
}
