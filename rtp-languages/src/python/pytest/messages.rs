//! The JSON that an interpreter is started with, and the lines that it sends. `python/pytest_rtp/runner` is the other side.

use std::collections::HashMap;
use std::path::PathBuf;

use rtp_engine::{Collection, Failure};
use serde::{Deserialize, Serialize};

use crate::copy::TestResult;
use crate::python::PytestStart;

/// How far an interpreter goes before it waits for a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Pause {
    /// It has imported pytest.
    Imported,
    /// It has read pytest's settings, and no `conftest.py`.
    Configured,
    /// It has imported the project and some test files.
    Preloaded,
    /// It has collected the whole suite.
    Collected,
}

/// Paths are text here, since JSON cannot hold every path.
#[derive(Debug, Serialize)]
pub(crate) struct Settings<'a> {
    pub root: String,
    pub pause: Pause,
    pub fork: bool,
    pub arguments: &'a [String],
    /// Whether the interpreter outlives edits, and so has to notice them.
    pub live: bool,
    /// The test files that a preloaded interpreter collects ahead, best first.
    pub preload: &'a [&'a str],
    /// The files in which a collected interpreter may have to swap functions.
    pub swappable: &'a [&'a str],
    /// For a scratch copy, the checkout that it was made from and the folder that holds it.
    pub origin: Option<String>,
    pub scratch: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Message {
    /// The interpreter is waiting for a request. One that cannot fork is not reusable, and serves only one.
    Ready {
        reusable: bool,
        packages: PathBuf,
    },
    /// It cannot serve any request.
    Refused {
        reason: String,
    },
    /// It cannot serve this request, because of a change to this file.
    Declined {
        path: PathBuf,
    },
    /// The project is about to write this file.
    Wrote {
        path: String,
    },
    /// The lines that ran while the suite was imported.
    Imported {
        lines: HashMap<String, Vec<u32>>,
    },
    /// The session has loaded its first `conftest.py` files, and is about to collect.
    Configured {
        has_session_hooks: bool,
    },
    /// The file that is being collected, if one is.
    Collecting {
        id: Option<String>,
    },
    Collected {
        collection: Collection,
        #[serde(default)]
        broken: Vec<BrokenFile>,
        /// The name of the answer that a hook waits for.
        reply: Option<String>,
    },
    Started {
        id: String,
    },
    Failed(FailureReport),
    Result(TestResult),
    /// The hook has woken up in the project's own pytest, and waits for its request.
    Waiting {
        reply: String,
        #[serde(flatten)]
        start: PytestStart,
    },
    /// Ctrl-C or `pytest.exit` has ended the session, at this place.
    Interrupted {
        reason: String,
        stack: FailureReport,
    },
    /// The session has ended at its limit on failures, or else because its time was up.
    Stopped {
        for_failures: bool,
    },
    /// A check of the plain run was not made.
    LeftOut {
        text: String,
    },
    Warning {
        text: String,
    },
    /// The files of all imported modules.
    Modules {
        files: Vec<PathBuf>,
    },
    /// pytest has come to its end by itself.
    Finished(Finished),
    /// The session's process has ended, and the interpreter can take another request.
    Ended {
        status: i32,
        broken: Option<BrokenLimit>,
        peak: u64,
        output: String,
    },
    /// The interpreter has ended. It is always the last message.
    Gone {
        status: i32,
        output: String,
    },
}

/// A file that could not be collected.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct BrokenFile {
    pub id: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BrokenLimit {
    Timeout,
    Memory,
    Output,
}

#[derive(Debug, Deserialize)]
pub(crate) struct FailureReport {
    pub id: String,
    pub message: String,
    pub details: String,
    pub frames: Vec<(String, u32)>,
    /// The expected and the actual value.
    pub comparison: Option<(String, String)>,
}

impl From<FailureReport> for Failure {
    fn from(report: FailureReport) -> Self {
        let failure = Self::new(report.id, report.message).with_details(report.details);
        failure.with_frames(report.frames).with_comparison(report.comparison)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Finished {
    /// pytest's exit code.
    pub status: i32,
}

/// pytest's exit codes.
pub(crate) mod exit_code {
    pub const PASSED: i32 = 0;
    pub const FAILED: i32 = 1;
    pub const INTERNAL_ERROR: i32 = 3;
    pub const USAGE_ERROR: i32 = 4;
    pub const NO_TESTS: i32 = 5;
}
