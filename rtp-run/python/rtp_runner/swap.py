"""Collects once, then gives each forked run the altered functions of one file.

That is the same as importing the altered file, provided that the altered code did not run during
collection, which rtp checks. Whatever cannot be exchanged exactly is declined.
"""

from __future__ import annotations

import gc
import inspect
import os
import random
import threading
import warnings
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any, Generator, Iterator

import pytest

from rtp_runner import processes
from rtp_runner.session import Session
from rtp_runner.supervisor import Message, Supervisor

# What holds on to its code once it is made, and under which name.
SUSPENDED: dict[type, str] = {
    GeneratorType: "gi_code",
    CoroutineType: "cr_code",
    AsyncGeneratorType: "ag_code",
}


def _compile(path: str) -> CodeType:
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(file.read(), path, "exec", dont_inherit=True)


def nested(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def walk(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in nested(code):
        yield from walk(inner)


def own(code: CodeType) -> tuple[object, ...]:
    """What a code object does itself, whatever its lines and the functions inside it."""
    constants = [_constant(constant) for constant in code.co_consts]
    names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
    return (code.co_code, getattr(code, "co_exceptiontable", None), constants, names)


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return value.co_name
    return sorted(map(repr, value)) if isinstance(value, frozenset) else (repr(value),)


def _differences(old: CodeType, new: CodeType) -> list[tuple[CodeType, CodeType | None]]:
    """Each code object that was altered or holds one that was, with its successor if any."""
    before, after = nested(old), nested(new)
    inner: list[tuple[CodeType, CodeType | None]]
    if [code.co_name for code in before] == [code.co_name for code in after]:
        inner = [pair for a, b in zip(before, after) for pair in _differences(a, b)]
    else:
        inner = [(lost, None) for code in before for lost in walk(code)]
    return [(old, new), *inner] if inner or own(old) != own(new) else []


class _File:
    """A file as it was at collection, and the live functions that were made from it."""

    def __init__(self, path: str, functions: list[FunctionType], suspended: set[CodeType]) -> None:
        self._path = path
        self._suspended = suspended
        self._code = _compile(path)
        self._functions: dict[CodeType, list[FunctionType]] = {c: [] for c in walk(self._code)}
        # Some tools rewrite code on import, and the altered code would have to go through them.
        self._plain = all(function.__code__ in self._functions for function in functions)
        for function in functions if self._plain else ():
            self._functions[function.__code__].append(function)

    def plan(self) -> list[tuple[FunctionType, CodeType]] | None:
        """The assignments that bring the functions up to date with the file on disk."""
        try:
            pairs = _differences(self._code, _compile(self._path))
        except (OSError, SyntaxError, ValueError):
            return None
        plan = []
        for old, new in pairs:
            if old in self._suspended:
                return None
            # A module's or class's body has run already, and will not run again.
            if new and not old.co_flags & inspect.CO_NEWLOCALS and own(old) != own(new):
                return None
            for function in self._functions[old]:
                if new is None or new.co_freevars != old.co_freevars:
                    return None
                plan.append((function, new))
        return plan if self._plain else None


class Swapper:
    """The plugin that turns a session into a server once it has collected."""

    def __init__(self, supervisor: Supervisor, session: Session) -> None:
        self._supervisor = supervisor
        self._session = session
        self._files: dict[str, _File] = {}
        self._plan: list[tuple[FunctionType, CodeType]] | None = None

    def _index(self) -> None:
        settings = self._supervisor.settings
        by_name: dict[str, list[FunctionType]] = {}
        suspended: set[CodeType] = set()
        for each in gc.get_objects():
            if type(each) is FunctionType:
                by_name.setdefault(each.__code__.co_filename, []).append(each)
            elif issubclass(type(each), tuple(SUSPENDED)):
                suspended.add(getattr(each, SUSPENDED[type(each)]))
        by_path: dict[str, list[FunctionType]] = {}
        for name, functions in by_name.items():
            by_path.setdefault(os.path.realpath(name), []).extend(functions)
        for relative in settings["swappable"]:
            path = os.path.realpath(os.path.join(settings["root"], relative))
            try:
                self._files[relative] = _File(path, by_path.get(path, []), suspended)
            except (OSError, SyntaxError, ValueError):
                continue

    def _accepts(self, request: Message) -> bool:
        if request["swap"] is None:
            self._plan = []
        else:
            file = self._files.get(request["swap"])
            self._plan = file.plan() if file else None
        return self._plan is not None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        if not processes.LINUX or threading.active_count() > 1 or processes.has_children():
            self._supervisor.refuse("a process that has imported this project cannot safely fork")
        self._index()
        seeded = random.getstate()
        self._supervisor.ready()
        request = self._supervisor.serve_by_fork(self._accepts)
        random.setstate(seeded)  # A fork reseeds, which would undo a conftest's seed.
        for function, code in self._plan or ():
            function.__code__ = code
        self._session.resume(request)
        yield
