//! The decoder of StableLM, Llama and Qwen2.

use std::num::{NonZeroU16, NonZeroU32};

use rayon::prelude::*;
use rtp_core::Result;
use rtp_nn::{
    Batch, Engine, Head, Heads, KeyValues, LayerPast, Linear, ModelFiles, Norm, Sight, Table, Tensor, Weights,
};
use serde::Deserialize;

use crate::rotary::{Rotary, Settings};

#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: NonZeroU32,
    hidden_size: NonZeroU16,
    intermediate_size: NonZeroU16,
    num_hidden_layers: NonZeroU16,
    num_attention_heads: NonZeroU16,
    num_key_value_heads: Option<NonZeroU16>,
    head_dim: Option<NonZeroU16>,
    max_position_embeddings: usize,
    #[serde(alias = "layer_norm_eps")]
    rms_norm_eps: Option<f64>,
    hidden_act: Option<String>,
    #[serde(default)]
    tie_word_embeddings: bool,
    #[serde(default)]
    qk_layernorm: bool,
    #[serde(default)]
    use_parallel_residual: bool,
    #[serde(default)]
    use_sliding_window: bool,
    #[serde(flatten)]
    rope: Settings,
    rope_parameters: Option<Settings>,
    rope_scaling: Option<Settings>,
}

/// A configuration that can be run.
pub(crate) struct Shape {
    config: Config,
    heads: Heads,
    rotary: Rotary,
}

impl Shape {
    pub fn read(files: &mut ModelFiles<'_>) -> Result<Self> {
        let config: Config = files.config(&["stablelm", "llama", "qwen2"])?;
        let query = config.num_attention_heads;
        let heads = Heads {
            query: query.get().into(),
            key_value: config.num_key_value_heads.unwrap_or(query).get().into(),
            width: config.head_dim.map_or(config.hidden_size.get() / query, NonZeroU16::get).into(),
        };
        let unimplemented = [
            (config.hidden_act.as_ref().is_some_and(|name| name != "silu"), "an activation other than `silu`"),
            (config.qk_layernorm, "`qk_layernorm`"),
            (config.use_parallel_residual, "`use_parallel_residual`"),
            (config.use_sliding_window, "`use_sliding_window`"),
            (!heads.query.is_multiple_of(heads.key_value), "key-value heads that do not divide its heads"),
            (config.max_position_embeddings < 64, "fewer than 64 positions"),
        ];
        if let Some((_, what)) = unimplemented.iter().find(|(is_used, _)| *is_used) {
            return Err(files.unsupported(format!("has {what}, which is not implemented")));
        }
        let nested = config.rope_parameters.clone().or(config.rope_scaling.clone()).unwrap_or_default();
        let share = if config.model_type == "stablelm" { 0.25 } else { 1.0 };
        let rotary = Rotary::new(&config.rope, &nested, heads.width, share).map_err(|what| files.unsupported(what))?;
        Ok(Self { config, heads, rotary })
    }

    pub fn vocabulary(&self) -> usize {
        self.config.vocab_size.get() as usize
    }

    pub fn positions(&self) -> usize {
        self.config.max_position_embeddings
    }
}

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    mix: Linear,
    norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// Every layer's keys and values for the tokens that were read.
#[derive(Default)]
pub(crate) struct Past {
    tokens: Vec<u32>,
    layers: Vec<LayerPast>,
}

impl Past {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// Forgets all but the first `length` tokens.
    pub fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.layers.iter_mut().for_each(|layer| layer.truncate(length));
    }
}

pub(crate) struct Network {
    pub engine: Engine,
    width: usize,
    inner_width: usize,
    heads: Heads,
    rotary: Rotary,
    words: Table,
    layers: Vec<Layer>,
    norm: Norm,
    head: Head,
}

