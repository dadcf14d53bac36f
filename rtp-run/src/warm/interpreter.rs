//! One paused pytest, and the JSON lines that it sends.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use serde_json::json;
use tempfile::TempDir;

use super::{Failed, Order, Setup};
use crate::error::At;
use crate::{Error, Result, runner};

const GUARD: &str = "import sys; sys.path[0] = sys.argv[1]; from rtp_runner.warm.guard import main; main()";
/// Collecting ahead stops after this much processor time, so that a large suite is soon ready too.
const PRELOAD_SECONDS: f64 = 2.0;

#[derive(Debug, Deserialize)]
#[serde(tag = "reply", rename_all = "lowercase")]
pub(super) enum Reply {
    Ready {
        packages: PathBuf,
    },
    Declined,
    Accepted {
        reusable: bool,
    },
    Started {
        id: String,
    },
    Failed(Failed),
    Ran {
        id: String,
        outcome: String,
    },
    Covered {
        id: String,
    },
    Wrote {
        path: String,
    },
    Finished,
    /// The run's process has ended, and the interpreter can take another.
    Ended {
        status: i32,
        output: String,
    },
    /// Always the last reply.
    Gone {
        status: i32,
        output: String,
    },
}

#[derive(Debug)]
pub(super) struct Interpreter {
    guard: Child,
    home: TempDir,
}

impl Interpreter {
    /// With `preload`, it imports the project and collects those files before it pauses.
    pub fn start(setup: &Setup, preload: Option<&[&String]>, report: impl Fn(Reply) + Send + 'static) -> Result<Self> {
        // The name is short because tests put sockets, whose paths are limited, inside it.
        let home = tempfile::Builder::new().prefix("rtp").tempdir().at(&std::env::temp_dir())?;
        let folder = dunce::canonicalize(home.path()).at(home.path())?;
        runner::write_python_files(&folder)?;
        let root = dunce::simplified(&setup.root);
        let settings = json!({
            "root": root.to_string_lossy(),
            "home": folder.to_string_lossy(),
            "arguments": setup.arguments,
            "preload": preload,
            "preload_seconds": PRELOAD_SECONDS,
        });
        fs::write(folder.join("settings"), settings.to_string()).at(&folder)?;

        let python = setup.environment.python();
        let mut command = Command::new(python);
        command.args(["-c", GUARD]).arg(&folder).current_dir(root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Outdated bytecode is looked for beside its source.
        command.env_remove("PYTHONPYCACHEPREFIX").env_remove("RTP_SPOOL");
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let programs = python.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&inherited));
        command.env("PATH", std::env::join_paths(programs).unwrap_or(inherited.clone()));
        // Ctrl-C must not kill the guard: it sees its input end, and stops the run first.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200); // CREATE_NEW_PROCESS_GROUP
        let mut guard =
            command.spawn().map_err(|cause| Error::Start { program: python.to_string_lossy().into_owned(), cause })?;

        let output = guard.stdout.take();
        std::thread::spawn(move || {
            let lines = output.into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
            for reply in lines.map_while(|line| line.ok()).filter_map(|line| serde_json::from_slice(&line).ok()) {
                if matches!(reply, Reply::Gone { .. }) {
                    return report(reply);
                }
                report(reply);
            }
            report(Reply::Gone { status: 1, output: String::new() });
        });
        Ok(Self { guard, home })
    }

    pub fn begin(&mut self, run: u64) {
        self.say(&format!("{run}\n"));
    }

    pub fn interrupt(&mut self) {
        self.say("\n");
    }

    fn say(&mut self, line: &str) {
        // If it has died, its last reply says so.
        let _ = self.guard.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
    }

    /// Writes by rename, because the run is already looking for the file.
    pub fn order(&self, run: u64, number: usize, part: &Order) {
        let draft = self.home.path().join("draft");
        let written = fs::write(&draft, json!(part).to_string());
        // The folder goes when the interpreter ends, which its last reply says.
        let _ = written.and_then(|()| fs::rename(&draft, self.home.path().join(format!("order-{run}-{number}"))));
    }

    /// Tells it to stop its run and leave.
    pub fn dismiss(&mut self) {
        drop(self.guard.stdin.take());
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        self.dismiss();
        let _ = self.guard.wait();
    }
}
