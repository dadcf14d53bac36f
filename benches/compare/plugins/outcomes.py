"""A pytest plugin for `full_run`: writes each test's outcome, in the words of `rtp test`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

OUTCOMES: dict[str, str] = {}


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        OUTCOMES[report.nodeid] = "failed"
    elif OUTCOMES.get(report.nodeid) != "failed" and report.when != "teardown":
        OUTCOMES[report.nodeid] = "passed" if report.passed else "skipped"


def pytest_unconfigure(config: Any) -> None:
    if not hasattr(config, "workerinput"):
        Path(os.environ["OUTCOMES_FILE"]).write_text(json.dumps(OUTCOMES))
