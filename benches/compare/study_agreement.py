"""Repeat a sample of a dataset's commits with `rtp study`, and compare the outcomes.

    python benches/compare/study_agreement.py DATASET CLONE WORK [--commits N] [--rtp BINARY] \\
        [-- ARGUMENTS OF rtp study]

Each commit gets the dataset's `python` and `packages_before`. WORK keeps the new dataset, so an
interrupted comparison goes on. Prints one JSON object, and lists what differs on stderr.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
from pathlib import Path

from studies import Result, difference, read_cases, results_of


def on_shared_tests(result: Result, other: Result) -> Result:
    """The result had only the tests run that passed both sides' control runs."""
    failed = result.failed & other.tests
    outcome = "survived" if result.outcome == "killed" and not failed else result.outcome
    return Result(outcome, failed, result.tests & other.tests)


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("dataset", "clone", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--commits", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rtp", default="rtp")
    args = parser.parse_args(sys.argv[1:split])

    cases = read_cases(args.dataset)
    random.Random(args.seed).shuffle(cases)
    cases = cases[: args.commits]
    args.work.mkdir(parents=True, exist_ok=True)
    sample, output = (args.work / f"{args.dataset.stem}.{part}.jsonl" for part in ("in", "out"))
    sample.write_text("".join(json.dumps(case) + "\n" for case in cases), encoding="utf-8")
    study = [args.rtp, "study", "--repo", args.clone, "--from", sample, "-o", output, "--no-state"]
    subprocess.run([*study, *sys.argv[split + 1 :]], check=True, stdout=sys.stderr)

    theirs, ours = results_of(cases), results_of(read_cases(output))
    shared = [name for name in theirs if name in ours]
    same = same_on_shared = 0
    for name, their in theirs.items():
        if name not in ours:
            print(f"{name}: not tried by rtp", file=sys.stderr)
            continue
        our = ours[name]
        strict = difference(their, our)
        loose = difference(on_shared_tests(their, our), on_shared_tests(our, their))
        same += strict is None
        same_on_shared += loose is None
        if strict:
            remark = "" if loose else " (tests that only one side ran)"
            print(f"{name}: {strict}{remark}", file=sys.stderr)
    figures = {
        "commits": len({name.split()[0] for name in shared}),
        "faults": len(theirs),
        "shared": len(shared),
        "same": same,
        "same_on_shared_tests": same_on_shared,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
