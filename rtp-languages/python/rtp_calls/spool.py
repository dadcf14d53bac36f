"""Writes each finished call at once, so that a process that is killed loses none of them."""

from __future__ import annotations

from _thread import LockType, allocate_lock
from io import FileIO
from json import JSONEncoder
from os import getpid, replace, sep

from . import __builtins__  # noqa: F401
from .redaction import Secrets, scrub

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HEADER = b'{"format":1}\n'
_LONGEST_LINE = 8 << 10

_encode = JSONEncoder(separators=(",", ":")).encode


def _pruned(call: dict[str, Any], depth: int) -> dict[str, Any]:
    return {**call, "nested": [_pruned(inner, depth - 1) for inner in call["nested"] if depth > 0]}


class Spool:
    """One file for each process. None is kept open, since daemons close what they inherit."""

    def __init__(self, folder: str, secrets: Secrets) -> None:
        self._folder = folder + sep
        self._secrets = secrets
        self._scrubbed = 0
        # By process, since a lock may be held at the moment of a fork.
        self._locks: dict[int, LockType] = {}
        self._append("")

    def write(self, call: dict[str, Any]) -> None:
        for depth in (2, 1, 0):
            line = _encode(_pruned(call, depth))
            if len(line) <= _LONGEST_LINE:
                break
        self._append(line + "\n")

    def note(self, text: str) -> None:
        """Leaves a warning for rtp to print, since the program's own output must not change."""
        try:
            with FileIO(f"{self._folder}{getpid()}.note", "w") as file:
                file.write(text.encode(errors="replace"))
        except OSError:
            return

    def _append(self, line: str) -> None:
        path = f"{self._folder}{getpid()}.jsonl"
        with self._locks.setdefault(getpid(), allocate_lock()):
            known = self._secrets.known[:]
            with FileIO(path, "a") as file:
                file.write((b"" if file.tell() else _HEADER) + scrub(line, known).encode())
            if len(known) > self._scrubbed:
                self._scrub_again(path, known[self._scrubbed :])
                self._scrubbed = len(known)

    @staticmethod
    def _scrub_again(path: str, secrets: list[str]) -> None:
        """A value may have passed through harmless names before one showed it to be a secret."""
        with FileIO(path) as file:
            written = file.readall().decode()
        clean = scrub(written, secrets)
        if clean != written:
            with FileIO(path + ".new", "w") as file:
                file.write(clean.encode())
            replace(path + ".new", path)
