//! `rtp study`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use clap::ValueHint;
use indicatif::ProgressBar;
use rtp::mutate::{Case, Commits, Dataset, Kind, Outcome, Shard, Study, StudyEvent};

use crate::change::count;
use crate::mutate::progress::time_left;
use crate::mutate::suite::{Operators, SuiteArgs, progress_bar};
use crate::{Failure, Project, output};

const NOTHING_RAN: &str = "no commit's tests could be run";

#[derive(clap::Args)]
pub struct Args {
    /// Commits, or ranges such as v1.0..main [default: the history of HEAD, newest first]
    #[arg(value_name = "COMMIT")]
    commits: Vec<String>,
    /// The dataset to write, or to go on with [default: .rtp/study.jsonl]
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Add real faults: undo each commit's source change, and keep its tests
    #[arg(long)]
    reverts: bool,
    /// Try only those real faults, and no mutants
    #[arg(long)]
    only_reverts: bool,
    /// Add honest breaks: run the parent's tests against each commit's source
    #[arg(long)]
    breaks: bool,
    /// Add mutants that are hidden in the run of N commits which ends in each commit, such as 6,21
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u16).range(2..=1000))]
    branches: Vec<u16>,
    /// Keep only the faults that a test noticed, which saves a run for each commit
    #[arg(long)]
    killed_only: bool,
    /// Stop after N commits that have a fault to try
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Skip commits that add and remove more lines of source [default: 50]
    #[arg(long, value_name = "N")]
    max_changed_lines: Option<usize>,
    /// Try at most N of a commit's mutants, the same ones in every run
    #[arg(long, value_name = "N")]
    max_mutants: Option<NonZeroUsize>,
    /// Which mutation operators to use
    #[arg(long, value_enum, default_value = "basic")]
    operators: Operators,
    /// Do only part I of N, counting from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Join these shards' datasets and states into the output, and run nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["commits", "from", "shard"])]
    merge: Vec<PathBuf>,
    /// Repeat a study: its commits and faults, each with its `python` and `packages_before`
    #[arg(long, value_name = "DATASET", conflicts_with_all = ["commits", "reverts", "only_reverts", "breaks", "branches"])]
    from: Option<PathBuf>,
    /// Only record the states for that dataset, and try no fault
    #[arg(long, requires = "from", conflicts_with_all = ["output", "no_state"])]
    record_only: bool,
    /// Where to keep a recorded run from before each change [default: beside the dataset, in NAME.states]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    state: Option<PathBuf>,
    /// Record no runs
    #[arg(long, conflicts_with = "state")]
    no_state: bool,
    #[command(flatten)]
    suite: SuiteArgs,
}

