//! With the real plugins: no run of ours does what plain pytest would not, and no plugin takes a batch for the suite.

use std::fs;

use serde_json::json;

use crate::lsp::Editor;
use crate::{Repo, has, outcomes};

/// The best test for an edit to `levy` needs only the default database. A later one empties a table in the other.
const DJANGO: &str = "
--- pytest.ini
[pytest]
addopts = -p pytest_django.plugin
DJANGO_SETTINGS_MODULE = settings
--- .gitignore
__pycache__/
*.sqlite3*
--- settings.py
SECRET_KEY = 'test'
INSTALLED_APPS = ['shop']
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
DATABASES = {
    name: {'ENGINE': 'django.db.backends.sqlite3', 'NAME': f'{name}.sqlite3', 'TEST': {'NAME': f'test_{name}.sqlite3'}}
    for name in ('default', 'archive')
}
--- shop/models.py
from django.db import models
class Parcel(models.Model): pass
--- tests/test_tax.py
from shop.models import Parcel
from shop.tax import levy

def test_levy(db):
    assert levy(2) == 4 + Parcel.objects.count()
--- tests/test_parcels.py
from django.test import TestCase, TransactionTestCase
from log import log
from shop.models import Parcel

class TestFlushing(TransactionTestCase):
    databases = {'default', 'archive'}
    def test_parcel(self):
        log('flushing')
        Parcel.objects.using('archive').all().delete()

class TestRollingBack(TestCase):
    databases = {'archive'}
    def test_nothing(self):
        log('rolling back')
        assert not Parcel.objects.using('archive').exists()";

const FILL: &str = "import sqlite3; db = sqlite3.connect('archive.sqlite3'); \
    db.executescript('create table shop_parcel (id integer primary key); insert into shop_parcel values (1), (2), (3)')";
const COUNT: &str =
    "import sqlite3; print(*sqlite3.connect('archive.sqlite3').execute('select count(*) from shop_parcel'))";

fn django_shop() -> Repo {
    let repo = Repo::shop(DJANGO);
    repo.python(&["-c", FILL]).expect(0, "");
    repo
}

#[track_caller]
fn assert_rows_remain(repo: &Repo) {
    assert_eq!(repo.python(&["-c", COUNT]).stdout.trim(), "(3,)");
}

#[test]
fn django_keeps_its_real_database_under_rtp_test() {
    let repo = django_shop();
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    // With `-x`, a lead has test databases of its own.
    for words in ["-x", "", "-j 2 -- -p xdist.plugin"] {
        let _ = fs::remove_dir_all(repo.root.join(".rtp"));
        has(&repo.test(words).expect(0, "").stdout, &["done 5 passed in"]);
        assert_rows_remain(&repo);
        let order = repo.take_log();
        assert!(words.contains("-j") || order.ends_with(&["rolling back".into(), "flushing".into()]), "{order:?}");
    }
}

#[test]
fn django_keeps_its_real_database_under_watch_mode() {
    let repo = django_shop();
    let watch = repo.watch(&[]);
    watch.ends("done 5 passed in");
    let mut texts = ["amount * 2", "2 * amount"];
    // The interpreter that has imported the project is ready after one save or a few.
    crate::wait_for(|| {
        repo.take_log();
        repo.edit("shop/tax.py", texts[0], texts[1]);
        texts.reverse();
        let screen = watch.ends("done 5 passed in");
        assert_rows_remain(&repo);
        assert!(repo.take_log().chunks(2).all(|session| session == ["rolling back", "flushing"]));
        std::thread::sleep(std::time::Duration::from_secs(1));
        !screen.contains("importing anew")
    });
}

#[test]
fn django_keeps_its_real_database_under_the_language_server() {
    let repo = django_shop();
    let mut editor = Editor::start(&repo);
    for _ in 0..2 {
        let tests = ["tests/test_tax.py::test_levy", "tests/test_parcels.py"];
        editor.ask("workspace/executeCommand", json!({ "command": "rtp.runTests", "arguments": tests }));
        assert_eq!(editor.counts(), "rtp: 3 passed, 0 failed, 0 skipped; 2 not asked for");
        assert_rows_remain(&repo);
        assert_eq!(repo.take_log(), ["rolling back", "flushing"]);
    }
}

const SNAPSHOTS: &str = "
--- pytest.ini
[pytest]
addopts = -p syrupy
--- tests/test_tax.py
import os, pytest, time
from shop.tax import levy

