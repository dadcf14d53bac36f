//! Owns the workspace, and answers the editor's requests one at a time.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use lsp_server::{ErrorCode, Request, Response};
use lsp_types::request::{
    CodeActionRequest, CodeLensRefresh, CodeLensRequest, ExecuteCommand, HoverRequest, Request as _,
};
use lsp_types::{
    CodeAction, CodeActionParams, CodeLens, CodeLensParams, Command, ExecuteCommandParams, Hover, HoverContents,
    HoverParams, MarkupContent, MarkupKind, MessageType, Range, Uri,
};
use rtp_core::{Cancel, Change};
use rtp_engine::Session;
use serde_json::{Value, from_value, json};

use super::client::Client;
use super::diagnostics::{Diagnostics, Topic};
use super::jobs::{Job, Pending};
use super::places::Root;
use super::runs::{RunQueue, Runs};
use super::{commands, hover, lenses, ranking};
use crate::{Options, examples};

/// The silence after which the editor is told of saves, and the lines that no test runs are looked for. Until then
/// typing, and the run that a save starts, have the processors to themselves.
const PAUSE: Duration = Duration::from_millis(300);

/// Why a request has no result.
struct Refusal(ErrorCode, String);

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self(ErrorCode::InvalidParams, error.to_string())
    }
}

impl From<rtp_core::Error> for Refusal {
    fn from(error: rtp_core::Error) -> Self {
        Self(ErrorCode::RequestFailed, error.to_string())
    }
}

pub(super) struct Worker {
    session: Session,
    options: Options,
    root: Root,
    client: Client,
    diagnostics: Diagnostics,
    runs: RunQueue,
    pending: Pending,
    /// The paths of the open documents.
    open: BTreeSet<String>,
    /// The change in git, and the commit that was checked out when it was read.
    saved: Option<(Change, Option<String>)>,
    has_checked_environments: bool,
    /// What is left for the next [pause](PAUSE).
    has_untold_save: bool,
    are_lines_outdated: bool,
    latest_save: Option<Instant>,
}

impl Worker {
    pub fn new(session: Session, runs: &Runs, queue: RunQueue, pending: Pending) -> Self {
        Self {
            session,
            options: runs.options.clone(),
            root: runs.root.clone(),
            client: runs.client.clone(),
            diagnostics: runs.diagnostics.clone(),
            runs: queue,
            pending,
            open: BTreeSet::new(),
            saved: None,
            has_checked_environments: false,
            has_untold_save: false,
            are_lines_outdated: true,
            latest_save: None,
        }
    }

