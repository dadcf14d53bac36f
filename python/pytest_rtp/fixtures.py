"""Describes the fixtures that tests share, so that the schedule can price rebuilding them."""

from __future__ import annotations

import sys
from typing import Any, Callable

import pytest

from .recorder import fixture_key, shared_fixtures


class SharedFixtures:
    """Numbers each instance: one definition, in one class or module, with one set of parameters."""

    def __init__(self, id_of: Callable[[Any], str]) -> None:
        self._id_of = id_of
        self._numbers: dict[tuple[str, str, tuple[int, ...]], int] = {}
        self._values: dict[tuple[type, object], int] = {}

    def described(self) -> list[dict[str, str]]:
        return [{"key": key, "within": within} for key, within, _ in self._numbers]

    def used_by(self, item: Any) -> list[int]:
        used = []
        for definition in shared_fixtures(item):
            within = _lifetime(item, definition, self._id_of)
            if within is not None and not _does_nothing(item, definition):
                instance = (fixture_key(definition), within, self._parameters(item, definition))
                used.append(self._numbers.setdefault(instance, len(self._numbers)))
        return used

    def _parameters(self, item: Any, definition: Any) -> tuple[int, ...]:
        """A fixture is rebuilt for a new parameter of its own, or of one that it asks for."""
        params = getattr(getattr(item, "callspec", None), "params", None)
        if not params:
            return ()
        names = [definition.argname, *definition.argnames]
        for name in names:
            for asked in item._fixtureinfo.name2fixturedefs.get(name, ()):
                names.extend(each for each in asked.argnames if each not in names)
        return tuple(self._value_number(params[name]) for name in names if name in params)

    def _value_number(self, value: Any) -> int:
        # Only plain values are compared: `==` on an array or a model runs the project's code.
        key = (type(value), value if type(value) in (str, int) else id(value))
        return self._values.setdefault(key, len(self._values))


def _lifetime(item: Any, definition: Any, id_of: Callable[[Any], str]) -> str | None:
    """The node id that the fixture lives as long as: empty for the session, None for one test."""
    if definition.scope == "session":
        return ""
    if definition.scope == "package":
        folder = str(definition.baseid).rpartition("/__init__.py")[0] or definition.baseid
        return "" if folder == "." or ".py" in folder else folder
    node = item.getparent(pytest.Class if definition.scope == "class" else pytest.Module)
    return None if node is None else id_of(node)


def _does_nothing(item: Any, definition: Any) -> bool:
    """Spots fixtures that pytest makes up, which would count as costly until they were timed."""
    if definition.func.__name__ == "get_direct_param_fixture_func":
        return True
    if definition.scope == "session" and definition.func.__module__.startswith("_pytest."):
        return True
    return "setUpClass_fixture" in definition.argname and not any(
        "setUpClass" in vars(base) or "tearDownClass" in vars(base)
        for base in item.cls.__mro__
        if base is not sys.modules["unittest"].TestCase
    )
