//! One Python process that serves pytest sessions, and the JSON lines that we exchange with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rtp_process::{At, Cache, Result, Server};
use serde_json::{Value, json};

use super::messages::{Message, Settings};

/// The program passes itself on, for the interpreters that it starts where it cannot fork.
const BOOTSTRAP: &str = "code = 'import sys; sys.path.append(sys.argv[1]); from rtp_pytest.runner.main import main; \
                         main(\"code = %r; exec(code)\" % code)'; exec(code)";
const MARK: &str = "rtp-runner ";
/// An interpreter that was dismissed has this long to tear its session down and leave.
const TIME_TO_LEAVE: Duration = Duration::from_secs(4);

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
pub(crate) struct Interpreter(Server);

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
        python.args(["-c", BOOTSTRAP]).arg(library).env_remove("RTP_SPOOL");
        tracing::debug!(command = ?python.get_program(), pause = %settings["pause"], "starting an interpreter");
        let mut interpreter = Self(Server::start(python, &output.clone(), MARK, TIME_TO_LEAVE, move |lines| {
            for line in lines {
                match serde_json::from_slice(&line) {
                    Ok(last @ Message::Gone { .. }) => return on_message(last),
                    Ok(message) => on_message(message),
                    // A session that is killed may leave half a line.
                    Err(error) => tracing::debug!(%error, "skipping an incomplete message"),
                }
            }
            on_message(Message::Gone { status: 1, output: Server::end_of_log(&output) });
        })?);
        interpreter.send(&settings);
        Ok(interpreter)
    }

    pub fn send(&mut self, message: &Value) {
        self.0.send(&message.to_string());
    }

    /// Interrupts its session as Ctrl-C would. It takes an interpreter that is reusable.
    pub fn interrupt(&mut self) {
        self.0.send("");
    }

    /// Tells it to stop its session and leave.
    pub fn dismiss(&mut self) {
        self.0.dismiss();
    }
}
