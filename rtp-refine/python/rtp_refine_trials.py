"""The pytest plugin that tries versions of one file's tests, each in a fork of its own.

rtp puts a request beside the scratch copy, and reads one JSON line for each trial from the same
folder. A trial gives a collected test other code, so nothing is imported or collected again.
"""

from __future__ import annotations

import ast
import builtins
import dis
import inspect
import json
import math
import os
import signal
import sys
import threading
import time
import warnings
from types import CodeType, FrameType
from typing import Any, Dict, Generator

import pytest
from _pytest.runner import runtestprotocol

Message = Dict[str, Any]

_ROOT = os.path.dirname(os.path.realpath(__file__))
_EXCHANGE = os.path.dirname(_ROOT)
_PROBE = "_rtp_probe"
_REPORTED = 77
_LONGEST_VALUE = 4000
_DEEPEST_VALUE = 16
_FRAMEWORK = ("_pytest", "pytest", "pluggy")

_outcomes: dict[str, list[tuple[str, str]]] = {}
_imported: set[CodeType] = set()


def _note_import(frame: FrameType, event: str, argument: object) -> None:
    if frame.f_code.co_filename.startswith(_ROOT):
        _imported.add(frame.f_code)


sys.settrace(_note_import)


def pytest_collection_finish() -> None:
    sys.settrace(None)


def _inside(path: str) -> str | None:
    """The path within the project, with forward slashes."""
    prefix = _ROOT + os.sep
    return path[len(prefix) :].replace(os.sep, "/") if path.startswith(prefix) else None


def _function(item: Any) -> Any:
    function = inspect.unwrap(getattr(item, "function", _function))
    return getattr(getattr(function, "hypothesis", None), "inner_test", function)


def _literal(value: Any, depth: int = 0) -> Any:
    """Tags a value with its type. Raises ValueError for one that no literal equals."""
    kind = type(value)
    if depth > _DEEPEST_VALUE or (kind is float and not math.isfinite(value)):
        raise ValueError
    if value is None or kind is bool:
        return value
    if kind is str:
        value.encode("utf-8")
        return value
    if kind in (int, float):
        return {kind.__name__: repr(value)}
    if kind is bytes:
        return {"bytes": list(value)}
    if kind is dict:
        return {"dict": [_literal(part, depth + 1) for pair in value.items() for part in pair]}
    if kind in (list, tuple, set):
        items = sorted(value, key=repr) if kind is set else value
        return {kind.__name__: [_literal(item, depth + 1) for item in items]}
    # Pynguin expects an object to equal its own repr, where that is a call.
    call = ast.parse(repr(value), mode="eval").body
    if depth or not isinstance(call, ast.Call):
        raise ValueError
    fields = [(None, one) for one in call.args] + [(one.arg, one.value) for one in call.keywords]
    return {"record": [[name, _literal(ast.literal_eval(one), 1)] for name, one in fields]}


