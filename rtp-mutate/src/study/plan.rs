//! Reads the history and decides which faults to try, before anything is run.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;

use rtp_core::{Change, ChunkKind, Comparison, FileChange, Repository, Workspace};
use rtp_eval::{Case, Fault, Kind, Site};
use rtp_run::{Checkout, Commit, Environments};
use xxhash_rust::xxh3::xxh3_64;

use super::event::{Listener, StudyEvent};
use super::settings::{Commits, Study};
use super::states;
use crate::error::Result;
use crate::mutant::Mutant;
use crate::sources::{self, is_python};

/// What is left to do for one commit.
pub(super) struct Job {
    pub(super) commit: Commit,
    pub(super) environments: Environments,
    pub(super) mutants: Vec<Mutant>,
    /// The files to put back as the parent had them.
    pub(super) reverted: Vec<String>,
    /// The lines of those files that the commit changed.
    pub(super) reverted_lines: Vec<(String, RangeInclusive<u32>)>,
    /// Cases that were measured earlier, and lack a state.
    pub(super) unrecorded: Vec<Kind>,
}

impl Job {
    /// A job with nothing to do yet. `earlier` are cases of this commit, whose environment it gets.
    fn new(study: &Study, commit: Commit, earlier: &[&Case]) -> Result<Self> {
        let mut environments = study.environments.clone();
        for case in earlier.iter().filter(|case| case.packages_before().is_some()) {
            let before = case.packages_before().map(str::parse).transpose()?;
            environments = environments.or(case.python(), before);
        }
        let (mutants, reverted, reverted_lines, unrecorded) = Default::default();
        Ok(Self { commit, environments, mutants, reverted, reverted_lines, unrecorded })
    }

    pub(super) fn kinds(&self) -> Vec<Kind> {
        let kinds = [(Kind::Mutation, self.mutants.len()), (Kind::Revert, self.reverted.len())];
        kinds.into_iter().filter(|(_, count)| *count > 0).map(|(kind, _)| kind).collect()
    }

    /// The most runs of the suite that it will take.
    pub(super) fn runs(&self, study: &Study) -> usize {
        let faults = self.mutants.len() + self.reverted.len().min(1);
        let controls = if faults > 0 { study.options.control_runs } else { 0 };
        let states = if study.states.is_some() { self.kinds().len() } else { 0 };
        // One more run records coverage, if a fault survives and some test was left out.
        faults + controls + usize::from(faults > 0) + states + self.unrecorded.len()
    }

