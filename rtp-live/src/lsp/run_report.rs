//! Tells the editor how one run goes: by `rtp/run` if it takes that, and else by the standard messages.

use std::time::{Duration, Instant};

use lsp_types::{Location, MessageType};
use rtp_core::{Snapshot, TestId};
use rtp_engine::{Ending, Failure, Progress, RunEvent};
use serde_json::{Value, json};

use super::client::{Client, WorkDone};
use super::diagnostics::{Diagnostics, Topic, code_on};
use super::places::Root;
use super::ranking;
use crate::failures::{self, Places};
use crate::tester::{Ended, ends_failure};

const METHOD: &str = "rtp/run";
/// The least time between two reports of the counts.
const TICK: Duration = Duration::from_millis(200);

pub(super) struct RunReport<'a> {
    client: &'a Client,
    root: &'a Root,
    diagnostics: &'a Diagnostics,
    work: Option<WorkDone>,
    last_tick: Instant,
}

impl<'a> RunReport<'a> {
    /// `cause` is `command` or `save`. [`end`](Self::end) or [`fail`](Self::fail) must follow.
    pub fn begin(cause: &str, client: &'a Client, root: &'a Root, diagnostics: &'a Diagnostics) -> Self {
        client.notify_versioned(METHOD, || json!({ "event": "started", "cause": cause }));
        let work = (!client.abilities.rtp_notifications).then(|| client.begin_work("rtp: running tests"));
        Self { client, root, diagnostics, work, last_tick: Instant::now() }
    }

    fn send(&self, event: impl FnOnce() -> Value) {
        self.client.notify_versioned(METHOD, event);
    }

    pub fn event(&mut self, event: &RunEvent<'_>, progress: &Progress, snapshot: &Snapshot) {
        match event {
            RunEvent::Failed(failure) => self.failure(failure, progress, snapshot),
            RunEvent::Finished(test) => {
                let (id, outcome) = (TestId::new(test.id()), test.outcome());
                self.send(|| {
                    let (function, seconds) = (id.without_case().as_str(), test.duration().as_secs_f64());
                    json!({ "event": "test", "id": test.id(), "function": function, "outcome": outcome.name(), "seconds": seconds })
                });
                self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Failure(id) if ends_failure(test, id)));
            }
            RunEvent::Withdrawn(id) => {
                self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Failure(failed) if failed == id));
            }
            RunEvent::Progress if self.last_tick.elapsed() >= TICK => {
                self.last_tick = Instant::now();
                if let Some(work) = &self.work {
                    work.report(&counts(progress, "to go"));
                }
                self.send(|| json!({ "event": "progress", "running": progress.running(), "left": progress.not_run() }));
            }
            RunEvent::Output(text) => self.send(|| json!({ "event": "output", "text": text })),
            RunEvent::Warning(warning) => self.client.warn(warning),
            _ => {}
        }
    }

    fn failure(&self, failure: &Failure, progress: &Progress, snapshot: &Snapshot) {
        let places = Places::of(failure, snapshot);
        self.send(|| {
            let locate = |place: (&str, u32)| Some(Location::new(self.root.uri(place.0)?, code_on(snapshot, place)));
            let function = TestId::new(failure.id()).without_case().as_str();
            let (expected, actual) = failures::comparison(failure).unzip();
            json!({
                "event": "failure",
                "id": failure.id(),
                "test": ranking::describe(function, snapshot.suite().find(function), self.root),
                "message": failure.message(),
                "details": failure.details(),
                "location": locate(places.in_test),
                "frames": Vec::from_iter(places.frames.iter().copied().filter_map(locate)),
                "expected": expected,
                "actual": actual,
            })
        });
        // A test can fail twice in one run, as in its call and its teardown.
        if progress.failures().iter().filter(|earlier| earlier.id() == failure.id()).count() == 1 {
            self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Failure(id) if id == failure.id()));
        }
        self.diagnostics.add_failure(failure, &places, snapshot);
    }

    pub fn end(self, Ended { summary, not_asked, mut caveats, late_saves, unknown_ids }: Ended) {
        caveats.extend(unknown_ids.filter(|_| summary.is_success()).into_iter().chain(late_saves));
        let not_asked = not_asked.unwrap_or(0);
        let (progress, ending) = (summary.progress(), summary.ending());
        self.send(|| {
            json!({
                "event": "ended",
                "ending": ending.name(),
                "error": ending.error(),
                "passed": progress.passed(),
                "failed": progress.failed(),
                "skipped": progress.skipped(),
                "notRun": progress.not_run() + not_asked,
                "caveats": caveats,
            })
        });
        if let Some(reason) = ending.error() {
            self.client.show(MessageType::ERROR, reason);
        } else if !self.client.abilities.rtp_notifications && *ending != Ending::Cancelled {
            caveats.iter().for_each(|caveat| self.client.warn(caveat));
            let kind = if summary.is_success() { MessageType::INFO } else { MessageType::WARNING };
            let others = if not_asked > 0 { format!("; {not_asked} not asked for") } else { String::new() };
            self.client.show(kind, counts(progress, "not run") + &others);
        }
    }

    /// The run has ended before it had a summary.
    pub fn fail(self, error: &rtp_core::Error) {
        let reason = (!matches!(error, rtp_core::Error::Cancelled)).then(|| error.to_string());
        let ending = reason.clone().map_or(Ending::Cancelled, Ending::Broken);
        self.send(|| json!({ "event": "ended", "ending": ending.name(), "error": reason }));
        if let Some(reason) = reason {
            self.client.show(MessageType::ERROR, reason);
        }
    }
}

fn counts(progress: &Progress, waiting: &str) -> String {
    let done = format!("{} passed, {} failed, {} skipped", progress.passed(), progress.failed(), progress.skipped());
    match progress.not_run() {
        0 => done,
        left => format!("{done}, {left} {waiting}"),
    }
}
