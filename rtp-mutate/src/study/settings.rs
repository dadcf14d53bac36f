//! What a study is asked to do.

use std::path::PathBuf;
use std::str::FromStr;

use rtp_eval::{Dataset, Kind};
use rtp_languages::copy::Environments;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};
use crate::options::Options;

/// One part of a study that is split over machines. A commit's hash decides its shard, so shards
/// agree without talking to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    pub(super) fn has(self, commit: &str) -> bool {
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
    /// Which faults are seeded in single commits; by default, mutants alone.
    pub kinds: Vec<Kind>,
    /// For each of these numbers, mutants are also hidden in the run of so many commits that ends in a commit.
    pub branch_lengths: Vec<usize>,
    /// Whether to keep only the faults that a test noticed. That saves the run which tells a fault that survived
    /// from one whose tests could not run.
    pub killed_only: bool,
    /// Commits that add and remove more lines of source are skipped; 50 by default. For a revert or a
    /// break only the source files count, and a branch has no limit.
    pub max_changed_lines: usize,
    /// Of a commit with more mutants, a sample of this size is tried, the same in every run. A branch has those of
    /// the shorter branches in it, and so many more.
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
            branch_lengths: Vec::new(),
            killed_only: false,
            max_changed_lines: 50,
            max_mutants: None,
            limit: None,
            shard: None,
            environments: Environments::default(),
            states: None,
        }
    }
}
