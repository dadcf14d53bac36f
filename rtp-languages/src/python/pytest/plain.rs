//! The plain run: the project's own pytest, with `python/pytest_rtp/runner/plain.py` as a hook inside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use rtp_core::schedule::Keep;
use rtp_engine::{Batch, Ending, Failure};
use rtp_process::Result;
use rtp_process::program::{self, prepend};
use serde_json::{Value, json};

use super::interpreter::HOOK_PLUGIN;
use super::messages::{Message, exit_code};
use crate::python::environment::{locate_python, unusable};
use crate::python::{PytestInputs, PytestStart};
use crate::toolchain::runner::{conclude, with_job};
use crate::toolchain::{Exit, Hook, Job, Line, Notice, Process, Setup};

/// The command, from its start. Its hook waits for a request before pytest loads any of the project's code.
pub(super) struct PlainRun {
    // First, so that it has ended before the hook's folder goes.
    process: Process,
    hook: Hook,
    /// The name of a question that has come and has no answer yet, and how the pytest that asks was started.
    waiting: Option<(String, PytestStart)>,
    has_woken: bool,
    is_announced: bool,
}

/// What the hook has said of how its sessions ended.
#[derive(Default)]
struct Remarks {
    /// Why a session was interrupted, by Ctrl-C, `pytest.exit` or a file that cannot be collected, and where it was.
    interruption: Option<(String, Failure)>,
    stop: Option<Ending>,
}

impl PlainRun {
    pub fn start(setup: &Setup, library: &Path) -> Result<Self> {
        let mut command = match setup.named_command() {
            Some(command) => command,
            None => default_command(setup)?,
        };
        let hook = Hook::new(&[])?;
        hook.announce_to(&mut command);
        prepend(&mut command, "PYTHONPATH", &[library.to_owned()])?;
        // tox passes on only the variables that it is told to.
        if setup.command.as_ref().is_some_and(|line| line.contains("tox")) {
            let own = std::env::var("TOX_OVERRIDE").map(|own| own + ";").unwrap_or_default();
            command.env("TOX_OVERRIDE", format!("{own}testenv.pass_env+={},PYTHONPATH", Hook::VARIABLE));
        }
        command.env_remove("RTP_SPOOL");
        let process = Process::start(command, setup.is_interactive, true)?.with_hook(&hook)?;
        Ok(Self { process, hook, waiting: None, has_woken: false, is_announced: false })
    }

    fn announce(&mut self, batch: &mut Batch<'_>, setup: &Setup) {
        if !std::mem::replace(&mut self.is_announced, true) {
            batch.command_started(&command_line(setup));
        }
    }

    /// Follows the command until pytest starts in it, and says how it was started. `None` if it never does.
    pub fn wait_for_pytest(&mut self, batch: &mut Batch<'_>, setup: &Setup) -> Result<Option<PytestStart>> {
        self.announce(batch, setup);
        let wait = |job: &mut Job<'_, '_>| {
            while let Some(line) = self.process.next_line(job)? {
                if let Line::Event(event) = line
                    && let Ok(Message::Waiting { reply, start }) = serde_json::from_str(&event)
                {
                    self.waiting = Some((reply, start.clone()));
                    return Ok(Some(start));
                }
            }
            Ok(None)
        };
        Ok(with_job(batch, setup, wait)?.0)
    }

