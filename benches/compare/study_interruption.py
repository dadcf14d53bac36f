"""Check that a study that is killed and resumed, and one in three shards, equal a whole one.

    python benches/compare/study_interruption.py CLONE [--rtp BINARY] -- ARGUMENTS OF rtp study

Prints one JSON object, lists what differs on stderr, and exits with 1 if anything does.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from studies import Result, difference, read_cases, results_of


def count_differences(whole: dict[str, Result], other: dict[str, Result]) -> int:
    count = 0
    for name in sorted(whole.keys() | other.keys()):
        is_shared = name in whole and name in other
        found = difference(whole[name], other[name]) if is_shared else "on one side only"
        if found:
            count += 1
            print(f"{name}: {found}", file=sys.stderr)
    return count


def kill_midway(command: list[str], output: Path, cases: int) -> int:
    """Kills the study inside a commit, once it has `cases` cases. Returns how many it kept."""
    with subprocess.Popen(command, stdout=sys.stderr) as study:
        while study.poll() is None:
            is_inside_commit = any(Path(f"{output}.partial").glob("[0-9a-f]*.json"))
            if is_inside_commit and output.read_bytes().count(b"\n") >= cases:
                study.kill()
                return output.read_bytes().count(b"\n")
            time.sleep(0.2)
    sys.exit("the study ended before it could be killed: give it more commits")


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone")
    parser.add_argument("--rtp", default="rtp")
    args = parser.parse_args(sys.argv[1:split])

    def command(output: Path, *more: str) -> list[str]:
        study = [args.rtp, "study", "--repo", args.clone, "--no-state", "-o", str(output)]
        return [*study, *more, *sys.argv[split + 1 :]]

    def run(output: Path, *more: str) -> Path:
        subprocess.run(command(output, *more), check=True, stdout=sys.stderr)
        return output

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        cases = read_cases(run(work / "whole.jsonl"))
        resumed, merged = work / "resumed.jsonl", work / "merged.jsonl"
        kept = kill_midway(command(resumed), resumed, len(cases) // 2)
        run(resumed)
        shards = [run(work / f"{index}.jsonl", "--shard", f"{index}/3") for index in (1, 2, 3)]
        merge = [args.rtp, "study", "-o", merged, "--merge", *shards]
        subprocess.run(merge, check=True, stdout=sys.stderr)

        whole = results_of(cases)
        figures = {
            "cases": len(cases),
            "faults": len(whole),
            "cases_when_killed": kept,
            "cases_by_shard": [len(read_cases(shard)) for shard in shards],
            "resumed_differ": count_differences(whole, results_of(read_cases(resumed))),
            "sharded_differ": count_differences(whole, results_of(read_cases(merged))),
        }
    print(json.dumps(figures))
    sys.exit(1 if figures["resumed_differ"] or figures["sharded_differ"] else 0)


if __name__ == "__main__":
    main()
