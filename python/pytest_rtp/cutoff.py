"""Leaves tests out of a session, and makes sure that other plugins know.

A plugin that judges the suite at the end, such as one that prunes snapshots or enforces a coverage
floor, takes a test that was neither run nor deselected for one that found nothing.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import time
from typing import Any, Callable, Generator, Iterable, Sequence

import pytest
from _pytest.reports import TestReport

from .constraints import with_foreign_files_together

_OURS = __name__.partition(".")[0]
LEFT_OUT = "rtp left this test out"


def is_installed(plugin_or_function: Any) -> bool:
    """Whether it comes from a package in the environment or from rtp, and not from the project."""
    module = _module_name(plugin_or_function)
    folders = (getattr(sys.modules.get(module), "__file__", None) or "").split(os.sep)
    is_package = "site-packages" in folders or "dist-packages" in folders
    return is_package or module.partition(".")[0] in (_OURS, "_pytest")


def _module_name(owner: Any) -> str:
    return str(owner.__name__ if inspect.ismodule(owner) else getattr(owner, "__module__", ""))


def report_as_skipped(config: Any, node_ids: Iterable[str], *, to: Callable[[Any], bool]) -> None:
    """Shows each test as skipped to the plugins that `to` accepts, and to no others."""
    manager = config.pluginmanager
    others = [plugin for plugin in manager.get_plugins() if not to(plugin)]
    tell = manager.subset_hook_caller("pytest_runtest_logreport", others)
    for node_id in node_ids if tell.get_hookimpls() else ():
        path, _, name = node_id.partition("::")
        reason = (path, 0, f"Skipped: {LEFT_OUT}")
        with contextlib.suppress(Exception):  # A plugin may expect more of a report than this has.
            tell(report=TestReport(node_id, (path, None, name), {}, "skipped", reason, "setup"))


def writes_junit(plugin: Any) -> bool:
    return _module_name(plugin) == "_pytest.junitxml"


def lift_coverage_floor(config: Any) -> str | None:
    """Keeps pytest-cov from holding a part of the suite to its floor. Returns what to say of it."""
    options = getattr(config.pluginmanager.getplugin("_cov"), "options", None)
    if options is None or not options.cov_fail_under:
        return None
    floor, options.cov_fail_under = options.cov_fail_under, 0
    return f"the coverage floor of {floor:g}% was not checked, since only a part of the suite ran"


def spare_snapshots(config: Any) -> None:
    """Keeps syrupy from judging any snapshot unused.

    It tells a test's snapshots by the function's name, so once one case has run, it takes those of
    the cases that were deselected for obsolete.
    """
    syrupy = getattr(config, "_syrupy", None)
    if syrupy is not None:
        config.option.disable_unused_snapshots = True
        # Older versions lack that option.
        config.option.warn_unused_snapshots = True
        syrupy.remove_unused_snapshots = lambda *_, **__: None


class Cutoff:
    """The plugin that puts the chosen tests in order, and stops them when their time is up."""

    def __init__(self, *, in_xdist_worker: bool = False) -> None:
        self._in_xdist_worker = in_xdist_worker
        self.is_told_to_stop: Callable[[], bool] = lambda: False
        self.has_stopped = False
        # Whether the session has less than the whole suite.
        self.is_part = False
        self.lifted_floor: str | None = None
        self._deadline: float | None = None
        self._seconds_needed: dict[Any, float] = {}
        self._unfinished: dict[Any, None] = {}
        # Held here because freezegun replaces the clocks that it finds in modules.
        self._clock = time.monotonic

    def select(
        self, config: Any, items: list[Any], order: Sequence[int], seconds_needed: Sequence[float]
    ) -> None:
        """Keeps the items at the indices in `order`, and deselects the others.

        Each test starts only while the time that it needs, which mostly is none, is left.
        """
        chosen = set(order)
        left_out = [item for index, item in enumerate(items) if index not in chosen]
        self._seconds_needed = dict(zip((items[index] for index in order), seconds_needed))
        items[:] = [items[order[place]] for place in with_foreign_files_together(items, order)]
        # pytest-xdist's worker cannot tell which tests are its own until it is given them.
        if not self._in_xdist_worker:
            self._unfinished = dict.fromkeys(items)
        if left_out:
            self.is_part = True
            config.hook.pytest_deselected(items=left_out)

    def start_clock(self, seconds: float) -> None:
        if self._deadline is None:
            self._deadline = self._clock() + seconds

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> bool | None:
        """Passes over the tests that pytest-xdist still hands out after the stop."""
        if self.has_stopped:
            self._unfinished[item] = None
        return self.has_stopped or None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        yield
        if call.when == "teardown":
            self._unfinished.pop(item, None)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: Any, nextitem: Any) -> None:
        """Durations are estimates, so the run stops when the time is up, whatever was planned."""
        if nextitem is None or not (self.is_told_to_stop() or self._lacks_time_for(nextitem)):
            return
        self.has_stopped = True
        items = item.session.items
        if not self._in_xdist_worker:
            del items[items.index(item) + 1 :]
        # This test is now the last, so it tears down the shared fixtures and reports their errors.
        # pytest has no public way to say that this late.
        state = item.session._setupstate
        if hasattr(state, "teardown_all"):  # Before pytest 7.
            state.teardown_all()
        else:
            state.teardown_exact(None)

    def _lacks_time_for(self, item: Any) -> bool:
        needed = self._seconds_needed.get(item, 0.0)
        return self._deadline is not None and self._clock() + needed > self._deadline

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        yield
        if self.is_part or self.has_stopped:
            self.lifted_floor = self.lifted_floor or lift_coverage_floor(session.config)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        config, unfinished = session.config, list(self._unfinished)
        if unfinished or self.is_part or self.has_stopped:
            spare_snapshots(config)
        if unfinished and not config.option.collectonly:
            is_plain_stop = session.shouldfail or session.shouldstop or session.exitstatus == 2
            if not is_plain_stop and not self._in_xdist_worker:
                config.hook.pytest_deselected(items=unfinished)
            # Some plugins note the selection once, after collection. To them, being skipped is the
            # only way for a test to drop out later.
            reporter = config.pluginmanager.getplugin("terminalreporter")

            def judges_the_suite(plugin: Any) -> bool:
                package = _module_name(plugin).partition(".")[0]
                is_other = package not in (_OURS, "_pytest", "xdist") and plugin is not reporter
                return is_other and is_installed(plugin)

            report_as_skipped(config, (item.nodeid for item in unfinished), to=judges_the_suite)
        yield
