"""Compare a whole run of `rtp test` with plain pytest's: the ids, the outcomes and the time.

    python benches/compare/full_run.py PROJECT --python ENV/bin/python --base HEAD~5 [--jobs 2]

The change is the work since --base, so that the run may have a lead. With --jobs it
compares `rtp test -j` with `pytest -n`, which needs pytest-xdist. rtp has no recorded run in the
first round, and the durations of the earlier rounds after it. Prints one JSON object a round.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from seeded_faults import environment, project_parser

Outcomes = dict[str, str]


def timed(options: argparse.Namespace, command: list[str], **env: str) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(
        [*command, *options.pytest],
        cwd=options.project,
        env=environment(options.project, **env),
        capture_output=True,
        encoding="utf-8",
    )
    if done.returncode > 1:
        raise SystemExit(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - started, done.stdout


def plain(options: argparse.Namespace, scratch: Path) -> tuple[float, Outcomes]:
    workers = ["-n", str(options.jobs)] if options.jobs > 1 else []
    command = [options.python, "-m", "pytest", "-q", "-p", "outcomes", *workers]
    seconds, _ = timed(options, command, OUTCOMES_FILE=str(scratch / "outcomes.json"))
    return seconds, json.loads((scratch / "outcomes.json").read_text())


def ours(options: argparse.Namespace, scratch: Path) -> tuple[float, Outcomes]:
    command = [options.rtp, "test", "--python", options.python, "--base", options.base]
    command += ["-j", str(options.jobs), "--format", "json", "--"]
    seconds, printed = timed(options, command, RTP_DIR=str(scratch / "state"))
    events = map(json.loads, printed.splitlines())
    return seconds, {event["id"]: event["outcome"] for event in events if event["event"] == "test"}


def one_round(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    (their_time, theirs), (our_time, outcomes) = plain(options, scratch), ours(options, scratch)
    pairs = {test: (theirs.get(test), outcomes.get(test)) for test in sorted({*theirs, *outcomes})}
    return {
        "pytest": round(their_time, 2),
        "rtp test": round(our_time, 2),
        "ratio": round(our_time / their_time, 3),
        "tests": len(theirs),
        "failed": list(theirs.values()).count("failed"),
        "differences": {test: pair for test, pair in pairs.items() if pair[0] != pair[1]},
        "load": os.getloadavg()[0],
    }


def compare(options: argparse.Namespace) -> None:
    # This fills the bytecode cache, for both alike.
    timed(options, [options.python, "-m", "pytest", "-q", "--collect-only"])
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(options.rounds):
            print(json.dumps(one_round(options, Path(scratch))), flush=True)


def parser(description: str | None) -> argparse.ArgumentParser:
    options = project_parser(description)
    options.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    options.add_argument("--base", default="HEAD")
    options.add_argument("--jobs", type=int, default=1)
    options.add_argument("--rounds", type=int, default=2)
    options.add_argument("--pytest", action="append", default=[], metavar="ARG", help="for both")
    return options


if __name__ == "__main__":
    compare(parser(__doc__).parse_args())
