//! Campaigns over small projects, with real pytest.

use std::path::Path;

use rtp_core::{Cancel, Change, FileOrder, Query, Scorer, Scores, TestId, Workspace};
use rtp_mutate::{Campaign, CopyOptions, Environments, Error, Findings, Options, Outcome, Subject};

/// Runs the tests last to first.
struct Backwards;

impl Scorer for Backwards {
    fn name(&self) -> &str {
        "backwards"
    }

    fn score(&self, query: &Query<'_>) -> rtp_core::Result<Scores> {
        let mut scores = Scores::absent(query.candidates().len());
        (0..query.candidates().len()).for_each(|index| scores.set(index, index as f64));
        Ok(scores)
    }
}

/// A campaign on the change that adds `lib.py`.
fn campaign(root: &Path, options: &Options, scorer: &dyn Scorer) -> Result<Findings, Error> {
    let text = std::fs::read_to_string(root.join("lib.py")).unwrap();
    let change = Change::from_texts([("lib.py", None, Some(text.as_str()))]);
    let snapshot = Workspace::open(root).snapshot(&Cancel::new()).unwrap();
    let environments = Environments { python: Some(crate::common::python()), ..Environments::default() };
    Campaign::new(Subject::new(root, None)?, &change, &snapshot, options)?.run(&environments, scorer, &|_| ())
}

/// For each mutant: its line, outcome, killer, and how many tests ran.
fn summary(findings: &Findings) -> Vec<(u32, Outcome, &str, usize)> {
    let verdicts = findings.verdicts().iter();
    verdicts
        .map(|verdict| {
            let killer = verdict.killer().map_or("", |id| TestId::new(id).name());
            (verdict.mutant().line(), verdict.outcome(), killer, verdict.tests_run())
        })
        .collect()
}

const EVERY_OUTCOME: &str = r#"
--- lib.py
import functools, os, time
LIMIT = 3
def checked(a, b): pass
def killed(a, b):
    return a + b
def survives(a, b):
    return a + b
def unreached(a, b):
    return a + b
def hangs():
    time.sleep(0)
def exits(a, b):
    if a + b: return
    os._exit(a)
@functools.lru_cache()
def cached(a, b):
    return a + b
def on_import(a, b):
    return a / b
RATIO = on_import(LIMIT, LIMIT)
def elsewhere(a, b):
    return a + b
--- test_lib.py
import subprocess, sys, lib
def test_fills_cache(): lib.cached(1, 1)
def test_reads_cache(): assert lib.cached(1, 1) == 2
def test_first(): assert lib.killed(1, 1) == 2
def test_second(): assert lib.killed(1, 2) == 3
def test_weak(): assert lib.survives(1, 0) == 1
def test_hang(): lib.hangs()
def test_exit(): lib.exits(1, 1)
def test_limit(): assert lib.LIMIT == 3
def test_ratio(): assert lib.RATIO == 1
def test_process():
    subprocess.run([sys.executable, "-Sc", "import lib; assert lib.elsewhere(1, 1)"], check=True)
"#;

#[test]
fn every_outcome_is_told_apart_with_the_fewest_tests() {
    use Outcome::{Crashed, Killed, Survived, TimedOut};
    let root = crate::common::project(EVERY_OUTCOME);
    let mut options = Options::default();
    options.slack = std::time::Duration::from_secs(1);
    for (jobs, spawn) in [(1, false), (3, true)] {
        (options.jobs, options.runner) = (jobs, CopyOptions { spawns: spawn, ..CopyOptions::default() });
        let findings = campaign(root.path(), &options, &Backwards).unwrap();
        assert_eq!(
            summary(&findings),
            [
                (2, Killed, "test_limit", 3),
                (5, Killed, "test_second", 1),
                (7, Survived, "", 2),
                (9, Survived, "", 1),
                (11, TimedOut, "", 1),
                (13, Crashed, "", 1),
                (17, Killed, "test_reads_cache", 10),
                (19, Killed, "test_ratio", 2),
                (22, Killed, "test_process", 1),
            ]
        );
    }
}

#[test]
fn tests_that_fail_flake_or_crash_without_a_mutant_kill_nothing() {
    let outside = tempfile::tempdir().unwrap();
    let root = crate::common::project(&format!(
        r#"
--- lib.py
def add(a, b):
    return a + b
--- test_lib.py
import os, pathlib, lib
def test_fails(): assert lib.add(1, 1) == 3
def test_crashes(): os._exit(lib.add(1, 1))
def test_flakes():
    counter = pathlib.Path({:?})
    counter.write_text(counter.read_text() + "x" if counter.exists() else "")
    assert lib.add(1, 1) == 2 and len(counter.read_text()) % 2 == 0
def test_weak(): assert lib.add(1, 0) == 1"#,
        outside.path().join("counter")
    ));
    let findings = campaign(root.path(), &Options::default(), &FileOrder::default()).unwrap();
    assert_eq!(summary(&findings), [(2, Outcome::Untested, "", 1)]);
    assert!(findings.verdicts()[0].detail().starts_with("test_lib.py::test_crashes fails without a mutant"));
    let left_out = findings.left_out().iter();
    let left_out: Vec<_> = left_out.map(|test| (&test.id()[13..], test.reason())).collect();
    assert_eq!(left_out, [("test_crashes", "failed"), ("test_fails", "failed"), ("test_flakes", "flaky")]);
}