@pytest.mark.parametrize('amount', range(70))
def test_levy(amount, snapshot):
    assert levy(amount) == snapshot
    if os.path.exists('../trouble') and amount == 1:
        exec(open('../trouble').read())

def test_title(snapshot): assert 'tax' == snapshot
--- tests/test_labels.py
def test_label(snapshot): assert 'label' == snapshot";

fn snapshots(repo: &Repo) -> [String; 2] {
    ["tax", "labels"].map(|name| repo.read(&format!("tests/__snapshots__/test_{name}.ambr")))
}

fn shop_with_snapshots() -> (Repo, [String; 2]) {
    let repo = Repo::shop(SNAPSHOTS);
    repo.python(&["-m", "pytest", "--snapshot-update"]).expect(0, "");
    repo.commit();
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let written = snapshots(&repo);
    (repo, written)
}

#[test]
fn no_limit_of_rtp_test_loses_a_snapshot_or_takes_one_for_unused() {
    let (repo, written) = shop_with_snapshots();
    for (limit, trouble, code) in [
        ("", "", 0),
        ("--top 3", "", 0),
        ("--budget 1ms", "", 0),
        ("--budget 4s", "time.sleep(4)", 0),
        ("-x", "1 / 0", 1),
        ("--timeout 3s", "time.sleep(600)", 1),
    ] {
        fs::write(repo.beside("trouble"), trouble).unwrap();
        for arguments in ["", "--snapshot-update"] {
            let _ = fs::remove_dir_all(repo.root.join(".rtp"));
            let ran = repo.test(&format!("{limit} -- {arguments}")).expect(code, "");
            assert!(!ran.stdout.contains("FAILED python"), "{limit}: {}", ran.stdout);
            assert_eq!(snapshots(&repo), written, "{limit} {arguments}");
        }
    }
}

#[test]
fn a_lead_with_some_cases_of_a_test_does_not_take_the_others_snapshots_for_unused() {
    let (repo, written) = shop_with_snapshots();
    has(&repo.test("-v -x").expect(0, "Lead(").stdout, &["done 74 passed in"]);
    assert_eq!(snapshots(&repo), written);
    repo.test("--top 3").expect(0, "obsolete snapshots were not");
}

#[test]
fn a_whole_run_still_prunes_a_snapshot_that_is_obsolete() {
    let (repo, _) = shop_with_snapshots();
    repo.edit("tests/test_tax.py", "def test_title", "def former_title");
    has(&repo.test("-x -- --snapshot-update").expect(0, "").stdout, &["1 unused snapshot deleted"]);
    assert!(!snapshots(&repo)[0].contains("test_title"));
}

#[test]
fn watch_mode_and_the_language_server_lose_no_snapshot() {
    let (repo, written) = shop_with_snapshots();
    for limit in [["--top", "2"], ["--budget", "1ms"]] {
        has(&repo.watch(&[limit[0], limit[1], "--", "--snapshot-update"]).ends("done"), &["left out"]);
        assert_eq!(snapshots(&repo), written);
    }

    // A save cuts the run short.
    fs::write(repo.beside("trouble"), "os.unlink('../trouble'); time.sleep(600)").unwrap();
    let watch = repo.watch(&["--top", "73", "--", "--snapshot-update"]);
    crate::wait_for(|| !repo.beside("trouble").exists());
    fs::write(repo.beside("trouble"), "os.unlink('../trouble'); time.sleep(600)").unwrap();
    repo.edit("shop/tax.py", "2 * amount", "amount + amount");
    watch.until(&["cancelled"]);
    crate::wait_for(|| !repo.beside("trouble").exists());
    assert_eq!(snapshots(&repo), written);
    drop(watch);

    repo.save("pytest.ini", "[pytest]\naddopts = -p syrupy --snapshot-update\n");
    let mut editor = Editor::start(&repo);
    editor.ask(
        "workspace/executeCommand",
        json!({ "command": "rtp.runTests", "arguments": ["tests/test_tax.py::test_title"] }),
    );
    assert_eq!(editor.counts(), "rtp: 1 passed, 0 failed, 0 skipped; 4 not asked for");
    assert_eq!(snapshots(&repo), written);
}

