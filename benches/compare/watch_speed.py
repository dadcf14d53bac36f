"""Compare the time from a save to the first failure on screen: `rtp watch` against `pytest -x`.

    python benches/compare/watch_speed.py PROJECT FAULTS.jsonl --python ENV/bin/python --bound 50

FAULTS.jsonl comes from seeded_faults.py. For each fault a new `rtp watch` gets --settle seconds
with the sound code, and is timed from the write of the faulty file to the end of the traceback.
Then pytest is timed on the same fault until it prints its traceback, or stopped once it has taken
--bound times as long. PROJECT is edited and put back, so give it a clone of its own.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from screen import PYTEST_FAILURE, RTP_FAILURE, Screen
from seeded_faults import Fault, forget_bytecode, injected, project_parser


def measure(options: argparse.Namespace, fault: Fault, state: str) -> dict[str, Any]:
    command = [options.rtp, "watch", "--python", options.python, *options.watch]
    watch = Screen(command, options.project, RTP_DIR=state)
    try:
        if early := watch.wait_for(RTP_FAILURE, time.perf_counter() + options.settle):
            raise SystemExit(f"without a fault: {early[1]}")
        saved = time.perf_counter()
        with injected(options.project, fault):
            deadline = saved + options.patience
            # The traceback comes in the same write as this line.
            shown = watch.wait_for("saved", deadline) and watch.wait_for(RTP_FAILURE, deadline)
            watch.close()
    finally:
        watch.close()
    if not shown:
        return {"rtp": options.patience, "missed": True, "ratio": 0}
    ours = shown[0] - saved

    time.sleep(0.5)  # The interrupted run tears its fixtures down.
    with injected(options.project, fault):
        forget_bytecode(options.project / fault["file"])
        command = [options.python, "-m", "pytest", "-x"]
        started, baseline = time.perf_counter(), Screen(command, options.project)
        limit = min(ours * options.bound, options.longest)
        with contextlib.closing(baseline):
            failed = baseline.wait_for(PYTEST_FAILURE, started + limit)
    theirs = failed[0] - started if failed else limit
    figures = {"rtp": ours, "pytest": theirs, "ratio": theirs / ours, "load": os.getloadavg()[0]}
    rounded = {name: round(value, 3) for name, value in figures.items()}
    return {**rounded, "stopped": not failed, "shown": shown[1]}


def main() -> None:
    parser = project_parser(__doc__)
    parser.add_argument("faults", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--bound", type=float, default=50)
    parser.add_argument("--longest", type=float, default=600, help="seconds for pytest, at most")
    parser.add_argument("--settle", type=float, default=10)
    parser.add_argument("--patience", type=float, default=60, help="seconds until rtp has missed")
    parser.add_argument("--watch", action="append", default=[], metavar="ARG", help="for rtp alone")
    options = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as state:
        for fault in map(json.loads, options.faults.read_text().splitlines()):
            results.append(measure(options, fault, state))
            print(json.dumps({"at": "{file}:{line}".format(**fault), **results[-1]}), flush=True)
    names = ("rtp", "pytest", "ratio", "load")
    medians = {n: statistics.median(each[n] for each in results if n in each) for n in names}
    counts = {n: sum(each.get(n, False) for each in results) for n in ("stopped", "missed")}
    print(json.dumps({"faults": len(results), "medians": medians, **counts}))


if __name__ == "__main__":
    main()
