"""Runs pytest with exactly one contender's plugin loaded, and times the whole process."""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
RTP = ["-p", "pytest_rtp.plugin"]
TESTMON = ["-p", "testmon.pytest_testmon", "--testmon"]
RANKING = ["-p", "pytest_ranking.plugin", "--rank"]


@dataclass
class Timing:
    """Seconds from the start of the process, and what ran."""

    wall: float
    cpu: float
    first_test: float
    first_failure: float | None
    passed: list[str]
    failed: list[str]
    code: int
    output: str

    def require_success(self) -> Timing:
        if self.code != 0 or "rtp: warning" in self.output:
            raise SystemExit(f"pytest exited with {self.code}:\n{self.output[-3000:]}")
        return self


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    options.add_argument("--python", required=True, type=os.path.abspath)
    options.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    options.add_argument("--rounds", type=int, default=5)
    options.add_argument(
        "--pytest", action="append", default=[], metavar="ARG", help="for every contender"
    )
    return options


def run(
    options: argparse.Namespace,
    project: Path,
    state: Path,
    arguments: list[str],
    only: list[str] | None = None,
) -> Timing:
    """Every tool keeps what it learns under `state`. With `only`, other tests are deselected."""
    state.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        Path(scratch, "only.json").write_text(json.dumps(only))
        folders = [project / "src", project, HERE / "plugins", HERE.parents[1] / "python"]
        env = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "STOPWATCH_DIR": scratch,
            "RTP_BINARY": options.rtp,
            "RTP_DIR": str(state / "rtp"),
            "TESTMON_DATAFILE": str(state / "testmon"),
        }
        command = [options.python, "-m", "pytest", "-p", "stopwatch", f"-ocache_dir={state}/cache"]
        cpu_before, started = _children_cpu(), time.time()
        done = subprocess.run(
            [*command, *options.pytest, *arguments],
            cwd=project,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        ended = time.time()
        seen = json.loads(report.read_text()) if report.exists() else {}
    return Timing(
        wall=ended - started,
        cpu=_children_cpu() - cpu_before,
        first_test=seen.get("first_test", ended) - started,
        first_failure=seen["first_failure"] - started if "first_failure" in seen else None,
        passed=seen.get("passed", []),
        failed=seen.get("failed", []),
        code=done.returncode,
        output=done.stdout,
    )


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True)
