"""What a lead and the plain run share: both report a session in the user's own checkout."""

from __future__ import annotations

import os
import traceback
from typing import Any

import pytest

from ..collection import CollectionOrder
from ..cutoff import is_installed
from . import failures
from .channel import Message, Sender, printable
from .comparison import Comparison
from .events import HISTORY_OPTIONS, Driver
from .narrowing import Narrowing

# They ask for a debugger or for no test, choose tests from the whole collection, or change files
# that a later session would then find changed.
_OPTIONS_FOR_ONE_SESSION = (
    *HISTORY_OPTIONS,
    *("usepdb", "trace", "collectonly", "setuponly", "setupplan", "help", "version", "markers"),
    *("showfixtures", "show_fixtures_per_test", "cacheshow", "stepwise_skip", "splits"),
    *("store_durations", "test-group-count", "update_snapshots", "snapshot_update"),
    *("inline_snapshot", "force_regen", "regen_all", "allure_report_dir"),
    *("benchmark_save", "benchmark_autosave"),
)


def needs_one_whole_session(options: Any) -> bool:
    """Whether pytest's options allow neither a lead nor a session with only some of the files."""
    is_sharded = getattr(options, "num_shards", 1) > 1
    return is_sharded or any(getattr(options, name, None) for name in _OPTIONS_FOR_ONE_SESSION)


def has_session_hooks(config: Any) -> bool:
    """Whether the project acts when a session starts or ends, so that two must never overlap."""
    hook = config.hook
    hooks = (hook.pytest_sessionstart, hook.pytest_sessionfinish, hook.pytest_unconfigure)
    functions = (each.function for caller in hooks for each in caller.get_hookimpls())
    return not all(map(is_installed, functions))


class CheckoutDriver(Driver):
    def __init__(self, channel: Sender, settings: Message) -> None:
        super().__init__(channel, settings)
        self.collection_order = CollectionOrder()
        self.narrowing = Narrowing(settings["root"])
        self._comparison = Comparison()

    def register_helpers(self, config: Any) -> None:
        config.pluginmanager.register(self.collection_order)
        config.pluginmanager.register(self.narrowing)
        if self.settings["live"]:
            config.pluginmanager.register(self._comparison)

    @pytest.hookimpl(specname="pytest_collectreport", tryfirst=True)
    def pytest_before_first_file(self, report: Any) -> None:
        if self.request is not None and not report.nodeid:
            self.channel.send("configured", has_session_hooks=has_session_hooks(self.config))

    def report_failure(self, test_id: str, report: Any) -> None:
        event = failures.describe_report(test_id, report, self.config, self.settings["root"])
        self.channel.send("failed", comparison=self._comparison.take(), **event)

    def report_broken_conftest(self, outcome: Any) -> None:
        """`outcome` is that of the hook which loads the first `conftest.py` files."""
        error = outcome.excinfo and outcome.excinfo[1]
        if type(error).__name__ != "ConftestImportFailure" or self.request is None:
            return
        cause = getattr(error, "cause", None) or error.excinfo[1]
        text = "".join(traceback.format_exception(type(cause), cause, cause.__traceback__))
        root = self.settings["root"]
        path = os.path.relpath(str(error.path), root).replace(os.sep, "/")
        self.channel.send("failed", **failures.describe(path, text, root, root))

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        error, root = excinfo.value, self.settings["root"]
        stack = failures.describe("", "".join(traceback.format_tb(error.__traceback__)), root, root)
        reason = printable(getattr(error, "msg", "") or str(error))
        self.channel.send("interrupted", reason=reason, stack=stack)
