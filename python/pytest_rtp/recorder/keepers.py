"""Tells from the stack whether an installed package may keep what one of its callbacks returns."""

from __future__ import annotations

import dis
import sys
from types import CodeType, FrameType

from .readers import PROJECT, PYTEST, Readers
from .tracers import identity

_WORDS = ("cache", "memoiz")
_LASTING = ("GLOBAL", "DEREF")
_OWNERS = ("self", "cls")


class Keepers:
    def __init__(self, readers: Readers) -> None:
        self._readers = readers
        # Each code object is held, so that no other takes its address.
        self._known: dict[int, tuple[CodeType, bool, list[tuple[int, int]]]] = {}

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
            is_named = any(word in text for word in _WORDS)
            self._known[identity(code)] = (code, is_named, [] if is_named else _refills(code))
        _, is_named, refills = self._known[identity(code)]
        return is_named or any(asked < frame.f_lasti < filled for asked, filled in refills)


def _refills(code: CodeType) -> list[tuple[int, int]]:
    """Where code branches on some state that outlives the call, and where it later fills that.

    A call between those two offsets may be one whose result is kept, whatever the names say.
    """
    if code.co_name == "__init__":
        return []
    steps = list(dis.get_instructions(code))
    asked: dict[str, int] = {}
    refills = []
    # The state that has been read since the last branch, and on the current line.
    undecided: list[str] = []
    on_line: list[str] = []
    for before, step, after in zip(steps, steps[1:], steps[2:]):
        verb, _, kind = step.opname.partition("_")
        if step.starts_line:
            on_line = []
        is_state = kind in _LASTING or (kind == "ATTR" and _loads_owner(before))
        # What comes just before the setting of an item is its key.
        if is_state and verb == "LOAD" and after.opname != "STORE_SUBSCR":
            undecided.append(step.argval)
            on_line.append(step.argval)
        elif "_IF_" in step.opname or verb == "RETURN":
            asked = {**dict.fromkeys(undecided, step.offset), **asked}
            undecided = []
        elif is_state and verb == "STORE" and step.argval in asked:
            refills.append((asked[step.argval], step.offset))
        elif step.opname == "STORE_SUBSCR" or step.argval == "setdefault":
            # The arguments of a method are worked out after it has been looked up.
            filled = step.offset if verb == "STORE" else len(code.co_code)
            refills += [(asked[name], filled) for name in on_line[-2:] if name in asked]
    return refills


def _loads_owner(step: dis.Instruction) -> bool:
    """From Python 3.13, one step may load two variables."""
    name = step.argval[-1] if type(step.argval) is tuple and step.argval else step.argval
    return "LOAD_FAST" in step.opname and name in _OWNERS
