//! Does one commit's runs: the control, each fault against every test, and the recorded state.

use std::path::Path;

use rtp_eval::{Case, Fault, Kind, Outcome};
use rtp_languages::copy::Version;
use rtp_process::Checkout;

use super::event::{Listener, StudyEvent};
use super::faults::{Task, same_fault, site_of};
use super::journal::Journal;
use super::plan::Job;
use super::settings::Study;
use super::stage::Stage;
use super::states;
use crate::control::baseline::{Control, Scope};
use crate::error::{Error, Result};
use crate::mutant::Mutant;

/// One worker, busy with one commit.
pub(super) struct Worker<'a> {
    pub(super) study: &'a Study,
    pub(super) job: &'a Job,
    pub(super) checkout: &'a mut Checkout,
    pub(super) listener: Listener<'a>,
    pub(super) runs_left: usize,
}

/// A copy of one commit whose control runs are done.
struct Bench {
    stage: Stage,
    control: Control,
    /// The mutants that were tried here. A branch shares them with the shorter ones in it.
    tried: Vec<Fault>,
}

impl Worker<'_> {
    pub(super) fn measure(&mut self, output: &Path, append: &dyn Fn(Case) -> Result<()>) -> Result<()> {
        let job = self.job;
        let mut noticed = Vec::new();
        for (tested, tasks) in job.by_tested_commit() {
            match self.try_tasks(tested, &tasks, output, append) {
                Err(error) if is_about_the_commit(&error) => {
                    (self.listener)(StudyEvent::Failed(job.commit.id(), &error));
                    let reason = error.to_string();
                    let reason = reason.lines().next().unwrap_or("").trim_end_matches(':');
                    tasks.iter().try_for_each(|task| append(task.case.clone().with_skipped(reason)))?;
                }
                other => noticed.extend(other?),
            }
        }
        noticed.into_iter().try_for_each(|case| self.record(case, None))?;
        self.record_missing()
    }

    pub(super) fn record_missing(&mut self) -> Result<()> {
        self.job.unrecorded.iter().try_for_each(|case| self.record(case, None))
    }

    fn advance(&mut self) {
        (self.listener)(StudyEvent::Advanced(self.runs_left.min(1)));
        self.runs_left = self.runs_left.saturating_sub(1);
    }

    fn stage(&mut self, commit: &str, sources: &[&str]) -> Result<Stage> {
        self.checkout.switch(commit)?;
        let version = Version::Commit(self.checkout, self.job.commit.date());
        let environment = self.study.options.languages.environment(&self.job.environments, version)?;
        Stage::new(self.checkout.copy()?, sources, environment, &self.study.options)
    }

    /// Measures tasks against the tests of the commit `tested`. Returns the cases in which a test failed, and whose
    /// change starts at another commit.
    fn try_tasks<'t>(
        &mut self,
        tested: &str,
        tasks: &[&'t Task],
        output: &Path,
        append: &dyn Fn(Case) -> Result<()>,
    ) -> Result<Vec<&'t Case>> {
        let mut bench = self.bench(tested, tasks)?;
        let mut noticed = Vec::new();
        for task in tasks {
            let environment = &bench.stage.environment;
            let mut case = (task.case.clone())
                .with_tests(bench.control.trusted.iter().map(|test| (test.id(), test.duration())))
                .with_excluded(bench.control.left_out.iter().map(|test| (test.id(), test.reason())));
            if let Some(version) = environment.version() {
                case = case.with_python(version);
            }
            if let Some(date) = environment.packages_before() {
                case = case.with_packages_before(date.to_string());
            }
            let journal = Journal::of(output, &case);
            let mut faults = match task.mutants.as_slice() {
                [] => vec![self.try_swap(&mut bench, task)?],
                mutants => self.try_mutants(&mut bench, mutants, &case, &journal)?,
            };
            faults.retain(|fault| !self.study.killed_only || fault.outcome() == Outcome::Killed);
            let case = case.with_faults(faults);
            noticed.extend(case.detected().next().map(|_| &task.case));
            append(case.clone())?;
            journal.close();
            (self.listener)(StudyEvent::Measured(&case));
        }
        let (from_here, others): (Vec<_>, _) =
            noticed.into_iter().partition(|case| states::before(case, &self.job.commit) == tested);
        from_here.into_iter().try_for_each(|case| self.record(case, Some(&mut bench.stage)))?;
        Ok(others)
    }

    fn bench(&mut self, tested: &str, tasks: &[&Task]) -> Result<Bench> {
        let options = &self.study.options;
        let mutated = tasks.iter().flat_map(|task| &task.mutants).map(Mutant::path);
        let mut sources: Vec<&str> =
            mutated.chain(tasks.iter().flat_map(|task| task.case.files()).map(String::as_str)).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut stage = self.stage(tested, &sources)?;
        let mut control = Control::run(&mut stage.runner, Scope { sources: &sources, ..Scope::default() }, options)?;
        self.advance();
        for _ in 1..options.control_runs {
            control.repeat_all(&mut stage.runner, options)?;
            self.advance();
        }
        Ok(Bench { stage, control, tried: Vec::new() })
    }

    fn try_mutants(
        &mut self,
        bench: &mut Bench,
        mutants: &[Mutant],
        case: &Case,
        journal: &Journal,
    ) -> Result<Vec<Fault>> {
        let interrupted = journal.read().filter(|earlier| earlier.tests() == case.tests());
        bench.tried.extend(interrupted.iter().flat_map(Case::faults).cloned());
        let mut faults = Vec::new();
        for mutant in mutants {
            if let Some(fault) = same_fault(&bench.tried, mutant) {
                faults.push(fault.clone());
                continue;
            }
            let lines = [(mutant.path().to_owned(), mutant.statement.clone())];
            let found =
                bench.stage.try_fault(&bench.control, &[(mutant.path(), mutant.apply())], &lines, self.study)?;
            let fault = Fault::mutant(mutant.operator(), site_of(mutant), found.outcome, found.failed);
            let fault = with_cause(fault, found.detail);
            bench.tried.push(fault.clone());
            faults.push(fault);
            journal.write(&case.clone().with_faults(faults.clone()))?;
            self.advance();
        }
        Ok(faults)
    }

    /// Tries the parent's files among the commit's for a revert, and the commit's among the parent's for a break.
    fn try_swap(&mut self, bench: &mut Bench, task: &Task) -> Result<Fault> {
        let (commit, is_break) = (&self.job.commit, task.case.kind() == Kind::Break);
        let source = if is_break { commit.id() } else { states::parent(commit) };
        let mut files = Vec::new();
        for path in task.case.files() {
            files.push((path.as_str(), self.checkout.read(source, path)?));
        }
        let found = bench.stage.try_fault(&bench.control, &files, &task.swapped_lines, self.study)?;
        self.advance();
        let fault = if is_break { Fault::breakage } else { Fault::revert };
        Ok(with_cause(fault(found.outcome, found.failed), found.detail))
    }

    /// Records a run of the code as it was before the change of this case, on `stage` if that has this code.
    fn record(&mut self, case: &Case, stage: Option<&mut Stage>) -> Result<()> {
        let (study, commit) = (self.study, &self.job.commit);
        let Some(folder) = study.states.as_ref().filter(|folder| !states::has(folder, case, commit)) else {
            return Ok(());
        };
        let workspace = study.options.languages.apply(rtp_core::Workspace::in_memory());
        let store = |stage: &mut Stage| {
            stage.spool(&study.options)?.map_or(Ok(()), |spool| states::store(folder, case, commit, spool, &workspace))
        };
        let recorded = match stage {
            Some(stage) => store(stage),
            None => self.stage(states::before(case, commit), &[]).and_then(|mut stage| store(&mut stage)),
        };
        self.advance();
        match recorded {
            Err(error) if is_about_the_commit(&error) => {
                (self.listener)(StudyEvent::NotRecorded(commit.id(), &error));
                Ok(())
            }
            other => other,
        }
    }
}

/// Whether other commits may fare better. A full disk or a missing uv would stop them all.
fn is_about_the_commit(error: &Error) -> bool {
    use rtp_process::Error::{Outside, Tool, Unusable};
    matches!(error, Error::Control(_) | Error::Run(Tool { .. } | Unusable(_) | Outside(_)))
}

/// A dataset keeps the cause of an untested fault, and no other message.
fn with_cause(fault: Fault, detail: String) -> Fault {
    if fault.outcome() == Outcome::Untested { fault.with_cause(detail) } else { fault }
}
