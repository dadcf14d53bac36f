//! One Python process that serves runs, and the JSON lines that we exchange with it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use crate::error::At;
use crate::{End, Error, Report, Result, tool};

/// Starts each reply, because a sandbox may print lines of its own.
const MARK: &[u8] = b"rtp-runner ";
const TICK: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
#[serde(tag = "reply", rename_all = "lowercase")]
enum Reply {
    Ready,
    Refused { reason: String },
    Declined,
    Ended { end: String, status: i32, peak: u64 },
}

pub(crate) type Cancelled<'a> = &'a dyn Fn() -> bool;

#[derive(Debug)]
pub(crate) struct Server {
    process: Child,
    replies: Receiver<Reply>,
    events: PathBuf,
    output: PathBuf,
    lost: bool,
}

impl Server {
    /// Starts the server with its files in `folder`. The inner error is why it will not serve.
    pub(crate) fn start(
        mut command: Command,
        mut settings: Value,
        folder: &Path,
        patience: Duration,
        cancelled: Cancelled<'_>,
    ) -> Result<Result<Self, String>> {
        let (events, output, temp) = (folder.join("events"), folder.join("out"), folder.join("tmp"));
        fs::create_dir_all(&temp).at(&temp)?;
        for (name, path) in [("events", &events), ("output", &output), ("temp", &temp)] {
            settings[name] = path.to_string_lossy().into();
        }
        let log = File::options().create(true).append(true).open(&output).at(&output)?;
        command.env("TMPDIR", &temp).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        // Ctrl-C must not kill the supervisor: it sees its input end, and stops the run first.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command
            .spawn()
            .map_err(|cause| Error::Start { program: command.get_program().to_string_lossy().into_owned(), cause })?;

        let (sender, replies) = channel();
        if let Some(stdout) = process.stdout.take() {
            std::thread::spawn(move || {
                let lines = BufReader::new(stdout).split(b'\n').map_while(|line| line.ok());
                lines
                    .filter_map(|line| serde_json::from_slice(line.strip_prefix(MARK)?).ok())
                    .try_for_each(|reply| sender.send(reply))
            });
        }
        let mut server = Self { process, replies, events, output, lost: false };
        Ok(match server.exchange(&settings, patience, cancelled)? {
            Some(Reply::Ready) => Ok(server),
            Some(Reply::Refused { reason }) => Err(reason),
            _ => Err(format!("it stopped before it ran a test\n{}", server.printed())),
        })
    }

    /// Carries out one request; `None` if the server declines it.
    pub(crate) fn run(
        &mut self,
        request: &Value,
        patience: Duration,
        cancelled: Cancelled<'_>,
    ) -> Result<Option<Report>> {
        File::create(&self.events).at(&self.events)?;
        let started = Instant::now();
        let (stopped, status, peak) = match self.exchange(request, patience, cancelled)? {
            Some(Reply::Declined) => return Ok(None),
            Some(Reply::Ended { end, status, peak }) => {
                let stopped = match end.as_str() {
                    "timeout" => Some(End::TimedOut),
                    "memory" => Some(End::OutOfMemory),
                    "output" => Some(End::Flooded),
                    _ => None,
                };
                (stopped, status, peak)
            }
            _ => (Some(End::Crashed("took its supervisor down".to_owned())), 0, 0),
        };
        let elapsed = started.elapsed();
        let events = fs::read(&self.events).unwrap_or_default();
        let mut report = Report::read(&String::from_utf8_lossy(&events), stopped, status);
        (report.elapsed, report.peak_memory, report.output) = (elapsed, peak, self.printed());
        Ok(Some(report))
    }

    /// Whether it has died or stopped answering, so that another must take its place.
    pub(crate) fn is_lost(&self) -> bool {
        self.lost
    }

    fn exchange(&mut self, message: &Value, patience: Duration, cancelled: Cancelled<'_>) -> Result<Option<Reply>> {
        self.lost = true;
        if let Some(input) = &mut self.process.stdin {
            // If it has died, its replies end too.
            let _ = input.write_all(format!("{message}\n").as_bytes());
        }
        let started = Instant::now();
        while started.elapsed() < patience {
            if cancelled() {
                return Err(Error::Cancelled);
            }
            match self.replies.recv_timeout(TICK) {
                Ok(reply) => {
                    self.lost = false;
                    return Ok(Some(reply));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(None)
    }

    fn printed(&self) -> String {
        const TAIL: u64 = 4096;
        let mut tail = Vec::new();
        if let Ok(mut file) = File::open(&self.output) {
            let length = file.metadata().map_or(0, |about| about.len());
            let _ = file.seek(SeekFrom::Start(length.saturating_sub(TAIL)));
            let _ = file.take(TAIL).read_to_end(&mut tail);
        }
        tool::last_lines(&String::from_utf8_lossy(&tail))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // The end of its input tells it to stop the current run and leave.
        drop(self.process.stdin.take());
        let deadline = Instant::now() + Duration::from_secs(3);
        let left = || deadline.saturating_duration_since(Instant::now());
        while self.replies.recv_timeout(left()).is_ok() {}
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
