"""Measure `rtp test --affected` in a project that Jest, Vitest or `node --test` tests.

    python benches/compare/affected_js.py safety CLONE --command 'npx jest' --sources 'src/*'
    python benches/compare/affected_js.py replay CLONE --peer=--changedSince=HEAD^
    python benches/compare/affected_js.py speed CLONE --command 'npx jest'

`safety` draws edits until N have failed a test, half of them outside functions. It runs the files
that are not affected as well, and each test that fails there is a miss.
`replay` runs the last commits with the packages that are installed now. A tool's test time is that
of the files which it ran, as the whole run at that commit took them, with their loading.
`speed` compares the plain command with a run that records everything, and one with nothing to do.
Each writes the command to the clone's `rtp.toml`, and prints one JSON object.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

# For each kind of edit, a pattern and what takes its place. Indented code counts as a body.
IN_BODIES = [
    (r"(?m)^(\s{2,}(?![/*\s]).*) === ", r"\1 !== "),
    (r"(?m)^(\s{2,}(?![/*\s]).*) && ", r"\1 || "),
    (r"(?m)^([ \t]+(?:\} else )?if \()", r"\1false && "),
    (r"(?m)^([ \t]+return )(?=\w)", r"\1!"),
]
OUTSIDE = {
    "constant": (r"(?m)^((?:export )?(?:const|let) \w+(?:: [^=\n]+)? =) ", r"\1 undefined && "),
    "entry of a table": (r"(?m)^(  |\t)(\w+): (?=[\"'\d])", r"\1\2: !"),
    "member of an enum": (r"(?m)^(  |\t)([A-Z_]+ =) (\d)", r"\1\2 7\3"),
    "import": (r"(?m)^(import \{\s*)(\w+)(,\s*)(\w+)(?=[,\s])", r"\1\2 as \4\3\4 as \2"),
    "export": (r"(?m)^export (function|const|class) ", r"\1 "),
    "name of a method": (
        r"(?m)^(  |\t)((?:static |get )?(?!if|for|while|switch)\w+)(\(.*\{)$",
        r"\1\2X\3",
    ),
    "base class": (r"(?m)^(.*class \w+) extends \w+", r"\1 extends Object"),
    "new global": (r"\Z", "\nfunction Map() {}\nconst parseInt = () => 7;\n"),
    "patch at import": (r"\Z", "\nMath.max = Math.min;\n"),
}


@dataclass
class Run:
    wall: float
    code: int | None
    seconds: Counter[str] = field(default_factory=Counter)
    failed: set[str] = field(default_factory=set)


class Project:
    def __init__(self, options: argparse.Namespace, states: Path) -> None:
        self.options, self.states = options, states

    def git(self, *words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=self.options.project, text=True)

    def rtp(self, state: str, *words: str, patience: float | None = None) -> tuple[int | None, str]:
        (self.states / state).mkdir(exist_ok=True)
        env = {**os.environ, "RTP_DIR": str(self.states / state)}
        try:
            done = subprocess.run(
                [self.options.rtp, *words],
                cwd=self.options.project,
                env=env,
                capture_output=True,
                text=True,
                timeout=patience,
            )
        except subprocess.TimeoutExpired:
            return None, ""
        return done.returncode, done.stdout

    def test(self, state: str, *words: str, patience: float | None = None) -> Run:
        started = time.perf_counter()
        code, printed = self.rtp(state, "test", "--format=json", *words, patience=patience)
        run = Run(time.perf_counter() - started, code)
        for event in map(json.loads, printed.splitlines()):
            if event["event"] == "test":
                run.seconds[event["id"].split("::")[0]] += event["seconds"]
            elif event["event"] == "failure":
                run.failed.add(event["id"])
        return run

    def plain(self) -> float:
        started = time.perf_counter()
        subprocess.run(
            self.options.command, shell=True, cwd=self.options.project, capture_output=True
        )
        return time.perf_counter() - started


def safety(project: Project) -> dict[str, object]:
    options, chance = project.options, random.Random(project.options.seed)
    first = project.test("passes", "--affected")
    sources = {
        options.project / it: (options.project / it).read_text()
        for it in project.git("ls-files", options.sources).split()
    }
    totals, kinds, tried = Counter[str](), Counter[str](), set()
    while totals["faults"] < options.faults:
        is_in_body = kinds["body"] * 2 <= totals["faults"]
        kind = "body" if is_in_body else chance.choice(list(OUTSIDE))
        pattern, replacement = chance.choice(IN_BODIES) if is_in_body else OUTSIDE[kind]
        sites = [
            (path, site) for path, text in sources.items() for site in re.finditer(pattern, text)
        ]
        if not sites:
            continue
        path, site = chance.choice(sites)
        if (edit := (path, site.start(), pattern, replacement)) in tried:
            continue
        tried.add(edit)
        text, patience = sources[path], 3 * first.wall
        path.write_text(text[: site.start()] + site.expand(replacement) + text[site.end() :])
        try:
            listed = project.rtp("passes", "rank", "--affected", "--format=ids")[1].splitlines()
            affected = sorted({test.split("::")[0] for test in listed} & set(first.seconds))
            spared = sorted(set(first.seconds) - set(affected))
            missed = (
                project.test("other", *spared, patience=patience).failed - first.failed
                if spared
                else set()
            )
            sound = [
                file for file in affected if not any(it.startswith(file) for it in first.failed)
            ]
            is_fault = bool(missed) or (
                sound and project.test("other", "-x", *sound, patience=patience).code != 0
            )
        finally:
            path.write_text(text)
        totals.update({"edits": 1, "missed tests": len(missed), "faults with a miss": bool(missed)})
        if is_fault:
            kinds[kind] += 1
            totals.update({"faults": 1, "faults that spare a file": bool(spared)})
        if missed:
            print(
                kind,
                path,
                text.count("\n", 0, site.start()) + 1,
                sorted(missed)[:3],
                file=sys.stderr,
            )
    return {**totals, "kinds": kinds}


def replay(project: Project) -> dict[str, object]:
    options, totals = project.options, Counter[str]()
    commits = project.git("rev-list", "--first-parent", f"-{options.commits + 1}", "HEAD").split()[
        ::-1
    ]
    for number, commit in enumerate(commits):
        project.git("checkout", "--quiet", "--force", commit)
        if number % options.plain_every == 0:
            whole = project.test("other")
        runs = {"affected": project.test("passes", "--affected")}
        if number == 0:
            continue
        if options.peer:
            runs["peer"] = project.test("other", "--", *options.peer)
        # What a run takes beyond its tests is spread evenly over its files.
        loading = max(0, whole.wall - sum(whole.seconds.values())) / len(whole.seconds)
        figures = {"commits": 1.0, "plain": whole.wall}
        for tool, run in runs.items():
            figures[f"{tool} tests"] = sum(whole.seconds[file] + loading for file in run.seconds)
            figures[f"{tool} wall"] = run.wall
        if number % options.plain_every == 0:
            figures["failures that were not affected"] = len(whole.failed - runs["affected"].failed)
        totals.update(figures)
        print(commit[:8], {name: round(it, 1) for name, it in figures.items()}, file=sys.stderr)
    shares = {
        name: round(it / totals["plain"], 3)
        for name, it in totals.items()
        if name.endswith(("tests", "wall"))
    }
    return {**totals, **shares}


def speed(project: Project) -> dict[str, object]:
    rounds = []
    project.plain()
    for _ in range(project.options.rounds):
        shutil.rmtree(project.states / "passes/passes", ignore_errors=True)
        figures = {"plain": project.plain(), "recording": project.test("passes", "--affected").wall}
        rounds.append({**figures, "unchanged": project.test("passes", "--affected").wall})
    medians = {name: round(statistics.median(it[name] for it in rounds), 2) for name in rounds[0]}
    return {**medians, "recording to plain": round(medians["recording"] / medians["plain"], 2)}


def main() -> None:
    measures = {"safety": safety, "replay": replay, "speed": speed}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--command", default="npm test")
    parser.add_argument("--sources", default="src/*", metavar="GLOB")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--commits", type=int, default=40)
    parser.add_argument(
        "--plain-every",
        type=int,
        default=1,
        metavar="N",
        help="make the whole run at every Nth commit",
    )
    parser.add_argument(
        "--peer", action="append", metavar="ARG", help="makes the runner choose by the last commit"
    )
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    (options.project / "rtp.toml").write_text(f"command = {json.dumps(options.command)}\n")
    with tempfile.TemporaryDirectory() as states:
        figures = measures[options.measure](Project(options, Path(states)))
    print(json.dumps({"project": options.project.name, **figures}))


if __name__ == "__main__":
    main()
