"""Compare how soon `rtp test -x` fails, and `pytest -x` with rtp or its peers, on real faults.

    python benches/compare/first_failure.py DATASET.jsonl CLONE --python ENV/bin/python --work DIR

The interpreter needs pytest, pytest-ranking, pytest-testmon and what the tests import. The faults
are the dataset's newest that fail there, at most two from a commit. Each tool first sees one full
run of the code as it was before the change; DIR keeps those states for the next call with the same
contenders. CLONE is only read. Prints one JSON object a fault, then the sums; `--sum FILE...` adds
up such outputs.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest_runs as runs

FAULTS_PER_COMMIT = 2
# Old commits turn the warnings of today's packages into errors.
NEUTRAL = ["-oaddopts=", "-ofilterwarnings="]
FIRST_RUNS = {
    "rtp": [*runs.RTP, "--rtp-record"],
    "ranking": runs.RANKING,
    "testmon": runs.TESTMON,
}
# The state that each starts from, and its arguments.
CONTENDERS = {
    "pytest": (None, []),
    "pytest-ranking": ("ranking", runs.RANKING),
    "pytest-ranking 1-1-1": ("ranking", [*runs.RANKING, "--rank-weight=1-1-1"]),
    "pytest-testmon": ("testmon", runs.TESTMON),
    "rtp, cold": (None, [*runs.RTP, "--rtp"]),
    "rtp, recorded": ("rtp", [*runs.RTP, "--rtp"]),
    "rtp test, cold": (None, []),
    "rtp test, recorded": ("rtp", []),
    "rtp test, earlier": (None, []),
}


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        usual = [name for name in CONTENDERS if options.earlier or not name.endswith("earlier")]
        self.contenders: list[str] = options.contender or usual
        self.project: Path = options.work / "project"
        if not self.project.exists():
            options.work.mkdir(parents=True, exist_ok=True)
            runs.git(options.work, "clone", "-q", "--shared", options.clone, "project")

    def run(
        self, state: Path, words: list[str], tests: list[str], rtp_test: str | None = None
    ) -> runs.Timing:
        return runs.run(
            self.options, self.project, state, [*NEUTRAL, *words], tests, rtp_test=rtp_test
        )

    def fresh(self, source: Path | None = None) -> Path:
        state: Path = self.options.work / "state"
        shutil.rmtree(state, ignore_errors=True)
        if source:
            shutil.copytree(source, state)
        (state / "rtp").mkdir(parents=True, exist_ok=True)
        if self.options.weights:
            shutil.copy(self.options.weights, state / "rtp" / "weights.toml")
        return state

    def check_out(self, revision: str) -> None:
        runs.git(self.project, "checkout", "-qf", "--detach", revision)
        # Bytecode goes too: it is trusted by size and second, which two mutants can share.
        runs.git(self.project, "clean", "-qfdx")

    def prepare(self, case: dict[str, Any]) -> list[str]:
        """The tests that pass without the fault; none if a tool cannot run this commit."""
        folder = self.options.work / f"{case['kind']}-{case['commit']}"
        if not (folder / "tests.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            self.check_out(case["commit"])
            wanted = [test for test in case["tests"] if test not in self.options.without]
            control = self.run(self.fresh(), [], wanted)
            tests = [test for test in control.passed if test not in control.failed]
            self.check_out(case["commit"] + ("^" if case["kind"] == "mutation" else ""))
            for tool in sorted(filter(None, {CONTENDERS[name][0] for name in self.contenders})):
                if tests and (done := self.run(folder / tool, FIRST_RUNS[tool], tests)).code > 1:
                    print(f"{case['commit']}: {tool}: {done.output[-300:]}", file=sys.stderr)
                    tests = []
            (folder / "tests.json").write_text(json.dumps(tests))
        return list(json.loads((folder / "tests.json").read_text()))

    def inject(self, case: dict[str, Any], fault: dict[str, Any]) -> None:
        """Leaves the change, with its fault, as uncommitted work."""
        self.check_out(case["commit"])
        if case["kind"] == "revert":
            runs.git(self.project, "checkout", "-q", "HEAD^", "--", *case["files"])
            return
        runs.git(self.project, "reset", "-q", "--soft", "HEAD^")
        path = self.project / fault["file"]
        text, replacement = path.read_bytes(), fault["replacement"].encode()
        path.write_bytes(text[: fault["start"]] + replacement + text[fault["end"] :])

    def faults(self) -> Iterator[dict[str, Any]]:
        lines = self.options.dataset.read_text(encoding="utf-8").splitlines()
        cases = sorted(map(json.loads, lines), key=lambda case: str(case["date"]), reverse=True)
        for case in cases:
            killed = [fault for fault in case.get("faults", []) if fault["failed"]]
            tests = self.prepare(case) if killed else []
            for fault in killed[:FAULTS_PER_COMMIT] if tests else []:
                self.inject(case, fault)
                # This also fills the bytecode cache, for every contender alike.
                expected = {case["tests"][index] for index in fault["failed"]}.intersection(tests)
                failing = self.run(self.fresh(), ["--tb=no"], sorted(expected)).failed
                if failing:
                    yield {"commit": case["commit"], "tools": self.measure(case, tests, failing)}

    def measure(self, case: dict[str, Any], tests: list[str], failing: list[str]) -> dict[str, Any]:
        folder = self.options.work / f"{case['kind']}-{case['commit']}"
        timings: dict[str, list[runs.Timing]] = {name: [] for name in CONTENDERS}
        for _ in range(self.options.rounds):
            for name in self.contenders:
                tool, arguments = CONTENDERS[name]
                state = self.fresh(folder / tool if tool else None)
                is_ours = name.startswith("rtp test")
                binary = self.options.earlier if name.endswith("earlier") else self.options.rtp
                words = ["-x", *arguments]
                timing = self.run(state, words, tests, rtp_test=binary if is_ours else None)
                if timing.code not in (0, 1, 5) or "rtp: warning" in timing.output:
                    timing.require_success()
                timings[name].append(timing)
        best = {name: min(each, key=lambda t: t.wall) for name, each in timings.items() if each}
        return {name: phases(timing, failing) for name, timing in best.items()}


def phases(timing: runs.Timing, failing: list[str]) -> dict[str, float]:
    failure = timing.first_failure or timing.wall
    return {
        "total": timing.wall,
        "on_screen": timing.on_screen or timing.wall,
        "start_and_collection": timing.first_test,
        "tests": failure - timing.first_test,
        "report_and_exit": timing.wall - failure,
        "tests_run": len(timing.passed) + len(timing.failed),
        "missed": timing.first_failure is None,
        # A test that passes in file order fails because of the order, not of the fault.
        "false_alarm": any(test not in failing for test in timing.failed),
    }


def print_sums(faults: list[dict[str, Any]]) -> None:
    sums: dict[str, dict[str, float]] = {}
    for fault in faults:
        for name, figures in fault["tools"].items():
            for key, value in figures.items():
                sums.setdefault(name, {})[key] = round(sums.get(name, {}).get(key, 0) + value, 3)
    print(json.dumps({"faults": len(faults), "sums": sums, "load": os.getloadavg()[0]}))


def main() -> None:
    if sys.argv[1:2] == ["--sum"]:
        lines = (line for path in sys.argv[2:] for line in Path(path).read_text().splitlines())
        print_sums([fault for fault in map(json.loads, lines) if "tools" in fault])
        return
    parser = runs.parser(__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("--work", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--faults", type=int, default=8)
    parser.add_argument("--weights", help="for `auto`, such as those fitted without this project")
    parser.add_argument("--contender", action="append", choices=CONTENDERS, help="default: all")
    parser.add_argument("--earlier", type=os.path.abspath, help="an rtp to compare this one with")
    parser.add_argument("--without", action="append", default=[], metavar="NODE_ID")
    options = parser.parse_args()
    faults = []
    for _, fault in zip(range(options.faults), Bench(options).faults(), strict=False):
        print(json.dumps(fault), flush=True)
        faults.append(fault)
    print_sums(faults)


if __name__ == "__main__":
    main()
