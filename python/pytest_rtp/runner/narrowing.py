"""Keeps a session out of files that it has no use for, as if the user had named the rest."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Iterator

import pytest

from .channel import Message, printable


def folder_of(node: Any) -> Path | None:
    """The folder that a node stands for, unless it stands for a file or a part of one."""
    path: Path = node.path
    if isinstance(node, pytest.Package):  # Before pytest 8 its path is its `__init__.py`.
        return path if path.is_dir() else path.parent
    return path if isinstance(node, getattr(pytest, "Directory", ())) else None


class Narrowing:
    """The plugin. It does nothing until `request` has the files, which are None for all."""

    def __init__(self, root: str) -> None:
        self._root = Path(root)
        self.request: Message | None = None
        # The files and folders that pytest's own arguments confine it to.
        self.scope: list[str] | None = None
        # The wanted files, and the folders that lead to them or to a `conftest.py`.
        self._wanted_paths: set[Path] | None = None

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: Any) -> None:
        """pytest has found what its arguments name, and is about to look inside."""
        session, root = self._session, self._root
        if self.request is None or report.nodeid != session.nodeid or self.scope is not None:
            return
        self.scope = [_relative(folder_of(node) or node.path, root) for node in report.result]
        files = self.request["files"]
        wanted = None if files is None else {root / file for file in files}
        # Any `conftest.py` may set something up for all tests, or keep some from running.
        needed = [*(wanted or ()), *(root / file for file in self.request["conftests"])]
        folders = {folder for path in needed for folder in path.parents}
        names = [*self.request["crashing_files"], *self.request["excluded_folders"]]
        unwanted = {root / name for name in names}
        collect_inside = session.genitems

        def collect_if_wanted(node: Any) -> Iterator[Any]:
            folder = folder_of(node)
            is_wanted = wanted is None or (folder in folders if folder else node.path in wanted)
            if is_wanted and unwanted.isdisjoint([node.path, *node.path.parents]):
                yield from collect_inside(node)

        if wanted is not None or unwanted:
            session.genitems = collect_if_wanted
        if wanted is not None:
            self._wanted_paths = wanted | folders
            # Plugins that judge the whole suite look here to tell that this is only a part.
            session.config.args = sorted(map(str, wanted))
            session.config.option.file_or_dir = list(session.config.args)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Saves pytest from making a collector for every other file in the wanted folders."""
        excluded = self.request["excluded_folders"] if self.request else ()
        if any(collection_path == self._root / folder for folder in excluded):
            return True
        is_unwanted = self._wanted_paths is not None and collection_path not in self._wanted_paths
        # Before pytest 8, a package is collected through its `__init__.py`.
        return (is_unwanted and collection_path.name != "__init__.py") or None


def _relative(path: Path, root: Path) -> str:
    """The path as ids have it, or nothing for a folder that holds the whole project."""
    if path == root or path in root.parents:
        return ""
    return printable(os.path.relpath(path, root).replace(os.sep, "/"))
