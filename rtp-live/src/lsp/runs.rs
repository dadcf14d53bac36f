//! The thread that runs tests and mutants, so that the server goes on answering meanwhile.
//!
//! It has a session of its own, because tests run on the saved files and not on the editor's buffers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use lsp_types::MessageType;
use rtp_core::{Cancel, Error, Result, TestId};
use rtp_engine::Ending;
use rtp_mutate::Outcome;

use super::client::Client;
use super::commands::{Command, Selection};
use super::diagnostics::{Diagnostics, Topic};
use super::jobs::Job;
use super::places::Root;
use super::run_report::RunReport;
use crate::Options;
use crate::saves::Saves;
use crate::tester::{Asked, Ended, Inbox, Tester};

pub(super) enum Task {
    Command(Command, Cancel),
    /// Something has arrived in the inbox.
    Saved,
    Stop,
}

/// The sending side. Dropping it cancels the run, and ends the thread.
pub(super) struct RunQueue {
    tasks: Sender<Task>,
    inbox: Arc<Inbox>,
    commands_waiting: Arc<AtomicUsize>,
    /// The token of the latest command, which may not have begun.
    latest: Cancel,
}

impl RunQueue {
    pub fn new(tasks: Sender<Task>, runs: &Runs) -> Self {
        Self {
            tasks,
            inbox: runs.inbox.clone(),
            commands_waiting: runs.commands_waiting.clone(),
            latest: Cancel::new(),
        }
    }

    /// Every command cancels the run before it.
    pub fn send(&mut self, command: Command) {
        self.commands_waiting.fetch_add(1, Ordering::SeqCst);
        std::mem::take(&mut self.latest).cancel();
        self.inbox.cancel_run();
        // The thread ends only when it is told to.
        let _ = self.tasks.send(Task::Command(command, self.latest.clone()));
    }
}

impl Drop for RunQueue {
    fn drop(&mut self) {
        self.send(Command::StopWatching);
        let _ = self.tasks.send(Task::Stop);
    }
}

pub(super) struct Runs {
    pub options: Options,
    pub client: Client,
    pub root: Root,
    pub diagnostics: Diagnostics,
    pub jobs: Sender<Job>,
    pub inbox: Arc<Inbox>,
    pub saves: Option<Arc<Saves>>,
    pub commands_waiting: Arc<AtomicUsize>,
}

impl Runs {
    pub fn serve(self, tasks: &Receiver<Task>) {
        // Made for the first run, so that an editor never starts the project's code by opening it.
        let mut tester: Option<Tester> = None;
        let mut after_each_save: Option<Selection> = None;
        for task in tasks {
            if let Task::Command(..) = task {
                self.commands_waiting.fetch_sub(1, Ordering::SeqCst);
            }
            match task {
                Task::Saved => {
                    let (arrivals, cancel) = self.inbox.take(Duration::ZERO);
                    let selection = after_each_save.as_ref().filter(|_| !arrivals.saves.is_empty());
                    if let Some(tester) = &mut tester {
                        arrivals.warnings.iter().for_each(|warning| self.client.show(MessageType::WARNING, warning));
                        tester.note(arrivals);
                    }
                    // A command that came meanwhile could not cancel a run that had not begun.
                    if let Some(selection) = selection.filter(|_| self.commands_waiting.load(Ordering::SeqCst) == 0) {
                        self.run(&mut tester, selection, Cause::Save, &cancel);
                    }
                }
                Task::Command(Command::Run(selection), cancel) => {
                    self.run(&mut tester, &selection, Cause::Command, &cancel);
                }
                Task::Command(Command::StartWatching(selection), cancel) => {
                    self.inbox.set_starts_runs(true);
                    self.run(&mut tester, after_each_save.insert(selection), Cause::Command, &cancel);
                }
                Task::Command(Command::StopWatching, _) => {
                    self.inbox.set_starts_runs(false);
                    after_each_save = None;
                }
                Task::Command(Command::Mutate, cancel) => match self.mutate(&mut tester, &cancel) {
                    Ok((kind, text)) => self.client.show(kind, text),
                    Err(_) if cancel.is_cancelled() => {}
                    Err(error) => self.client.show(MessageType::ERROR, error),
                },
                // No further run follows the one that this has cancelled.
                Task::Command(Command::Cancel, _) => self.inbox.run_ended(),
                Task::Stop => return,
            }
        }
    }

