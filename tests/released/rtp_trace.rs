//! The released items of `rtp-trace`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp::trace::calls::{
    Argument, Call, Error, Imported, Language, Object, Outcome, Recording, Secrets, Skipped, Value, import_log,
};
use rtp::trace::{Ingested, Records, Signal, SignalScorer, Store};
use rtp::{Scorer, StateDir};
use serde::Serialize;
use serde::de::DeserializeOwned;

implements!(Argument: Send + Sync + Clone + Debug + PartialEq + Serialize + DeserializeOwned);
methods!(Argument {
    fn name(self: &Self) -> Option<&str>;
    fn position(self: &Self) -> Option<usize>;
    fn value(self: &Self) -> &Value;
});

implements!(Call: Send + Sync + Clone + Debug + PartialEq + Serialize + DeserializeOwned + Display);
methods!(Call {
    fn language(self: &Self) -> Language;
    fn module(self: &Self) -> &str;
    fn class(self: &Self) -> Option<&str>;
    fn name(self: &Self) -> &str;
    fn qualified_name(self: &Self) -> String;
    fn file(self: &Self) -> Option<&str>;
    fn ancestors(self: &Self) -> &[String];
    fn receiver(self: &Self) -> Option<&Value>;
    fn arguments(self: &Self) -> &[Argument];
    fn outcome(self: &Self) -> &Outcome;
    fn nested(self: &Self) -> &[Call];
});

implements!(Language: Send + Sync + Copy + Debug + Eq + Hash + Serialize + DeserializeOwned);
variants!(Language { Python, Java });

implements!(Outcome: Send + Sync + Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned);
variants!(Outcome { Returned(Value), Raised(Value), Void, Unknown });

implements!(Error: Send + Sync + std::error::Error);
variants!(Error {
    Io { path: PathBuf, source: std::io::Error, .. }, Malformed { origin: String, line: usize, cause: String, .. },
    NewerFormat { origin: String, found: u32, known: u32, .. }, Pattern { pattern: String, cause: String, .. },
});

implements!(Imported: Send + Sync + Clone + Debug);
methods!(Imported {
    fn recording(self: &Self) -> &Recording;
    fn into_recording(self: Self) -> Recording;
    fn calls_read(self: &Self) -> usize;
    fn skipped(self: &Self) -> &[Skipped];
});

implements!(Skipped: Send + Sync + Clone + Debug + Eq + Display);

implements!(Recording: Send + Sync + Clone + Debug + Default);
methods!(Recording {
    fn path_in(state: &StateDir) -> PathBuf;
    fn of_project(state: &StateDir) -> Result<Self, Error>;
    fn load(path: &Path) -> Result<Self, Error>;
    fn parse(text: &str) -> Result<Self, Error>;
    fn add_to(self: Self, path: &Path) -> Result<usize, Error>;
    fn merge(self: &mut Self, other: Self);
    fn truncate(self: &mut Self, samples: usize);
    fn is_empty(self: &Self) -> bool;
    fn calls(self: &Self) -> impl Iterator<Item = &Call>;
    fn named(self: &Self, name: &str) -> &[Call];
    fn of_function(self: &Self, file: &str, qualified_name: &str) -> impl Iterator<Item = &Call>;
});

implements!(Secrets: Send + Sync + Clone + Debug + Default);
methods!(Secrets {
    fn new(names: &[String], patterns: &[String]) -> Result<Self, Error>;
    fn names(self: &Self) -> &[String];
    fn patterns(self: &Self) -> &[String];
});

implements!(Object: Send + Sync + Clone + Debug + PartialEq + Serialize + DeserializeOwned);
methods!(Object {
    fn class(self: &Self) -> &str;
    fn fields(self: &Self) -> &[(String, Value)];
    fn text(self: &Self) -> Option<&str>;
});

implements!(Value: Send + Sync + Clone + Debug + PartialEq + Serialize + DeserializeOwned);
variants!(Value {
    Null, Bool(bool), Int(i64), Float(f64), Str(String), Bytes(Vec<u8>), List(Vec<Value>), Tuple(Vec<Value>),
    Set(Vec<Value>), Map(Vec<(Value, Value)>), Object(Object), Cut(Box<Value>), Redacted,
});
methods!(Value {
    fn is_literal(self: &Self) -> bool;
    fn render(self: &Self, language: Language) -> String;
});

implements!(rtp::trace::Error: Send + Sync + std::error::Error);
variants!(rtp::trace::Error {
    Io { path: PathBuf, source: std::io::Error, .. }, Spool { path: PathBuf, line: usize, cause: String, .. },
    NewerFormat { path: PathBuf, found: u32, known: u32, .. }, Damaged { path: PathBuf, cause: String, .. },
    Unavailable { path: PathBuf, cause: String, .. },
});

implements!(Records: Send + Sync + Clone + Debug);
methods!(Records {
    fn open(state_dir: &Path) -> Self;
    fn scorer(self: &Self, signal: Signal) -> SignalScorer;
    fn has_runs(self: &Self) -> bool;
    fn has_coverage(self: &Self) -> bool;
    fn duration(self: &Self, node_id: &str) -> Option<Duration>;
    fn fixture_cost(self: &Self, key: &str) -> Option<Duration>;
    fn problem(self: &Self) -> Option<String>;
});

implements!(Signal: Send + Sync + Copy + Debug + Eq);
const _: &[Signal] = Signal::ALL;
variants!(Signal {
    Coverage,
    Fastest,
    RecentFailure,
    ChangedLines,
    RareChangedLines,
    ChangedFunctions,
    RareFunctionLines,
    Nearby,
    New,
    FewLines,
});
methods!(Signal { fn name(self: Self) -> &'static str; });

implements!(SignalScorer: Send + Sync + Clone + Debug + Scorer);

implements!(Ingested: Send + Sync + Debug + Default);
methods!(Ingested {
    fn tests(self: &Self) -> usize;
    fn covered(self: &Self) -> usize;
    fn set_aside(self: &Self) -> Option<&Path>;
});

implements!(Store: Send + Sync + Debug);
methods!(Store {
    fn open(state_dir: &Path) -> Result<Self, rtp::trace::Error>;
    fn ingest(self: &mut Self, spool_dir: &Path) -> Result<Ingested, rtp::trace::Error>;
});

function!(fn import_log(log: &[u8], pool: Option<&Path>, secrets: &Secrets) -> Imported);
