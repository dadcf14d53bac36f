"""Adds commits to the datasets in WORK, each time to the project that has had the least time.

Run it without a network, since mutants are altered code. It can be stopped and started again.
"""

import argparse
import json
import random
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from layout import NEUTRAL, PROJECTS, absolute, arguments_parser

RECENT_COMMITS = 300
MOST_LINES = 200
# One commit of a round also ends branches, which takes some 15 more runs of the suite.
COMMITS_A_ROUND = 6
WITH_BRANCHES = ["--branches", "6,21", "--max-mutants", "3"]
WITHOUT_BRANCHES = ["--max-mutants", "2"]


@dataclass
class Project:
    name: str
    # Commits that edit the source, and those that edit tests too, each in a seeded order.
    commits: list[str] = field(default_factory=list)
    fixes: list[str] = field(default_factory=list)
    # Those that remove a line from the tests. Few others break their parent's tests.
    rewrites: set[str] = field(default_factory=set)
    seconds: float = 0.0
    done: int = 0
    is_busy: bool = False


def is_test(path: str) -> bool:
    return "tests" in Path(path).parts


def read_history(project: Project, clone: Path) -> None:
    count = PROJECTS[project.name].get("commits", RECENT_COMMITS)
    command = [
        "git",
        "log",
        "--no-merges",
        "--no-renames",
        "--numstat",
        "--format=%x00%H",
        f"-{count}",
    ]
    log = subprocess.run(command, cwd=clone, capture_output=True, text=True, check=True).stdout
    for entry in log.split("\0")[1:]:
        commit, *lines = [line for line in entry.splitlines() if line]
        files = [line.split("\t") for line in lines]
        in_package = [
            file
            for file in files
            if file[2].removeprefix("src/").startswith(project.name) and not is_test(file[2])
        ]
        size = sum(
            int(added) + int(removed) for added, removed, path in in_package if path.endswith(".py")
        )
        if 0 < size <= MOST_LINES:
            project.commits.append(commit)
            if any(is_test(path) for _, _, path in files):
                project.fixes.append(commit)
            if any(is_test(path) and removed != "0" for _, removed, path in files):
                project.rewrites.add(commit)
    random.Random(1).shuffle(project.commits)
    random.Random(2).shuffle(project.fixes)


def study_next(project: Project, arguments: argparse.Namespace) -> None:
    rounds, place = divmod(project.done, COMMITS_A_ROUND)
    commits, index = (
        (project.commits, rounds) if place == 0 else (project.fixes, project.done - rounds - 1)
    )
    if index >= len(commits):
        return
    command = [
        *(arguments.rtp, "study", commits[index], "--repo", arguments.clones / project.name),
        *("--output", arguments.work / f"{project.name}.jsonl"),
        *("--python", arguments.environments / project.name / "bin" / "python"),
        *("--killed-only", "--control-runs", "1", "--max-changed-lines", str(MOST_LINES)),
        *(["--reverts", "--breaks"] if commits[index] in project.rewrites else ["--reverts"]),
        *(WITH_BRANCHES if place == 0 else WITHOUT_BRANCHES),
        *("--", *NEUTRAL, *PROJECTS[project.name].get("pytest", [])),
    ]
    with (arguments.work / f"{project.name}.log").open("a") as log:
        subprocess.run(command, stdout=log, stderr=log, check=False)


def work(
    projects: list[Project], lock: threading.Lock, arguments: argparse.Namespace, end: float
) -> None:
    while time.monotonic() < end:
        with lock:
            project = min(
                (each for each in projects if not each.is_busy), key=lambda each: each.seconds
            )
            project.is_busy = True
        started = time.monotonic()
        study_next(project, arguments)
        # A project that has run out of commits must not take every turn.
        project.seconds += max(time.monotonic() - started, 1)
        project.done += 1
        (arguments.work / f"{project.name}.progress").write_text(
            json.dumps([project.seconds, project.done])
        )
        project.is_busy = False


def main() -> None:
    parser = arguments_parser(__doc__)
    parser.add_argument("environments", type=absolute, help="one for each project, under its name")
    parser.add_argument("--minutes", type=float, required=True, help="start no commit after this")
    parser.add_argument("--only", nargs="+", help="the projects to study [default: all]")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()

    arguments.work.mkdir(parents=True, exist_ok=True)
    names = arguments.only or [name for name in PROJECTS if PROJECTS[name].get("is_grown", True)]
    projects = [Project(name) for name in names]
    for project in projects:
        read_history(project, arguments.clones / project.name)
        progress = arguments.work / f"{project.name}.progress"
        if progress.exists():
            project.seconds, project.done = json.loads(progress.read_text())
    shared = (projects, threading.Lock(), arguments, time.monotonic() + arguments.minutes * 60)
    for _ in range(min(arguments.jobs, len(projects))):
        threading.Thread(target=work, args=shared).start()


if __name__ == "__main__":
    main()
