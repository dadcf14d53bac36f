//! The layers that have weights.

use burn::tensor::{DType, Int, Tensor, TensorData, activation, module};
use rtp_core::Result;

use crate::cpu::kernels;
use crate::matrix::Matrix;
use crate::{Engine, Weights};

/// How many of the vocabulary's logits are computed at once. A whole head is past what a GPU can bind.
const HEAD_PART: usize = 4096;

enum Bias {
    None,
    /// For the CPU's kernels.
    Host(Vec<f32>),
    Device(Box<Tensor<2>>),
}

/// A dense layer.
pub struct Linear {
    weight: Matrix,
    bias: Bias,
}

impl Linear {
    /// Loads `name.weight`, and `name.bias` if there is one.
    pub fn load(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let engine = weights.engine();
        let matrix = format!("{name}.weight");
        let weight = Matrix::new(engine, &weights.get(&matrix, &[outputs, inputs])?, inputs, weights.stored(&matrix))?;
        let bias = match weights.optional(&format!("{name}.bias"), &[outputs])? {
            None => Bias::None,
            Some(bias) if engine.is_cpu() => Bias::Host(bias),
            Some(bias) => Bias::Device(Box::new(engine.tensor(bias, [1, outputs])?)),
        };
        Ok(Self { weight, bias })
    }

    /// Applies it to each row.
    pub fn apply(&self, engine: &Engine, rows: Tensor<2>) -> Result<Tensor<2>> {
        let product = self.weight.multiply(engine, rows)?;
        match &self.bias {
            Bias::None => Ok(product),
            Bias::Host(bias) => engine.in_place(product, |rows| kernels::add_bias(rows, bias)),
            Bias::Device(bias) => Ok(product + Tensor::clone(bias)),
        }
    }

    /// Applies it, and then GELU.
    pub fn gelu(&self, engine: &Engine, rows: Tensor<2>) -> Result<Tensor<2>> {
        match &self.bias {
            Bias::Host(bias) => {
                engine.in_place(self.weight.multiply(engine, rows)?, |rows| kernels::bias_gelu(rows, bias))
            }
            _ => Ok(activation::gelu(self.apply(engine, rows)?)),
        }
    }

    /// Applies it, and then SiLU.
    pub fn silu(&self, engine: &Engine, rows: Tensor<2>) -> Result<Tensor<2>> {
        let applied = self.apply(engine, rows)?;
        if engine.is_cpu() { engine.in_place(applied, kernels::silu) } else { Ok(activation::silu(applied)) }
    }
}

/// Layer normalisation, or RMS normalisation if it has no bias.
pub struct Norm {
    gain: Tensor<1>,
    bias: Option<Tensor<1>>,
    epsilon: f64,
}

impl Norm {
    /// Loads a layer normalisation.
    pub fn layer(weights: &Weights, name: &str, width: usize, epsilon: f64) -> Result<Self> {
        let bias = weights.engine().tensor(weights.get(&format!("{name}.bias"), &[width])?, [width])?;
        Ok(Self { bias: Some(bias), ..Self::rms(weights, name, width, epsilon)? })
    }

    /// Loads an RMS normalisation.
    pub fn rms(weights: &Weights, name: &str, width: usize, epsilon: f64) -> Result<Self> {
        let gain = weights.engine().tensor(weights.get(&format!("{name}.weight"), &[width])?, [width])?;
        Ok(Self { gain, bias: None, epsilon })
    }

    /// Applies it to each row.
    pub fn apply(&self, rows: Tensor<2>) -> Tensor<2> {
        if self.bias.is_some() {
            return module::layer_norm(rows, self.gain.clone(), self.bias.clone(), self.epsilon);
        }
        let scale = ((rows.clone() * rows.clone()).mean_dim(1) + self.epsilon).sqrt().recip();
        rows * scale * self.gain.clone().unsqueeze()
    }
}

/// An embedding table. It stays on the host, since it may be past what a GPU can bind and few rows are read.
pub struct Table {
    values: Vec<f32>,
    width: usize,
    stored: DType,
}

impl Table {
    /// Loads `name.weight`.
    pub fn load(weights: &Weights, name: &str, rows: usize, width: usize) -> Result<Self> {
        let name = format!("{name}.weight");
        Ok(Self { values: weights.get(&name, &[rows, width])?, width, stored: weights.stored(&name) })
    }

    /// One row, which must exist.
    pub fn row(&self, at: usize) -> &[f32] {
        &self.values[at * self.width..][..self.width]
    }
}

/// A language model's output layer.
pub struct Head(Vec<Matrix>);

impl Head {
    /// The head whose weights are `table`.
    pub fn new(engine: &Engine, table: &Table) -> Result<Self> {
        let parts = table.values.chunks(HEAD_PART * table.width);
        parts.map(|part| Matrix::new(engine, part, table.width, table.stored)).collect::<Result<_>>().map(Self)
    }

    /// How many numbers it holds at once for one row.
    pub fn widest(&self) -> usize {
        HEAD_PART
    }

    /// For each row, the logit of every token.
    pub fn logits(&self, engine: &Engine, rows: &Tensor<2>) -> Result<Vec<f32>> {
        let parts = self.0.iter().map(|part| part.multiply(engine, rows.clone()));
        engine.read(Tensor::cat(parts.collect::<Result<_>>()?, 1))
    }

    /// The log-probability that each row gives its target.
    pub fn log_probabilities(&self, engine: &Engine, rows: &Tensor<2>, targets: &[usize]) -> Result<Vec<f32>> {
        // For each part and row: the target's logit if it is in that part, and the part's log-sum-exp.
        let mut parts = Vec::new();
        for (number, part) in self.0.iter().enumerate() {
            let logits = part.multiply(engine, rows.clone())?;
            let width = logits.dims()[1];
            let columns = targets.iter().map(|target| target.saturating_sub(number * HEAD_PART).min(width - 1));
            parts.push(if engine.is_cpu() {
                let mut pairs = Vec::with_capacity(2 * targets.len());
                engine.in_place(logits, |logits| {
                    for (row, column) in logits.chunks_exact_mut(width).zip(columns) {
                        pairs.extend([row[column], kernels::log_sum_exp(row)]);
                    }
                })?;
                engine.tensor(pairs, [targets.len(), 2])?
            } else {
                // burn 0.22 gives wrong numbers if it may fuse the product with what follows, and the head has several parts.
                engine.stop_fusing()?;
                let columns = TensorData::new(columns.map(|column| column as i32).collect(), [targets.len(), 1]);
                let picked = logits.clone().gather(1, Tensor::<2, Int>::from_data(columns, engine.device()));
                let top = logits.clone().max_dim(1);
                Tensor::cat(vec![picked, (logits - top.clone()).exp().sum_dim(1).log() + top], 1)
            });
        }
        let pairs = engine.read(Tensor::cat(parts, 1))?;
        let by_row = pairs.chunks_exact(2 * self.0.len()).zip(targets).map(|(pairs, target)| {
            let mut totals: Vec<_> = pairs.iter().skip(1).step_by(2).copied().collect();
            pairs[target / HEAD_PART * 2] - kernels::log_sum_exp(&mut totals)
        });
        Ok(by_row.collect())
    }
}
