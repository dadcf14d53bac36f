//! Gives each run to the warmest interpreter that is up to date, and replaces those that are not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::interpreter::{Interpreter, Reply};
use super::{Order, Setup, Step};
use crate::Result;

/// How long a run has the processors to itself before interpreters are started for the next.
const HEAD_START: Duration = Duration::from_millis(1500);
/// An interpreter declines if files change while it starts. This many in a row mean that they always do.
const MAX_DECLINES: u32 = 5;

pub(super) enum Command {
    Start(u64),
    Order(Order),
    Saved { paths: Vec<String>, only_edits: bool },
    Prefer(Vec<String>),
    Reply(u64, Reply),
    Stop,
}

#[derive(Default)]
struct Run {
    number: u64,
    order: Vec<Order>,
    declines: u32,
}

/// A run, while an interpreter has it.
struct Active {
    interpreter: u64,
    run: Run,
    /// Unknown until the run is accepted.
    reusable: Option<bool>,
    is_cancelled: bool,
    is_finished: bool,
}

pub(super) struct Pool {
    setup: Setup,
    commands: Sender<Command>,
    report: Box<dyn Fn(u64, Step) + Send>,
    /// Every interpreter that has not gone, dismissed ones too.
    interpreters: BTreeMap<u64, Interpreter>,
    started: u64,
    /// Has read nothing of the project but its configuration.
    bare: Option<u64>,
    /// Has imported the project, or is doing so until it is ready.
    loaded: Option<(u64, bool)>,
    active: Option<Active>,
    waiting: Option<Run>,
    latest_run: u64,
    preferred: Vec<String>,
    /// A test file that was edited will be again, so it is not collected ahead.
    edited: BTreeSet<String>,
    restock_at: Option<Instant>,
}

impl Pool {
    pub fn new(setup: Setup, commands: Sender<Command>, report: Box<dyn Fn(u64, Step) + Send>) -> Self {
        Self {
            setup,
            commands,
            report,
            interpreters: BTreeMap::new(),
            started: 0,
            bare: None,
            loaded: None,
            active: None,
            waiting: None,
            latest_run: 0,
            preferred: Vec::new(),
            edited: BTreeSet::new(),
            restock_at: None,
        }
    }

