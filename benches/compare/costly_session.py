"""Compare whole runs as full_run.py does, on a generated suite with a costly session fixture.

    python benches/compare/costly_session.py NEW_FOLDER --python ENV/bin/python [--jobs 2]

It has 50 modules of 20 tests that wait 50 ms each. All use a session fixture that takes 15 s, which
a lead would have to set up again.
"""

from __future__ import annotations

import full_run
from pytest_runs import git

MODULES, TESTS = 50, 20
CONFTEST = """
import time, pytest

@pytest.fixture(scope="session")
def server():
    time.sleep(12)
    yield
    time.sleep(3)
"""
TEST = """
def test_case{n}(server):
    time.sleep(0.05)
    assert rules.rule{module}({n}) == {module} * {n}
"""


def main() -> None:
    options = full_run.parser(__doc__).parse_args()
    project = options.project
    project.mkdir()
    (project / ".gitignore").write_text("__pycache__\n")
    (project / "conftest.py").write_text(CONFTEST)
    for module in range(MODULES):
        tests = "".join(TEST.format(module=module, n=n) for n in range(TESTS))
        (project / f"test_area{module}.py").write_text("import time, rules\n" + tests)
    rules = "".join(f"def rule{n}(x):\n    return x * {n}\n\n" for n in range(MODULES))
    (project / "rules.py").write_text(rules)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(project, *command)
    (project / "rules.py").write_text(rules.replace("x * 37", "37 * x"))
    full_run.compare(options)


if __name__ == "__main__":
    main()
