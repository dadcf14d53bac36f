"""Compare the tests that `rtp rank` finds in a project with those that pytest collects.

    python benches/compare/discovery.py PROJECT --python ENV/bin/python [--rtp BINARY]

The interpreter must have pytest and whatever the project's tests import. The cases of a
parametrized test count once. Prints one JSON object, and lists what differs on stderr.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Ids are taken from pytest's own items, since a project's settings can change what it prints.
COLLECT = """
import json, sys, pytest

class Ids:
    def pytest_collection_finish(self, session):
        with open(sys.argv[1], "w") as out:
            json.dump([item.nodeid for item in session.items], out)

flags = ["--collect-only", "-q", "-m", "", "--assert=plain", "-p", "no:cacheprovider"]
sys.exit(pytest.main(flags, plugins=[Ids()]))
"""


def function_of(node_id: str) -> str:
    """The id without its parameters. A bracket in the path is not one."""
    path, separator, name = node_id.partition("::")
    return path + separator + name.partition("[")[0]


def output_of(command: list[str], project: Path, state: Path) -> str:
    env = {**os.environ, "RTP_DIR": str(state)}
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        said = (done.stdout + done.stderr)[-2000:]
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{said}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        ids, state = Path(scratch, "ids.json"), Path(scratch, "state")
        output_of([args.python, "-c", COLLECT, str(ids)], args.project, state)
        collected = {function_of(node_id) for node_id in json.loads(ids.read_text())}
        rank = [args.rtp, "rank", "--repo", ".", "--scorer", "file-order", "--format", "ids"]
        found = {function_of(line) for line in output_of(rank, args.project, state).splitlines()}

    for label, names in (("missed", collected - found), ("extra", found - collected)):
        for name in sorted(names):
            print(label, name, file=sys.stderr)
    figures = {
        "project": args.project.resolve().name,
        "pytest": len(collected),
        "found": len(collected & found),
        "recall": round(len(collected & found) / len(collected), 4),
        "extra": len(found - collected),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
