"""Rank the tests of Apache Commons CLI for each of its real faults in Defects4J.

    python benches/compare/defects4j.py DEFECTS4J COMMONS_CLI

Both are clones. The change is the patch that puts a fault back into the commit that fixed it, and
nothing is built or run. Prints one JSON object a scorer.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path


def failing_ids(report: str, ids: list[str]) -> set[str]:
    """The ids of the tests that Defects4J names in lines such as `--- a.b.CartTest::testSum`."""
    names = [line[4:].rsplit(".", 1)[-1] for line in report.splitlines() if line.startswith("--- ")]
    return {test for test in ids if test.split("::", 1)[1] in names}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("defects4j", type=Path)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    args = parser.parse_args()

    faults = args.defects4j.resolve() / "framework/projects/Cli"
    places: dict[str, list[tuple[int, int]]] = {"auto": [], "bm25": []}
    with tempfile.TemporaryDirectory() as copy, (faults / "active-bugs.csv").open() as table:
        subprocess.check_call(["git", "clone", "--quiet", "--shared", str(args.clone), copy])
        for fault in csv.DictReader(table):
            number, git = fault["bug.id"], ["git", "-C", copy]
            subprocess.check_call([*git, "checkout", "-qf", fault["revision.id.fixed"]])
            patch = str(faults / f"patches/{number}.src.patch")
            subprocess.check_call([*git, "apply", "--whitespace=nowarn", patch])
            report = (faults / "trigger_tests" / number).read_text(errors="replace")
            for scorer, found in places.items():
                words = ["--repo", copy, "--base", "HEAD", "--scorer", scorer, "--format", "ids"]
                ids = subprocess.check_output([args.rtp, "rank", *words], text=True).splitlines()
                # A failing test that discovery misses counts as the last.
                first = min(map(ids.index, failing_ids(report, ids)), default=len(ids) - 1)
                found.append((first + 1, len(ids)))

    for scorer, found in places.items():
        figures = {
            "apfd": statistics.mean(1 - (place - 0.5) / tests for place, tests in found),
            "first": statistics.mean(place == 1 for place, _ in found),
            "within ten": statistics.mean(place <= 10 for place, _ in found),
        }
        rounded = {name: round(value, 3) for name, value in figures.items()}
        print(json.dumps({"scorer": scorer, "faults": len(found), **rounded, "places": found}))


if __name__ == "__main__":
    main()
