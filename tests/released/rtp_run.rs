//! The released items of `rtp-run`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use rtp::mutate::run::{
    CallOptions, CallRecorder, Checkout, Commit, Coverage, Date, End, Environment, Environments, Error, Limits, Report,
    Request, Result, Runner, RunnerOptions, Scratch, Status, TestResult,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

implements!(CallOptions: Send + Sync + Clone + Debug + Serialize);
fields!(CallOptions { include: Vec<String>, samples: usize, secret_names: Vec<String>, secret_shapes: Vec<String> });
methods!(CallOptions { fn new(secret_names: &[String], secret_shapes: &[String]) -> Self; });

implements!(CallRecorder: Send + Sync + Debug);
methods!(CallRecorder {
    fn new(root: &Path, options: &CallOptions) -> Result<Self>;
    fn attach(self: &Self, command: &mut Command);
    fn recordings(self: &Self) -> Result<Vec<PathBuf>>;
    fn warnings(self: &Self) -> Result<Vec<String>>;
});

implements!(Checkout: Send + Sync + Debug);
methods!(Checkout {
    fn of(project: &Path) -> Result<Self>;
    fn switch(self: &mut Self, commit: &str) -> Result<()>;
    fn root(self: &Self) -> &Path;
    fn copy(self: &Self) -> Result<Scratch>;
    fn read(self: &Self, commit: &str, path: &str) -> Result<Vec<u8>>;
});

implements!(Commit: Send + Sync + Clone + Debug + Eq);
methods!(Commit {
    fn id(self: &Self) -> &str;
    fn parents(self: &Self) -> &[String];
    fn date(self: &Self) -> Date;
    fn find(project: &Path, revision: &str) -> Result<Self>;
    fn history(project: &Path, revision: &str) -> Result<Vec<Self>>;
});

implements!(Coverage: Send + Sync + Debug + Default);
methods!(Coverage {
    fn read(report: &Report, spool: &Path) -> Result<Self>;
    fn ran_on_import(self: &Self, path: &str, lines: &RangeInclusive<u32>) -> bool;
    fn reach(self: &Self, path: &str, lines: &RangeInclusive<u32>) -> impl Fn(&str) -> bool;
});

implements!(Date: Send + Sync + Copy + Debug + Ord + Hash + FromStr<Err = Error> + Display);
methods!(Date { fn package_limit(self: Self) -> Self; });

implements!(Environment: Send + Sync + Clone + Debug);
methods!(Environment {
    fn of_project(root: &Path) -> Result<Self>;
    fn existing(python: &str) -> Result<Self>;
    fn python(self: &Self) -> &Path;
    fn version(self: &Self) -> &str;
    fn packages_before(self: &Self) -> Option<Date>;
    fn build_error(self: &Self) -> Option<&str>;
});

implements!(Environments: Send + Sync + Clone + Debug + Default);
methods!(Environments {
    fn with_cache(self: Self, folder: impl Into<PathBuf>) -> Self;
    fn with_python(self: Self, python: impl Into<String>) -> Self;
    fn with_packages_before(self: Self, date: Date) -> Self;
    fn with_packages(self: Self, extra: Vec<String>) -> Self;
    fn or(self: Self, python: Option<&str>, packages_before: Option<Date>) -> Self;
    fn asks_for_new(self: &Self) -> bool;
    fn for_checkout(self: &Self, checkout: &Checkout, date: Date) -> Result<Environment>;
});

implements!(Error: Send + Sync + std::error::Error);
variants!(Error {
    Io { path: PathBuf, cause: std::io::Error, .. }, Start { program: String, cause: std::io::Error, .. },
    Tool { command: String, message: String, .. }, NoUv, NoPython, Unusable { python: PathBuf, reason: String, .. },
    WrongImport { file: String, imported: PathBuf, .. }, Outside(String), Date(String), Cancelled,
});

implements!(Limits: Send + Sync + Copy + Debug + Serialize);
methods!(Limits {
    fn for_control(patience: Duration) -> Self;
    fn after(control: &Report, slack: Duration) -> Self;
    fn with_memory(self: Self, bytes: u64) -> Self;
    fn with_output(self: Self, bytes: u64) -> Self;
});

implements!(End: Send + Sync + Clone + Debug + Eq + Display);
variants!(End { Finished, TimedOut, OutOfMemory, Flooded, Crashed(String) });

implements!(Report: Send + Sync + Clone + Debug);
methods!(Report {
    fn end(self: &Self) -> &End;
    fn collected(self: &Self) -> &[String];
    fn collection_errors(self: &Self) -> impl Iterator<Item = (&str, &str)>;
    fn results(self: &Self) -> &[TestResult];
    fn interrupted_test(self: &Self) -> Option<&str>;
    fn output(self: &Self) -> &str;
    fn elapsed(self: &Self) -> Duration;
});

implements!(Status: Send + Sync + Copy + Debug + Eq + DeserializeOwned);
variants!(Status { Passed, Failed, Skipped });

implements!(TestResult: Send + Sync + Clone + Debug + DeserializeOwned);
methods!(TestResult {
    fn id(self: &Self) -> &str;
    fn status(self: &Self) -> Status;
    fn duration(self: &Self) -> Duration;
    fn message(self: &Self) -> &str;
    fn used_subprocess(self: &Self) -> bool;
});

implements!(Request<'a>: Send + Sync + Copy + Debug);
methods!(['a] Request<'a> {
    fn new(limits: Limits) -> Self;
    fn only(self: Self, tests: &'a [&'a str], known: &'a [String]) -> Self;
    fn fail_fast(self: Self) -> Self;
});

implements!(Runner: Send);
methods!(Runner {
    fn new(scratch: Scratch, sources: &[&str], environment: &Environment, options: &RunnerOptions) -> Result<Self>;
    fn scratch(self: &mut Self) -> &mut Scratch;
    fn environment(self: &Self) -> &Environment;
    fn run(self: &mut Self, request: &Request<'_>) -> Result<Report>;
    fn record(self: &mut Self, request: &Request<'_>) -> Result<(Report, PathBuf)>;
    fn collect(self: &mut Self, files: &[&str]) -> Result<()>;
    fn run_collected(self: &mut Self, request: &Request<'_>, edited: Option<&str>) -> Result<Option<Report>>;
    fn check_imports(self: &Self, report: &Report, sources: &[&str]) -> Result<()>;
});

implements!(RunnerOptions: Send + Sync + Clone + Default);
methods!(RunnerOptions {
    fn with_wrap(self: Self, wrap: Vec<String>) -> Self;
    fn with_pytest_arguments(self: Self, arguments: Vec<String>) -> Self;
    fn with_spawn(self: Self, spawn: bool) -> Self;
    fn with_cancellation(self: Self, cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self;
});

implements!(Scratch: Send + Sync + Debug);
methods!(Scratch {
    fn copy_of(project: &Path) -> Result<Self>;
    fn duplicate(self: &Self) -> Result<Self>;
    fn root(self: &Self) -> &Path;
    fn write(self: &mut Self, path: &str, content: &[u8]) -> Result<()>;
    fn reset(self: &mut Self) -> Result<()>;
});

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
