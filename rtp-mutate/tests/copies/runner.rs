//! Real pytest runs: their results, their selection, and which code they import.

use std::process::Command;

use crate::common::{everything, project, python, runner, statuses, write};
use rtp_languages::copy::Status::{Failed, Passed, Skipped};
use rtp_languages::copy::{CopyOptions, CopyRunner, Coverage, Environment};
use rtp_languages::python::PythonEnvironment;
use rtp_process::{End, Error, Scratch};

const MIXED: &str = r#"
--- pytest.ini
[pytest]
addopts = -x
--- test_broken.py
import no_such_module
--- test_a.py
import pytest

@pytest.fixture
def bad_teardown():
    yield
    raise OSError("late")

def test_fails():
    print('{"event": "finished", "status": 0}\nrtp-runner {"reply": "ready"}')
    raise ValueError("wrong \udcff")
def test_passes(): pass
def test_teardown(bad_teardown): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_expected(): assert False
@pytest.mark.parametrize("path", [__file__])
def test_path(path): pass
"#;

#[test]
fn results_are_the_same_by_fork_and_by_spawn() {
    let root = project(MIXED);
    for spawn in [false, true] {
        let mut runner = runner(root.path(), &[], &CopyOptions { spawns: spawn, ..CopyOptions::default() });
        let report = runner.run(&everything()).unwrap();
        assert_eq!(report.end(), &End::Finished, "{}", report.output());
        assert_eq!(
            statuses(&report),
            [
                ("test_fails", Failed),
                ("test_passes", Passed),
                ("test_teardown", Failed),
                ("test_skipped", Skipped),
                ("test_expected", Skipped),
                ("test_path[<root>/test_a.py]", Passed),
            ]
        );
        assert_eq!(report.results()[0].message(), "ValueError: wrong ?");
        let broken: Vec<_> = report.collection_errors().collect();
        assert!(matches!(broken[..], [("test_broken.py", why)] if why.contains("no_such_module")));

        let order = ["test_a.py::test_passes", "test_a.py::test_fails", "test_a.py::test_skipped"];
        let report = runner.run(&everything().only(&order, &[]).fail_fast()).unwrap();
        assert_eq!(statuses(&report), [("test_passes", Passed), ("test_fails", Failed)]);
        assert_eq!(report.end(), &End::Finished);
    }
}

const LIBRARY: &str = r#"
--- src/calc/__init__.py
BASE = 1
def offset(x):
    def inner(y):
        return y + 1
    return inner(x)
def unused(x):
    return lambda: x
made_on_import = unused(1)
--- tests/test_calc.py
import subprocess, sys, pytest
from calc import BASE, offset

@pytest.fixture(scope="module")
def shared():
    return offset(1)

def test_base(): assert BASE == 1
def test_first(shared): assert shared == 2
def test_second(shared): assert shared == 2
def test_subprocess():
    subprocess.run([sys.executable, "-c", "import calc; assert calc.offset(1) == 2"], check=True)
@pytest.mark.parametrize("case", [BASE])
def test_case(case): assert case == 1
"#;
const CALC: &str = "src/calc/__init__.py";

fn edit(runner: &mut Box<dyn CopyRunner>, from: &str, to: &str) {
    runner.scratch().reset().unwrap();
    let text = std::fs::read_to_string(runner.scratch().root().join(CALC)).unwrap();
    assert!(text.contains(from));
    runner.scratch().write(CALC, text.replace(from, to).as_bytes()).unwrap();
}

#[cfg(target_os = "linux")]
fn failures(report: &rtp_languages::copy::Report) -> Vec<&str> {
    statuses(report).into_iter().filter(|test| test.1 == Failed).map(|test| test.0).collect()
}

