//! A long-lived process of our own, such as a waiting interpreter, that takes requests and answers them line by line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::program::{KEY_VARIABLE, cannot_start};
use crate::{At, Result};

const LOG_KEPT: u64 = 4096;

/// Dropping it closes its input, gives it some time to leave, and then kills its process group.
#[derive(Debug)]
pub struct Server {
    process: Child,
    time_to_leave: Duration,
    /// Closes when the last answer has been read.
    end_of_answers: Receiver<()>,
}

impl Server {
    /// Its standard error goes to the file `log`. `read` gets its answers on another thread: the lines of its standard
    /// output that start with `mark`, since a sandbox may print lines of its own.
    pub fn start(
        mut command: Command,
        log: &Path,
        mark: &'static str,
        time_to_leave: Duration,
        read: impl FnOnce(&mut dyn Iterator<Item = Vec<u8>>) + Send + 'static,
    ) -> Result<Self> {
        let log = File::options().create(true).append(true).open(log).at(log)?;
        command.env_remove(KEY_VARIABLE).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        // Ctrl-C must not reach it: it sees its input end, and stops in good order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200); // CREATE_NEW_PROCESS_GROUP
        let mut process = command.spawn().map_err(cannot_start(&command))?;

        let (is_open, end_of_answers) = channel();
        let lines = process.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
        let unmarked = move |line: Vec<u8>| Some(line.strip_prefix(mark.as_bytes())?.to_vec());
        std::thread::spawn(move || {
            read(&mut lines.map_while(|line| line.ok()).filter_map(unmarked));
            drop(is_open);
        });
        Ok(Self { process, time_to_leave, end_of_answers })
    }

    /// Sends one line. If it has died, its answers end, and that is how the caller learns of it.
    pub fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.process.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Closes its input, which tells it to leave.
    pub fn dismiss(&mut self) {
        drop(self.process.stdin.take());
    }

    /// The end of a server's log, which is where a program says why it stopped.
    pub fn end_of_log(log: &Path) -> String {
        let mut tail = Vec::new();
        if let Ok(mut file) = File::open(log) {
            let length = file.metadata().map_or(0, |about| about.len());
            let _ = file.seek(SeekFrom::Start(length.saturating_sub(LOG_KEPT)));
            let _ = file.take(LOG_KEPT).read_to_end(&mut tail);
        }
        String::from_utf8_lossy(&tail).trim().to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.dismiss();
        let _ = self.end_of_answers.recv_timeout(self.time_to_leave);
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
