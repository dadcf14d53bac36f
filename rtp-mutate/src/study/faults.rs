//! Reads one commit, and decides which faults it gets.

use std::ops::RangeInclusive;

use rtp_core::{Change, ChunkKind, Comparison, FileChange, Repository, Snapshot, Workspace};
use rtp_eval::{Case, Fault, Kind, Site};
use rtp_process::{Checkout, Commit};
use xxhash_rust::xxh3::xxh3_64;

use super::settings::Study;
use crate::error::Result;
use crate::mutant::Mutant;
use crate::sources::{self, language_of};

/// One case that is still to be measured.
pub(super) struct Task {
    /// It names the change, and has no tests or faults yet.
    pub(super) case: Case,
    /// Without any, the one fault is to swap the case's files for their other version.
    pub(super) mutants: Vec<Mutant>,
    /// The lines that such a swap replaces.
    pub(super) swapped_lines: Vec<(String, RangeInclusive<u32>)>,
}

pub(super) struct Reader<'a> {
    study: &'a Study,
    repository: Repository,
    workspace: Workspace,
    objects: Checkout,
}

/// A commit as its faults are chosen from it.
struct Subject<'a> {
    commit: &'a Commit,
    change: &'a Change,
    snapshot: &'a Snapshot,
}

impl Subject<'_> {
    fn case(&self, kind: Kind) -> Case {
        Case::new(kind, self.commit.id()).with_date(self.commit.date().to_string())
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(study: &'a Study, repository: Repository) -> Result<Self> {
        let objects = Checkout::of(repository.root())?;
        Ok(Self { study, repository, workspace: study.options.languages.apply(Workspace::in_memory()), objects })
    }

    /// The commit's tasks, or why it has none. If there are `earlier` cases, it has only their faults.
    pub(super) fn tasks(&mut self, commit: &Commit, earlier: &[&Case]) -> Result<Result<Vec<Task>, String>> {
        let study = self.study;
        if commit.parents().is_empty() {
            return Ok(Err("it has no parent here".to_owned()));
        }
        let change = self.change(&Comparison::new().head(commit.id()))?;
        let code: Vec<&FileChange> = change.files().iter().filter(|file| language_of(file).is_some()).collect();
        if code.is_empty() {
            return Ok(Err(format!("it changes no {}", study.options.languages)));
        }
        let is_small = self.is_small(&change, &code);
        let too_large = format!("it changes more than {} lines", study.max_changed_lines);
        let asks_only_for_mutants = study.kinds == [Kind::Mutation] && study.branch_lengths.is_empty();
        if earlier.is_empty() && asks_only_for_mutants && !is_small {
            return Ok(Err(too_large));
        }

        self.workspace.load_revision(&self.repository, commit.id())?;
        let snapshot = self.workspace.snapshot(&study.options.cancel)?;
        let subject = Subject { commit, change: &change, snapshot: &snapshot };
        let tasks = match earlier {
            [] => self.new_tasks(&subject, is_small)?,
            _ => self.repeated_tasks(&subject, earlier)?,
        };
        Ok(match (tasks.is_empty(), is_small) {
            (false, _) => Ok(tasks),
            (true, true) => Err("it has no fault to try".to_owned()),
            (true, false) => Err(too_large),
        })
    }

    fn new_tasks(&self, subject: &Subject<'_>, is_small: bool) -> Result<Vec<Task>> {
        let (study, id) = (self.study, subject.commit.id());
        let most = study.max_mutants.unwrap_or(usize::MAX);
        let (mut tasks, mut chosen) = (Vec::new(), Vec::new());
        if is_small && study.kinds.contains(&Kind::Mutation) {
            let mut mutants = self.mutants(subject, subject.change)?;
            sample(&mut mutants, id, most, &mut chosen);
            tasks.extend(mutating(subject.case(Kind::Mutation), mutants));
        }
        for kind in [Kind::Revert, Kind::Break].into_iter().filter(|kind| study.kinds.contains(kind)) {
            let files = self.files_to_swap(subject, kind)?;
            tasks.extend(swapping(subject.case(kind).with_files(files), subject.change));
        }
        let mut lengths = study.branch_lengths.clone();
        lengths.sort_unstable();
        lengths.dedup();
        for length in lengths {
            let Some(base) = self.repository.start_of_run(id, length)? else { continue };
            let mut mutants = self.mutants_since(subject, &base)?;
            sample(&mut mutants, id, most, &mut chosen);
            tasks.extend(mutating(subject.case(Kind::Branch).with_branch(base, length), mutants));
        }
        Ok(tasks)
    }

    fn repeated_tasks(&self, subject: &Subject<'_>, earlier: &[&Case]) -> Result<Vec<Task>> {
        let mut tasks = Vec::new();
        for old in earlier {
            let case = subject.case(old.kind());
            let (case, mut mutants) = match (old.kind(), old.base()) {
                (_, Some(base)) => (case.with_branch(base, old.length()), self.mutants_since(subject, base)?),
                (Kind::Mutation, _) => (case, self.mutants(subject, subject.change)?),
                _ => {
                    tasks.extend(swapping(case.with_files(old.files()), subject.change));
                    continue;
                }
            };
            mutants.retain(|mutant| same_fault(old.faults().iter().chain(old.untested()), mutant).is_some());
            sample(&mut mutants, subject.commit.id(), self.study.max_mutants.unwrap_or(usize::MAX), &mut Vec::new());
            tasks.extend(mutating(case, mutants));
        }
        tasks.sort_by_key(|task| (task.case.kind(), task.case.length()));
        Ok(tasks)
    }

    fn mutants(&self, subject: &Subject<'_>, change: &Change) -> Result<Vec<Mutant>> {
        let read = |path: &str| Ok(self.objects.read(subject.commit.id(), path)?);
        sources::mutants(change, subject.snapshot, &self.study.options, read)
    }

    fn mutants_since(&self, subject: &Subject<'_>, base: &str) -> Result<Vec<Mutant>> {
        self.mutants(subject, &self.change(&Comparison::new().base(base).head(subject.commit.id()))?)
    }

    fn change(&self, comparison: &Comparison) -> Result<Change> {
        Ok(self.workspace.outline_change(self.repository.change(&comparison.clone().project_only())?))
    }

    /// The source files whose other version is the fault of a revert or a break; none if the commit is unfit for it.
    fn files_to_swap<'c>(&self, subject: &Subject<'c>, kind: Kind) -> Result<Vec<&'c str>> {
        let change = subject.change;
        let sources = sources::files(change, subject.snapshot, &self.study.options)?;
        let is_source = |path: &str| sources.iter().any(|file| file.path() == path);
        let alters_code =
            change.chunks().iter().any(|chunk| chunk.kind() == ChunkKind::Code && is_source(chunk.path()));
        // A file that was moved or deleted cannot be swapped. A revert leaves a new file where it is.
        let can_swap = |file: &&FileChange| {
            file.after().is_some() && file.old_path().is_none() && (kind == Kind::Revert || file.before().is_some())
        };
        // The parent's tests can hardly fail unless the commit had to alter some of them, or their data.
        let alters_tests = change.chunks().iter().any(|chunk| {
            let is_in_test_folder = chunk.path().split('/').any(|name| name == "test" || name == "tests");
            !chunk.old_lines().is_empty()
                && chunk.kind() != ChunkKind::Comment
                && (is_in_test_folder || subject.snapshot.edits_test_code(chunk))
        });
        // Where tests share a file with the code, swapping the file would swap them too.
        let swaps_tests = change
            .chunks()
            .iter()
            .any(|chunk| is_source(chunk.path()) && chunk.definitions().iter().any(|edited| edited.belongs_to_tests()));
        let is_fit = alters_code
            && !swaps_tests
            && self.is_small(change, &sources)
            && sources.iter().all(can_swap)
            && (kind == Kind::Revert || alters_tests);
        Ok(sources.iter().filter(|file| is_fit && file.before().is_some()).map(|file| file.path()).collect())
    }

    fn is_small(&self, change: &Change, files: &[&FileChange]) -> bool {
        let chunks = change.chunks().iter().filter(|chunk| files.iter().any(|file| file.path() == chunk.path()));
        let lines: usize = chunks.map(|chunk| chunk.old_lines().len() + chunk.new_lines().len()).sum();
        lines <= self.study.max_changed_lines
    }
}

