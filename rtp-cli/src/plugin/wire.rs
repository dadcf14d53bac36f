//! The JSON that the pytest plugin and the binary exchange. Within a version it only gains fields.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::project::read_input;
use crate::{Failure, output};

const VERSION: u32 = 1;

#[derive(Deserialize)]
pub struct ChangeRequest {
    pub base: Option<String>,
}

#[derive(Serialize)]
pub struct ChangeReply {
    pub change: String,
}

#[derive(Deserialize)]
pub struct OrderRequest {
    /// In the order that pytest and its other plugins gave them.
    pub tests: Vec<Test>,
    #[serde(default)]
    pub fixtures: Vec<Fixture>,
    pub base: Option<String>,
    pub scorer: Option<String>,
    pub top: Option<usize>,
    pub budget_seconds: Option<f64>,
    pub workers: Option<u32>,
    pub keep: Option<Keep>,
    pub replay: Option<PathBuf>,
    pub save: Option<PathBuf>,
    /// Nothing will run, so this is not the last order.
    #[serde(default)]
    pub dry_run: bool,
}

/// See `rtp::schedule::Slot`.
#[derive(Deserialize)]
pub struct Test {
    pub id: String,
    #[serde(default)]
    pub after: Vec<usize>,
    #[serde(default)]
    pub fixtures: Vec<usize>,
    #[serde(default)]
    pub barrier: bool,
    #[serde(default)]
    pub urgent: bool,
}

/// See `rtp::schedule::SharedFixture`.
#[derive(Deserialize)]
pub struct Fixture {
    pub key: String,
    pub within: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Keep {
    Module,
    Class,
}

#[derive(Serialize)]
pub struct OrderReply {
    /// Indices into the request's tests. Those left out do not run.
    pub order: Vec<usize>,
    pub unchanged: bool,
}

#[derive(Deserialize)]
pub struct IngestRequest {
    pub spool: PathBuf,
}

#[derive(Serialize)]
pub struct IngestReply {
    pub covered: usize,
}

/// Reads a request from standard input and prints the reply.
pub fn serve<Request: DeserializeOwned, Reply: Serialize>(
    answer: impl FnOnce(Request) -> Result<Reply, Failure>,
) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        reply: T,
    }

    let bytes = read_input(Path::new("-"))?;
    let malformed = |error| Failure::input(format!("the plugin's request is malformed: {error}"));
    let Header { version } = serde_json::from_slice(&bytes).map_err(malformed)?;
    if version != VERSION {
        return Err(Failure::input(format!(
            "the plugin speaks protocol {version} and this binary speaks {VERSION}: install both from one release"
        )));
    }
    let reply = answer(serde_json::from_slice(&bytes).map_err(malformed)?)?;
    output::print(&serde_json::to_string(&Versioned { version, reply }).map_err(Failure::environment)?)
}
