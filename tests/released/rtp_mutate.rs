//! The released items of `rtp-mutate`.

use std::fmt::Debug;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rtp::mutate::run::{Environment, Environments, RunnerOptions, Scratch};
use rtp::mutate::{
    Campaign, CampaignEvent, Case, Commits, Dataset, Error, Findings, Kind, LeftOut, Mutant, Operator, Options,
    Outcome, Result, Shard, SiteKind, Study, StudyEvent, Verdict, all_operators, basic_operators,
};
use rtp::{Cancel, Change, Scorer, Snapshot};

implements!(Campaign<'a>: Send + Sync);
methods!(['a] Campaign<'a> {
    fn new(original: Scratch, change: &'a Change, snapshot: &'a Snapshot, options: &'a Options) -> Result<Self>;
    fn with_all_tests(self: Self, all_tests: bool) -> Self;
    fn mutants(self: &Self) -> &[Mutant];
    fn run(self: &Self, environment: &Environment, scorer: &dyn Scorer, listener: &(dyn Fn(CampaignEvent<'_>) + Sync))
        -> Result<Findings>;
});

implements!(CampaignEvent<'a>: Send + Sync + Copy + Debug);
variants!(CampaignEvent<'a> { Controlled(usize), Decided(&'a Verdict) });

implements!(Findings: Send + Sync + Clone + Debug + Default);
methods!(Findings {
    fn to_stryker_json(self: &Self) -> String;
    fn verdicts(self: &Self) -> &[Verdict];
    fn left_out(self: &Self) -> &[LeftOut];
    fn count(self: &Self, outcome: Outcome) -> usize;
});

implements!(Verdict: Send + Sync + Clone + Debug);
methods!(Verdict {
    fn mutant(self: &Self) -> &Mutant;
    fn outcome(self: &Self) -> Outcome;
    fn killer(self: &Self) -> Option<&str>;
    fn detail(self: &Self) -> &str;
    fn tests_run(self: &Self) -> usize;
});

implements!(LeftOut: Send + Sync + Clone + Debug);
methods!(LeftOut {
    fn id(self: &Self) -> &str;
    fn reason(self: &Self) -> &str;
    fn message(self: &Self) -> &str;
});

implements!(Error: Send + Sync + std::error::Error);
implements!(Error: From<rtp::Error> + From<rtp::mutate::run::Error> + From<rtp::eval::Error>);
implements!(Error: From<rtp::trace::Error>);
variants!(Error {
    Control(String), Stale(String), Pattern(String), Shard(String), Core(rtp::Error), Run(rtp::mutate::run::Error),
    Dataset(rtp::eval::Error), Store(rtp::trace::Error), Io { path: PathBuf, cause: std::io::Error, .. },
});

implements!(Mutant: Send + Sync + Clone + Debug);
methods!(Mutant {
    fn in_file(path: &str, bytes: Vec<u8>, changed: &[Range<u32>], operators: &[Arc<dyn Operator>]) -> Vec<Self>;
    fn path(self: &Self) -> &str;
    fn line(self: &Self) -> u32;
    fn operator(self: &Self) -> &str;
    fn bytes(self: &Self) -> Range<usize>;
    fn original(self: &Self) -> &str;
    fn replacement(self: &Self) -> &str;
    fn apply(self: &Self) -> Vec<u8>;
    fn diff(self: &Self) -> String;
});

implementable!(Operator {
    fn name(&self) -> &str;
    fn replacements(&self, _: SiteKind, _: &str) -> Vec<String>;
});
implements!(Box<dyn Operator>: Send + Sync);

implements!(SiteKind: Send + Sync + Copy + Debug + Eq);
variants!(SiteKind { Arithmetic, Text, Bytes, Number, Condition, Comparison, Logic, Negation, Returned });

implements!(Options: Send + Sync + Clone + Default);
fields!(Options {
    operators: Vec<Arc<dyn Operator>>, exclude: Vec<String>, jobs: usize, control_runs: usize, patience: Duration,
    slack: Duration, runner: RunnerOptions, cancel: Cancel,
});

implements!(Commits: Send + Sync + Clone + Debug);
variants!(Commits { History, Listed(Vec<String>), Repeat(Dataset) });

implements!(Shard: Send + Sync + Copy + Debug + Eq + FromStr<Err = Error>);

implements!(Study: Send + Sync + Clone + Default);
fields!(Study {
    options: Options, commits: Commits, kinds: Vec<Kind>, max_changed_lines: usize, max_mutants: Option<usize>,
    limit: Option<usize>, shard: Option<Shard>, environments: Environments, states: Option<PathBuf>,
});
methods!(Study {
    fn run(self: &Self, root: &Path, output: &Path, listener: &(dyn Fn(StudyEvent<'_>) + Sync)) -> Result<Vec<Case>>;
    fn record(self: &Self, root: &Path, dataset: &Dataset, listener: &(dyn Fn(StudyEvent<'_>) + Sync)) -> Result<()>;
    fn states_beside(path: &Path) -> PathBuf;
    fn merge(self: &Self, shards: &[PathBuf], output: &Path) -> Result<Vec<Case>>;
});

implements!(StudyEvent<'a>: Send + Sync + Copy + Debug);
variants!(StudyEvent<'a> {
    Examined(&'a str, Option<&'a str>), Planned(usize, usize), Advanced(usize), Measured(&'a Case),
    Failed(&'a str, &'a Error), NotRecorded(&'a str, &'a Error),
});

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
function!(fn all_operators() -> Vec<Arc<dyn Operator>>);
function!(fn basic_operators() -> Vec<Arc<dyn Operator>>);