fn mutating(case: Case, mutants: Vec<Mutant>) -> Option<Task> {
    (!mutants.is_empty()).then_some(Task { case, mutants, swapped_lines: Vec::new() })
}

fn swapping(case: Case, change: &Change) -> Option<Task> {
    let chunks = change.chunks().iter().filter(|chunk| case.files().iter().any(|path| path == chunk.path()));
    let swapped_lines = chunks.map(|chunk| {
        let lines = if case.kind() == Kind::Break { chunk.old_lines() } else { chunk.new_lines() };
        // Where this side has no lines, the next line stands for them.
        (chunk.path().to_owned(), lines.start..=lines.end.saturating_sub(1).max(lines.start))
    });
    let swapped_lines = swapped_lines.collect();
    (!case.files().is_empty()).then_some(Task { case, mutants: Vec::new(), swapped_lines })
}

pub(super) fn site_of(mutant: &Mutant) -> Site {
    Site::new(mutant.path(), mutant.line(), mutant.bytes(), mutant.replacement())
}

/// The one of `faults` that is the same edit as `mutant`.
pub(super) fn same_fault<'a>(faults: impl IntoIterator<Item = &'a Fault>, mutant: &Mutant) -> Option<&'a Fault> {
    let edit = (mutant.path(), mutant.bytes(), mutant.replacement());
    let is_same = |site: &Site| (site.file(), site.bytes(), site.replacement()) == edit;
    faults.into_iter().find(|fault| fault.site().is_some_and(is_same))
}

/// Keeps the mutants that were `chosen` before, which need no further run, and `most` others, in their order.
/// Those are drawn by a hash, so that every run draws the same, and they join `chosen`.
fn sample(mutants: &mut Vec<Mutant>, commit: &str, most: usize, chosen: &mut Vec<u64>) {
    let hash = |mutant: &Mutant| {
        let (path, bytes, text) = (mutant.path(), mutant.bytes(), mutant.replacement());
        xxh3_64(format!("{commit} {path} {} {} {text}", bytes.start, bytes.end).as_bytes())
    };
    let mut others: Vec<u64> = mutants.iter().map(hash).filter(|hash| chosen.binary_search(hash).is_err()).collect();
    others.sort_unstable();
    chosen.extend(others.into_iter().take(most));
    chosen.sort_unstable();
    mutants.retain(|mutant| chosen.binary_search(&hash(mutant)).is_ok());
}
