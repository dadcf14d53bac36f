"""Stops pytest part-way through its start, and goes on from there for each lead.

Both places come before pytest has shown any test to a plugin. So each lead is one whole session,
with one collection that is complete before its first test runs.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import random
import signal
import sys
import time
from pathlib import Path
from typing import Any, Generator, Iterator, NoReturn

import pytest
from _pytest.runner import collect_one_node

from . import processes
from .channel import Channel, Message
from .checkout import has_session_hooks
from .inputs import Inputs
from .lead import LeadDriver
from .narrowing import folder_of
from .supervisor import Supervisor

# Collecting ahead stops after this much processor time, so that a large suite is soon ready too.
_PRELOAD_SECONDS = 2.0


class _Pause:
    def __init__(self, driver: LeadDriver, supervisor: Supervisor, inputs: Inputs | None) -> None:
        self._driver = driver
        self._supervisor = supervisor
        self._inputs = inputs
        self._is_preloading = driver.settings["pause"] == "preloaded"
        self._first_random_state = random.getstate()
        self._first_connections = processes.open_connections()
        self._reports: dict[Any, Any] = {}
        self._freshness = None
        if inputs is not None:
            from .freshness import Freshness

            self._freshness = Freshness(inputs, swaps_code=self._is_preloading)

    def _can_fork(self) -> bool:
        if not processes.LINUX:
            has_parallel_work = self._inputs is not None and self._inputs.has_parallel_work
            return not self._is_preloading and not has_parallel_work
        is_unconnected = processes.open_connections() <= self._first_connections
        return processes.is_single_threaded() and is_unconnected

    def _obstacle(self, _request: Message) -> str | None:
        return self._freshness.outdated_file() if self._freshness else None

    def _wait_for_request(self, *, forks: bool) -> None:
        """Returns in the process that is to run a lead."""
        if self._freshness:
            self._freshness.close()
        random_state = random.getstate()
        serve = self._supervisor.serve_by_fork if forks else self._supervisor.serve_once
        request = serve(self._obstacle)
        if request is None:
            _end_after_last_lead(has_own_exit_functions=self._is_preloading)
        # A fork reseeds, which would undo a seed that the project has set.
        if random_state != self._first_random_state:
            random.setstate(random_state)
        if forks and self._is_preloading:
            atexit._clear()  # The next lead still needs whatever these would remove.
        if self._freshness:
            self._freshness.catch_up()
        self._driver.take_request(request)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        if not self._is_preloading:
            self._wait_for_request(forks=self._can_fork())
        yield


class _PauseInCollection(_Pause):
    """Also imports the project and the likeliest test files, through pytest's own collectors."""

    @pytest.hookimpl(specname="pytest_make_collect_report", tryfirst=True)
    def pytest_reuse_collect_report(self, collector: Any) -> Any:
        return self._reports.pop(collector, None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        if not isinstance(collector, pytest.Session) or outcome.excinfo:
            return
        config = collector.config
        self._collect_ahead(outcome.get_result().result)
        self._wait_for_request(forks=self._can_fork() and not has_session_hooks(config))
        # All forks capture into the same files, which a killed one leaves full.
        capture = config.pluginmanager.getplugin("capturemanager")
        if capture and capture.is_globally_capturing():
            capture.read_global_capture()

    def _collect_ahead(self, roots: list[Any]) -> None:
        deadline = time.process_time() + _PRELOAD_SECONDS
        for name in self._driver.settings["preload"]:
            if time.process_time() > deadline:
                return
            path = Path(self._driver.settings["root"], name)
            with contextlib.suppress(OSError):
                # Hypothesis would read every source for its constants, which rules out swaps.
                if b"hypothesis" not in path.read_bytes():
                    self._collect_toward(path, roots)

    def _collect_toward(self, path: Path, nodes: list[Any]) -> None:
        for node in _collectors(nodes):
            folder = folder_of(node)
            if node.path == path if folder is None else folder in path.parents:
                # pytest has opened some folders already, to find what its arguments name.
                report = getattr(node.session, "_collection_cache", {}).get(node)
                if report is None and node not in self._reports:
                    self._reports[node] = collect_one_node(node)
                self._collect_toward(path, (report or self._reports[node]).result)


def _collectors(nodes: list[Any]) -> Iterator[Any]:
    return (node for node in nodes if isinstance(node, pytest.Collector))


def _end_after_last_lead(*, has_own_exit_functions: bool) -> NoReturn:
    if has_own_exit_functions:
        atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(0)


def serve_leads(
    channel: Channel, settings: Message, supervisor: Supervisor, inputs: Inputs | None
) -> NoReturn:
    driver = LeadDriver(channel, settings)
    kind = _PauseInCollection if settings["pause"] == "preloaded" else _Pause
    driver.run(None, kind(driver, supervisor, inputs))
