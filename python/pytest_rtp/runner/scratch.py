"""Runs pytest in a scratch copy of the project, where rtp tries mutants."""

from __future__ import annotations

import gc
import importlib
import os
import random
import signal
import sys
import threading
import warnings
from types import CodeType
from typing import Any, Generator

import pytest

from ..collection import CollectionOrder, describe
from ..ids import portable_id
from ..recorder import ImportTracer, trace_imports
from . import failures, processes, swap
from .channel import Channel, Message, printable
from .events import HISTORY_OPTIONS, OWN_SESSION, Driver
from .inputs import modules
from .redirect import is_within
from .supervisor import Supervisor


class ScratchDriver(Driver):
    """Runs the tests that the request lists, in that order, or else all in pytest's order."""

    def __init__(self, channel: Channel, settings: Message) -> None:
        super().__init__(channel, settings)
        self.overrides.update(OWN_SESSION, **dict.fromkeys(HISTORY_OPTIONS, False))
        self._broken: list[Message] = []
        self._import_tracer: ImportTracer | None = None
        self._collection_order = CollectionOrder()

    def arguments(self) -> list[str]:
        temp = self.settings["temp"]
        # Rewritten asserts and long tracebacks cost time, and only explain a failure.
        arguments = ["-qq", "--assert=plain", "--tb=native"]
        arguments += ["--rootdir", self.settings["root"], "--basetemp", os.path.join(temp, "t")]
        arguments += ["-o", "cache_dir=" + os.path.join(temp, "cache")]
        return [*arguments, *self.settings["arguments"]]

    def id_of(self, node: Any) -> str:
        """The id as it reads in every copy of the project."""
        return portable_id(super().id_of(node), self.settings["root"])

    def override_options(self, options: Any) -> None:
        super().override_options(options)
        # A mutant's run has to repeat the control run, so pytest-randomly gets the same seed.
        if getattr(options, "randomly_seed", None) in ("default", "last"):
            options.randomly_seed = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        gc.enable()
        self.switch_off_coverage(early_config, args)
        early_config.pluginmanager.register(self._collection_order)
        if self.request and self.request["spool"]:
            self._import_tracer = trace_imports(early_config, self.settings["root"])
        yield

    def report_failure(self, test_id: str, report: Any) -> None:
        if report.when == "collect":
            self._broken.append({"id": test_id, "message": failures.cause(report)})
        elif self.request and self.request["fail_fast"]:
            self._session.shouldfail = "stopping at the first failure"

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self._session = session
        if self._import_tracer is not None:
            lines = self._import_tracer.stop()
            self.channel.send("imported", lines={printable(path): lines[path] for path in lines})
        if self.request is not None:
            self.select(self.request)

    def select(self, request: Message) -> None:
        items = self._session.items
        if request["tests"] is not None:
            by_id: dict[str, list[Any]] = {}
            for item in items:
                by_id.setdefault(self.id_of(item), []).append(item)
            ids = _with_stand_ins(request["tests"], list(by_id), set(request["known"]))
            if request["in_suite_order"]:
                wanted = set(ids)
                items[:] = [item for item in items if self.id_of(item) in wanted]
            else:
                items[:] = [item for test_id in ids for item in by_id[test_id]]
        if request["tests"] is None or request["in_suite_order"]:
            collection = describe(self.config, items, self._collection_order, self.id_of)
        else:
            collection = {"tests": [{"id": test_id} for test_id in ids]}
        self.channel.send("collected", collection=collection, broken=self._broken)

    def finish(self, status: int) -> None:
        if self.request is None:
            return
        if not self.request["fail_fast"]:
            loaded = {printable(os.path.realpath(file)) for _, file in modules()}
            self.channel.send("modules", files=sorted(loaded))
        self.channel.send("finished", status=status)


def _with_stand_ins(wanted: list[str], collected: list[str], known: set[str]) -> list[str]:
    """The wanted ids. Where altered code renamed a parametrized case, its new name stands in."""
    present = set(collected)
    known = known.union(wanted)
    new: dict[str, list[str]] = {}
    for name in collected:
        if name not in known:
            new.setdefault(name.partition("[")[0], []).append(name)
    chosen = []
    for name in wanted:
        chosen += [name] if name in present else new.pop(name.partition("[")[0], [])
    return chosen


def _compile(path: str) -> CodeType | None:
    try:
        with open(path, "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(file.read(), path, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError):
        return None


class _PauseWhenCollected:
    """Collects once, then gives each fork the altered functions of one file.

    That is the same as importing the altered file, provided that the altered lines did not run
    during collection, which rtp checks.
    """

    def __init__(self, driver: ScratchDriver, supervisor: Supervisor) -> None:
        self._driver = driver
        self._supervisor = supervisor

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not processes.LINUX or threading.active_count() > 1 or processes.has_children():
            self._supervisor.refuse("a process that has imported this project cannot safely fork")
        root, live = self._driver.settings["root"], swap.LiveCode()
        paths = self._driver.settings["swappable"]
        originals = {path: _compile(os.path.join(root, path)) for path in paths}
        swaps: swap.Swaps = []

        def obstacle(request: Message) -> str | None:
            path: str | None = request["swap"]
            swaps.clear()
            if path is None:
                return None
            old, new = originals.get(path), _compile(os.path.join(root, path))
            found = live.swaps(old, new) if old and new else None
            swaps.extend(found or ())
            return path if found is None else None

        seeded = random.getstate()
        request = _fork_for_request(self._supervisor, obstacle)
        random.setstate(seeded)  # A fork reseeds, which would undo a conftest's seed.
        swap.apply(swaps)
        self._driver.request = request
        self._driver.select(request)
        yield


def _fork_for_request(supervisor: Supervisor, obstacle: Any) -> Message:
    request = supervisor.serve_by_fork(obstacle)
    if request is None:
        os._exit(0)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    return request


def serve_mutants(channel: Channel, settings: Message, supervisor: Supervisor) -> None:
    """Serves requests by forking. It returns only if importing pytest has loaded project code."""
    driver = ScratchDriver(channel, settings)
    if settings["pause"] == "collected":
        driver.run(None, _PauseWhenCollected(driver, supervisor))
    for name in getattr(importlib.import_module("_pytest.config"), "default_plugins", ()):
        importlib.import_module(f"_pytest.{name}")
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    if not any(file and is_within(os.path.abspath(file), settings["root"]) for file in files):
        driver.run(_fork_for_request(supervisor, lambda _: None))
