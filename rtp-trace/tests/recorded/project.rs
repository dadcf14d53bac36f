//! A project in a temporary folder, with its own store.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtp_core::{Cancel, Change, Prepare, Query, Scorer, Scores, Workspace};
use rtp_trace::{Records, Signal, Store};
use tempfile::TempDir;

pub const SHOP: &str = "\
VAT = 19

def price(amount, member):
    if member:
        amount -= 1
    if amount > 100:
        amount = round(amount)
    return amount

def gross(amount):
    return amount + VAT

def counter():
    def step():
        return 1
    return step

class Cart:
    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = value
";

const TESTS: &str = "\
import pytest, shop

def test_guest():
    shop.price(5, False)

def test_member():
    shop.price(5, True)

@pytest.mark.parametrize('amount', [1, 500])
def test_amount(amount):
    shop.price(amount, False)

def test_gross():
    shop.gross(1)

def test_counter():
    shop.counter()

def test_step():
    shop.counter()()

def test_resize():
    shop.Cart().size = 3
";

pub struct Project {
    folder: TempDir,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { folder: TempDir::new().unwrap() };
        project.write("pytest.ini", "");
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// The shop and its tests, recorded once.
    pub fn shop() -> Self {
        let project = Self::new(&[("shop.py", SHOP), ("test_shop.py", TESTS)]);
        project.record(&[]);
        project
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn state(&self) -> PathBuf {
        self.root().join(".rtp")
    }

    pub fn database(&self) -> PathBuf {
        self.state().join("runs.sqlite")
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root().join(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::write(self.root().join(path), text).unwrap();
    }

    /// Runs pytest with the recorder, and returns the spool.
    pub fn spool(&self, arguments: &[&str]) -> TempDir {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let python = std::env::var_os("RTP_TEST_PYTHON").map_or(workspace.join(".venv/bin/python"), PathBuf::from);
        let spool = TempDir::new().unwrap();
        let output = Command::new(python)
            .args(["-B", "-m", "pytest", "-p", "pytest_rtp.recorder", "-p", "no:cacheprovider"])
            .args(arguments)
            .current_dir(self.root())
            .env("PYTHONPATH", workspace.join("python"))
            .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .env("RTP_SPOOL", spool.path())
            .output()
            .expect("these tests need pytest: set RTP_TEST_PYTHON, or make .venv from python/requirements-dev.txt");
        assert!(matches!(output.status.code(), Some(0 | 1)) && output.stderr.is_empty(), "{output:?}");
        spool
    }

    pub fn record(&self, arguments: &[&str]) {
        Store::open(&self.state()).unwrap().ingest(self.spool(arguments).path()).unwrap();
    }

    /// Saves an edit, and returns it as a change.
    pub fn edit(&self, path: &str, old: &str, new: &str) -> Change {
        let before = self.read(path);
        assert!(before.contains(old), "{old:?} is not in {path}");
        let after = before.replacen(old, new, 1);
        self.write(path, &after);
        Change::from_texts([(path, Some(before.as_str()), Some(after.as_str()))])
    }

    /// Scores the given ids, or with none the whole suite.
    pub fn ask(&self, signal: Signal, change: &Change, ids: &[&str]) -> (Vec<String>, Scores) {
        let snapshot = Workspace::open(self.root()).snapshot(&Cancel::new()).unwrap();
        let candidates = if ids.is_empty() { snapshot.candidates() } else { snapshot.candidates_for(ids) };
        let mut scorer = Records::open(&self.state()).scorer(signal);
        scorer.prepare(&Prepare::new(&snapshot)).unwrap();
        let scores = Query::new(&snapshot, change, &candidates).with_reasons().ask(&scorer).unwrap();
        let names = candidates.iter().map(|candidate| candidate.id().split_once("::test_").unwrap().1.to_owned());
        (names.collect(), scores)
    }

    /// The scores that are not absent, by the test's name less `test_`.
    pub fn scores(&self, signal: Signal, change: &Change) -> BTreeMap<String, f64> {
        let (names, scores) = self.ask(signal, change, &[]);
        names.into_iter().zip(scores.iter()).filter_map(|(name, score)| Some((name, score?))).collect()
    }

    /// The tests that score above zero, by name.
    pub fn hits(&self, signal: Signal, change: &Change) -> Vec<String> {
        self.scores(signal, change).into_iter().filter(|(_, score)| *score > 0.0).map(|(name, _)| name).collect()
    }
}
