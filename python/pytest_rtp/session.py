"""The hooks of a run with `--rtp`: rank what was collected, record what ran, and say so."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Generator, Iterator

import pytest

from . import agreement
from .binary import Binary, RtpError
from .collection import CollectionOrder, describe
from .cutoff import Cutoff, lift_coverage_floor, report_as_skipped, spare_snapshots, writes_junit
from .folders import LockedFolder, project_root
from .ids import project_id
from .keeping import Keeping
from .recorder import Recorder
from .summary import Tally, visible

_ENVIRONMENT_FAILED = 3


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, RtpError) else f"{type(error).__name__}: {error}"


class RankedSession:
    """Under pytest-xdist, the workers order and record, and the controller reports and ingests."""

    def __init__(self, config: Any) -> None:
        self._config = config
        self._options = config.option
        self._worker: dict[str, Any] | None = getattr(config, "workerinput", None)
        self._binary: Binary | None = None
        self._root = ""
        self._folder = ""
        self._own_folder: LockedFolder | None = None
        self._collection_order = CollectionOrder()
        self._cutoff = Cutoff(in_xdist_worker=self._worker is not None)
        self._collected: dict[int, tuple[int, str]] = {}
        self._decision: dict[str, Any] | None = None
        self._keeping = Keeping.of(config)
        self._tally = Tally()
        self._warnings: list[str] = []
        self._error: str | None = None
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
        root = self._root = project_root(self._config)
        if self._worker is not None:
            self._folder = self._worker.get("rtp_folder", "")
            if not self._folder:
                return
            if self._keeping:
                self._keeping.started = self._worker["rtp_started"]
        elif not all(_is_local(spec) for spec in getattr(self._options, "tx", None) or ()):
            raise RtpError("pytest-xdist's workers on other machines cannot share one order")
        self._binary = Binary(root)
        if not self._folder:
            self._own_folder = LockedFolder()
            self._folder = self._own_folder.path
        for plugin in (self._collection_order, self._cutoff):
            self._config.pluginmanager.register(plugin)
        if not (self._options.collectonly or getattr(self._options, "setuponly", False)):
            with self._harmless("this run was not recorded"):
                recorder: Recorder | None = None
                if self._keeping:
                    recorder = self._keeping.recorder(root, self._spool)
                if recorder is None:
                    self._keeping = None
                    recorder = Recorder(root, self._spool, self._options.rtp_record)
                self._config.pluginmanager.register(recorder, "rtp-session-recorder")

    def _ask(self, command: str, request: dict[str, Any]) -> dict[str, Any]:
        assert self._binary is not None
        with self._keeping.looking_away() if self._keeping else contextlib.nullcontext():
            return self._binary.ask(command, request)

    @property
    def _spool(self) -> str:
        return os.path.join(self._folder, "spool")

    def _path(self, name: str | None) -> str | None:
        return name and os.path.join(self._config.invocation_params.dir, os.path.expanduser(name))

    def _change(self) -> dict[str, str | None]:
        return {"base": self._options.rtp_base, "diff": self._path(self._options.rtp_diff)}

    def pytest_report_header(self) -> list[str]:
        if self._binary is None or self._worker is not None:
            return []
        if self._options.rtp_replay:
            return [f"rtp: replaying {self._options.rtp_replay}"]
        # Ranking meets the same error, and reports it.
        with contextlib.suppress(Exception):
            reply = self._ask("change", self._change())
            return [f"rtp: {visible(reply['change'])}"]
        return []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["rtp_folder"] = self._folder
        # A worker has variables and arguments of its own, and passes go by the controller's.
        node.workerinput["rtp_started"] = self._keeping and self._keeping.started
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
        self._collected[id(item)] = (len(self._collected), project_id(item, self._root))

    def _id_of(self, node: Any) -> str:
        known = self._collected.get(id(node))
        return known[1] if known else project_id(node, self._root)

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
                needed = decision.get("seconds_needed", ())
                self._cutoff.select(self._config, items, decision["order"], needed)

    def _decide(self, items: list[Any]) -> dict[str, Any]:
        try:
            return self._rank(items)
        except Exception as error:
            return {"error": _explain(error)}

    def _rank(self, items: list[Any]) -> dict[str, Any]:
        options = self._options
        if getattr(options, "stepwise", False):
            raise RtpError("--stepwise skips tests by their place, so it needs a fixed order")
        carries = bool(options.rtp_affected and not options.rtp_observe)
        reply = self._ask(
            "order",
            {
                **describe(self._config, items, self._collection_order, self._id_of),
                **self._change(),
                "scorer": options.rtp_scorer,
                "top": options.rtp_top,
                "budget_seconds": options.rtp_budget,
                "confidence": options.rtp_confidence,
                "observe": options.rtp_observe,
                "shard": options.rtp_shard,
                "affected": self._keeping.started if self._keeping and carries else None,
                "keeps_order": carries and not (options.rtp or options.rtp_top),
                "workers": (self._worker or {}).get("workercount", 1),
                "replay": self._path(options.rtp_replay),
                "save": self._path(options.rtp_save_order),
                "dry_run": bool(options.collectonly),
            },
        )
        order = reply["order"]
        distinct = set(order) & set(range(len(items)))
        may_cut = options.rtp_top or options.rtp_budget
        ours = len(items) - len(reply.get("other_shards", ())) - len(reply.get("carried", ()))
        wanted = ours - (0 if options.rtp_observe else len(reply.get("not_chosen", ())))
        is_complete = len(order) == wanted or (may_cut and order)
        if len(distinct) != len(order) or not is_complete:
            raise RtpError("the order that came back would lose or repeat tests")
        places = [self._collected.get(id(item), (sys.maxsize,))[0] for item in items]
        by_place = sorted(range(len(items)), key=places.__getitem__)
        if reply.get("uncleared_tests"):
            node_ids = {self._id_of(item): item.nodeid for item in items}
            for _, ids in reply["uncleared_tests"]:
                ids[:] = [node_ids.get(test_id, test_id) for test_id in ids]
        return {**reply, "ids": [item.nodeid for item in items], "file_order": by_place}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        """A budget counts from the first test."""
        if self._options.rtp_budget and "order" in (self._decision or {}):
            self._cutoff.start_clock(self._options.rtp_budget)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._tally.count(report.nodeid, report.failed, report.duration)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        yield
        if self._binary is not None and self._worker is None:
            self._tally.interrupted = bool(session.shouldfail or session.shouldstop)
            self._fetch_decision()
            if self._tally.is_partial(self._decision or {}, self._options):
                self._tally.note = self._cutoff.lifted_floor or lift_coverage_floor(self._config)

    def _fetch_decision(self) -> None:
        """pytest-xdist's controller collects nothing, so it has only what a worker published."""
        with self._harmless("the order was lost"):
            self._decision = self._decision or agreement.published(self._folder) or {}

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        is_ours = self._binary is not None and self._worker is None
        if is_ours:
            self._tally.interrupted |= session.exitstatus == pytest.ExitCode.INTERRUPTED
            self._fetch_decision()
            left_out = self._tally.left_out(self._decision or {}, self._options)
            carried = self._tally.carried(self._decision or {})
            report_as_skipped(self._config, [*left_out, *carried], to=writes_junit)
            if carried and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
                session.exitstatus = pytest.ExitCode.OK
            # Under pytest-xdist, the controller judges the snapshots.
            if self._tally.is_partial(self._decision or {}, self._options):
                spare_snapshots(self._config)
        yield
        if is_ours:
            self._store_run(session.exitstatus)
        had_to_fall_back = self._error or (self._decision or {}).get("fallbacks")
        is_strict = self._options.rtp_strict and self._worker is None
        if is_strict and had_to_fall_back and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = _ENVIRONMENT_FAILED
            self._warnings.append("--rtp-strict fails this run, since rtp had to fall back")

    def _store_run(self, exit_status: int) -> None:
        assert self._binary is not None
        decision = self._decision or {}
        if "error" in decision:
            self._error = f"the tests ran in pytest's order: {decision['error']}"
        self._warnings += decision.get("warnings", [])
        with self._harmless("this run was not recorded"):
            if self._tally.ran and os.path.isdir(self._spool):
                request = {"spool": self._spool, **self._notes(decision, exit_status)}
                # If something else has failed, a run with no test would not show that again.
                is_explained = self._tally.has_failure or self._tally.interrupted
                if self._keeping and (exit_status == pytest.ExitCode.OK or is_explained):
                    request["keep"] = self._keeping.started
                reply = self._ask("ingest", request)
                decision["subset_line"] = reply.get("subset_line") or decision.get("subset_line")
                self._warnings += reply["warnings"]
                self._tally.recorded = reply["covered"] if self._options.rtp_record else None

    def _notes(self, decision: dict[str, Any], exit_status: int) -> dict[str, Any]:
        """What is stored beside the outcomes. A run that was cut short has none of it."""
        has_ended = exit_status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if "notes" not in decision or not (has_ended or self._tally.has_failure):
            return {}
        is_whole = not self._tally.is_partial(decision, self._options)
        notes = {"notes": decision["notes"], "is_green": is_whole and not exit_status}
        if self._options.rtp_observe:
            notes["observed"] = [decision["subset"], self._tally.observed(decision)]
        return notes

    def _take_warnings(self) -> list[str]:
        messages = dict.fromkeys(filter(None, [self._error, *self._warnings]))
        self._error, self._warnings = None, []
        return [f"rtp: warning: {visible(message)}" for message in messages]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._worker is not None:
            return
        with self._harmless("there is no summary"):
            for line in self._tally.lines(self._decision or {}, self._options):
                terminalreporter.write_line(f"rtp: {visible(line)}")
        for line in self._take_warnings():
            terminalreporter.write_line(line, yellow=True)

    def pytest_unconfigure(self) -> None:
        if self._worker is None:
            for line in self._take_warnings():  # There was no summary to put them in.
                print(line, file=sys.stderr)
            if self._own_folder:
                self._own_folder.remove()


def _is_local(gateway_spec: str) -> bool:
    return gateway_spec.rpartition("*")[2].startswith("popen") and "via=" not in gateway_spec
