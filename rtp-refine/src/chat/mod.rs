//! What refining asks of a model: the [`Chat`] trait, and [`Endpoint`], which implements it over HTTP.

mod cache;
mod endpoint;
mod reply;

pub use cache::cached_answer;
pub use endpoint::Endpoint;

/// A model that answers a conversation.
pub trait Chat {
    /// The text of the answer. It is never trusted, so a refusal or nonsense may be returned as it is.
    fn answer(&self, request: &Request) -> Result<String, ChatError>;
}

/// Why there is no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChatError {
    /// This request failed, and another may not. Its edits fall back.
    #[error("{0}")]
    Unanswered(String),
    /// No request will work, as with a wrong key. Refining stops.
    #[error("{0}")]
    Unusable(String),
}

/// Who says a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// The standing instructions.
    System,
    /// The one who asks.
    User,
    /// The model. The recorded examples are put in its mouth.
    Assistant,
}

impl Role {
    /// `system`, `user` or `assistant`.
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

/// A conversation to be answered.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub(crate) messages: Vec<(Role, String)>,
    pub(crate) schema: Option<String>,
    pub(crate) seed: u64,
    pub(crate) wants_name: bool,
}

impl Request {
    /// One message of the user's, to be answered freely.
    pub fn asking(question: String) -> Self {
        Self { messages: vec![(Role::User, question)], schema: None, seed: 0, wants_name: false }
    }

    /// The messages in order. The last is the user's.
    pub fn messages(&self) -> impl Iterator<Item = (Role, &str)> {
        self.messages.iter().map(|(role, text)| (*role, text.as_str()))
    }

    /// The JSON Schema of the answer, if JSON is wanted. The messages say the same in words.
    pub fn schema(&self) -> Option<&str> {
        self.schema.as_deref()
    }

    /// Whether the answer is only a name, so that a model which goes on and on can be stopped early.
    pub fn wants_name(&self) -> bool {
        self.wants_name
    }

    /// The seed for sampling, which is another when a request is tried again.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}
