//! Makes a session's runner of a [`Tool`], and draws the verdict from how its command ended.

use std::time::Duration;

use rtp_core::TestId;
use rtp_engine::{Batch, Collection, Ending, Failure, Neighbours, Order, Outcome, Runner};

use super::job::{Aftermath, Caller, Job, Report};
use super::{Exit, Setup, Tool};
use crate::{Error, Limits, Result};

/// A [`Tool`] as a session's runner.
pub struct ToolRunner {
    tool: Box<dyn Tool>,
    setup: Setup,
}

impl ToolRunner {
    /// `setup` is the one that `tool` was made with.
    pub fn new(tool: Box<dyn Tool>, setup: &Setup) -> Self {
        Self { tool, setup: setup.clone() }
    }

    fn run_batch(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        self.tool.check()?;
        let (lead, line) = (batch.lead().map(<[String]>::to_vec), self.tool.command_line());
        if lead.is_none() {
            batch.command_started(&line);
        }
        let (exit, aftermath) = with_job(batch, &self.setup, |job| match &lead {
            Some(tests) => self.tool.run_lead(tests, job).map(|()| Exit::default()),
            None => self.tool.run(job),
        })?;
        conclude(batch, &line, &exit, aftermath, None);
        Ok(())
    }
}

impl Runner for ToolRunner {
    fn owns(&self, id: TestId<'_>) -> bool {
        self.tool.owns(id)
    }

    fn lead(&self) -> Option<Neighbours> {
        self.tool.lead()
    }

    fn follows_the_source(&self) -> bool {
        false
    }

    fn has_recorder(&self) -> bool {
        false
    }

    fn run(&mut self, batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        if batch.spool().is_some_and(|(_, wants_coverage)| wants_coverage) {
            batch.warn("lines are recorded only for Python; for other languages rtp keeps outcomes and durations");
        }
        match self.run_batch(batch) {
            Ok(()) | Err(Error::Cancelled) => {}
            Err(error @ Error::Tool { .. }) if !self.setup.arguments.is_empty() => {
                batch.end_run(Ending::Refused(error.to_string()));
            }
            Err(error) => batch.end_run(Ending::Broken(error.to_string())),
        }
        Ok(())
    }

    fn finish(&mut self, _batch: &mut Batch<'_>) -> rtp_core::Result<()> {
        self.tool.finish();
        Ok(())
    }
}

/// Does `work` with a job that reports to `batch`.
pub(crate) fn with_job<T>(
    batch: &mut Batch<'_>,
    setup: &Setup,
    work: impl FnOnce(&mut Job<'_>) -> Result<T>,
) -> Result<(T, Aftermath)> {
    let (snapshot, limits) = (batch.snapshot().clone(), Limits::for_each_test(batch.timeout()));
    let is_lead = batch.lead().is_some();
    let mut job = Job::new(batch, snapshot, setup, limits, is_lead);
    let result = work(&mut job)?;
    Ok((result, job.end()))
}

/// Blames the tests that never ended, and gives the verdict. `stack` is where the command was when it was interrupted.
pub(crate) fn conclude(batch: &mut Batch<'_>, line: &str, exit: &Exit, aftermath: Aftermath, stack: Option<&Failure>) {
    let Aftermath { broken_limit, running, has_outcomes, is_through, was_stopped, .. } = aftermath;
    let account = |id: &str, message: &str| unfinished(id, message, &exit.output, stack);
    let mut blame = |id: &str, message: &str, outcome: Outcome, duration: Duration| {
        if TestId::new(id).name().is_empty() {
            batch.file_crashed(account(id, message));
        } else {
            batch.failed(account(id, message));
            batch.finished(id, outcome, duration);
        }
    };
    if broken_limit.is_some() {
        if let Some((id, since)) = running.first() {
            blame(id, "it did not end within the time-out", Outcome::TimedOut, since.elapsed());
        }
        let message = "it stood still for longer than the time-out, outside any test";
        return batch.command_ended(Some(account(line, message)));
    }
    // A runner that was told to stop says nothing of the suite by its exit code.
    let Some(status) = exit.status.filter(|_| !was_stopped) else { return };
    if let (Some((id, since)), 1) = (running.first(), running.len())
        && !status.success()
    {
        blame(id, &format!("it ended its process ({status})"), Outcome::Crashed, since.elapsed());
    } else if !running.is_empty() {
        let ids = Vec::from_iter(running.keys().map(String::as_str)).join(", ");
        batch.warn(&format!("these tests were started, and never reported: {ids}"));
    }
    if is_through {
        batch.went_through_all();
    }
    if !has_outcomes && !is_through && status.success() {
        if batch.may_skip() {
            batch.fall_back(&format!("rtp could not steer `{line}`, so it ran whole, whatever the limits"));
        } else {
            batch.warn(&format!("rtp could not steer `{line}`, so it has the verdict and no single test"));
        }
    }
    let cause = if has_outcomes { "although no test did" } else { "before it reported a test" };
    batch.command_ended((!status.success()).then(|| account(line, &format!("it failed ({status}), {cause}"))));
}

/// The failure of something that gave no account of its own: where it was interrupted, or else its last `output`.
pub(crate) fn unfinished(id: &str, message: &str, output: &str, stack: Option<&Failure>) -> Failure {
    let (details, frames) = stack.map_or((output, &[][..]), |stack| (stack.details(), stack.frames()));
    let details = format!("{details}\n{message}");
    Failure::new(id, message).with_details(details.trim_start_matches('\n')).with_frames(frames.to_vec())
}

impl Caller for Batch<'_> {
    fn report(&mut self, report: Report<'_>) {
        match report {
            Report::Started(id) => self.started(id),
            Report::Failed(failure) => self.failed(failure),
            Report::Finished(id, outcome, duration) => self.finished(id, outcome, duration),
            Report::Cached(id, outcome) => self.cached(id, outcome),
            Report::Subtest(id, outcome, duration, failure) => self.subtest(id, outcome, duration, failure),
            Report::Label(id, names) => self.label(id, names),
            Report::Absent(id) => self.settle(id),
            Report::Output(text) => self.output(text),
            Report::Warning(warning) => self.warn(warning),
            Report::LeftOut(what) => self.fall_back(what),
        }
    }

    fn order(&mut self, collection: &Collection) -> Result<Order> {
        Batch::order(self, collection).map_err(|error| match error {
            rtp_core::Error::Cancelled => Error::Cancelled,
            error => Error::tool("ordering the tests", &error.to_string()),
        })
    }

    fn may_skip(&self) -> bool {
        Batch::may_skip(self)
    }

    fn should_stop(&mut self) -> bool {
        Batch::should_stop(self)
    }

    fn is_cancelled(&self) -> bool {
        Batch::is_cancelled(self)
    }

    fn failures_left(&self) -> Option<usize> {
        Batch::failures_left(self)
    }

    fn workers(&self) -> Option<usize> {
        Batch::workers(self)
    }

    fn is_retry(&self) -> bool {
        Batch::is_retry(self)
    }

    fn files(&self) -> Option<&[String]> {
        Batch::files(self)
    }
}
