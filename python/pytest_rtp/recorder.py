"""A pytest plugin that spools each test's outcome, duration and coverage as JSON Lines.

It needs only the standard library and pytest, so it loads in any environment:
``RTP_SPOOL=folder pytest -p rtp_recorder``. Every process writes its own file in that folder,
and rtp reads them into its store. ``pytest --rtp`` registers `Recorder` itself.
"""

from __future__ import annotations

import dis
import json
import os
import sys
import threading
import time
import tokenize
import uuid
import warnings
from os.path import isabs, normpath
from types import CodeType, FrameType
from typing import Any, Callable, Generator

import pytest

SPOOL_VERSION = 1


class _Project:
    """Tells the project's files from the rest.

    It answers in the middle of tests that may have mocked `os` or the file system, so it uses
    only what it learnt and imported at the start.
    """

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        inside = os.path.join(self.root, "")
        self._inside, self._separator = inside, os.sep
        self._start = os.path.join(os.getcwd(), "")
        self._aliases = {inside: inside, os.path.join(root, ""): inside}
        for entry in map(str, sys.path):
            real = os.path.join(os.path.realpath(entry), "")
            if real.startswith(inside):
                self._aliases[os.path.join(os.path.abspath(entry), "")] = real
        # tox and `pip install .` run a copy of the package, which stands for the original.
        self._packages = {
            name: base
            for base in ("", "src/")
            if os.path.isdir(os.path.join(self.root, base))
            for name in os.listdir(os.path.join(self.root, base))
        }

    def relative(self, filename: str) -> str | None:
        if filename.startswith("<"):
            return None
        path = normpath(filename if isabs(filename) else self._start + filename)
        _, installed, tail = path.replace(self._separator, "/").rpartition("/site-packages/")
        if installed:
            base = self._packages.get(tail.partition("/")[0])
            return None if base is None else base + tail
        for alias, real in self._aliases.items():
            if path.startswith(alias):
                return (real[len(self._inside) :] + path[len(alias) :]).replace(
                    self._separator, "/"
                )
        return None


class _Code:
    """A code object of the project, and the lines it has run since they were last taken."""

    __slots__ = ("all_lines", "code", "lines", "path", "trace_ids", "tracer")

    def __init__(self, code: CodeType, path: str) -> None:
        self.code = code
        self.path = path
        self.lines: set[int] = set()
        self.all_lines: frozenset[int] = frozenset()
        self.trace_ids: dict[frozenset[int], int | None] = {}
        self.tracer: Any = None


class _Coverage:
    """What ran during one test, or one fixture that several tests share."""

    def __init__(self) -> None:
        self.ran: list[tuple[_Code, frozenset[int]]] = []
        self.opened: set[str] = set()


