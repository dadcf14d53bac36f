"""Walks pytest's own tree of collectors, but only as far as the file that is needed next."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import Any, Iterator

import pytest
from _pytest.runner import collect_one_node


def _folder_of(node: Any) -> Path | None:
    path: Path = node.path
    if isinstance(node, pytest.Package):  # Before pytest 8 its path is its `__init__.py`.
        return path if path.is_dir() else path.parent
    return path if isinstance(node, getattr(pytest, "Directory", ())) else None


class Tree:
    """The session's tests, file by file. Paths are as node ids have them."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._roots: list[Any] = []
        self._children: dict[Any, list[Any]] = {}
        self.collected: dict[str, list[Any]] = {}

        def hold_back(node: Any) -> tuple[()]:
            self._roots.append(node)
            return ()

        session.genitems = hold_back
        try:
            session.perform_collect()
        finally:
            del session.genitems

    def _leaves(self, nodes: list[Any], toward: Path | None) -> Iterator[Any]:
        for node in nodes:
            folder = _folder_of(node)
            if folder is None:
                yield from [node] if toward in (None, node.path) else []
            elif toward is None or folder in toward.parents:
                if node not in self._children:
                    report = collect_one_node(node)
                    self._children[node] = list(report.result) if report.passed else []
                    node.ihook.pytest_collectreport(report=report)
                yield from self._leaves(self._children[node], toward)

    def files(self) -> Iterator[str]:
        """Every file that pytest would collect, in its order."""
        return (node.nodeid.partition("::")[0] for node in self._leaves(self._roots, None))

    def collect_ahead(self, paths: list[str], seconds: float) -> None:
        """Collects as many of `paths` as fit in this much processor time."""
        deadline = time.process_time() + seconds
        for path in paths:
            if time.process_time() > deadline:
                return
            with contextlib.suppress(OSError):
                # Hypothesis would read every source for its constants, and then none could be
                # exchanged.
                if b"hypothesis" not in (self._session.config.rootpath / path).read_bytes():
                    self.items(path)

    def items(self, path: str) -> list[Any]:
        """The file's tests, less those that the arguments or a hook deselect."""
        if path not in self.collected:
            session, config = self._session, self._session.config
            nodes = self._leaves(self._roots, config.rootpath / path)
            items = [item for node in nodes for item in session.genitems(node)]
            if items:
                config.hook.pytest_collection_modifyitems(
                    session=session, config=config, items=items
                )
            session.items += items
            session.testscollected = len(session.items)
            self.collected[path] = items
        return self.collected[path]
