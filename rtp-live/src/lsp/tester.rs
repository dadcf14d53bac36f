//! The thread that runs tests, so that the server goes on answering meanwhile.
//!
//! It has a session of its own, because tests run on the saved files and not on the editor's buffers.

use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, unbounded};
use lsp_types::MessageType;
use rtp_core::{Cancel, Change};
use rtp_engine::{Ending, RunEvent, RunOptions, Session};

use super::jobs::{Job, RunNews};
use crate::saves::Save;
use crate::{Options, Result};

const FILES_NAMED: usize = 10;

enum Task {
    Run(Vec<String>, Cancel),
    Saved(Save),
    Stop,
}

/// Dropping it cancels its run, and waits for the processes to end.
pub(super) struct Tester {
    tasks: Sender<Task>,
    current_run: Cancel,
    thread: Option<JoinHandle<()>>,
}

impl Tester {
    pub fn start(options: &Options, jobs: Sender<Job>) -> Result<Self> {
        options.check_python()?;
        let session = options.with_runners(options.session_without_ranking()?, options.pytest())?;
        let ((tasks, queue), limits) = (unbounded(), options.run.clone());
        let thread = std::thread::spawn(move || serve(session, &limits, &queue, &jobs));
        Ok(Self { tasks, current_run: Cancel::new(), thread: Some(thread) })
    }

    /// Cancels the current run, and starts one of these tests.
    pub fn run(&mut self, ids: Vec<String>) {
        std::mem::take(&mut self.current_run).cancel();
        self.send(Task::Run(ids, self.current_run.clone()));
    }

    pub fn saved(&self, save: Save) {
        self.send(Task::Saved(save));
    }

    fn send(&self, task: Task) {
        // The thread ends only when it is told to.
        let _ = self.tasks.send(task);
    }
}

impl Drop for Tester {
    fn drop(&mut self) {
        self.current_run.cancel();
        self.send(Task::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(mut session: Session, limits: &RunOptions, tasks: &Receiver<Task>, jobs: &Sender<Job>) {
    for task in tasks {
        match task {
            Task::Saved(save) => save.tell(&mut session),
            Task::Run(ids, cancel) => {
                let tell = |news| drop(jobs.send(Job::Run(cancel.clone(), news)));
                if let Err(error) = run(&mut session, limits.clone().with_only(ids), &cancel, &tell) {
                    tell(RunNews::Say(MessageType::ERROR, error.to_string()));
                }
            }
            Task::Stop => return,
        }
    }
}

/// An editor asks for a few tests only, and their passing says nothing of a changed file that no test is related to.
fn warn_of_unrelated_files(session: &mut Session, cancel: &Cancel, tell: &dyn Fn(RunNews)) -> rtp_core::Result<()> {
    // The server's own session has shown why the change cannot be read.
    let change = session.change().unwrap_or_default();
    let whole = session.plan(change, RunOptions::new(), cancel)?;
    let files = session.unrelated_files(&whole);
    if !files.is_empty() {
        let others = files.len().saturating_sub(FILES_NAMED);
        let others = if others > 0 { format!(" and {others} more") } else { String::new() };
        let named = files[..files.len().min(FILES_NAMED)].join(", ");
        let text = format!("unrelated to any test, so one that did not run may notice the change: {named}{others}");
        tell(RunNews::Say(MessageType::WARNING, text));
    }
    Ok(())
}

fn run(session: &mut Session, options: RunOptions, cancel: &Cancel, tell: &dyn Fn(RunNews)) -> rtp_core::Result<()> {
    session.start_early(&options)?;
    let plan = session.plan(Change::default(), options, cancel)?;
    // The server's own session has shown the warnings about the project's files.
    session.take_warnings();
    let summary = session.run(plan, cancel, |event, _| match event {
        RunEvent::Failed(failure) => tell(RunNews::Failed(failure.clone())),
        RunEvent::Warning(warning) => tell(RunNews::Say(MessageType::WARNING, warning.to_owned())),
        _ => {}
    })?;
    if summary.is_success() {
        warn_of_unrelated_files(session, cancel, tell)?;
    }
    let progress = summary.progress();
    let mut counts =
        format!("{} passed, {} failed, {} skipped", progress.passed(), progress.failed(), progress.skipped());
    if *summary.ending() != Ending::Complete {
        counts += &format!(", {} not run", progress.not_run());
    }
    tell(match summary.ending().error() {
        Some(reason) => RunNews::Say(MessageType::ERROR, reason.to_owned()),
        None if summary.is_success() => RunNews::Say(MessageType::INFO, counts),
        None => RunNews::Say(MessageType::WARNING, counts),
    });
    Ok(())
}
