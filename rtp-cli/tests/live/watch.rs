//! What `rtp watch` takes for a save, what it shows, and how it ends.

use std::fs;

#[cfg(unix)]
use crate::is_alive;
use crate::{Repo, has};

/// Hangs while the rate is 9, with a daemon of its own, and leaves word of its teardown.
#[cfg(unix)]
const HANGING: &str = "
--- tests/test_levy_hangs.py
import os, pathlib, subprocess, sys, time, pytest
from shop.tax import levy
OUTSIDE = pathlib.Path(os.environ['OUTSIDE'])

@pytest.fixture(scope='session')
def service():
    yield
    (OUTSIDE / 'torn down').touch()

def test_levy_rate(service):
    if levy(1) == 9:
        (OUTSIDE / 'torn down').unlink()
        daemon = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], start_new_session=True)
        (OUTSIDE / 'draft pids').write_text(f'{os.getpid()} {os.getppid()} {daemon.pid}')
        (OUTSIDE / 'draft pids').rename(OUTSIDE / 'pids')
        time.sleep(600)";

#[cfg(unix)]
fn hanging_processes(repo: &Repo) -> Vec<String> {
    crate::wait_for(|| repo.beside("pids").exists());
    let pids: Vec<_> = fs::read_to_string(repo.beside("pids")).unwrap().split(' ').map(str::to_owned).collect();
    assert!(!cfg!(target_os = "linux") || pids.iter().all(|pid| is_alive(pid)));
    pids
}

#[test]
fn the_best_test_runs_first_and_its_traceback_is_shown() {
    let repo = Repo::shop(
        "\n--- conftest.py\nimport os\ndef pytest_runtest_setup(item):\n    print(item.name, file=open(os.environ['OUTSIDE'] + '/order', 'a'))",
    );
    let watch = repo.watch(&[]);
    watch.ends("done 3 passed in");
    fs::remove_file(repo.beside("order")).unwrap();
    repo.edit("shop/tax.py", "amount * 2", "print('\\x1b[2J') or amount * 3");
    let screen = watch.ends("done 2 passed, 1 failed in");
    has(
        &screen,
        &[
            "saved shop/tax.py\n",
            "FAILED tests/test_tax.py::test_levy",
            "File \"tests/test_tax.py\", line 4",
            "assert 6 == 4",
        ],
    );
    assert!(screen.contains("Captured stdout call") && !screen.contains("[2J"), "{screen}");
    assert_eq!(screen.matches("File \"").count(), 1, "{screen}");
    assert!(fs::read_to_string(repo.beside("order")).unwrap().starts_with("test_levy\n"));
}

#[test]
fn every_way_to_save_is_seen() {
    let repo = Repo::shop("");
    let watch = repo.watch(&[]);
    watch.ends("done 3 passed");
    let (tax, text) =
        (repo.root.join("shop/tax.py"), |rate| format!("def levy(amount):\n    return amount * {rate}\n"));
    let shows = |product: &str| while !watch.until(&["done", "stopped"]).contains(&format!("assert {product} == 4")) {};

    fs::write(&tax, text(3)).unwrap();
    shows("6");
    // Vim: the old file becomes a backup, and a new one is written.
    fs::rename(&tax, repo.root.join("shop/tax.py~")).unwrap();
    fs::write(&tax, text(4)).unwrap();
    fs::remove_file(repo.root.join("shop/tax.py~")).unwrap();
    shows("8");
    fs::write(repo.root.join("shop/tax.py.tmp"), format!("\u{feff}{}", text(5).replace('\n', "\r\n"))).unwrap();
    fs::rename(repo.root.join("shop/tax.py.tmp"), &tax).unwrap();
    shows("10");
    // A burst, of versions that have one size and share their second.
    for rate in 11..=40 {
        fs::write(&tax, text(rate)).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(rate % 20));
    }
    shows("80");
}