#[test]
fn a_test_that_depends_on_order_or_on_not_being_forked_is_still_used_rightly() {
    let root = crate::common::project(
        r#"
--- lib.py
def weak(a, b):
    return a + b
def strong(a, b):
    return a + b
--- test_lib.py
import os, lib
ready, importer = [], os.getpid()
def test_prepares(): ready.append(1)
def test_depends(): assert lib.weak(1, 0) == 1 and ready
def test_unforked(): assert lib.strong(1, 1) == 2 and os.getpid() == importer"#,
    );
    let findings = campaign(root.path(), &Options::default(), &Backwards).unwrap();
    assert_eq!(summary(&findings), [(2, Outcome::Survived, "", 3), (4, Outcome::Killed, "test_unforked", 1)]);
    assert!(findings.left_out().is_empty());
}

#[test]
fn a_mutant_is_untested_whatever_kept_one_of_its_tests_from_running() {
    let root = crate::common::project(
        r#"
--- lib.py
def failing(a):
    return a + a
def skipped(a):
    return a + a
def behind_a_caller(a):
    return a + a
def caller(a):
    return behind_a_caller(a)
def uncollected(a):
    return a + a
def skips(a):
    return a + a
def cases(a):
    return range(a + a + a)
def weak(a):
    return a + a
--- helper.py
import lib
def indirectly(): return lib.failing(1)
--- test_lib.py
import pytest, helper, lib
def test_weak(): lib.failing(0), lib.skipped(0), lib.weak(0)
def test_fails(): assert helper.indirectly() == 3
@pytest.mark.skip
def test_skipped(): assert lib.skipped(1) == lib.caller(1) == 2
def test_skips():
    if not lib.skips(1): pytest.skip()
@pytest.mark.parametrize("case", lib.cases(1))
def test_case(case): pass
--- test_uncollected.py
import lib, no_such_module
def test_it(): assert lib.uncollected(1) == 2"#,
    );
    let findings = campaign(root.path(), &Options::default(), &FileOrder::default()).unwrap();
    let (survivor, untested) = findings.verdicts().split_last().unwrap();
    let causes = [
        "test_lib.py::test_fails fails without a mutant",
        "test_lib.py::test_skipped is skipped",
        "test_lib.py::test_skipped is skipped",
        "test_uncollected.py cannot be collected",
        "test_lib.py::test_skips was skipped",
        "test_lib.py::test_case[1] was not collected",
        "test_lib.py::test_case[1] was not collected",
    ];
    assert_eq!(untested.len(), causes.len());
    for (verdict, cause) in untested.iter().zip(causes) {
        assert!(
            verdict.outcome() == Outcome::Untested && verdict.detail().contains(cause),
            "{cause}: {}",
            verdict.detail()
        );
    }
    assert_eq!(survivor.outcome(), Outcome::Survived);
    assert_eq!(survivor.tests(), ["test_lib.py::test_weak"]);
}

#[test]
fn of_the_cases_with_random_ids_only_those_that_pass_can_kill() {
    let root = crate::common::project(
        r#"
--- lib.py
def weak(a):
    return a + a
def strong(a):
    return a + a
--- test_lib.py
import uuid, pytest, lib
CHECKS = [lambda: False, lambda: getattr(lib, "weak")(0) == 0, lambda: lib.strong(1) == 2]
@pytest.mark.parametrize("check", CHECKS, ids=lambda _: uuid.uuid4().hex)
def test_it(check): assert check()"#,
    );
    let mut options = Options::default();
    for spawn in [false, true] {
        options.runner = CopyOptions { spawns: spawn, ..CopyOptions::default() };
        let findings = campaign(root.path(), &options, &FileOrder::default()).unwrap();
        assert_eq!(summary(&findings), [(2, Outcome::Survived, "", 1), (4, Outcome::Killed, "test_it", 1)]);
    }
}

#[test]
fn a_mutant_that_breaks_an_import_has_crashed() {
    let root = crate::common::project("\n--- lib.py\nX = [0][0]\n--- test_lib.py\nimport lib\ndef test_it(): pass");
    let findings = campaign(root.path(), &Options::default(), &FileOrder::default()).unwrap();
    assert_eq!(summary(&findings), [(1, Outcome::Survived, "", 1), (1, Outcome::Crashed, "", 0)]);
    assert!(findings.verdicts()[1].detail().contains("IndexError"));
}

#[test]
fn a_broken_control_run_names_its_cause() {
    for file in ["test_lib.py", "conftest.py"] {
        let root = crate::common::project(&format!("\n--- lib.py\nX = 1\n--- {file}\nimport no_such_module"));
        let error = campaign(root.path(), &Options::default(), &FileOrder::default()).unwrap_err();
        assert!(matches!(&error, Error::Control(why) if why.contains("no_such_module")), "{error}");
    }
}
