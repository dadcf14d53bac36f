//! Trains a static model, which starts as a transformer's table of word vectors.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU16;

use rayon::prelude::*;
use rtp_core::{Device, Error, Result};
use rtp_nn::burn::tensor::{Int, TensorData};
use rtp_nn::{Engine, ModelFiles, Tensor, Tokenizer, Weights};

use super::optimizer::{Parameter, to_safetensors};
use super::{Example, Pace, Student};
use crate::network;
use crate::token_vectors::{self, bag_of_tokens};

/// A token that is in this share of the texts starts at half its length. It is the "smooth inverse frequency" of Arora,
/// Liang and Ma.
const COMMON: f32 = 0.05;

pub(super) struct StaticStudent {
    engine: Engine,
    tokenizer: Tokenizer,
    width: NonZeroU16,
    /// Each token's vector, of length one. Only these are trained, so that one rate suits all tokens.
    directions: Vec<f32>,
    lengths: Vec<f32>,
    /// The tokens that the examples have, in order. No gradient reaches the others.
    trained: Vec<usize>,
}

impl StaticStudent {
    pub fn new(files: &mut ModelFiles<'_>, engine: &Engine, examples: &[Example]) -> Result<Self> {
        let config = network::Config::read(files)?;
        let (tokenizer, width) = (Tokenizer::load(files, config.vocab_size)?, usize::from(config.hidden_size.get()));
        let weights = Weights::open(files, &Engine::new(Device::Cpu)?)?;
        let mut directions = weights.get("embeddings.word_embeddings.weight", &[config.vocab_size, width])?;

        let texts = examples.iter().flat_map(|example| [&example.edits, &example.noticing, &example.others]).flatten();
        let texts: BTreeSet<&str> = texts.map(|text| &**text).collect();
        let bags: Vec<_> = texts.par_iter().map(|text| bag_of_tokens(&tokenizer, text)).collect::<Result<_>>()?;
        let mut counts = BTreeMap::new();
        bags.iter().flatten().for_each(|(token, _)| *counts.entry(*token).or_insert(0.0) += 1.0);

        // What all vectors share would make every two texts alike.
        let mut sum = vec![0.0; width];
        directions.chunks_exact(width).for_each(|row| crate::transformer::add(&mut sum, row));
        let lengths = directions.chunks_exact_mut(width).enumerate().map(|(token, row)| {
            row.iter_mut().zip(&sum).for_each(|(value, sum)| *value -= sum / config.vocab_size as f32);
            let length = row.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= length);
            length * COMMON / (COMMON + counts.get(&token).map_or(0.0, |count| count / bags.len() as f32))
        });
        let (lengths, trained) = (lengths.collect(), counts.into_keys().collect());
        Ok(Self { engine: engine.clone(), tokenizer, width: config.hidden_size, directions, lengths, trained })
    }

    fn width(&self) -> usize {
        self.width.get().into()
    }
}

impl Student for StaticStudent {
    fn pace(&self) -> Pace {
        Pace { examples: 16, noticing: 8, hard_negatives: 24, random_negatives: 16, learning_rate: 1e-3 }
    }

    fn parameters(&self) -> Result<Vec<Parameter>> {
        let rows = self.trained.iter().flat_map(|token| &self.directions[token * self.width()..][..self.width()]);
        let shape = vec![self.trained.len(), self.width()];
        Ok(vec![Parameter { name: "directions".to_owned(), shape, values: rows.copied().collect() }])
    }

    fn embed(&self, parameters: &[Tensor<2>], texts: &[&str]) -> Result<Tensor<2>> {
        let bags: Vec<_> = texts.par_iter().map(|text| bag_of_tokens(&self.tokenizer, text)).collect::<Result<_>>()?;
        let tokens = Vec::from_iter(bags.iter().flatten().map(|(token, _)| *token).collect::<BTreeSet<_>>());
        let place = |token: &usize, among: &[usize]| among.partition_point(|other| other < token);
        let mut weights = vec![0.0; texts.len() * tokens.len()];
        for (text, bag) in bags.iter().enumerate() {
            for (token, weight) in bag {
                weights[text * tokens.len() + place(token, &tokens)] = weight * self.lengths[*token];
            }
        }
        let rows = tokens.iter().map(|token| place(token, &self.trained) as i32).collect();
        let rows = Tensor::<1, Int>::from_data(TensorData::new(rows, [tokens.len()]), &parameters[0].device());
        let weights = self.engine.tensor(weights, [texts.len(), tokens.len()])?.autodiff();
        Ok(weights.matmul(parameters[0].clone().select(0, rows)))
    }

    fn files(&self, trained: Vec<Parameter>) -> Result<Vec<(&'static str, Vec<u8>)>> {
        let (mut table, width, vocab_size) = (self.directions.clone(), self.width(), self.lengths.len());
        for (token, row) in self.trained.iter().zip(trained[0].values.chunks_exact(width)) {
            table[token * width..][..width].copy_from_slice(row);
        }
        for (row, length) in table.chunks_exact_mut(width).zip(&self.lengths) {
            row.iter_mut().for_each(|value| *value *= length);
        }
        let name = format!("{}.weight", token_vectors::TABLE);
        let model_type = token_vectors::MODEL_TYPE.to_owned();
        let config = token_vectors::Config { model_type, vocab_size, hidden_size: self.width };
        Ok(vec![
            (
                "model.safetensors",
                to_safetensors(vec![Parameter { name, shape: vec![vocab_size, width], values: table }])?,
            ),
            ("tokenizer.json", self.tokenizer.to_json()?.into_bytes()),
            ("config.json", serde_json::to_vec_pretty(&config).map_err(Error::other)?),
        ])
    }
}
