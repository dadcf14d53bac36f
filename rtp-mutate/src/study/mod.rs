//! Seeds faults into the commits of a history, and keeps which tests fail for each.

mod journal;
mod measure;
mod plan;
mod states;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use rtp_eval::{Case, Dataset, DatasetWriter, Kind};
use rtp_run::{Checkout, Environments};
use xxhash_rust::xxh3::xxh3_64;

use self::measure::Bench;
use self::plan::Job;
use crate::{Error, Options, Result, pool};

/// One part of a study that is split over machines. A commit's hash decides its shard, so shards
/// agree without talking to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    fn has(self, commit: &str) -> bool {
        xxh3_64(commit.as_bytes()) % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = Error;

    /// Reads `2/3`: the second of three.
    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').map(|(i, n)| (i.parse(), n.parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(Error::Shard(text.to_owned())),
        }
    }
}

/// Which commits a study looks at.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Commits {
    /// `HEAD` and its ancestors, newest first, without merges.
    History,
    /// These revisions, and the commits of these ranges such as `v1..main`.
    Listed(Vec<String>),
    /// The commits of an earlier study, with its environments, and only its faults.
    Repeat(Dataset),
}

/// A study of one project's history.
#[derive(Clone)]
#[non_exhaustive]
pub struct Study {
    /// Which mutants are made, and how their tests are run.
    pub options: Options,
    /// Which commits are looked at.
    pub commits: Commits,
    /// Which faults are seeded; by default, mutants alone.
    pub kinds: Vec<Kind>,
    /// Commits that add and remove more lines of Python are skipped; 50 by default. For a revert,
    /// only the lines that are reverted count.
    pub max_changed_lines: usize,
    /// Of a commit with more mutants, a sample of this size is tried, the same in every run.
    pub max_mutants: Option<usize>,
    /// Stops looking after this many commits with a fault to try, over all shards.
    pub limit: Option<usize>,
    /// The part of the study to do here.
    pub shard: Option<Shard>,
    /// How each commit gets its interpreter and packages.
    pub environments: Environments,
    /// Where to keep a recorded run from before each change that a test noticed.
    pub states: Option<PathBuf>,
}

impl Default for Study {
    fn default() -> Self {
        Self {
            options: Options::default(),
            commits: Commits::History,
            kinds: vec![Kind::Mutation],
            max_changed_lines: 50,
            max_mutants: None,
            limit: None,
            shard: None,
            environments: Environments::default(),
            states: None,
        }
    }
}

/// How far a study has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum StudyEvent<'a> {
    /// A commit was looked at. If it has nothing to try, the text says why.
    Examined(&'a str, Option<&'a str>),
    /// The work is known: this many commits, and about this many runs of the suite.
    Planned(usize, usize),
    /// This many of those runs are over, or turned out not to be needed.
    Advanced(usize),
    /// A case was added to the dataset.
    Measured(&'a Case),
    /// A commit could not be measured, for this reason. The next run tries it again.
    Failed(&'a str, &'a Error),
    /// The code before this commit's change could not be recorded, so it has no state.
    NotRecorded(&'a str, &'a Error),
}

type Listener<'a> = &'a (dyn Fn(StudyEvent<'_>) + Sync);

impl Study {
    /// Studies the project at `root`, and appends each case to the dataset at `output` as soon as
    /// it is known. What the dataset already has is not done again. Returns all its cases.
    pub fn run(&self, root: &Path, output: &Path, listener: Listener<'_>) -> Result<Vec<Case>> {
        let writer = DatasetWriter::open(output)?;
        let jobs = plan::jobs(self, root, writer.cases(), listener)?;
        let writer = Mutex::new(writer);
        let append = |case: Case| {
            let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
            let is_news = case.skipped().is_none() || !writer.contains(case.kind(), case.commit());
            if is_news {
                writer.append(case)?;
            }
            Ok(())
        };
        self.work(root, &jobs, listener, |bench| bench.measure(output, &append))?;
        journal::tidy(output);
        Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner).cases().to_vec())
    }

    /// Only records the states that `dataset` lacks, and tries no fault.
    pub fn record(&self, root: &Path, dataset: &Dataset, listener: Listener<'_>) -> Result<()> {
        let jobs = plan::recordings(self, root, dataset.cases())?;
        self.work(root, &jobs, listener, |bench| bench.record_missing())
    }

    /// Where the states of the dataset at `path` are kept, unless another place is chosen.
    pub fn states_beside(path: &Path) -> PathBuf {
        path.with_extension("states")
    }

    /// Adds the cases of `shards` to the dataset at `output`, and the states that lie beside them
    /// to this study's. Returns all its cases.
    pub fn merge(&self, shards: &[PathBuf], output: &Path) -> Result<Vec<Case>> {
        rtp_eval::merge(shards, output)?;
        if let Some(folder) = &self.states {
            shards.iter().try_for_each(|shard| states::copy(&Self::states_beside(shard), folder))?;
        }
        Ok(Dataset::read(output)?.cases().to_vec())
    }

    fn work(
        &self,
        root: &Path,
        jobs: &[Job],
        listener: Listener<'_>,
        work: impl Fn(&mut Bench<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        listener(StudyEvent::Planned(jobs.len(), jobs.iter().map(|job| job.runs(self)).sum()));
        let workers = (0..self.options.jobs.max(1).min(jobs.len())).map(|_| Checkout::of(root));
        let mut checkouts = workers.collect::<Result<Vec<_>, _>>()?;
        pool::share(&mut checkouts, jobs, |checkout, job| {
            let mut bench = Bench { study: self, job, checkout, listener, runs_left: job.runs(self) };
            work(&mut bench)?;
            listener(StudyEvent::Advanced(bench.runs_left));
            Ok(())
        })
        .map(drop)
    }
}
