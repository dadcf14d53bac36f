//! A transformer with its tokenizer: framing, windows and pooling.

use rayon::prelude::*;
use rtp_core::{Cancel, Result};
use rtp_nn::{Engine, ModelFiles, Tokenizer, Weights};
use serde::Deserialize;

use crate::network::{Config, Network};

/// UniXcoder has more positions, but was trained on this many.
const MAX_WINDOW: usize = 512;
/// Text past this many windows is not read.
const MAX_WINDOWS: usize = 8;

/// What sentence-transformers keeps beside a model.
#[derive(Deserialize)]
struct Window {
    max_seq_length: Option<usize>,
}

#[derive(Deserialize)]
struct Pooling {
    #[serde(default)]
    pooling_mode_cls_token: bool,
}

pub(crate) struct Transformer {
    pub network: Network,
    pub tokenizer: Tokenizer,
    opening: Vec<u32>,
    closing: u32,
    /// How many tokens of text fit between those.
    window: usize,
    pub pools_first: bool,
}

impl Transformer {
    pub fn load(files: &mut ModelFiles<'_>, engine: &Engine) -> Result<Self> {
        let config = Config::read(files)?;
        let trained =
            files.optional_json::<Window>("sentence_bert_config.json")?.and_then(|window| window.max_seq_length);
        let pooling = files.optional_json::<Pooling>("1_Pooling/config.json")?;
        let tokenizer = Tokenizer::load(files, config.vocab_size)?;
        let marks = |first, last| tokenizer.id(first).zip(tokenizer.id(last));
        let (first, closing) = (marks("<s>", "</s>").or(marks("[CLS]", "[SEP]"))).ok_or_else(|| {
            files.unsupported("has neither `<s>` and `</s>` nor `[CLS]` and `[SEP]` among its tokens")
        })?;
        // UniXcoder is told which of its three modes is meant.
        let opening = tokenizer.id("<encoder-only>").map_or(vec![first], |mode| vec![first, mode, closing]);
        let window =
            config.positions().min(trained.unwrap_or(MAX_WINDOW)).min(MAX_WINDOW).saturating_sub(opening.len() + 1);
        if window == 0 {
            return Err(files.unsupported("has no room for text in its window"));
        }
        let weights = Weights::open(files, engine)?;
        let network = engine.guard(|| Network::load(&config, &weights))?;
        let pools_first = pooling.is_some_and(|pooling| pooling.pooling_mode_cls_token);
        Ok(Self { network, tokenizer, opening, closing, window, pools_first })
    }

    /// At least one, each with its framing.
    pub fn windows(&self, text: &str) -> Result<Vec<Vec<u32>>> {
        let tokens = self.tokenizer.encode(text, self.window * MAX_WINDOWS)?;
        let framed = |part: &[u32]| [&self.opening, part, &[self.closing]].concat();
        Ok(if tokens.is_empty() { vec![framed(&[])] } else { tokens.chunks(self.window).map(framed).collect() })
    }

    pub fn embed(&self, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let windows: Vec<_> = texts.par_iter().map(|text| self.windows(text)).collect::<Result<_>>()?;
        let (owners, sequences): (Vec<_>, Vec<_>) = (0..)
            .zip(windows)
            .flat_map(|(text, windows)| windows.into_iter().map(move |window| (text, window)))
            .unzip();
        let width = self.network.width;
        let sums = self.network.engine.run(&self.network.plan(&sequences), cancel, |batch| {
            let output = self.network.forward(batch, &sequences, usize::MAX)?;
            let sums = batch.members().map(|(sequence, rows)| {
                let count = if self.pools_first { 1 } else { rows.len() };
                let mut sum = vec![0.0; width];
                output.chunks_exact(width).skip(rows.start).take(count).for_each(|row| add(&mut sum, row));
                (sequence, sum, count)
            });
            Ok(sums.collect::<Vec<_>>())
        })?;
        let mut totals = vec![(vec![0.0; width], 0); texts.len()];
        for (sequence, sum, count) in sums.into_iter().flatten() {
            let text: usize = owners[sequence];
            add(&mut totals[text].0, &sum);
            totals[text].1 += count;
        }
        Ok(totals.into_iter().map(|(sum, count)| sum.into_iter().map(|value| value / count as f32).collect()).collect())
    }
}

pub(crate) fn add(total: &mut [f32], vector: &[f32]) {
    total.iter_mut().zip(vector).for_each(|(total, value)| *total += value);
}
