//! Does one commit's runs: the control, each fault against every test, and the recorded state.

use std::path::Path;

use rtp_eval::{Case, Fault, Kind, Outcome, Site};
use rtp_run::Checkout;

use super::event::{Listener, StudyEvent};
use super::journal::Journal;
use super::plan::{Job, same_fault};
use super::settings::Study;
use super::stage::Stage;
use super::states;
use crate::control::baseline::{Control, Scope};
use crate::error::{Error, Result};
use crate::mutant::Mutant;
use crate::sources::paths_of;

/// One worker, busy with one commit.
pub(super) struct Worker<'a> {
    pub(super) study: &'a Study,
    pub(super) job: &'a Job,
    pub(super) checkout: &'a mut Checkout,
    pub(super) listener: Listener<'a>,
    pub(super) runs_left: usize,
}

impl Worker<'_> {
    pub(super) fn measure(&mut self, output: &Path, append: &dyn Fn(Case) -> Result<()>) -> Result<()> {
        let job = self.job;
        if !job.kinds().is_empty() {
            match self.try_faults(output, append) {
                Err(error) if is_about_the_commit(&error) => {
                    (self.listener)(StudyEvent::Failed(job.commit.id(), &error));
                    let reason = error.to_string();
                    let reason = reason.lines().next().unwrap_or("").trim_end_matches(':');
                    for kind in job.kinds() {
                        append(self.case(kind).with_skipped(reason))?;
                    }
                }
                other => other?.into_iter().try_for_each(|kind| self.record(kind))?,
            }
        }
        self.record_missing()
    }

    pub(super) fn record_missing(&mut self) -> Result<()> {
        self.job.unrecorded.iter().try_for_each(|kind| self.record(*kind))
    }

    fn case(&self, kind: Kind) -> Case {
        Case::new(kind, self.job.commit.id()).with_date(self.job.commit.date().to_string())
    }

    fn advance(&mut self) {
        (self.listener)(StudyEvent::Advanced(self.runs_left.min(1)));
        self.runs_left = self.runs_left.saturating_sub(1);
    }

    fn stage(&mut self, commit: &str, sources: &[&str]) -> Result<Stage> {
        self.checkout.switch(commit)?;
        let environment = self.job.environments.for_checkout(self.checkout, self.job.commit.date())?;
        Stage::new(self.checkout.copy()?, sources, &environment, &self.study.options)
    }

    /// Returns the kinds of case in which a test failed.
    fn try_faults(&mut self, output: &Path, append: &dyn Fn(Case) -> Result<()>) -> Result<Vec<Kind>> {
        let (job, options) = (self.job, &self.study.options);
        let mut sources = paths_of(&job.mutants);
        sources.extend(job.reverted.iter().map(String::as_str));
        let mut stage = self.stage(job.commit.id(), &sources)?;
        let mut control = Control::run(&mut stage.runner, Scope { sources: &sources, ..Scope::default() }, options)?;
        self.advance();
        for _ in 1..options.control_runs {
            control.repeat_all(&mut stage.runner, options)?;
            self.advance();
        }

        let mut noticed = Vec::new();
        for kind in job.kinds() {
            let mut case = (self.case(kind).with_python(stage.runner.environment().version()))
                .with_tests(control.trusted.iter().map(|test| (test.id(), test.duration())))
                .with_excluded(control.left_out.iter().map(|test| (test.id(), test.reason())));
            if let Some(date) = stage.runner.environment().packages_before() {
                case = case.with_packages_before(date.to_string());
            }
            let journal = Journal::of(output, &case);
            let case = match kind {
                Kind::Mutation => self.try_mutants(&mut stage, &control, case, &journal)?,
                _ => self.try_revert(&mut stage, &control, case)?,
            };
            noticed.extend(case.detected().next().map(|_| kind));
            append(case.clone())?;
            journal.close();
            (self.listener)(StudyEvent::Measured(&case));
        }
        Ok(noticed)
    }

    fn try_mutants(&mut self, stage: &mut Stage, control: &Control, case: Case, journal: &Journal) -> Result<Case> {
        let interrupted = journal.read().filter(|earlier| earlier.tests() == case.tests());
        let mut faults = Vec::new();
        for mutant in &self.job.mutants {
            match interrupted.as_ref().and_then(|earlier| same_fault(earlier.faults(), mutant)) {
                Some(fault) => faults.push(fault.clone()),
                None => {
                    let lines = [(mutant.path().to_owned(), mutant.statement.clone())];
                    let found =
                        stage.try_fault(control, &[(mutant.path(), mutant.apply())], &lines, &self.study.options)?;
                    let fault = Fault::mutant(mutant.operator(), site_of(mutant), found.outcome, found.failed);
                    faults.push(with_cause(fault, found.detail));
                    journal.write(&case.clone().with_faults(faults.clone()))?;
                }
            }
            self.advance();
        }
        Ok(case.with_faults(faults))
    }

    fn try_revert(&mut self, stage: &mut Stage, control: &Control, case: Case) -> Result<Case> {
        let job = self.job;
        let mut files = Vec::new();
        for path in &job.reverted {
            files.push((path.as_str(), self.checkout.read(states::before(Kind::Mutation, &job.commit), path)?));
        }
        let found = stage.try_fault(control, &files, &job.reverted_lines, &self.study.options)?;
        self.advance();
        Ok(case
            .with_files(&job.reverted)
            .with_faults([with_cause(Fault::revert(found.outcome, found.failed), found.detail)]))
    }

    /// Records a run of the code as it was before the change of this kind of case.
    fn record(&mut self, kind: Kind) -> Result<()> {
        let (study, commit) = (self.study, &self.job.commit);
        let Some(folder) = &study.states else { return Ok(()) };
        let recorded = self.stage(states::before(kind, commit), &[]).and_then(|mut stage| {
            let control = Control::run(&mut stage.runner, Scope { record: true, ..Scope::default() }, &study.options)?;
            control.spool.map_or(Ok(()), |spool| states::store(folder, kind, commit, &spool))
        });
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
    use rtp_run::Error::{Outside, Tool, Unusable, WrongImport};
    matches!(error, Error::Control(_) | Error::Run(Tool { .. } | Unusable { .. } | WrongImport { .. } | Outside(_)))
}

/// A dataset keeps the cause of an untested fault, and no other message.
fn with_cause(fault: Fault, detail: String) -> Fault {
    if fault.outcome() == Outcome::Untested { fault.with_cause(detail) } else { fault }
}

fn site_of(mutant: &Mutant) -> Site {
    Site::new(mutant.path(), mutant.line(), mutant.bytes(), mutant.replacement())
}
