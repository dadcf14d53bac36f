//! All that is marked in the editor's files: failures, lines that no test runs, and surviving mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lsp_types::notification::{Notification as _, PublishDiagnostics};
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString, PublishDiagnosticsParams,
    Range,
};
use rtp_core::{Snapshot, SourceFile};
use rtp_engine::Failure;
use rtp_mutate::Verdict;
use rtp_trace::LinesNotRun;

use super::client::Client;
use super::places::{self, Root};
use crate::failures::Places;

/// What a group of diagnostics is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    /// The test or file with this id has failed.
    Failure(String),
    /// The mutants of the file at this path.
    Mutants(String),
    NotRun,
}

/// A diagnostic and the path of its file.
type Mark = (String, Diagnostic);

/// The protocol replaces all of a file's diagnostics at once, so every thread goes through this.
#[derive(Clone)]
pub(super) struct Diagnostics {
    client: Client,
    root: Root,
    shown: Arc<Mutex<BTreeMap<Topic, Vec<Mark>>>>,
}

impl Diagnostics {
    pub fn new(client: Client, root: Root) -> Self {
        Self { client, root, shown: Arc::default() }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Topic, Vec<Mark>>> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One in the test, and one where the project's code raised the exception.
    pub fn add_failure(&self, failure: &Failure, places: &Places<'_>, snapshot: &Snapshot) {
        let related = places.frames.iter().filter_map(|&frame| {
            let location = Location::new(self.root.uri(frame.0)?, code_on(snapshot, frame));
            Some(DiagnosticRelatedInformation { location, message: "in the traceback".to_owned() })
        });
        let related = Some(Vec::from_iter(related));
        let related = related.filter(|frames| frames.len() > 1 && self.client.abilities.related_information);
        let marks = [places.in_test].into_iter().chain(places.raised()).map(|place| {
            let message = format!("{} failed: {}", failure.id(), failure.message());
            let plain = diagnostic(code_on(snapshot, place), DiagnosticSeverity::ERROR, "failure", message);
            (place.0.to_owned(), Diagnostic { related_information: related.clone(), ..plain })
        });
        self.add(Topic::Failure(failure.id().to_owned()), marks.collect());
    }

    pub fn add_survivor(&self, verdict: &Verdict, snapshot: &Snapshot) {
        let mutant = verdict.mutant();
        let brief = |code: &str| Vec::from_iter(code.split_whitespace()).join(" ");
        let (original, replacement) = (brief(mutant.original()), brief(mutant.replacement()));
        let message = format!("no test fails if `{original}` becomes `{replacement}`");
        let range = code_on(snapshot, (mutant.path(), mutant.line()));
        let mark = (mutant.path().to_owned(), diagnostic(range, DiagnosticSeverity::WARNING, "survived", message));
        self.add(Topic::Mutants(mutant.path().to_owned()), vec![mark]);
    }

    pub fn set_not_run(&self, found: &LinesNotRun, snapshot: &Snapshot) {
        let marks = Vec::from_iter(found.not_run.iter().map(|(path, lines)| {
            let [first, last] = [lines.start(), lines.end()].map(|&line| code_on(snapshot, (path, line)));
            let message = "no recorded test runs this changed line".to_owned();
            (path.clone(), diagnostic(Range::new(first.start, last.end), DiagnosticSeverity::HINT, "not-run", message))
        }));
        let mut shown = self.lock();
        let before = shown.insert(Topic::NotRun, marks.clone()).unwrap_or_default();
        if before != marks {
            self.publish(&shown, before.into_iter().chain(marks));
        }
    }

    /// Takes back the topics that `is_outdated` picks, given each and the files that it is shown in.
    pub fn withdraw(&self, is_outdated: impl Fn(&Topic, &mut dyn Iterator<Item = &str>) -> bool) {
        let mut shown = self.lock();
        let outdated = shown.extract_if(.., |topic, marks| is_outdated(topic, &mut marks.iter().map(|mark| &*mark.0)));
        let marks = Vec::from_iter(outdated.flat_map(|(_, marks)| marks));
        self.publish(&shown, marks);
    }

    fn add(&self, topic: Topic, marks: Vec<Mark>) {
        let mut shown = self.lock();
        shown.entry(topic).or_default().extend(marks.clone());
        self.publish(&shown, marks);
    }

    /// Sends all the diagnostics of the files that `changed` are in.
    fn publish(&self, shown: &BTreeMap<Topic, Vec<Mark>>, changed: impl IntoIterator<Item = Mark>) {
        /// One fault can fail thousands of tests at the same line.
        const MOST_IN_A_FILE: usize = 100;
        let files = BTreeSet::from_iter(changed.into_iter().map(|(path, _)| path));
        for (file, uri) in files.iter().filter_map(|file| Some((file, self.root.uri(file)?))) {
            let in_file = shown.values().flatten().filter(|(path, _)| path == file);
            let diagnostics = in_file.map(|(_, diagnostic)| diagnostic.clone()).take(MOST_IN_A_FILE).collect();
            self.client.notify(PublishDiagnostics::METHOD, PublishDiagnosticsParams::new(uri, diagnostics, None));
        }
    }
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, code: &str, message: String) -> Diagnostic {
    let (code, source) = (Some(NumberOrString::String(code.to_owned())), Some("rtp".to_owned()));
    Diagnostic { range, severity: Some(severity), code, source, message, ..Diagnostic::default() }
}

/// The code on a line of a file, which counts from 1.
pub(super) fn code_on(snapshot: &Snapshot, (path, line): (&str, u32)) -> Range {
    places::line_range(snapshot.file(path).map_or("", SourceFile::text), line)
}
