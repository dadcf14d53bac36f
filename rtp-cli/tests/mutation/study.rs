//! `rtp study`.

use std::collections::BTreeMap;

use rtp::mutate::{Dataset, Kind};

use crate::Repo;

/// Counts the runs outside, and stalls the one whose number is in the file `stall`.
const CONFTEST: &str = r#"
--- conftest.py
import os, pathlib, time
outside = pathlib.Path(os.environ["OUTSIDE"])
with open(outside / "runs", "a") as runs:
    runs.write("x")
if (outside / "stall").exists() and (outside / "stall").read_text() == str(len((outside / "runs").read_text())):
    (outside / "stalled").write_text("x")
    time.sleep(600)
--- lib.py
def area(a, b):
    return a
def label(a):
    return a
--- test_lib.py
import lib
def test_unit(): assert lib.area(1, 1) == 1
def test_label(): assert lib.label("x").startswith("x")
def test_broken(): assert False"#;

const FIXED: &str = r#"
--- lib.py
def area(a, b):
    return a * b
def label(a):
    return a
--- test_area.py
import lib
def test_area(): assert lib.area(2, 3) == 6
def test_flat(): assert lib.area(2, 0) == 0"#;

/// A history, and the hashes of its two commits that have faults: a fix, and a label.
fn history() -> (Repo, [String; 2]) {
    let repo = Repo::new(CONFTEST);
    let fix = repo.commit(FIXED);
    repo.commit("\n--- README.md\nNo Python here.");
    repo.commit("\n--- lib.py\ndef area(a, b):\n    return a * b\n# Nothing to try.\ndef label(a):\n    return a");
    repo.commit(&format!("\n--- large.py\n{}", "x = 1\n".repeat(51)));
    let label = repo.commit("\n--- lib.py\ndef area(a, b):\n    return a * b\ndef label(a):\n    return a + '!' * 2");
    (repo, [fix, label])
}

/// For each case, each fault with its outcome and the tests that failed.
fn outcomes(repo: &Repo, name: &str) -> BTreeMap<(String, Kind), Vec<String>> {
    let dataset = Dataset::read(repo.beside(name)).unwrap();
    let cases = dataset.cases().iter().map(|case| {
        let faults = case.faults().iter().map(|fault| {
            let failed = fault.failed().iter().map(|test| case.tests()[*test].split_once("::").unwrap().1);
            format!("{} {:?} {}", fault.operator(), fault.outcome(), failed.collect::<Vec<_>>().join(" "))
        });
        ((case.commit().to_owned(), case.kind()), faults.collect())
    });
    cases.collect()
}

fn runs(repo: &Repo) -> usize {
    let count = std::fs::read(repo.beside("runs")).map_or(0, |runs| runs.len());
    let _ = std::fs::remove_file(repo.beside("runs"));
    count
}

#[test]
fn a_study_keeps_every_failure_and_the_state_before_each_change() {
    let (repo, [fix, label]) = history();
    let files = repo.files();
    let ran = repo.rtp(&["study", "--reverts", "-j2", "-o", "d.jsonl"]).expect(0, "1 commit: it changes no Python");
    assert!(ran.stderr.contains("1 commit: it changes more than 50 lines") && ran.stderr.contains(" left"));
    assert_eq!(ran.stdout, "d.jsonl: 4 cases\n5 mutants: 3 killed, 2 survived\n2 reverts: 1 killed, 1 survived\n");
    assert_eq!(repo.files(), files);

    let found = outcomes(&repo, "d.jsonl");
    assert_eq!(found[&(fix.clone(), Kind::Mutation)], ["binary Killed test_area test_flat"]);
    assert_eq!(found[&(fix.clone(), Kind::Revert)], ["revert Killed test_area test_flat"]);
    assert_eq!(
        found[&(label.clone(), Kind::Mutation)],
        ["binary Killed test_label", "string Survived ", "binary Killed test_label", "number Survived "]
    );
    let dataset = Dataset::read(repo.beside("d.jsonl")).unwrap();
    assert_eq!(dataset.cases()[0].excluded()[0].id(), "test_lib.py::test_broken");

    // The fix's own tests are unknown before it, and known before its revert.
    let knows_new_tests = |state: String| {
        std::fs::write(repo.beside("ids"), "test_area.py::test_area\n").unwrap();
        let mut rank = repo.command(&["rank", "--head", &fix, "--scorer", "fastest", "--tests", "ids"]);
        assert!(repo.beside(&state).is_dir());
        !crate::finish(rank.env("RTP_DIR", repo.beside(&state))).expect(0, "").stderr.contains("knows none")
    };
    assert!(!knows_new_tests(format!("d.states/{fix}")));
    assert!(knows_new_tests(format!("d.states/reverts/{fix}")));
    assert!(!repo.beside(&format!("d.states/reverts/{label}")).exists());

    repo.rtp(&["study", "-o", "merged.jsonl", "--merge", "d.jsonl"]).expect(0, "");
    assert!(knows_new_tests(format!("merged.states/reverts/{fix}")));
    assert!(!knows_new_tests(format!("merged.states/{fix}")));

    runs(&repo);
    repo.rtp(&["study", "--reverts", "-o", "d.jsonl"]).expect(0, "0 commits to do");
    assert_eq!(runs(&repo), 0);
    std::fs::remove_dir_all(repo.beside(&format!("d.states/{fix}"))).unwrap();
    repo.rtp(&["study", "--from", "d.jsonl", "--record-only"]).expect(0, "1 commit to do");
    assert_eq!(runs(&repo), 1);
    assert!(!knows_new_tests(format!("d.states/{fix}")));
}

