//! A static model: one vector for each token, and no layers.

use std::num::NonZeroU16;

use rayon::prelude::*;
use rtp_core::{Device, Result};
use rtp_nn::{Engine, ModelFiles, Table, Tokenizer, Weights};
use serde::{Deserialize, Serialize};

/// Folders that users trained have this name, so another way of pooling needs another.
pub(crate) const MODEL_TYPE: &str = "rtp-static";
pub(crate) const TABLE: &str = "embeddings";
const MAX_TOKENS: usize = 2048;

#[derive(Deserialize, Serialize)]
pub(crate) struct Config {
    pub model_type: String,
    pub vocab_size: usize,
    pub hidden_size: NonZeroU16,
}

pub(crate) struct TokenVectors {
    tokenizer: Tokenizer,
    table: Table,
    width: usize,
}

impl TokenVectors {
    pub fn load(files: &mut ModelFiles<'_>) -> Result<Self> {
        let config: Config = files.config(&[MODEL_TYPE])?;
        let (tokenizer, width) = (Tokenizer::load_json(files, config.vocab_size)?, config.hidden_size.get().into());
        let weights = Weights::open(files, &Engine::new(Device::Cpu)?)?;
        Ok(Self { tokenizer, table: Table::load(&weights, TABLE, config.vocab_size, width)?, width })
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let embed = |text: &&str| {
            let mut sum = vec![0.0; self.width];
            for (token, weight) in bag_of_tokens(&self.tokenizer, text)? {
                sum.iter_mut().zip(self.table.row(token)).for_each(|(sum, value)| *sum += weight * value);
            }
            Ok(sum)
        };
        texts.par_iter().map(embed).collect()
    }
}

/// The distinct tokens of a text, each with the square root of its count, so that a repeated name does not drown the rest.
pub(crate) fn bag_of_tokens(tokenizer: &Tokenizer, text: &str) -> Result<Vec<(usize, f32)>> {
    let mut tokens = tokenizer.encode(&split_camel_case(text), MAX_TOKENS)?;
    tokens.sort_unstable();
    Ok(tokens.chunk_by(u32::eq).map(|same| (same[0] as usize, (same.len() as f32).sqrt())).collect())
}

/// A tokenizer that was made for prose would cut `maxRetries` otherwise than `max_retries`.
fn split_camel_case(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_ascii_uppercase()
            && spaced.ends_with(|last: char| last.is_ascii_lowercase() || last.is_ascii_digit())
        {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced
}

#[test]
fn names_are_split_where_their_case_turns() {
    assert_eq!(split_camel_case("maxRetries HTTPError sha1Sum é"), "max Retries HTTPError sha1 Sum é");
}