    /// `on_result` is called after each test, with whether the project acts when a session starts or ends.
    pub fn run(mut self, batch: &mut Batch<'_>, setup: &Setup, on_result: &mut dyn FnMut(bool)) -> Result<()> {
        self.announce(batch, setup);
        let request = json!({
            "root": setup.root.to_string_lossy(),
            "live": setup.editing.is_some(),
            "files": batch.files(),
            "excluded_folders": batch.excluded_folders(),
            "conftests": super::conftests(batch.snapshot()),
            "crashing_files": Vec::from_iter(batch.crashed()),
            "is_one_of_several": setup.command.is_some(),
            "needs_answer": batch.needs_whole_collection(),
            "spool": batch.spool().map(|(folder, _)| folder.to_string_lossy()),
            "coverage": batch.spool().is_some_and(|(_, has_coverage)| has_coverage),
            "inputs": batch.wants_inputs(),
            "workers": batch.workers(),
            "distribution": match batch.keep() {
                Some(Keep::Module) => "loadfile",
                Some(_) => "loadscope",
                None => "loadgroup",
            },
            "failures_left": batch.failures_left(),
        });
        let deadline = batch.time_left().and_then(|left| Instant::now().checked_add(left));
        let follow = |job: &mut Job<'_, '_>| self.follow(job, setup, &request, deadline, on_result);
        let (remarks, mut observed) = with_job(batch, setup, follow)?;
        let (has_woken, exit) = (self.has_woken, self.process.finish());
        let is_pytests_own = setup.command.is_none();
        if is_pytests_own && !has_woken && exit.output.ends_with("No module named pytest") {
            return Err(unusable(
                &python_of(setup)?,
                "it cannot import pytest; install pytest there, or pass --python",
            ));
        }

        observed.is_through = has_woken && exit.is_success();
        observed.was_stopped |= remarks.stop.is_some() && remarks.stop != Some(Ending::MaxFailures);
        let is_left_to_us = observed.broken_limit.is_some() || observed.was_stopped || exit.is_success();
        match ending(&exit, &remarks, is_pytests_own, batch).filter(|_| !is_left_to_us) {
            // An earlier batch has had all the tests.
            Some(Ending::Complete) => {}
            Some(ending) => batch.end_run(ending),
            None => {
                conclude(batch, &command_line(setup), &exit, observed, remarks.interruption.map(|it| it.1).as_ref());
                if remarks.stop == Some(Ending::Budget) {
                    batch.stopped_by_the_clock();
                }
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        job: &mut Job<'_, '_>,
        setup: &Setup,
        request: &Value,
        deadline: Option<Instant>,
        on_result: &mut dyn FnMut(bool),
    ) -> Result<Remarks> {
        let (mut remarks, mut collecting, mut has_hooks) = (Remarks::default(), None::<String>, true);
        loop {
            if let Some((reply, start)) = self.waiting.take() {
                self.has_woken = true;
                self.process.own_later_processes();
                let (start, now) = (as_the_user_sees_it(start, setup)?, SystemTime::now());
                job.batch
                    .session_began(&|| Box::new(PytestInputs::new(&setup.root, start.clone(), reply.clone(), now)));
                self.hook.answer(&reply, request)?;
                job.tests_began();
            }
            let Some(line) = self.process.next_line(job)? else { return Ok(remarks) };
            let Line::Event(event) = line else { continue };
            let Ok(message) = serde_json::from_str(&event) else { continue };
            match message {
                Message::Waiting { reply, start } => self.waiting = Some((reply, start)),
                Message::Configured { has_session_hooks } => has_hooks = has_session_hooks,
                Message::Collecting { id } => {
                    end_collecting(&mut collecting, job);
                    if let Some(file) = &id {
                        job.started(file);
                    }
                    collecting = id;
                    if job.should_stop() && job.batch.failures_left() != Some(0) {
                        self.process.interrupt();
                    }
                }
                Message::Collected { collection, reply, .. } => {
                    end_collecting(&mut collecting, job);
                    let order = job.order(&collection)?;
                    let answer = json!({
                        "tests": order.tests(),
                        "not_asked": order.not_asked(),
                        "seconds_needed": Vec::from_iter(order.time_needed().iter().map(Duration::as_secs_f64)),
                        "seconds_left": deadline.map(|at| at.saturating_duration_since(Instant::now()).as_secs_f64()),
                    });
                    if let Some(reply) = reply {
                        self.hook.answer(&reply, &answer)?;
                    }
                }
                Message::Started { id } => {
                    // pytest does not say when it is done with a file that an argument names a test of.
                    end_collecting(&mut collecting, job);
                    job.started(&id);
                }
                Message::Failed(report) => job.broken(report.into()),
                Message::Result(test) => {
                    job.finished(test.id(), test.status().into(), test.duration());
                    on_result(has_hooks);
                }
                Message::Wrote { path } => setup.notify(Notice::AboutToWrite(&path)),
                Message::Warning { text } => job.batch.warn(&text),
                Message::LeftOut { text } => job.batch.fall_back(&text),
                Message::Interrupted { reason, stack } => remarks.interruption = Some((reason, stack.into())),
                Message::Stopped { for_failures: true } => remarks.stop = Some(Ending::MaxFailures),
                Message::Stopped { for_failures: false } => remarks.stop = Some(Ending::Budget),
                // A script's further steps are no tests, and have no time-out.
                Message::Finished(_) if setup.command.is_some() => job.stop_clock(),
                _ => {}
            }
        }
    }
}

fn end_collecting(file: &mut Option<String>, job: &mut Job<'_, '_>) {
    if let Some(file) = file.take() {
        job.stopped_running(&file);
    }
}

/// The ending of a command that has failed, if pytest tells more than that.
fn ending(exit: &Exit, remarks: &Remarks, is_pytests_own: bool, batch: &Batch<'_>) -> Option<Ending> {
    let code = exit.status?.code().filter(|_| is_pytests_own);
    let place = batch.progress().running().filter(|id| id.contains("::")).map(|id| format!(" in {id}"));
    match (code, &remarks.interruption) {
        _ if remarks.stop.is_some() => remarks.stop.clone(),
        (_, Some((reason, _))) => {
            Some(Ending::Aborted(format!("pytest stopped{}: {reason}", place.unwrap_or_default())))
        }
        (Some(exit_code::NO_TESTS), _) if batch.may_skip() && !batch.progress().outcomes().is_empty() => {
            Some(Ending::Complete)
        }
        (Some(exit_code::NO_TESTS), _) => Some(Ending::Refused("no test ran: pytest selected none".to_owned())),
        (Some(exit_code::USAGE_ERROR), _) if batch.progress().failed() > 0 => {
            Some(Ending::Aborted("pytest could not import the project".to_owned()))
        }
        (Some(exit_code::USAGE_ERROR), _) => Some(Ending::Refused(program::last_lines(&exit.output))),
        (Some(exit_code::INTERNAL_ERROR), _) if exit.output.contains("INTERNALERROR") && place.is_none() => {
            batch.progress().running().is_none().then(|| Ending::Broken(program::last_lines(&exit.output)))
        }
        _ => None,
    }
}

fn default_command(setup: &Setup) -> Result<Command> {
    let python = python_of(setup)?;
    let mut command = setup.command(&python, &setup.folder);
    command.args(["-m", "pytest", "-p", HOOK_PLUGIN]).args(&setup.arguments);
    // Tests that start `python` or a script of the environment expect it to be activated.
    if let Some(programs) = python.parent().filter(|folder| folder.is_absolute()) {
        prepend(&mut command, "PATH", &[programs.to_owned()])?;
    }
    Ok(command)
}

/// How rtp itself starts pytest, less its hook.
pub(super) fn own_start(setup: &Setup) -> Result<PytestStart> {
    let (folder, arguments) = (setup.root.join(&setup.folder), setup.arguments.clone());
    Ok(PytestStart { python: python_of(setup)?, folder, arguments, variables: None })
}

/// A session's start without what rtp has added to it, so that it reads the same before the next one.
fn as_the_user_sees_it(start: PytestStart, setup: &Setup) -> Result<PytestStart> {
    Ok(if setup.command.is_some() { start } else { PytestStart { python: start.python, ..own_start(setup)? } })
}

fn python_of(setup: &Setup) -> Result<PathBuf> {
    locate_python(&setup.root, setup.interpreter.as_deref())
}

fn command_line(setup: &Setup) -> String {
    let words = ["python", "-m", "pytest"].into_iter().chain(setup.arguments.iter().map(String::as_str));
    setup.line(&Vec::from_iter(words), &setup.folder)
}
