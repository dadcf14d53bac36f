"""Copies live values into plain data, without running any code of their classes.

Hence no `isinstance`, `getattr`, `repr`, `len`, `==` or hashing on anything but exact built-in
types: each of those can reach a property, a metaclass or a special method.
"""

from __future__ import annotations

from itertools import islice
from types import (
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)

from . import __builtins__  # noqa: F401
from .redaction import Secrets

# Importing `typing` would slow the start of every process.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterable

ITEMS = 16
CHARACTERS = 256

_mro = type.__dict__["__mro__"].__get__
_namespace = type.__dict__["__dict__"].__get__
_qualname = type.__dict__["__qualname__"].__get__
_module = type.__dict__["__module__"].__get__
_exception_args = BaseException.__dict__["args"].__get__

_COLLECTIONS: tuple[tuple[Any, str], ...] = (
    (list, "list"),
    (tuple, "tuple"),
    (dict, "map"),
    (set, "set"),
    (frozenset, "set"),
)
_PRINTABLE = {
    "datetime.date",
    "datetime.datetime",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
}


def class_name(cls: type) -> str:
    try:
        module = _module(cls)
    except AttributeError:
        module = None
    name: str = str.replace(_qualname(cls), ".<locals>", "")
    return module + "." + name if type(module) is str and module != "builtins" else name


def ancestors(cls: type) -> list[str]:
    return [class_name(base) for base in _mro(cls) if base is not object]


def _fields(value: object) -> list[tuple[str, object]]:
    """What the instance itself stores, read through the interpreter's own descriptors."""
    found: list[tuple[Any, object]] = []
    stored = None
    for base in _mro(type(value)):
        namespace = _namespace(base)
        if stored is None and type(namespace.get("__dict__")) is GetSetDescriptorType:
            stored = namespace["__dict__"].__get__(value)
        if "__slots__" in namespace:
            for name, slot in list(namespace.items()):
                if type(slot) is MemberDescriptorType:
                    try:
                        found.append((name, slot.__get__(value)))
                    except (AttributeError, TypeError):
                        continue
    if issubclass(type(stored), dict):
        found += islice(dict.items(stored), 2 * ITEMS)  # type: ignore[arg-type]
    return [field for field in found if type(field[0]) is str and not field[0].startswith("__")]


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


class Copier:
    """Looks into nothing more once it has copied `budget` values, so large graphs cost little."""

    def __init__(self, secrets: Secrets, budget: int) -> None:
        self._secrets = secrets
        self._budget = budget

    def named(self, name: object, value: Any, depth: int) -> object:
        """Copies a value that stands under a parameter's or field's name, or a key."""
        if type(name) is bytes:
            name = name[:CHARACTERS].decode("latin-1")
        if type(name) is not str or not self._secrets.has_name(name[:CHARACTERS]):
            return self.copy(value, depth)
        kind = type(value)
        if value is None or kind is bool:
            return self.copy(value, depth)
        for part in value[:ITEMS] if kind is tuple or kind is list else (value,):
            if type(part) is str:
                self._secrets.remember(name, part)
            elif type(part) is bytes:
                self._secrets.remember(name, part[:CHARACTERS].decode("latin-1"))
        if kind is not str and kind is not bytes:
            # Only to learn the secrets that it holds under names of their own.
            self.copy(value, depth)
        return "redacted"

    def copy(self, value: Any, depth: int) -> object:
        self._budget -= 1
        kind = type(value)
        if value is None:
            return "null"
        if kind is bool:
            return {"bool": value}
        if kind is int and value.bit_length() < 64:
            return {"int": value}
        if kind is float:
            return {"float": repr(value)}
        if kind is str:
            return self._text("str", value)
        if kind is bytes:
            return self._text("bytes", value[: 8 * CHARACTERS].decode("latin-1"))
        for base, tag in _COLLECTIONS:
            if kind is base:
                return self._collection(base, tag, value, depth)
        return self._object(value, depth)

    def _text(self, tag: str, text: str) -> object:
        # A secret that the cut would split still has its shape in the longer start.
        if self._secrets.has_shape(text[: 8 * CHARACTERS]):
            return "redacted"
        start = text[:CHARACTERS]
        if not _is_unicode(start):
            return {"object": {"class": tag}}
        return {tag: start} if len(start) == len(text) else {"cut": {tag: start}}

    def _collection(self, base: Any, tag: str, value: Any, depth: int) -> object:
        size = base.__len__(value)
        source: Iterable[Any] = base.items(value) if base is dict else base.__iter__(value)
        # The list is made first, in one step, since another thread may be changing the original.
        first = list(islice(source, ITEMS if depth > 0 else 0))
        items: list[object] = []
        for before, item in zip([None, *first], first):
            if self._budget <= 0:
                break
            if base is dict:
                key, item = item
                items.append([self.copy(key, depth - 1), self.named(key, item, depth - 1)])
            else:
                # A key before its value: ("Authorization", "..."), or ["db", "--password", "..."].
                is_option = type(before) is str and before.startswith("-") and "=" not in before
                items.append(
                    self.named(before if size == 2 or is_option else None, item, depth - 1)
                )
        return {tag: items} if len(items) == size else {"cut": {tag: items}}

    def _object(self, value: Any, depth: int) -> object:
        kind = type(value)
        name = class_name(kind)
        copied: dict[str, object] = {"class": name}
        text = self._spelling(value, name)
        if type(text) is str:
            if self._secrets.has_shape(text[: 8 * CHARACTERS]):
                return {"object": copied}
            if _is_unicode(text[:CHARACTERS]):
                copied["text"] = text[:CHARACTERS]
        elif depth > 0 and not issubclass(kind, (type, ModuleType)):
            fields: list[tuple[str, object]] = []
            for base, tag in _COLLECTIONS:
                if issubclass(kind, base):
                    fields.append(("<items>", self._collection(base, tag, value, depth)))
            # Plain fields are the useful ones, so a deep one must not use up their budget.
            fields += [
                (field, self.named(field, item, depth - 1 if self._budget > 0 else 0))
                for field, item in _fields(value)[:ITEMS]
                if _is_unicode(field)
            ]
            if fields:
                copied["fields"] = fields
        return {"object": copied}

    @staticmethod
    def _spelling(value: Any, name: str) -> object:
        """The text that stands for a value whose fields would say little."""
        kind = type(value)
        if kind is FunctionType:
            return value.__qualname__
        if kind is int:
            return str(value) if value.bit_length() < 3 * CHARACTERS else None
        if issubclass(kind, type):
            return class_name(value)
        if issubclass(kind, str):
            return str.__getitem__(value, slice(8 * CHARACTERS))
        if issubclass(kind, BaseException):
            arguments = _exception_args(value)
            return arguments[0] if len(arguments) == 1 else None
        if name in _PRINTABLE and type(_namespace(kind).get("__repr__")) is WrapperDescriptorType:
            # A time zone may be the user's code.
            return str(value.replace(tzinfo=None) if name.endswith("time") else value)
        if "_member_map_" in _namespace(kind):
            return dict(_fields(value)).get("_name_")
        return None
