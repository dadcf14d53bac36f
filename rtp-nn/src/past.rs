//! One layer's keys and values for the tokens that a decoder has read.

use burn::tensor::Tensor;
use rtp_core::Result;

use crate::cpu::attention::Seen;
use crate::{Engine, Heads};

/// One layer's keys and values, a row for each token.
#[derive(Clone)]
pub struct KeyValues {
    /// The keys.
    pub keys: Tensor<2>,
    /// The values.
    pub values: Tensor<2>,
}

/// A key-value cache. It stays on its device, and on the CPU it grows in place.
#[derive(Default)]
pub struct LayerPast {
    length: usize,
    /// Each head's keys and values lie together, since a long past is read faster in order.
    on_cpu: Vec<[Vec<f32>; 2]>,
    on_gpu: Option<KeyValues>,
}

impl LayerPast {
    /// Adds a row for each new token.
    pub fn append(&mut self, engine: &Engine, heads: Heads, new: KeyValues) -> Result<()> {
        self.length += new.keys.dims()[0];
        if engine.is_cpu() {
            self.on_cpu.resize_with(heads.key_value, Default::default);
            return [new.keys, new.values].into_iter().enumerate().try_for_each(|(kind, rows)| {
                engine.on_host(rows, |rows| {
                    for (at, part) in rows.chunks_exact(heads.width).enumerate() {
                        self.on_cpu[at % heads.key_value][kind].extend_from_slice(part);
                    }
                })
            });
        }
        self.on_gpu = Some(match self.on_gpu.take() {
            None => new,
            Some(old) => KeyValues {
                keys: Tensor::cat(vec![old.keys, new.keys], 0),
                values: Tensor::cat(vec![old.values, new.values], 0),
            },
        });
        Ok(())
    }

    /// Forgets all but the first `length` tokens.
    pub fn truncate(&mut self, length: usize) {
        if length >= self.length {
            return;
        }
        self.on_cpu.iter_mut().flatten().for_each(|floats| floats.truncate(floats.len() / self.length * length));
        let first = |rows: Tensor<2>| rows.narrow(0, 0, length);
        let kept = self.on_gpu.take().filter(|_| length > 0);
        self.on_gpu = kept.map(|all| KeyValues { keys: first(all.keys), values: first(all.values) });
        self.length = length;
    }

    pub(crate) fn on_cpu(&self, heads: Heads, head: usize) -> Seen<'_> {
        self.on_cpu.get(head).map_or(Seen::NOTHING, |[keys, values]| Seen { keys, values, stride: heads.width })
    }

    pub(crate) fn on_gpu(&self) -> Option<&KeyValues> {
        self.on_gpu.as_ref()
    }
}
