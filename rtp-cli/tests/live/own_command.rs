//! `rtp test` against plain pytest: the verdict, the tests, the files and the output are those of the project's command.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::differential::{compare, compare_with};
use crate::{Repo, common, has, outcomes, ran};

/// In a named command, pytest finds the hook as it finds any installed plugin.
const PLUGINS: &str = "PYTEST_DISABLE_PLUGIN_AUTOLOAD= PYTEST_ADDOPTS=-pno:randomly";

/// Logs each test that runs.
const WITNESS: &str = "
--- conftest.py
from log import log
def pytest_runtest_call(item): log(item.nodeid)";

/// `test_lookup` is the best test, and needs the one before it.
const NEEDS_EARLIER: &str = "
--- tests/test_registry.py
from shop.tax import levy
KNOWN = {}
def test_register(): KNOWN['csv'] = 2
def test_levy_lookup(): assert levy(KNOWN['csv']) == levy(2)";

/// The same, where the earlier test is in another file.
const NEEDS_OTHER_FILE: &str = "
--- shop/registry.py
KNOWN = {}
--- tests/test_a.py
from shop.registry import KNOWN
def test_register(): KNOWN['csv'] = 2
--- tests/test_levy_rates.py
from shop.registry import KNOWN
from shop.tax import levy
def test_levy_lookup(): assert levy(KNOWN['csv']) == levy(2)";

/// The last test is among the best, and fails only in its own place.
const LEAK_CHECK: &str = "
--- shop/pool.py
OPEN = []
--- tests/test_job.py
from shop.pool import OPEN
def test_work(): OPEN.append(1)
--- tests/test_zz_levy_leaks.py
from shop.pool import OPEN
from shop.tax import levy
def test_levy_leaks_nothing(): assert levy(len(OPEN)) == levy(0)";

/// The shop with a harmless edit, and with enough tests for a lead in a run that has no limit.
fn edited_shop(more: &str) -> Repo {
    let file =
        |n| format!("\n--- tests/test_filler_{n}.py\ndef test_a(): pass\ndef test_b(): pass\ndef test_c(): pass");
    let repo = Repo::shop(&format!("{WITNESS}{}{more}", String::from_iter((0..12).map(file))));
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    repo
}

fn pytest() -> String {
    format!("{} -m pytest", common::python())
}

#[test]
fn a_failure_in_the_lead_that_passes_in_its_place_is_withdrawn_and_remembered() {
    let repo = edited_shop(NEEDS_OTHER_FILE);
    let events = repo.events("");
    let about_it = events.iter().filter(|event| event["id"] == "tests/test_levy_rates.py::test_levy_lookup");
    assert_eq!(Vec::from_iter(about_it.map(|event| &event["event"])), ["failure", "withdrawn", "test"]);
    assert!(events.iter().any(|it| it["text"].as_str().is_some_and(|text| text.contains("depends on the order"))));
    assert_eq!([&events.last().unwrap()["failed"], &events.last().unwrap()["exit_code"]], [0, 0]);

    // Now it keeps its place, also where a limit orders the tests.
    repo.edit("shop/tax.py", "2 * amount", "amount + amount");
    assert!(!repo.test("-x").expect(0, "").stdout.contains("FAILED"));
    repo.test("--shard 1/1").expect(0, "");
}

#[test]
fn a_failure_in_the_lead_ends_a_run_only_if_it_fails_behind_its_neighbours() {
    has(&edited_shop(NEEDS_EARLIER).test("-x").expect(0, "depends on the order").stdout, &["done 41 passed in"]);
}

#[test]
fn a_lead_has_the_set_up_of_every_conftest() {
    let more = "
--- tests/database/conftest.py
import os
os.environ['DB'] = 'scratch.db'
--- tests/test_levy_stored.py
import os
from shop.tax import levy
def test_levy_stored(): open(os.environ.get('DB', 'dev.db'), 'w').write(str(levy(1)))";
    assert!(compare(|| edited_shop(more), "", &pytest(), &["-x"]).passes);
}