#[test]
fn a_branch_switch_brings_new_folders_and_takes_files_away() {
    let repo = Repo::shop("");
    repo.git("checkout -qb other");
    crate::common::write(&repo.root, "\n--- tests/deep/er/test_new.py\ndef test_new():\n    assert 'new' == 'old'");
    repo.git("rm -q tests/test_cart.py");
    repo.commit();
    repo.git("checkout -q main");
    let watch = repo.watch(&[]);
    watch.ends("done 3 passed in");
    repo.git("checkout -q other");
    watch.until(&["done 1 passed, 1 failed in"]);
    repo.edit("tests/deep/er/test_new.py", "'old'", "'new'");
    watch.until(&["done 2 passed in"]);
    repo.git("checkout -qf main");
    watch.until(&["done 3 passed in"]);
}

#[test]
#[cfg(unix)]
fn a_save_cancels_the_run_and_ctrl_c_leaves_nothing() {
    let repo = Repo::shop(HANGING);
    let mut watch = crate::start_in_foreground(&mut repo.rtp("watch"));
    watch.ends("done 4 passed");

    repo.edit("shop/tax.py", "* 2", "* 9");
    let pids = hanging_processes(&repo);
    fs::remove_file(repo.beside("pids")).unwrap();
    repo.edit("shop/tax.py", "* 9", "* 2");
    has(&watch.ends("done 4 passed"), &["\ncancelled ", " not run yet; next: tests/test_"]);
    assert!(!is_alive(&pids[0]) && !is_alive(&pids[2]));

    repo.edit("shop/tax.py", "* 2", "* 9");
    let pids = hanging_processes(&repo);
    crate::press_ctrl_c(&watch);
    assert!(!watch.process.wait().unwrap().success());
    assert!(repo.beside("tmp").read_dir().unwrap().next().is_none());
    assert!(!pids.iter().any(|pid| is_alive(pid)));
    assert!(repo.beside("torn down").exists());
}

#[test]
fn a_changed_configuration_counts_at_once() {
    let repo = Repo::shop("");
    let watch = repo.watch(&[]);
    watch.ends("done 3 passed in");
    repo.save("pytest.ini", "[pytest]\naddopts = -k 'not empty'\n");
    watch.ends("done 2 passed in");
    repo.save("pytest.ini", "[pytest]\naddopts = --nonsense\n");
    has(&watch.ends("stopped 0 passed, 3 not run yet"), &["unrecognized arguments: --nonsense"]);
    repo.save("pytest.ini", "[pytest]\ntestpaths = tests/test_tax.py\n");
    watch.ends("done 1 passed in");
    repo.save("rtp.toml", "scorer = 'nonsense'\n");
    has(&watch.ends("done 1 passed in"), &["nonsense", "the earlier settings stay in use"]);
}

#[test]
fn an_installed_package_starts_a_run() {
    let repo = Repo::shop("\n--- tests/test_needs.py\nimport needed\ndef test_needs(): pass");
    // The project's own environment, which borrows pytest.
    let make = "import pathlib, pytest, venv; venv.create('.venv'); \
        packages, = pathlib.Path('.venv').glob('**/site-packages'); \
        (packages / 'pytest.pth').write_text(str(pathlib.Path(pytest.__file__).parents[1])); print(packages)";
    let mut python = std::process::Command::new(crate::common::python());
    let printed = python.args(["-c", make]).current_dir(&repo.root).output().unwrap().stdout;
    let packages = repo.root.join(String::from_utf8(printed).unwrap().trim());

    let watch = repo.watch(&[]);
    has(&watch.ends("stopped"), &["No module named 'needed'"]);
    fs::write(packages.join("needed.py"), "").unwrap();
    fs::create_dir(packages.join("needed-1.0.dist-info")).unwrap();
    watch.ends("done 4 passed in");
}

#[test]
fn pytest_decides_what_is_a_test() {
    let repo = Repo::shop(
        "
--- conftest.py
collect_ignore = ['tests/test_cart.py']
--- tests/test_made.py
import pytest
globals()['test_made'] = lambda: None

@pytest.mark.parametrize('number', [1, 2, pytest.param(3, marks=pytest.mark.skip)])
def test_cases(number): pass

def test_unwanted(): assert False",
    );
    repo.watch(&["--", "-k", "not unwanted"]).ends("done 4 passed, 1 skipped in");
}

