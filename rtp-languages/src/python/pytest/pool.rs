//! Keeps interpreters ready for a checkout's leads, and replaces those that an edit has outdated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use rtp_process::{Result, WorkDir};
use serde_json::Value;

use super::interpreter::Interpreter;
use super::messages::{Message, Pause, Settings};
use crate::python::PytestStart;
use crate::toolchain::{Notice, Setup};

/// Names an interpreter for as long as the pool lives.
pub(super) type Key = u64;

struct Member {
    interpreter: Interpreter,
    pause: Pause,
    /// `None` until it is ready.
    is_reusable: Option<bool>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    Busy,
    /// Its session was interrupted, and nobody waits for the results.
    Abandoned,
    /// It was told to leave. The next session waits for that if this one has begun, since two must never overlap.
    Dismissed {
        has_session: bool,
    },
}

pub(super) struct Pool {
    setup: Setup,
    /// Whether it imports the project ahead of a run.
    pub preloads: bool,
    start: PytestStart,
    library: PathBuf,
    members: BTreeMap<Key, Member>,
    last_key: Key,
    sender: Sender<(Key, Message)>,
    receiver: Receiver<(Key, Message)>,
    /// Whether the project acts when a session starts or ends. It is unknown until one has started.
    pub has_session_hooks: Option<bool>,
    /// Whether the interpreter or pytest's options allow no lead.
    pub has_refused: bool,
    folders_made: u64,
    /// The test files that are worth collecting ahead, best first.
    pub best_files: Vec<String>,
    /// A test file that was edited will be again, so it is not collected ahead.
    edited: BTreeSet<String>,
    /// Why the last preloaded interpreter was of no use.
    pub why_not_preloaded: Option<String>,
    // Last, so that the interpreters have ended before their files go.
    folder: WorkDir,
}

impl Pool {
    pub fn new(setup: &Setup, start: PytestStart, library: &Path) -> Result<Self> {
        let (folder, (sender, receiver)) = (WorkDir::new()?, channel());
        let can_preload = !setup.spawns && setup.command.is_none() && cfg!(unix);
        Ok(Self {
            setup: setup.clone(),
            preloads: setup.editing.as_ref().is_some_and(|it| it.preloads) && can_preload,
            start,
            library: library.to_owned(),
            members: BTreeMap::new(),
            last_key: 0,
            sender,
            receiver,
            has_session_hooks: None,
            has_refused: false,
            folders_made: 0,
            best_files: Vec::new(),
            edited: BTreeSet::new(),
            why_not_preloaded: None,
            folder,
        })
    }

    /// The path for a new folder, which lasts no longer than the pool.
    pub fn new_folder(&mut self) -> PathBuf {
        self.folders_made += 1;
        self.folder.path().join(format!("lead-{}", self.folders_made))
    }

    fn idle(&self, pause: Pause) -> impl Iterator<Item = (Key, &Member)> {
        let is_idle = move |(_, member): &(&Key, &Member)| member.pause == pause && member.state == State::Idle;
        self.members.iter().filter(is_idle).map(|(key, member)| (*key, member))
    }

    /// Starts an interpreter that imports nothing of the project, unless there is one.
    pub fn keep_configured(&mut self) -> Result<()> {
        let is_usable = |member: &&Member| match member.state {
            State::Idle => true,
            State::Busy | State::Abandoned => member.is_reusable == Some(true),
            State::Dismissed { .. } => false,
        };
        if !self.members.values().filter(is_usable).any(|member| member.pause == Pause::Configured) {
            self.launch(Pause::Configured)?;
        }
        Ok(())
    }

    /// Starts an interpreter that imports the project, unless there is one or it could disturb a running session.
    pub fn keep_preloaded(&mut self, is_running: bool) {
        let is_there =
            |member: &Member| member.pause == Pause::Preloaded && !matches!(member.state, State::Dismissed { .. });
        let is_quiet = !is_running && self.members.values().all(|member| member.state == State::Idle);
        let is_safe = self.has_session_hooks.is_some_and(|has_hooks| !has_hooks || is_quiet);
        if self.preloads && is_safe && !self.has_refused && !self.members.values().any(is_there) {
            // Whatever stops it from starting is reported by the plain run.
            let _ = self.launch(Pause::Preloaded);
        }
    }

    fn launch(&mut self, pause: Pause) -> Result<Key> {
        self.last_key += 1;
        let (key, sender, setup) = (self.last_key, self.sender.clone(), self.setup.clone());
        let on_message = move |message: Message| {
            match &message {
                Message::Wrote { path } => setup.notify(Notice::AboutToWrite(path)),
                Message::Ready { packages, .. } => setup.notify(Notice::Packages(packages)),
                _ => {}
            }
            // Nobody listens once the pool is gone.
            let _ = sender.send((key, message));
        };
        let (setup, start) = (&self.setup, &self.start);
        let preload: Vec<&str> =
            self.best_files.iter().filter(|file| !self.edited.contains(*file)).map(String::as_str).collect();
        let settings = Settings {
            root: setup.root.to_string_lossy().into_owned(),
            pause,
            fork: !setup.spawns,
            arguments: &start.arguments,
            live: setup.editing.is_some(),
            preload: if pause == Pause::Preloaded { &preload } else { &[] },
            swappable: &[],
            origin: None,
            scratch: None,
        };
        let mut python = Command::new(&start.python);
        python.current_dir(&start.folder);
        if let Some(variables) = &start.variables {
            python.env_clear().envs(variables);
        }
        if setup.editing.is_some() {
            // Outdated bytecode is looked for beside its source.
            python.env_remove("PYTHONPYCACHEPREFIX");
        }
        let interpreter = Interpreter::start(python, &self.library, &self.home(key), &settings, on_message)?;
        self.members.insert(key, Member { interpreter, pause, is_reusable: None, state: State::Idle });
        Ok(key)
    }

