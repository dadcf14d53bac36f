"""A pytest plugin for `affected_runs`: writes a line for each report, so that a hang loses none."""

from __future__ import annotations

import json
import os
from typing import Any

FILE = os.open(os.environ["TIMELINE_FILE"], os.O_WRONLY | os.O_APPEND)


def write(*fields: object, encode: Any = json.dumps, put: Any = os.write) -> None:
    put(FILE, (encode(fields) + "\n").encode())


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        write(report.nodeid, "collect", True, 0.0)


def pytest_runtest_logstart(nodeid: str) -> None:
    write(nodeid, "start", False, 0.0)


def pytest_runtest_logreport(report: Any) -> None:
    write(report.nodeid, report.when, report.failed, report.duration)
