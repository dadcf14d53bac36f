"""Turns pytest's account of a failure into the event that rtp shows."""

from __future__ import annotations

import contextlib
import gc
import inspect
import os
import re
import traceback
from types import TracebackType
from typing import Any, Iterator

from .channel import Message, printable

# A frame of one of Python's own tracebacks, with its lines of source.
_NATIVE_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
# A frame of pytest's short style, which it uses for a file that cannot be imported.
_SHORT_FRAME = re.compile(r"^(\S.*):(\d+): in \S+\n(?:    .*\n)*", re.MULTILINE)
# Where any of pytest's styles names a frame's file and line.
_PYTEST_PLACE = re.compile(r"^(\S.*?\.py):(\d+):(?: .*)?$", re.MULTILINE)
_MACHINERY = re.compile(
    r"[/\\](_pytest|pluggy|rtp_pytest|importlib)[/\\]|^<frozen (importlib|runpy)|^<string>$"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_TEXT = 20_000
_LONGEST_CAUSE = 500


@contextlib.contextmanager
def faster_tracebacks(frames: TracebackType) -> Iterator[None]:
    """Shortens the time that pytest takes to write out a traceback. The text is the same."""
    # Otherwise `inspect` finds a frame's module by resolving the path of every imported one.
    for frame, _ in traceback.walk_tb(frames):
        path, name = frame.f_code.co_filename, frame.f_globals.get("__name__")
        if name and frame.f_globals.get("__file__") == path:
            inspect.modulesbyfile.setdefault(path, name)
    # pytest parses each frame's file, which makes many objects and no garbage.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def clipped(text: str) -> str:
    text = _COLOUR.sub("", printable(text)).strip("\n").rstrip()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n[...]\n{text[-half:]}"


def without_machinery(text: str) -> str:
    """A traceback without the frames of pytest, of the import system and of rtp."""
    for pattern in (_NATIVE_FRAME, _SHORT_FRAME):
        text = pattern.sub(lambda frame: "" if _MACHINERY.search(frame[1]) else frame[0], text)
    return text


def cause(report: Any) -> str:
    """The one line of a failure that says what went wrong."""
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = (getattr(crash, "message", None) or str(report.longrepr)).strip().splitlines() or [""]
    return printable(lines[0 if crash else -1][:_LONGEST_CAUSE])


def describe(test_id: str, text: str, root: str, start: str, message: str = "") -> Message:
    """The event for the failure in `text`. Relative paths in it begin at the folder `start`."""
    inside = os.path.join(root, "")
    text = without_machinery(text + "\n")
    native = list(_NATIVE_FRAME.finditer(text))
    frames = []
    for place in native or _PYTEST_PLACE.finditer(text):
        path = os.path.normpath(os.path.join(start, place[1]))
        if path.startswith(inside):
            frames.append((printable(path[len(inside) :].replace(os.sep, "/")), int(place[2])))
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    if native and not errors:
        message = text[native[-1].end() :]
    return {
        "id": printable(test_id),
        "message": clipped(message or (errors[-1] if errors else text)).lstrip(),
        "details": clipped(text.replace(f'File "{inside}', 'File "')),
        "frames": frames,
    }


def describe_report(test_id: str, report: Any, config: Any, root: str) -> Message:
    """The event for a test's or a collector's report, with what the test printed."""
    message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    event = describe(test_id, report.longreprtext, root, str(config.invocation_params.dir), message)
    if hasattr(report, "context"):  # It says which subtest this is.
        event["details"] = f"{report.head_line}\n{event['details']}"
    shown = config.getoption("showcapture", "all")
    sections = [(name, text) for name, text in report.sections if shown in ("all", *name.split())]
    printed = "".join(f"\n--- {name}\n{text.rstrip()}" for name, text in sections)
    return {**event, "details": clipped(event["details"] + printed)}
