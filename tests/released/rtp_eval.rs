//! The released items of `rtp-eval`.

use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp::eval::{
    Case, Dataset, DatasetWriter, Detection, Error, Estimate, Evaluation, Event, Exclusion, FORMAT_VERSION, Fault, Fit,
    Group, HoldOut, Kind, Metric, Outcome, Report, Result, Signals, Site, Subject, Tuning, measure, merge,
};
use rtp::{Scorer, Warning, Weights};
use serde::Serialize;
use serde::de::DeserializeOwned;

implements!(Estimate: Send + Sync + Copy + Debug + PartialEq + Serialize);
methods!(Estimate {
    fn value(self: &Self) -> f64;
    fn interval(self: &Self) -> Option<(f64, f64)>;
});

implements!(Case: Send + Sync + Clone + Debug + PartialEq + Serialize + DeserializeOwned);
methods!(Case {
    fn new(kind: Kind, commit: impl Into<String>) -> Self;
    fn with_date(self: Self, date: impl Into<String>) -> Self;
    fn with_python(self: Self, version: impl Into<String>) -> Self;
    fn with_packages_before(self: Self, date: impl Into<String>) -> Self;
    fn with_files(self: Self, files: impl IntoIterator<Item = impl Into<String>>) -> Self;
    fn with_tests(self: Self, tests: impl IntoIterator<Item = (impl Into<String>, Duration)>) -> Self;
    fn with_excluded(self: Self, tests: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self;
    fn with_faults(self: Self, faults: impl IntoIterator<Item = Fault>) -> Self;
    fn with_skipped(self: Self, reason: impl Into<String>) -> Self;
    fn kind(self: &Self) -> Kind;
    fn commit(self: &Self) -> &str;
    fn date(self: &Self) -> Option<&str>;
    fn python(self: &Self) -> Option<&str>;
    fn packages_before(self: &Self) -> Option<&str>;
    fn files(self: &Self) -> &[String];
    fn skipped(self: &Self) -> Option<&str>;
    fn faults(self: &Self) -> &[Fault];
    fn detected(self: &Self) -> impl Iterator<Item = &Fault>;
    fn tests(self: &Self) -> &[String];
    fn milliseconds(self: &Self) -> &[f64];
    fn excluded(self: &Self) -> &[Exclusion];
});

implements!(Dataset: Send + Sync + Clone + Debug + PartialEq);
methods!(Dataset {
    fn new(name: impl Into<String>, cases: impl IntoIterator<Item = Case>) -> Result<Self>;
    fn read(path: impl AsRef<Path>) -> Result<Self>;
    fn with_name(self: Self, name: impl Into<String>) -> Self;
    fn name(self: &Self) -> &str;
    fn cases(self: &Self) -> &[Case];
});

implements!(DatasetWriter: Send + Sync + Debug);
methods!(DatasetWriter {
    fn open(path: impl AsRef<Path>) -> Result<Self>;
    fn cases(self: &Self) -> &[Case];
    fn contains(self: &Self, kind: Kind, commit: &str) -> bool;
    fn append(self: &mut Self, case: Case) -> Result<()>;
});

implements!(Exclusion: Send + Sync + Clone + Debug + Eq + Serialize + DeserializeOwned);
methods!(Exclusion {
    fn id(self: &Self) -> &str;
    fn reason(self: &Self) -> &str;
});

implements!(Fault: Send + Sync + Clone + Debug + Eq + Serialize + DeserializeOwned);
methods!(Fault {
    fn mutant(operator: impl Into<String>, site: Site, outcome: Outcome, failed: impl IntoIterator<Item = usize>)
        -> Self;
    fn revert(outcome: Outcome, failed: impl IntoIterator<Item = usize>) -> Self;
    fn site(self: &Self) -> Option<&Site>;
    fn operator(self: &Self) -> &str;
    fn outcome(self: &Self) -> Outcome;
    fn failed(self: &Self) -> &[usize];
});

implements!(Kind: Send + Sync + Copy + Debug + Hash + Ord + Serialize + DeserializeOwned);
variants!(Kind { Mutation, Revert });

implements!(Outcome: Send + Sync + Copy + Debug + Eq + Hash + Serialize + DeserializeOwned);
variants!(Outcome { Killed, Survived, TimedOut, Crashed });

implements!(Site: Send + Sync + Clone + Debug + Eq + Hash + Serialize + DeserializeOwned);
methods!(Site {
    fn new(file: impl Into<String>, line: u32, bytes: Range<usize>, replacement: impl Into<String>) -> Self;
    fn file(self: &Self) -> &str;
    fn line(self: &Self) -> u32;
    fn bytes(self: &Self) -> Range<usize>;
    fn replacement(self: &Self) -> &str;
});

implements!(Error: Send + Sync + std::error::Error);
variants!(Error {
    Io { path: PathBuf, cause: std::io::Error, .. }, Damaged { path: PathBuf, line: usize, problem: String, .. },
    NewerFormat { path: PathBuf, line: usize, version: u64, .. }, Busy { path: PathBuf, .. },
    InvalidCase { commit: String, problem: String, .. }, Clone(rtp::Error),
    MissingCommit { dataset: String, clone: PathBuf, cause: rtp::Error, .. },
    Commit { dataset: String, commit: String, cause: rtp::Error, .. }, NoFailures { dataset: String, .. },
    NoStates { dataset: String, path: PathBuf, .. }, Request { problem: String, .. }, Fit { problem: String, .. },
});

implements!(Evaluation<'a>: Default + Debug);
methods!(['a] Evaluation<'a> {
    fn new() -> Self;
    fn with_scorer[S: Scorer + 'static](self: Self, name: impl Into<String>, make: impl Fn() -> rtp::Result<S> + 'a)
        -> Self;
    fn with_warm_scorer[S: Scorer + 'static](self: Self, name: impl Into<String>, make: impl Fn(Option<&Path>) -> rtp::Result<S> + 'a)
        -> Self;
    fn with_listener(self: Self, listener: &'a (dyn Fn(Event) + Sync)) -> Self;
    fn run(self: &Self, subjects: &[Subject]) -> Result<Report>;
});

implements!(Fit: Send + Sync + Clone + Debug);
methods!(Fit {
    fn new(start: Weights) -> Self;
    fn with_penalty(self: Self, penalty: f64) -> Self;
    fn weights(self: &Self, signals: &Signals) -> Result<Weights>;
    fn tune(self: &Self, signals: &Signals, hold_out: HoldOut) -> Result<Tuning>;
});

implements!(HoldOut: Send + Sync + Copy + Debug + Eq);
variants!(HoldOut { Commits, Projects });

implements!(Signals: Send + Sync + Debug);
methods!(Signals {
    fn collect(subjects: &[Subject], make: impl Fn(Option<&Path>) -> rtp::Result<Vec<Box<dyn Scorer>>>, listener: &(dyn Fn(Event) + Sync))
        -> Result<Self>;
});

implements!(Tuning: Send + Sync + Clone + Debug);
methods!(Tuning {
    fn fitted(self: &Self) -> &Weights;
    fn folds(self: &Self) -> &[Weights];
    fn is_better(self: &Self) -> bool;
    fn gain(self: &Self) -> Estimate;
    fn loss_saved(self: &Self) -> Estimate;
    fn report(self: &Self) -> &Report;
});

implements!(Detection: Send + Sync + Copy + Debug + PartialEq);
methods!(Detection {
    fn rank(self: &Self) -> usize;
    fn test(self: &Self) -> usize;
    fn value(self: &Self, metric: Metric) -> f64;
});

implements!(Metric: Send + Sync + Copy + Debug + Eq + Hash);
variants!(Metric { Apfd, Apfdc, MicroApfd, FirstFails, WithinTen, TimeToFailure });
methods!(Metric { fn label(self: Self) -> &'static str; });

implements!(Group: Send + Sync + Clone + Debug);
methods!(Group {
    fn dataset(self: &Self) -> Option<&str>;
    fn kind(self: &Self) -> Kind;
    fn commits(self: &Self) -> usize;
    fn faults(self: &Self) -> usize;
    fn estimate(self: &Self, scorer: &str, metric: Metric) -> Option<Estimate>;
    fn difference(self: &Self, scorer: &str, other: &str, metric: Metric) -> Option<Estimate>;
});

implements!(Report: Send + Sync + Clone + Debug);
methods!(Report {
    fn scorers(self: &Self) -> &[String];
    fn groups(self: &Self) -> &[Group];
    fn to_text(self: &Self) -> String;
    fn to_json(self: &Self) -> String;
    fn to_html(self: &Self) -> String;
});

implements!(Event: Send + Sync + Clone + Debug);
variants!(Event { Progress { done: usize, total: usize, .. }, Warning(Warning), Note(String) });

implements!(Subject: Send + Sync + Clone + Debug);
methods!(Subject {
    fn new(dataset: Dataset, clone: impl AsRef<Path>) -> Result<Self>;
    fn with_states(self: Self, folder: impl Into<PathBuf>) -> Result<Self>;
});

const _: u64 = FORMAT_VERSION;
function!(fn merge(shards: &[impl AsRef<Path>], output: impl AsRef<Path>) -> Result<usize>);
const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
function!(fn measure(case: &Case, order: &[usize], ranking: Duration) -> Result<Vec<Detection>>);
