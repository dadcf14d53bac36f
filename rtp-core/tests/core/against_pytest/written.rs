//! One project for each rule of pytest's that is easy to miss.

#[track_caller]
fn assert_both_collect(project: &str, expected: &[&str]) {
    assert_eq!(super::compare(&[project.to_owned()]).remove(0).unwrap(), expected);
}

#[test]
fn abstract_classes_are_passed_over() {
    let project = "
#- test_a.py
import abc, unittest
from abc import ABC, abstractmethod
class TestContract(ABC):
    @abstractmethod
    def make(self): pass
    def test_it(self): pass
class TestStillAbstract(TestContract): pass
class TestConcrete(TestContract):
    def make(self): pass
class Legacy(unittest.TestCase, metaclass=abc.ABCMeta):
    @property
    @abc.abstractmethod
    def make(self): pass
    def test_it(self): pass
class TestWithoutMetaclass:
    @abstractmethod
    def test_it(self): pass";
    assert_both_collect(project, &["test_a.py::TestConcrete::test_it", "test_a.py::TestWithoutMetaclass::test_it"]);
}

#[test]
fn a_property_is_no_test_and_run_test_is_one() {
    let project = "
#- test_a.py
import functools, unittest
class TestA:
    @property
    def test_data(self): pass
    @test_data.setter
    def test_data(self, value): pass
    @staticmethod
    def test_static(): pass
class Single(unittest.TestCase):
    @functools.cached_property
    def test_data(self): pass
    def runTest(self): pass
class Several(Single):
    def test_b(self): pass";
    let expected = ["test_a.py::TestA::test_static", "test_a.py::Single::runTest", "test_a.py::Several::test_b"];
    assert_both_collect(project, &expected);
}

#[test]
fn imported_tests_can_be_turned_off() {
    let project = "
#- pyproject.toml
[tool.pytest]
collect_imported_tests = false
#- shared.py
def test_shared(): pass
class TestShared:
    def test_it(self): pass
#- test_a.py
from shared import test_shared, TestShared
class TestShared2(TestShared): pass";
    assert_both_collect(project, &["test_a.py::TestShared2::test_it"]);
}

#[test]
fn paths_and_ids_in_addopts_take_the_place_of_testpaths() {
    let project = "
#- pytest.ini
[pytest]
testpaths = unit
addopts = -xq smoke/check.py::test_b --ignore unit --strict-markers system
#- smoke/check.py
def test_a(): pass
def test_b(): pass
#- system/test_s.py
def test_s(): pass
#- unit/test_u.py
def test_u(): pass";
    assert_both_collect(project, &["smoke/check.py::test_b", "system/test_s.py::test_s"]);
}

#[test]
fn doctests_are_named_by_the_import_mode() {
    let project = "
#- pytest.ini
[pytest]
addopts = --doctest-modules --import-mode=importlib
#- src/shop/__init__.py
#- src/shop/tax.py
'>>> 1'
#- tools/v1.0/report.py
'>>> 1'";
    assert_both_collect(project, &["src/shop/tax.py::shop.tax", "tools/v1.0/report.py::tools.v1_0.report"]);
}

#[test]
fn ini_files_are_read_as_iniconfig_reads_them() {
    let project = "
#- tox.ini
[testenv]
commands =
    [ -d build
    [pytest]
[PYTEST]
python_files = never.py
[pytest] ; the tests
Python_Functions = never
python_functions: it_ #check ;should
python_files =
# not indented
    [a-c]*_spec.py

    ; indented
\tkey=value.py
#- b_spec.py
def it_b(): pass
def never(): pass
#- d_spec.py
def it_d(): pass
#- key=value.py
def it_k(): pass";
    assert_both_collect(project, &["b_spec.py::it_b", "key=value.py::it_k"]);
}

#[test]
fn a_class_may_extend_the_import_that_it_replaces() {
    let project = "
#- shared.py
class TestCart:
    def test_it(self): pass
#- test_a.py
from shared import TestCart
class TestCart(TestCart): pass";
    assert_both_collect(project, &["test_a.py::TestCart::test_it"]);
}

#[test]
fn many_star_imports_are_all_followed() {
    let mut project: String = (0..12).map(|n| format!("\n#- tests/part{n}.py\ndef test_{n}(): pass")).collect();
    project += "\n#- tests/test_all.py";
    project.extend((0..12).map(|n| format!("\nfrom tests.part{n} import *")));
    assert_eq!(super::compare(&[project]).remove(0).unwrap().len(), 12);
}
