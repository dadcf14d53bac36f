//! `rtp mutate` runs only the tests that the mutants need.

use rtp::copy::CopyOptions;
use rtp::trace::Store;

use crate::{Repo, common};

/// Each test that runs leaves its name in the file `OUTSIDE/ran`. The slow one makes up most of the suite's time.
const PROJECT: &str = r#"
--- conftest.py
import os
def pytest_runtest_call(item):
    if "OUTSIDE" in os.environ:
        with open(os.environ["OUTSIDE"] + "/ran", "a") as ran:
            print(item.name, file=ran)
--- lib.py
def double(a):
    return a * a
--- other.py
def check(): return True
--- test_lib.py
import time, pytest, lib, other
@pytest.mark.parametrize("a", [0, 2])
def test_double(a): assert lib.double(a) == 2 * a
def test_other(): assert other.check()
def test_slow(): time.sleep(1)"#;

const EDIT: &str = "\n--- lib.py\ndef double(a):\n    return a + a";

pub fn record(repo: &Repo) {
    let mut runner = common::runner(repo.root.path(), &[], &CopyOptions::default());
    let (_, spool) = runner.record(&common::everything()).unwrap();
    Store::open(&repo.beside("state")).unwrap().ingest(&spool.unwrap()).unwrap();
}

fn runs_of(repo: &Repo, test: &str) -> usize {
    std::fs::read_to_string(repo.beside("ran")).unwrap().lines().filter(|name| *name == test).count()
}

#[test]
fn without_records_only_the_tests_that_reach_a_mutant_are_repeated() {
    let repo = Repo::new(PROJECT);
    repo.write(EDIT);
    let ran = repo.rtp(&["mutate", "--operators", "basic"]).expect(0, "control run of the whole suite");
    assert!(ran.stderr.contains("repeating 2 tests") && ran.stderr.contains("trying 1 mutant"), "{}", ran.stderr);
    assert_eq!(runs_of(&repo, "test_slow"), 1);
}

#[test]
fn a_long_control_run_shows_how_far_it_has_come() {
    // The first line is due two seconds into the run, which the sleep guarantees on any machine.
    let repo = Repo::new(&format!("{}\ndef test_last(): pass", PROJECT.replace("sleep(1)", "sleep(2)")));
    repo.write(EDIT);
    let ran = repo.rtp(&["mutate", "--operators", "basic"]).expect(0, " of 5 tests, ");
    assert!(ran.stderr.contains(" left\n"), "{}", ran.stderr);
}

#[test]
fn with_records_the_other_tests_never_run_if_every_mutant_is_killed() {
    let repo = Repo::new(PROJECT);
    record(&repo);
    repo.write(EDIT);
    let ran = repo.rtp(&["mutate", "--operators", "basic"]).expect(0, "1 test that the records point to");
    assert!(ran.stdout.starts_with("1 mutant: 1 killed"));
    assert_eq!(runs_of(&repo, "test_slow"), 0);
}

#[test]
fn a_stale_record_makes_no_false_survivor() {
    let repo = Repo::new(&PROJECT.replace("[0, 2]", "[0]"));
    record(&repo);
    // Since the record, a test has come to reach `double`, and it alone notices the mutant.
    repo.commit("\n--- other.py\nimport lib\ndef check(): return lib.double(2) == 4");
    repo.write(EDIT);
    let ran = repo.rtp(&["mutate", "--operators", "basic", "--base", "HEAD"]).expect(0, "that the records point to");
    assert!(ran.stdout.starts_with("1 mutant: 1 killed") && ran.stderr.contains("the whole suite"));
}