const REPORTS: &str = "
--- pytest.ini
[pytest]
addopts = -p pytest_cov --cov --cov-branch --cov-report=json:../coverage.json --cov-report=term --cov-fail-under=80
    --junitxml=../junit.xml
--- .gitignore
__pycache__/
.coverage*
--- tests/test_more.py
import pytest
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.parametrize('text', ['<&\"', 'é'])
def test_marked_up(text, record_property): record_property('text', text)
--- tests/test_skipped_whole.py
import pytest
pytest.importorskip('no_such_module')
def test_levy_never(): levy(1)";

/// Prints the coverage totals, and each JUnit case with its children.
const READ_REPORTS: &str = "import json, xml.etree.ElementTree as xml
print(json.load(open('../coverage.json'))['totals'])
suite, = xml.parse('../junit.xml').getroot()
print([suite.get(name) for name in ('name', 'tests', 'failures', 'errors', 'skipped')])
print(*sorted((case.get('classname'), case.get('name'), [each.tag for each in case.iter()]) for case in suite), sep='\\n')";

#[test]
fn a_full_run_leaves_the_coverage_total_and_junit_cases_of_plain_pytest() {
    let repo = Repo::shop(REPORTS);
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let take_reports = || {
        let reports = repo.python(&["-c", READ_REPORTS]).expect(0, "").stdout;
        ["coverage.json", "junit.xml"].iter().for_each(|name| fs::remove_file(repo.beside(name)).unwrap());
        reports
    };
    repo.python(&["-m", "pytest"]).expect(0, "");
    let plain = take_reports();
    for words in ["-x", "-x --no-fork", "--record"] {
        let _ = fs::remove_dir_all(repo.root.join(".rtp"));
        let ran = repo.test(words).expect(0, "");
        has(&ran.stdout, &["Required test coverage of 80% reached", "done 5 passed, 1 skipped in"]);
        assert_eq!(take_reports(), plain, "{words}");
    }

    let ran = repo.test("-- --cov-fail-under=100").expect(1, "");
    has(&ran.stdout, &["although no test did", "Required test coverage of 100% not reached"]);
    take_reports();
    has(&repo.test("--top 1").expect(0, "").stdout, &["the coverage floor of 80% was not checked"]);
    has(&fs::read_to_string(repo.beside("junit.xml")).unwrap(), &["rtp left this test out"]);
}

#[test]
fn a_crash_loses_no_junit_case() {
    let repo =
        Repo::shop("\n--- tests/test_crash.py\nimport os\ndef test_before(): pass\ndef test_crash(): os._exit(1)");
    repo.test("--base HEAD --junit ../ours.xml -- --junitxml ../junit.xml").expect(1, "");
    has(&fs::read_to_string(repo.beside("ours.xml")).unwrap(), &[r#"errors="1" failures="0" skipped="0" tests="5""#]);
    // Plain pytest leaves none either, and one with only the later tests would look green.
    assert!(!repo.beside("junit.xml").exists());
}

#[test]
fn marks_that_order_tests_hold_across_files() {
    let repo = Repo::shop(
        "
--- pytest.ini
[pytest]
addopts = -p pytest_dependency -p pytest_order.plugin
--- tests/test_account.py
import pytest
@pytest.mark.dependency(name='login')
def test_login(): pass
@pytest.mark.order('first')
def test_migrate(): pass
--- tests/test_tax.py
import pytest
from shop.tax import levy
@pytest.mark.dependency(depends=['login'], scope='session')
def test_levy(): assert levy(2) == 4",
    );
    repo.edit("shop/tax.py", "amount * 2", "2 * amount");
    let events = repo.events("--top 2");
    let expected = ["tests/test_account.py::test_login", "tests/test_tax.py::test_levy"];
    assert_eq!(outcomes(&events), expected.map(|id| (id, "passed")));
    assert_eq!(outcomes(&repo.events("-x"))[0], ("tests/test_account.py::test_migrate", "passed"));
}

#[test]
fn pytest_randomly_stays_loaded() {
    let repo = Repo::shop("\n--- pytest.ini\n[pytest]\naddopts = -p pytest_randomly --randomly-seed=7");
    repo.edit("shop/tax.py", "* 2", "* 3");
    assert_eq!(outcomes(&repo.events("-x"))[0], ("tests/test_tax.py::test_levy", "failed"));
    repo.watch(&[]).ends("done 2 passed, 1 failed in");
}
