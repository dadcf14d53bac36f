"""Prints the ranking's figures for the datasets in languages/, with the shipped weights.

CLONES/NAME is a clone of each project. Faults are pooled for each language, and the 95% intervals
come from resampling the commits.
"""

import argparse
import json
import subprocess
from pathlib import Path

from figures import Found, fault_key, with_interval

LANGUAGES = {
    "Rust": ["bytes", "chrono"],
    "JavaScript": ["immer", "commander.js"],
    "Go": ["pflag", "decimal"],
    "Java": ["commons-cli"],
}


def ranks(project: str, arguments: argparse.Namespace) -> list[Found]:
    dataset = Path(__file__).parent / f"languages/{project}.jsonl.zst"
    command = [arguments.rtp, "eval", dataset, "--clone", arguments.clones / project]
    command += ["--scorer", "auto", "--scorer", "bm25", "--format", "json"]
    found = []
    for group in json.loads(subprocess.check_output(command))["groups"]:
        for fault in group["detections"]:
            key = fault_key(project, fault["commit"], 1, fault)
            for scorer, first in fault["first_failure"].items():
                figures = (first["rank"], fault["tests"])
                found.append(Found("", project, group["kind"], scorer, key, *figures, []))
    return found


def apfd(row: Found) -> float:
    return 1 - (row.rank - 0.5) / row.tests


def print_rows(language: str, found: list[Found]) -> None:
    by_scorer = {name: [row for row in found if row.state == name] for name in ("auto", "bm25")}
    for scorer, rows in by_scorer.items():
        reverts = sum(row.view == "revert" for row in rows)
        cells = [language, f"{len(rows) - reverts} + {reverts}", f"`{scorer}`"]
        cells.append(with_interval(rows, apfd, ".3f"))
        cells.append(with_interval(rows, lambda row: row.rank == 1))
        cells.append(with_interval(rows, lambda row: row.rank <= 10))
        print("|", " | ".join(cells), "|")
    baseline = {row.fault: apfd(row) for row in by_scorer["bm25"]}
    gain = with_interval(by_scorer["auto"], lambda row: apfd(row) - baseline[row.fault], "+.3f")
    print(f"{language}: `auto` gains {gain} in APFD")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp")
    arguments = parser.parse_args()
    for language, projects in LANGUAGES.items():
        print_rows(language, [row for project in projects for row in ranks(project, arguments)])


if __name__ == "__main__":
    main()
