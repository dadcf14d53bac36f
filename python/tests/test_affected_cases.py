"""Each edit in `affected_cases.txt` affects the tests that it breaks, and no others."""

import re
import shutil
from pathlib import Path

import pytest
from conftest import Project

TEXT = Path(__file__).with_name("affected_cases.txt").read_text(encoding="utf-8")
CASES = dict(case.split("\n", 1) for case in re.split(r"^== ", TEXT, flags=re.MULTILINE)[1:])


def write(project, name, *, is_edited):
    project.write(f"{name}/__init__.py", "")
    for file in re.split(r"^-- ", CASES[name], flags=re.MULTILINE)[1:]:
        heading, text = file.split("\n", 1)
        path, _, mark = heading.partition(" ")
        if mark == ("(removed)" if is_edited else "(added)"):
            (project.root / name / path).unlink(missing_ok=True)
        else:
            text = re.sub(r"«(.*?)\|(.*?)»", r"\2" if is_edited else r"\1", text)
            project.write(f"{name}/{path}", text.rstrip("\n") + "\n")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recorded"))
    project.write("pytest.ini", "[pytest]\n")
    for name in CASES:
        write(project, name, is_edited=False)
    project.commit()
    first = project.affected()
    assert (first.code, first.warnings) == (0, [])
    return project


@pytest.mark.parametrize("name", CASES)
def test_an_edit_affects_just_the_tests_that_it_breaks(name, recorded, tmp_path):
    # The passes come from another path, as they do in CI.
    project = Project(tmp_path)
    shutil.copytree(recorded.root, project.root, dirs_exist_ok=True)
    project.env = recorded.env
    write(project, name, is_edited=True)
    run = project.affected()

    function = re.compile(r"::(test_\w+)")
    expected = set(re.findall(r"def (test_hit\w*)", CASES[name]))
    assert [id for id in run.outcomes if not id.startswith(f"{name}/")] == []
    assert {function.search(id)[1] for id in run.outcomes} == expected
    assert {function.search(id)[1] for id in run.failed} == expected
    assert run.code == bool(expected)
