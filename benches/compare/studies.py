"""Reads the datasets of `rtp study`, for the scripts that compare them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Case = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """What one fault did."""

    outcome: str
    failed: frozenset[str]
    tests: frozenset[str]


def read_cases(path: Path) -> list[Case]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    cases = (json.loads(line) for line in lines if line.strip())
    return [case for case in cases if case.get("faults")]


def results_of(cases: list[Case]) -> dict[str, Result]:
    """Each fault's result, under a name that says which edit it is."""
    results = {}
    for case in cases:
        tests = case["tests"]
        for fault in case["faults"]:
            edit = "revert"
            if "file" in fault:
                edit = "{file}[{start}:{end}] = {replacement}".format(**fault)
            outcome = fault["outcome"].replace("timed_out", "timeout")
            failed = frozenset(tests[index] for index in fault["failed"])
            results[f"{case['commit'][:8]} {edit}"] = Result(outcome, failed, frozenset(tests))
    return results


def difference(left: Result, right: Result) -> str | None:
    """How two results of one fault differ, if they do."""
    if (left.outcome, left.failed) == (right.outcome, right.failed):
        return None
    only = (sorted(left.failed - right.failed), sorted(right.failed - left.failed))
    sides = (f"{len(tests)} {tests[:3]}" for tests in only)
    return f"{left.outcome} and {right.outcome}; failed on one side only: " + " and ".join(sides)
