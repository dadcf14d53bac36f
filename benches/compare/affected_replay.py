"""Replay a project's last commits under plain pytest, `rtp test --affected` and pytest-testmon.

    python benches/compare/affected_replay.py CLONE --python ENV/bin/python [--commits N]

The environment has pytest-testmon, and the clone as an editable install. Each tool first runs the
commit before the first, which is not counted. A tool's test time is that of the tests which it ran,
as plain pytest took them at the same commit. `--confidence 0.95` starts each time from the parent's
passes, as a pull request does. A commit at which pytest cannot collect is passed over.
Prints one JSON object, and a line for each commit on stderr.
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import affected_runs as runs

TOOLS = ("affected", "confidence", "testmon")


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("--commits", type=int, default=60)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    about = (
        "for a long suite: run plain pytest at every Nth commit, and take its times for the rest"
    )
    parser.add_argument("--plain-every", type=int, default=1, metavar="N", help=about)
    options = parser.parse_args()

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=options.project, text=True)

    commits = git("rev-list", "--first-parent", f"-{options.commits + 1}", "HEAD").split()[::-1]
    totals: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        state, copy, has_begun = Path(folder, "state"), Path(folder, "copy"), False
        (state / "rtp").mkdir(parents=True)
        for number, commit in enumerate(commits):
            git("checkout", "--quiet", "--force", commit)
            if number % options.plain_every == 0:
                plain = runs.pytest(options, state)
            if plain.code not in (0, 1):
                continue
            ran, cause = {}, runs.commonest_cause(options, state)
            if "confidence" in options.tools and has_begun:
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(state / "rtp", copy / "rtp")
                level = ("--confidence", "0.95", "--base", f"{commit}^")
                ran["confidence"] = runs.rtp_test(options, copy, *level)
            ran["affected"] = runs.rtp_test(options, state)
            if "testmon" in options.tools:
                ran["testmon"] = runs.pytest(options, state, "--testmon-forceselect")
            if has_begun:
                walls = f"{ran['affected'].wall:.1f} of {plain.wall:.1f} s"
                print(commit[:8], add(totals, plain, ran), cause, walls, file=sys.stderr)
            has_begun = True
    git("checkout", "--quiet", "--force", commits[-1])

    figures: dict[str, float] = {name: round(value, 1) for name, value in totals.items()}
    for tool in options.tools:
        for measure in ("tests", "wall"):
            share = totals[f"{tool} {measure}"] / totals[f"plain {measure}"]
            figures[f"{tool} {measure}"] = round(share, 3)
    print(json.dumps({"project": options.project.name, **figures}))


def add(totals: Counter[str], plain: runs.Run, ran: dict[str, runs.Run]) -> dict[str, float]:
    """Returns each tool's share of this commit's test time."""
    # A case whose id holds the time or an address has another in each run.
    mean = sum(plain.seconds.values()) / len(plain.seconds)
    figures: dict[str, float] = {"commits": 1}
    for tool, run in {"plain": plain, **ran}.items():
        figures[f"{tool} tests"] = sum(plain.seconds.get(test, mean) for test in run.seconds)
        figures[f"{tool} wall"] = run.wall
    figures["failures that were not affected"] = len(plain.failed - set(ran["affected"].seconds))
    figures["red commits"] = plain.code != 0
    figures["other verdicts"] = (plain.code == 0) != (ran["affected"].code == 0)
    totals.update(figures)
    if figures["other verdicts"]:
        print(
            "failed:", sorted(plain.failed), "and", sorted(ran["affected"].failed), file=sys.stderr
        )
    return {tool: round(figures[f"{tool} tests"] / figures["plain tests"], 2) for tool in ran}


if __name__ == "__main__":
    main()
