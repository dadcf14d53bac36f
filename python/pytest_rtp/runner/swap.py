"""Gives the functions of an imported file their edited code, where that equals a new import.

It does if all code that has run so far is unchanged: a new import would then take the same steps
and build the same objects, apart from the bodies of functions that nobody has called.
"""

from __future__ import annotations

import gc
import inspect
import os
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Iterable, Iterator, List, Tuple

# Each function that is alive, with its new code.
Swaps = List[Tuple[FunctionType, CodeType]]

# What holds on to its code once it is made, and under which name.
_SUSPENDED: dict[type, str] = {
    GeneratorType: "gi_code",
    CoroutineType: "cr_code",
    AsyncGeneratorType: "ag_code",
}


def _nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in _nested(code):
        yield from _walk(inner)


def _bodies(code: CodeType) -> Iterator[CodeType]:
    """A module's code and that of its classes, all of which ran when it was imported."""
    if not code.co_flags & inspect.CO_NEWLOCALS:
        yield code
        for inner in _nested(code):
            yield from _bodies(inner)


def _behaviour(code: CodeType) -> tuple[object, ...]:
    """What a code object does itself, whatever its lines and the functions inside it."""
    constants = [_constant(constant) for constant in code.co_consts]
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return (code.co_code, getattr(code, "co_exceptiontable", None), constants, names)


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return value.co_name
    return sorted(map(repr, value)) if isinstance(value, frozenset) else (repr(value),)


def _signature(code: CodeType) -> tuple[object, ...]:
    """What can be seen of a function without calling it: its kind, parameters and docstring."""
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    counts = (code.co_argcount, code.co_kwonlyargcount, getattr(code, "co_posonlyargcount", 0))
    docstring = [constant for constant in code.co_consts[:1] if isinstance(constant, str)]
    return (code.co_flags, counts, code.co_varnames[:count], code.co_freevars, docstring)


class LiveCode:
    """The functions that this process holds, and the code that it has run, by file."""

    def __init__(self, ran: Iterable[CodeType] = ()) -> None:
        self._real_paths: dict[str, str] = {}
        self._functions: dict[str, list[FunctionType]] = {}
        self._ran: dict[str, list[CodeType]] = {}
        started = list(ran)
        gc.unfreeze()
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self._functions.setdefault(self._path_of(each.__code__), []).append(each)
            elif type(each) in _SUSPENDED:
                started.append(getattr(each, _SUSPENDED[type(each)]))
        for code in started:
            self._ran.setdefault(self._path_of(code), []).append(code)

    def _path_of(self, code: CodeType) -> str:
        if code.co_filename not in self._real_paths:
            self._real_paths[code.co_filename] = os.path.realpath(code.co_filename)
        return self._real_paths[code.co_filename]

    def swaps(self, old: CodeType, new: CodeType) -> Swaps | None:
        """What turns the imported module `old` into `new`; None if it has to be imported again."""
        functions = self._functions.get(self._path_of(old), [])
        ran = {*self._ran.get(self._path_of(old), ()), *_bodies(old)}
        held = {function.__code__ for function in functions}
        successors: dict[CodeType, CodeType] = {}

        def pair(before: CodeType, after: CodeType, was_made: bool) -> bool:
            if (was_made or before in held) and _signature(before) != _signature(after):
                return False
            has_run = before in ran
            if has_run and _behaviour(before) != _behaviour(after):
                return False
            successors[before] = after
            inner, new_inner = _nested(before), _nested(after)
            if [code.co_name for code in inner] == [code.co_name for code in new_inner]:
                return all(pair(a, b, has_run) for a, b in zip(inner, new_inner))
            return ran.isdisjoint(code for each in inner for code in _walk(each))

        # A function without a successor was removed, or a tool rewrote its code on import.
        if not pair(old, new, True) or not held <= successors.keys():
            return None
        return [(function, successors[function.__code__]) for function in functions]


def apply(swaps: Swaps) -> None:
    for function, code in swaps:
        function.__code__ = code
