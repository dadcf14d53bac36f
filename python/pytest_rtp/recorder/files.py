"""Tells the files that are inputs of a run from those that it makes for itself."""

from __future__ import annotations

import os
from os.path import isabs, normpath
from stat import S_ISDIR, S_ISREG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .paths import ProjectPaths

SEPARATOR = "\x01"
_LARGEST_COMPARED = 16 << 20
_SCRATCH = {"__pycache__", ".pytest_cache", ".hypothesis", ".rtp"}


class Files:
    """It answers in the middle of tests that may have mocked `os`, so it holds what it needs."""

    def __init__(self, project: ProjectPaths) -> None:
        self._stat, self._listdir, self._getcwd = os.stat, os.listdir, os.getcwd
        self._decode, self._separator = os.fsdecode, os.sep
        self._writing, self._replacing = os.O_WRONLY | os.O_RDWR, os.O_TRUNC | os.O_WRONLY
        self._standard_library = os.path.join(os.path.dirname(os.__file__), "")
        self._elsewhere = ("/dev/", "/proc/", "/sys/", os.path.dirname(os.path.dirname(__file__)))
        self._root = project.root
        # The files and folders that this process has made.
        self._made: set[str] = set()
        # The files that the running test has written anew.
        self.rewritten: set[str] = set()
        # The files that were there and have been written or touched, each with a hash of its past.
        self._touched: dict[str, int | None] = {}
        self._open, self._started = open, project.started
        self._listings: dict[str, str] = {}

    def _absolute(self, name: Any) -> str | None:
        if isinstance(name, int):
            return None
        path = self._decode(name)
        try:
            return normpath(path if isabs(path) else self._getcwd() + self._separator + path)
        except OSError:  # The current folder is gone.
            return None

    def input_at(self, name: Any) -> str | None:
        """The absolute path, unless what lies there cannot be an input."""
        path = self._absolute(name)
        if path is None or path in self.rewritten or path.startswith(self._elsewhere):
            return None
        if path.startswith(self._standard_library) and "-packages" not in path:
            return None
        folder = path
        while folder and folder != self._root:
            if folder in self._made:
                return None
            folder, _, last = folder.rpartition(self._separator)
            # The project itself may lie in the temporary folder of another pytest.
            if last in _SCRATCH or (last.startswith("pytest-of-") and last not in self._root):
                return None
        return path

    def exists(self, path: str) -> bool:
        try:
            self._stat(path)
        except (OSError, ValueError):
            return False
        return True

    def about_to_make(self, name: Any) -> None:
        path = self.input_at(name)
        if path is not None and not self.exists(path):
            self._made.add(path)
        elif path is not None:
            self.about_to_touch(path)

    def opened(self, name: Any, flags: int) -> str | None:
        """The absolute path, if opening it like this makes it an input."""
        path = self.input_at(name)
        if path is None or not flags & self._writing:
            return path
        if not self.exists(path):
            self._made.add(path)
            # Writing fails for want of the folder, and a test may count on that.
            folder = path.rpartition(self._separator)[0]
            return None if self.exists(folder + self._separator) else self.input_at(folder)
        self.about_to_touch(path)
        if flags & self._replacing:
            self.rewritten.add(path)
            return None
        return path

    def about_to_touch(self, name: Any) -> None:
        """Its times will say that it was edited, so its content is noted."""
        path = self.input_at(name)
        if path is not None and path not in self._touched:
            self._touched[path] = self._content(path) if self._is_unedited(path) else None

    def _is_unedited(self, path: str) -> bool:
        try:
            about = self._stat(path)
        except OSError:
            return False
        is_small = S_ISREG(about.st_mode) and about.st_size <= _LARGEST_COMPARED
        return is_small and about.st_ctime < self._started

    def _content(self, path: str) -> int | None:
        try:
            with self._open(path, "rb") as file:
                return hash(file.read(_LARGEST_COMPARED + 1))
        except OSError:
            return None

    def restored(self) -> list[str]:
        """The files that were written or touched, and are as they were."""
        touched = self._touched.items()
        return [path for path, old in touched if old is not None and old == self._content(path)]

    def as_read(self, path: str, *, is_content: bool = True) -> str:
        try:
            is_folder = S_ISDIR(self._stat(path).st_mode)
        except (OSError, ValueError):
            return "absent:" + path
        return ("file:" if is_content and not is_folder else "present:") + path

    def as_listed(self, path: str) -> str:
        if path not in self._listings:
            try:
                names = self._listdir(path)
            except OSError:
                return self.as_read(path)
            names = [name for name in names if path + self._separator + name not in self._made]
            self._listings[path] = SEPARATOR.join(["folder:" + path, *names])
        return self._listings[path]

    def is_own(self, read: str) -> bool:
        """Whether a child process has read something that this process made for it."""
        kind, _, name = read.partition(":")
        is_path = kind in ("file", "present", "absent", "folder")
        return is_path and self.input_at(name.partition(SEPARATOR)[0]) is None
