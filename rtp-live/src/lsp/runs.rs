//! Runs the tests that the editor asks for, and publishes their failures as diagnostics.

use std::collections::{BTreeMap, BTreeSet};

use crossbeam_channel::Sender;
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, PublishDiagnosticsParams};
use rtp_core::{Cancel, TestId};
use rtp_engine::{Failure, Session};

use super::jobs::{Client, Job, RunNews};
use super::places::{self, Root};
use super::tester::Tester;
use crate::saves::Save;
use crate::{Options, Result};

pub(super) struct Runs {
    client: Client,
    root: Root,
    jobs: Sender<Job>,
    /// Made for the first run, so that an editor never starts the project's code by opening it.
    tester: Option<Tester>,
    /// For each failed test, the files that it is shown in.
    failures: BTreeMap<String, Vec<(String, Diagnostic)>>,
}

impl Runs {
    pub fn new(client: Client, root: Root, jobs: Sender<Job>) -> Self {
        Self { client, root, jobs, tester: None, failures: BTreeMap::new() }
    }

    pub fn start(&mut self, options: &Options, ids: Vec<String>) -> Result<()> {
        let is_asked = |id: TestId<'_>| ids.iter().any(|asked| TestId::new(asked).contains(id));
        // A file that could not be collected is tried again with any of its tests.
        self.withdraw(|id, _| is_asked(TestId::new(id)) || TestId::new(id).name().is_empty());
        let tester = match &mut self.tester {
            Some(tester) => tester,
            none => none.insert(Tester::start(options, self.jobs.clone())?),
        };
        tester.run(ids);
        Ok(())
    }

    /// A failure goes once a file that it is shown in is saved, since its lines may have moved.
    pub fn saved(&mut self, save: Save) {
        self.withdraw(|_, files| save.paths().any(|path| files.iter().any(|(file, _)| file == path)));
        if let Some(tester) = &self.tester {
            tester.saved(save);
        }
    }

    pub fn show(&mut self, session: &mut Session, news: RunNews) {
        match news {
            RunNews::Failed(failure) => {
                let shown = self.diagnose(session, &failure);
                let files = shown.iter().map(|(path, _)| path.clone()).collect();
                self.failures.entry(failure.id().to_owned()).or_default().extend(shown);
                self.publish(files);
            }
            RunNews::Say(kind, text) => self.client.show(kind, text),
        }
    }

    /// One diagnostic in the test, and one where the project's code raised the exception.
    fn diagnose(&self, session: &mut Session, failed: &Failure) -> Vec<(String, Diagnostic)> {
        let workspace = session.workspace();
        let snapshot = workspace.snapshot(&Cancel::new()).ok();
        let test = snapshot.as_ref().and_then(|snapshot| snapshot.suite().find(failed.id()));
        let start = test.map_or((TestId::new(failed.id()).path(), 1), |test| (test.path(), *test.lines().start()));
        let frames = failed.frames().iter().map(|(path, line)| (path.as_str(), *line));
        // An environment inside the project's folder has frames there too.
        let frames: Vec<_> =
            frames.filter(|(path, _)| snapshot.as_ref().is_some_and(|all| all.file(path).is_some())).collect();
        let in_test = frames.iter().copied().find(|(path, _)| *path == start.0).unwrap_or(start);
        let range = |(path, line): (&str, u32)| {
            places::line_range(&workspace.read(path).ok().flatten().unwrap_or_default(), line)
        };
        let related = frames.iter().filter_map(|&frame| {
            let location = Location::new(self.root.uri(frame.0)?, range(frame));
            Some(DiagnosticRelatedInformation { location, message: "in the traceback".to_owned() })
        });
        let related: Vec<_> = related.collect();
        let diagnostic = |place: (&str, u32)| {
            let diagnostic = Diagnostic {
                range: range(place),
                severity: Some(DiagnosticSeverity::ERROR),
                source: Some("rtp".to_owned()),
                message: format!("{} failed: {}", failed.id(), failed.message()),
                related_information: (related.len() > 1).then(|| related.clone()),
                ..Diagnostic::default()
            };
            (place.0.to_owned(), diagnostic)
        };
        [in_test].into_iter().chain(frames.last().copied().filter(|last| *last != in_test)).map(diagnostic).collect()
    }

    fn withdraw(&mut self, is_outdated: impl Fn(&str, &[(String, Diagnostic)]) -> bool) {
        let outdated = self.failures.extract_if(.., |id, shown| is_outdated(id, shown));
        let files = outdated.flat_map(|(_, shown)| shown).map(|(path, _)| path).collect();
        self.publish(files);
    }

    fn publish(&self, files: BTreeSet<String>) {
        for (file, uri) in files.iter().filter_map(|file| Some((file, self.root.uri(file)?))) {
            let shown = self.failures.values().flatten().filter(|(path, _)| path == file);
            let diagnostics = shown.map(|(_, diagnostic)| diagnostic.clone()).collect();
            self.client.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(uri, diagnostics, None));
        }
    }
}
