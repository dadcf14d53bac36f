//! A language model in this process as the model of `rtp refine`, so that it needs no server.

use rtp_core::{Cancel, Device, Event, Result, StateDir};
use rtp_llm::{Answer, Decoder, Form, Writer};
use rtp_refine::{Chat, ChatError, Request, cached_answer};

/// A [`Chat`] that rtp's own decoder answers.
#[derive(Debug)]
pub struct LocalChat {
    writer: Writer,
    cache: StateDir,
}

impl LocalChat {
    /// Loads a model as [`Decoder::load`] does. Its answers are kept in `cache`.
    pub fn load(model: &str, device: Device, cache: StateDir, listener: &(dyn Fn(Event<'_>) + Sync)) -> Result<Self> {
        Ok(Self { writer: Writer::new(Decoder::load(model, device, listener)?), cache })
    }
}

impl Chat for LocalChat {
    fn answer(&self, request: &Request) -> Result<String, ChatError> {
        let messages: Vec<_> = request.messages().map(|(role, text)| (role.name(), text)).collect();
        let form = request.schema().map_or(if request.wants_name() { Form::Brief } else { Form::Rewrite }, Form::Json);
        let key = format!("{} {messages:?} {form:?} {}", self.writer.id(), request.seed());
        cached_answer(Some(&self.cache), &key, || {
            match self.writer.answer(&messages, form, request.seed(), &Cancel::new()) {
                Ok(Answer::Given(text)) => Ok(text),
                Ok(Answer::Missing(reason)) => Err(ChatError::Unanswered(reason)),
                Err(error) => Err(ChatError::Unusable(error.to_string())),
            }
        })
    }
}
