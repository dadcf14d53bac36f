"""A pytest plugin for `pytest_runs`: notes when the first test and the first failure came."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path
from typing import Any

import pytest

FOLDER = Path(os.environ["STOPWATCH_DIR"])
SEEN: dict[str, Any] = {"passed": [], "failed": []}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    # Not -k or --deselect, which pytest-testmon takes as a reason to stop selecting.
    only = json.loads((FOLDER / "only.json").read_text())
    if only is not None:
        wanted = set(only)
        items[:] = [item for item in items if item.nodeid in wanted]


def pytest_runtest_logstart() -> None:
    SEEN.setdefault("first_test", time.time())


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        SEEN.setdefault("first_failure", time.time())
        SEEN["failed"].append(report.nodeid)
    elif report.passed and report.when == "call":
        SEEN["passed"].append(report.nodeid)


def pytest_unconfigure() -> None:
    (FOLDER / f"report-{os.getpid()}.json").write_text(json.dumps(SEEN))
