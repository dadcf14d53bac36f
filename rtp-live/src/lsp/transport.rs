//! Carries messages over standard input and output.
//!
//! `lsp-server` has such a transport, but it ends at the first message that it cannot parse.

use std::io::{self, BufRead, Read, Write};
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Sender, bounded, unbounded};
use lsp_server::{Connection, ErrorCode, Message, RequestId};
use lsp_types::notification::{Exit, Notification as _};
use serde::Deserialize;
use serde_json::{Value, json};

const LENGTH_HEADER: &str = "content-length:";

/// The connection, and the thread that writes, which ends once every sender is dropped.
pub(super) fn stdio() -> (Connection, JoinHandle<()>) {
    let (incoming, receiver) = bounded(0);
    // Sending never waits, so an editor that has stopped reading cannot keep the server from ending.
    let (sender, outgoing) = unbounded::<Message>();
    thread::spawn(move || read_messages(&incoming));
    let writer = thread::spawn(move || {
        for message in outgoing {
            // Writing fails only once the editor is gone, which the reading thread sees too.
            let _ = message.write(&mut io::stdout().lock());
        }
    });
    (Connection { sender, receiver }, writer)
}

/// Passes on requests and notifications, until `exit` or the end of the input.
fn read_messages(incoming: &Sender<Message>) {
    let mut input = io::stdin().lock();
    while let Some(body) = read_body(&mut input) {
        match parse(&body) {
            Ok(Some(message)) => {
                let is_exit = matches!(&message, Message::Notification(it) if it.method == Exit::METHOD);
                if incoming.send(message).is_err() || is_exit {
                    return;
                }
            }
            Ok(None) => {}
            Err(refusal) => {
                let _ = refusal.write();
            }
        }
    }
}

/// The next message's body, or `None` at the end of the input.
///
/// All up to a header with a usable length is passed over. That header may follow other text on its line,
/// as it does after a body that was longer than it said.
fn read_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length: Option<u32> = None;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line).ok()? == 0 {
            return None;
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once(LENGTH_HEADER) {
            length = number.trim().parse().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length.into()).read_to_end(&mut body).ok()?;
            return (body.len() == length as usize).then_some(body);
        }
    }
}

/// `None` for a response: it is never answered, and the server's requests need none.
fn parse(body: &[u8]) -> Result<Option<Message>, Refusal> {
    let value: Value = serde_json::from_slice(body).map_err(|error| Refusal {
        id: None,
        code: ErrorCode::ParseError,
        reason: format!("the message is not JSON: {error}"),
    })?;
    let has = |field: &str| value.get(field).is_some();
    if !has("method") && (has("result") || has("error")) {
        return Ok(None);
    }
    let id = RequestId::deserialize(&value["id"]).ok();
    let message = if !value.is_object() {
        Err(serde::de::Error::custom("it is not an object"))
    } else if value["id"].is_null() {
        serde_json::from_value(value).map(Message::Notification)
    } else {
        serde_json::from_value(value).map(Message::Request)
    };
    message.map(Some).map_err(|error| Refusal {
        id,
        code: ErrorCode::InvalidRequest,
        reason: format!("the message is neither a request nor a notification: {error}"),
    })
}

/// The answer to a message that makes no sense. Unlike that of `lsp-server`'s responses, its id can be null.
struct Refusal {
    id: Option<RequestId>,
    code: ErrorCode,
    reason: String,
}

impl Refusal {
    fn write(self) -> io::Result<()> {
        let error = json!({ "code": self.code as i32, "message": self.reason });
        let body = json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string();
        let mut output = io::stdout().lock();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        output.flush()
    }
}
