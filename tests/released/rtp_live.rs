//! The released items of `rtp-live`.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp::live::{Error, Example, ExampleKind, Examples, Options, Progress, Result, WatchEvent, serve_lsp, watch};
use rtp::{Cancel, Definition, Scorer, Workspace};

implements!(Error: Send + Sync + std::error::Error + From<rtp::Error> + From<rtp::mutate::run::Error>);
variants!(Error {
    Core(rtp::Error), Run(rtp::mutate::run::Error), Watch { path: PathBuf, reason: String, .. }, Protocol(String),
});

implements!(Example: Send + Sync + Clone + Debug + Eq);
methods!(Example {
    fn kind(self: &Self) -> ExampleKind;
    fn place(self: &Self) -> Option<(&str, u32)>;
    fn code(self: &Self) -> &str;
});

implements!(ExampleKind: Send + Sync + Copy + Debug + Eq);
variants!(ExampleKind { Call, Doctest, Test, RelatedTest, Document, Code });
methods!(ExampleKind { fn name(self: Self) -> &'static str; });

implements!(Examples: Send + Sync + Clone + Debug);
methods!(Examples {
    fn new(root: impl Into<PathBuf>) -> Self;
    fn with_folders(self: Self, folders: Vec<PathBuf>) -> Self;
    fn of(self: &Self, definition: &Definition, workspace: &mut Workspace, scorer: &mut dyn Scorer, cancel: &Cancel)
        -> rtp::Result<Vec<Example>>;
});

implements!(Options: Send + Sync + Debug);
methods!(Options {
    fn new(root: impl Into<PathBuf>, scorer: impl Fn(&Workspace) -> rtp::Result<Box<dyn Scorer>> + Send + Sync + 'static)
        -> Self;
    fn with_base(self: Self, revision: impl Into<String>) -> Self;
    fn with_python(self: Self, python: impl Into<String>) -> Self;
    fn with_pytest_arguments(self: Self, arguments: Vec<String>) -> Self;
    fn with_preload(self: Self, preload: bool) -> Self;
    fn with_example_folders(self: Self, folders: Vec<PathBuf>) -> Self;
});

implements!(Progress: Send + Sync + Debug);
methods!(Progress {
    fn elapsed(self: &Self) -> Duration;
    fn passed(self: &Self) -> usize;
    fn failed(self: &Self) -> usize;
    fn skipped(self: &Self) -> usize;
    fn not_run(self: &Self) -> usize;
    fn running(self: &Self) -> Option<&str>;
    fn upcoming(self: &Self) -> impl Iterator<Item = &str>;
    fn is_preloaded(self: &Self) -> bool;
});

implements!(WatchEvent<'a>: Send + Sync + Debug);
variants!(WatchEvent<'a> {
    Started { saved: &'a [String], .. }, Progress(&'a Progress),
    Failed { id: &'a str, message: &'a str, details: &'a str, progress: &'a Progress, .. }, Finished(&'a Progress),
    Cancelled(&'a Progress), Stopped { reason: &'a str, progress: &'a Progress, .. }, Warning(&'a str),
});

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
function!(fn serve_lsp(options: impl FnOnce(Option<&Path>) -> rtp::Result<Options>) -> Result<()>);
function!(fn watch(options: Options, cancel: &Cancel, show: impl FnMut(WatchEvent<'_>)) -> Result<()>);
