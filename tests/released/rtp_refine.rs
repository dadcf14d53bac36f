//! The released items of `rtp-refine`.

use std::fmt::Debug;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp::refine::{
    Chat, ChatError, Endpoint, Error, Mode, Options, Pick, Refinement, Refiner, Request, Result, Role, report, to_json,
};
use rtp::trace::calls::Recording;
use rtp::{Cancel, StateDir};

implementable!(Chat {
    fn answer(&self, _: &Request) -> std::result::Result<String, ChatError>;
});
implements!(Box<dyn Chat>: Sized);

implements!(ChatError: Send + Sync + Clone + std::error::Error);
variants!(ChatError { Unanswered(String), Unusable(String) });

implements!(Endpoint: Send + Sync + Clone + Debug + Chat);
methods!(Endpoint {
    fn new(url: &str, model: &str) -> Result<Self>;
    fn with_key(self: Self, key: &str) -> Self;
    fn with_timeout(self: Self, timeout: Duration) -> Self;
    fn with_cache(self: Self, state: StateDir) -> Self;
});

implements!(Request: Send + Sync + Clone + Debug + Eq + Hash);
methods!(Request {
    fn messages(self: &Self) -> impl Iterator<Item = (Role, &str)>;
    fn schema(self: &Self) -> Option<&str>;
    fn seed(self: &Self) -> u64;
});

implements!(Role: Send + Sync + Copy + Debug + Eq + Hash);
variants!(Role { System, User, Assistant });
methods!(Role { fn name(self: Self) -> &'static str; });

implements!(Error: Send + Sync + std::error::Error + From<rtp::mutate::run::Error>);
variants!(Error {
    Io { path: PathBuf, cause: std::io::Error, .. }, Input { path: String, reason: String, .. }, Options(String),
    Control { path: String, reason: String, .. }, Chat(String), Generate(String), Run(rtp::mutate::run::Error),
    Cancelled,
});

implements!(Mode: Send + Sync + Copy + Debug + Default + Eq);
variants!(Mode { Rules, Llm, Utgen });

implements!(Options: Send + Sync + Clone + Debug + Default);
fields!(Options {
    mode: Mode, pick: Option<Pick>, depth: usize, seed: u64, keep_mutants: bool, count_mutants: bool,
    python: Option<String>, classpath: Option<String>, wrap: Vec<String>, patience: Duration, cancel: Cancel,
});

implements!(Pick: Send + Sync + Copy + Debug + Default + Eq);
variants!(Pick { Fit, Random });

methods!(['a] Refiner<'a> {
    fn new(root: impl Into<PathBuf>, options: Options) -> Self;
    fn with_recording(self: Self, recording: &'a Recording) -> Self;
    fn with_held_out(self: Self, recording: &'a Recording) -> Self;
    fn with_chat(self: Self, chat: &'a dyn Chat) -> Self;
    fn with_progress(self: Self, progress: &'a dyn Fn(&str)) -> Self;
    fn refine(self: &Self, file: &Path) -> Result<Refinement>;
    fn generate(self: &Self, module: &str, file: &Path, arguments: &[String]) -> Result<Refinement>;
    fn prompts(self: &Self, file: &Path) -> Result<Vec<Request>>;
});

implements!(Refinement: Send + Sync + Clone + Debug);
methods!(Refinement {
    fn path(self: &Self) -> &str;
    fn text(self: &Self) -> String;
    fn is_verified(self: &Self) -> bool;
    fn diff(self: &Self) -> String;
    fn summary(self: &Self) -> String;
    fn write(self: &Self) -> Result<()>;
});

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
function!(fn report(files: &[Refinement]) -> String);
function!(fn to_json(files: &[Refinement]) -> String);
