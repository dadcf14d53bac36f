//! The encoder of BERT and RoBERTa, which differ only in where their positions start.

use std::num::NonZeroU16;

use rayon::prelude::*;
use rtp_core::Result;
use rtp_nn::{Batch, Engine, Heads, KeyValues, Linear, ModelFiles, Norm, Sight, Table, Tensor, Weights};
use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    pub vocab_size: usize,
    pub hidden_size: NonZeroU16,
    intermediate_size: NonZeroU16,
    pub num_hidden_layers: NonZeroU16,
    pub num_attention_heads: NonZeroU16,
    max_position_embeddings: usize,
    type_vocab_size: NonZeroU16,
    layer_norm_eps: Option<f64>,
    pad_token_id: Option<u32>,
    hidden_act: Option<String>,
    position_embedding_type: Option<String>,
}

impl Config {
    pub fn read(files: &mut ModelFiles<'_>) -> Result<Self> {
        let config: Self = files.config(&["bert", "roberta", "xlm-roberta"])?;
        if let Some(name) = config.hidden_act.as_ref().filter(|name| *name != "gelu") {
            return Err(files.unsupported(format!("has the activation `{name}`, and only `gelu` is implemented")));
        }
        if let Some(kind) = config.position_embedding_type.as_ref().filter(|kind| *kind != "absolute") {
            return Err(files.unsupported(format!("has `{kind}` positions, and only `absolute` ones are implemented")));
        }
        if !config.hidden_size.get().is_multiple_of(config.num_attention_heads.get()) {
            return Err(files.unsupported("has a width that its heads do not divide"));
        }
        Ok(config)
    }

    pub fn epsilon(&self) -> f64 {
        self.layer_norm_eps.unwrap_or(1e-12)
    }

    fn first_position(&self) -> usize {
        if self.model_type == "bert" { 0 } else { self.pad_token_id.unwrap_or(1) as usize + 1 }
    }

    /// The most tokens that it can take.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    attention_norm: Norm,
    up: Linear,
    down: Linear,
    norm: Norm,
}

pub(crate) struct Network {
    pub engine: Engine,
    pub width: usize,
    inner_width: usize,
    heads: Heads,
    first_position: usize,
    words: Table,
    positions: Table,
    types: Table,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Network {
    pub fn load(config: &Config, weights: &Weights) -> Result<Self> {
        let [width, inner_width, layers, heads, types] = [
            config.hidden_size,
            config.intermediate_size,
            config.num_hidden_layers,
            config.num_attention_heads,
            config.type_vocab_size,
        ]
        .map(|size| usize::from(size.get()));
        let norm = |name: &str| Norm::layer(weights, name, width, config.epsilon());
        let table = |name: &str, rows| Table::load(weights, &format!("embeddings.{name}_embeddings"), rows, width);
        let layer = |number: usize| {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let linear = |part, inputs, outputs| Linear::load(weights, &name(part), inputs, outputs);
            Ok(Layer {
                query: linear("attention.self.query", width, width)?,
                key: linear("attention.self.key", width, width)?,
                value: linear("attention.self.value", width, width)?,
                mix: linear("attention.output.dense", width, width)?,
                attention_norm: norm(&name("attention.output.LayerNorm"))?,
                up: linear("intermediate.dense", width, inner_width)?,
                down: linear("output.dense", inner_width, width)?,
                norm: norm(&name("output.LayerNorm"))?,
            })
        };
        let (words, layers) = rayon::join(
            || table("word", config.vocab_size),
            || (0..layers).into_par_iter().map(layer).collect::<Result<_>>(),
        );
        Ok(Self {
            engine: weights.engine().clone(),
            width,
            inner_width,
            heads: Heads { query: heads, key_value: heads, width: width / heads },
            first_position: config.first_position(),
            words: words?,
            positions: table("position", config.max_position_embeddings)?,
            types: table("token_type", types)?,
            norm: norm("embeddings.LayerNorm")?,
            layers: layers?,
        })
    }

    pub fn plan(&self, sequences: &[Vec<u32>]) -> Vec<Batch> {
        Batch::plan(&self.engine, sequences.iter().map(Vec::len), |length| {
            self.inner_width.max(self.heads.query * length)
        })
    }

    /// The output after at most so many layers, a row for each of the batch's.
    pub fn forward(&self, batch: &Batch, sequences: &[Vec<u32>], layers: usize) -> Result<Vec<f32>> {
        let engine = &self.engine;
        let mut input = Vec::with_capacity(batch.rows() * self.width);
        for (token, position) in batch.fill(|sequence, position| (sequences[sequence][position], position)) {
            let (word, position) = (self.words.row(token as usize), self.positions.row(self.first_position + position));
            input.extend(
                word.iter().zip(self.types.row(0)).zip(position).map(|((word, kind), position)| word + kind + position),
            );
        }
        let mut rows: Tensor<2> = self.norm.apply(engine.tensor(input, [batch.rows(), self.width])?);
        for layer in self.layers.iter().take(layers) {
            let project = |linear: &Linear| linear.apply(engine, rows.clone());
            let own = KeyValues { keys: project(&layer.key)?, values: project(&layer.value)? };
            let gathered = self.heads.attend(engine, batch, project(&layer.query)?, own, Sight::Whole)?;
            rows = layer.attention_norm.apply(layer.mix.apply(engine, gathered)? + rows);
            rows = layer.norm.apply(layer.down.apply(engine, layer.up.gelu(engine, rows.clone())?)? + rows);
        }
        engine.read(rows)
    }
}
