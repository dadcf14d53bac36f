//! Reads the history and decides which faults to try, before anything is run.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rtp_core::Repository;
use rtp_eval::{Case, Kind};
use rtp_languages::copy::Environments;
use rtp_process::Commit;

use super::event::{Listener, StudyEvent};
use super::faults::{Reader, Task};
use super::settings::{Commits, Study};
use super::states;
use crate::error::{Error, Result};

/// What is left to do for one commit.
pub(super) struct Job {
    pub(super) commit: Commit,
    pub(super) environments: Environments,
    pub(super) tasks: Vec<Task>,
    /// Cases that were measured earlier, and lack a state.
    pub(super) unrecorded: Vec<Case>,
}

impl Job {
    /// A job with nothing to do yet. `earlier` are cases of this commit, whose environment it gets.
    fn new(study: &Study, commit: Commit, earlier: &[&Case]) -> Result<Self> {
        let mut environments = study.environments.clone();
        for case in earlier.iter().filter(|case| case.packages_before().is_some()) {
            let parse = |text: &str| text.parse().map_err(|_| Error::Date(text.to_owned()));
            let before = case.packages_before().map(parse).transpose()?;
            environments = environments.or(case.python(), before);
        }
        Ok(Self { commit, environments, tasks: Vec::new(), unrecorded: Vec::new() })
    }

    /// The commits whose tests are run, each with its tasks. A break has the parent's tests.
    pub(super) fn by_tested_commit(&self) -> Vec<(&str, Vec<&Task>)> {
        let (breaks, others) = self.tasks.iter().partition(|task| task.case.kind() == Kind::Break);
        let mut groups: Vec<(_, Vec<_>)> = vec![(self.commit.id(), others), (states::parent(&self.commit), breaks)];
        groups.retain(|(_, tasks)| !tasks.is_empty());
        groups
    }

    /// The most runs of the suite that it will take.
    pub(super) fn runs(&self, study: &Study) -> usize {
        let mutants: HashSet<_> =
            self.tasks.iter().flat_map(|task| &task.mutants).map(super::faults::site_of).collect();
        let faults = mutants.len() + self.tasks.iter().filter(|task| task.mutants.is_empty()).count();
        // One more run records coverage, if a fault survives and some test was left out.
        let controls = self.by_tested_commit().len() * (study.options.control_runs + usize::from(!study.killed_only));
        let states = if study.states.is_some() { self.tasks.len() } else { 0 };
        faults + controls + states + self.unrecorded.len()
    }

    /// Takes out what `measured`, the cases of this commit in the dataset, already have.
    fn resume(&mut self, study: &Study, measured: &[&Case]) {
        for &case in measured {
            self.tasks.retain(|task| !task.case.has_same_change(case));
            if let Some(folder) = &study.states
                && case.detected().next().is_some()
                && !states::has(folder, case, &self.commit)
            {
                self.unrecorded.push(case.clone());
            }
        }
        self.unrecorded.sort_by_key(Case::kind);
    }
}

/// The measured cases of each commit, and the commits in their order.
fn by_commit(cases: &[Case]) -> (HashMap<&str, Vec<&Case>>, Vec<&str>) {
    let mut groups: HashMap<&str, Vec<&Case>> = HashMap::new();
    let mut order = Vec::new();
    for case in cases.iter().filter(|case| case.skipped().is_none()) {
        order.extend(Some(case.commit()).filter(|commit| !groups.contains_key(commit)));
        groups.entry(case.commit()).or_default().push(case);
    }
    (groups, order)
}

fn find(root: &Path, repository: &Repository, revision: &str) -> Result<Commit> {
    Ok(Commit::find(root, &repository.resolve(revision)?)?)
}

fn commits(study: &Study, root: &Path, repository: &Repository) -> Result<Vec<Commit>> {
    let revisions = match &study.commits {
        Commits::History => return Ok(Commit::history(root, &repository.resolve("HEAD")?)?),
        Commits::Listed(revisions) => revisions.iter().map(String::as_str).collect(),
        Commits::Repeat(dataset) => by_commit(dataset.cases()).1,
    };
    let mut commits = Vec::new();
    for revision in revisions {
        match revision.split_once("..") {
            None => commits.push(find(root, repository, revision)?),
            Some((old, new)) => {
                let end = |name: &str| repository.resolve(if name.is_empty() { "HEAD" } else { name });
                commits.extend(Commit::history(root, &format!("{}..{}", end(old)?, end(new)?))?);
            }
        }
    }
    let mut seen = HashSet::new();
    commits.retain(|commit| seen.insert(commit.id().to_owned()));
    Ok(commits)
}

/// The work that `study` asks for, less what is `done`.
pub(super) fn jobs(study: &Study, root: &Path, done: &[Case], listener: Listener<'_>) -> Result<Vec<Job>> {
    let repository = Repository::discover(root)?;
    let commits = commits(study, root, &repository)?;
    let mut reader = Reader::new(study, repository)?;
    let done = by_commit(done).0;
    let repeated = match &study.commits {
        Commits::Repeat(dataset) => by_commit(dataset.cases()).0,
        _ => HashMap::new(),
    };

    let mut jobs = Vec::new();
    let mut wanted = study.limit.unwrap_or(usize::MAX);
    for commit in commits {
        study.options.cancel.check()?;
        let is_ours = study.shard.is_none_or(|shard| shard.has(commit.id()));
        if wanted == 0 {
            break;
        } else if !is_ours && study.limit.is_none() {
            continue;
        }
        let measured = done.get(commit.id()).map_or(&[][..], Vec::as_slice);
        let earlier = repeated.get(commit.id()).map_or(&[][..], Vec::as_slice);
        let mut job = Job::new(study, commit, &[earlier, measured].concat())?;
        let refusal = reader.tasks(&job.commit, earlier)?.map(|tasks| job.tasks = tasks).err();
        listener(StudyEvent::Examined(job.commit.id(), refusal.as_deref()));
        wanted -= usize::from(refusal.is_none());
        job.resume(study, measured);
        if is_ours && job.runs(study) > 0 {
            jobs.push(job);
        }
    }
    Ok(jobs)
}

/// The work of recording the states that `cases` lack.
pub(super) fn recordings(study: &Study, root: &Path, cases: &[Case]) -> Result<Vec<Job>> {
    let repository = Repository::discover(root)?;
    let (groups, order) = by_commit(cases);
    let mut jobs = Vec::new();
    for id in order.into_iter().take(study.limit.unwrap_or(usize::MAX)) {
        if study.shard.is_none_or(|shard| shard.has(id)) {
            let mut job = Job::new(study, find(root, &repository, id)?, &groups[id])?;
            job.resume(study, &groups[id]);
            jobs.extend(Some(job).filter(|job| !job.unrecorded.is_empty()));
        }
    }
    Ok(jobs)
}
