"""Time `rtp rank` on changes of several sizes, against another build of rtp, in turns.

    cargo run --example synthetic_project -- 50000 FOLDER
    python benches/compare/change_size.py FOLDER --peer OTHER/rtp

It makes FOLDER a git repository, and edits two lines in each of some functions of some modules.
Prints one JSON object a size, with the medians of the whole process once its cache is filled.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import tempfile
from pathlib import Path

from pytest_runs import git
from rank_speed import measure

# Files, and functions in each.
SIZES = [(1, 1), (1, 3), (3, 1), (1000, 10)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--peer", required=True, type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if not (args.project / ".git").exists():
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            git(args.project, *words)

    for files, functions in SIZES:
        git(args.project, "checkout", "-q", ".")
        for path in sorted(args.project.glob("app/[a-z]*.py"))[:files]:
            text = path.read_text().replace("> limit", ">= limit", functions)
            path.write_text(text.replace("+ 1\n", "+ 2\n", functions))
        samples: dict[str, list[tuple[float, float]]] = {"rtp": [], "peer": []}
        with tempfile.TemporaryDirectory() as states:
            for _ in range(args.rounds + 1):
                for name, taken in samples.items():
                    command = [getattr(args, name), "rank", "--base", "HEAD"]
                    taken.append(measure(command, args.project, Path(states, name)))
        figures = {"files": files, "lines": 2 * files * functions}
        for name, taken in samples.items():
            figures[f"{name} ms"] = round(statistics.median(ms for ms, _ in taken[1:]))
            figures[f"{name} mb"] = round(statistics.median(mb for _, mb in taken[1:]))
        print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
