//! Tells the files that tests write from those that the user saves, so that a run does not restart itself.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::folders::is_source;
use crate::saves::Save;

/// How long after a run the events of its last writes may still arrive.
const AFTERMATH: Duration = Duration::from_millis(500);
/// A data file that has cut short this many runs in a row is written by a program that the tests start.
const MAX_RESTARTS: u32 = 3;
/// A save with a source file or one of these is the user's, whatever else is in it.
const HAND_WRITTEN: [&str; 3] = [".toml", ".ini", ".cfg"];

#[derive(Default)]
enum Activity {
    #[default]
    Running,
    IdleSince(Instant),
}

/// The files that the tests wrote, which must not start a run.
#[derive(Default)]
pub(super) struct TestWrites {
    /// What the interpreter said that it would write.
    announced_in_this_run: HashSet<String>,
    announced_in_last_run: HashSet<String>,
    /// What a program that the tests started seems to write.
    suspects: HashSet<String>,
    /// How many runs in a row each data file has cut short.
    restarts: HashMap<String, u32>,
    activity: Activity,
}

impl TestWrites {
    pub fn run_began(&mut self) {
        self.announced_in_last_run = std::mem::take(&mut self.announced_in_this_run);
        self.activity = Activity::Running;
    }

    pub fn run_ended(&mut self) {
        self.activity = Activity::IdleSince(Instant::now());
    }

    pub fn announce(&mut self, path: String) {
        self.announced_in_this_run.insert(path);
        // An interpreter that imports the project between two runs may write files too.
        if let Activity::IdleSince(since) = &mut self.activity {
            *since = Instant::now();
        }
    }

    /// Takes the tests' own files out of `save`, and returns those that have only now been blamed on them.
    pub fn remove_from(&mut self, save: &mut Save) -> Vec<String> {
        if matches!(self.activity, Activity::IdleSince(since) if since.elapsed() > AFTERMATH) {
            self.restarts.clear();
            return Vec::new();
        }
        self.remove_known(save);
        let mut blamed: Vec<String> = Vec::new();
        if save.is_empty() {
            return blamed;
        }
        let earlier = std::mem::take(&mut self.restarts);
        if !save.paths().any(|path| HAND_WRITTEN.iter().any(|end| path.ends_with(end)) || is_source(path)) {
            blamed.clone_from(&save.added);
            for path in save.edited.iter().chain(&save.removed) {
                let restarts = earlier.get(path).unwrap_or(&0) + 1;
                self.restarts.insert(path.clone(), restarts);
                blamed.extend((restarts > MAX_RESTARTS).then(|| path.clone()));
            }
        }
        self.suspects.extend(blamed.iter().cloned());
        self.remove_known(save);
        blamed
    }

    fn remove_known(&self, save: &mut Save) {
        let known = [&self.announced_in_this_run, &self.announced_in_last_run, &self.suspects];
        for paths in [&mut save.edited, &mut save.added, &mut save.removed] {
            paths.retain(|path| !known.iter().any(|known| known.contains(path)));
        }
    }
}
