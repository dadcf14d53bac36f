//! An interpreter that serves runs in a scratch copy, one at a time.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rtp_process::program::last_lines;
use rtp_process::{End, Error, Result};
use serde_json::{Value, json};

use crate::copy::{CopyOptions, Report, Request};
use crate::python::pytest::interpreter::Interpreter;
use crate::python::pytest::messages::{BrokenLimit, Message, Settings, exit_code};

const TICK: Duration = Duration::from_millis(100);
/// How long an interpreter may take to start, and to collect a suite.
const START_UP: Duration = Duration::from_secs(1800);

#[derive(Debug)]
pub(super) struct Server {
    interpreter: Interpreter,
    messages: Receiver<Message>,
    is_lost: bool,
}

impl Server {
    /// Starts the server with its files in `home`. The inner error is why it will not serve.
    pub fn start(
        mut command: Command,
        library: &Path,
        home: &Path,
        settings: &Settings<'_>,
        options: &CopyOptions,
    ) -> Result<Result<Self, String>> {
        let (sender, messages) = channel();
        command.env("TMPDIR", home.join("tmp"));
        let interpreter =
            Interpreter::start(command, library, home, settings, move |message| drop(sender.send(message)))?;
        let server = Self { interpreter, messages, is_lost: false };
        let started = Instant::now();
        loop {
            let output = match server.next_message(started, START_UP, options)? {
                Some(Message::Ready { .. }) => return Ok(Ok(server)),
                Some(Message::Refused { reason }) => return Ok(Err(reason)),
                Some(Message::Gone { output, .. }) => last_lines(&output),
                Some(_) => continue,
                None => String::new(),
            };
            return Ok(Err(format!("it stopped before it ran a test\n{output}")));
        }
    }

    /// Carries out one request, whose message also has the fields of `extras`. `None` if the server declines it.
    pub fn run(&mut self, request: &Request<'_>, extras: Value, options: &CopyOptions) -> Result<Option<Report>> {
        let mut message = json!(request);
        message["coverage"] = true.into();
        for (name, value) in extras.as_object().into_iter().flatten() {
            message[name] = value.clone();
        }
        self.is_lost = true;
        self.interpreter.send(&message);
        let (started, mut report, mut code) = (Instant::now(), Report::default(), None);
        report.measured.end = loop {
            match self.next_message(started, request.limits.backstop(), options)? {
                Some(Message::Imported { lines }) => report.import_lines = lines,
                Some(Message::Collected { collection, broken, .. }) => {
                    report.collected = collection.ids().map(str::to_owned).collect();
                    report.collection = collection;
                    report.broken = broken.into_iter().map(|file| (file.id, file.message)).collect();
                    options.report_progress(0, report.collected.len());
                }
                Some(Message::Started { id }) => report.measured.running = Some(id),
                Some(Message::Result(test)) => {
                    report.measured.running = None;
                    report.results.push(test);
                    options.report_progress(report.results.len(), report.collected.len());
                }
                Some(Message::Modules { files }) => report.modules = files,
                Some(Message::Finished(finished)) => code = Some(finished.status),
                Some(Message::Declined { .. }) => {
                    self.is_lost = false;
                    return Ok(None);
                }
                Some(Message::Ended { status, broken, peak, output }) => {
                    self.is_lost = false;
                    report.measured.peak_memory = peak;
                    report.measured.output = last_lines(&output);
                    break broken.map_or_else(|| end_of(code, status, &report), end_for);
                }
                Some(Message::Gone { .. }) | None => break End::Crashed("took its supervisor down".to_owned()),
                Some(_) => {}
            }
        };
        report.measured.testing = started.elapsed();
        Ok(Some(report))
    }

    /// Whether it has died or stopped answering, so that another must take its place.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// `None` once `patience` has passed since `started`.
    fn next_message(&self, started: Instant, patience: Duration, options: &CopyOptions) -> Result<Option<Message>> {
        while started.elapsed() < patience {
            if options.is_cancelled() {
                return Err(Error::Cancelled);
            }
            match self.messages.recv_timeout(TICK) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(None)
    }
}

/// `code` is pytest's own, if it came to its end, and `status` is the process's.
fn end_of(code: Option<i32>, status: i32, report: &Report) -> End {
    let crashed = |how: &str| End::Crashed(how.to_owned());
    match code {
        Some(exit_code::PASSED | exit_code::FAILED | exit_code::NO_TESTS) if report.interrupted_test().is_none() => {
            End::Finished
        }
        Some(exit_code::INTERNAL_ERROR) => crashed("broke pytest itself"),
        Some(exit_code::USAGE_ERROR) => crashed("was refused for its paths, its options or a conftest.py"),
        Some(_) => crashed("was interrupted"),
        None if status < 0 => crashed(&format!("died of signal {}", status.unsigned_abs())),
        None => crashed(&format!("exited with status {status} before the end")),
    }
}

fn end_for(limit: BrokenLimit) -> End {
    match limit {
        BrokenLimit::Timeout => End::TimedOut,
        BrokenLimit::Memory => End::OutOfMemory,
        BrokenLimit::Output => End::Flooded,
    }
}
