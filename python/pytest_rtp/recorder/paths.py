"""Turns the names of files that a test runs or opens into paths in the project."""

from __future__ import annotations

import os
import sys
import time
from os.path import isabs, normpath


class ProjectPaths:
    """Tells the project's files from the rest.

    It answers in the middle of tests that may have mocked `os` or the file system, so it uses
    only what it learnt and imported at the start.
    """

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.started = time.time()
        inside = os.path.join(self.root, "")
        self._inside, self._separator = inside, os.sep
        self._start = os.path.join(os.getcwd(), "")
        self._aliases = {inside: inside, os.path.join(root, ""): inside}
        for entry in map(str, sys.path):
            real = os.path.join(os.path.realpath(entry), "")
            if real.startswith(inside):
                self._aliases[os.path.join(os.path.abspath(entry), "")] = real
        # tox and `pip install .` run a copy of the package, which stands for the original.
        self._packages = {
            name: base
            for base in ("", "src/")
            if os.path.isdir(os.path.join(self.root, base))
            for name in os.listdir(os.path.join(self.root, base))
        }
        self._standard_library = os.path.join(os.path.dirname(os.__file__), "")
        # A change may lie outside the project, anywhere in its repository.
        self._above = _folders_above(self.root)
        prefixes = (os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix))
        self._interpreter = tuple(each for each in prefixes if not inside.startswith(each))

    def relative(self, filename: str) -> str | None:
        if filename.startswith("<"):
            return None
        path = normpath(filename if isabs(filename) else self._start + filename)
        _, installed, tail = path.replace(self._separator, "/").rpartition("/site-packages/")
        if installed:
            base = self._packages.get(tail.partition("/")[0])
            return None if base is None else base + tail
        if path.startswith(self._standard_library):
            return None
        for alias, real in self._aliases.items():
            if path.startswith(alias):
                return (real[len(self._inside) :] + path[len(alias) :]).replace(
                    self._separator, "/"
                )
        if not path.startswith(self._interpreter):
            for steps, folder in enumerate(self._above, 1):
                if path.startswith(folder):
                    return "../" * steps + path[len(folder) :].replace(self._separator, "/")
        return None


def _folders_above(root: str) -> list[str]:
    """The folders from the parent of `root` to the top of its repository, if it is in one."""
    above = []
    folder = root
    while not os.path.exists(os.path.join(folder, ".git")):
        if os.path.dirname(folder) == folder:
            return []
        folder = os.path.dirname(folder)
        above.append(os.path.join(folder, ""))
    return above
