"""Decides whether an interpreter that started earlier can run the project as it is now."""

from __future__ import annotations

import cProfile
import dis
import linecache
import os
import sys
import warnings
from importlib import invalidate_caches
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import swap
from .inputs import Inputs, modules


class Freshness:
    """With `swaps_code`, it learns which code runs from its making until `close`."""

    def __init__(self, inputs: Inputs, *, swaps_code: bool) -> None:
        self._inputs = inputs
        self._live: swap.LiveCode | None = None
        self._modules: dict[str, CodeType] = {}
        self._loaders: dict[str, list[Any]] = {}
        self._known_swaps: dict[str, tuple[bytes, swap.Swaps | None]] = {}
        self._pending: swap.Swaps = []
        self._changed_while_loading: list[str] = []
        self._profile = cProfile.Profile(subcalls=False, builtins=False) if swaps_code else None
        if self._profile:
            self._profile.enable()

    def close(self) -> None:
        ran = self._stop_profiling()
        if ran is not None:
            self._live = swap.LiveCode(ran)
            imports = (code for code in ran if code.co_name == "<module>")
            self._modules = {os.path.abspath(code.co_filename): code for code in imports}
            for names, file in modules():
                self._loaders.setdefault(os.path.abspath(file), []).append(names.get("__loader__"))
        self._inputs.close()
        # Nothing tells which version of such a file was loaded.
        self._changed_while_loading = self._inputs.changed()

    def _stop_profiling(self) -> list[CodeType] | None:
        """The code that has run, if all of it was seen."""
        if self._profile is None:
            return None
        profiler: object = sys.getprofile()
        was_replaced = sys.version_info < (3, 12) and profiler is not self._profile
        self._profile.disable()
        ran = [entry.code for entry in self._profile.getstats() if not isinstance(entry.code, str)]
        # A compiler such as numba's takes a function's bytecode without calling it.
        disassembled = any(code.co_filename == dis.__file__ for code in ran)
        return None if was_replaced or disassembled or self._inputs.has_parallel_work else ran

    def outdated_file(self) -> str | None:
        """A file that has changed in a way that only a new interpreter would see."""
        self._pending = []
        if self._changed_while_loading:
            return self._changed_while_loading[0]
        for path in self._inputs.changed():
            swaps = self._swaps_for(path)
            if swaps is None:
                return path
            self._pending += swaps
        return None

    def catch_up(self) -> None:
        """Brings this process up to date, after `outdated_file` has found nothing."""
        swap.apply(self._pending)
        if self._pending:
            linecache.clearcache()
        invalidate_caches()

    def _swaps_for(self, path: str) -> swap.Swaps | None:
        loaders = self._loaders.get(path, [])
        # Another loader, such as pytest's for tests, rewrites the code on its way in.
        if not loaders or any(type(loader) is not SourceFileLoader for loader in loaders):
            return None
        if self._live is None or path in self._inputs.read_as_data or path not in self._modules:
            return None
        try:
            with open(path, "rb") as file:
                source = file.read()
            if path not in self._known_swaps or self._known_swaps[path][0] != source:
                with warnings.catch_warnings():
                    warnings.simplefilter("error")  # An import would show it, or fail on it.
                    code = loaders[0].source_to_code(source, path)
                self._known_swaps[path] = (source, self._live.swaps(self._modules[path], code))
        except (OSError, SyntaxError, ValueError, RecursionError, Warning):
            return None
        return self._known_swaps[path][1]
