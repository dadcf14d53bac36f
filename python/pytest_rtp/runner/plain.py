"""The hook inside the project's own pytest. It reports and records, and skips what rtp names.

In a run with no limit it changes neither the tests nor their order. Under pytest-xdist it is in
the controller and in each worker, and whichever process runs a test reports it.
"""

from __future__ import annotations

import contextlib
import os
import random
import sys
import uuid
from typing import Any, Generator, Iterator

import pytest

from .. import agreement
from ..collection import describe
from ..cutoff import Cutoff, lift_coverage_floor, report_as_skipped, spare_snapshots, writes_junit
from ..recorder import trace_imports
from .channel import EventFile, Message, wait_for
from .checkout import CheckoutDriver, needs_one_whole_session

_FOLDER = "RTP_HOOK"
# What the controller was told, for its workers.
_REQUEST = "RTP_HOOK_REQUEST"
_LIBRARY = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


@contextlib.contextmanager
def steered(config: Any, args: list[str]) -> Iterator[PlainDriver | None]:
    """Surrounds the loading of the first `conftest.py` files."""
    # A test that starts pytest must find the environment that it would have without rtp.
    folder, inherited = os.environ.pop(_FOLDER, None), os.environ.pop(_REQUEST, None)
    if not folder or not os.path.isdir(folder):
        yield None
        return
    paths = [
        path for path in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if path != _LIBRARY
    ]
    if paths:
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    channel, name = EventFile(folder), inherited or uuid.uuid4().hex
    if not inherited:
        arguments = [str(argument) for argument in config.invocation_params.args]
        start = {"python": sys.executable, "folder": os.getcwd(), "arguments": arguments}
        channel.send("waiting", reply=name, variables=dict(os.environ), **start)
    driver = PlainDriver(channel, os.path.join(folder, name), is_worker=bool(inherited))
    driver.begin(config, args)
    with _without_our_files_in_coverage(config.known_args_namespace):
        yield driver


