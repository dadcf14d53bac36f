//! Finding tests without running Python.

use rtp_core::{Cancel, Definition};

use crate::{ids, snapshot, workspace};

fn names(definitions: &[Definition]) -> Vec<String> {
    definitions.iter().map(|definition| format!("{definition:?}")).collect()
}

#[test]
fn functions_classes_and_unittest_cases() {
    let project = snapshot(
        "
#- test_a.py
import pytest, unittest
from unittest import IsolatedAsyncioTestCase as Base
def test_twice(): assert False
async def test_async(): pass
def test_twice(): pass
def helper():
    def test_inner(): pass
@pytest.fixture
def test_fixture(): pass
test_data = [1]
test_alias = test_async
if True:
    def test_guarded(): pass
class TestOuter:
    def test_method(self): pass
    class TestInner:
        def test_deep(self): pass
class TestWithInit:
    def __init__(self): pass
    def test_never(self): pass
class TestOff:
    __test__ = False
    def test_never(self): pass
class Legacy(unittest.TestCase):
    def test_b(self): pass
    def test_a(self): pass
class Aliased(Base):
    async def test_c(self): pass
#- b_test.py
def test_suffix(): pass
#- other.py
def test_never(): pass",
    );
    let expected = [
        "b_test.py::test_suffix",
        "test_a.py::test_twice",
        "test_a.py::test_async",
        "test_a.py::test_alias",
        "test_a.py::test_guarded",
        "test_a.py::TestOuter::test_method",
        "test_a.py::TestOuter::TestInner::test_deep",
        "test_a.py::Legacy::test_a",
        "test_a.py::Legacy::test_b",
        "test_a.py::Aliased::test_c",
    ];
    assert_eq!(ids(&project), expected);
    assert_eq!(project.suite().find("test_a.py::test_twice").unwrap().source(), "def test_twice(): pass\n");
}

#[test]
fn tests_are_inherited_from_other_files() {
    let project = snapshot(
        "
#- tests/__init__.py
#- tests/contract.py
class Mixin:
    def test_shared(self): self.make()
    def test_replaced(self): pass
    def test_removed(self): pass
def test_imported(): pass
#- tests/test_store.py
from . import contract
from tests.contract import test_imported
class TestDisk(contract.Mixin):
    test_removed = None
    def make(self): pass
    def test_replaced(self): pass",
    );
    let expected = ["test_imported", "TestDisk::test_shared", "TestDisk::test_replaced"];
    assert_eq!(ids(&project), expected.map(|name| format!("tests/test_store.py::{name}")));
    let shared = project.suite().find("tests/test_store.py::TestDisk::test_shared").unwrap();
    assert_eq!((shared.path(), shared.lines()), ("tests/contract.py", 2..=2));
    assert_eq!(names(shared.helpers()), ["tests/test_store.py::TestDisk.make"]);
}

#[test]
fn settings_are_read_from_every_file_that_pytest_reads() {
    let ini = "testpaths =\n    # a comment\n    checks\npython_files = check_*.py\npython_classes: *Suite\npython_functions = it_ sh?uld_*\nnorecursedirs = old*";
    let toml = "testpaths = ['checks']\npython_files = ['check_*.py']\npython_classes = ['*Suite']\npython_functions = ['it_', 'sh?uld_*']\nnorecursedirs = ['old*']";
    let sources = "
#- checks/check_a.py
def it_works(): pass
def test_never(): pass
class CartSuite:
    def should_add(self): pass
#- checks/older/check_b.py
def it_never(): pass
#- check_outside.py
def it_never(): pass";
    for (name, section, settings) in [
        ("pytest.ini", "pytest", ini),
        (".pytest.ini", "pytest", ini),
        ("tox.ini", "pytest", ini),
        ("setup.cfg", "tool:pytest", ini),
        ("pyproject.toml", "tool.pytest.ini_options", toml),
        ("pyproject.toml", "tool.pytest", toml),
        ("pytest.toml", "pytest", toml),
        (".pytest.toml", "pytest", toml),
    ] {
        let project = snapshot(&format!("{sources}\n#- {name}\n[{section}]\n{settings}"));
        assert_eq!(
            ids(&project),
            ["checks/check_a.py::it_works", "checks/check_a.py::CartSuite::should_add"],
            "{name}"
        );
    }
}

#[test]
fn an_empty_pytest_ini_wins_and_missing_testpaths_mean_everywhere() {
    let test = "\n#- test_a.py\ndef test_a(): pass";
    assert_eq!(ids(&snapshot(&format!("{test}\n#- pytest.ini\n#- tox.ini\n[pytest]\npython_files = no.py"))).len(), 1);
    assert_eq!(ids(&snapshot(&format!("{test}\n#- tox.ini\n[pytest]\ntestpaths = gone"))).len(), 1);
}

const DOCUMENTED: &str = "
#- src/shop/__init__.py
#- src/shop/tax.py
class Tax:
    def gross(self):
        '''Adds tax.

        >>> Tax().gross()
        '''
    def plain(self):
        '''No example.'''
#- test_guide.txt
>>> 1 + 1
2";

