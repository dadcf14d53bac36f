//! `rtp mutate` and `rtp study`: the real binary, on real git repositories, with real pytest.

#[path = "../../../rtp-mutate/tests/common/mod.rs"]
mod common;
mod mutate;
mod plugins;
#[path = "../shared/ran.rs"]
mod ran;
mod records;
mod study;
mod untested;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use self::ran::{Ran, finish};

/// A repository, and a folder beside it for everything that rtp writes.
struct Repo {
    root: TempDir,
    outside: TempDir,
}

impl Repo {
    fn new(fixture: &str) -> Self {
        let repo = Self { root: tempfile::tempdir().unwrap(), outside: tempfile::tempdir().unwrap() };
        std::fs::create_dir(repo.beside("tmp")).unwrap();
        common::git(repo.root.path(), &["init", "-q"]);
        repo.commit(fixture);
        repo
    }

    fn write(&self, fixture: &str) {
        common::write(self.root.path(), fixture);
    }

    fn commit(&self, fixture: &str) -> String {
        self.write(fixture);
        common::git(self.root.path(), &["add", "."]);
        common::git(self.root.path(), &["commit", "-qm", "change"]);
        common::git(self.root.path(), &["rev-parse", "HEAD"])
    }

    fn beside(&self, name: &str) -> PathBuf {
        self.outside.path().join(name)
    }

    /// Runs in the outside folder, with the tests' interpreter unless `arguments` name another.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rtp"));
        command.arg(arguments[0]).arg("--repo").arg(self.root.path()).current_dir(self.outside.path());
        if !arguments.contains(&"--python") && !["rank", "eval"].contains(&arguments[0]) {
            command.args(["--python", &common::python()]);
        }
        command.env("RTP_DIR", self.beside("state")).env("TMPDIR", self.beside("tmp"));
        command.env("OUTSIDE", self.outside.path()).env("NO_COLOR", "1").args(&arguments[1..]);
        command
    }

    fn rtp(&self, arguments: &[&str]) -> Ran {
        finish(&mut self.command(arguments))
    }

    /// Starts rtp, and returns once its tests have written the file `name` outside.
    fn start_until(&self, arguments: &[&str], name: &str) -> Child {
        let child = self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_for(|| self.beside(name).metadata().is_ok_and(|about| about.len() > 0));
        child
    }

    /// Every file of the repository, git's own included.
    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn add(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                files.insert(path.clone(), std::fs::read(&path).unwrap_or_default());
                if path.is_dir() {
                    add(&path, files);
                }
            }
        }
        let mut files = BTreeMap::new();
        add(self.root.path(), &mut files);
        files
    }
}

#[track_caller]
fn wait_for(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}
