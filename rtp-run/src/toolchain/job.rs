//! What a [`Tool`](super::Tool) works with during one call: it starts commands here, and reports here.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rtp_core::Snapshot;
use rtp_engine::{Failure, Outcome};

use super::process::{Exit, Line, Process, resident_memory};
use crate::{End, Error, Limits, Result};

const MEMORY_CHECKS: Duration = Duration::from_millis(250);

/// What a tool reports.
pub(super) enum News<'a> {
    Started(&'a str),
    Finished(&'a str, Outcome, Duration, Option<Failure>),
    /// A file or package whose tests cannot run, or that failed outside any test.
    Broken(Failure),
    /// A listed test that the runner turned out not to have.
    Absent(&'a str),
    Warning(&'a str),
    LeftOut(&'a str),
}

/// Whoever the tool works for.
pub(super) trait Caller {
    fn tell(&mut self, news: News<'_>);
    fn is_cancelled(&mut self) -> bool;
    fn failures_left(&self) -> Option<usize>;
    fn workers(&self) -> Option<usize>;
}

/// What became of a call, apart from its tests.
#[derive(Default)]
pub(super) struct Aftermath {
    /// The first compile error.
    pub compile_error: Option<Failure>,
    /// Whether the runner gives up on all tests after that error.
    pub is_unbuildable: bool,
    /// How the runner ended before its time, and what it printed last.
    pub death: Option<(End, String)>,
    /// The tests that had started and not ended.
    pub running: Vec<String>,
    /// The time in which tests ran, which leaves out building.
    pub testing: Duration,
    pub peak_memory: u64,
}

/// One call of a [`Tool`](super::Tool).
pub struct Job<'a> {
    caller: &'a mut dyn Caller,
    snapshot: Snapshot,
    root: &'a Path,
    limits: Limits,
    is_in_copy: bool,
    aftermath: Aftermath,
    /// When the running command began its tests, and when one of them last started or ended.
    clock: Option<(Instant, Instant)>,
    last_memory_check: Instant,
    printed: u64,
}

impl<'a> Job<'a> {
    pub(super) fn new(caller: &'a mut dyn Caller, snapshot: Snapshot, setup: &'a super::Setup, limits: Limits) -> Self {
        Self {
            caller,
            snapshot,
            root: &setup.root,
            limits,
            is_in_copy: setup.copy.is_some(),
            aftermath: Aftermath::default(),
            clock: None,
            last_memory_check: Instant::now(),
            printed: 0,
        }
    }

    pub(super) fn end(mut self) -> Aftermath {
        self.stop_clock();
        self.aftermath
    }

    /// The project as it was ranked.
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot.clone()
    }

    /// How many tests may run at once, if the user said.
    pub fn workers(&self) -> Option<usize> {
        self.caller.workers()
    }

    /// How many more failures end the run, if it has a limit on them.
    pub fn failures_left(&self) -> Option<usize> {
        self.caller.failures_left()
    }

    /// Whether the tool should start no further command.
    pub fn should_stop(&self) -> bool {
        self.failures_left() == Some(0) || self.aftermath.death.is_some() || self.aftermath.is_unbuildable
    }

    /// Starts a command. No limit on time or memory applies to it before its [tests begin](Self::tests_began).
    pub fn start(&mut self, command: Command) -> Result<Process> {
        self.stop_clock();
        Process::start(command, self.is_in_copy)
    }

    /// Runs a command to its end, and returns all its lines.
    pub fn output(&mut self, command: Command) -> Result<(Vec<String>, Exit)> {
        let (mut process, mut lines) = (self.start(command)?, Vec::new());
        while let Some(Line::Output(line) | Line::Event(line)) = process.next_line(self)? {
            lines.push(line);
        }
        Ok((lines, process.finish()))
    }

    /// Reports that the command is done with building, and runs the project's code.
    pub fn tests_began(&mut self) {
        let now = Instant::now();
        self.clock = Some((self.clock.map_or(now, |(began, _)| began), now));
    }

    /// Reports that the command has gone back to building.
    pub fn stop_clock(&mut self) {
        self.aftermath.testing += self.clock.take().map_or(Duration::ZERO, |(began, _)| began.elapsed());
    }

    /// Reports that a test has started.
    pub fn started(&mut self, id: &str) {
        self.tests_began();
        self.aftermath.running.push(id.to_owned());
        self.caller.tell(News::Started(id));
    }

    /// Reports that a test is over, where its outcome will be known only later.
    pub fn stopped_running(&mut self, id: &str) {
        self.tests_began();
        self.aftermath.running.retain(|running| running != id);
    }

    /// Reports a test that did not fail.
    pub fn finished(&mut self, id: &str, outcome: Outcome, duration: Duration) {
        self.stopped_running(id);
        self.caller.tell(News::Finished(id, outcome, duration, None));
    }

    /// Reports a test that failed.
    pub fn failed(&mut self, failure: Failure, duration: Duration) {
        let id = failure.id().to_owned();
        self.stopped_running(&id);
        self.caller.tell(News::Finished(&id, Outcome::Failed, duration, Some(failure)));
    }

    /// The account of a failure, with the places that `details` names. Paths in it may be relative to `folder`.
    pub fn failure(&self, id: &str, message: &str, details: &str, folder: &str) -> Failure {
        super::failures::describe(id, message, details, folder, self.root, &self.snapshot)
    }

    /// Reports a file whose tests cannot run, or that failed outside any test.
    pub fn broken(&mut self, failure: Failure) {
        self.caller.tell(News::Broken(failure));
    }

    /// Reports a file that does not compile. `stops_all` says that the runner then runs no test at all.
    pub fn not_compiled(&mut self, failure: Failure, stops_all: bool) {
        self.aftermath.compile_error.get_or_insert_with(|| failure.clone());
        self.aftermath.is_unbuildable |= stops_all;
        self.broken(failure);
    }

    /// Reports that the runner has no such test, or that the user's arguments deselect it.
    pub fn absent(&mut self, id: &str) {
        self.caller.tell(News::Absent(id));
    }

    /// Reports that the runner ended before it had accounted for its tests.
    pub fn died(&mut self, exit: &Exit) {
        let (_, output) = self.aftermath.death.get_or_insert((End::Crashed("crashed".to_owned()), String::new()));
        output.clone_from(&exit.output);
    }

    /// Whether the last command crashed, or was stopped for breaking a limit.
    pub fn has_died(&self) -> bool {
        self.aftermath.death.is_some()
    }

    /// Reports something that was skipped or worked around.
    pub fn warn(&mut self, warning: &str) {
        self.caller.tell(News::Warning(warning));
    }

    /// Reports a check that the plain runner would make, and that this run does not. The summary names it.
    pub fn left_out(&mut self, what: &str) {
        self.caller.tell(News::LeftOut(what));
    }

    pub(super) fn printed(&mut self, bytes: usize) {
        self.printed += bytes as u64;
    }

    pub(super) fn stopped_at_limit(&mut self, end: End) {
        self.aftermath.death = Some((end, String::new()));
    }

    /// The limit that the command, whose process group is `group`, has broken.
    pub(super) fn check_limits(&mut self, group: u32) -> Result<Option<End>> {
        if self.caller.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let Some((began, last_news)) = self.clock else { return Ok(None) };
        if self.is_in_copy && self.last_memory_check.elapsed() > MEMORY_CHECKS {
            self.last_memory_check = Instant::now();
            self.aftermath.peak_memory = self.aftermath.peak_memory.max(resident_memory(group));
        }
        let testing = self.aftermath.testing + began.elapsed();
        Ok(self.limits.broken_by(testing, last_news.elapsed(), self.aftermath.peak_memory, self.printed))
    }
}
