"""A pytest plugin for `refining`: each test's outcome, and its branches as coverage.py has them."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import coverage
import pytest

SEEN: list[dict[str, Any]] = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, None, None]:
    measured = coverage.Coverage(
        data_file=None, config_file=False, branch=True, include=["./*"], omit=[str(item.path)]
    )
    SEEN.append({"raised": None})
    measured.start()
    try:
        yield
    except BaseException as error:
        SEEN[-1]["raised"] = type(error).__name__
        raise
    finally:
        measured.stop()
        data = measured.get_data()
        files = data.measured_files()
        SEEN[-1]["arcs"] = [f"{file}:{arc}" for file in files for arc in data.arcs(file) or ()]


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call":
        SEEN[-1]["outcome"] = report.outcome


def pytest_unconfigure() -> None:
    Path(os.environ["ARCS_FILE"]).write_text(json.dumps(SEEN))
