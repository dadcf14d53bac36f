"""Notes which lines of the project run, with the best hook that this interpreter has free.

A test's child processes load this too, so it imports as little as it can.
"""

from __future__ import annotations

import sys

from .coverage import Code, Coverage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any, Callable

    from .paths import ProjectPaths


class Tracer:
    """Collects nothing: the base of the two real tracers, and the one for outcomes alone."""

    exact = True

    def __init__(self, project: ProjectPaths) -> None:
        self._project = project
        self._paths: dict[str, str | None] = {}
        # By identity, because equal code objects can come from different files.
        self._codes: dict[int, Code] = {}
        self._touched: set[Code] = set()
        self._may_be_importing = False
        # Told of each line when it first runs. A child process reports its lines through this.
        self.listener: Callable[[Code, int], None] | None = None

    def _learn(self, code: CodeType) -> Code | None:
        filename = code.co_filename
        if filename not in self._paths:
            is_python = filename.endswith(".py")
            self._paths[filename] = self._project.relative(filename) if is_python else None
        path = self._paths[filename]
        return None if path is None else self._codes.setdefault(id(code), Code(code, path))

    def _add_line(self, entry: Code, line: int) -> None:
        entry.lines.add(line)
        self._touched.add(entry)
        if entry.first == 0:
            self._may_be_importing = True
        elif self._may_be_importing and entry.is_function:
            self._may_be_importing = self._is_inside_module_body()
            if self._may_be_importing:
                entry.import_lines.add(line)
        if self.listener is not None:
            self.listener(entry, line)

    def _is_inside_module_body(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            entry = self._codes.get(id(frame.f_code))
            if entry is not None and entry.first == 0:
                return True
            frame = frame.f_back
        return False

    def is_displaced(self) -> bool:
        """Whether another tool has taken the hook since `resume`."""
        return False

    def hide(self) -> None:
        """Until `pause`, keeps the tracer from code that asks whether it is being debugged."""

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
            if entry.import_lines:
                into.imported.append((entry, frozenset(entry.import_lines)))
                entry.import_lines.clear()
            entry.lines.clear()
            self._rearm(entry)


class _Monitor(Tracer):
    """Uses `sys.monitoring`: a line reports once for each test, then runs at full speed."""

    def __init__(self, project: ProjectPaths, api: Any, tool: int) -> None:
        super().__init__(project)
        self._api, self._tool = api, tool
        codes, add_line, disable = self._codes, self._add_line, api.DISABLE

        def on_start(code: CodeType, _offset: int) -> object:
            if id(code) not in codes and self._learn(code):
                api.set_local_events(tool, code, api.events.LINE)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            entry = codes.get(id(code))
            if entry is not None:
                add_line(entry, line)
            return disable

        api.use_tool_id(tool, "rtp")
        api.register_callback(tool, api.events.PY_START, on_start)
        api.register_callback(tool, api.events.LINE, on_line)
        api.set_events(tool, api.events.PY_START)
        # An earlier session in this process may have switched events off under the same id.
        api.restart_events()

    def _rearm(self, entry: Code) -> None:
        # restart_events() would wake every function of pytest too, and other tools' events.
        self._api.set_local_events(self._tool, entry.code, 0)
        self._api.set_local_events(self._tool, entry.code, self._api.events.LINE)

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
        import dis
        import threading

        self._threading: Any = threading
        codes, paths, add_line = self._codes, self._paths, self._add_line
        # The `__file__` of modules outside the project.
        foreign: set[object] = set()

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
                    add_line(entry, line)
                return on_line

            entry.tracer = on_line
            return entry

        def on_call(frame: FrameType, _event: str, _arg: object) -> Any:
            # Reading `f_code` calls every audit hook, so most calls are turned away without it.
            file = frame.f_globals.get("__file__")
            if type(file) is str and file in foreign:
                return None
            code = frame.f_code
            if paths.get(code.co_filename, "") is None:
                if file == code.co_filename:
                    foreign.add(file)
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
                    for line in entry.all_lines:
                        add_line(entry, line)

        real_gettrace = sys.gettrace

        def gettrace() -> Any:
            hook = real_gettrace()
            return None if hook is on_call else hook

        self._on_call, self._on_profile = on_call, on_profile
        self._real_gettrace, self._hiding_gettrace = real_gettrace, gettrace

    def is_displaced(self) -> bool:
        is_tracing = self._real_gettrace() is self._on_call
        return not is_tracing and sys.getprofile() is not self._on_profile

    def hide(self) -> None:
        sys.gettrace = self._hiding_gettrace

    def resume(self) -> None:
        if sys.gettrace() is None:
            self._threading.settrace(self._on_call)
            sys.settrace(self._on_call)
        elif sys.getprofile() is None:
            self.exact = False
            self._threading.setprofile(self._on_profile)
            sys.setprofile(self._on_profile)

    def pause(self) -> None:
        if sys.gettrace is self._hiding_gettrace:
            sys.gettrace = self._real_gettrace
        # A debugger that took over in mid-test keeps its hook.
        if sys.gettrace() is self._on_call:
            sys.settrace(None)
        if getattr(self._threading, "_trace_hook", None) is self._on_call:
            self._threading.settrace(None)
        if sys.getprofile() is self._on_profile:
            sys.setprofile(None)
            self._threading.setprofile(None)


def best_tracer(project: ProjectPaths) -> Tracer:
    api = getattr(sys, "monitoring", None)
    # The other ids are reserved for debuggers, coverage tools, profilers and optimizers.
    free = [tool for tool in (4, 3) if api is not None and api.get_tool(tool) is None]
    return _Monitor(project, api, free[0]) if free else _Fallback(project)