#[test]
fn fixtures_keep_their_scopes_across_files() {
    let test =
        "\ndef test_a(shared, local): assert shared == [1] and local == [1]\ndef test_b(shared): assert shared == [1]";
    let repo = Repo::shop(&format!(
        "
--- tests/inner/conftest.py
import pytest
shared_count, local_count = [], []

@pytest.fixture(scope='session')
def shared():
    shared_count.append(1)
    yield shared_count
    raise RuntimeError('left a mess')

@pytest.fixture(scope='module')
def local():
    local_count.append(1)
    yield local_count
    local_count.pop()
--- tests/inner/test_one.py{test}
--- tests/inner/test_two.py{test}"
    ));
    // As for plain pytest, the last test's teardown is the one that fails.
    has(&repo.watch(&[]).ends("done 6 passed, 1 failed in"), &["FAILED tests/", "left a mess"]);
}

#[test]
fn broken_code_is_shown_and_watching_goes_on() {
    let repo = Repo::shop("");
    let watch = repo.watch(&[]);
    watch.ends("done 3 passed");
    repo.edit("tests/test_cart.py", "test_empty():", "test_empty(:");
    has(&watch.ends("stopped"), &["FAILED tests/test_cart.py", "SyntaxError", "1 error during collection"]);
    repo.edit("tests/test_cart.py", "test_empty(:", "test_empty():");
    has(&watch.ends("done 3 passed in"), &["fixed tests/test_cart.py\n"]);
    repo.edit("shop/tax.py", "amount * 2", "__import__('os')._exit(7)");
    has(&watch.ends("done 2 passed, 1 failed"), &["FAILED tests/test_tax.py::test_levy", "(exit status: 7)"]);
    repo.edit("shop/tax.py", "def levy", "1 / 0\ndef levy");
    let screen = watch.ends("stopped 0 passed, 1 failed");
    has(&screen, &["FAILED tests/conftest.py", "ZeroDivisionError", "could not import the project"]);
    assert_eq!(screen.matches("File \"").count(), 2, "{screen}");
    repo.git("checkout -q shop/tax.py");
    has(&watch.until(&["done 3 passed in"]), &["fixed tests/test_tax.py::test_levy\n"]);
}

#[test]
fn limits_apply_to_every_run_and_runs_are_recorded() {
    let repo = Repo::shop("\n--- rates.csv\n1");
    let watch = repo.watch(&["--top", "1"]);
    has(&watch.ends("done 1 passed in"), &["--top left out"]);
    assert!(repo.root.join(".rtp/runs.sqlite").exists());
    repo.edit("shop/tax.py", "* 2", "* 3");
    has(&watch.ends("done 0 passed, 1 failed in"), &["FAILED tests/test_tax.py::test_levy", "--top left out"]);
    repo.edit("shop/tax.py", "* 3", "+ 2");
    has(&watch.ends("done 1 passed in"), &["fixed tests/test_tax.py::test_levy"]);
    repo.save("rates.csv", "2\n");
    has(&watch.ends("done 1 passed in"), &["unrelated to any test", "rates.csv\n"]);
}

#[test]
fn with_affected_a_save_runs_only_the_tests_that_it_can_have_changed() {
    let repo = Repo::shop("");
    let watch = repo.watch(&["--affected"]);
    watch.ends("done 3 passed in");
    repo.edit("shop/tax.py", "amount * 2", "amount * 3");
    has(&watch.ends("done 0 passed, 1 failed in"), &["FAILED tests/test_tax.py::test_levy", "2 results carried over"]);
    repo.edit("shop/tax.py", "amount * 3", "2 * amount");
    has(&watch.ends("done 1 passed in"), &["fixed tests/test_tax.py::test_levy"]);
    repo.edit("shop/tax.py", "2 * amount", "amount * 2");
    has(&watch.ends("done no test is affected"), &["3 results carried over"]);
}

