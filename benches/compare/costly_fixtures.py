"""Compare a full ranked run with file order on a generated suite with costly module fixtures.

    python benches/compare/costly_fixtures.py --python ENV/bin/python

Every module tests every function, and some functions change, so the ranking alone would hop from
module to module. `unscheduled` replays that ranking as it is. Prints one JSON object with the
medians of interleaved rounds.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import pytest_runs as runs

MODULES, FUNCTIONS, CHANGED = 10, 20, 4
CONFTEST = """
import time, pytest

@pytest.fixture(scope="module")
def database():
    time.sleep(0.4)
    yield
    time.sleep(0.1)
"""
TEST = """
def test_rule{n}(database):
    time.sleep(0.01)
    assert rules.rule{n}(1) == {n}
"""


def write_rules(project: Path, changed: int) -> None:
    bodies = (f"{n} * x" if n >= FUNCTIONS - changed else f"x * {n}" for n in range(FUNCTIONS))
    functions = (f"def rule{n}(x):\n    return {body}\n\n" for n, body in enumerate(bodies))
    (project / "rules.py").write_text("".join(functions))


def write_project(project: Path) -> None:
    project.mkdir()
    (project / ".gitignore").write_text("__pycache__\n")
    (project / "pytest.ini").touch()
    (project / "conftest.py").write_text(CONFTEST)
    tests = "import time, rules\n" + "".join(TEST.format(n=n) for n in range(FUNCTIONS))
    for module in range(MODULES):
        (project / f"test_area{module}.py").write_text(tests)
    write_rules(project, 0)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        runs.git(project, *command)


def main() -> None:
    options = runs.parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        project, recorded = scratch / "project", scratch / "recorded"
        write_project(project)
        runs.run(options, project, recorded, [*runs.RTP, "--rtp-record"]).require_success()
        write_rules(project, CHANGED)
        ranking = scratch / "ranking.txt"
        rank = [options.rtp, "rank", "--format", "ids"]
        ranking.write_bytes(subprocess.check_output(rank, cwd=project))

        def wall(state: Path, *arguments: str) -> float:
            return runs.run(options, project, state, list(arguments)).require_success().wall

        rounds = [
            {
                "file_order": wall(scratch / "plain"),
                "cold": wall(scratch / f"cold{number}", *runs.RTP, "--rtp"),
                "warm": wall(recorded, *runs.RTP, "--rtp"),
            }
            for number in range(options.rounds)
        ]
        seconds = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
        seconds["unscheduled"] = wall(scratch / "replay", *runs.RTP, f"--rtp-replay={ranking}")
    figures = {
        name: {"seconds": round(value, 2), "ratio": round(value / seconds["file_order"], 3)}
        for name, value in seconds.items()
    }
    print(json.dumps({**figures, "load": os.getloadavg()[0]}))


if __name__ == "__main__":
    main()
