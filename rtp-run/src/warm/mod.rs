//! Runs tests in the user's own checkout, from interpreters that started before they were needed.
//!
//! This module serves `rtp-live`, and is no part of the promised interface.

mod interpreter;
mod pool;

use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use serde::{Deserialize, Serialize};

use crate::{Environment, Error};
use pool::{Command, Pool};

/// How pytest is started.
#[derive(Clone, Debug)]
pub struct Setup {
    pub root: PathBuf,
    pub environment: Environment,
    pub arguments: Vec<String>,
    /// Whether an interpreter may import the project ahead of a run.
    pub preloads: bool,
}

/// A part of a run's order.
#[derive(Clone, Debug, Serialize)]
pub struct Order {
    /// Node ids of tests or files. A test runs once, at its first mention.
    pub tests: Vec<String>,
    /// Whether everything else that pytest collects comes after them.
    pub rest: bool,
    /// Whether no further part follows.
    pub last: bool,
}

/// A test that failed, or a file that could not be collected.
#[derive(Clone, Debug, Deserialize)]
pub struct Failed {
    pub id: String,
    /// The exception, without the traceback.
    pub message: String,
    /// The traceback, the exception and what the test printed.
    pub text: String,
    /// The traceback's paths and lines inside the project, outermost first.
    pub frames: Vec<(String, u32)>,
}

/// What happens in a run. One that is not cancelled has exactly one `Finished` or `Stopped`.
#[derive(Debug)]
pub enum Step {
    /// An interpreter has taken the run, with the project already imported or not.
    Accepted {
        preloaded: bool,
    },
    Started(String),
    /// Sent at once, before the test's teardown and its `Ran`.
    Failed(Failed),
    Ran {
        id: String,
        passed: bool,
        skipped: bool,
    },
    /// Every test under this entry of the order has run.
    Covered(String),
    /// The tests or their imports are about to write this file of the project.
    Wrote(String),
    /// The folder that the environment installs packages in.
    Packages(PathBuf),
    Finished,
    /// pytest or its interpreter ended early, with this output.
    Stopped(String),
    /// No interpreter could be started.
    Broken(Error),
}

/// Keeps interpreters ready. Dropping it ends them, and all that the tests started.
#[derive(Debug)]
pub struct Warm {
    commands: Sender<Command>,
    thread: Option<JoinHandle<()>>,
    runs: u64,
}

impl Warm {
    /// `report` gets each step with its run's number, on another thread.
    pub fn new(setup: Setup, report: impl Fn(u64, Step) + Send + 'static) -> Self {
        let (commands, received) = channel();
        let pool = Pool::new(setup, commands.clone(), Box::new(report));
        Self { commands, thread: Some(std::thread::spawn(move || pool.serve(&received))), runs: 0 }
    }

    /// Cancels the current run and starts another, which waits for its [`order`](Self::order).
    pub fn start(&mut self) -> u64 {
        self.runs += 1;
        self.send(Command::Start(self.runs));
        self.runs
    }

    pub fn order(&self, part: Order) {
        self.send(Command::Order(part));
    }

    /// Notes saved files, before the next [`start`](Self::start). `only_edits` says that each is a
    /// Python file that was there before and still is.
    pub fn saved(&self, paths: Vec<String>, only_edits: bool) {
        self.send(Command::Saved { paths, only_edits });
    }

    /// Names the test files that are worth collecting ahead of a run, best first.
    pub fn prefer(&self, files: Vec<String>) {
        self.send(Command::Prefer(files));
    }

    fn send(&self, command: Command) {
        // The thread ends only when it is told to.
        let _ = self.commands.send(command);
    }
}

impl Drop for Warm {
    fn drop(&mut self) {
        self.send(Command::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
