//! One layer's keys and values for the tokens that a decoder has read.

use burn::tensor::Tensor;
use rtp_core::Result;

use crate::cpu::attention::Seen;
use crate::{Engine, KeyValues};

/// A key-value cache. It stays on its device, and on the CPU it grows in place.
#[derive(Default)]
pub struct LayerPast {
    length: usize,
    keys: Vec<f32>,
    values: Vec<f32>,
    on_gpu: Option<KeyValues>,
}

impl LayerPast {
    /// Adds a row for each new token.
    pub fn append(&mut self, engine: &Engine, new: KeyValues) -> Result<()> {
        self.length += new.keys.dims()[0];
        if engine.is_cpu() {
            engine.on_host(new.keys, |keys| self.keys.extend_from_slice(keys))?;
            return engine.on_host(new.values, |values| self.values.extend_from_slice(values));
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
        let floats = self.keys.len() / self.length * length;
        self.keys.truncate(floats);
        self.values.truncate(floats);
        let first = |rows: Tensor<2>| rows.narrow(0, 0, length);
        let kept = self.on_gpu.take().filter(|_| length > 0);
        self.on_gpu = kept.map(|all| KeyValues { keys: first(all.keys), values: first(all.values) });
        self.length = length;
    }

    pub(crate) fn on_cpu(&self) -> Seen<'_> {
        Seen { keys: &self.keys, values: &self.values }
    }

    pub(crate) fn on_gpu(&self) -> Option<&KeyValues> {
        self.on_gpu.as_ref()
    }
}
