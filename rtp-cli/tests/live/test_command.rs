//! `rtp test`: what it runs, in what order, what it shows, and how it ends.

use std::fs;

use serde_json::json;

use crate::{Repo, has, outcomes, ran};

/// Logs each file as it is imported and each session as it starts.
const WITNESSES: &str = "
--- conftest.py
from log import log
def pytest_collection_finish(session): log('session', *sorted({item.path.name for item in session.items}))
--- tests/test_zebra.py
from log import log
log('imported zebra')
def test_zebra(): pass";

fn broken_shop(more: &str) -> Repo {
    let repo = Repo::shop(more);
    repo.edit("shop/tax.py", "* 2", "* 3");
    repo
}

#[test]
fn the_failure_is_shown_before_the_other_files_are_imported() {
    let repo = broken_shop(WITNESSES);
    let ran = repo.test("-x").expect(1, "the working tree against HEAD: 1 chunk in 1 file");
    has(
        &ran.stdout,
        &["FAILED tests/test_tax.py::test_levy (", "why this test: ", "uses levy", ">       assert levy(2) == 4"],
    );
    has(&ran.stdout, &["E       assert 6 == 4", "done 0 passed, 1 failed in", "on failures left out about 3 tests"]);
    assert_eq!(repo.take_log(), ["session test_tax.py"]);

    has(&repo.test("").expect(1, "").stdout, &["done 3 passed, 1 failed in"]);
    assert_eq!(repo.take_log(), ["imported zebra", "session test_cart.py test_tax.py test_zebra.py"]);
}

#[test]
fn json_has_one_event_a_line_and_the_summary_last() {
    let events = broken_shop("").events("--max-failures 1");
    let kinds = Vec::from_iter(events.iter().map(|event| event["event"].as_str().unwrap()));
    assert_eq!(kinds, ["start", "failure", "test", "summary"]);
    assert_eq!(events[0]["files"], json!(["shop/tax.py"]));
    assert_eq!(events[1]["frames"], json!([{ "path": "tests/test_tax.py", "line": 4 }]));
    has(events[1]["message"].as_str().unwrap(), &["assert 6 == 4"]);
    let summary = &events[3];
    assert_eq!(
        (&summary["ending"], &summary["failed"], &summary["not_run"]),
        (&json!("max-failures"), &json!(1), &json!(2))
    );
    assert_eq!(summary["not_run_ids"].as_array().unwrap().len(), 2);
}