class PlainDriver(CheckoutDriver):
    def __init__(self, channel: EventFile, request_file: str, *, is_worker: bool) -> None:
        request = wait_for(request_file)
        super().__init__(channel, request)
        self.request = self.narrowing.request = request
        self._folder, self._name = os.path.split(request_file)
        self._is_worker = is_worker
        self._is_controller = False
        self._cutoff = Cutoff(in_xdist_worker=is_worker)
        access, stop_file = os.access, os.path.join(self._folder, "stop")
        self._cutoff.is_told_to_stop = lambda: access(stop_file, os.F_OK)
        if request["crashing_files"]:
            # A report of only the tests after a crash would look like that of a whole, green run.
            self.overrides["xmlpath"] = None
        self._collected: dict[int, str] = {}
        self._decision: Message = {}
        self._is_repeatable = False

    def begin(self, config: Any, args: list[str]) -> None:
        settings, known = self.settings, config.known_args_namespace
        self.override_options(known)
        # A JUnit report lists the tests that were left out, so it needs them collected.
        if needs_one_whole_session(known) or getattr(known, "xmlpath", None):
            settings["files"] = None
        self._cutoff.is_part = settings["files"] is not None or bool(settings["crashing_files"])
        if settings["workers"]:
            self._use_workers(config, args)
        config.pluginmanager.register(self, "rtp-plain-run")
        config.pluginmanager.register(self._cutoff)
        self.register_helpers(config)
        self._is_repeatable = not needs_one_whole_session(known)
        if settings["inputs"]:
            from ..recorder.inputs import EarlyStart

            EarlyStart(config, settings["root"], self._folder, lines=settings["coverage"])
        elif settings["coverage"]:
            trace_imports(config, settings["root"])
        if settings["live"]:
            from .inputs import Inputs

            send = self.channel.send
            Inputs(settings["root"], self._folder, lambda path: send("wrote", path=path)).close()

    def start_recording(self, config: Any) -> None:
        if not self.settings["inputs"]:
            return super().start_recording(config)
        from ..recorder.inputs import EarlyStart, InputRecorder

        start, spool = EarlyStart.of(config), self.settings["spool"]
        assert start is not None
        recorder = InputRecorder(start, spool, self._name, is_repeatable=self._is_repeatable)
        config.pluginmanager.register(recorder, "rtp-recorder")

    def _use_workers(self, config: Any, args: list[str]) -> None:
        count, known = self.settings["workers"], config.known_args_namespace
        if hasattr(known, "numprocesses"):
            if count > 1 and known.dist == "no":
                args.append(f"--dist={self.settings['distribution']}")
            if not self._is_worker:
                known.numprocesses = count if count > 1 else 0
                args.append(f"--numprocesses={known.numprocesses}")
            # Cases that come from a set must mean the same in every worker.
            if count > 1:
                os.environ.setdefault("PYTHONHASHSEED", str(random.SystemRandom().getrandbits(32)))
        elif count > 1:
            text = "the tests run in one process; for `-j`, install pytest-xdist beside pytest"
            self.channel.send("warning", text=text)

    def override_options(self, options: Any) -> None:
        super().override_options(options)
        limits = [getattr(options, "maxfail", None), self.settings["failures_left"]]
        options.maxfail = min(filter(None, limits), default=limits[0])

    @pytest.hookimpl(specname="pytest_sessionstart", tryfirst=True)
    def pytest_before_workers_start(self) -> None:
        self._is_controller = self.config.pluginmanager.hasplugin("dsession")
        if self._is_controller:
            paths = [_LIBRARY, *filter(None, [os.environ.get("PYTHONPATH")])]
            ours = {_FOLDER: self._folder, _REQUEST: self._name}
            os.environ.update(ours, PYTHONPATH=os.pathsep.join(paths))
        elif _LIBRARY in sys.path:
            sys.path.remove(_LIBRARY)

    def id_of(self, node: Any) -> str:
        return self._collected.get(id(node)) or super().id_of(node)

    def pytest_itemcollected(self, item: Any) -> None:
        # Noted now, because xdist's `--dist loadgroup` later adds the group to the id.
        self._collected[id(item)] = super().id_of(item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Runs last, after every other plugin has deselected and sorted."""
        outcome = yield
        if outcome.excinfo or self.config.option.collectonly:
            return
        os.makedirs(self._agreement, exist_ok=True)
        self._decision = decision = agreement.agree(self._agreement, lambda: self._ask(items))
        if decision.get("ids") == [item.nodeid for item in items]:
            self._cutoff.select(self.config, items, decision["tests"], decision["seconds_needed"])
        if decision.get("seconds_left") is not None:
            self._cutoff.start_clock(decision["seconds_left"])

    @property
    def _agreement(self) -> str:
        return os.path.join(self._folder, f"{self._name}-agreement")

    def _ask(self, items: list[Any]) -> Message:
        is_part = self.settings["is_one_of_several"]
        if not self.settings["needs_answer"]:
            tests = [{"id": self.id_of(item)} for item in items]
            self.channel.send("collected", collection={"tests": tests, "is_part": is_part})
            return {}
        collection = describe(self.config, items, self.collection_order, self.id_of)
        collection.update(scope=self.narrowing.scope, is_part=is_part)
        collection["is_whole_suite"] = self.settings["files"] is None
        self.channel.send("collected", collection=collection, reply=f"{self._name}-order")
        answer = wait_for(os.path.join(self._folder, f"{self._name}-order"))
        return {**answer, "ids": [item.nodeid for item in items]}

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._is_controller:
            super().pytest_runtest_logstart(nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, crashitem: str, report: Any) -> None:
        self.report_failure(crashitem, report)
        self.channel.send("result", id=crashitem, outcome="failed", seconds=0.0)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """The other workers may be waiting for the one that died."""
        if error:
            agreement.publish(self._agreement, {})

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        outcome = yield
        # Unlike the project's own `-x`, a stop that is owed to rtp must cost no snapshot.
        is_interrupted = outcome.excinfo and outcome.excinfo[0] is KeyboardInterrupt
        if is_interrupted or (self.settings["failures_left"] and outcome.excinfo):
            spare_snapshots(self.config)
        if self._is_controller:
            self._decision = decision = agreement.published(self._agreement) or {}
            is_cut = len(decision.get("tests", ())) < len(decision.get("ids", ()))
            if is_cut or self._cutoff.is_part or self._cutoff.is_told_to_stop():
                self._cutoff.is_part = True
                self._cutoff.lifted_floor = lift_coverage_floor(self.config)
                spare_snapshots(self.config)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if self._is_worker:
            return
        decision, cutoff = self._decision, self._cutoff
        left_out = set(range(len(decision.get("ids", ()))))
        left_out -= {*decision.get("tests", ()), *decision.get("not_asked", ())}
        ids = (decision["ids"][index] for index in sorted(left_out))
        report_as_skipped(self.config, ids, to=writes_junit)
        if cutoff.lifted_floor:
            self.channel.send("left_out", text=cutoff.lifted_floor)
        if cutoff.is_part and hasattr(self.config, "_syrupy") and not self.settings["live"]:
            text = "obsolete snapshots were not looked for, since only a part of the suite ran"
            self.channel.send("warning", text=text)
        most = self.config.option.maxfail
        if most and session.testsfailed >= most:
            self.channel.send("stopped", for_failures=True)
        elif cutoff.has_stopped:
            self.channel.send("stopped", for_failures=False)

    @pytest.hookimpl(specname="pytest_sessionfinish", trylast=True)
    def pytest_after_other_plugins_verdicts(self, session: Any) -> None:
        # A script would stop at this exit code, although it is rtp that left the session no test.
        if self._cutoff.is_part and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        if not self._is_worker:
            self.channel.send("finished", status=0)


@contextlib.contextmanager
def _without_our_files_in_coverage(options: Any) -> Iterator[None]:
    """A bare `--cov` measures all code outside the environment, and so would measure ours."""
    if not getattr(options, "cov_source", None):
        yield
        return
    import coverage

    start = coverage.Coverage.start

    def start_without_us(measurement: Any) -> None:
        omitted = [*measurement.get_option("run:omit"), os.path.join(_LIBRARY, "*")]
        measurement.set_option("run:omit", omitted)
        start(measurement)

    setattr(coverage.Coverage, "start", start_without_us)  # noqa: B010
    try:
        yield
    finally:
        setattr(coverage.Coverage, "start", start)  # noqa: B010
