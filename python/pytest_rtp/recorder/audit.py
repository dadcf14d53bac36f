"""Learns from Python's audit events which files are opened and which programs start unseen."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any, Callable

# The ways to start a program that `launches` does not wrap.
_LAUNCHES = {"os.system", "os.exec", "os.spawn", "os.startfile", "_winapi.CreateProcess"}
_WATCHED = frozenset({"open", *_LAUNCHES})
# The modules that open Python files to import them, or to show their lines in a traceback.
_SOURCE_READERS = {
    "_frozen_importlib_external",
    "importlib._bootstrap_external",
    "_pytest.assertion.rewrite",
    "linecache",
}
# How many calls lie between those modules and `open`, at most.
_READER_DEPTH = 5
_IS_SEE_THROUGH = True


class Audit:
    """Python 3.7 has no audit events. A hook cannot be removed, so this one can be switched off."""

    def __init__(self, on_open: Callable[[str], None], on_launch: Callable[[], None]) -> None:
        self.is_active = False
        self.on_open = on_open
        # Further functions to call with the arguments of an event.
        self.handlers: dict[str, Callable[..., None]] = {}

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in self.handlers:
                self.handlers[event](*arguments)
            if event not in _WATCHED or not self.is_active:
                return
            if event != "open":
                on_launch()
                return
            name = arguments[0]
            # Before Python 3.12 a `Path` arrives as it is.
            if type(name).__module__.startswith("pathlib"):
                name = str(name)
            if type(name) is str and not (name.endswith(".py") and _is_read_as_source()):
                self.on_open(name)

        if hasattr(sys, "addaudithook"):
            sys.addaudithook(hook)


def _is_read_as_source() -> bool:
    frame: FrameType | None = sys._getframe(1).f_back
    for _ in range(_READER_DEPTH):
        if frame is None:
            break
        if frame.f_globals.get("__name__") in _SOURCE_READERS:
            return True
        frame = frame.f_back
    # With no frame at all, the interpreter is opening the script that it was asked to run.
    return sys._getframe(1).f_back is None
