//! Answers a [`Request`] in a scratch copy with the [`Tool`]s of its languages.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rtp_core::{Cancel, Snapshot, TestId, Workspace};
use rtp_engine::{Collection, Order, Outcome};

use super::job::{self, Aftermath, Caller, Job};
use super::{Exit, InCopy, Setup, Tool};
use crate::workdir::{WorkDir, new_work_dir};
use crate::{End, Error, Report, Request, Result, RunnerOptions, Scratch, Status, TestResult};

/// How many of the best tests lead a run that stops at its first failure.
const TESTS_IN_A_LEAD: usize = 16;

/// Some languages, and how their tests are run.
pub trait Toolchains: Send + Sync + std::panic::RefUnwindSafe + fmt::Debug {
    /// A workspace that reads them.
    fn workspace(&self, root: &Path) -> Workspace;
    /// The tools for the tests of a project.
    fn tools(&self, setup: &Setup, snapshot: &Snapshot) -> Result<Vec<Box<dyn Tool>>>;
}

pub(crate) struct Suite {
    workspace: Workspace,
    tools: Vec<Box<dyn Tool>>,
    setup: Setup,
    _build_folder: Arc<WorkDir>,
}

/// Gathers a run's results.
struct Gatherer<'a> {
    options: &'a RunnerOptions,
    request: &'a Request<'a>,
    /// The place of each test that was asked for, and of its file, unless that is all.
    places: Option<HashMap<&'a str, usize>>,
    results: indexmap::IndexMap<String, TestResult>,
    /// The first line of each failure, by the id of its test or file.
    messages: indexmap::IndexMap<String, String>,
    expected: usize,
    has_failed: bool,
}

