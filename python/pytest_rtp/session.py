"""The hooks of a run with `--rtp`: rank what was collected, record what ran, and say so."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
import time
from typing import Any, Generator, Iterator

import pytest

from . import agreement, constraints
from .binary import Binary, RtpError
from .fixtures import SharedFixtures
from .recorder import Recorder
from .summary import Tally


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, RtpError) else f"{type(error).__name__}: {error}"


class RankedSession:
    """Under pytest-xdist, the workers order and record, and the controller reports and ingests."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._options = config.option
        self._worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        self._binary: Binary | None = None
        self._folder = ""
        self._collected: dict[int, tuple[int, str]] = {}
        self._decision: dict[str, Any] | None = None
        self._tally = Tally()
        self._warnings: list[str] = []
        self._error: str | None = None
        self._deadline: float | None = None
        self._budget_spent = False
        # Held here because freezegun replaces the clocks that it finds in modules.
        self._clock = time.monotonic
        with self._harmless("the tests ran in pytest's order"):
            self._start()

    @contextlib.contextmanager
    def _harmless(self, consequence: str) -> Iterator[None]:
        """Turns any error into a line in the summary. `warnings.warn` could fail the run."""
        try:
            yield
        except Exception as error:
            self._error = self._error or f"{consequence}: {_explain(error)}"

    def _start(self) -> None:
        root = str(self._config.rootdir)
        if self._worker is not None:
            self._folder = self._worker.get("rtp_folder", "")
            if not self._folder:
                return
        elif not all(_is_local(spec) for spec in getattr(self._options, "tx", None) or ()):
            raise RtpError("pytest-xdist's workers on other machines cannot share one order")
        self._binary = Binary(root)
        self._folder = self._folder or tempfile.mkdtemp(prefix="rtp-")
        if not (self._options.collectonly or getattr(self._options, "setuponly", False)):
            with self._harmless("this run was not recorded"):
                recorder = Recorder(root, self._spool, self._options.rtp_record)
                self._config.pluginmanager.register(recorder, "rtp-session-recorder")

    @property
    def _spool(self) -> str:
        return os.path.join(self._folder, "spool")

    def _path(self, name: str | None) -> str | None:
        return name and os.path.join(self._config.invocation_params.dir, os.path.expanduser(name))

    def pytest_report_header(self) -> list[str]:
        if self._binary is None or self._worker is not None:
            return []
        if self._options.rtp_replay:
            return [f"rtp: replaying {self._options.rtp_replay}"]
        # Ranking meets the same error, and reports it.
        with contextlib.suppress(Exception):
            reply = self._binary.ask("change", {"base": self._options.rtp_base})
            return [f"rtp: {reply['change']}"]
        return []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["rtp_folder"] = self._folder
        # xdist would hand the whole top of the ranking to one worker, or sort it away by size.
        if self._options.maxfail and getattr(self._options, "maxschedchunk", 0) is None:
            self._options.maxschedchunk = 1
        self._options.loadscopereorder = False

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, error: object) -> None:
        """The other workers may be waiting for the one that died."""
        if error and self._folder:
            with self._harmless("the workers could not agree on an order"):
                agreement.publish(self._folder, {"error": "a worker crashed while collecting"})

    def pytest_itemcollected(self, item: Any) -> None:
        # Noted now, because xdist's `--dist loadgroup` later adds the group to the id.
        self._collected[id(item)] = (len(self._collected), item.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Runs last, after every other plugin has deselected and sorted."""
        yield
        if self._binary is None or not items:
            return
        with self._harmless("the tests ran in pytest's order"):
            if self._worker is None:
                decision = self._decide(items)
            else:
                decision = agreement.agree(self._folder, lambda: self._decide(items))
            self._decision = decision
            if decision.get("ids") == [item.nodeid for item in items]:
                chosen = set(decision["order"])
                left = [item for index, item in enumerate(items) if index not in chosen]
                items[:] = [items[index] for index in decision["order"]]
                if left:
                    self._config.hook.pytest_deselected(items=left)

    def _decide(self, items: list[Any]) -> dict[str, Any]:
        try:
            return self._rank(items)
        except Exception as error:
            return {"error": _explain(error)}

    def _rank(self, items: list[Any]) -> dict[str, Any]:
        options = self._options
        if getattr(options, "stepwise", False):
            raise RtpError("--stepwise skips tests by their place, so it needs a fixed order")
        known = [self._collected.get(id(item), (sys.maxsize, item.nodeid)) for item in items]
        ids = [node_id for _, node_id in known]
        urgent = constraints.urgent(self._config, items)
        fixtures = SharedFixtures()
        columns = {
            "id": ids,
            "urgent": urgent,
            "barrier": constraints.barriers(self._config, items, urgent),
            "after": constraints.prerequisites(items, ids),
            "fixtures": [fixtures.used_by(item) for item in items],
        }
        assert self._binary is not None
        reply = self._binary.ask(
            "order",
            {
                "base": options.rtp_base,
                "scorer": options.rtp_scorer,
                "top": options.rtp_top,
                "budget_seconds": options.rtp_budget,
                "workers": (self._worker or {}).get("workercount", 1),
                "keep": options.rtp_keep,
                "replay": self._path(options.rtp_replay),
                "save": self._path(options.rtp_save_order),
                "dry_run": bool(options.collectonly),
                "tests": [dict(zip(columns, row)) for row in zip(*columns.values())],
                "fixtures": fixtures.described(),
            },
        )
        order = reply["order"]
        distinct = set(order) & set(range(len(items)))
        may_cut = options.rtp_top or options.rtp_budget
        if not order or len(distinct) != len(order) or not (may_cut or len(order) == len(items)):
            raise RtpError("the order that came back would lose or repeat tests")
        by_place = sorted(range(len(items)), key=lambda index: known[index][0])
        return {**reply, "ids": [item.nodeid for item in items], "file_order": by_place}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool | None:
        """Durations are estimates, so the clock has the last word on a budget."""
        if (
            self._deadline is None
            and self._options.rtp_budget
            and "order" in (self._decision or {})
        ):
            self._deadline = self._clock() + self._options.rtp_budget
        return self._budget_spent or None

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """The last test to run tears down shared fixtures, so that their errors are reported."""
        if self._deadline is not None and self._clock() > self._deadline:
            self._budget_spent = True
            # pytest has no public way to say, this late, that no test follows.
            state = item.session._setupstate
            if hasattr(state, "teardown_all"):  # Before pytest 7.
                state.teardown_all()
            else:
                state.teardown_exact(None)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._tally.count(report.nodeid, report.failed)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        yield
        if self._binary is None or self._worker is not None:
            return
        self._tally.interrupted = bool(
            session.shouldfail or session.shouldstop or session.exitstatus == 2
        )
        with self._harmless("this run was not recorded"):
            self._decision = self._decision or agreement.published(self._folder) or {}
            if "error" in self._decision:
                self._error = f"the tests ran in pytest's order: {self._decision['error']}"
            self._warnings += self._decision.get("warnings", [])
            if self._tally.ran and os.path.isdir(self._spool):
                reply = self._binary.ask("ingest", {"spool": self._spool})
                self._warnings += reply["warnings"]
                self._tally.recorded = reply["covered"] if self._options.rtp_record else None

    def _take_warnings(self) -> list[str]:
        messages = dict.fromkeys(filter(None, [self._error, *self._warnings]))
        self._error, self._warnings = None, []
        return [f"rtp: warning: {message}" for message in messages]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._worker is not None:
            return
        with self._harmless("there is no summary"):
            for line in self._tally.lines(self._decision or {}, self._options):
                terminalreporter.write_line(f"rtp: {line}")
        for line in self._take_warnings():
            terminalreporter.write_line(line, yellow=True)

    def pytest_unconfigure(self) -> None:
        if self._worker is None:
            for line in self._take_warnings():  # There was no summary to put them in.
                print(line, file=sys.stderr)
            if self._folder:
                shutil.rmtree(self._folder, ignore_errors=True)


def _is_local(gateway_spec: str) -> bool:
    return gateway_spec.rpartition("*")[2].startswith("popen") and "via=" not in gateway_spec
