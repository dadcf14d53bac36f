//! Answers a [`Request`] in a scratch copy with the [`Tool`]s of its languages.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rtp_core::{Cancel, Snapshot, TestId, Workspace};
use rtp_engine::Outcome;

use super::job::{Aftermath, Caller, Job, News};
use super::{InCopy, Part, Setup, Tool};
use crate::workdir::{WorkDir, new_work_dir};
use crate::{End, Error, Report, Request, Result, RunnerOptions, Scratch, Status, TestResult};

const GROWTH: usize = 8;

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
    /// The tests that were asked for, unless that is all.
    wanted: Option<HashSet<&'a str>>,
    results: Vec<TestResult>,
    /// The tests that have passed or been skipped.
    seen: HashSet<String>,
    broken: Vec<(String, String)>,
    expected: usize,
    has_failed: bool,
}

impl Caller for Gatherer<'_> {
    fn tell(&mut self, news: News<'_>) {
        match news {
            // It came along with another test, and has now had its own turn.
            News::Finished(id, _, _, None) if !self.seen.insert(id.to_owned()) => {}
            News::Finished(id, outcome, duration, failure) => {
                let status = match outcome {
                    Outcome::Passed => Status::Passed,
                    Outcome::Skipped => Status::Skipped,
                    _ => Status::Failed,
                };
                self.has_failed |= failure.is_some() && self.wanted.as_ref().is_none_or(|wanted| wanted.contains(id));
                let message = failure.as_ref().map_or("", |failure| first_line(failure.message()));
                self.results.push(TestResult::new(id, status, duration, message));
                self.options.report_progress(self.results.len(), self.expected.max(self.results.len()));
            }
            News::Broken(failure) => {
                self.broken.push((failure.id().to_owned(), first_line(failure.message()).to_owned()))
            }
            News::Started(_) | News::Absent(_) | News::Warning(_) | News::LeftOut(_) => {}
        }
    }

    fn is_cancelled(&mut self) -> bool {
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
        let mut gatherer = Gatherer {
            options,
            request,
            wanted: request.tests.map(|tests| tests.iter().copied().collect()),
            results: Vec::new(),
            seen: HashSet::new(),
            broken: Vec::new(),
            expected: 0,
            has_failed: false,
        };
        let (mut listed, mut aftermath) = (Vec::new(), Aftermath::default());
        for tool in &mut self.tools {
            let (ids, of_tool) = run_tool(&mut **tool, &mut gatherer, &snapshot, &self.setup)?;
            listed.extend(ids);
            let (testing, peak_memory) =
                (aftermath.testing + of_tool.testing, aftermath.peak_memory.max(of_tool.peak_memory));
            let compile_error = aftermath.compile_error.or(of_tool.compile_error.clone());
            aftermath = Aftermath { testing, peak_memory, compile_error, ..of_tool };
            if aftermath.death.is_some() || aftermath.is_unbuildable || gatherer.failures_left() == Some(0) {
                break;
            }
        }
        Ok(report(gatherer, listed, aftermath))
    }
}

/// Returns the tests that the tool was to run, in its own order.
fn run_tool(
    tool: &mut dyn Tool,
    gatherer: &mut Gatherer<'_>,
    snapshot: &Snapshot,
    setup: &Setup,
) -> Result<(Vec<String>, Aftermath)> {
    let (request, style) = (gatherer.request, tool.style());
    let mut job = Job::new(gatherer, snapshot.clone(), setup, request.limits);
    let mut listed = tool.list(None, &mut job)?;
    let aftermath = job.end();
    if aftermath.is_unbuildable {
        return Ok((Vec::new(), aftermath));
    }
    // A runner that cannot list its tests runs whole files, since the request may name cases that no filter can.
    let key = |id: &'_ str| if style.is_from_source { TestId::new(id).path().to_owned() } else { id.to_owned() };
    let places: Option<HashMap<String, usize>> =
        request.tests.map(|tests| tests.iter().enumerate().rev().map(|(place, id)| (key(id), place)).collect());
    let place = |id: &str| places.as_ref().map_or(Some(0), |places| places.get(&key(id)).copied());
    listed.retain(|id| place(id).is_some());
    let mut queue = Vec::from_iter(listed.iter().map(String::as_str));
    if request.fail_fast {
        queue.sort_by_cached_key(|id| place(id));
    }
    gatherer.expected += queue.len();

    let mut job = Job::new(gatherer, snapshot.clone(), setup, request.limits);
    let (mut rest, mut size) = (&queue[..], if request.fail_fast { style.first_call } else { usize::MAX });
    while !rest.is_empty() && !job.should_stop() {
        let last = key(rest[size.min(rest.len()) - 1]);
        let count = rest.iter().rposition(|id| key(id) == last).map_or(rest.len(), |at| at + 1);
        tool.run(&Part::group(&rest[..count], |_| style.is_from_source), &mut job)?;
        (rest, size) = (&rest[count..], size.saturating_mul(GROWTH));
    }
    let ran = job.end();
    let compile_error = aftermath.compile_error.or(ran.compile_error.clone());
    Ok((if style.is_from_source { Vec::new() } else { listed }, Aftermath { compile_error, ..ran }))
}

fn report(gatherer: Gatherer<'_>, listed: Vec<String>, aftermath: Aftermath) -> Report {
    let Gatherer { mut results, broken, .. } = gatherer;
    // Tests that run side by side end in any order, and a dataset must not depend on that.
    let places: HashMap<&str, usize> = listed.iter().map(String::as_str).zip(0..).collect();
    results.sort_by_cached_key(|test| {
        places.get(test.id()).copied().ok_or_else(|| TestId::new(test.id()).path().to_owned())
    });
    let mut seen = HashSet::new();
    let ids = results.iter().map(TestResult::id).chain(aftermath.running.iter().map(String::as_str));
    // Without a crash, a listed test that has no result does not exist.
    let unfinished = listed.iter().map(String::as_str).filter(|_| aftermath.death.is_some());
    let collected = Vec::from_iter(ids.chain(unfinished).filter(|id| seen.insert(*id)).map(str::to_owned));
    let (end, output) = match (aftermath.compile_error, aftermath.death) {
        (Some(error), _) => (End::NotCompiled(first_line(error.message()).to_owned()), error.details().to_owned()),
        (None, death) => death.unwrap_or((End::Finished, String::new())),
    };
    let mut report = Report::of_tools(end, collected, broken, results, aftermath.running.into_iter().next());
    (report.output, report.elapsed, report.peak_memory) = (output, aftermath.testing, aftermath.peak_memory);
    report
}