#[test]
fn killed_and_resumed_sharded_or_repeated_a_study_has_the_same_outcomes() {
    let (repo, _) = history();
    let study =
        |more: &[&'static str]| [&["study", "--no-state", "--control-runs", "1", "--slack", "600"], more].concat();
    repo.rtp(&study(&["-o", "whole.jsonl"])).expect(0, "");
    let whole = outcomes(&repo, "whole.jsonl");
    assert_eq!((whole.len(), runs(&repo)), (2, 8));

    // The second mutant of the newest commit survives, so coverage is recorded. The fifth run is the third mutant.
    std::fs::write(repo.beside("stall"), "5").unwrap();
    let mut first = repo.start_until(&study(&["-o", "resumed.jsonl"]), "stalled");
    repo.rtp(&study(&["-o", "resumed.jsonl"])).expect(2, "resumed.jsonl");
    first.kill().unwrap();
    first.wait().unwrap();
    std::fs::remove_file(repo.beside("stall")).unwrap();
    runs(&repo);
    repo.rtp(&study(&["-o", "resumed.jsonl"])).expect(0, "");
    assert_eq!(outcomes(&repo, "resumed.jsonl"), whole);
    assert_eq!(runs(&repo), 6, "the two mutants that were decided are not run again");
    assert!(!repo.beside("resumed.jsonl.partial").exists());

    for (shard, name) in [("1/3", "1.jsonl"), ("2/3", "2.jsonl"), ("3/3", "3.jsonl")] {
        repo.rtp(&study(&["--shard", shard, "-o", name])).expect(0, "");
    }
    repo.rtp(&["study", "-o", "merged.jsonl", "--merge", "1.jsonl", "2.jsonl", "3.jsonl"]).expect(0, "");
    assert_eq!((outcomes(&repo, "merged.jsonl"), runs(&repo)), (whole, 8));

    repo.rtp(&study(&["-o", "sample.jsonl", "-n1", "--max-mutants", "2"])).expect(0, "1 commit to do");
    repo.rtp(&study(&["-o", "again.jsonl", "--from", "sample.jsonl"])).expect(0, "2 mutants");
    assert_eq!(outcomes(&repo, "again.jsonl"), outcomes(&repo, "sample.jsonl"));
}

#[test]
fn a_commit_whose_control_run_breaks_is_skipped_and_tried_again() {
    let repo = Repo::new(CONFTEST);
    let broken =
        repo.commit("\n--- more.py\nX = 1\n--- tests/conftest.py\nimport os; open(os.environ['OUTSIDE'] + '/fixed')");
    let study = ["study", "--no-state", "-o", "d.jsonl", &broken, "--", ".", "tests"];
    repo.rtp(&study).expect(3, "FileNotFoundError");
    assert!(Dataset::read(repo.beside("d.jsonl")).unwrap().cases()[0].skipped().is_some());
    std::fs::write(repo.beside("fixed"), "").unwrap();
    repo.rtp(&study).expect(0, "1 mutant: 1 survived");
}

#[test]
fn the_size_limit_is_a_setting_and_bad_input_is_named() {
    let (repo, [fix, label]) = history();
    repo.write("\n--- rtp.toml\nmax-changed-lines = 1");
    repo.rtp(&["study", &fix]).expect(0, &format!("skipped {fix:.8}: it changes more than 1 lines"));
    repo.rtp(&["study", &format!("{fix}..{label}")]).expect(0, "skipped 2 commits: each changes more than 1 lines");
    repo.rtp(&["study", "no-such-commit"]).expect(2, "unknown revision `no-such-commit`");
    repo.rtp(&["study", "--shard", "0/3"]).expect(2, "with I from 1 to N");
    std::fs::write(repo.beside("notes.txt"), "mine\n").unwrap();
    repo.rtp(&["study", "-o", "notes.txt"]).expect(2, "notes.txt");
    assert_eq!(std::fs::read(repo.beside("notes.txt")).unwrap(), b"mine\n");
    assert_eq!(runs(&repo), 0);
}

#[test]
fn a_study_of_a_subfolder_takes_no_notice_of_changes_around_it() {
    let repo = Repo::new(&CONFTEST.replace("--- ", "--- service/"));
    let large = format!("\n--- other/large.py\n{}", "x = 1\n".repeat(51));
    let fix = repo.commit(&format!("{}{large}", FIXED.replace("--- ", "--- service/")));
    let service = repo.root.path().join("service");
    let rtp = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_rtp"));
        command.args(arguments).arg("--repo").arg(&service).current_dir(repo.outside.path());
        crate::finish(command.env("OUTSIDE", repo.outside.path()).env("RTP_DIR", repo.beside("state"))).expect(0, "")
    };
    rtp(&["study", "--python", &crate::common::python(), "-o", "faults.jsonl"]);
    let dataset = Dataset::read(repo.beside("faults.jsonl")).unwrap();
    assert!(dataset.cases().iter().any(|case| case.commit() == fix && case.kind() == Kind::Mutation));
    assert!(!std::fs::read_to_string(repo.beside("faults.jsonl")).unwrap().contains("large.py"));
}