pub fn run(args: Args, project: &Project) -> Result<ExitCode, Failure> {
    let output = match (&args.output, &args.from) {
        (Some(path), _) => path.clone(),
        (None, Some(path)) if args.record_only => path.clone(),
        _ => project.state().create().map(|()| project.state().path().join("study.jsonl"))?,
    };
    let study = describe(&args, project, &output)?;
    if !args.merge.is_empty() {
        output::print(&summary(&output, &study.merge(&args.merge, &output)?))?;
        return Ok(ExitCode::SUCCESS);
    }

    let progress = Progress::new(!args.commits.is_empty() && !args.commits.iter().any(|one| one.contains("..")));
    let listener = |event: StudyEvent<'_>| progress.show(event);
    let cases = match &study.commits {
        Commits::Repeat(dataset) if args.record_only => study.record(project.root(), dataset, &listener).map(|()| None),
        _ => study.run(project.root(), &output, &listener).map(Some),
    };
    progress.bar.finish_and_clear();
    let (failures, commits) = (progress.failures.into_inner(), progress.commits.into_inner());
    let Some(cases) = cases? else {
        output::print(&format!("recorded {}\n", count(commits.saturating_sub(failures), "commit")))?;
        let all_failed = failures > 0 && failures >= commits;
        return if all_failed { Err(Failure::environment(NOTHING_RAN)) } else { Ok(ExitCode::SUCCESS) };
    };
    output::print(&summary(&output, &cases))?;
    let skipped = cases.iter().filter(|case| case.skipped().is_some()).count();
    let untested: usize = cases.iter().map(|case| case.untested().len()).sum();
    if failures > 0 && skipped == cases.len() {
        Err(Failure::environment(NOTHING_RAN))
    } else if untested > 0 {
        Err(Failure::environment(format!("{} could not be tested; the dataset has the rest", count(untested, "fault"))))
    } else if skipped > 0 && failures > 0 {
        Err(Failure::environment(format!(
            "the tests of {} could not be run; the dataset has the rest",
            count(skipped, "case")
        )))
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(args: &Args, project: &Project, output: &Path) -> Result<Study, Failure> {
    let mut study = Study::default();
    let choices = rtp::Choices { prefers_the_default_language: true, ..args.suite.choices() };
    study.options = args.suite.options(args.operators, project.resolve(choices, project.workspace())?.0.languages)?;
    study.environments = args.suite.environments();
    study.commits = match &args.from {
        Some(path) => Commits::Repeat(Dataset::read(path).map_err(Failure::input)?),
        None if args.commits.is_empty() => Commits::History,
        None => Commits::Listed(args.commits.clone()),
    };
    if args.only_reverts {
        study.kinds = vec![Kind::Revert];
    } else if args.reverts {
        study.kinds.push(Kind::Revert);
    }
    study.kinds.extend(args.breaks.then_some(Kind::Break));
    study.branch_lengths = args.branches.iter().copied().map(usize::from).collect();
    study.killed_only = args.killed_only;
    if let Some(lines) = args.max_changed_lines.or(project.settings()?.max_changed_lines()) {
        study.max_changed_lines = lines;
    }
    study.max_mutants = args.max_mutants.map(NonZeroUsize::get);
    study.limit = args.limit.map(NonZeroUsize::get);
    study.shard = args.shard;
    study.states = (!args.no_state && study.options.languages.record_lines())
        .then(|| args.state.clone().unwrap_or_else(|| Study::states_beside(output)));
    Ok(study)
}

/// A bar for a terminal, and a line for each case, which a log needs.
struct Progress {
    bar: ProgressBar,
    names_skipped: bool,
    skipped: Mutex<BTreeMap<String, usize>>,
    commits: AtomicUsize,
    failures: AtomicUsize,
}

impl Progress {
    fn new(names_skipped: bool) -> Self {
        let (skipped, commits, failures) = Default::default();
        Self { bar: progress_bar("reading the history"), names_skipped, skipped, commits, failures }
    }

    fn show(&self, event: StudyEvent<'_>) {
        let bar = &self.bar;
        let skipped = || self.skipped.lock().unwrap_or_else(PoisonError::into_inner);
        let warn = |commit: &str, what: String| {
            self.failures.fetch_add(1, Relaxed);
            bar.suspend(|| output::warn(format!("{commit:.8} {what}")));
        };
        match event {
            StudyEvent::Examined(commit, Some(reason)) if self.names_skipped => {
                bar.suspend(|| output::note(format!("skipped {commit:.8}: {reason}")));
            }
            StudyEvent::Examined(_, Some(reason)) => {
                *skipped().entry(reason.to_owned()).or_default() += 1;
                bar.tick();
            }
            StudyEvent::Planned(commits, runs) => {
                bar.suspend(|| {
                    for (reason, number) in skipped().iter() {
                        let rest = reason.strip_prefix("it ").filter(|_| *number > 1);
                        let reason = rest.map_or(reason.clone(), |rest| format!("each {rest}"));
                        output::note(format!("skipped {}: {reason}", count(*number, "commit")));
                    }
                    output::note(format!("{} to do, in at most {}", count(commits, "commit"), count(runs, "run")));
                });
                self.commits.store(commits, Relaxed);
                bar.set_message("runs");
                bar.set_length(runs as u64);
                bar.reset();
            }
            StudyEvent::Advanced(runs) => bar.inc(runs as u64),
            StudyEvent::Measured(case) => {
                let (done, all) = (bar.position(), bar.length().unwrap_or(0));
                let left = time_left(bar.elapsed(), done, all);
                let (commit, faults) = (case.commit(), outcomes(&[case], case.kind()));
                bar.suspend(|| {
                    output::note(format!("{commit:.8} {faults}; {done} of {all} runs, {left} left"));
                    for fault in case.untested() {
                        let place = fault.site().map_or(format!("the {}", fault.operator()), |site| {
                            format!("{}:{}", site.file(), site.line())
                        });
                        output::warn(format!("{commit:.8} {place} is untested: {}", fault.cause().unwrap_or_default()));
                    }
                });
            }
            StudyEvent::Failed(commit, error) => warn(commit, format!("is skipped: {error}")),
            StudyEvent::NotRecorded(commit, error) => warn(commit, format!("has no recorded state: {error}")),
            _ => {}
        }
    }
}

/// Such as "3 mutants: 2 killed, 1 survived".
fn outcomes(cases: &[&Case], kind: Kind) -> String {
    let faults =
        || cases.iter().flat_map(|case| case.faults().iter().chain(case.untested()).chain(case.not_compiled()));
    let names = [
        (Outcome::Killed, "killed"),
        (Outcome::Survived, "survived"),
        (Outcome::TimedOut, "timed out"),
        (Outcome::Crashed, "crashed"),
        (Outcome::Untested, "untested"),
        (Outcome::NotCompiled, "did not compile"),
    ];
    let tally = names.map(|(outcome, name)| (faults().filter(|fault| fault.outcome() == outcome).count(), name));
    let tally: Vec<_> = tally.iter().filter(|(number, _)| *number > 0).map(|(n, name)| format!("{n} {name}")).collect();
    let (noun, place) = match kind {
        Kind::Revert => ("revert", ""),
        Kind::Break => ("break", ""),
        Kind::Branch if cases.len() == 1 => ("mutant", " in a branch"),
        Kind::Branch => ("mutant", " in branches"),
        _ => ("mutant", ""),
    };
    let tally = if tally.is_empty() { String::new() } else { format!(": {}", tally.join(", ")) };
    format!("{}{place}{tally}", count(faults().count(), noun))
}

fn summary(path: &Path, cases: &[Case]) -> String {
    let (measured, skipped): (Vec<&Case>, Vec<&Case>) = cases.iter().partition(|case| case.skipped().is_none());
    let mut text = format!("{}: {}", path.display(), count(measured.len(), "case"));
    if !skipped.is_empty() {
        text += &format!(", and {} whose tests could not be run", skipped.len());
    }
    for kind in [Kind::Mutation, Kind::Revert, Kind::Break, Kind::Branch] {
        let of_kind: Vec<&Case> = measured.iter().copied().filter(|case| case.kind() == kind).collect();
        if !of_kind.is_empty() {
            text += &format!("\n{}", outcomes(&of_kind, kind));
        }
    }
    text + "\n"
}
