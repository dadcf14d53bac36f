"""Runs one batch in the user's checkout, as the session they would get by naming its files."""

from __future__ import annotations

import atexit
import gc
import io
import json
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any, Generator, Iterator

import pytest

from ..collection import CollectionOrder, describe
from ..cutoff import Cutoff, is_installed
from ..recorder import trace_imports
from . import failures, reports
from .channel import Channel, Message, printable
from .comparison import Comparison
from .events import HISTORY_OPTIONS, Driver
from .worker import Worker, needs_controller

# Importing makes many objects and little garbage, so until the first test we seldom look for it.
_IMPORT_THRESHOLD = 100_000


def folder_of(node: Any) -> Path | None:
    """The folder that a node stands for, unless it stands for a file or a part of one."""
    path: Path = node.path
    if isinstance(node, pytest.Package):  # Before pytest 8 its path is its `__init__.py`.
        return path if path.is_dir() else path.parent
    return path if isinstance(node, getattr(pytest, "Directory", ())) else None


def has_session_hooks(config: Any) -> bool:
    """Whether the project acts when a session starts or ends, so that two must never overlap."""
    hook = config.hook
    hooks = (hook.pytest_sessionstart, hook.pytest_sessionfinish, hook.pytest_unconfigure)
    functions = (each.function for caller in hooks for each in caller.get_hookimpls())
    return not all(map(is_installed, functions))