    pub fn serve(mut self, commands: &Receiver<Command>) {
        loop {
            let patience = self.restock_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            match commands.recv_timeout(patience) {
                Ok(Command::Stop) | Err(RecvTimeoutError::Disconnected) => break,
                Ok(command) => self.obey(command),
                Err(RecvTimeoutError::Timeout) => {}
            }
            self.dispatch();
            if self.restock_at.take_if(|at| *at <= Instant::now()).is_some() {
                // Whatever stops a spare from starting is reported when a run needs one.
                let _ = self.restock();
            }
        }
        self.interpreters.values_mut().for_each(Interpreter::dismiss);
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Start(number) => {
                self.cancel();
                (self.waiting, self.latest_run) = (Some(Run { number, ..Run::default() }), number);
                self.restock_at = Some(Instant::now() + HEAD_START);
            }
            Command::Order(part) => match (&mut self.waiting, &mut self.active) {
                (Some(run), _) => run.order.push(part),
                (None, Some(Active { interpreter, run, .. })) => {
                    self.interpreters[interpreter].order(run.number, run.order.len(), &part);
                    run.order.push(part);
                }
                (None, None) => {}
            },
            Command::Saved { paths, only_edits } => {
                paths.iter().for_each(|path| forget_bytecode(&self.setup.root.join(path)));
                if only_edits {
                    self.edited.extend(paths);
                } else if let Some((loaded, _)) = self.loaded {
                    // It cannot know of every file that an import found missing, or that C code read.
                    self.dismiss(loaded);
                }
            }
            Command::Prefer(files) => self.preferred = files,
            Command::Reply(interpreter, reply) => self.hear(interpreter, reply),
            Command::Stop => {}
        }
    }

    fn cancel(&mut self) {
        let Some(active) = self.active.as_mut().filter(|active| !active.is_cancelled) else { return };
        active.is_cancelled = true;
        let key = active.interpreter;
        match active.reusable {
            // One that has finished is left to its teardown.
            _ if active.is_finished && active.reusable == Some(true) => {}
            Some(false) => self.dismiss(key),
            _ => self.interpreters.get_mut(&key).into_iter().for_each(Interpreter::interrupt),
        }
    }

    fn dismiss(&mut self, key: u64) {
        self.interpreters.get_mut(&key).into_iter().for_each(Interpreter::dismiss);
        self.forget(key);
    }

    fn forget(&mut self, key: u64) {
        self.bare.take_if(|bare| *bare == key);
        self.loaded.take_if(|(loaded, _)| *loaded == key);
    }

    fn hear(&mut self, key: u64, reply: Reply) {
        let is_active = self.active.as_ref().is_some_and(|active| active.interpreter == key);
        match reply {
            Reply::Ready { packages } => {
                self.loaded.iter_mut().filter(|(loaded, _)| *loaded == key).for_each(|(_, ready)| *ready = true);
                (self.report)(self.latest_run, Step::Packages(packages));
            }
            Reply::Wrote { path } => (self.report)(self.latest_run, Step::Wrote(path)),
            Reply::Declined => {
                self.dismiss(key);
                if let Some(Active { mut run, is_cancelled: false, .. }) = self.active.take_if(|_| is_active) {
                    run.declines += 1;
                    self.waiting = Some(run);
                }
            }
            Reply::Ended { status, output } if is_active => self.end(status, &output),
            Reply::Gone { status, output } => {
                let is_spare = self.loaded.is_some_and(|(loaded, _)| loaded == key);
                self.forget(key);
                self.interpreters.remove(&key);
                match self.active.take_if(|active| is_active && is_spare && active.reusable.is_none()) {
                    Some(active) if !active.is_cancelled => self.waiting = Some(active.run),
                    None if is_active => self.end(status, &output),
                    _ => {}
                }
            }
            reply if is_active => self.follow(reply),
            _ => {}
        }
    }

    fn follow(&mut self, reply: Reply) {
        let Some(active) = &mut self.active else { return };
        let (key, number, is_cancelled) = (active.interpreter, active.run.number, active.is_cancelled);
        let step = match reply {
            Reply::Accepted { reusable } => {
                active.reusable = Some(reusable);
                let preloaded = self.loaded.is_some_and(|(loaded, _)| loaded == key);
                match (reusable, is_cancelled) {
                    (true, _) => {}
                    (false, false) => self.forget(key),
                    (false, true) => self.dismiss(key),
                }
                Step::Accepted { preloaded }
            }
            Reply::Started { id } => Step::Started(id),
            Reply::Failed(failed) => Step::Failed(failed),
            Reply::Ran { id, outcome } => Step::Ran { id, passed: outcome == "passed", skipped: outcome == "skipped" },
            Reply::Covered { id } => Step::Covered(id),
            Reply::Finished => {
                active.is_finished = true;
                Step::Finished
            }
            _ => return,
        };
        if !is_cancelled {
            (self.report)(number, step);
        }
    }

    fn end(&mut self, status: i32, output: &str) {
        let Some(active) = self.active.take().filter(|active| !active.is_cancelled) else { return };
        self.restock_at = Some(Instant::now());
        if !active.is_finished {
            let how = if status < 0 { format!("signal {}", -status) } else { format!("exit code {status}") };
            let python = self.setup.environment.python().display();
            let output = format!("pytest stopped early, with {how}, in {python}\n{output}");
            (self.report)(active.run.number, Step::Stopped(output.trim_end().to_owned()));
        }
    }

    /// Two runs never overlap, since tests may share a port or a database.
    fn dispatch(&mut self) {
        let Some(run) = self.waiting.take_if(|_| self.active.is_none()) else { return };
        if run.declines >= MAX_DECLINES {
            let reason = "the files that pytest reads keep changing while it starts".to_owned();
            return (self.report)(run.number, Step::Stopped(reason));
        }
        let key = match self.loaded.filter(|(_, ready)| *ready).map_or_else(|| self.bare(), |(key, _)| Ok(key)) {
            Ok(key) => key,
            Err(error) => return (self.report)(run.number, Step::Broken(error)),
        };
        if let Some(interpreter) = self.interpreters.get_mut(&key) {
            interpreter.begin(run.number);
            run.order.iter().enumerate().for_each(|(number, part)| interpreter.order(run.number, number, part));
        }
        self.active = Some(Active { interpreter: key, run, reusable: None, is_cancelled: false, is_finished: false });
    }

    fn bare(&mut self) -> Result<u64> {
        let key = self.bare.map_or_else(|| self.launch(false), Ok)?;
        Ok(*self.bare.insert(key))
    }

    fn restock(&mut self) -> Result<()> {
        self.bare()?;
        if self.setup.preloads && self.loaded.is_none() {
            self.loaded = Some((self.launch(true)?, false));
        }
        Ok(())
    }

    fn launch(&mut self, preloads: bool) -> Result<u64> {
        self.started += 1;
        let (key, commands) = (self.started, self.commands.clone());
        let files: Vec<_> = self.preferred.iter().filter(|file| !self.edited.contains(*file)).collect();
        let report = move |reply| drop(commands.send(Command::Reply(key, reply)));
        self.interpreters.insert(key, Interpreter::start(&self.setup, preloads.then_some(&files), report)?);
        Ok(key)
    }
}

/// Python trusts bytecode by its source's size and second, and so do the interpreters that tests start.
fn forget_bytecode(source: &Path) {
    let Some(stem) = source.file_name().and_then(|name| name.to_str()?.strip_suffix(".py")) else { return };
    for cached in source.with_file_name("__pycache__").read_dir().into_iter().flatten().flatten() {
        if cached.file_name().to_str().and_then(|name| name.split('.').next()) == Some(stem) {
            let _ = std::fs::remove_file(cached.path());
        }
    }
}
