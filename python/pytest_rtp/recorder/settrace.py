"""The tracer for an interpreter that has no `sys.monitoring`, or none of its ids free."""

from __future__ import annotations

import sys
import threading

from .tracers import ENTERED, LEFT, Tracer, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

    from .coverage import Code
    from .paths import ProjectPaths


class HookTracer(Tracer):
    """Uses `sys.settrace`, or where a debugger or coverage.py holds that, `sys.setprofile`.

    A profile function sees calls but not lines, so every line of a called function counts.
    """

    def __init__(self, project: ProjectPaths, *, lines: bool, yields: bool) -> None:
        super().__init__(project)
        self.exact = lines
        self._yields = yields
        codes, paths = self.codes, self.paths
        # The `__file__` of modules outside the project.
        foreign: set[object] = set()

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            # Reading `f_code` calls every audit hook, so most calls are turned away without it.
            file = frame.f_globals.get("__file__")
            if type(file) is str and file in foreign:
                return None
            code = frame.f_code
            entry = codes.get(identity(code))
            if entry is None:
                entry = None if paths.get(code.co_filename, "") is None else self._follow(code)
                if entry is None:
                    if file == code.co_filename:
                        foreign.add(file)
                    return None
            if entry.first == 0:
                self.on_module(entry, ENTERED)
                return entry.tracer
            if not lines and entry not in self._calls:
                self._add_call(entry)
            # A function that has run all its lines in this test has nothing more to tell.
            return entry.tracer if lines and not entry.all_lines <= entry.lines else None

        def on_profile(frame: FrameType, event: str, _arg: object) -> None:
            if event != "call" and event != "return":
                return
            file = frame.f_globals.get("__file__")
            if type(file) is str and file in foreign:
                return
            if event == "return":
                entry = codes.get(identity(frame.f_code))
                if entry is not None and entry.first == 0:
                    self.on_module(entry, LEFT)
            elif on_call(frame, event, None) is not None:
                entry = codes[identity(frame.f_code)]
                for line in entry.all_lines:
                    self._add_line(entry, line)

        real_gettrace = sys.gettrace

        def gettrace() -> Any:
            hook = real_gettrace()
            return None if hook is on_call else hook

        self._on_call, self._on_profile = on_call, on_profile
        self._real_gettrace, self._hiding_gettrace = real_gettrace, gettrace

    def _follow(self, code: CodeType) -> Code | None:
        entry = self._learn(code)
        if entry is None:
            return None
        entry.find_all_lines()
        lines, add_line = entry.lines, self._add_line

        def on_line(frame: FrameType, _event: str, _arg: object) -> Any:
            line = frame.f_lineno
            if line not in lines:
                add_line(entry, line)
            return on_line

        def on_module_line(frame: FrameType, event: str, _arg: object) -> Any:
            on_line(frame, event, None)
            self.on_module(entry, LEFT if event == "return" else frame.f_lineno or 1)
            return on_module_line

        entry.tracer = on_module_line if entry.first == 0 else on_line
        return entry

    def is_displaced(self) -> bool:
        is_tracing = self._real_gettrace() is self._on_call
        return not is_tracing and sys.getprofile() is not self._on_profile

    def hide(self) -> None:
        sys.gettrace = self._hiding_gettrace

    def resume(self) -> None:
        if not self.is_displaced():
            return
        if sys.gettrace() is None and not self._yields:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif sys.getprofile() is None:
            self.exact = False
            threading.setprofile(self._on_profile)
            sys.setprofile(self._on_profile)

    def pause(self) -> None:
        if sys.gettrace is self._hiding_gettrace:
            sys.gettrace = self._real_gettrace
        # A debugger that took over in mid-test keeps its hook.
        if sys.gettrace() is self._on_call:
            sys.settrace(None)
        if getattr(threading, "_trace_hook", None) is self._on_call:
            threading.settrace(None)
        if sys.getprofile() is self._on_profile:
            sys.setprofile(None)
            threading.setprofile(None)
