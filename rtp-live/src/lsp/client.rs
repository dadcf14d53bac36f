//! What the threads of the language server send each other, and the way to the editor.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crossbeam_channel::Sender;
use lsp_server::{Message, Notification, Request, RequestId, Response};
use lsp_types::notification::ShowMessage;
use lsp_types::{MessageType, ShowMessageParams, Uri};
use rtp_core::Cancel;
use rtp_engine::Failure;

use crate::saves::Save;

pub(super) const RUN_TESTS: &str = "rtp.runTests";
pub(super) const RANKING: &str = "rtp/ranking";

/// Work for the thread that owns the workspace.
pub(super) enum Job {
    Request(Request, Cancel),
    /// A document's whole text, or none once it is closed.
    Edited(Uri, Option<String>),
    Saved(Save),
    /// News of a run, with the token that says whether a later one has replaced it.
    Run(Cancel, RunNews),
    Stop,
}

pub(super) enum RunNews {
    Failed(Failure),
    Say(MessageType, String),
}

/// The way to the editor. Sending fails only once that is gone, which the reading thread sees too.
#[derive(Clone)]
pub(super) struct Client {
    messages: Sender<Message>,
    requests_sent: Arc<AtomicI32>,
}

impl Client {
    pub fn new(messages: Sender<Message>) -> Self {
        Self { messages, requests_sent: Arc::default() }
    }

    pub fn respond(&self, response: Response) {
        let _ = self.messages.send(response.into());
    }

    pub fn notify<N: lsp_types::notification::Notification>(&self, params: N::Params) {
        let _ = self.messages.send(Notification::new(N::METHOD.to_owned(), params).into());
    }

    /// Sends a request whose answer says nothing.
    pub fn ask(&self, method: &str) {
        let _ = self.messages.send(
            Request::new(self.requests_sent.fetch_add(1, Ordering::Relaxed).into(), method.to_owned(), ()).into(),
        );
    }

    pub fn show(&self, typ: MessageType, message: impl std::fmt::Display) {
        self.notify::<ShowMessage>(ShowMessageParams { typ, message: format!("rtp: {message}") });
    }
}

/// The requests that have no answer yet. Whoever takes one out answers it.
#[derive(Clone, Default)]
pub(super) struct Pending(Arc<Mutex<HashMap<RequestId, Cancel>>>);

impl Pending {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Cancel>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, id: &RequestId) -> bool {
        self.lock().remove(id).inspect(Cancel::cancel).is_some()
    }
}