    /// The tester, up to date with the disk, for a run that a command asked for.
    fn caught_up<'a>(&self, tester: &'a mut Option<Tester>, cancel: &Cancel) -> Result<&'a mut Tester> {
        cancel.check()?;
        let tester = self.started(tester)?;
        tester.catch_up();
        self.inbox.begin_run(cancel.clone());
        Ok(tester)
    }

    fn started<'a>(&self, tester: &'a mut Option<Tester>) -> Result<&'a mut Tester> {
        Ok(match tester {
            Some(tester) => tester,
            none => none.insert(Tester::new(&self.options, self.inbox.clone(), self.saves.clone())?),
        })
    }

    fn run(&self, tester: &mut Option<Tester>, selection: &Selection, cause: Cause, cancel: &Cancel) {
        let mut report = RunReport::begin(cause.name(), &self.client, &self.root, &self.diagnostics);
        let ready = if cause == Cause::Save { self.started(tester) } else { self.caught_up(tester, cancel) };
        match ready.and_then(|tester| self.run_tests(tester, selection, &mut report, cancel)) {
            Ok(ended) => report.end(ended),
            Err(error) => report.fail(&error),
        }
        if selection.records_lines {
            let _ = self.jobs.send(Job::Recorded);
        }
        // A run that was cancelled is still tearing down, and may write more.
        if let Some(tester) = tester.as_mut().filter(|_| !cancel.is_cancelled()) {
            self.inbox.run_ended();
            // The run has added to the records, which are better read now than after the next save.
            let _ = tester.session.snapshot(cancel);
        }
    }

    fn run_tests(
        &self,
        tester: &mut Tester,
        selection: &Selection,
        report: &mut RunReport<'_>,
        cancel: &Cancel,
    ) -> Result<Ended> {
        if let Some(ids) = &selection.ids {
            let is_asked = |id: TestId<'_>| ids.iter().any(|asked| TestId::new(asked).contains(id));
            // A file that could not be collected is tried again with any of its tests.
            let is_retried = |id: TestId<'_>| is_asked(id) || id.name().is_empty();
            self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Failure(id) if is_retried(TestId::new(id))));
        }
        let options = self.options.run.clone().with_coverage(selection.records_lines);
        let planned = tester.plan(selection.ids.as_deref().map_or(Asked::ForSaves, Asked::Ids), options, cancel)?;
        // The server's own session has shown the warnings about the project's files.
        tester.session.take_warnings();
        let snapshot = planned.snapshot.clone();
        let ended = tester.run(planned, cancel, |event, progress, _| report.event(&event, progress, &snapshot))?;
        if selection.ids.is_none() && *ended.summary.ending() == Ending::Complete {
            let progress = ended.summary.progress();
            self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Failure(id) if !progress.has_failed(id)));
        }
        Ok(ended)
    }

    /// Marks the survivors, and returns the message to show.
    fn mutate(&self, tester: &mut Option<Tester>, cancel: &Cancel) -> Result<(MessageType, String)> {
        let (tester, work) = (self.caught_up(tester, cancel)?, self.client.begin_work("rtp: trying mutants"));
        self.diagnostics.withdraw(|topic, _| matches!(topic, Topic::Mutants(_)));
        let snapshot = tester.session.workspace().snapshot(cancel)?;
        let findings = tester.try_mutants(None, cancel, &|step| work.report(&step));
        self.inbox.run_ended();
        let findings = findings.map_err(Error::other)?;

        let verdicts = || findings.verdicts().iter();
        // A file that was saved meanwhile has other lines.
        let now = rtp_core::Workspace::open(&self.root.real);
        let is_unchanged = |path| now.read(path).ok().flatten().as_deref() == snapshot.file(path).map(|it| it.text());
        let survivors = verdicts().filter(|it| it.outcome() == Outcome::Survived && is_unchanged(it.mutant().path()));
        survivors.for_each(|verdict| self.diagnostics.add_survivor(verdict, &snapshot));
        Ok(match (verdicts().count(), findings.count(Outcome::Survived), findings.count(Outcome::Untested)) {
            (0, ..) => (MessageType::INFO, "the change has no mutants".to_owned()),
            (all, 0, 0) => (MessageType::INFO, format!("0 of {all} mutants survived")),
            (all, survived, 0) => (MessageType::WARNING, format!("{survived} of {all} mutants survived")),
            (all, survived, untested) => {
                (MessageType::WARNING, format!("{survived} of {all} mutants survived, and {untested} are untested"))
            }
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Command,
    Save,
}

impl Cause {
    fn name(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Save => "save",
        }
    }
}
