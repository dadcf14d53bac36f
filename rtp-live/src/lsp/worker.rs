//! Owns the workspace, and answers the editor's requests one at a time.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crossbeam_channel::Receiver;
use lsp_server::{ErrorCode, Request, Response};
use lsp_types::request::{
    CodeActionRequest, CodeLensRefresh, CodeLensRequest, ExecuteCommand, HoverRequest, Request as _,
};
use lsp_types::{
    CodeAction, CodeActionParams, CodeLens, CodeLensParams, Command, ExecuteCommandParams, Hover, HoverContents,
    HoverParams, MarkupContent, MarkupKind, MessageType, Range, Uri,
};
use rtp_core::{Cancel, Change, Query, Ranked, Ranking};
use rtp_engine::Session;
use serde::Deserialize;
use serde_json::{Value, from_value, json};

use super::jobs::{Client, Job, Pending, RANKING, RUN_TESTS};
use super::places::Root;
use super::runs::Runs;
use super::{hover, lenses};
use crate::{Examples, Options, examples};

const RANKING_VERSION: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default)]
struct RankingParams {
    top: Option<usize>,
    explain: bool,
}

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
    pub session: Session,
    pub options: Options,
    pub root: Root,
    pub client: Client,
    pub runs: Runs,
    pub pending: Pending,
    pub refreshes_lenses: bool,
    /// The paths of the open documents.
    pub open: BTreeSet<String>,
    /// The change in git, and the commit that was checked out when it was read.
    pub saved: Option<(Change, Option<String>)>,
}

impl Worker {
    pub fn serve(mut self, jobs: &Receiver<Job>, shutdown: &Cancel) {
        // The first index is made before anyone asks. What goes wrong with it, the first request says.
        let _ = self.session.snapshot(shutdown);
        for job in jobs {
            match job {
                Job::Request(request, cancel) => self.answer(request, &cancel),
                Job::Edited(uri, text) => self.edit(&uri, text),
                Job::Saved(save) => {
                    save.tell(&mut self.session);
                    save.warning.iter().for_each(|warning| self.session.warn(warning));
                    self.runs.saved(save);
                    self.saved = None;
                    if self.refreshes_lenses {
                        self.client.ask(CodeLensRefresh::METHOD);
                    }
                }
                Job::Run(run, _) if run.is_cancelled() => {}
                Job::Run(_, news) => self.runs.show(&mut self.session, news),
                Job::Stop => return,
            }
            self.session
                .take_warnings()
                .into_iter()
                .for_each(|warning| self.client.show(MessageType::WARNING, warning));
        }
    }

    fn edit(&mut self, uri: &Uri, text: Option<String>) {
        match (self.root.path(uri), text) {
            (Some(path), Some(text)) => {
                self.session.workspace().set_buffer(&path, text);
                self.open.insert(path);
            }
            (Some(path), None) => {
                self.session.workspace().close_buffer(&path);
                self.open.remove(&path);
            }
            (None, _) => {}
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
                let action = |(_, run): (Range, Command)| CodeAction {
                    title: run.title.clone(),
                    command: Some(run),
                    ..CodeAction::default()
                };
                json!(Vec::from_iter(lenses.into_iter().rev().map(action)))
            }
            ExecuteCommand::METHOD => self.execute(from_value(params)?)?,
            RANKING => self.ranking(&from_value::<Option<RankingParams>>(params)?.unwrap_or_default(), cancel)?,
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
        let sources = Examples::new(&self.options.root).with_folders(self.options.example_folders.clone());
        let found = sources.of(&definition, workspace, scorer, cancel)?;
        let contents = MarkupContent { kind: MarkupKind::Markdown, value: examples::to_markdown(&found) };
        Ok((!found.is_empty()).then_some(Hover { contents: HoverContents::Markup(contents), range: Some(range) }))
    }

    fn execute(&mut self, params: ExecuteCommandParams) -> Result<Value, Refusal> {
        if params.command != RUN_TESTS {
            return Err(Refusal(ErrorCode::InvalidParams, format!("unknown command `{}`", params.command)));
        }
        let ids: Vec<String> = from_value(params.arguments.into())?;
        let on_disk = rtp_core::Workspace::open(&self.root.real);
        let edited = self.session.workspace();
        let is_unsaved = |path: &&String| on_disk.read(path).ok() != edited.read(path).ok();
        if let Some(path) = self.open.iter().find(is_unsaved) {
            self.client
                .show(MessageType::WARNING, format!("the tests run on the saved files, and {path} is not saved"));
        }
        self.runs.start(&self.options, ids).map_err(|error| Refusal(ErrorCode::RequestFailed, error.to_string()))?;
        Ok(Value::Null)
    }

    fn ranking(&mut self, params: &RankingParams, cancel: &Cancel) -> rtp_core::Result<Value> {
        let (snapshot, change) = (self.session.snapshot(cancel)?, self.change()?);
        let (scorer, candidates) = (self.session.scorer(), snapshot.candidates());
        let query = Query::new(&snapshot, &change, &candidates).with_cancel(cancel);
        let (mut ranking, top) = (Ranking::new(scorer, &query)?, params.top.unwrap_or(usize::MAX));
        if params.explain && !change.is_empty() {
            ranking.explain(scorer, &query, top)?;
        }
        let test = |entry: &Ranked| {
            let location = entry.test().and_then(|test| {
                let start = lsp_types::Position::new(test.lines().start() - 1, 0);
                let end = lsp_types::Position::new(*test.lines().end(), 0);
                Some(lsp_types::Location::new(self.root.uri(test.path())?, Range::new(start, end)))
            });
            json!({ "id": entry.id(), "location": location, "score": entry.score(), "reasons": entry.reasons() })
        };
        Ok(json!({
            "version": RANKING_VERSION,
            "scorer": scorer.name(),
            "change": change.description(),
            "total": candidates.len(),
            "tests": Vec::from_iter(ranking.entries().iter().take(top).map(test)),
        }))
    }
}
