//! `--confidence`, `--observe` and `--shard`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::ran::{Ran, finish};
use crate::{Repo, has, outcomes};

/// The shop with 60 more tests, of which `test_hidden` uses the levy in a way that nothing static can see.
pub fn large_shop() -> Repo {
    let tests = |name: &str| {
        String::from_iter((0..20).map(|number| format!("def test_{name}_{number}():\n    assert {number} >= 0\n")))
    };
    Repo::shop(&format!(
        "\n--- tests/test_moon.py\n{}\n--- tests/test_star.py\n{}\n--- tests/test_sun.py\n{}\
         def test_hidden():\n    assert eval(bytes.fromhex('{}'))(3) == 6",
        tests("moon"),
        tests("star"),
        tests("sun"),
        String::from_iter("__import__('shop.tax').tax.levy".bytes().map(|byte| format!("{byte:02x}"))),
    ))
}

impl Repo {
    pub fn run(&self, command: &str, words: &str) -> Ran {
        finish(self.rtp(command).args(words.split_whitespace()))
    }
}

fn ids(events: &[Value]) -> Vec<&str> {
    outcomes(events).into_iter().map(|(id, _)| id).collect()
}

#[test]
fn a_confidence_level_runs_what_rank_lists_and_says_what_it_left_out_and_saved() {
    let repo = large_shop();
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let listed = repo.run("rank", "--confidence 90% --format ids").expect(0, "a confidence of 0.9 leaves out");
    let events = repo.events("--confidence 0.9");
    let summary = events.last().unwrap();
    assert_eq!(BTreeSet::from_iter(ids(&events)), BTreeSet::from_iter(listed.stdout.lines()));
    assert_eq!(
        (ids(&events)[0], &summary["ending"], &summary["exit_code"]),
        ("tests/test_tax.py::test_levy", &json!("confidence"), &json!(0))
    );
    assert!(ids(&events).len() < 40 && summary["not_run"] == 64 - ids(&events).len(), "{summary}");
    assert_eq!((&summary["subset"]["tests"], &summary["subset"]["seconds_saved"]), (&json!(64), &Value::Null));

    repo.test("--record").expect(0, "");
    has(&repo.test("--confidence 0.9").expect(0, "").stdout, &["no test is affected"]);
    std::fs::remove_dir_all(repo.root.join(".rtp/passes")).unwrap();
    let ran = repo.test("--confidence 0.9 --junit ../report.xml").expect(0, "");
    has(&ran.stdout, &["a confidence of 0.9 leaves out", "of 64 tests, which saves about", "--confidence left out"]);
    has(&repo.read("../report.xml"), &["tests=\"64\"", "rtp left this test out"]);

    repo.save("uv.lock", "version = 1\n");
    has(
        &repo.test("--confidence 0.9").expect(0, "").stdout,
        &["since uv.lock changes the installed packages", "done 64 passed"],
    );
    for bad in ["0", "95", "1.5", "nan", "-0.5", "much"] {
        repo.test(&format!("--confidence={bad}")).expect(2, "such as 0.95 or 95%");
    }
}

#[test]
fn an_observed_run_names_its_miss_and_the_test_that_failed_last_is_then_needed() {
    let repo = large_shop();
    repo.edit("shop/tax.py", "amount * 2", "amount + 2");
    let ran = repo.test("--observe --confidence 0.5").expect(1, "");
    has(
        &ran.stdout,
        &["would have left out", "PASSED IN ERROR", "test_sun.py::test_hidden", "done 63 passed, 1 failed"],
    );
    has(&repo.test("--observe --confidence 0.5").expect(1, "").stdout, &["missed no failure"]);
    has(&repo.test("--confidence 0.5").expect(1, "").stdout, &["FAILED tests/test_sun.py::test_hidden"]);
    repo.edit("shop/tax.py", "amount + 2", "amount + 3");
    repo.test("--observe --confidence 0.5").expect(1, "");

    let report: Value = serde_json::from_str(&repo.run("runs", "report --format json").stdout).unwrap();
    let observed = &report["observed"][0];
    assert_eq!([&observed["changes"], &observed["failing"], &observed["caught"]], [2, 2, 1]);
    assert_eq!(observed["missed"], json!(["tests/test_sun.py::test_hidden"]));
    repo.test("--observe --top 3").expect(2, "cannot be used with");
}

