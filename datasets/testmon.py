"""Asks pytest-testmon which tests it would run for the faults in WORK, and writes WORK/testmon.log.

It first sees a whole run of the code before the change. Its time is the dataset's time of the tests
that it selects, as rtp's is. Each project gives the same number of single commits and of branches
of six, the first in its dataset. The environments need pytest-testmon. Run it without a network.
Leave Jinja out with `--only`, because one of its tests crashes pytest-testmon.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from figures import fault_key
from layout import NEUTRAL, PROJECTS, absolute, arguments_parser


class Checkout:
    def __init__(self, project: str, folder: Path, arguments: Any) -> None:
        self.project = project
        self.root = folder / project
        self.data = folder / "testmon"
        self.python = arguments.environments / project / "bin" / "python"
        clone = ["git", "clone", "-q", "--shared", arguments.clones / project, self.root]
        subprocess.run(clone, check=True)

    def git(self, *words: str) -> None:
        subprocess.run(["git", *words], cwd=self.root, check=True)

    def switch(self, revision: str) -> None:
        self.git("checkout", "-qf", "--detach", revision)
        # Bytecode goes too: it is trusted by size and second, which two mutants can share.
        self.git("clean", "-qfdx")

    def pytest(self, data: Path, *words: str) -> list[str]:
        paths = os.pathsep.join([str(self.root / "src"), str(self.root)])
        env = {**os.environ, "PYTHONPATH": paths, "PYTHONHASHSEED": "0"}
        env["TESTMON_DATAFILE"] = str(data / "data")
        data.mkdir(exist_ok=True)
        command = [str(self.python), "-m", "pytest", "-q", "--tb=no", "--testmon-forceselect"]
        command += ["--continue-on-collection-errors", *NEUTRAL, *words]
        command += PROJECTS[self.project].get("pytest", [])
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True)
        if done.returncode not in (0, 1, 5):
            raise RuntimeError(f"pytest exited with {done.returncode}: {done.stdout[-300:]}")
        return done.stdout.splitlines()

    def put_in(self, case: dict[str, Any], fault: dict[str, Any]) -> None:
        commit, parent = case["commit"], case["commit"] + "^"
        self.switch(parent if case["kind"] == "break" else commit)
        if "file" in fault:
            text = (self.root / fault["file"]).read_bytes()
            parts = [text[: fault["start"]], fault["replacement"].encode(), text[fault["end"] :]]
            (self.root / fault["file"]).write_bytes(b"".join(parts))
        else:
            other = commit if case["kind"] == "break" else parent
            self.git("checkout", "-q", other, "--", *case["files"])

    def measure(self, case: dict[str, Any]) -> list[dict[str, Any]]:
        commit = case["commit"]
        self.switch(commit if case["kind"] == "revert" else case.get("base", f"{commit}^"))
        shutil.rmtree(self.data, ignore_errors=True)
        self.pytest(self.data)
        rows = []
        for fault in case["faults"]:
            self.put_in(case, fault)
            with tempfile.TemporaryDirectory() as copy:
                data = shutil.copytree(self.data, Path(copy, "data"))
                selected = set(self.pytest(data, "--collect-only"))
            runs = [test in selected for test in case["tests"]]
            time = sum(ms for ms, is_run in zip(case["ms"], runs, strict=True) if is_run)
            key = fault_key(self.project, commit, case.get("length", 1), fault)
            caught = any(runs[test] for test in fault["failed"])
            rows.append({"fault": key, "caught": caught, "time": time / sum(case["ms"])})
        return rows


def main() -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("environments", type=absolute)
    parser.add_argument("--only", nargs="+", required=True, help="the projects")
    parser.add_argument("--commits", type=int, default=3)
    parser.add_argument("--branches", type=int, default=2)
    arguments = parser.parse_args()
    for project in arguments.only:
        lines = (arguments.work / f"{project}.jsonl").read_text(encoding="utf-8").splitlines()
        cases = [case for case in map(json.loads, lines) if case["faults"]]
        single = [case for case in cases if "length" not in case][: arguments.commits]
        branches = [case for case in cases if case.get("length") == 6][: arguments.branches]
        with tempfile.TemporaryDirectory() as folder:
            checkout = Checkout(project, Path(folder), arguments)
            for case in single + branches:
                try:
                    rows = checkout.measure(case)
                except RuntimeError as error:
                    print(f"{project} {case['commit']} is left out: {error}")
                    continue
                with (arguments.work / "testmon.log").open("a", encoding="utf-8") as log:
                    log.writelines(json.dumps(row) + "\n" for row in rows)


if __name__ == "__main__":
    main()
