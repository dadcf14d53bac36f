//! The language server. This thread only reads messages, so that it can cancel what the worker is doing.

mod abilities;
mod client;
mod commands;
mod diagnostics;
mod hover;
mod jobs;
mod lenses;
mod places;
mod ranking;
mod run_report;
mod runs;
mod transport;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Sender, unbounded};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{
    Cancel as CancelRequest, DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Exit, Notification as _,
    WorkDoneProgressCancel,
};
use lsp_types::request::{ExecuteCommand, Request as _, Shutdown};
use lsp_types::{DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, MessageType};
use rtp_core::Cancel;
use rtp_engine::Session;
use serde_json::{Value, from_value, json};

use crate::saves::{Save, Saves};
use crate::tester::Inbox;
use crate::{Error, Options, Result};
use abilities::Abilities;
use client::Client;
use diagnostics::{Diagnostics, Topic};
use jobs::{Job, Pending};
use places::Root;
use runs::{RunQueue, Runs, Task};
use worker::Worker;

/// How long an ending server waits for tests to be torn down, or for an interpreter that does not answer.
const TEARDOWN_WAIT: Duration = Duration::from_secs(3);
/// How long it then waits for the editor to take its last messages.
const WRITING_WAIT: Duration = Duration::from_secs(1);

/// Serves the Language Server Protocol on standard input and output, until the editor ends it.
///
/// `options` is given the folder that the editor has open, if it names one.
/// Threads that are stuck when the editor leaves are not waited for, so end the process after this call.
pub fn serve_lsp(options: impl FnOnce(Option<&Path>) -> rtp_core::Result<Options>) -> Result<()> {
    let (connection, writer) = transport::stdio();
    let served = initialize_and_serve(&connection, options);
    drop(connection);
    join_within(WRITING_WAIT, [writer]);
    served
}

fn initialize_and_serve(
    connection: &Connection,
    options: impl FnOnce(Option<&Path>) -> rtp_core::Result<Options>,
) -> Result<()> {
    let (id, params) = connection.initialize_start().map_err(|error| Error::Protocol(error.to_string()))?;
    let named =
        ["/workspaceFolders/0/uri", "/rootUri"].iter().find_map(|at| params.pointer(at)?.as_str()?.parse().ok());
    let folder = named.as_ref().and_then(places::path_of);
    let client = Client::new(connection.sender.clone(), Abilities::of(&params));

    match options(folder.as_deref()).and_then(|options| Ok((options.open_for_ranking()?, options))) {
        Ok((session, options)) => {
            let root = Root::new(options.root().to_owned(), folder.as_deref());
            client.respond(Response::new_ok(id, capabilities(&root)));
            serve(connection, client, session, options, root)
        }
        Err(error) => {
            client.respond(Response::new_err(id, ErrorCode::RequestFailed as i32, error.to_string()));
            // The editor has the reason, and ends the server when it has read it.
            connection.receiver.iter().for_each(drop);
            Err(error.into())
        }
    }
}

/// Waits for threads to end, and leaves behind those that take too long.
fn join_within(limit: Duration, threads: impl IntoIterator<Item = JoinHandle<()>>) {
    let deadline = Instant::now() + limit;
    for handle in threads {
        while !handle.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        if handle.is_finished()
            && let Err(panic) = handle.join()
        {
            std::panic::resume_unwind(panic);
        }
    }
}

fn capabilities(root: &Root) -> Value {
    json!({
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL },
            "hoverProvider": true,
            "codeLensProvider": { "resolveProvider": false },
            "codeActionProvider": true,
            "executeCommandProvider": { "commands": commands::NAMES },
            "experimental": { "rtp": { "version": abilities::VERSION, "root": root.uri("") } },
        },
        "serverInfo": { "name": "rtp", "version": env!("CARGO_PKG_VERSION") },
    })
}