class _Tracer:
    """Collects nothing: the base of the two real tracers, and the one for outcomes alone."""

    exact = True

    def __init__(self, project: _Project) -> None:
        self._project = project
        self._paths: dict[str, str | None] = {}
        # By identity, because equal code objects can come from different files.
        self._codes: dict[int, _Code] = {}
        self._touched: set[_Code] = set()

    def _learn(self, code: CodeType) -> _Code | None:
        filename = code.co_filename
        if filename not in self._paths:
            is_python = filename.endswith(".py")
            self._paths[filename] = self._project.relative(filename) if is_python else None
        path = self._paths[filename]
        return None if path is None else self._codes.setdefault(id(code), _Code(code, path))

    def resume(self) -> None:
        pass

    def pause(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _rearm(self, entry: _Code) -> None:
        pass

    def take(self, into: _Coverage) -> None:
        """Moves everything seen since the last call."""
        # Other threads may still be adding; theirs wait for the next call.
        for _ in range(len(self._touched)):
            entry = self._touched.pop()
            if entry.lines:
                into.ran.append((entry, frozenset(entry.lines)))
            entry.lines.clear()
            self._rearm(entry)


class _Monitor(_Tracer):
    """Uses `sys.monitoring`: a line reports once for each test, then runs at full speed."""

    def __init__(self, project: _Project, api: Any, tool: int) -> None:
        super().__init__(project)
        self._api, self._tool = api, tool
        self._opened: set[str] = set()
        self._active = False
        codes, touched, disable = self._codes, self._touched, api.DISABLE

        def on_start(code: CodeType, _offset: int) -> object:
            if id(code) not in codes and self._learn(code):
                api.set_local_events(tool, code, api.events.LINE)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            entry = codes.get(id(code))
            if entry is not None:
                entry.lines.add(line)
                touched.add(entry)
            return disable

        def on_audit(event: str, args: tuple[Any, ...]) -> None:
            if event == "open" and self._active and type(args[0]) is str:
                self._opened.add(args[0])

        api.use_tool_id(tool, "rtp")
        api.register_callback(tool, api.events.PY_START, on_start)
        api.register_callback(tool, api.events.LINE, on_line)
        api.set_events(tool, api.events.PY_START)
        # An earlier session in this process may have switched events off under the same id.
        api.restart_events()
        sys.addaudithook(on_audit)

    def resume(self) -> None:
        self._active = True

    def pause(self) -> None:
        self._active = False

    def _rearm(self, entry: _Code) -> None:
        # restart_events() would wake every function of pytest too, and other tools' events.
        self._api.set_local_events(self._tool, entry.code, 0)
        self._api.set_local_events(self._tool, entry.code, self._api.events.LINE)

    def take(self, into: _Coverage) -> None:
        super().take(into)
        while self._opened:
            into.opened.add(self._opened.pop())

    def close(self) -> None:
        self._api.set_events(self._tool, 0)
        for entry in list(self._codes.values()):
            self._api.set_local_events(self._tool, entry.code, 0)
        self._api.free_tool_id(self._tool)


class _Fallback(_Tracer):
    """Uses `sys.settrace`, or where a debugger or coverage.py holds that, `sys.setprofile`.

    A profile function sees calls but not lines, so every line of a called function counts.
    """

    def __init__(self, project: _Project) -> None:
        super().__init__(project)
        codes, paths, touched = self._codes, self._paths, self._touched

        def learn(code: CodeType) -> _Code | None:
            entry = self._learn(code)
            if entry is None:
                return None
            lines = entry.lines
            starts = {line for _, line in dis.findlinestarts(code) if line}
            entry.all_lines = frozenset(starts - {code.co_firstlineno} or starts)

            def on_line(frame: FrameType, _event: str, _arg: object) -> Any:
                line = frame.f_lineno
                if line not in lines:
                    lines.add(line)
                    touched.add(entry)
                return on_line

            entry.tracer = on_line
            return entry

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            code = frame.f_code
            if paths.get(code.co_filename, "") is None:
                return None
            entry = codes.get(id(code)) or learn(code)
            # A function that has run all its lines in this test has nothing more to tell.
            if entry is None or entry.all_lines <= entry.lines:
                return None
            return entry.tracer

        def on_profile(frame: FrameType, event: str, _arg: object) -> None:
            if event == "call" and paths.get(frame.f_code.co_filename, "") is not None:
                entry = codes.get(id(frame.f_code)) or learn(frame.f_code)
                if entry is not None and not entry.lines:
                    entry.lines.update(entry.all_lines)
                    touched.add(entry)

        self._on_call, self._on_profile = on_call, on_profile

    def resume(self) -> None:
        if sys.gettrace() is None:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif sys.getprofile() is None:
            self.exact = False
            threading.setprofile(self._on_profile)
            sys.setprofile(self._on_profile)

    def pause(self) -> None:
        # A debugger that took over in mid-test keeps its hook.
        nothing: Any = None
        if sys.gettrace() is self._on_call:
            sys.settrace(None)
        if getattr(threading, "_trace_hook", None) is self._on_call:
            threading.settrace(nothing)
        if sys.getprofile() is self._on_profile:
            sys.setprofile(None)
            threading.setprofile(nothing)


def _best_tracer(project: _Project) -> _Tracer:
    api = getattr(sys, "monitoring", None)
    # The other ids are reserved for debuggers, coverage tools, profilers and optimizers.
    free = [tool for tool in (4, 3) if api is not None and api.get_tool(tool) is None]
    return _Monitor(project, api, free[0]) if free else _Fallback(project)


class _Spool:
    """One process's file. Sources and sets of lines are written once, then named by number."""

    def __init__(self, folder: str, project: _Project) -> None:
        self._path = os.path.join(os.path.abspath(folder), f"{uuid.uuid4().hex}.jsonl")
        self._project = project
        self._started = time.time()
        self._waiting: list[tuple[dict[str, Any], _Coverage | None]] = []
        self._pending: list[dict[str, Any]] = [{"event": "start", "version": SPOOL_VERSION}]
        self._files: dict[str, int | None] = {}
        self._opened: dict[str, str | None] = {}
        self._traces = 0
        self._broken = False
        self._encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        # Opened now and unbuffered: tests fake the file system, fork, and kill the process.
        os.makedirs(folder, exist_ok=True)
        self._file = open(self._path, "ab", buffering=0)  # noqa: SIM115

    def add(self, event: dict[str, Any], coverage: _Coverage | None = None) -> None:
        """Touches no file, so it is safe while a test's mocks are in place."""
        self._waiting.append((event, coverage))

    def _describe(self, event: dict[str, Any], coverage: _Coverage | None) -> None:
        if coverage is not None and coverage.ran:
            ran = {self._trace_id(entry, lines) for entry, lines in coverage.ran}
            event["ran"] = [trace for trace in ran if trace is not None]
            event["opened"] = sorted(filter(None, map(self._data_file, coverage.opened)))
        self._pending.append(event)

    def _trace_id(self, entry: _Code, lines: frozenset[int]) -> int | None:
        if lines not in entry.trace_ids:
            file = self._file_id(entry.path)
            entry.trace_ids[lines] = None if file is None else self._traces
            if file is not None:
                self._traces += 1
                code = entry.code
                first = 0 if code.co_name == "<module>" else code.co_firstlineno
                ran = sorted(filter(None, lines))
                self._pending.append({"event": "trace", "file": file, "first": first, "lines": ran})
        return entry.trace_ids[lines]

    def _file_id(self, path: str) -> int | None:
        if path not in self._files:
            number = sum(known is not None for known in self._files.values())
            self._files[path] = None
            full = os.path.join(self._project.root, path)
            try:
                # A file saved during the run may not be the one that was imported.
                if not self._started < os.stat(full).st_mtime <= time.time():
                    with tokenize.open(full) as source:
                        self._pending.append({"event": "file", "path": path, "text": source.read()})
                    self._files[path] = number
            except (OSError, SyntaxError, ValueError):
                pass  # It is gone or is not text, so no change can name its lines.
        return self._files[path]

    def _data_file(self, name: str) -> str | None:
        if name not in self._opened:
            path = None if name.endswith((".py", ".pyc")) else self._project.relative(name)
            exists = path and os.path.isfile(os.path.join(self._project.root, path))
            self._opened[name] = path if exists else None
        return self._opened[name]

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if self._broken:
            return
        try:
            for event, coverage in waiting:
                self._describe(event, coverage)
            text = "".join(self._encode(event) + "\n" for event in self._pending)
            self._pending.clear()
            data = text.encode("utf-8", "replace")
            while data:
                data = data[self._file.write(data) :]
        except Exception as error:  # A full disk, or a mock that outlived its test.
            self._broken = True
            with warnings.catch_warnings():
                warnings.simplefilter("always")  # `-W error` must not turn this into a failure.
                warnings.warn(f"rtp stopped recording to {self._path}: {error}", stacklevel=1)

    def close(self) -> None:
        self.flush()
        self._file.close()


def fixture_key(fixturedef: Any) -> str:
    """Names a fixture by where it is defined, the same way in every run."""
    return f"{fixturedef.baseid}::{fixturedef.argname}"


def shared_fixtures(item: Any) -> list[Any]:
    """The definitions of the fixtures that `item` asks for and that outlive one test."""
    by_name = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return [each for chain in by_name.values() for each in chain if each.scope != "function"]


class Recorder:
    """The plugin. With `coverage` off it keeps only outcomes and durations."""

    def __init__(self, root: str, folder: str, coverage: bool) -> None:
        project = _Project(root)
        self._spool = _Spool(folder, project)
        self._project = project
        self._wants_coverage = coverage
        self._tracer = _Tracer(project)
        # Held here because freezegun replaces the clocks that it finds in modules.
        self._clock: Callable[[], float] = time.perf_counter
        self._masks = sorted(
            {project.root: "<root>", root: "<root>", sys.prefix: "<env>"}.items(),
            key=lambda mask: -len(mask[0]),
        )
        self._collected: dict[int, str] = {}
        self._test: dict[str, Any] | None = None
        # The test, then each shared fixture being set up or torn down inside it.
        self._stack = [_Coverage()]
        self._shared_seconds = 0.0
        self._instances: dict[int, int] = {}
        self._instance_count = 0

    def _portable(self, node_id: str) -> str:
        name, bracket, case = node_id.partition("[")
        for path, mask in self._masks:
            if os.path.dirname(path) != path:  # A project at / would mask every slash.
                case = case.replace(path + os.sep, mask + os.sep)
        return name.replace("::()", "") + bracket + case

    def pytest_itemcollected(self, item: Any) -> None:
        # Noted now, because xdist's `--dist loadgroup` later adds the group to the id.
        self._collected[id(item)] = self._portable(item.nodeid)

    def pytest_collection_finish(self) -> None:
        # Tests that were deselected, or cut off by -x, are not new the next time.
        self._spool.add({"event": "collected", "ids": list(self._collected.values())})
        self._spool.flush()
        if self._wants_coverage:
            self._tracer.close()
            self._tracer = _best_tracer(self._project)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._tracer.take(_Coverage())
        self._stack = [_Coverage()]
        self._shared_seconds = 0.0
        node_id = self._collected.get(id(item)) or self._portable(item.nodeid)
        test: dict[str, Any] = {"event": "test", "id": node_id, "seconds": 0.0}
        self._test = test
        yield
        self._test = None
        self._tracer.take(self._stack[0])
        if "outcome" in test:  # Otherwise it was interrupted, or only set up.
            test["shared_seconds"] = self._shared_seconds
            test["exact"] = self._tracer.exact
            self._spool.add(test, self._stack[0])
        self._spool.flush()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, Any, None]:
        self._tracer.resume()
        yield
        self._tracer.pause()

    pytest_runtest_call = pytest_runtest_setup

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: Any) -> Generator[None, Any, None]:
        if self._test is not None:
            # The request also knows what the test asked for with getfixturevalue().
            asked = getattr(getattr(item, "_request", None), "_fixture_defs", {})
            used = {id(each) for each in (*shared_fixtures(item), *asked.values())}
            self._test["fixtures"] = [self._instances[key] for key in used & set(self._instances)]
        self._tracer.resume()
        yield
        self._tracer.pause()

    def pytest_runtest_logreport(self, report: Any) -> None:
        test = self._test
        if test is None:
            return
        if not hasattr(report, "context"):  # A subtest's time is part of its test's.
            test["seconds"] += getattr(report, "duration", 0.0)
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
        instance = self._instances[id(fixturedef)] = self._instance_count
        self._instance_count += 1
        marks: list[tuple[float, float]] = []

        def enter() -> None:
            self._tracer.take(self._stack[-1])
            self._stack.append(_Coverage())
            marks.append((self._clock(), self._shared_seconds))

        def leave() -> None:
            if not marks:
                return
            started, shared_before = marks.pop()
            seconds = self._clock() - started - (self._shared_seconds - shared_before)
            self._shared_seconds += seconds
            coverage = self._stack.pop()
            self._tracer.take(coverage)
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
        self._tracer.close()
        self._spool.close()


def pytest_configure(config: Any) -> None:
    """Starts recording when this file is loaded with `-p` and RTP_SPOOL names a folder."""
    folder = os.environ.get("RTP_SPOOL")
    if folder:
        root = os.environ.get("RTP_SPOOL_ROOT") or str(config.rootdir)
        config.pluginmanager.register(Recorder(root, folder, coverage=True), "rtp-recorder")
