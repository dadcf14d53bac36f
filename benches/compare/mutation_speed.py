"""Time `rtp mutate`, mutmut and cosmic-ray on the same changed lines, with one worker each.

    python benches/compare/mutation_speed.py CLONE BASE HEAD --env ENV [--rtp BINARY] [--rounds N]

ENV is a virtual environment with the project's test dependencies, mutmut 3 and cosmic-ray. The
project keeps its code in `src/`. Every run starts in a new clone, and the tools take turns.
Each makes its own mutants of those lines. Prints one JSON object of medians.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Figures = dict[str, float]

# mutmut has no option for changed lines, but it can keep to "covered" ones: these stand in.
MUTMUT = """
import json, os
import mutmut.__main__ as mutmut

lines = json.loads(os.environ["CHANGED_LINES"])
mutmut.get_covered_lines_for_file = lambda name, _: set(lines.get(name, ()))
mutmut.cli(["run", "--max-children", "1"])
"""

# cosmic-ray would take too long over all its mutants, so all but a seeded sample are skipped.
SAMPLE = """
import random, sys
from cosmic_ray.work_db import use_db
from cosmic_ray.work_item import WorkResult, WorkerOutcome

with use_db("session.sqlite") as db:
    key = lambda m: (str(m.module_path), m.operator_name, m.occurrence)
    items = sorted(db.pending_work_items, key=lambda item: key(item.mutations[0]))
    random.Random(int(sys.argv[2])).shuffle(items)
    skipped = [item.job_id for item in items[int(sys.argv[1]):]]
    db.set_multiple_results(skipped, WorkResult(worker_outcome=WorkerOutcome.SKIPPED))
    print(len(items), len(items) - len(skipped))
"""


@dataclass
class Trial:
    """One tool's turn, in a clone of its own."""

    args: argparse.Namespace
    folder: Path
    round: int
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    def run(self, *command: str | Path, timed: bool = False, **variables: str) -> str:
        env = {**os.environ, **variables, "RTP_DIR": str(self.folder / ".rtp")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        started, used = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        if timed:
            self.seconds += time.perf_counter() - started
            self.cpu_seconds += sum(os.times()[2:4]) - used
        found_survivors = command[0] == self.args.rtp and done.returncode == 1
        if done.returncode and not found_survivors:
            sys.exit(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
        return done.stdout

    def tool(self, name: str) -> Path:
        return Path(self.args.env, "bin", name)

    def changed_lines(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = {}
        names = self.run("git", "diff", "--name-only", self.args.base, "--", "src/*.py")
        for name in names.splitlines():
            diff = self.run("git", "diff", "-U0", self.args.base, "--", name)
            for start, count in re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", diff, re.MULTILINE):
                lines.setdefault(name, []).extend(range(int(start), int(start) + int(count or 1)))
        return {name: numbers for name, numbers in lines.items() if numbers}

    def figures(self, mutants: int, each: float) -> Figures:
        total = {"seconds": self.seconds, "cpu_seconds": self.cpu_seconds}
        return {"mutants": mutants, "seconds_a_mutant": each, **total}


def rtp(trial: Trial) -> Figures:
    args = trial.args
    others = [f"--exclude={path.name}" for path in trial.folder.iterdir() if path.name != "src"]
    trial.run(args.rtp, "mutate", "--base", args.base, "--python", args.env, *others, timed=True)
    report = json.loads((trial.folder / ".rtp/mutation-report.json").read_bytes())
    mutants = sum(len(file["mutants"]) for file in report["files"].values())
    return trial.figures(mutants, report["performance"]["mutation"] / 1000 / mutants)


def mutmut(trial: Trial) -> Figures:
    lines = trial.changed_lines()
    with open(trial.folder / "pyproject.toml", "a", encoding="utf-8") as settings:
        settings.write('\n[tool.mutmut]\nsource_paths = ["src"]\n')
        settings.write(f"only_mutate = {json.dumps(list(lines))}\n")
    said = trial.run(
        trial.tool("python"), "-c", MUTMUT, timed=True, CHANGED_LINES=json.dumps(lines)
    )
    results = (json.loads(path.read_bytes()) for path in trial.folder.glob("mutants/**/*.meta"))
    codes = [code for result in results for code in result["exit_code_by_key"].values()]
    # Its rate leaves out the mutants that no test reaches, which have this code.
    rate = float(re.findall(r"([\d.]+) mutations/second", said)[-1])
    return trial.figures(len(codes), sum(code != 33 for code in codes) / rate / len(codes))


def cosmic_ray(trial: Trial) -> Figures:
    python, source = trial.tool("python"), str(trial.folder / "src")
    (trial.folder / "cosmic.toml").write_text(
        f"[cosmic-ray]\nmodule-path = {json.dumps(list(trial.changed_lines()))}\ntimeout = 30.0\n"
        f"test-command = {json.dumps(f'{python} -m pytest -x -q')}\n"
        'excluded-modules = []\ndistributor.name = "local"\n'
        f"filters.git-filter.branch = {json.dumps(trial.args.base)}\n",
        encoding="utf-8",
    )
    # This leaves it bytecode, which it does not write itself. Its set-up is not timed.
    trial.run(python, "-m", "pytest", "-q", PYTHONPATH=source)
    trial.run(trial.tool("cosmic-ray"), "init", "cosmic.toml", "session.sqlite")
    trial.run(trial.tool("cr-filter-git"), "--config", "cosmic.toml", "session.sqlite")
    counts = trial.run(python, "-c", SAMPLE, str(trial.args.sample), str(trial.round))
    mutants, tried = map(int, counts.split())
    execute = (trial.tool("cosmic-ray"), "exec", "cosmic.toml", "session.sqlite")
    trial.run(*execute, timed=True, PYTHONPATH=source)
    return {**trial.figures(mutants, trial.seconds / tried), "tried": tried}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=os.path.abspath)
    parser.add_argument("base")
    parser.add_argument("head")
    parser.add_argument("--env", required=True, type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sample", type=int, default=10, help="cosmic-ray's mutants in a round")
    args = parser.parse_args()

    tools: list[Callable[[Trial], Figures]] = [rtp, mutmut, cosmic_ray]
    rounds: dict[str, list[Figures]] = {tool.__name__: [] for tool in tools}
    for number in range(args.rounds):
        for tool in tools:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(args, Path(folder), number)
                trial.run("git", "clone", "-q", "--shared", args.clone, ".")
                trial.run("git", "checkout", "-q", args.head)
                rounds[tool.__name__].append({**tool(trial), "load": os.getloadavg()[0]})
            print(tool.__name__, rounds[tool.__name__][-1], file=sys.stderr)

    medians = {
        name: {key: round(statistics.median(run[key] for run in runs), 3) for key in runs[0]}
        for name, runs in rounds.items()
    }
    ours, peer, slow = medians["rtp"], medians["mutmut"], medians["cosmic_ray"]
    ratios = {
        "a_mutant_to_cosmic_ray": ours["seconds_a_mutant"] / slow["seconds_a_mutant"],
        "total_to_mutmut": ours["seconds"] / peer["seconds"],
    }
    print(json.dumps({**medians, **{name: round(ratio, 3) for name, ratio in ratios.items()}}))


if __name__ == "__main__":
    main()
