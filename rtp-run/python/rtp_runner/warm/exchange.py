"""Gives the functions of an imported project their edited code, where that equals a new import.

It does if all code that has run so far is unchanged: a new import would then take the same steps
and build the same objects, apart from the bodies of functions that nobody has called.
"""

from __future__ import annotations

import cProfile
import dis
import gc
import inspect
import os
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any, List, Tuple

from rtp_runner.swap import SUSPENDED, nested, own, walk
from rtp_runner.warm.inputs import Inputs, modules

Plan = List[Tuple[FunctionType, CodeType]]


def _outside(code: CodeType) -> tuple[object, ...]:
    """What can be seen of a function without calling it: its kind, parameters and docstring."""
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    counts = (code.co_argcount, code.co_kwonlyargcount, getattr(code, "co_posonlyargcount", 0))
    docstring = [constant for constant in code.co_consts[:1] if isinstance(constant, str)]
    return (code.co_flags, counts, code.co_varnames[:count], code.co_freevars, docstring)


class Exchange:
    """Learns which code runs from its making until `close`."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._ran: dict[int, CodeType] = {}
        self._modules: dict[str, list[CodeType]] = {}
        self._functions: dict[str, list[FunctionType]] = {}
        self._loaders: dict[str, list[Any]] = {}
        self._plans: dict[str, tuple[bytes, Plan | None]] = {}
        self._profile = cProfile.Profile(subcalls=False, builtins=False)
        self._profile.enable()

    def close(self) -> None:
        profiler: object = sys.getprofile()
        saw_all = sys.version_info >= (3, 12) or profiler is self._profile
        self._profile.disable()
        ran = [entry.code for entry in self._profile.getstats() if not isinstance(entry.code, str)]
        # A compiler such as numba's takes a function's bytecode without calling it.
        disassembled = any(code.co_filename == dis.__file__ for code in ran)
        if not saw_all or disassembled or self._inputs.has_sidelines:
            return
        for code in ran:
            if code.co_name == "<module>":
                self._modules.setdefault(os.path.abspath(code.co_filename), []).append(code)
        gc.unfreeze()
        for each in gc.get_objects():
            if type(each) is FunctionType:
                self._functions.setdefault(each.__code__.co_filename, []).append(each)
            elif type(each) in SUSPENDED:
                ran.append(getattr(each, SUSPENDED[type(each)]))
        self._ran = {id(code): code for code in ran}
        for names, file in modules():
            self._loaders.setdefault(os.path.abspath(file), []).append(names.get("__loader__"))

    def plan(self, path: str) -> Plan | None:
        """The assignments that bring `path` up to date; None if it has to be imported again."""
        loaders = self._loaders.get(path, [])
        # Another loader, such as pytest's for tests, rewrites the code on its way in.
        if not loaders or any(type(loader) is not SourceFileLoader for loader in loaders):
            return None
        if path in self._inputs.read_as_data or path not in self._modules:
            return None
        try:
            with open(path, "rb") as file:
                source = file.read()
            if path not in self._plans or self._plans[path][0] != source:
                with warnings.catch_warnings():
                    warnings.simplefilter("error")  # An import would show it, or fail on it.
                    code = loaders[0].source_to_code(source, path)
                self._plans[path] = (source, self._assignments(self._modules[path], code))
        except (OSError, SyntaxError, ValueError, RecursionError, Warning):
            return None
        return self._plans[path][1]

    def _assignments(self, imports: list[CodeType], new: CodeType) -> Plan | None:
        successors: dict[int, CodeType] = {}
        if not all(self._pair(old, new, successors) for old in imports):
            return None
        # A function whose code came from no import, such as an altered copy, has no successor.
        names = {code.co_filename for old in imports for code in walk(old)}
        functions = [function for name in names for function in self._functions.get(name, ())]
        if any(id(function.__code__) not in successors for function in functions):
            return None
        return [(function, successors[id(function.__code__)]) for function in functions]

    def _pair(self, old: CodeType, new: CodeType, successors: dict[int, CodeType]) -> bool:
        successors[id(old)] = new
        if _outside(old) != _outside(new):
            return False
        if id(old) not in self._ran:
            return True
        inner = zip(nested(old), nested(new))
        return own(old) == own(new) and all(self._pair(a, b, successors) for a, b in inner)
