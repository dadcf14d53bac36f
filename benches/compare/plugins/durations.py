"""A pytest plugin for `edit_speed`: saves each test's milliseconds, which pytest prints rounded."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

MILLISECONDS: dict[str, float] = defaultdict(float)


def pytest_runtest_logreport(report: Any) -> None:
    MILLISECONDS[report.nodeid] += report.duration * 1000


def pytest_unconfigure() -> None:
    Path(os.environ["DURATIONS_FILE"]).write_text(json.dumps(list(MILLISECONDS.values())))