const CASES: &str = "
--- tests/test_cases.py
import os, pytest, uuid

@pytest.mark.parametrize('case', range(3), ids=lambda _: uuid.uuid4().hex)
def test_random(case):
    from log import log
    log(case)

@pytest.mark.parametrize('word', {'one', 'two', 'three', 'four'})
def test_set(word): pass

@pytest.mark.dependency()
def test_first(): pass

@pytest.mark.dependency(depends=['test_first'])
def test_second(): pass

def test_crash(): os._exit(1)";

#[test]
fn shards_run_every_test_once_whatever_each_machine_has_recorded() {
    let repo = Repo::shop(CASES);
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let run_shards = || {
        let mut all = Vec::new();
        for number in 1..=3 {
            // The first machine has no records, and each later one has those of all runs so far.
            let events = repo.events(&format!("--shard {number}/3 --record -- -p pytest_dependency -o pythonpath=."));
            assert_eq!(
                (&events.last().unwrap()["not_run"], &events.last().unwrap()["skipped"]),
                (&json!(0), &json!(0))
            );
            assert!(ids(&events).iter().skip(1).all(|id| !id.ends_with("test_levy")), "{:?}", ids(&events));
            all.extend(ids(&events).into_iter().map(str::to_owned));
        }
        let mut random_cases = repo.take_log();
        random_cases.sort();
        assert_eq!((all.len(), BTreeSet::from_iter(&all).len(), random_cases.concat().as_str()), (13, 13, "012"));
    };
    run_shards();
    has(
        &repo.test("--shard 3/3 -- -k total").expect(0, "").stdout,
        &["fallback the project has no .rtp-durations.json", "shard 3/3 has 0 of 1 tests"],
    );
    has(&repo.test("--shard 3/3 -- -k no_such_test").expect(2, "").stdout, &["no test ran"]);
    repo.run("runs", "durations").expect(0, "wrote");
    run_shards();

    for bad in ["0/3", "4/3", "1/0", "2", "a/b", "1/100000"] {
        repo.test(&format!("--shard {bad}")).expect(2, "is not a shard");
    }
    let dealt = repo.run("rank", "--shard 1/3 --format ids").expect(0, "shard 1/3 has").stdout;
    repo.save(".rtp-durations.json", &format!("\u{feff}{}", repo.read(".rtp-durations.json").replace('\n', "\r\n")));
    assert_eq!(repo.run("rank", "--shard 1/3 --format ids").stdout, dealt);
    repo.save(".rtp-durations.json", "<<<<<<< HEAD\n");
    repo.test("--shard 1/3").expect(2, "`rtp runs durations` writes it anew");
}

#[test]
fn a_shard_that_collects_again_after_a_crash_does_not_take_the_random_ids_of_another() {
    let repo = Repo::shop(CASES);
    // The random cases take so long that they are the whole of the first shard.
    let durations = json!({ "version": 1, "tests": {
        "tests/test_cases.py::test_random": 90_000_000, "tests/test_cases.py::test_crash": 1, "tests/test_cases.py::test_set": 1,
    }});
    repo.save(".rtp-durations.json", &durations.to_string());
    let events = repo.events("--shard 2/2 --scorer file-order -- -p pytest_dependency -o pythonpath=.");
    assert!(!ids(&events).last().unwrap().ends_with("test_crash"), "{:?}", ids(&events));
    assert_eq!((ids(&events).len(), &events.last().unwrap()["not_run"], repo.take_log().len()), (10, &json!(0), 0));
}

#[test]
fn a_shard_is_not_held_to_the_coverage_floor() {
    let repo = Repo::shop("");
    let ran = repo.test("--shard 1/3 --junit ../report.xml -- -p pytest_cov --cov shop --cov-fail-under 100");
    has(&ran.expect(0, "").stdout, &["only a part of the suite ran", "shard 1/3 has 1 of 3 tests"]);
    assert!(repo.root.join(".coverage").exists());
    has(&repo.read("../report.xml"), &["tests=\"1\""]);
}
