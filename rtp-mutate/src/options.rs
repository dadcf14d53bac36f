//! What a campaign over one change and a study of a history have in common.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rtp_core::{Cancel, Change, FileChange, Snapshot};
use rtp_run::RunnerOptions;

use crate::{Error, Mutant, Operator, Result, basic_operators};

/// Scripts that build or describe a project, and that its tests do not import.
const NEVER_MUTATED: [&str; 4] = ["setup.py", "noxfile.py", "doc/**", "docs/**"];

/// Which mutants are made, and how their tests are run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The operators; by default the four basic ones.
    pub operators: Vec<Arc<dyn Operator>>,
    /// Patterns of further files to leave alone, relative to the project's root.
    pub exclude: Vec<String>,
    /// How many suites run at once.
    pub jobs: usize,
    /// How often the unaltered code is run. It takes two to notice a flaky test.
    pub control_runs: usize,
    /// How long one test may take in a control run.
    pub patience: Duration,
    /// What a mutant's run may take beyond three times the control run's time.
    pub slack: Duration,
    /// How pytest is started.
    pub runner: RunnerOptions,
    /// Stops the work.
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            operators: basic_operators(),
            exclude: Vec::new(),
            jobs: 1,
            control_runs: 2,
            patience: Duration::from_secs(600),
            slack: Duration::from_secs(2),
            runner: RunnerOptions::default(),
            cancel: Cancel::new(),
        }
    }
}

impl Options {
    pub(crate) fn runner_options(&self) -> RunnerOptions {
        let cancel = self.cancel.clone();
        self.runner.clone().with_cancellation(move || cancel.is_cancelled())
    }

    /// The project's own changed Python files that are neither tests nor excluded.
    pub(crate) fn sources<'a>(&self, change: &'a Change, snapshot: &Snapshot) -> Result<Vec<&'a FileChange>> {
        let excluded = self.excluded().map_err(|error| Error::Pattern(error.to_string()))?;
        let is_source = |file: &&FileChange| {
            file.is_own() && is_python(file) && !snapshot.is_test_code(file.path()) && !excluded.is_match(file.path())
        };
        Ok(change.files().iter().filter(is_source).collect())
    }

    fn excluded(&self) -> Result<GlobSet, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in self.exclude.iter().map(String::as_str).chain(NEVER_MUTATED) {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            for pattern in [pattern, &format!("{pattern}/**")] {
                set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
            }
        }
        set.build()
    }

    /// The change's mutants. `read` gives the stored bytes of a file's new version.
    pub(crate) fn mutants(
        &self,
        change: &Change,
        snapshot: &Snapshot,
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Vec<Mutant>> {
        let mut mutants = Vec::new();
        for file in self.sources(change, snapshot)? {
            let Some(after) = file.after() else { continue };
            let chunks = change.chunks().iter().filter(|chunk| chunk.path() == file.path());
            let changed: Vec<Range<u32>> = chunks.map(|chunk| chunk.new_lines()).collect();
            let found = Mutant::in_file(file.path(), read(file.path())?, &changed, &self.operators);
            if found.first().is_some_and(|mutant| mutant.text() != after.text()) {
                return Err(Error::Stale(file.path().to_owned()));
            }
            mutants.extend(found);
        }
        Ok(mutants)
    }
}

pub(crate) fn is_python(file: &FileChange) -> bool {
    file.path().ends_with(".py")
}

/// The files that `mutants` alter, each once.
pub(crate) fn paths_of(mutants: &[Mutant]) -> Vec<&str> {
    let mut paths: Vec<&str> = mutants.iter().map(Mutant::path).collect();
    paths.dedup();
    paths
}