impl Caller for Gatherer<'_> {
    fn report(&mut self, report: job::Report<'_>) {
        match report {
            job::Report::Failed(failure) => {
                self.has_failed |= self.places.as_ref().is_none_or(|places| places.contains_key(failure.id()));
                self.messages.entry(failure.id().to_owned()).or_insert(first_line(failure.message()).to_owned());
            }
            job::Report::Finished(id, outcome, duration) => {
                let status = match outcome {
                    Outcome::Passed => Status::Passed,
                    Outcome::Skipped => Status::Skipped,
                    _ => Status::Failed,
                };
                let message = self.messages.get(id).map_or("", String::as_str);
                if self.results.get(id).is_none_or(|earlier| earlier.status() != Status::Failed) {
                    self.results.insert(id.to_owned(), TestResult::new(id, status, duration, message));
                }
                self.options.report_progress(self.results.len(), self.expected.max(self.results.len()));
            }
            _ => {}
        }
    }

    fn order(&mut self, collection: &Collection) -> Result<Order> {
        let ids = Vec::from_iter(collection.ids());
        // The source may spell a test otherwise than its outcome does, so such a list is taken by whole files.
        let key = |test: usize| if collection.is_from_source() { TestId::new(ids[test]).path() } else { ids[test] };
        let place = |test: usize| self.places.as_ref().map_or(Some(0), |places| places.get(key(test)).copied());
        let (mut tests, others): (Vec<usize>, Vec<usize>) = (0..ids.len()).partition(|&test| place(test).is_some());
        if self.request.fail_fast {
            tests.sort_by_cached_key(|&test| place(test));
        }
        self.expected += tests.len();
        Ok(Order::of(tests).with_not_asked(others))
    }

    fn may_skip(&self) -> bool {
        self.places.is_some()
    }

    fn should_stop(&mut self) -> bool {
        self.failures_left() == Some(0)
    }

    fn is_cancelled(&self) -> bool {
        self.options.is_cancelled()
    }

    fn failures_left(&self) -> Option<usize> {
        self.request.fail_fast.then_some(usize::from(!self.has_failed))
    }

    fn workers(&self) -> Option<usize> {
        None
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn snapshot_of(workspace: &mut Workspace) -> Result<Snapshot> {
    workspace.refresh();
    workspace.snapshot(&Cancel::new()).map_err(|error| Error::tool("reading the copy", &error.to_string()))
}

impl Suite {
    /// Builds in `build_folder` if there is one, so that one commit's dependencies serve the next.
    pub fn new(
        scratch: &Scratch,
        toolchains: &dyn Toolchains,
        build_folder: Option<Arc<WorkDir>>,
        options: &RunnerOptions,
    ) -> Result<Self> {
        let build_folder = build_folder.map_or_else(|| new_work_dir().map(Arc::new), Ok)?;
        let (origin, wrap) = (scratch.origin().to_owned(), options.wrap.clone());
        let copy = Some(InCopy { origin, build_folder: build_folder.path().join("build"), wrap });
        let setup = Setup { arguments: options.arguments.clone(), copy, ..Setup::new(scratch.root()) };
        let mut workspace = toolchains.workspace(scratch.root());
        let tools = toolchains.tools(&setup, &snapshot_of(&mut workspace)?)?;
        tools.iter().try_for_each(|tool| tool.check())?;
        Ok(Self { workspace, tools, setup, _build_folder: build_folder })
    }

    pub fn run(&mut self, request: &Request<'_>, options: &RunnerOptions) -> Result<Report> {
        let snapshot = snapshot_of(&mut self.workspace)?;
        let places = request.tests.map(|tests| {
            let from_last = tests.iter().enumerate().rev();
            from_last.flat_map(|(place, &id)| [(id, place), (TestId::new(id).path(), place)]).collect()
        });
        let (results, messages) = Default::default();
        let mut gatherer = Gatherer { options, request, places, results, messages, expected: 0, has_failed: false };
        let (mut end, mut output, mut running) = (End::Finished, String::new(), None);
        let (mut elapsed, mut peak_memory) = (Duration::ZERO, 0);
        for tool in &mut self.tools {
            let (exit, aftermath) = run_tool(&mut **tool, &mut gatherer, &snapshot, &self.setup)?;
            elapsed += aftermath.testing;
            peak_memory = peak_memory.max(aftermath.peak_memory);
            running = aftermath.running.keys().next().cloned();
            (end, output) = ending(exit, aftermath, !gatherer.messages.is_empty());
            if end != End::Finished || gatherer.should_stop() {
                break;
            }
        }
        let running = running.filter(|_| end != End::Finished);
        let mut report = report(gatherer, end, running, &snapshot);
        (report.output, report.elapsed, report.peak_memory) = (output, elapsed, peak_memory);
        Ok(report)
    }
}

fn run_tool(
    tool: &mut dyn Tool,
    gatherer: &mut Gatherer<'_>,
    snapshot: &Snapshot,
    setup: &Setup,
) -> Result<(Exit, Aftermath)> {
    let request = gatherer.request;
    let asked = request.tests.unwrap_or_default().iter().map(|id| TestId::new(id).without_case());
    let own = indexmap::IndexSet::<String>::from_iter(asked.filter(|id| tool.owns(*id)).map(|id| id.to_string()));
    if request.fail_fast && tool.lead().is_some() && own.len() > TESTS_IN_A_LEAD {
        let mut job = Job::new(gatherer, snapshot.clone(), setup, request.limits, true);
        tool.run_lead(&Vec::from_iter(own.into_iter().take(TESTS_IN_A_LEAD)), &mut job)?;
        let aftermath = job.end();
        if gatherer.has_failed || aftermath.compile_error.is_some() || aftermath.broken_limit.is_some() {
            tool.finish();
            return Ok((Exit::default(), aftermath));
        }
    }
    let mut job = Job::new(gatherer, snapshot.clone(), setup, request.limits, false);
    let exit = tool.run(&mut job);
    tool.finish();
    Ok((exit?, job.end()))
}

/// How a tool's run ended, and what tells why. A step of the command that is no test does not kill a mutant.
fn ending(exit: Exit, aftermath: Aftermath, has_failure: bool) -> (End, String) {
    let has_failed = exit.status.is_some_and(|status| !status.success()) && !aftermath.was_stopped;
    let is_explained = aftermath.running.is_empty() && (has_failure || aftermath.is_through);
    match (aftermath.compile_error, aftermath.broken_limit) {
        (Some(error), _) => (End::NotCompiled(first_line(error.message()).to_owned()), error.details().to_owned()),
        (None, Some(end)) => (end, exit.output),
        (None, None) if has_failed && !is_explained => (End::Crashed("crashed".to_owned()), exit.output),
        (None, None) => (End::Finished, String::new()),
    }
}

fn report(gatherer: Gatherer<'_>, end: End, running: Option<String>, snapshot: &Snapshot) -> Report {
    let Gatherer { results, mut messages, .. } = gatherer;
    messages.retain(|id, _| !results.contains_key(id));
    // Tests that run side by side end in any order, and a dataset must not depend on that.
    let places: HashMap<&str, usize> = snapshot.suite().tests().map(|test| test.id()).zip(0..).collect();
    let mut results = Vec::from_iter(results.into_values());
    results.sort_by_cached_key(|test| {
        (places.get(TestId::new(test.id()).without_case().as_str()).copied(), test.id().to_owned())
    });
    let collected = Vec::from_iter(results.iter().map(|test| test.id().to_owned()).chain(running.clone()));
    Report::of_tools(end, collected, messages.into_iter().collect(), results, running)
}
