//! The recorder's spool as a series of events. Whatever reads a spool reads it through here.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::Error;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// Files and traces are numbered by their order in the spool.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub(crate) enum Event {
    Start {
        version: u32,
    },
    Collected {
        ids: Vec<String>,
    },
    File {
        path: String,
        text: String,
    },
    /// The lines that one code object ran. `first` is its first line, or 0 for a module's body.
    Trace {
        file: usize,
        first: u32,
        lines: Vec<u32>,
    },
    /// Traces that ran while a module was imported, in a test or before any.
    Imported {
        ran: Vec<usize>,
    },
    /// The set-up or the teardown of a fixture that tests share.
    Fixture {
        instance: u64,
        key: String,
        seconds: f64,
        #[serde(default)]
        ran: Vec<usize>,
        #[serde(default)]
        opened: Vec<String>,
        /// It started a process that may have run the project's code unseen.
        #[serde(default)]
        untraced: bool,
    },
    Test {
        id: String,
        outcome: Outcome,
        seconds: f64,
        shared_seconds: f64,
        exact: bool,
        #[serde(default)]
        fixtures: Vec<u64>,
        #[serde(default)]
        ran: Vec<usize>,
        #[serde(default)]
        opened: Vec<String>,
        /// It started a process that may have run the project's code unseen.
        #[serde(default)]
        untraced: bool,
    },
    #[serde(other)]
    Later,
}

/// The files of a spool folder, one for each pytest session.
pub(crate) fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(Error::io(folder))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort();
    Ok(paths)
}

/// Gives each event of a file to `apply`, which answers `None` if the event names a number that it does not know.
pub(crate) fn read(path: &Path, mut apply: impl FnMut(Event) -> Option<()>) -> Result<(), Error> {
    let mut reader = BufReader::new(File::open(path).map_err(Error::io(path))?);
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        reader.read_until(b'\n', &mut bytes).map_err(Error::io(path))?;
        // A process that was killed leaves half a line, and the lines before it still hold.
        if !bytes.ends_with(b"\n") {
            break;
        }
        let malformed = |cause: String| Error::Spool { path: path.to_owned(), line, cause };
        match serde_json::from_slice(&bytes).map_err(|error| malformed(error.to_string()))? {
            Event::Start { version: found } if found > VERSION => {
                return Err(Error::NewerFormat { path: path.to_owned(), found, known: VERSION });
            }
            event => apply(event)
                .ok_or_else(|| malformed("it names a file or a trace that came in no earlier line".into()))?,
        }
    }
    Ok(())
}
