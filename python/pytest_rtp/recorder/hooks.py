"""The pytest hooks that book time and coverage to each test and each shared fixture."""

from __future__ import annotations

import time
from typing import Any, Callable, Generator

import pytest

from ..ids import portable_id, project_id
from .coverage import Coverage
from .imports import take_imports, trace_imports
from .paths import ProjectPaths
from .spool import Spool
from .watcher import Watcher


def fixture_key(fixturedef: Any) -> str:
    """Names a fixture by where it is defined, the same way in every run."""
    return f"{fixturedef.baseid}::{fixturedef.argname}"


def shared_fixtures(item: Any) -> list[Any]:
    """The definitions of the fixtures that `item` asks for and that outlive one test."""
    by_name = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return [each for chain in by_name.values() for each in chain if each.scope != "function"]


class Recorder:
    """The plugin. With `coverage` off it keeps only outcomes and durations."""

    def __init__(
        self,
        root: str,
        folder: str,
        coverage: bool,
        watcher: Watcher | None = None,
        prefix: str = "",
    ) -> None:
        self._watcher = watcher or Watcher(ProjectPaths(root))
        self._project = self._watcher.project
        self._spool = Spool(folder, self._project, prefix)
        self._wants_coverage = coverage
        # Held here because freezegun replaces the clocks that it finds in modules.
        self._clock: Callable[[], float] = time.perf_counter
        self._root = root
        self._collected: dict[int, str] = {}
        self._test: dict[str, Any] | None = None
        # The test, then each shared fixture being set up or torn down inside it.
        self._stack = [Coverage()]
        self._shared_seconds = 0.0
        self._instances: dict[Any, int] = {}
        self._instance_count = 0

    def _id_of(self, item: Any) -> str:
        return portable_id(project_id(item, self._root), self._root)

    def pytest_collectstart(self, collector: Any) -> None:
        if self._wants_coverage:
            trace_imports(collector.config, self._root)

    def pytest_itemcollected(self, item: Any) -> None:
        # Noted now, because xdist's `--dist loadgroup` later adds the group to the id.
        self._collected[id(item)] = self._id_of(item)

    def pytest_collection_finish(self, session: Any) -> None:
        # Tests that were deselected, or cut off by -x, are not new the next time.
        collected = {"event": "collected", "ids": list(self._collected.values())}
        self._spool.add(collected, take_imports(session.config, self._project))
        self._spool.flush()
        if self._wants_coverage:
            self._watcher.start(self._spool.folder)

    def begin_test(self, item: Any) -> None:
        self._stack = [self._watcher.begin_test()]

    def end_test(self) -> None:
        self._watcher.take(self._stack[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self.begin_test(item)
        self._shared_seconds = 0.0
        node_id = self._collected.get(id(item)) or self._id_of(item)
        test: dict[str, Any] = {"event": "test", "id": node_id, "seconds": 0.0}
        self._test = test
        yield
        self._test = None
        self.end_test()
        if "outcome" in test:  # Otherwise it was interrupted, or only set up.
            test["shared_seconds"] = self._shared_seconds
            test["exact"] = self._watcher.tracer.exact
            self._spool.add(test, self._stack[0])
        self._spool.flush()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        self._watcher.resume()
        yield
        self._watcher.pause()

    pytest_runtest_call = pytest_runtest_setup

    def note_fixtures(self, item: Any) -> None:
        if self._test is not None:
            # The request also knows what the test asked for with getfixturevalue().
            asked = getattr(getattr(item, "_request", None), "_fixture_defs", {})
            used, known = {*shared_fixtures(item), *asked.values()}, self._instances
            self._test["fixtures"] = [known[each] for each in used if each in known]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: Any) -> Generator[None, Any, None]:
        self.note_fixtures(item)
        self._watcher.resume()
        yield
        self._watcher.pause()

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self._test
        if test is None:
            return
        if not hasattr(report, "context"):  # A subtest's time is part of its test's.
            test["seconds"] += getattr(report, "duration", 0.0)
        if report.outcome == "rerun":  # pytest-rerunfailures is going to try it again.
            test["retried"] = True
        if report.failed:
            test["outcome"] = "failed"
        elif test.get("outcome") != "failed" and (report.skipped or report.when == "call"):
            test["outcome"] = "skipped" if report.skipped else "passed"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """Books a shared fixture's time and lines to it, not to the test that came first."""
        if fixturedef.scope == "function":
            yield
            return
        instance = self._instances[fixturedef] = self._instance_count
        self._instance_count += 1
        marks: list[tuple[float, float]] = []

        def enter() -> None:
            self._watcher.take(self._stack[-1])
            self._stack.append(Coverage())
            marks.append((self._clock(), self._shared_seconds))

        def leave() -> None:
            if not marks:
                return
            started, shared_before = marks.pop()
            seconds = self._clock() - started - (self._shared_seconds - shared_before)
            self._shared_seconds += seconds
            coverage = self._stack.pop()
            self._watcher.take(coverage)
            if self._watcher.children is not None:
                self._watcher.children.give_to_fixture(coverage)
            key = fixture_key(fixturedef)
            event = {"event": "fixture", "instance": instance, "key": key, "seconds": seconds}
            self._spool.add(event, coverage)

        # Finalizers run last in, first out, so these two bracket the fixture's own teardown.
        fixturedef.addfinalizer(leave)
        enter()
        yield
        leave()
        fixturedef.addfinalizer(enter)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._spool.flush()

    def pytest_unconfigure(self) -> None:
        self._watcher.close()
        self._spool.close()