fn serve(connection: &Connection, client: Client, session: Session, options: Options, root: Root) -> Result<()> {
    let ((jobs, job_queue), (tasks, task_queue)) = (unbounded(), unbounded());
    let (inbox, diagnostics) = (Arc::new(Inbox::default()), Diagnostics::new(client.clone(), root.clone()));
    // The run after a save does not wait for the thread that answers requests.
    let on_save = {
        let (jobs, tasks, inbox, diagnostics) = (jobs.clone(), tasks.clone(), inbox.clone(), diagnostics.clone());
        move |save: Save| {
            // The lines of a file that was saved may have moved.
            diagnostics.withdraw(|topic, files| {
                *topic != Topic::NotRun && files.filter(|file| save.paths().any(|path| path == *file)).count() > 0
            });
            inbox.add(save.clone());
            let _ = (tasks.send(Task::Saved), jobs.send(Job::Saved(save)));
        }
    };
    let saves = Saves::watch(&root.real, on_save)
        .inspect_err(|error| client.show(MessageType::WARNING, format!("{error}\nonly open files are followed")));
    let runs = Runs {
        options,
        client: client.clone(),
        root,
        diagnostics,
        jobs: jobs.clone(),
        inbox,
        saves: saves.ok().map(Arc::new),
        commands_waiting: Arc::default(),
    };
    let mut reader = Reader { client, jobs, pending: Pending::default(), stale: Vec::new(), shutdown: Cancel::new() };
    let worker = Worker::new(session, &runs, RunQueue::new(tasks, &runs), reader.pending.clone());
    let shutdown = reader.shutdown.clone();
    let threads =
        [thread::spawn(move || worker.serve(&job_queue, &shutdown)), thread::spawn(move || runs.serve(&task_queue))];
    for message in &connection.receiver {
        match message {
            Message::Request(request) => reader.request(request),
            Message::Notification(notification) if notification.method == Exit::METHOD => break,
            // The protocol has no way to refuse a notification.
            Message::Notification(notification) => drop(reader.notification(notification)),
            Message::Response(_) => {}
        }
    }
    let was_shut_down = reader.shutdown.is_cancelled();
    reader.stop();
    join_within(TEARDOWN_WAIT, threads);
    if was_shut_down { Ok(()) } else { Err(Error::Protocol("it ended without a shutdown request".to_owned())) }
}

struct Reader {
    client: Client,
    jobs: Sender<Job>,
    pending: Pending,
    /// The requests whose answers the next edit would outdate.
    stale: Vec<RequestId>,
    shutdown: Cancel,
}

impl Reader {
    fn request(&mut self, request: Request) {
        if self.shutdown.is_cancelled() {
            let reason = "the server has shut down".to_owned();
            self.client.respond(Response::new_err(request.id, ErrorCode::InvalidRequest as i32, reason));
        } else if request.method == Shutdown::METHOD {
            self.stop();
            self.client.respond(Response::new_ok(request.id, ()));
        } else {
            let cancel = Cancel::new();
            let mut pending = self.pending.lock();
            pending.insert(request.id.clone(), cancel.clone());
            self.stale.retain(|id| pending.contains_key(id));
            self.stale.extend((request.method != ExecuteCommand::METHOD).then(|| request.id.clone()));
            let _ = self.jobs.send(Job::Request(request, cancel));
        }
    }

    fn notification(&mut self, Notification { method, mut params }: Notification) -> serde_json::Result<()> {
        let (uri, text) = match method.as_str() {
            CancelRequest::METHOD => {
                let id = from_value(params.get_mut("id").map(Value::take).unwrap_or_default())?;
                self.cancel(id, ErrorCode::RequestCanceled, "cancelled");
                return Ok(());
            }
            WorkDoneProgressCancel::METHOD => {
                let _ = self.jobs.send(Job::CancelRun);
                return Ok(());
            }
            DidOpenTextDocument::METHOD => {
                let DidOpenTextDocumentParams { text_document } = from_value(params)?;
                (text_document.uri, Some(text_document.text))
            }
            DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, mut content_changes } = from_value(params)?;
                let Some(last) = content_changes.pop() else { return Ok(()) };
                for id in std::mem::take(&mut self.stale) {
                    self.cancel(id, ErrorCode::ContentModified, "a document has changed");
                }
                (text_document.uri, Some(last.text))
            }
            DidCloseTextDocument::METHOD => (from_value::<DidCloseTextDocumentParams>(params)?.text_document.uri, None),
            _ => return Ok(()),
        };
        let _ = self.jobs.send(Job::Edited(uri, text));
        Ok(())
    }

    fn cancel(&self, id: RequestId, code: ErrorCode, reason: &str) {
        if self.pending.take(&id) {
            self.client.respond(Response::new_err(id, code as i32, reason.to_owned()));
        }
    }

    fn stop(&self) {
        self.shutdown.cancel();
        let ids: Vec<_> = self.pending.lock().keys().cloned().collect();
        ids.into_iter().for_each(|id| self.cancel(id, ErrorCode::RequestCanceled, "the server is shutting down"));
        let _ = self.jobs.send(Job::Stop);
    }
}
