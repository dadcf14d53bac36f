//! An interpreter that serves runs in a scratch copy, one at a time.

use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::pytest::interpreter::Interpreter;
use crate::pytest::messages::{BrokenLimit, Message, Settings};
use crate::report::{End, Report};
use crate::{Error, Result, tool};

const TICK: Duration = Duration::from_millis(100);

pub(crate) type Cancelled<'a> = &'a dyn Fn() -> bool;

#[derive(Debug)]
pub(crate) struct Server {
    interpreter: Interpreter,
    messages: Receiver<Message>,
    is_lost: bool,
}

impl Server {
    /// Starts the server with its files in `home`. The inner error is why it will not serve.
    pub(crate) fn start(
        mut command: Command,
        library: &Path,
        home: &Path,
        settings: &Settings<'_>,
        patience: Duration,
        cancelled: Cancelled<'_>,
    ) -> Result<Result<Self, String>> {
        let (sender, messages) = channel();
        command.env("TMPDIR", home.join("tmp"));
        let interpreter =
            Interpreter::start(command, library, home, settings, move |message| drop(sender.send(message)))?;
        let server = Self { interpreter, messages, is_lost: false };
        let started = Instant::now();
        loop {
            let output = match server.next_message(started, patience, cancelled)? {
                Some(Message::Ready { .. }) => return Ok(Ok(server)),
                Some(Message::Refused { reason }) => return Ok(Err(reason)),
                Some(Message::Gone { output, .. }) => tool::last_lines(&output),
                Some(_) => continue,
                None => String::new(),
            };
            return Ok(Err(format!("it stopped before it ran a test\n{output}")));
        }
    }

    /// Carries out one request; `None` if the server declines it. `progress` gets the tests finished and collected.
    pub(crate) fn run(
        &mut self,
        request: &Value,
        patience: Duration,
        cancelled: Cancelled<'_>,
        progress: &dyn Fn(usize, usize),
    ) -> Result<Option<Report>> {
        self.is_lost = true;
        self.interpreter.send(request);
        let (started, mut report) = (Instant::now(), Report::new());
        loop {
            match self.next_message(started, patience, cancelled)? {
                Some(Message::Declined { .. }) => {
                    self.is_lost = false;
                    return Ok(None);
                }
                Some(Message::Ended { status, broken, peak, output }) => {
                    self.is_lost = false;
                    report.process_ended(status, broken.map(end_for));
                    report.peak_memory = peak;
                    report.output = tool::last_lines(&output);
                    break;
                }
                Some(Message::Gone { .. }) | None => {
                    report.process_ended(0, Some(End::Crashed("took its supervisor down".to_owned())));
                    break;
                }
                Some(message) => {
                    let has_moved = matches!(message, Message::Collected { .. } | Message::Result(_));
                    report.apply(message);
                    if has_moved {
                        progress(report.results().len(), report.collected().len());
                    }
                }
            }
        }
        report.elapsed = started.elapsed();
        Ok(Some(report))
    }

    /// Whether it has died or stopped answering, so that another must take its place.
    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// `None` once `patience` has passed since `started`.
    fn next_message(&self, started: Instant, patience: Duration, cancelled: Cancelled<'_>) -> Result<Option<Message>> {
        while started.elapsed() < patience {
            if cancelled() {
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

fn end_for(limit: BrokenLimit) -> End {
    match limit {
        BrokenLimit::Timeout => End::TimedOut,
        BrokenLimit::Memory => End::OutOfMemory,
        BrokenLimit::Output => End::Flooded,
    }
}
