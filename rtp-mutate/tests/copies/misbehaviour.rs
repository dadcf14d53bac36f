//! Whatever a test does ends with its run, and the next run is as good as the first.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;

use crate::common::{everything, project, runner, statuses};
use rtp_languages::copy::{CopyOptions, Request, Status};
use rtp_process::{End, Error, Limits};

const SUITE: &str = r#"
--- test_it.py
import os, shutil, signal, subprocess, sys, threading, time

def leave_a_daemon():
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open("pids", "w") as file:
        print(os.getpid(), daemon.pid, file=file)

def test_good(): pass
def test_daemon():
    leave_a_daemon()
    threading.Thread(target=time.sleep, args=[600]).start()
def test_hang():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    leave_a_daemon()
    time.sleep(600)
def test_exit():
    leave_a_daemon()
    os._exit(0)
def test_signal():
    leave_a_daemon()
    os.kill(os.getpid(), signal.SIGKILL)
def test_supervisor():
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(600)
def test_delete():
    shutil.rmtree(os.getcwd())
def test_flood():
    leave_a_daemon()
    while True:
        print("x" * 10_000, flush=True)
        time.sleep(0.001)
def test_memory():
    leave_a_daemon()
    held = b"x" * 200_000_000
    time.sleep(600)
"#;

fn assert_all_gone(root: &Path) {
    let pids = std::fs::read_to_string(root.join("pids")).unwrap();
    assert_eq!(pids.split_whitespace().count(), 2);
    for pid in pids.split_whitespace() {
        assert!(!Path::new("/proc").join(pid).exists(), "process {pid} is left");
    }
}

#[test]
fn each_kind_of_runaway_is_told_apart_and_leaves_no_process() {
    let root = project(SUITE);
    for spawn in [false, true] {
        let mut runner = runner(root.path(), &[], &CopyOptions { spawns: spawn, ..CopyOptions::default() });
        let good = everything().only(&["test_it.py::test_good"], &[]);
        let control = runner.run(&good).unwrap();
        let patient = Limits::for_control(Duration::from_secs(60));
        for (name, limits, end) in [
            ("daemon", patient, End::Finished),
            ("hang", control.limits(Duration::from_millis(500)), End::TimedOut),
            ("exit", patient, End::Crashed("exited with status 0 before the end".into())),
            ("signal", patient, End::Crashed("died of signal 9".into())),
            ("flood", patient.with_output(500_000), End::Flooded),
            ("memory", patient.with_memory(180_000_000), End::OutOfMemory),
        ] {
            runner.scratch().reset().unwrap();
            let id = format!("test_it.py::test_{name}");
            let report = runner.run(&Request::new(limits).only(&[&id], &[])).unwrap();
            assert_eq!(report.end(), &end, "{name}: {}", report.output());
            assert_eq!(report.interrupted_test(), Some(&*id).filter(|_| end != End::Finished));
            assert_all_gone(runner.scratch().root());
        }
        runner.run(&everything().only(&["test_it.py::test_delete"], &[])).unwrap();
        assert!(!runner.scratch().root().exists());
        runner.scratch().reset().unwrap();
        assert_eq!(runner.run(&good).unwrap().end(), &End::Finished);
        let report = runner.run(&everything().only(&["test_it.py::test_supervisor"], &[])).unwrap();
        assert_eq!(report.end(), &End::Crashed("took its supervisor down".into()));
        assert_eq!(statuses(&runner.run(&good).unwrap()), [("test_good", Status::Passed)]);
    }
}

#[test]
fn cancelling_stops_the_run_at_once() {
    let root = project(SUITE);
    let options = CopyOptions::default();
    let mut runner = runner(root.path(), &[], &options);
    let pids = runner.scratch().root().join("pids");
    std::thread::spawn(move || {
        while !pids.metadata().is_ok_and(|about| about.len() > 0) {
            std::thread::sleep(Duration::from_millis(10));
        }
        options.cancel.cancel();
    });
    let result = runner.run(&everything().only(&["test_it.py::test_hang"], &[]));
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_all_gone(runner.scratch().root());
}