impl Network {
    pub fn load(shape: Shape, weights: &Weights) -> Result<Self> {
        let vocabulary = shape.vocabulary();
        let Shape { config, heads, rotary } = shape;
        let [width, inner_width, layers] = [config.hidden_size, config.intermediate_size, config.num_hidden_layers]
            .map(|size| usize::from(size.get()));
        let norm = |name: &str| match config.model_type.as_str() {
            "stablelm" => Norm::layer(weights, name, width, config.rms_norm_eps.unwrap_or(1e-5)),
            _ => Norm::rms(weights, name, width, config.rms_norm_eps.unwrap_or(1e-6)),
        };
        let layer = |number: usize| {
            let name = |part: &str| format!("layers.{number}.{part}");
            let linear = |part, inputs, outputs| Linear::load(weights, &name(part), inputs, outputs);
            Ok(Layer {
                attention_norm: norm(&name("input_layernorm"))?,
                query: linear("self_attn.q_proj", width, heads.query * heads.width)?,
                key: linear("self_attn.k_proj", width, heads.key_value * heads.width)?,
                value: linear("self_attn.v_proj", width, heads.key_value * heads.width)?,
                mix: linear("self_attn.o_proj", heads.query * heads.width, width)?,
                norm: norm(&name("post_attention_layernorm"))?,
                gate: linear("mlp.gate_proj", width, inner_width)?,
                up: linear("mlp.up_proj", width, inner_width)?,
                down: linear("mlp.down_proj", inner_width, width)?,
            })
        };
        let engine = weights.engine().clone();
        let words = Table::load(weights, "embed_tokens", vocabulary, width)?;
        let head = match config.tie_word_embeddings {
            true => Head::new(&engine, &words)?,
            false => Head::new(&engine, &Table::load(weights, "lm_head", vocabulary, width)?)?,
        };
        let layers = (0..layers).into_par_iter().map(layer).collect::<Result<_>>()?;
        Ok(Self { norm: norm("norm")?, engine, width, inner_width, heads, rotary, words, layers, head })
    }

    pub fn plan(&self, past: &Past, sequences: &[Vec<u32>]) -> Vec<Batch> {
        let widest = |length: usize| {
            let keys = past.tokens.len() + length;
            let shared = keys * self.heads.key_value * self.heads.width / length;
            self.inner_width.max(self.head.widest()).max(self.heads.query * keys).max(shared)
        };
        Batch::plan(&self.engine, sequences.iter().map(Vec::len), widest)
    }

    /// Adds `tokens` to the past, and returns the last layer's row for each.
    pub fn extend(&self, past: &mut Past, tokens: &[u32]) -> Result<Tensor<2>> {
        let mut layers = Vec::new();
        let rows = self.forward(past, &Batch::whole(tokens.len()), tokens, |own| layers.push(own.clone()))?;
        past.layers.resize_with(layers.len(), LayerPast::default);
        past.layers.iter_mut().zip(layers).try_for_each(|(layer, own)| layer.append(&self.engine, self.heads, own))?;
        past.tokens.extend(tokens);
        Ok(rows)
    }

    /// For each of the last layer's rows, the logit of every token that might come next.
    pub fn logits(&self, rows: Tensor<2>) -> Result<Vec<f32>> {
        self.head.logits(&self.engine, &self.norm.apply(rows))
    }

    /// For each of the batch's rows, the log-probability that its target comes after its token.
    pub fn predict(&self, past: &Past, batch: &Batch, tokens: &[u32], targets: &[usize]) -> Result<Vec<f32>> {
        let rows = self.forward(past, batch, tokens, |_| {})?;
        self.head.log_probabilities(&self.engine, &self.norm.apply(rows), targets)
    }

    fn forward(
        &self,
        past: &Past,
        batch: &Batch,
        tokens: &[u32],
        mut keep: impl FnMut(&KeyValues),
    ) -> Result<Tensor<2>> {
        let engine = &self.engine;
        let angles = self.rotary.angles(engine, &batch.fill(|_, position| past.tokens.len() + position))?;
        let input = tokens.iter().flat_map(|token| self.words.row(*token as usize)).copied();
        let mut rows = engine.tensor(input.collect(), [tokens.len(), self.width])?;
        let no_past = LayerPast::default();
        for (number, layer) in self.layers.iter().enumerate() {
            let normed = layer.attention_norm.apply(rows.clone());
            let project = |linear: &Linear| linear.apply(engine, normed.clone());
            let turned = |linear: &Linear| angles.turn(engine, project(linear)?, self.heads.width);
            let own = KeyValues { keys: turned(&layer.key)?, values: project(&layer.value)? };
            keep(&own);
            let sight = Sight::Causal(past.layers.get(number).unwrap_or(&no_past));
            let gathered = self.heads.attend(engine, batch, turned(&layer.query)?, own, sight)?;
            rows = layer.mix.apply(engine, gathered)? + rows;
            let normed = layer.norm.apply(rows.clone());
            let gated = layer.gate.silu(engine, normed.clone())? * layer.up.apply(engine, normed)?;
            rows = layer.down.apply(engine, gated)? + rows;
        }
        Ok(rows)
    }
}
