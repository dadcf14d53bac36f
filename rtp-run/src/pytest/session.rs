//! Follows one pytest session from its messages, and tells the batch what became of it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rtp_engine::{Batch, Ending, Failure, Outcome};
use serde_json::Value;

use super::messages::{FailureReport, Finished, TestReport, TestStatus, exit_code};
use super::pool::Key;
use super::reports::Reports;

/// The id of a failure that belongs to no test or file, such as a coverage floor that was missed.
const WHOLE_SESSION: &str = "pytest";

/// What a session is busy with.
pub(super) enum Activity {
    Collecting(String),
    Running(String),
}

/// Why rtp interrupted a session.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Interruption {
    RunEnded,
    TimedOut(Duration),
}

pub(super) struct PytestSession {
    pub key: Key,
    pub request: Value,
    pub order_file: PathBuf,
    pub junit_file: PathBuf,
    pub is_preloaded: bool,
    pub has_started: bool,
    pub has_collected: bool,
    /// Whether the user should see what plugins write at its end.
    pub shows_summary: bool,
    pub declines: u32,
    pub activity: Option<(Activity, Instant)>,
    pub interruption: Option<Interruption>,
    pub finished: Option<Finished>,
    /// The tests and files that it has reported.
    reported: Vec<String>,
    has_failure: bool,
}

impl PytestSession {
    pub fn new(key: Key, request: Value, order_file: PathBuf, junit_file: PathBuf) -> Self {
        Self {
            key,
            request,
            order_file,
            junit_file,
            is_preloaded: false,
            has_started: false,
            has_collected: false,
            shows_summary: false,
            declines: 0,
            activity: None,
            interruption: None,
            finished: None,
            reported: Vec::new(),
            has_failure: false,
        }
    }

    pub fn failed(&mut self, report: FailureReport, batch: &mut Batch<'_>) {
        self.has_failure = true;
        self.reported.push(report.id.clone());
        batch.failed(report.into());
    }

    pub fn test_ended(&mut self, test: TestReport, batch: &mut Batch<'_>) {
        let outcome = match test.outcome {
            TestStatus::Passed => Outcome::Passed,
            TestStatus::Failed => Outcome::Failed,
            TestStatus::Skipped => Outcome::Skipped,
        };
        self.activity = None;
        batch.finished(&test.id, outcome, Duration::try_from_secs_f64(test.seconds).unwrap_or_default());
        self.reported.push(test.id);
    }

    /// Its process has ended with `status`, and `output` is the last that it printed.
    pub fn ended(mut self, status: i32, output: &str, batch: &mut Batch<'_>, reports: &mut Reports) {
        let is_whole = self.finished.is_some() && self.activity.is_none();
        if let Some(finished) = &self.finished {
            batch.set_up_took(Duration::try_from_secs_f64(finished.session_fixture_seconds).unwrap_or_default());
            reports.has_coverage |= finished.coverage;
        }
        match (self.interruption, self.finished.take()) {
            (Some(Interruption::RunEnded), _) => {}
            (Some(Interruption::TimedOut(limit)), finished) => {
                let message = format!("it did not end within the time-out of {limit:?}");
                let stack = finished.and_then(|finished| finished.stack);
                let (details, frames) = stack.map(|stack| (stack.details, stack.frames)).unwrap_or_default();
                self.blame_activity(&message, &details, frames, Outcome::TimedOut, batch);
            }
            (None, Some(finished)) => self.judge(finished, output, batch),
            (None, None) => {
                let how = if status < 0 { format!("signal {}", -status) } else { format!("exit code {status}") };
                self.blame_activity(
                    &format!("it ended pytest's process with {how}"),
                    output,
                    Vec::new(),
                    Outcome::Crashed,
                    batch,
                );
            }
        }
        if is_whole {
            reports.junit_parts.push(self.junit_file);
        } else {
            reports.missing_from_junit.extend(self.reported);
        }
    }

    /// Makes a failure of the test or file that the session was busy with. The run goes on without it.
    fn blame_activity(
        &mut self,
        message: &str,
        details: &str,
        frames: Vec<(String, u32)>,
        outcome: Outcome,
        batch: &mut Batch<'_>,
    ) {
        let details = format!("{details}\n{message}");
        let failure =
            |id: &str| Failure::new(id, message).with_details(details.trim_start_matches('\n')).with_frames(frames);
        match self.activity.take() {
            Some((Activity::Running(id), since)) => {
                batch.failed(failure(&id));
                batch.finished(&id, outcome, since.elapsed());
                self.reported.push(id);
            }
            Some((Activity::Collecting(file), _)) => {
                batch.file_crashed(failure(&file));
                self.reported.push(file);
            }
            None => batch.end_run(Ending::Aborted(format!("{details}, outside any test").trim_start().to_owned())),
        }
    }

    /// pytest has ended by itself.
    fn judge(&mut self, finished: Finished, output: &str, batch: &mut Batch<'_>) {
        let Finished { status, summary, .. } = &finished;
        let printed = format!("{summary}\n{output}").trim().to_owned();
        if finished.surplus || finished.wants_workers.is_some() {
            return;
        }
        if let Some(path) = &finished.broken_conftest {
            batch.end_run(Ending::Aborted(format!("{path} could not be imported")));
        } else if let Some(reason) = &finished.interrupted {
            // `pytest.exit` often guards against running in the wrong place, so no further batch may start.
            let place = batch.progress().running().map(|id| format!(" in {id}")).unwrap_or_default();
            batch.end_run(Ending::Aborted(format!("pytest was told to stop{place}: {reason}")));
        } else if *status == exit_code::INTERNAL_ERROR && matches!(self.activity, Some((Activity::Collecting(_), _))) {
            self.blame_activity(
                "importing it ended pytest",
                printed.lines().last().unwrap_or(""),
                Vec::new(),
                Outcome::Crashed,
                batch,
            );
        } else if *status == exit_code::INTERNAL_ERROR {
            batch.end_run(Ending::Broken(printed));
        } else if *status == exit_code::USAGE_ERROR || !self.has_collected {
            // A file that the user named and that fails to import is a usage error to pytest.
            let ending = if self.has_failure { Ending::Aborted } else { Ending::Refused };
            batch.end_run(ending(if printed.is_empty() { "pytest collected nothing".to_owned() } else { printed }));
        } else if !matches!(*status, exit_code::PASSED | exit_code::NO_TESTS) && !self.has_failure {
            let message = format!("a plugin made pytest exit with code {status}, although no test failed");
            batch.failed(Failure::new(WHOLE_SESSION, &message).with_details(format!("{message}\n{summary}")));
        } else if self.shows_summary && !summary.is_empty() {
            batch.output(&format!("{summary}\n"));
        }
    }
}