#[test]
fn tests_that_pytest_deselects_are_not_counted_as_waiting() {
    let repo = Repo::shop("\n--- tests/test_slow.py\ndef test_slow_one(): pass\ndef test_slow_two(): pass");
    let watch = repo.watch(&["-x", "--", "-k", "not slow"]);
    watch.ends("done 3 passed in");
    repo.edit("shop/tax.py", "* 2", "* 3");
    has(&watch.ends("done 0 passed, 1 failed"), &["left out about 2 tests"]);
}

#[test]
fn a_session_fixture_that_was_never_timed_does_not_delay_the_best_test() {
    let repo = Repo::shop(
        "
--- conftest.py
import pytest
from log import log
@pytest.fixture(scope='session', autouse=True)
def settings(): pass
def pytest_collection_finish(session): log(*(item.name for item in session.items))",
    );
    repo.edit("shop/tax.py", "* 2", "* 3");
    repo.watch(&[]).ends("done 2 passed, 1 failed");
    assert_eq!(repo.take_log()[0], "test_levy");
}

#[test]
fn the_case_that_the_change_names_runs_first() {
    let repo = Repo::shop(
        "
--- shop/rules.py
def apple(): return 1
def quince(): return 1
--- tests/test_rules.py
import pytest, shop.rules
from log import log

@pytest.mark.parametrize('rule', [f'pear{n:02}' for n in range(100)] + ['quince'])
def test_rules(rule):
    log(rule)
    assert getattr(shop.rules, rule, shop.rules.apple)() == 1",
    );
    let watch = repo.watch(&["-x"]);
    watch.ends("done 104 passed");
    repo.take_log();
    repo.edit("shop/rules.py", "quince(): return 1", "quince(): return 2");
    has(&watch.ends("done"), &["FAILED tests/test_rules.py::test_rules[quince]"]);
    assert_eq!(repo.take_log()[0], "quince");
}

#[test]
fn files_that_tests_write_start_no_run() {
    let repo = Repo::shop(
        "
--- tracked.txt
--- tests/test_litter.py
import os, subprocess, sys, time

def test_litter():
    for name in ('tracked.txt', 'generated.py', 'ignored.log'):
        with open(name, 'w') as file:
            file.write(f'# {time.time()}')
    subprocess.run([sys.executable, '-c', 'open(\"child.txt\", \"w\").write(\"x\")'], check=True)
    time.sleep(0.5)",
    );
    let watch = repo.watch(&[]);
    let first = watch.ends("done 4 passed");
    repo.edit("shop/tax.py", "* 2", "* 3");
    let screen = first + &watch.ends("done 3 passed, 1 failed");
    assert_eq!(Vec::from_iter(screen.lines().filter(|line| line.starts_with("saved"))), ["saved shop/tax.py"]);
    has(&screen, &["child.txt seems to be written by the tests"]);
}

#[test]
fn a_namesake_in_a_temporary_folder_hides_no_save() {
    let repo = Repo::shop(
        "
--- rate.py
RATE = 1
--- tests/test_rate.py
import pathlib, tempfile, time
import rate

def test_rate():
    assert rate.RATE == 1
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, 'rate.py').touch()
    pathlib.Path('../cleaned').touch()
    while '1' in pathlib.Path('rate.py').read_text():
        time.sleep(0.05)",
    );
    let watch = repo.watch(&[]);
    crate::wait_for(|| repo.beside("cleaned").exists());
    repo.edit("rate.py", "1", "2");
    watch.ends("done 3 passed, 1 failed");
}

#[test]
fn bad_options_end_it_and_no_git_does_not() {
    let repo = Repo::shop("");
    let refused = repo.rtp("watch").args(["--base", "nowhere"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
    has(&String::from_utf8_lossy(&refused.stderr), &["unknown revision `nowhere`"]);

    fs::rename(repo.root.join(".git"), repo.beside("git")).unwrap();
    let watch = repo.watch(&[]);
    has(&watch.ends("done 3 passed"), &["only the latest edits count"]);
    repo.edit("shop/tax.py", "* 2", "* 3");
    watch.ends("done 2 passed, 1 failed");
}
