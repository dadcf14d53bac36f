"""One run: takes the tests in rtp's order, and reports each as it ends."""

from __future__ import annotations

import json
import os
import re
import time
import traceback
from typing import Any, Callable, Iterator

from rtp_runner.warm.tree import Tree

_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
_MACHINERY = re.compile(r"[/\\](_pytest|pluggy|rtp_runner|importlib)[/\\]|^<frozen importlib")
_LONGEST_TEXT = 20_000
# Marks of pytest-order and pytest-dependency, whose tests need the rest of their file.
_TIES = ("order", "dependency")


def _clipped(text: str) -> str:
    text = text.encode("utf-8", "replace").decode("utf-8").strip()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"


def failure(node_id: str, text: str, root: str, output: str = "") -> dict[str, Any]:
    """The event for a failure that Python or pytest has described in `text`."""
    inside = os.path.join(root, "")
    text = _FRAME.sub(lambda frame: "" if _MACHINERY.search(frame[1]) else frame[0], text + "\n")
    frames = list(_FRAME.finditer(text))
    ours = (frame for frame in frames if frame[1].startswith(inside))
    return {
        "id": _clipped(node_id),
        "message": _clipped(text[frames[-1].end() :] if frames else text),
        "text": _clipped(text.replace(f'File "{inside}', 'File "') + output),
        "frames": [(_clipped(f[1][len(inside) :].replace(os.sep, "/")), int(f[2])) for f in ours],
    }


class Run:
    """A pytest plugin. rtp writes the order in parts, and the first part runs while it ranks."""

    def __init__(self, root: str, emit: Callable[..., None]) -> None:
        self._root = root
        self._emit = emit
        self._broken: list[dict[str, Any]] = []
        self._taken: set[Any] = set()
        self._outcome = "skipped"

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._broken.append(failure(report.nodeid or ".", report.longreprtext, self._root))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and self._outcome != "failed":
            self._outcome = "failed"
            output = "".join(f"--- {name}\n{text.rstrip()}\n" for name, text in report.sections)
            self._emit("failed", **failure(report.nodeid, report.longreprtext, self._root, output))
        elif report.when == "call" and report.passed and self._outcome != "failed":
            self._outcome = "passed"

    def _items(self, tree: Tree, path: str) -> list[Any]:
        items = tree.items(path)
        while self._broken:
            self._emit("failed", **self._broken.pop(0))
        return [item for item in items if item not in self._taken]

    def _chosen(self, tree: Tree, node_id: str) -> list[Any]:
        items = self._items(tree, node_id.partition("::")[0])
        if "::" not in node_id:
            return items
        cases = (node_id + "[", node_id + "::")
        named = [item for item in items if item.nodeid == node_id or item.nodeid.startswith(cases)]
        is_tied = named and any(item.get_closest_marker(mark) for item in items for mark in _TIES)
        return items if is_tied else named

    def _follow(self, session: Any, tree: Tree, order: list[str]) -> None:
        for node_id, following in zip(order, [*order[1:], ""]):
            items = self._chosen(tree, node_id)
            self._taken.update(items)
            # Fixtures are torn down as far as the next test needs. Finding that test must not
            # collect a file, so where it is unknown only the session's fixtures stay.
            is_known = following.partition("::")[0] in tree.collected
            after = [*self._chosen(tree, following), session][0] if is_known else session
            for item, next_item in zip(items, [*items[1:], after]):
                self._outcome = "skipped"
                self._emit("started", id=_clipped(item.nodeid))
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
                self._emit("ran", id=_clipped(item.nodeid), outcome=self._outcome)
                if session.shouldfail or session.shouldstop:
                    raise session.Failed(session.shouldfail or session.shouldstop)
            self._emit("covered", id=_clipped(node_id))

    def carry_out(self, session: Any, tree: Tree, orders: str) -> None:
        for part in _parts(orders):
            self._follow(session, tree, part["tests"])
            if part["rest"]:
                self._follow(session, tree, list(dict.fromkeys(tree.files())))
        self._items(tree, "")
        try:
            session._setupstate.teardown_exact(None)
        except Exception:
            self._emit("failed", **failure("session teardown", traceback.format_exc(), self._root))
        self._emit("finished")


def _parts(orders: str, sleep: Callable[[float], None] = time.sleep) -> Iterator[dict[str, Any]]:
    number, part = 0, {"last": False}
    while not part["last"]:
        path = f"{orders}-{number}"
        while not os.access(path, os.F_OK):
            sleep(0.001)
        with open(path, encoding="utf-8") as file:
            part = json.load(file)
        os.unlink(path)
        number += 1
        yield part
