//! Asks a model, keeps its answers, and gives up on one that never answers.

use std::collections::HashMap;

use crate::chat::{Chat, ChatError, Request};
use crate::job::Job;
use crate::{Error, Result};

/// UTGen's budget: this many requests for each stage of each test.
pub(super) const TRIES: usize = 3;
/// A model that has failed this many requests, and answered none, is not asked again.
const MAX_UNANSWERED: usize = 3;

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

    /// The inner error is why this request has no answer.
    pub(super) fn ask(&mut self, job: &Job<'_>, request: Request) -> Result<Result<String, String>> {
        job.options.cancel.check().map_err(|_| Error::Cancelled)?;
        let known = self.answers.get(&request).cloned();
        match known.map_or_else(|| self.chat.answer(&request), Ok) {
            Ok(answer) => {
                self.answers.insert(request, answer.clone());
                Ok(Ok(answer))
            }
            Err(ChatError::Unanswered(reason))
                if !self.answers.is_empty() || self.failures.len() + 1 < MAX_UNANSWERED =>
            {
                self.failures.push(reason.clone());
                Ok(Err(reason))
            }
            Err(error) => Err(Error::Chat(error.to_string())),
        }
    }

    /// An error if the model was asked, and never answered.
    pub fn finish(mut self) -> Result<()> {
        self.failures.pop().filter(|_| self.answers.is_empty()).map_or(Ok(()), |reason| Err(Error::Chat(reason)))
    }
}
