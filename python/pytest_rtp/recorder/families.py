"""Notes which parameters each case has, since its id may mean others in the next run.

The cases of one function are a family, and its lineup is a hash of which id has which parameters.
Cases that come from a set have another lineup in every run.
"""

from __future__ import annotations

import gc
import hashlib
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable, Iterable

PLUGIN_NAME = "rtp-families"
_PLAIN = {str, bytes, int, float, complex, bool, type(None)}
_MOST_PARTS = 100
# It stands in a description for something that the description does not tell exactly.
_VAGUE = "\0"


class Families:
    """The plugin. `token` is the same in all processes of a session, and in no other session."""

    def __init__(self, token: str, id_of: Callable[[Any], str]) -> None:
        self._token, self._id_of = token, id_of
        self._waiting: dict[tuple[str, str], list[Any]] = {}
        self._known: dict[int, dict[str, int]] = {}

    def pytest_itemcollected(self, item: Any) -> None:
        # A loop or a decorator may make many tests with numbered names from one function.
        code = getattr(_unwrapped(_function_of(item)), "__code__", None)
        name = code.co_name if code else item.name.partition("[")[0]
        self._waiting.setdefault((item.parent.nodeid, name), []).append(item)

    def of(self, item: Any) -> dict[str, int] | None:
        """The JSON of `rtp_trace::passes::Family`. Ask before any test can alter a parameter."""
        while self._waiting:
            (_, name), items = self._waiting.popitem()
            if len(items) > 1:
                self._add(name, items)
        return self._known.get(id(item))

    def _add(self, name: str, items: list[Any]) -> None:
        cases = sorted((self._id_of(item), _describe(_parameters(item))) for item in items)
        vague = [text for _, text in cases if _VAGUE in text]
        # Cases that cannot be told apart may have changed places unseen.
        salt = self._token if len(set(vague)) < len(vague) else ""
        place = cases[0][0].partition("[")[0].rpartition("::")[0]
        family = {"name": _hash((place, name)), "lineup": _hash((salt, cases)), "size": len(cases)}
        self._known.update((id(item), family) for item in items)


def _function_of(item: Any) -> FunctionType | None:
    function = getattr(item, "function", None)
    return function if type(function) is FunctionType else None


def _unwrapped(function: FunctionType | None) -> FunctionType | None:
    for _ in range(_MOST_PARTS):
        inner = function and function.__dict__.get("__wrapped__")
        if type(inner) is not FunctionType:
            break
        function = inner
    return function


def _parameters(item: Any) -> Iterable[object]:
    if hasattr(item, "callspec"):
        return list(item.callspec.params.values())
    function = _function_of(item)
    return [function.__closure__, function.__defaults__] if function else []


def _describe(values: Iterable[object]) -> str:
    """It calls no method of theirs, since even `repr` may query a database."""
    parts = list(values)
    words: list[str] = []
    for part in parts:
        kind = type(part)
        if len(words) == _MOST_PARTS:
            words.append(_VAGUE)
            break
        if kind in _PLAIN:
            words.append(hex(part) if type(part) is int else repr(part))
        elif type(part) is tuple or type(part) is list:
            words.append(f"[{len(part)}")
            parts += part[:_MOST_PARTS]
        elif type(part) is dict:
            words.append(f"{{{len(part)}")
            parts += list(part.items())[:_MOST_PARTS]
        elif type(part) is FunctionType:
            words.append(_VAGUE + part.__qualname__)
            parts += [part.__code__.co_firstlineno, part.__closure__]
        elif issubclass(kind, type):
            words.append(_VAGUE + type.__dict__["__qualname__"].__get__(part))
        else:
            words.append(_VAGUE)
            if not issubclass(kind, (ModuleType, CodeType)):
                parts += gc.get_referents(part)[:_MOST_PARTS]
    return " ".join(words)


def _hash(value: object) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(value).encode(), digest_size=8).digest(), "big")