#[test]
fn the_verdict_is_the_exit_code() {
    for (more, passes) in [
        (LEAK_CHECK, false),
        ("\n--- tests/conftest.py\nimport atexit, os\natexit.register(os._exit, 7)", false),
        ("\n--- tests/conftest.py\ndef pytest_sessionfinish(session): session.exitstatus = 1", false),
        ("\n--- tests/test_broken.py\nimport no_such_module", false),
        ("\n--- tests/test_stop.py\nimport pytest\ndef test_stop(): pytest.exit('enough', returncode=0)", true),
    ] {
        // After such a stop the plain command has not run the lead's tests.
        let make = || if more.contains("test_broken") || passes { Repo::shop(more) } else { edited_shop(more) };
        assert_eq!(compare(make, "", &pytest(), &[]).passes, passes, "{more}");
    }
}

#[test]
fn seeded_wrappers_filters_hooks_and_orders_give_what_the_plain_command_gives() {
    let set_up =
        "\n--- tests/conftest.py\nimport os\ndef pytest_sessionstart(): open(os.environ.get('DB', 'dev.db'), 'w')";
    let mut random = fastrand::Rng::with_seed(21);
    let mut verdicts = Vec::new();
    for _ in 0..10 {
        let more = [
            random.choice(["", NEEDS_EARLIER, NEEDS_OTHER_FILE, LEAK_CHECK]).unwrap(),
            random.choice(["", set_up]).unwrap(),
        ];
        let filter = random.choice(["", "-k 'not filler_3'", "--deselect tests/test_tax.py", "--junitxml=report.xml"]);
        let bare = format!("{} -p xdist.plugin {}", pytest(), filter.unwrap());
        let line = match random.u8(..5) {
            0 => format!("DB=scratch.db {bare}"),
            1 => format!("echo built >> built.txt && {bare} && echo after >> built.txt"),
            2 => format!("{bare} && exit 3"),
            3 => format!("PYTHONPATH=. {bare} || true"),
            _ => format!("{bare} tests/test_cart.py && {bare}"),
        };
        // Plugins are loaded by their entry points here, and so is the hook.
        let others = ["cov", "randomly", "django", "nbval", "syrupy", "xdist"].map(|name| format!("-p no:{name}"));
        let variables = [("PYTEST_DISABLE_PLUGIN_AUTOLOAD", ""), ("PYTEST_ADDOPTS", &*others.join(" "))];
        let run = compare_with(|| edited_shop(&more.concat()), "", &line, &["--command", &line], &variables);
        assert_eq!(outcomes(&run.events).is_empty(), line.starts_with("PYTHONPATH"), "{line}");
        verdicts.push(run.passes);
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}

#[test]
fn a_named_command_has_a_lead_with_its_own_variables_and_is_started_once() {
    let repo = edited_shop("\n--- tests/conftest.py\nimport os\nassert os.environ['DB'] == 'scratch'");
    repo.edit("shop/tax.py", "2 * amount", "3 * amount");
    let line = format!("echo begun >> ../steps; DB=scratch {PLUGINS} {} && echo after >> ../steps", pytest());
    repo.save("rtp.toml", &format!("command = '{line}'"));
    has(&repo.test("-x").expect(1, "running `echo begun").stdout, &["FAILED tests/test_tax.py::test_levy"]);
    assert_eq!(repo.take_log(), ["tests/test_tax.py::test_levy"]);
    assert_eq!(fs::read_to_string(repo.beside("steps")).unwrap(), "begun\n");
}

#[test]
fn without_a_limit_a_script_that_clears_up_first_has_no_lead() {
    let more = "\n--- tests/test_levy_out.py\nimport os\nfrom shop.tax import levy\ndef test_levy_out(): os.mkdir(f'out{levy(0)}')";
    let line = format!("rm -rf out0 && {PLUGINS} {}", pytest());
    assert!(compare(|| edited_shop(more), "", &line, &["--command", &line]).passes);
}

#[test]
fn limits_hold_across_a_script_that_starts_pytest_twice() {
    let repo = Repo::shop("");
    let line = format!("{PLUGINS} {0} tests/test_cart.py && {PLUGINS} {0} tests/test_tax.py", pytest());
    repo.save("rtp.toml", &format!("command = '{line}'"));
    let shards = Vec::from_iter((1..=3).map(|number| repo.events(&format!("--shard {number}/3"))));
    assert!(shards.iter().all(|events| events.last().unwrap()["exit_code"] == 0));
    assert_eq!(outcomes(&shards.concat()).len(), 3);
    assert_eq!(outcomes(&repo.events("tests/test_tax.py")), [("tests/test_tax.py::test_levy", "passed")]);
    repo.test("tests shop").expect(0, "reported no test in shop");

    repo.commit();
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    has(&repo.test("--top 1").expect(0, "").stdout, &["done 1 passed in", "left out about 2 tests"]);
}

#[test]
fn a_test_that_is_named_by_its_id_leaves_no_file_running() {
    assert!(!Repo::shop("").test("tests/test_tax.py::test_levy").expect(0, "").stderr.contains("never reported"));
}

#[test]
fn a_command_in_which_no_hook_wakes_up_gives_the_verdict() {
    let repo = Repo::new("\n--- check.sh\necho checking; exit $1");
    let run = |code| ran::finish(repo.rtp("test").args(["--strict", "--command", "sh check.sh", "--", code]));
    has(&run("0").expect(0, "could not steer `sh check.sh 0`").stdout, &["checking\n", "done the command passed"]);
    has(&run("7").expect(1, "").stdout, &["failed: sh check.sh 7: it failed (exit status: 7)"]);
}

#[test]
fn excluded_folders_are_neither_ranked_nor_run() {
    let repo = Repo::shop(
        "\n--- rtp.toml\nexclude = ['./e2e/']\n--- e2e/test_live.py\nimport no_such_module\ndef test_live(): assert False",
    );
    let events = repo.events("--strict");
    assert_eq!((outcomes(&events).len(), &events.last().unwrap()["not_run"]), (3, &0.into()));
    assert!(!ran::finish(&mut repo.rtp("rank")).stdout.contains("test_live"));
}

#[test]
fn what_the_user_asks_of_pytest_reaches_them() {
    let repo = edited_shop(
        "
--- tests/conftest.py
def pytest_terminal_summary(terminalreporter): terminalreporter.write_line('MY SUMMARY')
--- tests/test_levy_noise.py
import warnings
from shop.tax import levy
def test_levy_warns(): warnings.warn('going', DeprecationWarning)
def test_levy_debugged():
    answer = levy(21)
    breakpoint()
def test_colours(subtests):
    with subtests.test(i=1): assert False, '\\x1b[31mred\\x1b[0m'",
    );
    let mut rtp = repo.rtp("test");
    rtp.args(["--max-failures", "5", "--", "--durations=1"]);
    let mut rtp = rtp.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    rtp.stdin.take().unwrap().write_all(b"p answer * 100\nc\n").unwrap();
    let screen = String::from_utf8(rtp.wait_with_output().unwrap().stdout).unwrap();
    has(&screen, &["MY SUMMARY", "DeprecationWarning: going", "slowest 1 durations", "(Pdb) 4200", "(i=1)"]);
    has(&screen, &["failed: tests/test_levy_noise.py::test_colours: AssertionError: red\n", "41 passed, 1 failed"]);
    assert!(!screen.contains('\x1b') && !screen.contains("u{1b}"));
}

#[test]
fn a_test_that_starts_pytest_finds_no_hook() {
    let repo = Repo::shop(
        "
--- inner/check_inner.py
def test_inner(): assert False
--- tests/test_nested.py
import os, subprocess, sys
def test_nested():
    assert 'RTP_HOOK' not in os.environ and 'rtp' not in os.environ.get('PYTHONPATH', '')
    assert subprocess.call([sys.executable, '-m', 'pytest', 'inner/check_inner.py']) == 1",
    );
    has(&repo.test("").expect(0, "").stdout, &["done 4 passed in"]);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_test_leaves_running_ends_and_what_the_script_started_before_does_not() {
    let repo = Repo::shop(
        "
--- tests/test_daemon.py
import subprocess
from log import log
def test_daemon(): log(subprocess.Popen(['sleep', '60'], start_new_session=True).pid)",
    );
    let line = format!("sleep 20 > /dev/null & echo $! >> ../log; {PLUGINS} {}", pytest());
    ran::finish(repo.rtp("test").args(["--command", &line])).expect(0, "");
    let pids = repo.take_log();
    crate::wait_for(|| !crate::is_alive(&pids[1]));
    assert!(crate::is_alive(&pids[0]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_of_the_events_is_an_error() {
    let full = fs::File::create("/dev/full").unwrap();
    ran::finish(Repo::shop("").rtp("test").args(["--format", "json"]).stdout(full)).expect(3, "cannot write");
}