class _Trial:
    """Runs one version of a test, and watches what it covers and reaches."""

    def __init__(self, request: Message, trial: Message) -> None:
        self._request = request
        self._name: str = trial["name"]
        *classes, _ = self._name.split(".")
        # In its class, private names are mangled and super() works as they would in the file.
        self._source = (f"class {classes[-1]}:\n" if classes else "") + trial["code"]
        self._code: CodeType | None = None
        self._labels: dict[str, str | None] = {}
        self._arcs: dict[str, set[tuple[int, int]]] = {}
        self._entered: set[CodeType] = set()
        self._own_lines: set[int] = set()
        self._seen: list[tuple[int, list[Any]]] = []

    def _label(self, path: str) -> str | None:
        inside = _inside(path)
        if inside is not None:
            return None if inside in (self._request["path"], __name__ + ".py") else inside
        _, packages, name = path.replace(os.sep, "/").rpartition("site-packages/")
        is_wanted = packages and self._request["installed"] and not name.startswith(_FRAMEWORK)
        return "/" + name if is_wanted else None

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code is self._code:
            return self._step_in_test
        path = code.co_filename
        if path not in self._labels:
            self._labels[path] = self._label(path)
        label = self._labels[path]
        if label is None:
            return None
        self._entered.add(code)
        arcs = self._arcs.setdefault(label, set())
        outside = last = -code.co_firstlineno

        def step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last
            if event == "line":
                arcs.add((last, frame.f_lineno))
                last = frame.f_lineno
            elif event == "return":
                arcs.add((last, outside))
            return step

        return step

    def _step_in_test(self, frame: FrameType, event: str, argument: object) -> Any:
        self._own_lines.add(frame.f_lineno)
        return self._step_in_test

    def _probe(self, number: int, value: object) -> None:
        # What a __repr__ covers here, the test will not.
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            literal = [_literal(value)]
            text = json.dumps(literal)
            # A path into the scratch copy would hold here, and nowhere else.
            home = os.path.basename(os.path.dirname(_EXCHANGE))
            is_usable = len(text) <= _LONGEST_VALUE and home not in text
            self._seen.append((number, literal if is_usable else []))
        except Exception:
            self._seen.append((number, []))
        finally:
            sys.settrace(tracer)

    def run(self, items: list[Any]) -> Message:
        if not items:
            return {"broken": "is not collected by pytest"}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(self._source)
                function = _function(items[0])
                code = compile(tree, function.__code__.co_filename, "exec", dont_inherit=True)
            for name in self._name.split(".")[-2:]:
                inner = (one for one in code.co_consts if isinstance(one, CodeType))
                code = next(one for one in inner if one.co_name == name)
            function.__code__ = self._code = code
        except (SyntaxError, ValueError, StopIteration) as error:
            return {"broken": f"does not compile ({error})"}
        setattr(builtins, _PROBE, self._probe)
        started = time.process_time()
        if self._request["trace"]:
            threading.settrace(self._enter)
            sys.settrace(self._enter)
        for item, following in zip(items, [*items[1:], None]):
            runtestprotocol(item, log=False, nextitem=following)
        sys.settrace(None)
        constants = (one for code in self._entered for one in code.co_consts)
        return {
            "outcomes": _outcomes.get(self._name, []),
            "arcs": {path: sorted(arcs) for path, arcs in self._arcs.items()},
            "limits": sorted({n for n in constants if type(n) in (int, float) and abs(n) < 1e18}),
            "seen": self._seen,
            "reached": sum(map(self._is_reached_check, ast.walk(tree))),
            "seconds": time.process_time() - started,
        }

    def _is_reached_check(self, node: ast.AST) -> bool:
        if not isinstance(node, (ast.Assert, ast.Call)):
            return False
        callee = getattr(node, "func", None)
        name = getattr(callee, "attr", None) or getattr(callee, "id", "")
        is_check = callee is None or name.startswith("assert") or name in ("raises", _PROBE)
        last = getattr(node, "end_lineno", None) or node.lineno
        return is_check and not self._own_lines.isdisjoint(range(node.lineno, last + 1))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" or not report.passed:
        is_expected = report.skipped and hasattr(report, "wasxfail")
        cause = call.excinfo.type.__name__ if call.excinfo else "an unexpected pass"
        if call.excinfo and cause == "Failed" and "DID NOT RAISE" in str(call.excinfo.value):
            cause = "a missing exception"
        outcome = ("expected" if is_expected else report.outcome, cause)
        _outcomes.setdefault(getattr(_function(item), "__qualname__", ""), []).append(outcome)


def _request() -> Message:
    with open(os.path.join(_EXCHANGE, "trials.json"), encoding="utf-8") as file:
        request: Message = json.load(file)
    return request


def _open_results() -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    return os.open(os.path.join(_EXCHANGE, "results.jsonl"), flags)


def _send(results: int, message: Message, write: Any = os.write, dumps: Any = json.dumps) -> None:
    write(results, dumps(message).encode("ascii") + b"\n")


def _run_forked(trial: _Trial, items: list[Any], request: Message, results: int) -> None:
    child = os.fork()
    if child == 0:
        status, own, leave = 1, os.getpid(), os._exit
        try:
            # Processor time catches a loop soon, however busy the machine is.
            signal.setitimer(signal.ITIMER_PROF, request["processor"])
            signal.setitimer(signal.ITIMER_REAL, request["patience"])
            result = trial.run(items)
            if os.getpid() == own:
                _send(results, result)
                status = _REPORTED
        finally:
            leave(status)
    status = os.waitpid(child, 0)[1]
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGALRM):
        _send(results, {"broken": "takes too long"})
    elif not os.WIFEXITED(status) or os.WEXITSTATUS(status) != _REPORTED:
        _send(results, {"broken": "ends the interpreter"})


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool | None:
    request = _request()
    if request["trials"] is None:
        return None
    results = _open_results()
    by_name: dict[str, list[Any]] = {}
    for item in session.items:
        by_name.setdefault(getattr(_function(item), "__qualname__", ""), []).append(item)
    for wanted in request["trials"]:
        trial, items = _Trial(request, wanted), by_name.get(wanted["name"], [])
        if sys.platform == "win32" or threading.active_count() > 1:
            # Without a fork only one trial starts from a clean state; rtp asks again for the rest.
            _send(results, trial.run(items))
            break
        _run_forked(trial, items, request, results)
    return True


def pytest_sessionfinish() -> None:
    if _request()["trials"] is None:
        lines: dict[str, list[int]] = {}
        for code in _imported:
            found = (line for _, line in dis.findlinestarts(code) if line)
            lines.setdefault(_inside(code.co_filename) or "", []).extend(found)
        _send(_open_results(), {"outcomes": _outcomes, "imported": lines})