#[test]
fn after_a_lead_by_fork_or_by_spawn_it_runs_what_pytest_would_in_its_order() {
    let repo = Repo::shop(
        "
--- pytest.ini
[pytest]
addopts = -k 'not unwanted' --doctest-modules --ignore-glob=*conftest.py
--- conftest.py
import pytest
from log import log
collect_ignore = ['tests/test_levy_ignored.py']

class Line(pytest.Item):
    def runtest(self): pass

class Checks(pytest.File):
    def collect(self): return [Line.from_parent(self, name=name) for name in self.path.read_text().split()]

def pytest_collect_file(file_path, parent):
    return Checks.from_parent(parent, path=file_path) if file_path.suffix == '.checks' else None

def pytest_runtest_logreport(report):
    if report.when == 'call' or report.skipped:
        log(report.nodeid, report.outcome)
--- shop.checks
one two
--- tests/test_levy_ignored.py
raise SystemExit('it must never be imported')
def test_levy_ignored(): levy(1)
--- tests/test_made.py
'''
>>> 1
1
'''
import pytest
from shop.tax import levy
globals()['test_made'] = lambda: None

@pytest.mark.parametrize('amount', ['a::b', '[', pytest.param(3, marks=pytest.mark.skip), *range(100)])
def test_levy_cases(amount): levy(amount)

def test_levy_unwanted(): assert False",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    repo.python(&["-m", "pytest"]).expect(0, "");
    let plain = repo.take_log();
    assert_eq!(plain.len(), 110);
    for words in ["-x", "-x --no-fork"] {
        let _ = fs::remove_dir_all(repo.root.join(".rtp"));
        has(&repo.test(words).expect(0, "").stdout, &["done 109 passed, 1 skipped in"]);
        let log = repo.take_log();
        assert!(log.len() > plain.len() && log.ends_with(&plain), "{words}: {log:?}");
    }
}

#[test]
fn paths_and_the_current_folder_keep_their_meaning() {
    let repo = broken_shop("\n--- conftest.py\n--- tests/inner/test_inner.py\ndef test_inner(): pass");
    assert_eq!(
        outcomes(&repo.events("-- tests/test_cart.py::test_total")),
        [("tests/test_cart.py::test_total", "passed")]
    );
    assert_eq!(outcomes(&repo.events("tests/test_cart.py::test_total tests/inner")).len(), 2);
    repo.test("tests/nowhere").expect(2, "tests/nowhere is no file or folder of the project");
    let inside = ran::finish(repo.rtp("test").current_dir(repo.root.join("tests/inner")));
    has(&inside.expect(0, "").stdout, &["done 1 passed in"]);
    has(&repo.test("--top 1 -- tests/inner").expect(0, "").stdout, &["done 1 passed in"]);
}

#[test]
fn settings_in_another_folder_leave_the_ids_relative_to_the_project() {
    let repo = broken_shop("\n--- ci/pytest.ini\n[pytest]");
    let events = repo.events("--top 1 -- -c ci/pytest.ini tests");
    assert_eq!(outcomes(&events), [("tests/test_tax.py::test_levy", "failed")]);
}

#[test]
fn cases_whose_ids_differ_in_every_session_are_counted_once_each() {
    let repo = Repo::shop(
        "
--- tests/test_levy_random.py
import pytest, uuid
from log import log
from shop.tax import levy

@pytest.mark.parametrize('n', range(100), ids=lambda n: uuid.uuid4().hex)
def test_levy_at_random(n): log(levy(n))",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    has(&repo.test("-x").expect(0, "").stdout, &["done 103 passed in"]);
    assert!(repo.take_log().ends_with(&Vec::from_iter((0..100).map(|n| (2 * n).to_string()))));
}

#[test]
fn crashes_and_hangs_are_named_and_the_rest_still_run() {
    let repo = Repo::shop(
        "
--- tests/test_dies_on_import.py
import os
os._exit(9)
--- tests/test_levy_trouble.py
import os, time, pytest
from log import log

@pytest.fixture
def service():
    yield
    log('torn down')

def test_before(): pass
def test_crash(): os.abort()
def test_hang(service): time.sleep(600)
def test_after(): pass",
    );
    for words in ["--base HEAD", "--max-failures 9"] {
        let _ = fs::remove_dir_all(repo.root.join(".rtp"));
        let events = repo.events(&format!("--timeout 5s {words}"));
        let trouble = Vec::from_iter(outcomes(&events).into_iter().filter(|(_, outcome)| *outcome != "passed"));
        let expected = [
            ("tests/test_levy_trouble.py::test_crash", "crashed"),
            ("tests/test_levy_trouble.py::test_hang", "timed-out"),
        ];
        assert!(trouble.len() == 2 && expected.iter().all(|test| trouble.contains(test)), "{words}: {trouble:?}");
        let details = |id: &str| events.iter().find(|event| event["id"] == id).unwrap()["details"].as_str().unwrap();
        has(details("tests/test_dies_on_import.py"), &["exit status: 9"]);
        has(details("tests/test_levy_trouble.py::test_hang"), &["time.sleep(600)", "within the time-out"]);
        let summary = events.last().unwrap();
        assert_eq!([&summary["passed"], &summary["failed"], &summary["not_run"], &summary["exit_code"]], [5, 3, 0, 1]);
        assert_eq!(repo.take_log().last().unwrap(), "torn down");
    }
}

#[test]
fn a_time_out_ends_a_hang_after_the_last_test() {
    let repo = Repo::shop("\n--- conftest.py\nimport time\ndef pytest_sessionfinish(): time.sleep(600)");
    has(&repo.test("--timeout 3s").expect(1, "").stdout, &["outside any test", "done 3 passed, 1 failed"]);
}

#[test]
fn two_saves_of_one_size_in_one_second_do_not_share_bytecode() {
    let repo = Repo::shop("");
    let set_time = |path: &std::path::Path, millis: u64| {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_700_000_000_000 + millis);
        fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    };
    set_time(&repo.root.join("shop/tax.py"), 100);
    repo.test("").expect(0, "");
    fs::read_dir(repo.root.join("shop/__pycache__")).unwrap().for_each(|cached| set_time(&cached.unwrap().path(), 500));
    repo.edit("shop/tax.py", "* 2", "* 3");
    set_time(&repo.root.join("shop/tax.py"), 900);
    repo.python(&["-m", "pytest"]).expect(0, "");
    has(&repo.test("").expect(1, "").stdout, &["FAILED tests/test_tax.py::test_levy"]);
}

#[test]
fn pytest_exit_stops_the_whole_run() {
    let repo = broken_shop(WITNESSES);
    repo.edit("tests/test_tax.py", "assert levy", "__import__('pytest').exit('wrong database')\n    assert levy");
    has(&repo.test("").expect(1, "").stdout, &["stopped in tests/test_tax.py::test_levy: wrong database"]);
    assert_eq!(repo.take_log().len(), 2);
}

#[test]
fn a_run_without_tests_is_no_success() {
    let repo = Repo::shop("");
    has(&repo.test("-- -k nothing").expect(2, "").stdout, &["no test ran"]);
    has(&repo.test("-x -- --collect-only").expect(0, "").stdout, &["<Function test_levy>"]);
    has(&repo.test("-- --nonsense").expect(2, "").stdout, &["unrecognized arguments: --nonsense"]);
    repo.test("--base nowhere").expect(2, "unknown revision `nowhere`");
    repo.test("--top 0").expect(2, "--top");
    repo.save("pytest.ini", "nonsense\n");
    has(&repo.test("").expect(2, "").stdout, &["pytest.ini:1"]);
}

#[test]
fn an_environment_without_pytest_is_named_and_left_alone() {
    let repo = Repo::shop("");
    repo.python(&["-m", "venv", "--without-pip", ".venv"]).expect(0, "");
    repo.test("").expect(3, "it cannot import pytest").expect(3, ".venv");
    repo.test("--python no-such-python").expect(3, "no-such-python");
    ran::finish(&mut repo.rtp("watch")).expect(3, "it cannot import pytest");
}

#[test]
fn the_projects_own_limits_and_ours_in_addopts() {
    let repo = broken_shop(
        "\n--- tests/test_levy_too.py\nfrom shop.tax import levy\ndef test_levy_too(): assert levy(1) == 2",
    );
    repo.save("pytest.ini", "[pytest]\naddopts = -x\n");
    has(&repo.test("--base HEAD").expect(1, "").stdout, &["1 failed in", "the limit on failures"]);

    repo.git("checkout -q shop/tax.py");
    repo.save("pytest.ini", "[pytest]\naddopts = -p pytest_rtp.plugin --rtp-top 1\n");
    let plugin = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../python");
    has(&ran::finish(repo.rtp("test").env("PYTHONPATH", &plugin)).expect(0, "").stdout, &["done 4 passed in"]);
    crate::Watch::start(repo.rtp("watch").env("PYTHONPATH", &plugin)).ends("done 4 passed in");
}

#[test]
fn a_limit_says_what_it_left_out_and_what_it_could_not_see() {
    let repo = Repo::shop(
        "\n--- rates.csv\n1\n--- shop/names.csv\n1\n--- tests/test_names.py\ndef test_names(): open('shop/names.csv').close()",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    repo.save("rates.csv", "2\n");
    repo.save("shop/names.csv", "2\n");
    let ran = repo.test("--top 1 --junit ../reports/run.xml").expect(0, "");
    has(&ran.stdout, &["may notice the change: rates.csv\n", "--top left out about 3 tests"]);
    let junit = fs::read_to_string(repo.beside("reports/run.xml")).unwrap();
    has(&junit, &[r#"skipped="3" tests="4""#, r#"classname="tests.test_cart" name="test_empty""#]);
    assert!(!repo.test("").expect(0, "").stdout.contains("rates.csv"));
}

#[test]
fn a_budget_says_when_it_has_no_records_and_uses_them_when_it_has() {
    let repo = Repo::shop(
        "\n--- tests/test_levy_slow.py\nimport time\nfrom shop.tax import levy\ndef test_levy_slow(): time.sleep(levy(0) + 0.01)",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let ran = repo.test("--budget 1m --strict").expect(3, "");
    has(&ran.stdout, &["has no recorded runs, so the budget was kept by the clock alone", "done 4 passed"]);
    assert!(!repo.test("--budget 1m --strict").expect(0, "").stdout.contains("fallback"));

    // At least one test runs, and none starts once the time is up.
    let events = repo.events("--budget 1ms");
    assert_eq!((outcomes(&events).len(), &events.last().unwrap()["ending"]), (1, &json!("budget")));
}

#[test]
fn a_costly_session_fixture_is_set_up_once() {
    let repo = Repo::shop(
        "
--- conftest.py
import pytest, time
from log import log

@pytest.fixture(scope='session', autouse=True)
def server():
    log('built')
    time.sleep(0.5)
--- tests/test_many.py
def test_0(): pass
def test_1(): pass
def test_2(): pass
def test_3(): pass
def test_4(): pass
def test_5(): pass
def test_6(): pass",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    // The suite is long enough for a lead, and the fixture takes longer than that may.
    repo.test("-v --base HEAD").expect(0, "Lead(");
    assert_eq!(repo.take_log(), ["built"]);
}

#[test]
fn recording_a_patch_output_and_exit_functions() {
    let repo = Repo::shop("\n--- conftest.py\nimport atexit\nfrom log import log\natexit.register(log, 'cleaned up')");
    repo.test("--record --base HEAD").expect(0, "nothing changed");
    assert_eq!(repo.take_log(), ["cleaned up"]);

    repo.edit("shop/cart.py", "sum(prices)", "print('summing') or sum(prices)");
    fs::write(repo.beside("change.patch"), crate::common::git(&repo.root, &["diff"]) + "\n").unwrap();
    repo.commit();
    let ran = repo.test("--diff ../change.patch --scorer coverage --top 2 -- -s").expect(0, "the patch: 1 chunk");
    assert_eq!(ran.stdout.matches("summing\n").count(), 2, "{}", ran.stdout);
    repo.test("-v").expect(0, "starting a batch");
}

#[test]
#[cfg(target_os = "linux")]
fn ctrl_c_and_kill_leave_no_process() {
    let repo = Repo::shop(
        "
--- tests/test_levy_hangs.py
import os, pytest, subprocess, time
from log import log

@pytest.fixture
def service():
    yield
    log('torn down')

def test_levy_hangs(service):
    daemon = subprocess.Popen(['sleep', '600'], start_new_session=True)
    log(os.getpid(), os.getppid(), daemon.pid)
    time.sleep(600)",
    );
    for (words, is_killed) in [(&[][..], false), (&["-x"], false), (&["-x"], true), (&[], true)] {
        let mut running = crate::start_in_foreground(repo.rtp("test").args(words));
        crate::wait_for(|| fs::read_to_string(repo.beside("log")).is_ok_and(|log| log.ends_with('\n')));
        let pids = repo.take_log().concat();
        if is_killed {
            running.process.kill().unwrap();
            crate::wait_for(|| !pids.split(' ').any(crate::is_alive));
        } else {
            crate::press_ctrl_c(&running);
            has(&running.until(&["cancelled"]), &["not run yet; next: "]);
            assert_eq!(running.process.wait().unwrap().code(), Some(130));
            assert!(!pids.split(' ').any(crate::is_alive));
            assert!(
                repo.beside("tmp").read_dir().unwrap().all(|entry| !entry
                    .unwrap()
                    .path()
                    .join("rtp-scratch.lock")
                    .exists())
            );
        }
        assert_eq!(repo.take_log(), ["torn down"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_test_starts_with_the_key_of_a_model_in_its_environment() {
    let repo = Repo::shop(
        "
--- tests/test_key.py
def test_key():
    started_with = open('/proc/self/environ', 'rb').read()
    assert b'OUTSIDE=' in started_with and b'RTP_API_KEY' not in started_with",
    );
    for words in ["", "-x", "-x --no-fork"] {
        let ran = ran::finish(repo.rtp("test").args(words.split_whitespace()).env("RTP_API_KEY", "made-up"));
        has(&ran.expect(0, "").stdout, &["done 4 passed"]);
    }
}