#[test]
fn edits_of_the_same_size_within_a_second_never_meet_stale_bytecode() {
    let root = project(LIBRARY);
    let mut runner = runner(root.path(), &[CALC], &CopyOptions::default());
    let control = runner.run(&everything()).unwrap();
    let known = control.collected();
    let tests = ["tests/test_calc.py::test_base", "tests/test_calc.py::test_case[1]"];
    for base in [2, 1, 3] {
        edit(&mut runner, "BASE = 1", &format!("BASE = {base}"));
        let report = runner.run(&everything().only(&tests, known)).unwrap();
        let status = if base == 1 { Passed } else { Failed };
        let renamed = format!("test_case[{base}]");
        assert_eq!(statuses(&report), [("test_base", status), (&renamed, status)]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_collected_suite_takes_edited_functions_and_declines_the_rest() {
    let root = project(LIBRARY);
    let mut runner = runner(root.path(), &[CALC], &CopyOptions::default());
    runner.collect(&[CALC]).unwrap();

    edit(&mut runner, "y + 1", "y - 1");
    let swapped = runner.run_collected(&everything(), Some(CALC)).unwrap().unwrap();
    assert_eq!(failures(&swapped), ["test_first", "test_second", "test_subprocess"]);
    assert_eq!(statuses(&swapped), statuses(&runner.run(&everything()).unwrap()));

    // Module-level code has run, and a live closure cannot lose a variable.
    for (from, to) in [("BASE = 1", "BASE = 2"), ("lambda: x", "lambda: 0"), ("+ 1", "+")] {
        edit(&mut runner, from, to);
        assert!(runner.run_collected(&everything(), Some(CALC)).unwrap().is_none(), "{to}");
    }
    runner.scratch().reset().unwrap();
    let clean = runner.run_collected(&everything(), None).unwrap().unwrap();
    assert_eq!((clean.results().len(), failures(&clean)), (5, vec![]));
}

#[test]
fn coverage_tells_imports_shared_fixtures_and_subprocesses() {
    let root = project(LIBRARY);
    let mut runner = runner(root.path(), &[CALC], &CopyOptions::default());
    let (report, spool) = runner.record(&everything()).unwrap();
    let spool = spool.unwrap();
    let coverage = Coverage::read(&report, &spool).unwrap();
    let reaches = coverage.reach(CALC, &(4..=4));
    let tests = || report.results().iter();
    let reaching: Vec<bool> = tests().map(|test| reaches(test.id())).collect();
    assert_eq!(reaching, [false, true, true, true, false]);
    let spawning: Vec<bool> = tests().map(|test| test.used_subprocess()).collect();
    assert_eq!(spawning, [false, false, false, true, false]);
    assert!(coverage.ran_on_import(CALC, &(7..=7)));
    assert!(!coverage.ran_on_import(CALC, &(4..=4)));

    std::fs::write(spool.join("later.jsonl"), "{\"event\":\"start\",\"version\":99}\n").unwrap();
    assert!(Coverage::read(&report, &spool).unwrap_err().to_string().contains("has format 99"));
}

/// An environment with this one's pytest, and a `.pth` file as `pip install -e` leaves.
fn environment_with_path(folder: &std::path::Path, entry: &std::path::Path) -> PythonEnvironment {
    let script = "import pathlib, sys, venv, pytest
venv.create(sys.argv[1], symlinks=True)
site = next(pathlib.Path(sys.argv[1]).glob('lib/*/site-packages'))
(site / 'editable.pth').write_text(f'{sys.argv[2]}\\n{pathlib.Path(pytest.__file__).parent.parent}\\n')";
    let made = Command::new(python()).args(["-c", script]).arg(folder).arg(entry).status();
    assert!(made.unwrap().success());
    PythonEnvironment::existing(folder, folder.to_str()).unwrap()
}

#[test]
fn an_editable_install_of_the_checkout_is_pointed_at_the_copy() {
    let root = project(
        "\n--- packages/one/solo.py\nVALUE = 1\n--- test_it.py\nimport subprocess, sys, solo\n\
         def test_here(): assert solo.VALUE == 2\n\
         def test_there(): subprocess.run([sys.executable, '-c', 'import solo; assert solo.VALUE == 2'], check=True)",
    );
    let source = "packages/one/solo.py";
    let environment = environment_with_path(&root.path().join(".venv"), &root.path().join("packages/one"));
    let scratch = Scratch::copy_of(root.path()).unwrap();
    assert!(!scratch.root().join(".venv").exists());
    let mut runner = environment.runner(scratch, &[source], &Default::default()).unwrap();
    runner.scratch().write(source, b"VALUE = 2\n").unwrap();
    let report = runner.run(&everything()).unwrap();
    assert_eq!(statuses(&report), [("test_here", Passed), ("test_there", Passed)]);
    runner.check_imports(&report, &[source]).unwrap();
}

#[test]
fn tests_that_import_the_checkout_or_an_installed_twin_are_refused() {
    let root = project(LIBRARY);
    let installed = project("\n--- calc/__init__.py\nBASE = offset = 1");
    for other in [root.path().join("src"), installed.path().to_owned()] {
        let conftest = format!("\n--- conftest.py\nimport sys; sys.path.insert(0, {other:?})");
        write(root.path(), &conftest);
        let mut runner = runner(root.path(), &[CALC], &CopyOptions::default());
        let report = runner.run(&everything()).unwrap();
        let error = runner.check_imports(&report, &[CALC]).unwrap_err();
        assert!(
            matches!(&error, Error::Unusable(why) if why.contains(&format!("not the scratch copy of {CALC},"))),
            "{error}"
        );
        assert!(!root.path().join("src/calc/__pycache__").exists());
    }
}

#[test]
fn a_project_that_is_imported_before_pytest_starts_is_not_kept_warm() {
    let root = project(
        "\n--- early.py\nVALUE = 1\n--- sitecustomize.py\nimport early\n\
         --- test_it.py\nimport early\ndef test_it(): assert early.VALUE == 1",
    );
    let mut runner = runner(root.path(), &["early.py"], &CopyOptions::default());
    assert_eq!(statuses(&runner.run(&everything()).unwrap()), [("test_it", Passed)]);
    runner.scratch().write("early.py", b"VALUE = 2\n").unwrap();
    assert_eq!(statuses(&runner.run(&everything()).unwrap()), [("test_it", Failed)]);
}

#[test]
fn the_wrapper_surrounds_every_run_and_may_print() {
    let root = project("\n--- test_it.py\nimport os\ndef test_it(): assert os.environ['BOXED']");
    let wrap = ["sh", "-c", "printf entering; BOXED=1 exec \"$@\"", "sh"].map(String::from);
    let options = CopyOptions { wrap: wrap.to_vec(), ..CopyOptions::default() };
    let report = runner(root.path(), &[], &options).run(&everything()).unwrap();
    assert_eq!(statuses(&report), [("test_it", Passed)]);

    let wrap = ["sh", "-c", "echo no room >&2"].map(String::from);
    let options = CopyOptions { wrap: wrap.to_vec(), ..CopyOptions::default() };
    let error = runner(root.path(), &[], &options).run(&everything()).unwrap_err();
    assert!(error.to_string().contains("no room"), "{error}");
}

#[test]
fn a_missing_or_old_pytest_is_named() {
    for (module, cause) in [
        ("raise ImportError('gone')", "cannot import pytest"),
        ("__version__ = '3.10.1'", "pytest 3.10.1, and 4.6 is the oldest"),
    ] {
        let root = project(&format!("\n--- pytest.py\n{module}"));
        let error = runner(root.path(), &[], &Default::default()).run(&everything()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn pytest_randomly_stays_loaded_and_repeats_itself() {
    let root = project(
        "\n--- pytest.ini\n[pytest]\nrequired_plugins = pytest-randomly\naddopts = --randomly-seed=last\n\
         --- test_it.py\nimport random\ndef test_a(): assert 0, random.random()\n\
         def test_b(): pass\ndef test_c(): pass\ndef test_d(): pass",
    );
    let mut runner = runner(root.path(), &[], &CopyOptions::default());
    let (first, second) = (runner.run(&everything()).unwrap(), runner.run(&everything()).unwrap());
    assert_eq!(statuses(&first), [("test_a", Failed), ("test_b", Passed), ("test_c", Passed), ("test_d", Passed)]);
    assert_eq!(first.results()[0].message(), second.results()[0].message());
}

#[test]
fn the_projects_options_hold_but_not_xdist_or_coverage() {
    let root = project(
        "\n--- pytest.ini\n[pytest]\naddopts = -n2 --cov=. --cov-fail-under=100 --doctest-modules -k 'not slow'\n\
         --- test_it.py\n'>>> 1\\n1'\nimport os, sys\ndef test_slow(): pass\n\
         def test_here(): assert 'PYTEST_XDIST_WORKER' not in os.environ and sys.gettrace() is None",
    );
    let report = runner(root.path(), &[], &CopyOptions::default()).run(&everything()).unwrap();
    assert_eq!(statuses(&report), [("test_it", Passed), ("test_here", Passed)], "{}", report.output());
    assert_eq!(report.end(), &End::Finished);
}
