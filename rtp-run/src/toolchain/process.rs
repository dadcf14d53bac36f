//! One call of a toolchain: its output line by line, its limits, and the end of all that it started.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use super::Job;
use crate::error::At;
use crate::{End, Error, Result};

const TICK: Duration = Duration::from_millis(10);
/// An interrupted runner has this long to tear down and leave.
const TIME_TO_LEAVE: Duration = Duration::from_secs(3);
/// A daemon may keep the output open for ever, so it is read for only this long after the runner has ended.
const AFTERMATH: Duration = Duration::from_millis(200);
/// A longer line comes in pieces. cargo-nextest lists a whole suite on one.
const LONGEST_LINE: u64 = 256 << 20;
const LINES_KEPT: usize = 60;
const BYTES_KEPT_OF_A_LINE: usize = 2_000;

/// What a [`Process`] has to say.
#[derive(Debug)]
pub enum Line {
    /// A line of its standard output or standard error, without its end.
    Output(String),
    /// A line that our reporter inside it added to the file of events.
    Event(String),
}

/// How a [`Process`] ended.
#[derive(Debug)]
pub struct Exit {
    /// Whether its exit code was 0.
    pub is_success: bool,
    /// The last lines that it printed, and how it ended.
    pub output: String,
}

/// A running command. Dropping it interrupts the command, and ends all that it started.
#[derive(Debug)]
pub struct Process {
    child: Child,
    lines: Receiver<Vec<u8>>,
    /// The file of events, and the part of a line that has been read from it.
    events: Option<(BufReader<File>, Vec<u8>)>,
    last_lines: VecDeque<String>,
    ended: Option<(ExitStatus, Instant)>,
    is_output_closed: bool,
    /// Whether what it leaves running is ended too. The user's own daemons are not.
    owns_leftovers: bool,
}

impl Process {
    pub(super) fn start(mut command: Command, owns_leftovers: bool) -> Result<Self> {
        let program = command.get_program().to_string_lossy().into_owned();
        let cannot_start = |cause| Error::Start { program: program.clone(), cause };
        // One pipe for both streams keeps their lines in order.
        let (reader, writer) = std::io::pipe().map_err(cannot_start)?;
        command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(cannot_start)?).stderr(writer);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        tracing::debug!(program, arguments = ?Vec::from_iter(command.get_args().take(40)), "starting a runner");
        let child = command.spawn().map_err(cannot_start)?;

        let (sender, lines) = sync_channel(256);
        std::thread::spawn(move || {
            let mut reader = BufReader::new(reader);
            loop {
                let mut line = Vec::new();
                let length = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).unwrap_or(0);
                if length == 0 || sender.send(line).is_err() {
                    return;
                }
            }
        });
        let last_lines = VecDeque::new();
        Ok(Self { child, lines, events: None, last_lines, ended: None, is_output_closed: false, owns_leftovers })
    }

    /// Also follows the lines that are added to the file at `path`, where the tests' own output cannot split them.
    pub fn with_events(mut self, path: &Path) -> Result<Self> {
        self.events = Some((BufReader::new(File::open(path).at(path)?), Vec::new()));
        Ok(self)
    }

    /// Waits for the next line. `None` once the command has ended, or has been stopped for breaking a limit.
    pub fn next_line(&mut self, job: &mut Job<'_>) -> Result<Option<Line>> {
        loop {
            if let Some(end) = job.check_limits(self.child.id())?.filter(|_| self.ended.is_none()) {
                self.stop(if end == End::TimedOut { TIME_TO_LEAVE } else { Duration::ZERO });
                job.stopped_at_limit(end);
                return Ok(None);
            }
            let has_ended = self.ended.is_some_and(|(_, at)| self.is_output_closed || at.elapsed() > AFTERMATH);
            if let Some(event) = self.next_event() {
                return Ok(Some(Line::Event(event)));
            }
            let received = match self.is_output_closed {
                true if has_ended => return Ok(None),
                true => Err(RecvTimeoutError::Disconnected),
                false => self.lines.recv_timeout(TICK),
            };
            match received {
                Ok(bytes) => {
                    job.printed(bytes.len());
                    return Ok(Some(Line::Output(self.keep(&bytes))));
                }
                Err(RecvTimeoutError::Timeout) if has_ended => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => self.is_output_closed = true,
            }
            if !self.has_exited() && self.is_output_closed {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn has_exited(&mut self) -> bool {
        self.ended = self.ended.or_else(|| Some((self.child.try_wait().ok()??, Instant::now())));
        self.ended.is_some()
    }

    fn next_event(&mut self) -> Option<String> {
        let (file, line) = self.events.as_mut()?;
        file.read_until(b'\n', line).ok()?;
        line.ends_with(b"\n").then(|| String::from_utf8_lossy(&std::mem::take(line)).into_owned())
    }

    fn keep(&mut self, bytes: &[u8]) -> String {
        let line = String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).to_owned();
        // A line for programs would only bury the runner's last words.
        if !line.starts_with("{\"") {
            if self.last_lines.len() == LINES_KEPT {
                self.last_lines.pop_front();
            }
            self.last_lines.push_back(line[..line.floor_char_boundary(BYTES_KEPT_OF_A_LINE)].to_owned());
        }
        line
    }

    /// How it ended. Call it once there is no [next line](Self::next_line).
    pub fn finish(mut self) -> Exit {
        let status = self.ended.map(|(status, _)| status);
        self.last_lines.extend(status.filter(|status| !status.success()).map(|status| format!("({status})")));
        let output = self.last_lines.make_contiguous().join("\n").trim().to_owned();
        Exit { is_success: status.is_some_and(|status| status.success()), output }
    }

    /// Interrupts it as Ctrl-C would, and after `patience` kills whatever is left.
    fn stop(&mut self, patience: Duration) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
            let (group, started) = (Pid::from_child(&self.child), Instant::now());
            let _ = kill_process_group(group, Signal::INT);
            while started.elapsed() < patience && !(self.has_exited() && test_kill_process_group(group).is_err()) {
                // It may have to print before it can leave.
                self.lines.try_iter().take(1_000).for_each(drop);
                std::thread::sleep(TICK);
            }
            let _ = kill_process_group(group, Signal::KILL);
        }
        #[cfg(not(unix))]
        let _ = patience;
        let _ = self.child.kill();
        self.ended = self.child.wait().ok().map(|status| (status, Instant::now()));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_exited() {
            self.stop(TIME_TO_LEAVE);
        } else if self.owns_leftovers {
            self.stop(Duration::ZERO);
        }
    }
}

/// The bytes of memory that the processes of a group hold. Only Linux tells, and elsewhere it is 0.
pub(super) fn resident_memory(group: u32) -> u64 {
    let of_process = |entry: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        // After the program's name come the state, the parent and the group, and the resident pages are 22nd.
        let fields = Vec::from_iter(stat.rsplit_once(") ")?.1.split(' '));
        (fields.get(2)?.parse() == Ok(group)).then_some(fields.get(21)?.parse::<u64>().ok()? * 4096)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(of_process).sum()
}
