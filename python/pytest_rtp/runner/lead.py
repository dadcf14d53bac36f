"""Runs a lead: a few tests in a quiet session that leaves no report, ahead of the plain run."""

from __future__ import annotations

import atexit
import gc
import os
from typing import Any, Generator

import pytest

from ..collection import describe
from ..cutoff import Cutoff
from . import failures
from .channel import Channel, Message, wait_for
from .checkout import CheckoutDriver, needs_one_whole_session
from .events import OWN_SESSION

# Importing makes many objects and little garbage, so until the first test we seldom look for it.
_IMPORT_THRESHOLD = 100_000


class LeadDriver(CheckoutDriver):
    """Collects the request's files, asks rtp which of their tests to run, and runs those."""

    def __init__(self, channel: Channel, settings: Message) -> None:
        super().__init__(channel, settings)
        self.overrides.update(OWN_SESSION, xmlpath=None)
        self._cutoff = Cutoff()
        self._gc_thresholds = gc.get_threshold()
        self._failures_left: int | None = None

    def arguments(self) -> list[str]:
        arguments = ["--color=no"]
        if self.settings["live"]:
            home = self.settings["home"]
            # pytest's own tracebacks parse each file in them, which takes longer than most tests.
            arguments += ["--tb=native", "--basetemp", os.path.join(home, "t")]
            arguments += ["-o", "cache_dir=" + os.path.join(home, "cache")]
        return [*arguments, *self.settings["arguments"]]

    def take_request(self, request: Message | None) -> None:
        self.request = self.narrowing.request = request
        if request is not None:
            access, stop_file = os.access, request["stop"]
            self._cutoff.is_told_to_stop = lambda: access(stop_file, os.F_OK)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        gc.set_threshold(_IMPORT_THRESHOLD)
        gc.enable()
        known = early_config.known_args_namespace
        if needs_one_whole_session(known):
            self.channel.send("refused", reason="an option rules out a lead")
            raise SystemExit(0)
        self.override_options(known)
        self.switch_off_coverage(early_config, args)
        self.register_helpers(early_config)
        early_config.pluginmanager.register(self._cutoff)
        self.report_broken_conftest((yield))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Runs last, after every other plugin has deselected and sorted."""
        outcome = yield
        if outcome.excinfo or self.request is None:
            return
        collection = describe(self.config, items, self.collection_order, self.id_of)
        self.channel.send("collected", collection={**collection, "scope": self.narrowing.scope})
        order = wait_for(self.request["order"])
        self._cutoff.select(self.config, items, order["tests"], ())
        self._cutoff.is_part = True
        self._failures_left = order["failures_left"]

    @pytest.hookimpl(specname="pytest_collection_finish", trylast=True)
    def pytest_before_first_test(self, session: Any) -> None:
        if gc.get_threshold()[0] == _IMPORT_THRESHOLD:
            # This pair makes all that was imported old at once, without a look through it.
            gc.freeze()
            gc.unfreeze()
            gc.set_threshold(*self._gc_thresholds)
        if self._failures_left:
            self.config.option.maxfail = session.testsfailed + self._failures_left

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if call.excinfo is None:
            yield
        else:
            with failures.faster_tracebacks(call.excinfo.tb):
                yield

    def pytest_enter_pdb(self) -> None:
        pytest.exit("the debugger is for the plain run")

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        super().pytest_keyboard_interrupt(excinfo)
        # The next run may be waiting for this one. pytest would first describe every frame at
        # length, and then look through every object for garbage.
        excinfo.traceback = excinfo.traceback[-1:]
        gc.freeze()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # Nobody reads what it prints.
        self.config.option.tbstyle = "no"
        # pytest ends by looking through every object for garbage, several times.
        gc.freeze()

    def finish(self, status: int) -> None:
        self.channel.send("finished", status=status)
        atexit._run_exitfuncs()
