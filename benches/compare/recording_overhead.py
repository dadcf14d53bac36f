"""Compare what `pytest --rtp-record` and pytest-testmon add to a project's suite.

    python benches/compare/recording_overhead.py PROJECT --python ENV/bin/python

The interpreter needs pytest, pytest-testmon and what the tests import. Each run starts with no
records, and the time is the whole process's: for rtp that includes ranking and ingesting.
Prints one JSON object with the medians of interleaved rounds.
"""

from __future__ import annotations

import json
import os
import statistics
import tempfile
from pathlib import Path

import pytest_runs as runs

CONTENDERS = {"plain": [], "rtp": [*runs.RTP, "--rtp-record"], "testmon": runs.TESTMON}


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    options = parser.parse_args()

    timings: dict[str, list[runs.Timing]] = {name: [] for name in CONTENDERS}
    for _ in range(options.rounds + 1):
        for name, arguments in CONTENDERS.items():
            with tempfile.TemporaryDirectory() as state:
                timing = runs.run(options, options.project, Path(state), arguments)
            timings[name].append(timing.require_success())
    counts = {len(timing.passed) for each in timings.values() for timing in each}
    if len(counts) != 1:
        raise SystemExit(f"the contenders ran different numbers of tests: {counts}")

    figures: dict[str, object] = {"project": options.project.name, "tests": counts.pop()}
    for clock in ("wall", "cpu"):
        # The first round only fills the bytecode cache.
        median = {
            name: statistics.median(getattr(timing, clock) for timing in each[1:])
            for name, each in timings.items()
        }
        share = (median["rtp"] - median["plain"]) / (median["testmon"] - median["plain"])
        rounded = {name: round(seconds, 2) for name, seconds in median.items()}
        figures[clock] = {**rounded, "share_of_testmon": round(share, 2)}
    print(json.dumps({**figures, "load": os.getloadavg()[0]}))


if __name__ == "__main__":
    main()
