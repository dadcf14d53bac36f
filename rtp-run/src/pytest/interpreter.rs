//! One Python process that serves pytest sessions, and the JSON lines that we exchange with it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use super::messages::{Message, Settings};
use crate::environment::Cache;
use crate::error::At;
use crate::tool::KEY_VARIABLE;
use crate::{Error, Result};

/// The program passes itself on, for the interpreters that it starts where it cannot fork.
const BOOTSTRAP: &str = "code = 'import sys; sys.path.append(sys.argv[1]); from rtp_pytest.runner.main import main; \
                         main(\"code = %r; exec(code)\" % code)'; exec(code)";
/// Starts each message, because a sandbox may print lines of its own.
const MARK: &[u8] = b"rtp-runner ";
/// An interpreter that was dismissed has this long to tear its session down and leave.
const TIME_TO_LEAVE: Duration = Duration::from_secs(4);
const OUTPUT_KEPT: u64 = 4096;

/// The name under which the project's own pytest loads our hook.
pub(super) const HOOK_PLUGIN: &str = "rtp_hook";

/// A folder in the user's cache that has the Python files, where they are compiled once and not for every run.
///
/// It also declares the hook as a plugin. So any pytest that has the folder on its path loads the hook, and one
/// that lacks it, as behind a script which sets `PYTHONPATH` anew, misses nothing.
pub(super) fn library(spare: &Path) -> Result<PathBuf> {
    let write = |library: &Path| {
        let about = library.join(format!("{HOOK_PLUGIN}-1.dist-info"));
        let entry_points = format!("[pytest11]\n{HOOK_PLUGIN} = rtp_pytest.runner.entry\n");
        fs::create_dir_all(&about)
            .and_then(|()| fs::write(about.join("METADATA"), format!("Name: {HOOK_PLUGIN}\nVersion: 1\n")))
            .and_then(|()| fs::write(about.join("entry_points.txt"), entry_points))
            .at(&about)?;
        write_python_files(library)
    };
    let texts: Vec<&str> = rtp_pytest_files::FILES.iter().map(|(_, text)| *text).collect();
    let cached = Cache::new(None).and_then(|cache| cache.entry("runners", "pytest", &texts, write));
    cached.or_else(|_| write(spare).map(|()| spare.to_owned()))
}

/// Writes the Python files that an interpreter needs into the folder `library`.
pub(crate) fn write_python_files(library: &Path) -> Result<()> {
    rtp_pytest_files::FILES.iter().try_for_each(|(name, text)| {
        let path = library.join("rtp_pytest").join(name);
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).at(&path)
    })
}

/// Dropping it ends its session, and all that the tests started.
#[derive(Debug)]
pub(crate) struct Interpreter {
    process: Child,
    /// Closes when the process's output does.
    end_of_output: Receiver<()>,
}

impl Interpreter {
    /// `python` is the interpreter's command, without arguments. It keeps its own files in the folder `home`.
    /// `on_message` is called on another thread, and last with [`Message::Gone`].
    pub fn start(
        mut python: Command,
        library: &Path,
        home: &Path,
        settings: &Settings<'_>,
        on_message: impl Fn(Message) + Send + 'static,
    ) -> Result<Self> {
        let (output, temp) = (home.join("out"), home.join("tmp"));
        fs::create_dir_all(&temp).at(&temp)?;
        let mut settings = json!(settings);
        for (name, path) in [("home", home), ("output", &output), ("temp", &temp), ("heartbeat", &home.join("beat"))] {
            settings[name] = path.to_string_lossy().into();
        }
        let log = File::options().create(true).append(true).open(&output).at(&output)?;
        python.args(["-c", BOOTSTRAP]).arg(library).env_remove("RTP_SPOOL").env_remove(KEY_VARIABLE);
        python.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        // Ctrl-C must not reach it: it sees its input end, and stops its session in good order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut python, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut python, 0x200); // CREATE_NEW_PROCESS_GROUP
        tracing::debug!(command = ?python.get_program(), pause = %settings["pause"], "starting an interpreter");
        let mut process = python
            .spawn()
            .map_err(|cause| Error::Start { program: python.get_program().to_string_lossy().into_owned(), cause })?;

        let (is_open, end_of_output) = channel();
        let stdout = process.stdout.take();
        std::thread::spawn(move || {
            let last = stdout.and_then(|stdout| read_until_gone(stdout, &on_message));
            on_message(last.unwrap_or_else(|| Message::Gone { status: 1, output: end_of(&output) }));
            drop(is_open);
        });
        let mut interpreter = Self { process, end_of_output };
        interpreter.send(&settings);
        Ok(interpreter)
    }

    pub fn send(&mut self, message: &Value) {
        self.write(&format!("{message}\n"));
    }

    /// Interrupts its session as Ctrl-C would. It takes an interpreter that is reusable.
    pub fn interrupt(&mut self) {
        self.write("\n");
    }

    fn write(&mut self, line: &str) {
        if let Some(input) = &mut self.process.stdin {
            // If it has died, its last message says so.
            let _ = input.write_all(line.as_bytes());
        }
    }

    /// Tells it to stop its session and leave.
    pub fn dismiss(&mut self) {
        drop(self.process.stdin.take());
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        self.dismiss();
        let _ = self.end_of_output.recv_timeout(TIME_TO_LEAVE);
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Passes on every message but [`Message::Gone`], which it returns.
fn read_until_gone(stream: impl Read, on_message: &impl Fn(Message)) -> Option<Message> {
    for line in BufReader::new(stream).split(b'\n').map_while(|line| line.ok()) {
        match line.strip_prefix(MARK).map(serde_json::from_slice) {
            Some(Ok(last @ Message::Gone { .. })) => return Some(last),
            Some(Ok(message)) => on_message(message),
            // A session that is killed may leave half a line.
            Some(Err(error)) => tracing::debug!(%error, "skipping an incomplete message"),
            None => {}
        }
    }
    None
}

/// The last that was printed, which is where a program says why it stopped.
fn end_of(output: &Path) -> String {
    let mut tail = Vec::new();
    if let Ok(mut file) = File::open(output) {
        let length = file.metadata().map_or(0, |about| about.len());
        let _ = file.seek(SeekFrom::Start(length.saturating_sub(OUTPUT_KEPT)));
        let _ = file.take(OUTPUT_KEPT).read_to_end(&mut tail);
    }
    String::from_utf8_lossy(&tail).trim().to_owned()
}
