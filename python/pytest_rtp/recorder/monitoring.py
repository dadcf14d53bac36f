"""The tracers for Python 3.12 and later, on `sys.monitoring`.

None of them calls `restart_events` once it has started: that would wake every function of pytest,
and other tools' events too.
"""

from __future__ import annotations

from .tracers import ENTERED, FIRST_TESTS, LEFT, Tracer, identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .coverage import Code
    from .paths import ProjectPaths

# A function is switched off after so many calls in one test. Switching it on again costs as much.
_MOST_CALLS = 50


class _Monitor(Tracer):
    def __init__(self, project: ProjectPaths, api: Any, tools: list[int]) -> None:
        super().__init__(project)
        self._api, self._tools = api, tools
        for tool in tools:
            api.use_tool_id(tool, "rtp")
        api.register_callback(tools[0], api.events.PY_RETURN, self._on_end)
        api.register_callback(tools[0], api.events.PY_UNWIND, self._on_end)
        # An earlier session in this process may have switched events off under the same id.
        api.restart_events()

    def _on_end(self, code: CodeType, _offset: int, _value: object) -> None:
        if code.co_name == "<module>" and identity(code) in self.codes:
            self.on_module(self.codes[identity(code)], LEFT)

    def _follow_lines(self, entry: Code) -> None:
        events = self._api.events
        ending = events.PY_RETURN if entry.first == 0 else 0
        self._api.set_local_events(self._tools[0], entry.code, events.LINE | ending)

    def close(self) -> None:
        tools, self._tools = self._tools, []
        for tool in tools:
            self._api.set_events(tool, 0)
            for entry in list(self.codes.values()):
                self._api.set_local_events(tool, entry.code, 0)
            self._api.free_tool_id(tool)


class LineMonitor(_Monitor):
    """A line reports once for each test, and then runs at full speed."""

    def __init__(self, project: ProjectPaths, api: Any, tools: list[int]) -> None:
        super().__init__(project, api, tools)
        codes, add_line, disable = self.codes, self._add_line, api.DISABLE

        def on_start(code: CodeType, _offset: int) -> object:
            entry = None if identity(code) in codes else self._learn(code)
            if entry is not None:
                self._follow_lines(entry)
                if entry.first == 0:
                    self.on_module(entry, ENTERED)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            entry = codes.get(identity(code))
            if entry is not None:
                if entry.first == 0 and line:
                    self.on_module(entry, line)
                add_line(entry, line)
            return disable

        api.register_callback(tools[0], api.events.PY_START, on_start)
        api.register_callback(tools[0], api.events.LINE, on_line)
        api.set_events(tools[0], api.events.PY_START | api.events.PY_UNWIND)

    def _rearm(self, entry: Code) -> None:
        if self._tools and entry.first != 0:
            self._api.set_local_events(self._tools[0], entry.code, 0)
            self._follow_lines(entry)


class CallMonitor(_Monitor):
    """Sees which functions start.

    An event that is on for all code cannot be switched on again for one function. So a function
    that the first tool has switched off is watched by a second one from then on.
    """

    exact = False

    def __init__(self, project: ProjectPaths, api: Any, tools: list[int]) -> None:
        super().__init__(project, api, tools)
        codes, disable, events = self.codes, api.DISABLE, api.events

        def on_start(code: CodeType, _offset: int) -> object:
            entry = codes.get(identity(code))
            if entry is None:
                entry = self._learn(code)
                if entry is None:
                    return disable
                if entry.first == 0:
                    self._follow_lines(entry)
                    self.on_module(entry, ENTERED)
                    if self.listener is None:
                        return disable
            calls = self._calls
            count = calls[entry] = calls.get(entry, 0) + 1
            if count == 1 and (entry.tests < FIRST_TESTS or self.listener is not None):
                self._add_call(entry)
            if count < _MOST_CALLS:
                return None
            self._touched.add(entry)
            return disable

        def on_line(code: CodeType, line: int) -> None:
            if line:
                self.on_module(codes[identity(code)], line)

        for tool in tools:
            api.register_callback(tool, events.PY_START, on_start)
            api.register_callback(tool, events.PY_RESUME, on_start)
        api.register_callback(tools[0], events.LINE, on_line)
        api.set_events(tools[0], events.PY_START | events.PY_RESUME | events.PY_UNWIND)

    def _rearm(self, entry: Code) -> None:
        if self._tools:
            events, second = self._api.events, self._tools[1]
            self._api.set_local_events(second, entry.code, 0)
            self._api.set_local_events(second, entry.code, events.PY_START | events.PY_RESUME)
