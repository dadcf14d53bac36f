"""Runs a seeded sample of the suite, and writes which of its passing tests ran each line."""

from __future__ import annotations

import json
import os
import random
import sys
import time
from collections.abc import Generator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

# Tracing is slow, so a test that takes more processor time than this is left out.
SECONDS_PER_TEST = 2.0

ran: dict[str, set[tuple[str, int]]] = {}


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    size = min(len(items), int(os.environ["LINES_RUN_SAMPLE"]))
    chosen = random.Random(os.environ["LINES_RUN_SEED"]).sample(range(len(items)), size)
    items[:] = [items[index] for index in sorted(chosen)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    root, deadline = os.getcwd() + os.sep, time.process_time() + SECONDS_PER_TEST
    lines: set[tuple[str, int]] = set()

    def on_line(frame: FrameType, *_: object) -> Any:
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame: FrameType, *_: object) -> Any:
        if time.process_time() > deadline:
            pytest.skip("too slow to trace")
        path = frame.f_code.co_filename
        return on_line if path.startswith(root) and "site-packages" not in path else None

    sys.settrace(on_call)
    outcome = yield
    sys.settrace(None)
    if outcome.excinfo is None and not item.get_closest_marker("xfail"):
        ran[item.nodeid] = lines


def pytest_sessionfinish() -> None:
    tests: dict[str, dict[int, list[str]]] = {}
    for test, lines in ran.items():
        for path, line in lines:
            tests.setdefault(os.path.relpath(path), {}).setdefault(line, []).append(test)
    Path(os.environ["LINES_RUN_OUTPUT"]).write_text(json.dumps(tests))
