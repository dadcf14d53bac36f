//! Attention over a [`Batch`], with grouped key-value heads and a shared past.

use burn::tensor::{Tensor, activation};
use rayon::prelude::*;
use rtp_core::Result;

use crate::batch::Block;
use crate::cpu::attention::{Gather, Seen};
use crate::{Batch, Engine, Heads, KeyValues, LayerPast};

/// What a token sees.
#[derive(Clone, Copy)]
pub enum Sight<'a> {
    /// Its whole sequence.
    Whole,
    /// The tokens up to itself, after a past that every sequence shares.
    Causal(&'a LayerPast),
}

impl Heads {
    /// What each row of `queries` gathers.
    pub fn attend(
        &self,
        engine: &Engine,
        batch: &Batch,
        queries: Tensor<2>,
        own: KeyValues,
        sight: Sight<'_>,
    ) -> Result<Tensor<2>> {
        if engine.is_cpu() {
            let with_queries =
                |own: [&[f32]; 2]| engine.on_host(queries, |all| self.attend_on_cpu(batch, all, own, sight));
            let with_values = |keys: &[f32]| engine.on_host(own.values, |values| with_queries([keys, values]));
            return engine.tensor(engine.on_host(own.keys, with_values)???, [batch.rows(), self.query * self.width]);
        }
        let blocks = batch.blocks().iter().map(|block| self.attend_block(engine, block, &queries, &own, sight));
        Ok(Tensor::cat(blocks.collect::<Result<_>>()?, 0))
    }

    fn attend_on_cpu(&self, batch: &Batch, queries: &[f32], own: [&[f32]; 2], sight: Sight<'_>) -> Vec<f32> {
        let (query_row, key_row) = (self.query * self.width, self.key_value * self.width);
        let mut gathered = Vec::with_capacity(queries.len());
        for (_, rows) in batch.members() {
            let queries = &queries[rows.start * query_row..rows.end * query_row];
            let own = own.map(|floats| &floats[rows.start * key_row..rows.end * key_row]);
            let gather = |head| {
                let (past, is_causal) = match sight {
                    Sight::Whole => (Seen::NOTHING, false),
                    Sight::Causal(past) => (past.on_cpu(*self, head), true),
                };
                let seen = [past, Seen::in_rows(*self, head, own)];
                pulp::Arch::new().dispatch(Gather { heads: *self, head, queries, seen, is_causal })
            };
            let by_head: Vec<_> = (0..self.key_value).into_par_iter().map(gather).collect();
            let part = query_row / self.key_value;
            for token in 0..rows.len() {
                by_head.iter().for_each(|head| gathered.extend_from_slice(&head[token * part..][..part]));
            }
        }
        gathered
    }

    fn attend_block(
        &self,
        engine: &Engine,
        block: &Block,
        queries: &Tensor<2>,
        own: &KeyValues,
        sight: Sight<'_>,
    ) -> Result<Tensor<2>> {
        let (count, stride) = (block.lengths.len(), block.stride);
        let split = |rows: &Tensor<2>, heads: usize| {
            rows.clone()
                .narrow(0, block.start, count * stride)
                .reshape([count, stride, heads, self.width])
                .swap_dims(1, 2)
        };
        let (mut keys, mut values) = (split(&own.keys, self.key_value), split(&own.values, self.key_value));
        if let Sight::Causal(past) = sight
            && let Some(past) = past.on_gpu()
        {
            let shared = |rows: &Tensor<2>| {
                let length = rows.dims()[0];
                let heads = rows.clone().reshape([1, length, self.key_value, self.width]).swap_dims(1, 2);
                heads.expand([count, self.key_value, length, self.width])
            };
            keys = Tensor::cat(vec![shared(&past.keys), keys], 2);
            values = Tensor::cat(vec![shared(&past.values), values], 2);
        }
        // The query heads that share a key-value head are stacked as one long sequence, so that nothing is repeated.
        let group = self.query / self.key_value;
        let mut queries = split(queries, self.query);
        if group > 1 {
            queries = queries.reshape([count, self.key_value, group * stride, self.width]);
        }
        let shares = self.shares(engine, block, queries.matmul(keys.swap_dims(2, 3)), sight)?;
        let gathered = shares.matmul(values).reshape([count, self.query, stride, self.width]);
        Ok(gathered.swap_dims(1, 2).reshape([count * stride, self.query * self.width]))
    }

    /// The softmax of each query's scores over the keys that it sees.
    fn shares(&self, engine: &Engine, block: &Block, scores: Tensor<4>, sight: Sight<'_>) -> Result<Tensor<4>> {
        let [count, _, rows, keys] = scores.dims();
        let scale = (self.width as f32).sqrt().recip();
        // Padding comes last, so a causal token never sees any.
        let visible = |sequence: usize, row: usize| match sight {
            Sight::Whole => block.lengths[sequence],
            Sight::Causal(_) => keys - block.stride + row % block.stride + 1,
        };
        let limits = (0..count * rows).map(|at| visible(at / rows, at % rows) as f32).collect();
        let limits = engine.tensor(limits, [count, 1, rows, 1])?;
        let columns = engine.tensor((1..=keys).map(|column| column as f32).collect(), [1, 1, 1, keys])?;
        let hidden = (limits - columns).clamp_max(0.0) * 1e9;
        Ok(activation::softmax(scores * scale + hidden, 3))
    }
}
