"""Tells from the stack whether an installed package may keep what one of its callbacks returns."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

from .readers import PROJECT, PYTEST, Readers
from .tracers import identity

_WORDS = ("cache", "memoiz")


class Keepers:
    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        # Each code object is held, so that no other takes its address.
        self._known: dict[int, tuple[CodeType, bool]] = {}

    def of(self, code: CodeType) -> str | None:
        """The package, among the callers of a running function up to the project's next one."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code is not code:
            frame = frame.f_back
        frame = frame and frame.f_back
        # A property keeps its result in one instance, and the source shows that.
        if frame is not None and frame.f_code.co_name == "__get__":
            frame = frame.f_back
        while frame is not None:
            reader = self._readers.of(frame)
            if reader in (PROJECT, PYTEST):
                break
            if not reader.startswith(("<", "pytest_")) and self._may_keep(frame):
                return reader
            frame = frame.f_back
        return None

    def _may_keep(self, frame: FrameType) -> bool:
        code, names = frame.f_code, frame.f_globals
        if identity(code) not in self._known:
            wrapper = type(names.get(code.co_name)).__name__
            own = getattr(code, "co_qualname", code.co_name)
            text = " ".join([names["__name__"], own, wrapper, *code.co_names]).lower()
            self._known[identity(code)] = (code, any(word in text for word in _WORDS))
        return self._known[identity(code)][1]