    /// Takes out what `measured`, the cases of this commit in the dataset, already have.
    fn resume(&mut self, study: &Study, measured: &[&Case]) {
        for case in measured {
            match case.kind() {
                Kind::Mutation => self.mutants.clear(),
                _ => self.reverted.clear(),
            }
            if let Some(folder) = &study.states
                && case.detected().next().is_some()
                && !states::has(folder, case.kind(), &self.commit)
            {
                self.unrecorded.push(case.kind());
            }
        }
        self.unrecorded.sort();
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
    let (workspace, objects) = (Workspace::in_memory(), Checkout::of(root)?);
    let mut reader = Reader { study, repository, workspace, objects };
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
        let refusal = reader.fill(&mut job, earlier)?;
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

struct Reader<'a> {
    study: &'a Study,
    repository: Repository,
    workspace: Workspace,
    objects: Checkout,
}

impl Reader<'_> {
    /// Gives the job its faults, only those of `earlier` if there are any. Returns why it has none.
    fn fill(&mut self, job: &mut Job, earlier: &[&Case]) -> Result<Option<String>> {
        let (study, id) = (self.study, job.commit.id());
        if job.commit.parents().is_empty() {
            return Ok(Some("it has no parent here".to_owned()));
        }
        let change = self.repository.change(&Comparison::new().head(id).project_only())?;
        let python: Vec<&FileChange> = change.files().iter().filter(|f| is_python(f)).collect();
        if python.is_empty() {
            return Ok(Some("it changes no Python".to_owned()));
        }
        let is_small = |files: &[&FileChange]| changed_lines(&change, files) <= study.max_changed_lines;
        let too_large = format!("it changes more than {} lines", study.max_changed_lines);
        let repeats = |kind| earlier.iter().find(|case| case.kind() == kind);
        let asks_for = |kind| earlier.is_empty() && study.kinds.contains(&kind);
        if earlier.is_empty() && !asks_for(Kind::Revert) && !is_small(&python) {
            return Ok(Some(too_large));
        }

        self.workspace.load_revision(&self.repository, id)?;
        let snapshot = self.workspace.snapshot(&study.options.cancel)?;
        if repeats(Kind::Mutation).is_some() || asks_for(Kind::Mutation) && is_small(&python) {
            let read = |path: &str| Ok(self.objects.read(id, path)?);
            job.mutants = sources::mutants(&change, &snapshot, &study.options, read)?;
            if let Some(case) = repeats(Kind::Mutation) {
                job.mutants.retain(|mutant| same_fault(case.faults().iter().chain(case.untested()), mutant).is_some());
            }
            sample(&mut job.mutants, id, study.max_mutants.unwrap_or(usize::MAX));
        }

        // A file that the commit added stays; one that it moved or deleted cannot be put back.
        let sources = sources::files(&change, &snapshot, &study.options)?;
        let in_place = |file: &&FileChange| file.after().is_some() && file.old_path().is_none();
        let mut code = change.chunks().iter().filter(|chunk| chunk.kind() == ChunkKind::Code);
        let alters_code = code.any(|chunk| sources.iter().any(|file| file.path() == chunk.path()));
        if let Some(case) = repeats(Kind::Revert) {
            job.reverted = case.files().to_vec();
        } else if asks_for(Kind::Revert) && alters_code && is_small(&sources) && sources.iter().all(in_place) {
            let edited = sources.iter().filter(|file| file.before().is_some());
            job.reverted = edited.map(|file| file.path().to_owned()).collect();
        }
        for chunk in change.chunks().iter().filter(|chunk| job.reverted.iter().any(|path| path == chunk.path())) {
            // Where the commit only removed lines, the next line stands for them.
            let lines = chunk.new_lines();
            job.reverted_lines
                .push((chunk.path().to_owned(), lines.start..=lines.end.saturating_sub(1).max(lines.start)));
        }
        Ok(job.kinds().is_empty().then(|| match is_small(&python) {
            true => "it has no fault to try".to_owned(),
            false => too_large,
        }))
    }
}

/// The one of `faults` that is the same edit as `mutant`.
pub(super) fn same_fault<'a>(faults: impl IntoIterator<Item = &'a Fault>, mutant: &Mutant) -> Option<&'a Fault> {
    let edit = (mutant.path(), mutant.bytes(), mutant.replacement());
    let is_same = |site: &Site| (site.file(), site.bytes(), site.replacement()) == edit;
    faults.into_iter().find(|fault| fault.site().is_some_and(is_same))
}

fn changed_lines(change: &Change, files: &[&FileChange]) -> usize {
    let paths: HashSet<&str> = files.iter().map(|file| file.path()).collect();
    let chunks = change.chunks().iter().filter(|chunk| paths.contains(chunk.path()));
    chunks.map(|chunk| chunk.old_lines().len() + chunk.new_lines().len()).sum()
}

/// Keeps `most` of the mutants, in their order, drawn by a hash so that every run draws the same.
fn sample(mutants: &mut Vec<Mutant>, commit: &str, most: usize) {
    let hash = |mutant: &Mutant| {
        let (path, bytes, text) = (mutant.path(), mutant.bytes(), mutant.replacement());
        xxh3_64(format!("{commit} {path} {} {} {text}", bytes.start, bytes.end).as_bytes())
    };
    let mut hashes: Vec<u64> = mutants.iter().map(hash).collect();
    hashes.sort_unstable();
    if let Some(first_dropped) = hashes.get(most) {
        mutants.retain(|mutant| hash(mutant) < *first_dropped);
    }
}
