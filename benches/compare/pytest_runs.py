"""Runs pytest with exactly one contender's plugin loaded, and times the whole process."""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from screen import PYTEST_FAILURE, RTP_FAILURE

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
    # When the first failure's report was printed.
    on_screen: float | None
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
    *,
    rtp_test: str | None = None,
) -> Timing:
    """Every tool keeps what it learns under `state`. With `only`, other tests are deselected.

    `rtp_test` is the binary whose `rtp test` is to run in place of pytest.
    """
    state.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "only.json").write_text(json.dumps(only))
        folders = [project / "src", project, HERE / "plugins", HERE.parents[1] / "python"]
        env = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONUNBUFFERED": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "STOPWATCH_DIR": scratch,
            "RTP_BINARY": options.rtp,
            "RTP_DIR": str(state / "rtp"),
            "TESTMON_DATAFILE": str(state / "testmon"),
        }
        command = [options.python, "-m", "pytest"]
        if rtp_test:
            command = [rtp_test, "test", "--python", options.python]
            command += ["-x", "--"] if "-x" in arguments else ["--"]
        command += ["-p", "stopwatch", f"-ocache_dir={state}/cache", *options.pytest, *arguments]
        cpu_before, started = _children_cpu(), time.time()
        with subprocess.Popen(
            command,
            cwd=project,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            lines = [(time.time() - started, line) for line in process.stdout or ()]
        ended = time.time()
        # A lead of `rtp test` is a session too, and leaves a report of its own.
        reports = [json.loads(path.read_text()) for path in Path(scratch).glob("report-*.json")]

    def earliest(name: str) -> float | None:
        return min((report[name] - started for report in reports if name in report), default=None)

    failure = RTP_FAILURE if rtp_test else PYTEST_FAILURE
    return Timing(
        wall=ended - started,
        cpu=_children_cpu() - cpu_before,
        first_test=earliest("first_test") or ended - started,
        first_failure=earliest("first_failure"),
        on_screen=next((when for when, line in lines if re.match(failure, line)), None),
        passed=[test for report in reports for test in report["passed"]],
        failed=[test for report in reports for test in report["failed"]],
        code=process.returncode,
        output="".join(line for _, line in lines),
    )


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def git(folder: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True)