    pub fn serve(mut self, jobs: &Receiver<Job>, shutdown: &Cancel) {
        // The first index is made before anyone asks. What goes wrong with it, the first request says.
        let _ = self.session.snapshot(shutdown);
        loop {
            match jobs.recv_timeout(if self.are_lines_outdated { PAUSE } else { Duration::MAX }) {
                Ok(Job::Request(request, cancel)) => self.answer(request, &cancel),
                Ok(Job::Edited(uri, text)) => self.edit(&uri, text),
                Ok(Job::Saved(save)) => {
                    save.tell(&mut self.session);
                    if let Some(warning) = &save.warning {
                        self.session.warn(warning);
                    }
                    self.saved = None;
                    self.latest_save = Some(Instant::now());
                    self.has_untold_save = true;
                    self.are_lines_outdated = true;
                }
                Ok(Job::Recorded) => {
                    self.has_untold_save = true;
                    self.are_lines_outdated = true;
                }
                Ok(Job::CancelRun) => self.runs.send(commands::Command::Cancel),
                Err(RecvTimeoutError::Timeout) => self.use_pause(shutdown),
                Ok(Job::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
            self.session.take_warnings().into_iter().for_each(|warning| self.client.warn(warning));
        }
    }

    fn use_pause(&mut self, shutdown: &Cancel) {
        if std::mem::take(&mut self.has_untold_save) {
            let seconds_ago = self.latest_save.map(|saved| saved.elapsed().as_secs_f64());
            self.client.notify_versioned("rtp/saved", || json!({ "secondsAgo": seconds_ago }));
            if self.client.abilities.lens_refresh {
                self.client.ask(CodeLensRefresh::METHOD, ());
            }
        }
        self.are_lines_outdated = false;
        // A request would say why the project or its change cannot be read.
        if let (Ok(snapshot), Ok(change)) = (self.session.workspace().snapshot(shutdown), self.change()) {
            let tests = Vec::from_iter(snapshot.suite().tests().map(|test| test.id()));
            let found = self.session.records().lines_not_run(&snapshot, &change, &tests);
            self.diagnostics.set_not_run(&found.unwrap_or_default(), &snapshot);
        }
    }

    fn edit(&mut self, uri: &Uri, text: Option<String>) {
        let Some(path) = self.root.path(uri) else { return };
        self.are_lines_outdated = true;
        match text {
            Some(text) => {
                if !self.open.insert(path.clone()) {
                    self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Mutants(file) if *file == path));
                }
                self.session.workspace().set_buffer(&path, text);
            }
            None => {
                self.session.workspace().close_buffer(&path);
                self.open.remove(&path);
            }
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request, cancel: &Cancel) {
        if cancel.is_cancelled() {
            return;
        }
        let result = self.result(&method, params, cancel);
        // A request that was cancelled has had its answer.
        if self.pending.take(&id) {
            self.client.respond(match result {
                Ok(value) => Response::new_ok(id, value),
                Err(Refusal(code, message)) => Response::new_err(id, code as i32, message),
            });
        }
    }

    fn result(&mut self, method: &str, params: Value, cancel: &Cancel) -> Result<Value, Refusal> {
        Ok(match method {
            HoverRequest::METHOD => json!(self.hover(from_value(params)?, cancel)?),
            CodeLensRequest::METHOD => {
                let CodeLensParams { text_document, .. } = from_value(params)?;
                let lenses = self.lenses(&text_document.uri, 1..=u32::MAX, cancel)?.into_iter();
                json!(Vec::from_iter(lenses.map(|(range, command)| CodeLens {
                    range,
                    command: Some(command),
                    data: None
                })))
            }
            // For editors that show no lenses.
            CodeActionRequest::METHOD => {
                let CodeActionParams { text_document, range, context, .. } = from_value(params)?;
                let lines = range.start.line.saturating_add(1)..=range.end.line.saturating_add(1);
                let lenses =
                    if context.only.is_some() { Vec::new() } else { self.lenses(&text_document.uri, lines, cancel)? };
                let action = |(_, run): (Range, Command)| match self.client.abilities.code_action_literals {
                    true => json!(CodeAction { title: run.title.clone(), command: Some(run), ..CodeAction::default() }),
                    false => json!(run),
                };
                json!(Vec::from_iter(lenses.into_iter().rev().map(action)))
            }
            ExecuteCommand::METHOD => self.execute(from_value(params)?)?,
            ranking::METHOD => {
                let params = from_value::<Option<ranking::Params>>(params)?.unwrap_or_default();
                let (snapshot, change) = (self.session.snapshot(cancel)?, self.change()?);
                ranking::answer(&params, self.session.scorer(), (&snapshot, &change), &self.root, cancel)?
            }
            _ => return Err(Refusal(ErrorCode::MethodNotFound, format!("unknown request `{method}`"))),
        })
    }

    /// The saved work with the unsaved text on top.
    fn change(&mut self) -> rtp_core::Result<Change> {
        // A commit changes what is compared, and no file of the project.
        let head = rtp_core::Repository::discover(&self.root.real).and_then(|git| git.resolve("HEAD")).ok();
        let saved = match self.saved.take().filter(|(_, then)| *then == head) {
            Some((saved, _)) => saved,
            None => self.session.change()?,
        };
        self.session.workspace().with_buffers(&self.saved.insert((saved, head)).0)
    }

    fn lenses(
        &mut self,
        uri: &Uri,
        lines: RangeInclusive<u32>,
        cancel: &Cancel,
    ) -> rtp_core::Result<Vec<(Range, Command)>> {
        let Some(path) = self.root.path(uri) else { return Ok(Vec::new()) };
        let (snapshot, change) = (self.session.snapshot(cancel)?, self.change()?);
        lenses::lenses(self.session.scorer(), &snapshot, &change, (&path, lines), cancel)
    }

    fn hover(&mut self, params: HoverParams, cancel: &Cancel) -> rtp_core::Result<Option<Hover>> {
        let (snapshot, place) = (self.session.snapshot(cancel)?, params.text_document_position_params);
        let file = self.root.path(&place.text_document.uri).and_then(|path| snapshot.file(&path));
        let Some((definition, range)) = file.and_then(|file| hover::definition_at(&snapshot, file, place.position))
        else {
            return Ok(None);
        };
        let (workspace, scorer) = self.session.workspace_and_scorer();
        let found = self.options.examples().of(&definition, workspace, scorer, cancel)?;
        let contents = match self.client.abilities.markdown_hovers {
            true => MarkupContent { kind: MarkupKind::Markdown, value: examples::to_markdown(&found) },
            false => MarkupContent { kind: MarkupKind::PlainText, value: examples::to_plain_text(&found) },
        };
        Ok((!found.is_empty()).then_some(Hover { contents: HoverContents::Markup(contents), range: Some(range) }))
    }

    fn execute(&mut self, params: ExecuteCommandParams) -> Result<Value, Refusal> {
        let command = commands::Command::parse(&params.command, from_value(params.arguments.into())?)
            .ok_or_else(|| Refusal(ErrorCode::InvalidParams, format!("unknown command `{}`", params.command)))?;
        if command.runs_code() {
            if !self.has_checked_environments {
                self.options
                    .check_environments()
                    .map_err(|error| Refusal(ErrorCode::RequestFailed, error.to_string()))?;
                self.has_checked_environments = true;
            }
            let (on_disk, edited) = (rtp_core::Workspace::open(&self.root.real), self.session.workspace());
            if let Some(path) = self.open.iter().find(|path| on_disk.read(path).ok() != edited.read(path).ok()) {
                let warning = format!("the tests run on the saved files, and {path} is not saved");
                self.client.show(MessageType::WARNING, warning);
            }
        }
        self.runs.send(command);
        Ok(Value::Null)
    }
}
