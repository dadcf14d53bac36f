"""What every tracer has in common, and the choice among them.

A test's child processes load this too, so it imports as little as it can.
"""

from __future__ import annotations

import sys

from .coverage import Code, Coverage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Callable

    from .paths import ProjectPaths

# In place of a line of a module's body: it starts, and it has ended.
ENTERED, LEFT = 0, -1
# A function's callers are looked at in so many tests. One whose result is kept seldom runs in more.
FIRST_TESTS = 10
# Tells code objects apart, even equal ones from different files. `id` would call every audit hook.
identity = object.__hash__


class Tracer:
    """Collects nothing: the base of the real tracers, and the one for outcomes alone."""

    exact = True

    def __init__(self, project: ProjectPaths) -> None:
        self._project = project
        # For each file that has run, its path if it is the project's.
        self.paths: dict[str, str | None] = {}
        self.codes: dict[int, Code] = {}
        self._touched: set[Code] = set()
        # How often each body has started, where lines are not traced.
        self._calls: dict[Code, int] = {}
        self._may_be_importing = False
        # Told of each line when it first runs. A child process reports its lines through this.
        self.listener: Callable[[Code, int], None] | None = None
        # Told of each body when it first runs, when it starts in each of its first few tests, and
        # of each line of a module's body before it runs.
        self.on_new_code: Callable[[Code], None] = lambda _: None
        self.on_early_start: Callable[[Code], None] = lambda _: None
        self.on_module: Callable[[Code, int], None] = lambda _, __: None

    def _learn(self, code: CodeType) -> Code | None:
        filename = code.co_filename
        if filename not in self.paths:
            is_python = filename.endswith(".py")
            self.paths[filename] = self._project.relative(filename) if is_python else None
        path = self.paths[filename]
        if path is None:
            return None
        entry = self.codes.setdefault(identity(code), Code(code, path))
        self.on_new_code(entry)
        return entry

    def _add_line(self, entry: Code, line: int) -> None:
        if entry.tests < FIRST_TESTS and not entry.lines:
            self._note_start(entry)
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

    def _add_call(self, entry: Code) -> None:
        self._calls[entry] = 1
        if entry.tests < FIRST_TESTS:
            self._note_start(entry)
        if self.listener is not None:
            self.listener(entry, min(entry.find_all_lines(), default=1))

    def _note_start(self, entry: Code) -> None:
        entry.tests += 1
        self.on_early_start(entry)

    def _is_inside_module_body(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame is not None:
            entry = self.codes.get(identity(frame.f_code))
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
        if self._calls:
            calls, self._calls = self._calls, {}
            into.called += calls


def best_tracer(project: ProjectPaths, *, lines: bool = True, yields: bool = False) -> Tracer:
    """Without `lines` it sees only calls. With `yields` it leaves `sys.settrace` to others."""
    api = getattr(sys, "monitoring", None)
    # The other ids are reserved for debuggers, coverage tools, profilers and optimizers.
    free = [tool for tool in (4, 3) if api is not None and api.get_tool(tool) is None]
    if len(free) < (1 if lines else 2):
        from .settrace import HookTracer

        return HookTracer(project, lines=lines, yields=yields)
    from .monitoring import CallMonitor, LineMonitor

    return LineMonitor(project, api, free[:1]) if lines else CallMonitor(project, api, free)
