"""The pytest plugin of one run: picks and orders the tests, and writes what happens as events."""

from __future__ import annotations

import importlib
import json
import os
import sys
import traceback
from typing import Any, Generator, NoReturn

import pytest

from rtp_runner import processes
from rtp_runner.supervisor import Message

if sys.platform != "win32":
    import resource

# Options from the project's `addopts` that would take the run out of our hands.
_OVERRIDES = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "looponfail": False,
    "maxfail": 0,
    "usepdb": False,
    "lf": False,
    "failedfirst": False,
    "stepwise": False,
    "testmon": False,
    "rtp": False,
    "rtp_record": False,
    "rtp_budget": None,
}
_LONGEST_MESSAGE = 500


class Takeover:
    """Switches off what would take the run out of our hands."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        known = early_config.known_args_namespace
        if getattr(known, "cov_source", None):
            known.cov_source = []
            args.append("--no-cov")
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        for name, value in _OVERRIDES.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        yield


class Session:
    """Reports a run. A warm session collects first, and gets its request after a fork."""

    def __init__(self, settings: Message, request: Message | None = None) -> None:
        self.settings = settings
        self._request = request
        self._masks = sorted(
            {settings["root"]: "<root>", sys.prefix: "<env>"}.items(), key=lambda m: -len(m[0])
        )
        self._broken: list[Message] = []
        self._result: Message = {}
        self._session: Any = None
        self._import_tracer: Any = None
        # Held here because tests replace these in their modules.
        self._calls = (os.write, os.getpid, json.JSONEncoder().encode)
        self._events, self._pid = -1, -1
        self._reaped = 0
        if request is not None:
            self._open()

    def _open(self) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._events, self._pid = os.open(self.settings["events"], flags), os.getpid()

    def emit(self, event: str, **fields: Any) -> None:
        write, getpid, encode = self._calls
        if getpid() == self._pid:  # A test's own fork does not speak for the run.
            line = encode({"event": event, **fields}) + "\n"
            write(self._events, line.encode("ascii"))

    def _portable(self, node_id: str) -> str:
        """The id as it reads in every copy of the project."""
        name, bracket, case = node_id.partition("[")
        for path, mask in self._masks:
            if os.path.dirname(path) != path:
                case = case.replace(path + os.sep, mask + os.sep)
        return _printable(name.replace("::()", "") + bracket + case)

    def arguments(self) -> list[str]:
        temp = self.settings["temp"]
        # Rewritten asserts and long tracebacks cost time, and only explain a failure.
        arguments = ["-qq", "--assert=plain", "--tb=native", "--continue-on-collection-errors"]
        arguments += ["--rootdir", self.settings["root"], "--basetemp", os.path.join(temp, "t")]
        arguments += ["-o", "cache_dir=" + os.path.join(temp, "cache"), "-p", "no:randomly"]
        if self._request and self._request["spool"]:
            os.environ.update(RTP_SPOOL=self._request["spool"])
            os.environ.update(RTP_SPOOL_ROOT=self.settings["root"])
            arguments += ["-p", "rtp_pytest.recorder"]
        return [*arguments, *self.settings["arguments"]]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        if self._request and self._request["spool"]:
            # The recorder starts with the first test, so its tracer is borrowed for the imports.
            recorder = importlib.import_module("rtp_pytest.recorder")
            self._import_tracer = recorder.ImportTracer(self.settings["root"])
            self._import_tracer.start()
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._broken.append({"id": _printable(report.nodeid), "message": _cause(report)})

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        self._session = session
        if self._import_tracer is not None:
            self._report_import_lines()
        if self._request is not None:
            self._select(self._request)

    def _report_import_lines(self) -> None:
        lines = {_printable(path): ran for path, ran in self._import_tracer.stop().items()}
        self.emit("imported", lines=lines)
        # A pytest that a test starts is not part of this record.
        os.environ.pop("RTP_SPOOL", None)

    def resume(self, request: Message) -> None:
        """Takes up a request in the fork of a session that has already collected."""
        self._request = request
        self._open()
        self._select(request)

    def _select(self, request: Message) -> None:
        by_id: dict[str, list[Any]] = {}
        for item in self._session.items:
            by_id.setdefault(self._portable(item.nodeid), []).append(item)
        ids = list(by_id)
        if request["tests"] is not None:
            ids = _with_stand_ins(request["tests"], ids, set(request["known"]))
            self._session.items[:] = [item for name in ids for item in by_id[name]]
        self.emit("collected", ids=ids, broken=self._broken)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._result = {"id": self._portable(nodeid), "outcome": "skipped", "seconds": 0.0}
        self._reaped = _reaped_faults()
        self.emit("started", id=self._result["id"])

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self._result
        if not hasattr(report, "context"):  # A subtest's time is part of its test's.
            result["seconds"] += getattr(report, "duration", 0.0)
        if report.when == "call" and processes.has_children():
            result["spawned"] = True
        if result["outcome"] == "failed":
            return
        if report.failed:
            result.update(outcome="failed", message=_cause(report))
        elif report.when == "call":
            result["outcome"] = "passed" if report.passed else "skipped"

    def pytest_runtest_logfinish(self) -> None:
        if _reaped_faults() != self._reaped:
            self._result["spawned"] = True
        self.emit("result", **self._result)
        if self._result["outcome"] == "failed" and self._request and self._request["fail_fast"]:
            self._session.shouldfail = "stopping at the first failure"

    def finish(self, status: int) -> None:
        if self._request and not self._request["fail_fast"]:
            # Reading `__file__` in the usual way would wake lazy modules.
            spaces = (_namespace(module) for module in list(sys.modules.values()))
            files = {file for file in (s.get("__file__") for s in spaces) if isinstance(file, str)}
            loaded = sorted(_printable(os.path.realpath(file)) for file in files)
            self.emit("modules", files=loaded)
        self.emit("finished", status=status)


def _namespace(module: object) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(module, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _reaped_faults() -> int:
    """A count that grows with every child process that has ended, however brief."""
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def _printable(text: str) -> str:
    return text.encode("utf-8", "replace").decode("utf-8")


def _cause(report: Any) -> str:
    """The line of a failure that says what went wrong, for people only."""
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (getattr(crash, "message", None) or str(report.longrepr)).strip().splitlines() or [""]
    return _printable(lines[0 if crash else -1][:_LONGEST_MESSAGE])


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


def run(session: Session, *plugins: object) -> NoReturn:
    """Runs pytest and ends the process, without waiting for threads that tests left running."""
    leave = os._exit
    try:
        arguments = session.arguments()
        sys.argv[:] = ["pytest", *arguments]
        session.finish(int(pytest.main(arguments, [Takeover(), session, *plugins])))
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        leave(1)
    finally:
        leave(0)
