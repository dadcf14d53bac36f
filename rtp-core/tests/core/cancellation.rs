//! A snapshot that is cancelled midway leaves the workspace in a state that the next call can finish.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rtp_core::{
    Cancel, Discovery, Error, Language, Outline, Project, Python, Snapshot, SourceFile, Sources, StateDir, TestCase,
    Workspace,
};

/// More files than the cache has shards, so that some shard has work left after any one file.
const FILES: usize = 40;

/// Cancels a token once a set number of steps have been taken.
#[derive(Default)]
struct Countdown(Mutex<(usize, Cancel)>);

impl Countdown {
    fn start(&self, steps: usize) -> Cancel {
        let cancel = Cancel::new();
        *self.0.lock().unwrap() = (steps, cancel.clone());
        cancel
    }

    fn step(&self) {
        let (steps_left, cancel) = &mut *self.0.lock().unwrap();
        *steps_left = steps_left.saturating_sub(1);
        if *steps_left == 0 {
            cancel.cancel();
        }
    }
}

/// Python, where outlining a file is one step and finding a file's tests is another.
struct Stepping<T>(T, Arc<Countdown>);

impl Language for Stepping<Python> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn version(&self) -> u64 {
        self.0.version()
    }

    fn claims(&self, path: &str) -> bool {
        self.0.claims(path)
    }

    fn outline(&self, path: &str, text: &str) -> Outline {
        self.1.step();
        self.0.outline(path, text)
    }

    fn discover(&self, project: &Project<'_>) -> Box<dyn Discovery> {
        Box::new(Stepping(self.0.discover(project), self.1.clone()))
    }
}

impl Discovery for Stepping<Box<dyn Discovery>> {
    fn test_files<'a>(&self, paths: &[&'a str]) -> Vec<&'a str> {
        self.0.test_files(paths)
    }

    fn tests(&self, file: &SourceFile, sources: &mut Sources<'_>) -> Vec<TestCase> {
        self.1.step();
        self.0.tests(file, sources)
    }
}

fn write_tests(root: &Path, name: &str) -> Vec<String> {
    let paths: Vec<_> = (0..FILES).map(|number| format!("test_{number:02}.py")).collect();
    for (number, path) in paths.iter().enumerate() {
        fs::write(root.join(path), format!("def test_{name}(): return {number}\ndef check_{name}(): pass\n")).unwrap();
    }
    paths
}

fn contents(snapshot: &Snapshot) -> (Vec<(&str, &str)>, &[SourceFile]) {
    (snapshot.suite().tests().map(|test| (test.id(), test.source())).collect(), snapshot.files())
}

#[test]
fn cancelled_work_is_taken_up_again() {
    // The first steps outline the files, and the later ones find their tests.
    for steps in [1, FILES / 2, FILES + 1, FILES + FILES / 2, 2 * FILES] {
        let (folder, countdown) = (tempfile::tempdir().unwrap(), Arc::new(Countdown::default()));
        let root = folder.path();
        let mut workspace = Workspace::open(root)
            .with_cache(StateDir::at(root.join(".rtp")))
            .with_language(Stepping(Python::new(), countdown.clone()));
        let cancel_and_resume = |workspace: &mut Workspace, expected_name: &str| {
            assert!(matches!(workspace.snapshot(&countdown.start(steps)), Err(Error::Cancelled)), "{steps} steps");
            let resumed = workspace.snapshot(&Cancel::new()).unwrap();
            let fresh = Workspace::open(root).snapshot(&Cancel::new()).unwrap();
            assert_eq!(contents(&resumed), contents(&fresh), "{steps} steps");
            assert!(resumed.suite().find(&format!("test_07.py::{expected_name}")).is_some(), "{steps} steps");
        };

        write_tests(root, "first");
        cancel_and_resume(&mut workspace, "test_first");

        for path in write_tests(root, "edited") {
            workspace.file_changed(&path);
        }
        cancel_and_resume(&mut workspace, "test_edited");

        write_tests(root, "switched");
        fs::write(root.join("pytest.ini"), "[pytest]\npython_functions = check\n").unwrap();
        workspace.refresh();
        cancel_and_resume(&mut workspace, "check_switched");
    }
}
