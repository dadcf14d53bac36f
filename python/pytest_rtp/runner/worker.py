"""Makes a session one of several that share a batch, each with an id as pytest-xdist gives it.

As under pytest-xdist, every worker collects the whole batch and runs a part. There is no
controller: a worker claims the next test by making a folder, which only one of them can.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Iterator

import pytest

from ..cutoff import Cutoff, is_installed
from .channel import Message


def needs_controller(config: Any) -> bool:
    """Whether the project prepares each worker from pytest-xdist's controller."""
    caller = getattr(config.hook, "pytest_configure_node", None)
    hooks = caller.get_hookimpls() if caller else []
    return not all(is_installed(each.function) for each in hooks)


class Worker:
    def __init__(self, config: Any, request: Message, cutoff: Cutoff) -> None:
        about = request["worker"]
        self._config = config
        self._cutoff = cutoff
        self._folder: str = about["folder"]
        self._name = f"gw{about['index']}"
        self._environment = {
            "PYTEST_XDIST_WORKER": self._name,
            "PYTEST_XDIST_WORKER_COUNT": str(about["count"]),
            "PYTEST_XDIST_TESTRUNUID": about["run_id"],
        }
        self._input = {
            "workerid": self._name,
            "workercount": about["count"],
            "testrunuid": about["run_id"],
            "mainargv": list(sys.argv),
        }
        self._plugins = (_HideWorker(self), self)
        self._tests: list[tuple[Any, int]] = []
        self._owned: dict[int, bool] = {}
        # Held here because tests replace these in their modules.
        self._mkdir, access, stop_file = os.mkdir, os.access, os.path.join(self._folder, "stop")
        self._claims = os.path.join(self._folder, "claim-")
        cutoff.is_told_to_stop = lambda: access(stop_file, os.F_OK)
        os.environ.update(self._environment)
        config.workeroutput = {}
        self.show()

    def register(self) -> None:
        """Call it after the installed plugins have loaded, and before the first `conftest.py`."""
        for plugin in self._plugins:
            self._config.pluginmanager.register(plugin)

    def resign(self) -> None:
        """Turns the session back into an ordinary one."""
        self.hide()
        for plugin in self._plugins:
            self._config.pluginmanager.unregister(plugin)
        for name in self._environment:
            os.environ.pop(name, None)

    def show(self) -> None:
        self._config.workerinput = self._input

    def hide(self) -> None:
        vars(self._config).pop("workerinput", None)

    def separate_temporary_folder(self, options: Any) -> None:
        """pytest empties its base folder, so each worker has its own inside a shared one."""
        shared = os.path.abspath(options.basetemp or self._folder)
        os.makedirs(shared, exist_ok=True)
        options.basetemp = os.path.join(shared, f"popen-{self._name}")

    def share_out(self, items: list[Any], units: list[int]) -> None:
        """Tests with the same unit go to the same worker."""
        self._tests = list(zip(items, units))

    def _claimed_tests(self) -> Iterator[Any]:
        for item, unit in self._tests:
            if unit not in self._owned:
                try:
                    self._mkdir(f"{self._claims}{unit}")
                    self._owned[unit] = True
                except FileExistsError:
                    self._owned[unit] = False
            if self._owned[unit]:
                yield item

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        claimed = iter(()) if self._config.option.collectonly else self._claimed_tests()
        item = next(claimed, None)
        while item is not None and not self._cutoff.has_stopped:
            following = next(claimed, None)
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
            item = following
        return True

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self) -> None:
        self.show()

    pytest_sessionstart = pytest_configure
    pytest_sessionfinish = pytest_configure


class _HideWorker:
    """Lets installed plugins start and end as in an ordinary session.

    In a worker they would expect a controller to have prepared them, and to write their reports.
    pytest calls these hooks of a `conftest.py` first, so the project still sees a worker.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def pytest_configure(self) -> None:
        self._worker.hide()

    pytest_sessionstart = pytest_configure
    pytest_sessionfinish = pytest_configure
