//! `rtp mutate` with the real plugins: it does nothing that plain pytest would not, and keeps the order that they need.

use std::process::Command;

use crate::records::record;
use crate::{Repo, common, finish};

const LEVY: &str = "\n--- shop/tax.py\ndef levy(amount):\n    return amount + amount";
const EDITED_LEVY: &str = "\n--- shop/tax.py\ndef levy(amount):\n    return amount * 2";
const MUTATE: [&str; 3] = ["mutate", "--operators", "basic"];
const BOTH_KILLED: &str = "2 mutants: 2 killed, 0 survived, 0 timed out, 0 crashed\n";

/// The real databases lie outside the project, where working in a copy does not protect them.
const DJANGO: &str = "
--- pytest.ini
[pytest]
DJANGO_SETTINGS_MODULE = settings
--- settings.py
SECRET_KEY = 'test'
INSTALLED_APPS = ['shop']
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
DATABASES = {
    name: {'ENGINE': 'django.db.backends.sqlite3', 'NAME': rf'OUTSIDE/{name}.sqlite3'} for name in ('default', 'archive')
}
--- shop/__init__.py
--- shop/models.py
from django.db import models
class Parcel(models.Model): pass
--- conftest.py
import pytest
@pytest.fixture(scope='session')
def django_db_setup(django_db_setup, django_db_blocker):
    from shop.models import Parcel
    with django_db_blocker.unblock():
        Parcel.objects.create()
--- test_levy.py
import pytest
from shop.models import Parcel
from shop.tax import levy
@pytest.mark.django_db(transaction=True, databases=['default', 'archive'])
def test_levy():
    Parcel.objects.using('archive').all().delete()
    assert levy(3) == 6
--- test_orders.py
import time, shop.tax
from shop.models import Parcel
def test_first_parcel(db):
    assert Parcel.objects.count() == 1 + shop.tax.levy(0)
def test_slow(): time.sleep(3)";

#[test]
fn django_keeps_its_real_rows_and_its_order() {
    let repo = Repo::new(LEVY);
    let archive = |code: &str| {
        let code = format!("import sqlite3; db = sqlite3.connect('archive.sqlite3'); {code}");
        finish(Command::new(common::python()).args(["-c", &code]).current_dir(repo.outside.path())).expect(0, "").stdout
    };
    archive("db.executescript('create table shop_parcel (id integer); insert into shop_parcel values (1), (2), (3)')");
    repo.commit(&DJANGO.replace("OUTSIDE", repo.outside.path().to_str().unwrap()));
    let check = |more: &[&str], first_round: &str| {
        repo.write(EDITED_LEVY);
        let ran = repo.rtp(&[&MUTATE, more, &["--base", "HEAD", "--slack", "60"]].concat()).expect(0, first_round);
        assert_eq!(ran.stdout, BOTH_KILLED);
        assert!(!ran.stderr.contains("left out"), "{}", ran.stderr);
        assert_eq!(archive("print(*db.execute('select count(*) from shop_parcel'))").trim(), "(3,)");
        // `test_levy` ranks first, but it empties the database in which the other test expects a parcel.
        assert_eq!(tests_completed(&repo), [2, 2]);
        repo.write(LEVY);
    };
    check(&["-j2"], "the whole suite");
    check(&["--no-fork"], "the whole suite");
    record(&repo);
    check(&[], "2 tests that the records point to");
}

#[test]
fn a_test_runs_with_the_tests_that_it_depends_on_and_no_others() {
    let repo = Repo::new(&format!(
        "{LEVY}
--- test_tax.py
import pytest
from shop.tax import levy
def test_unrelated(): pass
@pytest.mark.dependency()
def test_login(): pass
@pytest.mark.dependency(depends=['test_login'])
def test_levy(): assert levy(3) == 6"
    ));
    repo.write(EDITED_LEVY);
    assert_eq!(repo.rtp(&MUTATE).expect(0, "repeating 2 tests").stdout, BOTH_KILLED);
    assert_eq!(tests_completed(&repo), [2, 2]);
}

#[test]
fn pytest_randomly_may_be_required_and_given_a_seed() {
    let repo = Repo::new(&format!(
        "{LEVY}
--- pytest.ini
[pytest]
required_plugins = pytest-randomly
addopts = --randomly-seed=7
--- test_tax.py
from shop.tax import levy
def test_levy(pytestconfig): assert levy(3) == 6 and pytestconfig.option.randomly_seed == 7"
    ));
    repo.write(EDITED_LEVY);
    assert_eq!(repo.rtp(&MUTATE).expect(0, "").stdout, BOTH_KILLED);
}

/// For each mutant in the report, how many tests ran with it.
fn tests_completed(repo: &Repo) -> Vec<u64> {
    let report = std::fs::read(repo.beside("state/mutation-report.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let mutants = report["files"]["shop/tax.py"]["mutants"].as_array().unwrap();
    mutants.iter().map(|mutant| mutant["testsCompleted"].as_u64().unwrap()).collect()
}