#[test]
fn doctests_are_collected_when_pytest_would() {
    assert_eq!(ids(&snapshot(DOCUMENTED)), ["test_guide.txt::test_guide.txt"]);
    let project = snapshot(&format!(
        "{DOCUMENTED}\n#- pytest.ini\n[pytest]\naddopts = -q --doctest-modules --ignore test_guide.txt"
    ));
    assert_eq!(ids(&project), ["src/shop/tax.py::shop.tax.Tax.gross"]);
    assert_eq!(project.suite().tests().next().unwrap().lines(), 3..=6);
}

#[test]
fn ids_from_a_runner_are_collected_whatever_the_settings() {
    let mut workspace = workspace(&format!("{DOCUMENTED}\n#- odd.py\ndef test_a(): pass\ndef check_b(): pass"));
    let given = ["src/shop/tax.py::shop.tax.Tax.gross", "odd.py::test_a", "odd.py::check_b[1]", "gone.py::test_c"];
    workspace.expect_tests(given);
    let candidates = workspace.snapshot(&Cancel::new()).unwrap().candidates_for(given);
    let lines: Vec<_> = candidates.iter().map(|candidate| candidate.test().map(|test| *test.lines().start())).collect();
    assert_eq!(lines, [Some(3), Some(1), Some(2), None]);
}

#[test]
fn any_node_id_maps_to_its_source() {
    let project = snapshot("\n#- a [1]/test_é.py\nclass TestA:\n    def test_b(self, x): pass");
    for (suffix, parameters) in [
        ("", None),
        ("[]", Some("")),
        ("[a::b]", Some("a::b")),
        ("[x[0]]-[/ \\n]", Some("x[0]]-[/ \\n")),
        ("[a@b]@db", Some("a@b")),
        ("@db", None),
    ] {
        for class in ["TestA", "TestA::()"] {
            let candidates = project.candidates_for([format!("a [1]/test_é.py::{class}::test_b{suffix}")]);
            assert_eq!((candidates[0].position(), candidates[0].parameters()), (Some(0), parameters), "{suffix}");
        }
    }
}

#[test]
fn a_test_knows_its_fixtures_and_helpers() {
    let project = snapshot(
        "
#- conftest.py
import pytest
pytest_plugins = ['tests.plugin']
@pytest.fixture
def db(): pass
@pytest.fixture(autouse=True)
def clock(): pass
@pytest.fixture
def user(): pass
#- tests/plugin.py
import pytest
@pytest.fixture(name='mail')
def mail_fixture(): pass
#- tests/conftest.py
from pytest import fixture
@fixture
def db(db): seed()
def seed(): pass
#- tests/util.py
def login(): connect()
def connect(): pass
def unused(): pass
#- shop.py
def buy(): pass
#- tests/test_a.py
import pytest, util
from shop import buy
CASES = [1]
@pytest.mark.usefixtures('mail')
@pytest.mark.parametrize('user', CASES)
def test_a(db, user, tmp_path, other=None):
    util.login()
    buy()",
    );
    let test = project.suite().tests().next().unwrap();
    assert_eq!(
        names(test.fixtures()),
        ["tests/plugin.py::mail_fixture", "tests/conftest.py::db", "conftest.py::clock", "conftest.py::db"]
    );
    assert_eq!(
        names(test.helpers()),
        ["tests/test_a.py::CASES", "tests/util.py::login", "tests/conftest.py::seed", "tests/util.py::connect"]
    );
}

#[test]
fn names_resolve_through_re_exports_and_aliases() {
    let project = snapshot(
        "
#- src/shop/__init__.py
from .cart import Cart as Basket
from .tax import *
#- src/shop/cart.py
class Cart:
    def total(self): pass
#- src/shop/tax.py
def gross(): pass
#- app.py
import shop as s, os",
    );
    let resolve = |name| project.resolve(project.file("app.py").unwrap(), name).map(|found| format!("{found:?}"));
    assert_eq!(resolve("s.Basket.total").as_deref(), Some("src/shop/cart.py::Cart.total"));
    assert_eq!(resolve("s.gross").as_deref(), Some("src/shop/tax.py::gross"));
    assert_eq!(resolve("os.path"), None);
}

#[test]
fn lazy_imports_are_imports() {
    let project = snapshot(
        "
#- shop/__init__.py
#- shop/tax.py
def gross(): pass
#- app.py
lazy from shop import tax
lazy import shop.tax as levy
lazy = 1",
    );
    let app = project.file("app.py").unwrap();
    for name in ["tax.gross", "levy.gross"] {
        assert_eq!(format!("{:?}", project.resolve(app, name)), "Some(shop/tax.py::gross)", "{name}");
    }
    assert_eq!(app.definitions_named("lazy").count(), 1);
}

#[test]
fn settings_that_cannot_be_read_are_a_warning() {
    let project = snapshot("\n#- pytest.ini\n[pytest\ntestpaths = a\n#- test_a.py\ndef test_a(): pass");
    assert_eq!(ids(&project), ["test_a.py::test_a"]);
    assert!(project.warnings()[0].to_string().starts_with("pytest.ini: not valid INI"), "{:?}", project.warnings());
}

#[test]
fn cycles_end() {
    let project = snapshot(
        "
#- test_a.py
from test_b import *
from test_b import TestB, test_loop
test_x = test_y
test_y = test_x
class TestA(TestB):
    def test_a(self): pass
#- test_b.py
from test_a import *
from test_a import TestA, test_loop
class TestB(TestA):
    TestAgain = TestB",
    );
    assert!(ids(&project).contains(&"test_b.py::TestB::test_a"));
}
