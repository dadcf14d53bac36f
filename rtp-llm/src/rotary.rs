//! Rotary position encoding, in the half-split form of Hugging Face checkpoints.

use std::f32::consts::TAU;

use rtp_core::Result;
use rtp_nn::{Engine, Tensor};
use serde::Deserialize;

/// Older configurations have these at the top and in `rope_scaling`, and newer ones in `rope_parameters`.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Settings {
    rope_theta: Option<f32>,
    partial_rotary_factor: Option<f32>,
    rope_type: Option<String>,
    #[serde(rename = "type")]
    old_type: Option<String>,
    factor: Option<f32>,
    low_freq_factor: Option<f32>,
    high_freq_factor: Option<f32>,
    original_max_position_embeddings: Option<f32>,
}

/// How fast each pair of a head's dimensions turns. The dimensions past those stay as they are.
pub(crate) struct Rotary(Vec<f32>);

/// The cosines and sines for the rows of one batch.
pub(crate) enum Angles {
    /// For each row and pair, the sine and the cosine.
    Cpu {
        waves: Vec<(f32, f32)>,
        pairs: usize,
    },
    Gpu {
        cosines: Box<Tensor<3>>,
        sines: Box<Tensor<3>>,
    },
}

impl Rotary {
    /// `share` is the part of a head that turns unless the settings say otherwise. The error says what is unsupported.
    pub fn new(top: &Settings, nested: &Settings, head_width: usize, share: f32) -> Result<Self, String> {
        let theta = nested.rope_theta.or(top.rope_theta).unwrap_or(10_000.0);
        let turning =
            (head_width as f32 * nested.partial_rotary_factor.or(top.partial_rotary_factor).unwrap_or(share)) as usize;
        if !(2..=head_width).contains(&turning) || !turning.is_multiple_of(2) || theta <= 0.0 {
            return Err(format!("turns {turning} of a head's {head_width} dimensions with the base {theta}"));
        }
        let plain = (0..turning / 2).map(|pair| theta.powf((2 * pair) as f32 / turning as f32).recip());
        let factor = nested.factor.unwrap_or(1.0);
        Ok(Self(match nested.rope_type.as_deref().or(nested.old_type.as_deref()).unwrap_or("default") {
            "default" => plain.collect(),
            "linear" => plain.map(|rate| rate / factor).collect(),
            // Slow pairs are slowed by the factor, fast ones not at all, and those between in proportion.
            "llama3" => {
                let (low, high) = (nested.low_freq_factor.unwrap_or(1.0), nested.high_freq_factor.unwrap_or(4.0));
                let trained = nested.original_max_position_embeddings.unwrap_or(8192.0);
                let kept = |rate: f32| ((trained * rate / TAU - low) / (high - low)).clamp(0.0, 1.0);
                plain.map(|rate| rate * (kept(rate) + (1.0 - kept(rate)) / factor)).collect()
            }
            other => return Err(format!("scales its positions by `{other}`, which is not implemented")),
        }))
    }

    pub fn angles(&self, engine: &Engine, positions: &[usize]) -> Result<Angles> {
        let rates =
            |position: &usize| self.0.iter().map(|rate| (*position as f32 * rate).sin_cos()).collect::<Vec<_>>();
        let (waves, pairs): (Vec<_>, _) = (positions.iter().flat_map(rates).collect(), self.0.len());
        if engine.is_cpu() {
            return Ok(Angles::Cpu { waves, pairs });
        }
        let (sines, cosines) = waves.into_iter().unzip();
        let table = |values| engine.tensor(values, [positions.len(), 1, pairs]).map(Box::new);
        Ok(Angles::Gpu { cosines: table(cosines)?, sines: table(sines)? })
    }
}

impl Angles {
    /// Turns each head of each row.
    pub fn turn(&self, engine: &Engine, rows: Tensor<2>, head_width: usize) -> Result<Tensor<2>> {
        let [count, width] = rows.dims();
        let (cosines, sines) = match self {
            Self::Gpu { cosines, sines } => (Tensor::clone(cosines), Tensor::clone(sines)),
            Self::Cpu { waves, pairs } => {
                return engine.in_place(rows, |rows| {
                    for (row, waves) in rows.chunks_exact_mut(width).zip(waves.chunks_exact(*pairs)) {
                        row.chunks_exact_mut(head_width).for_each(|head| turn_head(head, waves));
                    }
                });
            }
        };
        let pairs = cosines.dims()[2];
        let heads = rows.reshape([count, width / head_width, head_width]);
        let (first, second) = (heads.clone().narrow(2, 0, pairs), heads.clone().narrow(2, pairs, pairs));
        let mut parts =
            vec![first.clone() * cosines.clone() - second.clone() * sines.clone(), second * cosines + first * sines];
        if 2 * pairs < head_width {
            parts.push(heads.narrow(2, 2 * pairs, head_width - 2 * pairs));
        }
        Ok(Tensor::cat(parts, 2).reshape([count, width]))
    }
}

fn turn_head(head: &mut [f32], waves: &[(f32, f32)]) {
    let (firsts, seconds) = head.split_at_mut(waves.len());
    for ((first, second), (sine, cosine)) in firsts.iter_mut().zip(seconds).zip(waves) {
        (*first, *second) = (*first * cosine - *second * sine, *second * cosine + *first * sine);
    }
}
