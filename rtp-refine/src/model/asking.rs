//! Asks a model, keeps its answers, and gives up on one that never answers.

use std::collections::HashMap;

use crate::chat::{Chat, ChatError, Request};
use crate::job::Job;
use crate::{Error, Result};

/// UTGen's budget: this many requests for each stage of each test.
pub(super) const TRIES: usize = 3;
/// A model that has failed this many requests, and answered none, is not asked again.
const MAX_UNANSWERED: usize = 3;

/// What came of one request. One that fails does not stop the others.
pub(super) enum Answer {
    Given(String),
    Missing { reason: String },
}

impl Answer {
    /// What `parse` makes of the text, or why there is nothing.
    pub fn read<T>(self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
        match self {
            Self::Given(text) => parse(&text),
            Self::Missing { reason } => Err(reason),
        }
    }
}

pub(crate) struct Model<'a> {
    chat: &'a dyn Chat,
    /// A stage is done again for a test that is rejected later, with the same answers.
    answers: HashMap<Request, String>,
    failures: Vec<String>,
}

impl<'a> Model<'a> {
    pub fn new(chat: &'a dyn Chat) -> Self {
        Self { chat, answers: HashMap::new(), failures: Vec::new() }
    }

    pub(super) fn ask(&mut self, job: &Job<'_>, request: Request) -> Result<Answer> {
        job.options.cancel.check().map_err(|_| Error::Cancelled)?;
        let known = self.answers.get(&request).cloned();
        match known.map_or_else(|| self.chat.answer(&request), Ok) {
            Ok(answer) => {
                self.answers.insert(request, answer.clone());
                Ok(Answer::Given(answer))
            }
            Err(ChatError::Unanswered(reason))
                if !self.answers.is_empty() || self.failures.len() + 1 < MAX_UNANSWERED =>
            {
                self.failures.push(reason.clone());
                Ok(Answer::Missing { reason })
            }
            Err(error) => Err(Error::Chat(error.to_string())),
        }
    }

    /// An error if the model was asked, and never answered.
    pub fn finish(mut self) -> Result<()> {
        match self.failures.pop() {
            Some(reason) if self.answers.is_empty() => Err(Error::Chat(reason)),
            _ => Ok(()),
        }
    }
}