    /// The name is short because tests put sockets, whose paths are limited, inside it.
    fn home(&self, key: Key) -> PathBuf {
        self.folder.path().join(key.to_string())
    }

    /// The preloaded interpreter, if it is the one to use.
    pub fn preloaded(&mut self) -> Option<Key> {
        while self.next_message(Duration::ZERO).is_some() {}
        // Its session has begun, so where the project acts on that, no other may run before it.
        let must_wait = self.has_session_hooks == Some(true);
        self.idle(Pause::Preloaded).find(|(_, member)| must_wait || member.is_reusable.is_some()).map(|(key, _)| key)
    }

    pub fn is_preloading(&self) -> bool {
        self.idle(Pause::Preloaded).any(|(_, member)| member.is_reusable.is_none())
    }

    /// Gives `request` to `preloaded`, or else to an interpreter that has imported nothing of the project.
    pub fn begin(&mut self, preloaded: Option<Key>, request: &Value) -> Result<Key> {
        let idle = preloaded.or_else(|| Some(self.idle(Pause::Configured).next()?.0));
        let key = idle.map_or_else(|| self.launch(Pause::Configured), Ok)?;
        if let Some(member) = self.members.get_mut(&key) {
            member.state = State::Busy;
            member.interpreter.send(request);
        }
        Ok(key)
    }

    /// Interrupts a session as Ctrl-C would. Its last messages still come.
    pub fn interrupt(&mut self, key: Key) {
        match self.members.get_mut(&key) {
            Some(member) if member.is_reusable == Some(true) => member.interpreter.interrupt(),
            _ => self.dismiss(key, true),
        }
    }

    /// Interrupts a session, and leaves it to end by itself.
    pub fn abandon(&mut self, key: Key) {
        self.interrupt(key);
        if let Some(member) = self.members.get_mut(&key).filter(|member| member.state == State::Busy) {
            member.state = State::Abandoned;
        }
    }

    fn dismiss(&mut self, key: Key, is_running: bool) {
        let has_hooks = self.has_session_hooks == Some(true);
        if let Some(member) = self.members.get_mut(&key) {
            let was_running =
                is_running || matches!(member.state, State::Abandoned | State::Dismissed { has_session: true });
            member.state =
                State::Dismissed { has_session: was_running || (has_hooks && member.pause == Pause::Preloaded) };
            member.interpreter.dismiss();
        }
    }

    /// Ends every session that has begun, so that the plain run overlaps with none.
    pub fn make_way(&mut self) {
        if self.has_session_hooks != Some(false) {
            for key in Vec::from_iter(self.idle(Pause::Preloaded).map(|(key, _)| key)) {
                self.dismiss(key, true);
            }
        }
        self.wait_for_earlier_sessions();
    }

    /// Waits until every earlier session has ended, since tests may share a port or a database.
    pub fn wait_for_earlier_sessions(&mut self) {
        let is_ending =
            |member: &Member| matches!(member.state, State::Abandoned | State::Dismissed { has_session: true });
        while self.members.values().any(is_ending) {
            self.next_message(Duration::from_secs(1));
        }
    }

    /// The next message from any interpreter, after the pool has taken note of it.
    pub fn next_message(&mut self, patience: Duration) -> Option<(Key, Message)> {
        let (key, message) = self.receiver.recv_timeout(patience).ok()?;
        let Some(member) = self.members.get_mut(&key) else { return Some((key, message)) };
        match &message {
            Message::Ready { reusable, .. } => member.is_reusable = Some(*reusable),
            Message::Ended { .. } if matches!(member.state, State::Busy | State::Abandoned) => {
                member.state = State::Idle
            }
            Message::Declined { path } => {
                if member.pause == Pause::Preloaded {
                    let path = path.strip_prefix(&self.setup.root).unwrap_or(path).display();
                    self.why_not_preloaded = Some(format!("what the import took from {path} has changed"));
                }
                self.dismiss(key, false);
            }
            Message::Gone { .. } => {
                self.members.remove(&key);
                // What cannot be removed now goes with the pool's folder.
                let _ = std::fs::remove_dir_all(self.home(key));
            }
            _ => {}
        }
        Some((key, message))
    }

    pub fn files_changed(&mut self, paths: &[String], are_edits: bool) {
        self.has_refused = false;
        let not_python = paths.iter().find(|path| !path.ends_with(".py"));
        if are_edits && not_python.is_none() {
            return self.edited.extend(paths.iter().cloned());
        }
        // An interpreter cannot know of every file that an import found missing, or that C code read.
        let preloaded = self.members.iter().filter(|(_, member)| member.pause == Pause::Preloaded);
        for key in Vec::from_iter(preloaded.map(|(key, _)| *key)) {
            self.dismiss(key, false);
            self.why_not_preloaded = Some(match not_python {
                Some(path) if are_edits => format!("{path} is not Python, and an import may have read it"),
                _ => "a file or a package was added or removed".to_owned(),
            });
        }
    }
}

impl Drop for Pool {
    /// They all leave at once, instead of one after another as they are dropped.
    fn drop(&mut self) {
        self.members.values_mut().for_each(|member| member.interpreter.dismiss());
    }
}
