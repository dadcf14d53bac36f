//! The released items of `rtp-core`.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtp::schedule::{Keep, SavedOrder, Schedule, ScheduleError, SharedFixture, Slot};
use rtp::{
    Access, Blend, Cancel, Candidate, Change, Chunk, ChunkKind, Comparison, Definition, DefinitionKind, Device, Error,
    Event, FileChange, FileOrder, ModelFault, Prepare, Query, Random, Ranked, Ranking, Reference, Repository, Rerank,
    Result, Scorer, Scores, Snapshot, SourceFile, Spread, StateDir, Suite, TestCase, TestFile, Warning, Weight,
    Weights, Workspace, decode, without_case,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

implements!(SavedOrder: Send + Sync + Clone + Debug + Eq + Display);
methods!(SavedOrder {
    fn new(ids: impl IntoIterator<Item = impl Into<String>>) -> Self;
    fn parse(text: &str) -> Self;
    fn replay(self: &Self, tests: &[&str]) -> (Vec<usize>, Vec<usize>);
});

implements!(Keep: Send + Sync + Copy + Debug + Eq);
variants!(Keep { Module, Class });

implements!(SharedFixture: Send + Sync + Clone + Debug);
methods!(SharedFixture { fn new(key: impl Into<String>, within: impl Into<String>, cost: Option<Duration>) -> Self; });

implements!(Slot: Send + Sync + Clone + Debug);
methods!(Slot {
    fn new(id: impl Into<String>) -> Self;
    fn with_duration(self: Self, duration: Option<Duration>) -> Self;
    fn with_prerequisites(self: Self, slots: Vec<usize>) -> Self;
    fn with_fixtures(self: Self, fixtures: Vec<usize>) -> Self;
    fn with_barrier(self: Self, barrier: bool) -> Self;
    fn with_urgency(self: Self, urgent: bool) -> Self;
});

implements!(ScheduleError: Send + Sync + std::error::Error);
variants!(ScheduleError {
    Prerequisite { test: String, index: usize, .. }, Fixture { test: String, index: usize, .. },
});

implements!(Schedule: Send + Sync + Clone + Debug);
methods!(Schedule {
    fn new(slots: Vec<Slot>, fixtures: Vec<SharedFixture>) -> std::result::Result<Self, ScheduleError>;
    fn with_top(self: Self, top: Option<usize>) -> Self;
    fn with_budget(self: Self, budget: Option<Duration>) -> Self;
    fn with_keep(self: Self, keep: Option<Keep>) -> Self;
    fn plan(self: &Self, ranking: &Ranking) -> Vec<usize>;
});

implements!(Cancel: Send + Sync + Clone + Debug + Default);
methods!(Cancel {
    fn new() -> Self;
    fn cancel(self: &Self);
    fn is_cancelled(self: &Self) -> bool;
    fn check(self: &Self) -> Result<()>;
});

implements!(Change: Send + Sync + Clone + Debug + Default);
methods!(Change {
    fn from_texts['a](files: impl IntoIterator<Item = (&'a str, Option<&'a str>, Option<&'a str>)>) -> Self;
    fn from_patch(patch: &[u8], root: impl AsRef<Path>) -> Result<Self>;
    fn description(self: &Self) -> &str;
    fn files(self: &Self) -> &[FileChange];
    fn chunks(self: &Self) -> &[Chunk];
    fn is_empty(self: &Self) -> bool;
    fn warnings(self: &Self) -> &[Warning];
});

implements!(Chunk: Send + Sync + Clone + Debug);
methods!(Chunk {
    fn path(self: &Self) -> &str;
    fn kind(self: &Self) -> ChunkKind;
    fn old_lines(self: &Self) -> Range<u32>;
    fn new_lines(self: &Self) -> Range<u32>;
    fn removed(self: &Self) -> &str;
    fn added(self: &Self) -> &str;
    fn text(self: &Self) -> &str;
    fn definitions(self: &Self) -> &[Definition];
});

implements!(ChunkKind: Send + Sync + Copy + Debug + Eq + Hash);
variants!(ChunkKind { Code, Comment, Text, File });

implements!(FileChange: Send + Sync + Clone + Debug);
methods!(FileChange {
    fn path(self: &Self) -> &str;
    fn old_path(self: &Self) -> Option<&str>;
    fn before(self: &Self) -> Option<&SourceFile>;
    fn after(self: &Self) -> Option<&SourceFile>;
});

