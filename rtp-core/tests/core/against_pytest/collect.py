"""Runs `pytest --collect-only` in each folder that is named, and writes the ids to `FOLDER.ids`.

Each run has its own process, forked where possible so that pytest is imported only once.
What pytest printed goes to `FOLDER.log`. A run that ends in an error writes no ids.
"""

import multiprocessing
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest


class Collected:
    def __init__(self) -> None:
        self.ids: list[str] = []

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.ids = [item.nodeid for item in session.items]


def collect(folder: str) -> None:
    os.chdir(folder)
    sys.path.insert(0, folder)
    collected = Collected()
    arguments = ["--collect-only", "-q", "--assert=plain", "-p", "no:cacheprovider"]
    with Path(f"{folder}.log").open("w") as log, redirect_stdout(log), redirect_stderr(log):
        status = pytest.main(arguments, plugins=[collected])
    if status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        Path(f"{folder}.ids").write_text("\n".join(collected.ids))


if __name__ == "__main__":
    context = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    for folder in sys.argv[1:]:
        process = context.Process(target=collect, args=(folder,))
        process.start()
        process.join()
