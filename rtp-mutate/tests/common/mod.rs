//! Small projects in temporary folders, and the interpreter that runs their tests.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use rtp_languages::copy::{CopyOptions, CopyRunner, Environment, Report, Request, Status};
use rtp_languages::python::PythonEnvironment;
use rtp_process::{Limits, Scratch};
use tempfile::TempDir;

pub fn python() -> String {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../.venv/bin/python");
    let python = std::env::var_os("RTP_TEST_PYTHON").map_or(beside, PathBuf::from);
    assert!(python.exists(), "these tests need pytest: run scripts/test, or set RTP_TEST_PYTHON");
    python.to_string_lossy().into_owned()
}

/// Writes the files of `fixture`, each after a line `--- path`.
pub fn write(root: &Path, fixture: &str) {
    for file in fixture.split("\n--- ").skip(1) {
        let (name, text) = file.split_once('\n').unwrap_or((file, ""));
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, format!("{text}\n")).unwrap();
    }
}

pub fn project(fixture: &str) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), fixture);
    root
}

pub fn git(root: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=t", "-c", "user.email=t@example.org"]).args(arguments);
    let done = command.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(root).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap().trim().to_owned()
}

pub fn runner(root: &Path, sources: &[&str], options: &CopyOptions) -> Box<dyn CopyRunner> {
    let environment = PythonEnvironment::existing(root, Some(&python())).unwrap();
    environment.runner(Scratch::copy_of(root).unwrap(), sources, options).unwrap()
}

pub fn everything() -> Request<'static> {
    Request::new(Limits::for_control(Duration::from_secs(60)))
}

/// Each result as the last part of its id, with its status.
pub fn statuses(report: &Report) -> Vec<(&str, Status)> {
    let results = report.results().iter();
    results.map(|test| (test.id().split_once("::").unwrap().1, test.status())).collect()
}
