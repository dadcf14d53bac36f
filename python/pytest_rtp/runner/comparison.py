"""Keeps both sides of a failed `assert actual == expected`, so that an editor can show a diff."""

from __future__ import annotations

import contextlib
import pprint
import sys
import traceback
from types import CodeType, FrameType
from typing import Any

import pytest

from .channel import printable

_LONGEST_SIDE = 20_000


def _shown(value: object) -> str | None:
    """A value over several lines, or None if it is too long."""
    text = value if isinstance(value, str) and "\n" in value else repr(value)
    if len(text) <= _LONGEST_SIDE and isinstance(value, (dict, list, set, tuple)):
        text = pprint.pformat(value)
    return printable(text) if len(text) <= _LONGEST_SIDE else None


def _asserting_code() -> CodeType | None:
    """The code whose `assert` made pytest call the hook that calls this."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__", "").startswith(("_pytest.", "pluggy.")):
        frame = frame.f_back
    return frame.f_code if frame else None


class Comparison:
    """A pytest plugin. It keeps text, because holding the values would prolong their lives."""

    def __init__(self) -> None:
        self._sides: tuple[str, str] | None = None
        self._code: CodeType | None = None

    def take(self) -> tuple[str, str] | None:
        """The expected and the actual side of the failure that is being reported."""
        sides, self._sides = self._sides, None
        return sides

    @pytest.hookimpl(trylast=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._sides = None
        if op == "==":
            # A `__repr__` that raises must not replace the test's own failure.
            with contextlib.suppress(Exception):
                expected, actual = _shown(right), _shown(left)
                if expected is not None and actual is not None and expected != actual:
                    self._sides, self._code = (expected, actual), _asserting_code()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        """Forgets a comparison whose failure was caught."""
        error = call.excinfo and call.excinfo.value
        if self._sides and isinstance(error, AssertionError) and " == " in str(error):
            frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
            if frame.f_code is self._code:
                return
        self._sides = None
