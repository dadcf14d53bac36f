//! A model with its tokenizer: reads a prompt once, and then tells how likely each text is to follow it.

use std::fmt;

use rtp_core::{Cancel, Device, Error, Event, Result};
use rtp_nn::{Engine, ModelFiles, Tokenizer, Weights};

use crate::network::{Network, Past, Shape};

const STABLECODE: &str = "stabilityai/stable-code-3b";
const PRESETS: [(&str, &str); 2] = [("smollm", "HuggingFaceTB/SmolLM2-135M-Instruct"), ("stablecode", STABLECODE)];
/// Part of the cache's key. Raise it when the same files come to give other numbers.
const METHOD: u32 = 1;
/// The tokens that are read of a text. A prompt gets twice as many. Every text pays for attending to all of them.
const MAX_TEXT_TOKENS: usize = 512;
/// The most tokens of a conversation with its answer.
const MAX_WINDOW: usize = 8192;

/// A causal language model of the StableLM, Llama or Qwen2 family.
pub struct Decoder {
    pub(crate) id: String,
    network: Network,
    pub(crate) tokenizer: Tokenizer,
    positions: usize,
    max_text_tokens: usize,
}

/// A prompt that has been read, but for its last token: that goes before each text, to predict the text's first.
pub(crate) struct Context {
    past: Past,
    last: u32,
}

impl Decoder {
    /// Loads `smollm`, `stablecode`, a hub's `owner/name[@revision]` or a folder, downloading what is not yet here.
    /// StableCode is not under an open-source licence.
    ///
    /// `listener` hears of downloads and of the device.
    pub fn load(model: &str, device: Device, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Self> {
        let engine = Engine::new(device)?;
        let mut files = ModelFiles::open(model, &PRESETS, listener)?;
        if files.name().starts_with(STABLECODE) {
            listener(Event::Note("StableCode is not under an open-source licence; its page on the hub has the terms"));
        }
        let shape = Shape::read(&mut files)?;
        let tokenizer = Tokenizer::load_json(&mut files, shape.vocabulary())?;
        let weights = Weights::open(&mut files, &engine)?;
        listener(Event::Note(&format!("running {} on {engine}", files.name())));
        let positions = shape.positions();
        let max_text_tokens = MAX_TEXT_TOKENS.min(positions / 3);
        let network = engine.guard(|| Network::load(shape, &weights))?;
        let id = format!("decoder {METHOD} {}", files.fingerprint()?);
        Ok(Self { id, network, tokenizer, positions, max_text_tokens })
    }

    /// For each text, the natural logarithm of each token's probability after `prompt` and the tokens before it.
    ///
    /// It reads the first 1,024 tokens of the prompt and 512 of a text, or fewer if the model has no room.
    pub fn log_probabilities(&self, prompt: &str, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        self.follow(&self.read(&self.prompt(prompt, "")?, cancel)?, texts, cancel)
    }

    /// The tokens of `body` and then `ending`. If they are too many, the end of the body goes.
    pub(crate) fn prompt(&self, body: &str, ending: &str) -> Result<Vec<u32>> {
        let opening = self.tokenizer.opening()?;
        let room = (2 * self.max_text_tokens).saturating_sub(opening.len());
        let mut tokens = self.tokenizer.encode(&format!("{body}{ending}"), room + 1)?;
        if tokens.len() > room {
            let ending =
                if ending.is_empty() { Vec::new() } else { self.tokenizer.encode(&format!("\n{ending}"), room)? };
            tokens.truncate(room - ending.len());
            tokens.extend(ending);
        }
        Ok([opening, tokens].concat())
    }

    pub(crate) fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        self.tokenizer.encode(text, self.max_text_tokens)
    }

    pub(crate) fn token_text(&self, token: u32) -> String {
        self.tokenizer.text(token)
    }

    pub(crate) fn read(&self, prompt: &[u32], cancel: &Cancel) -> Result<Context> {
        let (&last, earlier) = prompt.split_last().ok_or_else(|| Error::other("the prompt is empty"))?;
        let mut past = Past::default();
        self.extend(&mut past, earlier, cancel)?;
        Ok(Context { past, last })
    }

    /// In pieces, so that the attention scores stay within what a GPU can bind.
    fn extend(&self, past: &mut Past, tokens: &[u32], cancel: &Cancel) -> Result<()> {
        tokens.chunks(MAX_TEXT_TOKENS).try_for_each(|piece| {
            cancel.check()?;
            self.network.engine.guard(|| self.network.extend(past, piece).map(drop))
        })
    }

    /// Adds `tokens` to the past, and returns the logits after each of the last `count`.
    pub(crate) fn logits_after(
        &self,
        past: &mut Past,
        tokens: &[u32],
        count: usize,
        cancel: &Cancel,
    ) -> Result<Vec<f32>> {
        let (earlier, last) = tokens.split_at(tokens.len().saturating_sub(MAX_TEXT_TOKENS));
        self.extend(past, earlier, cancel)?;
        cancel.check()?;
        let network = &self.network;
        network.engine.guard(|| network.logits(network.extend(past, last)?.narrow(0, last.len() - count, count)))
    }

    /// How many tokens a prompt and what is written after it may have.
    pub(crate) fn window(&self) -> usize {
        self.positions.min(MAX_WINDOW)
    }

    pub(crate) fn follow(&self, context: &Context, texts: &[&str], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let sequences: Vec<_> = texts.iter().map(|text| self.tokens(text)).collect::<Result<_>>()?;
        let batches = self.network.plan(&context.past, &sequences);
        let predicted = self.network.engine.run(&batches, cancel, |batch| {
            let tokens =
                batch.fill(|text, at| at.checked_sub(1).map_or(context.last, |before| sequences[text][before]));
            self.network.predict(&context.past, batch, &tokens, &batch.fill(|text, at| sequences[text][at] as usize))
        })?;
        let mut results = vec![Vec::new(); texts.len()];
        for (batch, values) in batches.iter().zip(predicted) {
            batch.members().for_each(|(text, rows)| results[text] = values[rows].to_vec());
        }
        Ok(results)
    }
}

#[cfg(test)]
impl Decoder {
    /// A random model.
    pub(crate) fn tiny(device: Device) -> Self {
        Self::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/llama"), device, &|_| {}).unwrap()
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The scores are checked against transformers, and so through this are the logits.
#[test]
fn logits_give_the_same_probabilities_as_scoring() {
    let (decoder, cancel) = (Decoder::tiny(Device::Cpu), Cancel::new());
    let (prompt, text) = (decoder.prompt("class Cart:", "").unwrap(), decoder.tokens("def total(self)").unwrap());
    let read = [&prompt, &text[..text.len() - 1]].concat();
    let logits = decoder.logits_after(&mut Past::default(), &read, text.len(), &cancel).unwrap();
    let expected = decoder.log_probabilities("class Cart:", &["def total(self)"], &cancel).unwrap().remove(0);
    for ((row, token), expected) in logits.chunks(logits.len() / text.len()).zip(text).zip(expected) {
        let found = row[token as usize] - row.iter().map(|logit| logit.exp()).sum::<f32>().ln();
        assert!((found - expected).abs() < 1e-4);
    }
}
