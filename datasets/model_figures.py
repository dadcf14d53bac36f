"""Trains models on the datasets in WORK, and prints the table of models in docs/measurements.md.

The projects are dealt into three folds, and each is ranked with models that were trained on the
other two, less the projects that nothing is fitted on. Only faults of single commits are ranked,
cold. `--rtp` needs the features `embed` and `llm`, and `--contexts` is the built example
`model_contexts`. WORK/models keeps the models and each evaluation, so a stopped run goes on.
"""

import json
import os
import subprocess
from argparse import Namespace
from collections import defaultdict
from pathlib import Path
from typing import Any

from figures import Found, fault_key, mean, with_interval
from layout import PROJECTS, arguments_parser, datasets_in

FOLDS = 3
# Eight bits take a third of the time, and their cosines to 32 bits are above 0.99.
MINILM = "minilm:int8"
TRAININGS = {
    "static, no epoch": ["--epochs", "0"],
    "static": [],
    "top layer": ["--layers", "1", "--epochs", "1"],
}
# The rows that a language model is in are too slow for all projects.
SLOW = {
    "gar": ["--scorer", "gar"],
    "llm": ["--scorer", "llm", "--scorer", "llm-pmi", "--rerank", "10"],
}


def fold_of(project: str) -> int:
    """The projects are dealt by their number of faults: those with a reference dataset first."""
    large = ("flask", "jinja", "requests")
    return sorted(PROJECTS, key=lambda name: name not in large).index(project) % FOLDS


def trained(arguments: Namespace, name: str, fold: int) -> str:
    folder = arguments.work / "models" / f"{name} {fold}"
    if not (folder / "config.json").exists():
        command = [arguments.rtp, "train", "--no-hold-out", "--cold", "--output", folder]
        for project, dataset in datasets_in(arguments.work):
            if fold_of(project) != fold and not PROJECTS[project].get("only_checks"):
                command += [dataset, "--clone", arguments.clones / project]
        subprocess.run([*command, *TRAININGS[name]], check=True)
    return f"{folder}:int8" if "--layers" in TRAININGS[name] else str(folder)


def without_branches(dataset: Path, folder: Path) -> Path:
    lines = dataset.read_text(encoding="utf-8").splitlines(keepends=True)
    kept = folder / dataset.name
    kept.write_text("".join(line for line in lines if not json.loads(line).get("base")), "utf-8")
    return kept


def report(arguments: Namespace, run: str, project: str, dataset: Path) -> Any:
    """One run on one dataset, as `rtp eval` reports it."""
    folder = arguments.work / "models" / dataset.stem
    kept, clone = folder / f"{run}.json", arguments.clones / project
    if not kept.exists():
        folder.mkdir(parents=True, exist_ok=True)
        dataset = without_branches(dataset, folder)
        command = [arguments.rtp, "eval", dataset, "--clone", clone, "--cold", "--format", "json"]
        if run == "context":
            command = [arguments.contexts, MINILM, dataset, clone]
        elif run == "no model":
            command += ["--scorer", "bm25", "--scorer", "auto", "--scorer", "random"]
        elif run in SLOW:
            command += SLOW[run]
        else:
            model = MINILM if run == "MiniLM" else trained(arguments, run, fold_of(project))
            command += ["--model", model, "--scorer", "embed", "--scorer", "auto"]
            command += ["--scorer", "embed-whole"] * (run == "MiniLM")
        state = {**os.environ, "RTP_DIR": str(folder / "state")}
        kept.write_bytes(subprocess.check_output(command, env=state))
    return json.loads(kept.read_text(encoding="utf-8"))


def cells(rows: list[Found], others: list[list[Found]]) -> list[str]:
    """APFD, first fails, and what the latter gains over each of the others, fault by fault."""

    def gain(other: list[Found]) -> str:
        first = {row.fault: row.rank == 1 for row in other}
        return with_interval(rows, lambda row: 100 * ((row.rank == 1) - first[row.fault]), "+.1f")

    apfd = mean(rows, lambda row: 1 - (row.rank - 0.5) / row.tests)
    first_fails = mean(rows, lambda row: row.rank == 1)
    return [str(len(rows)), f"{apfd:.3f}", f"{first_fails:.1%}", *map(gain, others)]


def main() -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("--contexts", default="target/release/examples/model_contexts")
    runs = ["no model", "MiniLM", *TRAININGS, "context", *SLOW]
    parser.add_argument("--runs", nargs="+", choices=runs, default=runs, metavar="RUN")
    arguments = parser.parse_args()

    found: dict[str, list[Found]] = defaultdict(list)
    for run in dict.fromkeys([*runs[:2], *arguments.runs]):
        for project, dataset in datasets_in(arguments.work):
            is_check = PROJECTS[project].get("only_checks")
            if run in SLOW and not is_check:
                continue
            for group in report(arguments, run, project, dataset)["groups"]:
                for fault in group["detections"]:
                    key = (*fault_key(project, fault["commit"], 1, fault), dataset.stem)
                    for scorer, first in fault["first_failure"].items():
                        source, ranks = "check" if is_check else "", (first["rank"], fault["tests"])
                        row = Found(source, project, "", "", key, *ranks, [])
                        found[f"{run}: {scorer}"].append(row)

    others = [found[name] for name in ("no model: bm25", "MiniLM: embed", "no model: auto")]
    for title, sources in (("Every project", ("", "check")), ("Never fitted", ("check",))):
        print(f"\n{title}: faults, APFD, first fails, and its gain over bm25, MiniLM and auto")
        for name, rows in found.items():
            rows = [row for row in rows if row.source in sources]
            print("|", " | ".join([name, *cells(rows, others)]), "|")


if __name__ == "__main__":
    main()
