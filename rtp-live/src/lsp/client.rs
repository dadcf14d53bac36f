//! The way to the editor, which every thread of the server shares.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use crossbeam_channel::Sender;
use lsp_server::{Message, Notification, Request, Response};
use lsp_types::MessageType;
use lsp_types::notification::{LogMessage, Notification as _, Progress, ShowMessage};
use lsp_types::request::{Request as _, WorkDoneProgressCreate};
use serde::Serialize;
use serde_json::{Value, json};

use super::abilities::{Abilities, VERSION};

/// Sending fails only once the editor is gone, which the reading thread sees too.
#[derive(Clone)]
pub(super) struct Client {
    pub abilities: Abilities,
    messages: Sender<Message>,
    last_number: Arc<AtomicI32>,
}

impl Client {
    pub fn new(messages: Sender<Message>, abilities: Abilities) -> Self {
        Self { abilities, messages, last_number: Arc::default() }
    }

    fn next_number(&self) -> i32 {
        self.last_number.fetch_add(1, Ordering::Relaxed)
    }

    pub fn respond(&self, response: Response) {
        let _ = self.messages.send(response.into());
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        let _ = self.messages.send(Notification::new(method.to_owned(), params).into());
    }

    /// Sends one of rtp's own notifications, if the editor takes those. `params` gives an object.
    pub fn notify_versioned(&self, method: &str, params: impl FnOnce() -> Value) {
        if self.abilities.rtp_notifications {
            let mut params = params();
            params["version"] = VERSION.into();
            self.notify(method, params);
        }
    }

    /// Sends a request whose answer says nothing.
    pub fn ask(&self, method: &str, params: impl Serialize) {
        let _ = self.messages.send(Request::new(self.next_number().into(), method.to_owned(), params).into());
    }

    pub fn show(&self, kind: MessageType, message: impl std::fmt::Display) {
        self.notify(ShowMessage::METHOD, json!({ "type": kind, "message": format!("rtp: {message}") }));
    }

    /// Shows a warning, unless the editor has a view of rtp's own with its log.
    pub fn warn(&self, message: impl std::fmt::Display) {
        let method = if self.abilities.rtp_notifications { LogMessage::METHOD } else { ShowMessage::METHOD };
        self.notify(method, json!({ "type": MessageType::WARNING, "message": format!("rtp: {message}") }));
    }

    pub fn begin_work(&self, title: &str) -> WorkDone {
        let token = self.abilities.work_done_progress.then(|| format!("rtp/{}", self.next_number()));
        if let Some(token) = &token {
            self.ask(WorkDoneProgressCreate::METHOD, json!({ "token": token }));
        }
        let work = WorkDone { client: self.clone(), token };
        work.send(json!({ "kind": "begin", "title": title, "cancellable": true }));
        work
    }
}

/// The standard report of long work, for an editor that takes it. Dropping it ends the report.
pub(super) struct WorkDone {
    client: Client,
    token: Option<String>,
}

impl WorkDone {
    pub fn report(&self, message: &str) {
        self.send(json!({ "kind": "report", "message": message }));
    }

    fn send(&self, value: Value) {
        if let Some(token) = &self.token {
            self.client.notify(Progress::METHOD, json!({ "token": token, "value": value }));
        }
    }
}

impl Drop for WorkDone {
    fn drop(&mut self) {
        self.send(json!({ "kind": "end" }));
    }
}
