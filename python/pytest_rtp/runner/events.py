"""The pytest plugin that every driver builds on: it follows one session and sends what happens."""

from __future__ import annotations

import os
import sys
import traceback
from typing import Any, Generator, NoReturn

import pytest

from ..ids import project_id
from ..recorder import Recorder
from . import failures, processes
from .channel import Message, Sender, printable

if sys.platform != "win32":
    import resource

# For a session of rtp's own: options from `addopts` that would take it out of our hands.
OWN_SESSION: dict[str, object] = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "maxfail": 0,
    "usepdb": False,
    "trace": False,
    "continue_on_collection_errors": True,
    "randomly_reorganize": False,
}
# The installed plugin would rank the session a second time.
_OVERRIDES: dict[str, object] = {
    "rtp": False,
    "rtp_affected": False,
    "rtp_record": False,
    "rtp_top": None,
    "rtp_budget": None,
    "rtp_confidence": None,
    "rtp_observe": False,
    "rtp_shard": None,
    "rtp_replay": None,
    "rtp_save_order": None,
    "rtp_diff": None,
    "rtp_strict": False,
}
# Options that choose tests by earlier runs. Mutants have to run them all.
HISTORY_OPTIONS = ("lf", "failedfirst", "newfirst", "stepwise", "testmon")
_INTERRUPTED = 2


class Driver:
    """One pytest session. `request` is None for as long as the session waits for one."""

    def __init__(self, channel: Sender, settings: Message) -> None:
        self.channel = channel
        self.settings = settings
        self.request: Message | None = None
        self.overrides = dict(_OVERRIDES)
        self._ids: dict[str, str] = {}
        self._result: Message = {}
        self._reaped = 0

    def arguments(self) -> list[str]:
        """pytest's command line."""
        raise NotImplementedError

    def report_failure(self, test_id: str, report: Any) -> None:
        """Called for each report of a test or a collector that failed."""
        raise NotImplementedError

    def finish(self, status: int) -> None:
        """Called last, with pytest's exit code."""
        raise NotImplementedError

    def take_request(self, request: Message | None) -> None:
        self.request = request

    def id_of(self, node: Any) -> str:
        return printable(project_id(node, self.settings["root"]))

    def run(self, request: Message | None, *plugins: object) -> NoReturn:
        """Runs pytest and ends the process, without waiting for threads that tests left running."""
        leave, exit_code = os._exit, 1
        self.take_request(request)
        try:
            arguments = self.arguments()
            sys.argv[:] = ["pytest", *arguments]
            try:
                status = int(pytest.main(arguments, [self, *plugins]))
            except KeyboardInterrupt:
                status = _INTERRUPTED
            except SystemExit as stop:
                status = stop.code if isinstance(stop.code, int) else 1
            self.finish(status)
            exit_code = 0
        except BaseException:
            print(failures.without_machinery(traceback.format_exc()), file=sys.stderr)
        finally:
            try:
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                leave(exit_code)

    def override_options(self, options: Any) -> None:
        for name, value in self.overrides.items():
            if hasattr(options, name):
                setattr(options, name, value)

    def switch_off_coverage(self, early_config: Any, args: list[str]) -> None:
        known = early_config.known_args_namespace
        if getattr(known, "cov_source", None):
            known.cov_source = []
            args.append("--no-cov")

    def start_recording(self, config: Any) -> None:
        if self.request and self.request["spool"]:
            root, spool = self.settings["root"], self.request["spool"]
            recorder = Recorder(root, spool, self.request["coverage"])
            config.pluginmanager.register(recorder, "rtp-recorder")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        self.override_options(config.option)
        yield

    def pytest_configure(self, config: Any) -> None:
        self.config = config
        self.start_recording(config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.File):
            self._ids[collector.nodeid] = self.id_of(collector)
            if self.request is not None:
                self.channel.send("collecting", id=self._ids[collector.nodeid])

    def pytest_collectreport(self, report: Any) -> None:
        if report.nodeid in self._ids and self.request is not None:
            self.channel.send("collecting", id=None)
        if report.failed:
            self.report_failure(self._id_for(report.nodeid) or ".", report)

    def _id_for(self, node_id: str) -> str:
        return self._ids.get(node_id) or printable(node_id)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> None:
        self._ids[item.nodeid] = self.id_of(item)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._result = {"id": self._id_for(nodeid), "outcome": "skipped", "seconds": 0.0}
        self._reaped = _reaped_page_faults()
        self.channel.send("started", id=self._result["id"])

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self._result
        if not result:
            return
        if not hasattr(report, "context"):  # A subtest's time is part of its test's.
            result["seconds"] += getattr(report, "duration", 0.0)
        if report.when == "call" and processes.has_children():
            result["spawned"] = True
        if report.failed:
            self.report_failure(result["id"], report)
        if result["outcome"] in ("failed", "rerun"):
            return
        if report.failed:
            result.update(outcome="failed", message=failures.cause(report))
        elif report.outcome == "rerun":  # pytest-rerunfailures is going to try it again.
            result["outcome"] = "rerun"
        elif report.when == "call":
            result["outcome"] = "passed" if report.passed else "skipped"

    def pytest_runtest_logfinish(self) -> None:
        result, self._result = self._result, {}
        if result and result["outcome"] != "rerun":
            if _reaped_page_faults() != self._reaped:
                result["spawned"] = True
            self.channel.send("result", **result)


def _reaped_page_faults() -> int:
    """A count that grows with every child process that has ended, however brief."""
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
