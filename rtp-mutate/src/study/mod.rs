//! Seeds faults into the commits of a history, and keeps which tests fail for each.

pub(crate) mod event;
mod faults;
mod journal;
mod measure;
mod plan;
pub(crate) mod settings;
mod stage;
mod states;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rtp_eval::{Case, Dataset, DatasetWriter};
use rtp_process::Checkout;

use self::event::{Listener, StudyEvent};
use self::measure::Worker;
use self::plan::Job;
use self::settings::Study;
use crate::error::{Error, Result};
use crate::pool;

impl Study {
    /// Studies the project at `root`, and appends each case to the dataset at `output` as soon as
    /// it is known. What the dataset already has is not done again. Returns all its cases.
    pub fn run(&self, root: &Path, output: &Path, listener: Listener<'_>) -> Result<Vec<Case>> {
        if let [first, _, ..] = &self.options.languages.groups()[..] {
            return Err(Error::Languages(first.to_string()));
        }
        let writer = DatasetWriter::open(output)?;
        let jobs = plan::jobs(self, root, writer.cases(), listener)?;
        let writer = Mutex::new(writer);
        let append = |case: Case| {
            let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
            let is_news = case.skipped().is_none() || !writer.cases().iter().any(|old| old.has_same_change(&case));
            if is_news {
                writer.append(case)?;
            }
            Ok(())
        };
        self.work(root, &jobs, listener, |worker| worker.measure(output, &append))?;
        journal::tidy(output);
        Ok(writer.into_inner().unwrap_or_else(PoisonError::into_inner).cases().to_vec())
    }

    /// Only records the states that `dataset` lacks, and tries no fault.
    pub fn record(&self, root: &Path, dataset: &Dataset, listener: Listener<'_>) -> Result<()> {
        let jobs = plan::recordings(self, root, dataset.cases())?;
        self.work(root, &jobs, listener, |worker| worker.record_missing())
    }

    /// Where the states of the dataset at `path` are kept, unless another place is chosen.
    pub fn states_beside(path: &Path) -> PathBuf {
        Dataset::states_beside(path)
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
        work: impl Fn(&mut Worker<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        listener(StudyEvent::Planned(jobs.len(), jobs.iter().map(|job| job.runs(self)).sum()));
        let workers = (0..self.options.jobs.max(1).min(jobs.len())).map(|_| Checkout::of(root));
        let mut checkouts = workers.collect::<Result<Vec<_>, _>>()?;
        pool::share(&mut checkouts, jobs, |checkout, job| {
            let mut worker = Worker { study: self, job, checkout, listener, runs_left: job.runs(self) };
            work(&mut worker)?;
            listener(StudyEvent::Advanced(worker.runs_left));
            Ok(())
        })
        .map(drop)
    }
}
