//! Tells the files that tests write from those that the user saves, so that a run does not restart itself.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::saves::Save;

/// How long after a run the events of its last writes may still arrive.
const AFTERMATH: Duration = Duration::from_millis(500);
/// A data file that has cut short this many runs in a row is written by a program that the tests start.
const MAX_RESTARTS: u32 = 3;

#[derive(Default)]
pub(super) struct Echoes {
    /// What the interpreter said that it would write, in this run and in the one before.
    announced: [HashSet<String>; 2],
    suspects: HashSet<String>,
    restarts: HashMap<String, u32>,
    /// `None` while a run is going.
    last_activity: Option<Instant>,
}

impl Echoes {
    pub fn run_began(&mut self) {
        self.announced = [HashSet::new(), std::mem::take(&mut self.announced[0])];
        self.last_activity = None;
    }

    pub fn run_ended(&mut self) {
        self.last_activity = Some(Instant::now());
    }

    pub fn announce(&mut self, path: String) {
        self.announced[0].insert(path);
        self.last_activity = self.last_activity.map(|_| Instant::now());
    }

    /// Takes the tests' own files out of `save`, and returns those that have only now been blamed on them.
    pub fn remove_from(&mut self, save: &mut Save) -> Vec<String> {
        if self.last_activity.is_some_and(|ended| ended.elapsed() > AFTERMATH) {
            self.restarts.clear();
            return Vec::new();
        }
        self.remove_known(save);
        let mut blamed: Vec<String> = Vec::new();
        if save.is_empty() {
            return blamed;
        }
        let earlier = std::mem::take(&mut self.restarts);
        if !save.paths().any(|path| [".py", ".toml", ".ini", ".cfg"].iter().any(|end| path.ends_with(end))) {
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
        for paths in [&mut save.edited, &mut save.added, &mut save.removed] {
            paths.retain(|path| !self.announced.iter().chain([&self.suspects]).any(|known| known.contains(path)));
        }
    }
}
