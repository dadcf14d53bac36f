//! What a decoder is asked to write: a test for a change, or the answer in a conversation.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use rtp_core::{Cancel, Error, ModelFault, Result};
use serde_json::Value;

use crate::likelihood::REQUEST;
use crate::network::Past;
use crate::writing::{Verdict, Writing};
use crate::{Decoder, json_answer, repetition};

/// A draft is only compared, so its start is enough.
const DRAFT_TOKENS: usize = 96;
const DRAFT_START: &str = "def test_";
const BRIEF_TOKENS: usize = 32;
/// A rewrite may be as long as the last message, and this many tokens more.
const SPARE_TOKENS: usize = 64;

/// What an answer may look like.
#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    /// JSON that fits this schema, which must be an object of strings and numbers.
    Json(&'a str),
    /// Any text that is not much longer than the last message. It ends where the model only repeats itself.
    Rewrite,
    /// Any text of a few words.
    Brief,
}

/// What came of a conversation.
#[derive(Clone, Debug)]
pub enum Answer {
    /// The model's answer.
    Given(String),
    /// Why this conversation has none. Another may.
    Missing(String),
}

/// Generates with a [`Decoder`]. It keeps the keys and values of the last text, so a shared start is read once.
pub struct Writer {
    decoder: Arc<Decoder>,
    past: Mutex<Past>,
}

impl Writer {
    /// A writer that has read nothing yet.
    pub fn new(decoder: impl Into<Arc<Decoder>>) -> Self {
        Self { decoder: decoder.into(), past: Mutex::default() }
    }

    /// Names the model by its content.
    pub fn id(&self) -> &str {
        &self.decoder.id
    }

    fn writing<T>(
        &self,
        tokens: Vec<u32>,
        seed: u64,
        cancel: &Cancel,
        work: impl FnOnce(&mut Writing<'_>) -> Result<T>,
    ) -> Result<T> {
        // The lock is not held while the model runs, and a past that a failure left half extended is not put back.
        let lock = || self.past.lock().unwrap_or_else(PoisonError::into_inner);
        let mut past = std::mem::take(&mut *lock());
        let done = work(&mut Writing { decoder: &self.decoder, past: &mut past, tokens, seed, cancel })?;
        *lock() = past;
        Ok(done)
    }

    /// The start of a test for `change`, after the prompt of the scorer `llm`. The model need not follow instructions.
    pub fn draft_test(&self, change: &str, cancel: &Cancel) -> Result<String> {
        let prompt = self.decoder.prompt(change, &format!("{REQUEST}{DRAFT_START}"))?;
        let written = self.writing(prompt, 0, cancel, |writing| {
            writing.write(DRAFT_TOKENS, |text, is_end| {
                let is_unindented =
                    |at: &usize| text[at + 1..].starts_with(|next: char| !next.is_whitespace() && next != ')');
                let end = text.match_indices('\n').map(|(at, _)| at).find(is_unindented);
                end.or(is_end.then_some(text.len())).map_or(Verdict::Unfinished, Verdict::Finished)
            })
        })?;
        Ok(format!("{DRAFT_START}{written}"))
    }

    /// The answer to `messages`, each a role and its text, from a model that was tuned on ChatML.
    pub fn answer(&self, messages: &[(&str, &str)], form: Form<'_>, seed: u64, cancel: &Cancel) -> Result<Answer> {
        let (tokenizer, window) = (&self.decoder.tokenizer, self.decoder.window());
        let (open, close) = tokenizer.id("<|im_start|>").zip(tokenizer.id("<|im_end|>")).ok_or_else(|| {
            let message = "the model does not know ChatML; choose one that does, or serve it behind an endpoint";
            Error::model(ModelFault::Unsupported, message)
        })?;
        let (mut prompt, mut question) = (Vec::new(), 0);
        for (role, text) in messages {
            let said = tokenizer.encode(&format!("{role}\n{text}"), window)?;
            question = said.len();
            prompt.extend([&[open][..], &said[..], &[close], &tokenizer.encode("\n", window)?[..]].concat());
        }
        prompt.extend([&[open][..], &tokenizer.encode("assistant\n", window)?[..]].concat());
        if prompt.len() + SPARE_TOKENS > window {
            return Ok(Answer::Missing(format!("the prompt is past the model's window of {window} tokens")));
        }
        self.writing(prompt, seed, cancel, |writing| {
            let limit = match form {
                Form::Json(schema) => {
                    let schema: Value = serde_json::from_str(schema).map_err(Error::other)?;
                    return Ok(Answer::Given(json_answer::write(writing, &schema)?.to_string()));
                }
                Form::Rewrite => question + SPARE_TOKENS,
                Form::Brief => BRIEF_TOKENS,
            };
            let is_stuck = repetition::detector(messages.last().map_or("", |(_, text)| text));
            let judge = |text: &str, is_end| {
                if is_end || is_stuck(text) { Verdict::Finished(text.len()) } else { Verdict::Unfinished }
            };
            writing.write(limit, judge).map(Answer::Given)
        })
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("decoder", &self.decoder).finish_non_exhaustive()
    }
}