implements!(Error: Send + Sync + std::error::Error);
variants!(Error {
    Cancelled, Io { path: PathBuf, cause: std::io::Error, .. }, NoRepository { path: PathBuf, reason: String, .. },
    UnknownRevision { revision: String, .. }, Shallow { revision: String, .. },
    NoMergeBase { base: String, head: String, .. }, Git(Box<dyn std::error::Error + Send + Sync>),
    Patch { line: usize, reason: String, .. }, ScoreCount { scorer: String, expected: usize, found: usize, .. },
    Unprepared { scorer: String, .. }, Model { fault: ModelFault, message: String, .. },
    Other(Box<dyn std::error::Error + Send + Sync>),
});
methods!(Error {
    fn other(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self;
    fn model(fault: ModelFault, message: impl Into<String>) -> Self;
    fn unprepared(scorer: &str) -> Self;
});

implements!(Warning: Send + Sync + Clone + Debug + Ord + Display);
methods!(Warning {
    fn new(path: impl Into<String>, message: impl ToString) -> Self;
    fn path(self: &Self) -> &str;
    fn message(self: &Self) -> &str;
});

implements!(Comparison: Send + Sync + Clone + Debug + Default + Eq);
methods!(Comparison {
    fn new() -> Self;
    fn base(self: Self, revision: impl Into<String>) -> Self;
    fn head(self: Self, revision: impl Into<String>) -> Self;
});

implements!(Repository: Send + Sync + Clone + Debug);
methods!(Repository {
    fn change(self: &Self, comparison: &Comparison) -> Result<Change>;
    fn discover(root: impl AsRef<Path>) -> Result<Self>;
    fn root(self: &Self) -> &Path;
    fn resolve(self: &Self, revision: &str) -> Result<String>;
    fn revert[S: AsRef<str>](self: &Self, revision: &str, paths: &[S]) -> Result<Change>;
});

implements!(Device: Send + Sync + Copy + Debug + Default + Eq + DeserializeOwned);
variants!(Device { Auto, Gpu, Cpu });

implements!(ModelFault: Send + Sync + Copy + Debug + Eq);
variants!(ModelFault { NotFound, Download, Damaged, Unsupported, TooLarge, Device });

implements!(DefinitionKind: Send + Sync + Copy + Debug + Eq + Hash + Serialize + DeserializeOwned);
variants!(DefinitionKind { Module, Class, Function, Variable });

implements!(Blend: Send + Sync + Scorer + Debug);
methods!(Blend {
    fn new(name: impl Into<String>) -> Self;
    fn with(self: Self, signal: impl Scorer + 'static, weight: Weight) -> Self;
    fn score_with(self: &Self, query: &Query<'_>, weights: &Weights) -> Result<Scores>;
});

implements!(Candidate: Send + Sync + Clone + Debug);
methods!(Candidate {
    fn id(self: &Self) -> &str;
    fn parameters(self: &Self) -> Option<&str>;
    fn test(self: &Self) -> Option<&TestCase>;
    fn position(self: &Self) -> Option<usize>;
});

implements!(Event<'a>: Send + Sync + Clone + Debug);
variants!(Event<'a> { Progress { task: &'a str, done: usize, total: usize, .. }, Warning(Warning), Note(&'a str) });
methods!(['a] Event<'a> { fn progress(task: &'a str, done: usize, total: usize) -> Self; });

implements!(FileOrder: Send + Sync + Copy + Debug + Default + Scorer);
methods!(FileOrder { fn new() -> Self; });

implements!(Prepare<'a>: Send + Sync + Clone + Debug);
methods!(['a] Prepare<'a> {
    fn new(snapshot: &'a Snapshot) -> Self;
    fn with_cancel(self: Self, cancel: &Cancel) -> Self;
    fn with_listener(self: Self, listener: &'a (dyn Fn(Event<'_>) + Sync)) -> Self;
    fn snapshot(self: &Self) -> &'a Snapshot;
    fn cancel(self: &Self) -> &Cancel;
    fn report(self: &Self, event: Event<'_>);
    fn warn(self: &Self, warning: Warning);
});

implements!(Query<'a>: Send + Sync + Clone + Debug);
methods!(['a] Query<'a> {
    fn new(snapshot: &'a Snapshot, change: &'a Change, candidates: &'a [Candidate]) -> Self;
    fn with_reasons(self: Self) -> Self;
    fn with_cancel(self: Self, cancel: &Cancel) -> Self;
    fn with_listener(self: Self, listener: &'a (dyn Fn(Event<'_>) + Sync)) -> Self;
    fn report(self: &Self, event: Event<'_>);
    fn with_candidates(self: Self, candidates: &'a [Candidate]) -> Self;
    fn snapshot(self: &Self) -> &'a Snapshot;
    fn change(self: &Self) -> &'a Change;
    fn candidates(self: &Self) -> &'a [Candidate];
    fn covers_suite(self: &Self) -> bool;
    fn candidates_in['p](self: &Self, paths: impl IntoIterator<Item = &'p str>)
        -> impl Iterator<Item = (usize, &'a Candidate)>;
    fn wants_reasons(self: &Self) -> bool;
    fn cancel(self: &Self) -> &Cancel;
    fn ask(self: &Self, scorer: &(impl Scorer + ?Sized)) -> Result<Scores>;
});

implements!(Random: Send + Sync + Copy + Debug + Scorer);
methods!(Random { fn new(seed: u64) -> Self; });

implements!(Ranked: Send + Sync + Clone + Debug);
methods!(Ranked {
    fn id(self: &Self) -> &str;
    fn test(self: &Self) -> Option<&TestCase>;
    fn index(self: &Self) -> usize;
    fn score(self: &Self) -> Option<f64>;
    fn duration(self: &Self) -> Option<Duration>;
    fn reasons(self: &Self) -> &[String];
});

implements!(Ranking: Send + Sync + Clone + Debug);
methods!(Ranking {
    fn new(scorer: &(impl Scorer + ?Sized), query: &Query<'_>) -> Result<Self>;
    fn explain(self: &mut Self, scorer: &(impl Scorer + ?Sized), query: &Query<'_>, top: usize) -> Result<()>;
    fn entries(self: &Self) -> &[Ranked];
    fn ids(self: &Self) -> impl ExactSizeIterator<Item = &str>;
});

implements!(Rerank<FileOrder, FileOrder>: Send + Sync + Debug + Scorer);
methods!([Cheap, Costly] Rerank<Cheap, Costly> where [Cheap: Scorer, Costly: Scorer] {
    fn new(cheap: Cheap, costly: Costly, top: usize) -> Self;
});

implementable!(Scorer {
    fn name(&self) -> &str;
    fn score(&self, _: &Query<'_>) -> Result<Scores>;
});
implementable!(Scorer {
    fn name(&self) -> &str;
    fn prepare(&mut self, _: &Prepare<'_>) -> Result<()>;
    fn score(&self, _: &Query<'_>) -> Result<Scores>;
});
implements!(Box<dyn Scorer>: Send + Sync);
implements!(Box<dyn Scorer>: Scorer);

implements!(Scores: Send + Sync + Clone + Debug + FromIterator<Option<f64>> + FromIterator<f64>);
methods!(Scores {
    fn absent(len: usize) -> Self;
    fn zeros(len: usize) -> Self;
    fn len(self: &Self) -> usize;
    fn is_empty(self: &Self) -> bool;
    fn get(self: &Self, index: usize) -> Option<f64>;
    fn set(self: &mut Self, index: usize, score: f64);
    fn iter(self: &Self) -> impl ExactSizeIterator<Item = Option<f64>> + '_;
    fn scaled(self: &Self) -> impl ExactSizeIterator<Item = Option<f64>> + '_;
    fn explain(self: &mut Self, index: usize, reason: impl Into<String>);
    fn reasons(self: &Self, index: usize) -> &[String];
    fn set_duration(self: &mut Self, index: usize, duration: Duration);
    fn duration(self: &Self, index: usize) -> Option<Duration>;
    fn set_behaviour(self: &mut Self, index: usize, behaviour: u64);
    fn behaviour(self: &Self, index: usize) -> Option<u64>;
    fn set_chunk(self: &mut Self, index: usize, chunk: usize);
    fn chunk(self: &Self, index: usize) -> Option<usize>;
});

implements!(Spread<FileOrder>: Send + Sync + Debug + Scorer);
methods!([S] Spread<S> where [S: Scorer] { fn new(scorer: S) -> Self; });

implements!(Weight: Send + Sync + Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned);
methods!(Weight {
    fn new(linear: f64, sqrt: f64, absent: f64) -> Self;
    fn linear(self: &Self) -> f64;
    fn sqrt(self: &Self) -> f64;
    fn absent(self: &Self) -> f64;
});

implements!(Weights: Send + Sync + Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned);
methods!(Weights {
    fn get(self: &Self, signal: &str) -> Weight;
    fn set(self: &mut Self, signal: impl Into<String>, weight: Weight);
    fn iter(self: &Self) -> impl Iterator<Item = (&str, Weight)>;
});

implements!(Snapshot: Send + Sync + Clone + Debug);
methods!(Snapshot {
    fn version(self: &Self) -> u64;
    fn suite(self: &Self) -> &Suite;
    fn files(self: &Self) -> &[SourceFile];
    fn file(self: &Self, path: &str) -> Option<&SourceFile>;
    fn files_mentioning(self: &Self, name: &str) -> Vec<&SourceFile>;
    fn is_test_code(self: &Self, path: &str) -> bool;
    fn resolve(self: &Self, file: &SourceFile, name: &str) -> Option<Definition>;
    fn warnings(self: &Self) -> &[Warning];
    fn candidates(self: &Self) -> Vec<Candidate>;
    fn candidates_for[S: AsRef<str>](self: &Self, node_ids: impl IntoIterator<Item = S>) -> Vec<Candidate>;
});

implements!(Access<'a>: Send + Sync + Copy + Debug + Eq);
variants!(Access<'a> { Bare, Attribute(Option<&'a str>), Keyword });

implements!(Definition: Send + Sync + Clone + Eq + Hash + Debug);
methods!(Definition {
    fn file(self: &Self) -> &SourceFile;
    fn kind(self: &Self) -> DefinitionKind;
    fn name(self: &Self) -> &str;
    fn qualified_name(self: &Self) -> String;
    fn parent(self: &Self) -> Option<Definition>;
    fn children(self: &Self) -> impl Iterator<Item = Definition> + '_;
    fn bases(self: &Self) -> impl Iterator<Item = &str>;
    fn lines(self: &Self) -> RangeInclusive<u32>;
    fn source(self: &Self) -> &str;
});

implements!(Reference<'a>: Send + Sync + Copy + Debug);
methods!(['a] Reference<'a> {
    fn user(self: &Self) -> Definition;
    fn access(self: &Self) -> Access<'a>;
});

implements!(SourceFile: Send + Sync + Clone + Eq + Debug);
methods!(SourceFile {
    fn new(path: &str, text: impl Into<String>) -> Self;
    fn path(self: &Self) -> &str;
    fn text(self: &Self) -> &str;
    fn hash(self: &Self) -> u64;
    fn is_python(self: &Self) -> bool;
    fn module(self: &Self) -> Definition;
    fn definitions(self: &Self) -> impl Iterator<Item = Definition> + '_;
    fn definitions_named(self: &Self, name: &str) -> impl Iterator<Item = Definition> + '_;
    fn definition_at(self: &Self, line: u32) -> Option<Definition>;
    fn mentions(self: &Self, name: &str) -> bool;
    fn aliases(self: &Self, name: &str) -> impl Iterator<Item = &str>;
    fn references(self: &Self, name: &str) -> impl Iterator<Item = Reference<'_>>;
});

implements!(StateDir: Send + Sync + Clone + Debug + Eq);
methods!(StateDir {
    fn locate(root: impl AsRef<Path>) -> Self;
    fn at(path: impl Into<PathBuf>) -> Self;
    fn path(self: &Self) -> &Path;
    fn create(self: &Self) -> Result<()>;
    fn write(self: &Self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()>;
});

implements!(Suite: Send + Sync + Debug + Default);
methods!(Suite {
    fn len(self: &Self) -> usize;
    fn is_empty(self: &Self) -> bool;
    fn tests(self: &Self) -> impl Iterator<Item = &TestCase>;
    fn files(self: &Self) -> &[TestFile];
    fn find(self: &Self, node_id: &str) -> Option<&TestCase>;
});

implements!(TestCase: Send + Sync + Clone + Debug);
methods!(TestCase {
    fn id(self: &Self) -> &str;
    fn path(self: &Self) -> &str;
    fn lines(self: &Self) -> RangeInclusive<u32>;
    fn source(self: &Self) -> &str;
    fn definition(self: &Self) -> &Definition;
    fn is_doctest(self: &Self) -> bool;
    fn fixtures(self: &Self) -> &[Definition];
    fn helpers(self: &Self) -> &[Definition];
});

implements!(TestFile: Send + Sync + Clone + Debug);
methods!(TestFile {
    fn path(self: &Self) -> &str;
    fn tests(self: &Self) -> &[TestCase];
    fn hash(self: &Self) -> u64;
});

implements!(Workspace: Send + Sync + Debug);
methods!(Workspace {
    fn open(root: impl Into<PathBuf>) -> Self;
    fn in_memory() -> Self;
    fn find_root(folder: &Path) -> PathBuf;
    fn with_cache(self: Self, state: StateDir) -> Self;
    fn load_revision(self: &mut Self, repository: &Repository, revision: &str) -> Result<()>;
    fn load_revert[S: AsRef<str>](self: &mut Self, repository: &Repository, revision: &str, paths: &[S]) -> Result<()>;
    fn refresh(self: &mut Self);
    fn file_changed(self: &mut Self, path: &str);
    fn set_buffer(self: &mut Self, path: &str, text: impl Into<String>);
    fn close_buffer(self: &mut Self, path: &str);
    fn expect_tests[S: AsRef<str>](self: &mut Self, node_ids: impl IntoIterator<Item = S>);
    fn read(self: &Self, path: &str) -> Result<Option<String>>;
    fn with_buffers(self: &Self, saved: &Change) -> Result<Change>;
    fn snapshot(self: &mut Self, cancel: &Cancel) -> Result<Snapshot>;
});

const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result: Result<u8, Error>| result;
function!(fn without_case(node_id: &str) -> &str);
function!(fn decode(bytes: &[u8]) -> Option<String>);
