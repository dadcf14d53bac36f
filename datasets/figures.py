"""Prints the tables of docs/measurements.md, for the datasets in WORK after fit.py.

A project that the fit uses is ranked with the weights and cuts that were fitted without it. Faults
are pooled, and the 95% intervals come from resampling the commits. WORK/figures keeps each
evaluation; delete it after a new fit. If testmon.py has run, its rows follow.
"""

import json
import random
import subprocess
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layout import PROJECTS, arguments_parser, datasets_in

LEVELS = [0.9, 0.95, 0.99]
RESAMPLES = 1000
SCORERS = {"auto": "cold", "auto (warm)": "warm"}


@dataclass
class Found:
    """How one scorer did on one fault."""

    source: str
    project: str
    view: str
    state: str
    fault: tuple[str, ...]
    rank: int
    tests: int
    subsets: list[dict[str, Any]]


Measure = Callable[[Found], float]


def fault_key(project: str, commit: str, length: int, fault: dict[str, Any]) -> tuple[str, ...]:
    site = fault.get("site") or fault
    place = [str(site.get(key)) for key in ("file", "start", "replacement")]
    return (project, commit, str(length), fault["operator"], *place)


def evaluate(project: str, dataset: Path, arguments: Any) -> Any:
    kept = arguments.work / "figures" / f"{dataset.stem}.json"
    if not kept.exists():
        command = [arguments.rtp, "eval", dataset, "--clone", arguments.clones / project]
        command += ["--scorer", "auto", "--among", "6,21", "--format", "json"]
        weights = (
            "weights.toml" if PROJECTS[project].get("only_checks") else f"folds/{project}.toml"
        )
        command += [
            "--weights",
            arguments.work / weights,
            "--confidence",
            ",".join(map(str, LEVELS)),
        ]
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(subprocess.check_output(command))
    return json.loads(kept.read_text(encoding="utf-8"))


def read(project: str, dataset: Path, report: Any) -> list[Found]:
    source = "left out" if dataset.stem == project else "reference"
    source = "never fitted" if PROJECTS[project].get("only_checks") else source
    found = []
    for group in report["groups"]:
        length = group["length"]
        shape = "branch of" if group["kind"] == "branch" else "hidden among"
        view = "one commit" if length == 1 else f"{shape} {length:2}"
        for fault in group["detections"]:
            key = fault_key(project, fault["commit"], length, fault)
            for scorer, first in fault["first_failure"].items():
                if scorer == "auto" or fault["recorded"]:
                    figures = (first["rank"], fault["tests"], first["subsets"])
                    found.append(Found(source, project, view, SCORERS[scorer], key, *figures))
    return found


def mean(rows: list[Found], measure: Measure) -> float:
    return sum(map(measure, rows)) / len(rows)


def with_interval(rows: list[Found], measure: Measure, form: str = ".0%") -> str:
    commits: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for row in rows:
        commits[row.fault[:2]].append(measure(row))
    sums = [(sum(values), len(values)) for values in commits.values()]
    draw = random.Random(1)
    samples = (draw.choices(sums, k=len(sums)) for _ in range(RESAMPLES))
    means = sorted(sum(s for s, _ in each) / sum(n for _, n in each) for each in samples)
    low, high = (f"{means[at]:{form}}".rstrip("%") for at in (RESAMPLES // 40, -RESAMPLES // 40))
    return f"{mean(rows, measure):{form}} ({low} to {high})"


def subset(level: float, key: str) -> Measure:
    return lambda row: float(row.subsets[LEVELS.index(level)][key])


def table(
    title: str, rows: list[Found], by: str, cells: Callable[[list[Found]], list[str]]
) -> None:
    print(f"\n{title}")
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(getattr(row, name) for name in by.split())].append(row)
    for names, group in sorted(groups.items()):
        print("|", " | ".join([*names, str(len(group)), *cells(group)]), "|")


def ranking_cells(rows: list[Found]) -> list[str]:
    return [
        with_interval(rows, lambda row: 1 - (row.rank - 0.5) / row.tests, ".3f"),
        with_interval(rows, lambda row: row.rank == 1),
        with_interval(rows, lambda row: row.rank <= 10),
    ]


def caught_cells(rows: list[Found]) -> list[str]:
    cells = [with_interval(rows, subset(level, "caught"), ".1%") for level in LEVELS]
    return cells + [f"{mean(rows, subset(level, 'cut_caught')):.1%}" for level in LEVELS]


def time_cells(rows: list[Found]) -> list[str]:
    keys = ("caught", "time", "ran_everything", "cut_caught", "cut_time")
    return [with_interval(rows, subset(0.95, key)) for key in keys]


def print_testmon(rows: list[Found], path: Path) -> None:
    lines = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    peer = {tuple(line["fault"]): line for line in lines}

    def cells(rows: list[Found]) -> list[str]:
        ours = [with_interval(rows, subset(0.95, key)) for key in ("caught", "time")]
        caught = with_interval(rows, lambda row: peer[row.fault]["caught"])
        return [*ours, caught, with_interval(rows, lambda row: peer[row.fault]["time"])]

    # A reference dataset can hold the same revert again.
    same = [row for row in rows if row.fault in peer and row.source != "reference"]
    same = [row for row in same if not row.view.startswith("hidden")]
    warm = {row.fault for row in same if row.state == "warm"}
    title = "At 0.95: caught, time; pytest-testmon: caught, time"
    table(title, [row for row in same if row.fault in warm], "view state", cells)


def main() -> None:
    arguments = arguments_parser(__doc__).parse_args()
    rows = []
    for project, dataset in datasets_in(arguments.work):
        rows += read(project, dataset, evaluate(project, dataset, arguments))
    table("APFD, first fails, within ten", rows, "source view state", ranking_cells)
    levels = f"Caught at {LEVELS}, and by the cut alone"
    table(levels, rows, "source state", caught_cells)
    table(levels, rows, "project state", caught_cells)
    times = "At 0.95: caught, time, ran everything; by the cut alone: caught, time"
    table(times, rows, "source view state", time_cells)
    if (arguments.work / "testmon.log").exists():
        print_testmon(rows, arguments.work / "testmon.log")


if __name__ == "__main__":
    main()
