//! Runs the tests that the editor asks for, and publishes their failures as diagnostics.

use std::collections::{BTreeMap, BTreeSet};

use crossbeam_channel::Sender;
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, MessageType, PublishDiagnosticsParams,
};
use rtp_core::{Cancel, without_case};
use rtp_run::warm::{Failed, Order, Step, Warm};

use super::places::{self, Root};
use super::{Client, Job};
use crate::Result;
use crate::project::{Project, file_of, files_of};
use crate::saves::Save;

pub(super) struct Runs {
    client: Client,
    root: Root,
    jobs: Sender<Job>,
    /// Made for the first run, so that an editor never starts the project's code by opening it.
    warm: Option<Warm>,
    run: Run,
    /// For each failed test, the files that it is shown in.
    failures: BTreeMap<String, Vec<(String, Diagnostic)>>,
}

#[derive(Default)]
struct Run {
    number: u64,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Runs {
    pub fn new(client: Client, root: Root, jobs: Sender<Job>) -> Self {
        Self { client, root, jobs, warm: None, run: Run::default(), failures: BTreeMap::new() }
    }

    pub fn start(&mut self, project: &Project, ids: Vec<String>) -> Result<()> {
        let is_asked =
            |id: &str| ids.iter().any(|asked| asked == id || asked == without_case(id) || asked == file_of(id));
        // A file that could not be collected is tried again with any of its tests.
        self.withdraw(|id, _| is_asked(id) || !id.contains("::"));
        let jobs = self.jobs.clone();
        let warm = match &mut self.warm {
            Some(warm) => warm,
            none => {
                none.insert(Warm::new(project.options.setup()?, move |run, step| drop(jobs.send(Job::Step(run, step)))))
            }
        };
        warm.prefer(files_of(ids.iter().map(String::as_str)));
        self.run = Run { number: warm.start(), ..Run::default() };
        warm.order(Order { tests: ids, rest: false, last: true });
        Ok(())
    }

    /// A failure goes once a file that it is shown in is saved, since its lines may have moved.
    pub fn saved(&mut self, save: &Save) {
        self.warm
            .iter()
            .for_each(|warm| warm.saved(save.paths().map(str::to_owned).collect(), save.is_only_python_edits()));
        self.withdraw(|_, files| save.paths().any(|path| files.iter().any(|(file, _)| file == path)));
    }

    pub fn follow(&mut self, project: &mut Project, number: u64, step: Step) {
        match step {
            _ if number != self.run.number => {}
            Step::Failed(failed) => {
                self.run.failed += 1;
                let shown = self.diagnose(project, &failed);
                let files = shown.iter().map(|(path, _)| path.clone()).collect();
                self.failures.insert(failed.id, shown);
                self.publish(files);
            }
            Step::Ran { passed, skipped, .. } => {
                self.run.passed += usize::from(passed);
                self.run.skipped += usize::from(skipped);
            }
            Step::Finished => {
                let Run { passed, failed, skipped, .. } = self.run;
                let kind = if failed > 0 { MessageType::WARNING } else { MessageType::INFO };
                self.client.show(kind, format!("{passed} passed, {failed} failed, {skipped} skipped"));
            }
            Step::Stopped(reason) => self.client.show(MessageType::ERROR, reason),
            Step::Broken(error) => self.client.show(MessageType::ERROR, error),
            _ => {}
        }
    }

    /// One diagnostic in the test, and one where the project's code raised the exception.
    fn diagnose(&self, project: &mut Project, failed: &Failed) -> Vec<(String, Diagnostic)> {
        let snapshot = project.workspace.snapshot(&Cancel::new()).ok();
        let test = snapshot.as_ref().and_then(|snapshot| snapshot.suite().find(&failed.id));
        let start = test.map_or((file_of(&failed.id), 1), |test| (test.path(), *test.lines().start()));
        let frames = failed.frames.iter().map(|(path, line)| (path.as_str(), *line));
        // An environment inside the project's folder has frames there too.
        let frames: Vec<_> =
            frames.filter(|(path, _)| snapshot.as_ref().is_some_and(|all| all.file(path).is_some())).collect();
        let in_test = frames.iter().copied().find(|(path, _)| *path == start.0).unwrap_or(start);
        let range = |(path, line): (&str, u32)| {
            places::line_range(&project.workspace.read(path).ok().flatten().unwrap_or_default(), line)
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
                message: format!("{} failed: {}", failed.id, failed.message),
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
