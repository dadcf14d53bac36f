"""Cut a dataset down to what a language model can score on a CPU.

    python benches/compare/sample_study.py DATASET.jsonl > SAMPLE.jsonl

Of each drawn commit it keeps one detected fault, one test that fails for it, and a few that pass.
The passing ones are drawn by a hash of their function's name, so that commits share most of them.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import random
from pathlib import Path

from studies import read_cases


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--commits", type=int, default=12)
    parser.add_argument("--passing", type=int, default=15)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    draw = random.Random(args.seed)
    cases = [case for case in read_cases(args.dataset) if any(f["failed"] for f in case["faults"])]
    for case in draw.sample(cases, min(args.commits, len(cases))):
        fault = draw.choice([fault for fault in case["faults"] if fault["failed"]])
        failing = draw.choice(fault["failed"])
        functions = [test.split("[")[0] for test in case["tests"]]
        # A model reads all cases of a parametrized test as one text.
        tainted = {functions[index] for index in fault["failed"]}
        passing = sorted(
            set(functions) - tainted,
            key=lambda name: hashlib.sha256(f"{args.seed}{name}".encode()).digest(),
        )
        kept = sorted([failing, *map(functions.index, passing[: args.passing])])
        case["faults"] = [{**fault, "failed": [kept.index(failing)]}]
        for field in ("tests", "ms"):
            case[field] = [case[field][index] for index in kept]
        print(json.dumps(case))


if __name__ == "__main__":
    main()