class BatchDriver(Driver):
    """Collects the request's files, asks rtp for their tests' order, and runs that."""

    def __init__(self, channel: Channel, settings: Message) -> None:
        super().__init__(channel, settings)
        if settings["live"]:
            self.overrides.update(dict.fromkeys(HISTORY_OPTIONS, False), xmlpath=None)
        self._collection_order = CollectionOrder()
        self._cutoff = Cutoff()
        self._comparison = Comparison()
        self._worker: Worker | None = None
        self._whole_suite_option: str | None = None
        self._scope: list[str] = []
        self._has_narrowed = False
        # The batch's files and the folders that lead to them; None for all.
        self._wanted_paths: set[Path] | None = None
        self._junit_path: str | None = None
        self._terminal = io.StringIO()
        self._gc_thresholds = gc.get_threshold()
        self._printed_bytes = 0
        self._has_snapshot_tests = False
        self._failures_left: int | None = None
        self._ending: Message = {"session_fixture_seconds": 0.0}
        # Held here because freezegun replaces the clocks that it finds in modules.
        self._clock = time.perf_counter

    def arguments(self) -> list[str]:
        arguments = ["--color=no"]
        if self.settings["live"]:
            home = self.settings["home"]
            # pytest's own tracebacks parse each file in them, which takes longer than most tests.
            arguments += ["--tb=native", "--basetemp", os.path.join(home, "t")]
            arguments += ["-o", "cache_dir=" + os.path.join(home, "cache")]
        return [*arguments, *self.settings["arguments"]]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        gc.set_threshold(_IMPORT_THRESHOLD)
        gc.enable()
        known = early_config.known_args_namespace
        self.override_options(known)
        self._whole_suite_option = reports.whole_suite_option(known)
        if self.settings["live"]:
            self.switch_off_coverage(early_config, args)
            early_config.pluginmanager.register(self._comparison)
        for plugin in (self._collection_order, self._cutoff):
            early_config.pluginmanager.register(plugin)
        if self.request is not None:
            if self.request["worker"] and self._whole_suite_option:
                self._run_alone(f"{self._whole_suite_option} needs one session")
            elif self.request["worker"]:
                self._worker = Worker(early_config, self.request, self._cutoff)
            if not self._whole_suite_option:
                reports.redirect_coverage(known, self.request)
            if self.request["coverage"]:
                trace_imports(early_config, self.settings["root"])
        with reports.without_our_files_in_coverage(known):
            outcome = yield
        error = outcome.excinfo and outcome.excinfo[1]
        if type(error).__name__ == "ConftestImportFailure" and self.request is not None:
            self._report_broken_conftest(error)

    @pytest.hookimpl(specname="pytest_load_initial_conftests")
    def pytest_before_first_conftest(self) -> None:
        if self._worker:
            self._worker.register()

    def _run_alone(self, reason: str) -> None:
        """Leaves the whole batch to the first worker, as an ordinary session."""
        assert self.request is not None
        if self.request["worker"]["index"] > 0:
            self._ending["surplus"] = True
            raise SystemExit(0)
        self.channel.send("warning", text=f"the tests run in one process, since {reason}")
        if self._worker:
            self._worker.resign()
            self._worker = None

    def _report_broken_conftest(self, error: Any) -> None:
        cause = getattr(error, "cause", None) or error.excinfo[1]
        text = "".join(traceback.format_exception(type(cause), cause, cause.__traceback__))
        root = self.settings["root"]
        path = os.path.relpath(str(error.path), root).replace(os.sep, "/")
        self.channel.send("failed", **failures.describe(path, text, root, root))
        self._ending["broken_conftest"] = path

    def override_options(self, options: Any) -> None:
        super().override_options(options)
        if self._worker:
            self._worker.separate_temporary_folder(options)

    @pytest.hookimpl(specname="pytest_cmdline_main", tryfirst=True)
    def pytest_before_configuration(self, config: Any) -> None:
        if self._worker and needs_controller(config):
            self._run_alone("a conftest.py sets up pytest-xdist's workers")
        if self.request is None:
            return
        self._junit_path = reports.redirect_junit(config, self.request)
        workers = _worker_count(self.asked.get("numprocesses"))
        if workers > 1 and self.request["may_ask_for_workers"] and not self._whole_suite_option:
            self._ending["wants_workers"] = workers
            raise SystemExit(0)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session
        reporter = self.config.pluginmanager.getplugin("terminalreporter")
        if reporter is not None:
            reporter._tw._file = self._terminal
        if self.request is not None and not self._whole_suite_option:
            self._ending.update(reports.prepare_coverage(self.config, self.request))

    @pytest.hookimpl(specname="pytest_collectreport", tryfirst=True)
    def pytest_narrow_collection(self, report: Any) -> None:
        """pytest has found what its arguments name, and is about to look inside."""
        session = self._session
        if self.request is None or report.nodeid != session.nodeid or self._has_narrowed:
            return
        self._has_narrowed = True
        self.channel.send(
            "configured",
            has_session_hooks=has_session_hooks(self.config),
            needs_one_session=bool(self._whole_suite_option),
            junit=self._junit_path,
        )
        root = Path(self.settings["root"])
        places = (folder_of(node) or node.path for node in report.result)
        self._scope = [_relative(place, root) for place in places]
        files = self._files()
        wanted = None if files is None else {root / file for file in files}
        folders = {folder for path in wanted or () for folder in path.parents}
        unwanted = {root / file for file in self.request["crashing_files"]}
        collect_inside = session.genitems

        def collect_if_wanted(node: Any) -> Iterator[Any]:
            folder = folder_of(node)
            is_wanted = wanted is None or (folder in folders if folder else node.path in wanted)
            if is_wanted and node.path not in unwanted:
                yield from collect_inside(node)

        session.genitems = collect_if_wanted
        if wanted is not None:
            self._wanted_paths = wanted | folders
            # Plugins that judge the whole suite look here to tell that this is only a part.
            self.config.args = sorted(map(str, wanted))
            self.config.option.file_or_dir = list(self.config.args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Saves pytest from making a collector for every other file in the batch's folders."""
        is_unwanted = self._wanted_paths is not None and collection_path not in self._wanted_paths
        # Before pytest 8, a package is collected through its `__init__.py`.
        return (is_unwanted and collection_path.name != "__init__.py") or None

    def _files(self) -> list[str] | None:
        """The files to collect; None for all that pytest finds."""
        assert self.request is not None
        files: list[str] | None = self.request["files"]
        return None if self._whole_suite_option and self.request["may_widen"] else files

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Runs last, after every other plugin has deselected and sorted."""
        outcome = yield
        if outcome.excinfo or self.request is None:
            return
        config = self.config
        self._has_snapshot_tests = hasattr(config, "_syrupy") and any(
            "snapshot" in getattr(item, "fixturenames", ()) for item in items
        )
        collection = describe(config, items, self._collection_order, self.id_of, self.asked)
        if not self.settings["live"]:
            collection["max_failures"] = self.asked.get("maxfail") or None
            collection["workers"] = self.request["worker"] and self.request["worker"]["count"]
        collection["scope"] = self._scope or None
        collection["is_whole_suite"] = self._files() is None
        self.channel.send("collected", collection=collection)
        order = _wait_for(self.request["order"])
        self._cutoff.select(config, items, order["tests"], order["seconds_needed"])
        if order["seconds_left"] is not None:
            self._cutoff.start_clock(order["seconds_left"])
        self._failures_left = order["failures_left"]
        if self._worker:
            self._worker.share_out(items, order["units"])

    @pytest.hookimpl(specname="pytest_collection_finish", trylast=True)
    def pytest_before_first_test(self, session: Any) -> None:
        if gc.get_threshold()[0] == _IMPORT_THRESHOLD:
            gc.set_threshold(*self._gc_thresholds)
        if self._failures_left:
            self.config.option.maxfail = session.testsfailed + self._failures_left

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """Times what the next batch would have to set up again."""
        started = self._clock()
        yield
        if fixturedef.scope in ("session", "package"):
            self._ending["session_fixture_seconds"] += self._clock() - started

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if call.excinfo is None:
            yield
        else:
            with failures.faster_tracebacks(call.excinfo.tb):
                yield

    def report_failure(self, test_id: str, report: Any) -> None:
        event = failures.describe_report(test_id, report, self.config, self.settings["root"])
        self.channel.send("failed", comparison=self._comparison.take(), **event)

    @pytest.hookimpl(specname="pytest_runtest_logfinish", tryfirst=True)
    def pytest_pass_on_output(self) -> None:
        """With `-s`, the user wants to see what every test prints."""
        if self.config.getoption("capture", None) == "no":
            sys.stdout.flush()
            with open(self.settings["output"], "rb") as file:
                file.seek(self._printed_bytes)
                printed = file.read()
            self._printed_bytes += len(printed)
            if printed:
                self.channel.send("output", text=printed.decode("utf-8", "replace"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        error = excinfo.value
        self._ending["interrupted"] = printable(getattr(error, "msg", "") or str(error))
        stack = "".join(traceback.format_tb(error.__traceback__))
        root = self.settings["root"]
        self._ending["stack"] = failures.describe("", stack, root, root)
        # The next run may be waiting for this one. pytest would first describe every frame at
        # length, and then look through every object for garbage.
        excinfo.traceback = excinfo.traceback[-1:]
        gc.freeze()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        if session.exitstatus != pytest.ExitCode.INTERNAL_ERROR:
            self._terminal.seek(0)
            self._terminal.truncate()
        if session.shouldfail and not str(session.shouldfail).startswith("stopping after"):
            self._ending["interrupted"] = printable(str(session.shouldfail))
        # rtp has shown the failures already.
        self.config.option.tbstyle = "no"
        reporter = self.config.pluginmanager.getplugin("terminalreporter")
        if reporter is not None:
            reporter.reportchars = ""
            reporter.summary_stats = reporter._report_keyboardinterrupt = lambda: None
            if self.request and self.request["closing"]:
                reporter.summary_warnings = lambda: None
        yield

    def finish(self, status: int) -> None:
        if self._cutoff.lifted_floor:
            self.channel.send("warning", text=self._cutoff.lifted_floor)
        is_part = self._cutoff.has_left_tests_out or self._worker is not None
        if is_part and self._has_snapshot_tests and not self.settings["live"]:
            text = "obsolete snapshots were not looked for, since no session ran the whole suite"
            self.channel.send("warning", text=text)
        summary = failures.clipped(self._terminal.getvalue())
        self.channel.send("finished", status=status, summary=summary, **self._ending)
        atexit._run_exitfuncs()


def _relative(path: Path, root: Path) -> str:
    """The path as ids have it, or nothing for a folder that holds the whole project."""
    if path == root or path in root.parents:
        return ""
    return printable(os.path.relpath(path, root).replace(os.sep, "/"))


def _worker_count(asked: object) -> int:
    """What pytest-xdist's `-n` asked for."""
    if asked in ("auto", "logical"):
        return os.cpu_count() or 1
    return asked if isinstance(asked, int) else 1


def _wait_for(path: str, sleep: Any = time.sleep, exists: Any = os.path.exists) -> Message:
    """Reads the JSON that rtp is about to put at `path`."""
    pause = 0.0002
    while not exists(path):
        sleep(pause)
        pause = min(pause * 1.2, 0.005)
    with open(path, encoding="utf-8") as file:
        message: Message = json.load(file)
    return message
