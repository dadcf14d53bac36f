"""Runs plain pytest and `rtp --affected` in one project, for the benchmarks that compare them."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

PLUGINS = Path(__file__).resolve().parent / "plugins"


@dataclass
class Run:
    wall: float = 0.0
    code: int | None = None
    # The seconds of each test that ran, with its set-up and teardown.
    seconds: dict[str, float] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    broken_files: set[str] = field(default_factory=set)


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("project", type=lambda path: Path(path).resolve())
    options.add_argument("--python", required=True, type=os.path.abspath)
    options.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    options.add_argument("--pytest", action="append", default=[], metavar="ARG")
    return options


def environment(state: Path, **more: str) -> dict[str, str]:
    places = {"RTP_DIR": str(state / "rtp"), "TESTMON_DATAFILE": str(state / "testmon")}
    return {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **places, **more}


def pytest(options: argparse.Namespace, state: Path, *more: str, patience: float = 3600) -> Run:
    """A test that is still running after `patience` seconds counts as failed."""
    run, running = Run(), None
    with tempfile.NamedTemporaryFile("r") as timeline:
        command = [options.python, "-m", "pytest", "-p", "timeline", *options.pytest, *more]
        env = environment(state, PYTHONPATH=str(PLUGINS), TIMELINE_FILE=timeline.name)
        started = time.perf_counter()
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.code = subprocess.run(
                command, cwd=options.project, env=env, capture_output=True, timeout=patience
            ).returncode
        run.wall = time.perf_counter() - started
        for test, phase, has_failed, seconds in map(json.loads, timeline):
            if phase == "collect":
                run.broken_files.add(test)
                continue
            running = None if phase == "teardown" else test
            run.seconds[test] = run.seconds.get(test, 0.0) + seconds
            run.failed.update([test] * has_failed)
    run.failed.update(filter(None, [running]))
    return run


def rtp_test(options: argparse.Namespace, state: Path, *more: str) -> Run:
    command = [options.rtp, "test", "--affected", "--format", "json", "--python", options.python]
    started = time.perf_counter()
    done = subprocess.run(
        [*command, *more, "--", *options.pytest],
        cwd=options.project,
        env=environment(state),
        capture_output=True,
    )
    run = Run(time.perf_counter() - started, done.returncode)
    for event in map(json.loads, done.stdout.splitlines()):
        if event["event"] == "test":
            run.seconds[event["id"]] = event["seconds"]
        elif event["event"] == "failure":
            run.failed.add(event["id"])
    return run


def rtp_rank(options: argparse.Namespace, state: Path, ids: list[str]) -> tuple[set[str], bool]:
    """Those of the tests that are affected, and whether a run would collect every file anew."""
    command = [options.rtp, "rank", "--affected", "--format", "ids", "--tests", "-"]
    done = subprocess.run(
        [*command, "--python", options.python, "--", *options.pytest],
        input="\n".join(ids),
        cwd=options.project,
        env=environment(state),
        capture_output=True,
        encoding="utf-8",
    )
    # A run is refused for the same reason, so it cannot pass.
    if done.returncode != 0:
        return set(ids), True
    return set(done.stdout.splitlines()), "collect the tests anew" in done.stderr


def commonest_cause(options: argparse.Namespace, state: Path) -> str:
    command = [options.rtp, "rank", "--affected", "--explain", "--format", "json"]
    done = subprocess.run(
        [*command, "--python", options.python, "--", *options.pytest],
        cwd=options.project,
        env=environment(state),
        capture_output=True,
    )
    causes = Counter(test["reasons"][0] for test in json.loads(done.stdout)["tests"])
    return str(causes.most_common(1))