#[test]
fn breaks_and_branches_are_measured_recorded_resumed_and_ranked() {
    let repo = Repo::new(CONFTEST);
    let start = repo.commit("\n--- README.md\nA start.");
    repo.commit(FIXED);
    let last = repo.commit(
        "\n--- lib.py\ndef area(a, b):\n    return a * b\ndef label(a):\n    return '#' + a\n--- test_lib.py\nimport lib\n\
         def test_unit(): assert lib.area(1, 1) == 1\ndef test_label(): assert lib.label('x') == '#x'",
    );
    let study =
        ["study", &last, "--breaks", "--branches", "2,50", "--killed-only", "--control-runs", "1", "-o", "d.jsonl"];
    let ran = repo.rtp(&study).expect(0, "1 commit to do");
    let summary = "d.jsonl: 3 cases\n2 mutants: 2 killed\n1 break: 1 killed\n3 mutants in a branch: 3 killed\n";
    assert_eq!(ran.stdout, summary);
    // Two controls, the break, two states, and each mutant once although the branch has the commit's too.
    assert_eq!(runs(&repo), 8);
    let found = outcomes(&repo, "d.jsonl");
    assert_eq!(found[&(last.clone(), Kind::Break)], ["break Killed test_label"]);
    assert_eq!(found[&(last.clone(), Kind::Branch)][0], "binary Killed test_area test_flat");
    assert!(repo.beside(&format!("d.states/bases/{start}/runs.sqlite")).is_file());

    repo.rtp(&study).expect(0, "0 commits to do");
    repo.rtp(&["study", "--from", "d.jsonl", "--no-state", "-o", "again.jsonl"]).expect(0, "");
    assert_eq!(outcomes(&repo, "again.jsonl"), found);

    let ran = repo.rtp(&["eval", "d.jsonl", "--scorer", "auto", "--among", "2", "--confidence", "0.9"]).expect(0, "");
    for title in
        ["d, breaks: 1 fault", "d, branches of 2: 3 faults", "d, mutants among 2: 2 faults", "auto (warm) at 0.9"]
    {
        assert!(ran.stdout.contains(title) && ran.stderr.is_empty(), "{}{}", ran.stdout, ran.stderr);
    }
}
