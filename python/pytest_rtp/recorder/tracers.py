"""Notes which lines of the project run, with the best hook that this interpreter has free."""

from __future__ import annotations

import dis
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .paths import ProjectPaths


class Code:
    """A code object of the project, and the lines it has run since they were last taken."""

    __slots__ = ("all_lines", "code", "lines", "path", "trace_ids", "tracer")

    def __init__(self, code: CodeType, path: str) -> None:
        self.code = code
        self.path = path
        self.lines: set[int] = set()
        self.all_lines: frozenset[int] = frozenset()
        self.trace_ids: dict[frozenset[int], int | None] = {}
        self.tracer: Any = None


class Coverage:
    """What ran during one test, or one fixture that several tests share."""

    def __init__(self) -> None:
        self.ran: list[tuple[Code, frozenset[int]]] = []
        self.opened: set[str] = set()


class Tracer:
    """Collects nothing: the base of the two real tracers, and the one for outcomes alone."""

    exact = True

    def __init__(self, project: ProjectPaths) -> None:
        self._project = project
        self._paths: dict[str, str | None] = {}
        # By identity, because equal code objects can come from different files.
        self._codes: dict[int, Code] = {}
        self._touched: set[Code] = set()

    def _learn(self, code: CodeType) -> Code | None:
        filename = code.co_filename
        if filename not in self._paths:
            is_python = filename.endswith(".py")
            self._paths[filename] = self._project.relative(filename) if is_python else None
        path = self._paths[filename]
        return None if path is None else self._codes.setdefault(id(code), Code(code, path))

    def resume(self) -> None:
        pass

    def pause(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _rearm(self, entry: Code) -> None:
        pass

    def take(self, into: Coverage) -> None:
        """Moves everything seen since the last call."""
        # Other threads may still be adding; theirs wait for the next call.
        for _ in range(len(self._touched)):
            entry = self._touched.pop()
            if entry.lines:
                into.ran.append((entry, frozenset(entry.lines)))
            entry.lines.clear()
            self._rearm(entry)


class _Monitor(Tracer):
    """Uses `sys.monitoring`: a line reports once for each test, then runs at full speed."""

    def __init__(self, project: ProjectPaths, api: Any, tool: int) -> None:
        super().__init__(project)
        self._api, self._tool = api, tool
        self._opened: set[str] = set()
        self._active = False
        codes, touched, disable = self._codes, self._touched, api.DISABLE

        def on_start(code: CodeType, _offset: int) -> object:
            if id(code) not in codes and self._learn(code):
                api.set_local_events(tool, code, api.events.LINE)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            entry = codes.get(id(code))
            if entry is not None:
                entry.lines.add(line)
                touched.add(entry)
            return disable

        def on_audit(event: str, args: tuple[Any, ...]) -> None:
            if event == "open" and self._active and type(args[0]) is str:
                self._opened.add(args[0])

        api.use_tool_id(tool, "rtp")
        api.register_callback(tool, api.events.PY_START, on_start)
        api.register_callback(tool, api.events.LINE, on_line)
        api.set_events(tool, api.events.PY_START)
        # An earlier session in this process may have switched events off under the same id.
        api.restart_events()
        sys.addaudithook(on_audit)

    def resume(self) -> None:
        self._active = True

    def pause(self) -> None:
        self._active = False

    def _rearm(self, entry: Code) -> None:
        # restart_events() would wake every function of pytest too, and other tools' events.
        self._api.set_local_events(self._tool, entry.code, 0)
        self._api.set_local_events(self._tool, entry.code, self._api.events.LINE)

    def take(self, into: Coverage) -> None:
        super().take(into)
        while self._opened:
            into.opened.add(self._opened.pop())

    def close(self) -> None:
        self._api.set_events(self._tool, 0)
        for entry in list(self._codes.values()):
            self._api.set_local_events(self._tool, entry.code, 0)
        self._api.free_tool_id(self._tool)


class _Fallback(Tracer):
    """Uses `sys.settrace`, or where a debugger or coverage.py holds that, `sys.setprofile`.

    A profile function sees calls but not lines, so every line of a called function counts.
    """

    def __init__(self, project: ProjectPaths) -> None:
        super().__init__(project)
        codes, paths, touched = self._codes, self._paths, self._touched

        def learn(code: CodeType) -> Code | None:
            entry = self._learn(code)
            if entry is None:
                return None
            lines = entry.lines
            starts = {line for _, line in dis.findlinestarts(code) if line}
            entry.all_lines = frozenset(starts - {code.co_firstlineno} or starts)

            def on_line(frame: FrameType, _event: str, _arg: object) -> Any:
                line = frame.f_lineno
                if line not in lines:
                    lines.add(line)
                    touched.add(entry)
                return on_line

            entry.tracer = on_line
            return entry

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            code = frame.f_code
            if paths.get(code.co_filename, "") is None:
                return None
            entry = codes.get(id(code)) or learn(code)
            # A function that has run all its lines in this test has nothing more to tell.
            if entry is None or entry.all_lines <= entry.lines:
                return None
            return entry.tracer

        def on_profile(frame: FrameType, event: str, _arg: object) -> None:
            if event == "call" and paths.get(frame.f_code.co_filename, "") is not None:
                entry = codes.get(id(frame.f_code)) or learn(frame.f_code)
                if entry is not None and not entry.lines:
                    entry.lines.update(entry.all_lines)
                    touched.add(entry)

        self._on_call, self._on_profile = on_call, on_profile

    def resume(self) -> None:
        if sys.gettrace() is None:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif sys.getprofile() is None:
            self.exact = False
            threading.setprofile(self._on_profile)
            sys.setprofile(self._on_profile)

    def pause(self) -> None:
        # A debugger that took over in mid-test keeps its hook.
        nothing: Any = None
        if sys.gettrace() is self._on_call:
            sys.settrace(None)
        if getattr(threading, "_trace_hook", None) is self._on_call:
            threading.settrace(nothing)
        if sys.getprofile() is self._on_profile:
            sys.setprofile(None)
            threading.setprofile(nothing)


def best_tracer(project: ProjectPaths) -> Tracer:
    api = getattr(sys, "monitoring", None)
    # The other ids are reserved for debuggers, coverage tools, profilers and optimizers.
    free = [tool for tool in (4, 3) if api is not None and api.get_tool(tool) is None]
    return _Monitor(project, api, free[0]) if free else _Fallback(project)


class ImportTracer:
    """Notes the lines of the project that run between `start` and `stop`."""

    def __init__(self, root: str) -> None:
        self._project = ProjectPaths(root)
        self._tracer = Tracer(self._project)

    def start(self) -> None:
        self._tracer = best_tracer(self._project)
        self._tracer.resume()

    def stop(self) -> dict[str, list[int]]:
        """Returns the lines that ran, by the path of their file in the project."""
        coverage = Coverage()
        self._tracer.pause()
        self._tracer.take(coverage)
        self._tracer.close()
        self._tracer = Tracer(self._project)
        lines: dict[str, set[int]] = {}
        for code, ran in coverage.ran:
            lines.setdefault(code.path, set()).update(filter(None, ran))
        return {path: sorted(ran) for path, ran in lines.items()}
