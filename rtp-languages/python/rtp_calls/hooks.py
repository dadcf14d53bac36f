"""Hears of calls from the interpreter: through `sys.monitoring` from Python 3.12, else a tracer."""

from __future__ import annotations

import atexit
import json
import sys
from opcode import opmap
from os.path import join
from sys import _getframe
from types import CodeType, FrameType

from . import __builtins__  # noqa: F401
from .recorder import Function, Recorder
from .redaction import Secrets
from .sources import Sources
from .spool import Spool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OUR_MODULES = ("rtp_calls", "json", "posixpath", "ntpath", "genericpath")
_CO_RESUMABLE = 0x20 | 0x80 | 0x200
_RETURN, _RESUME = opmap["RETURN_VALUE"], opmap.get("RESUME")
_YIELD, _YIELD_FROM = opmap["YIELD_VALUE"], opmap.get("YIELD_FROM")


def install(folder: str) -> None:
    with open(join(folder, "settings.json"), "rb") as file:
        settings = json.load(file)
    secrets = Secrets(settings["secret_names"], settings["secret_shapes"])
    sources = Sources(settings["root"], settings["include"])
    spool = Spool(join(folder, "spool"), secrets)
    recorder = Recorder(sources, secrets, spool, settings["samples"])
    api = getattr(sys, "monitoring", None)
    hook = _Tracer(recorder) if api is None else _Monitor(recorder, api)
    # The first to be registered runs last, before the interpreter takes modules apart.
    atexit.register(hook.stop)


def _absorb(recorder: Recorder, error: Exception) -> None:
    """Keeps a failure of the recorder from the program.

    What one of the program's signal handlers raised, while the recorder ran, is the program's.
    """
    trace = error.__traceback__
    while trace is not None:
        if str(trace.tb_frame.f_globals.get("__name__")).partition(".")[0] not in _OUR_MODULES:
            raise error
        trace = trace.tb_next
    if not isinstance(error, RecursionError):
        recorder.spool.note(f"some calls were not recorded, because of a {type(error).__name__}")


class _Monitor:
    """Sees every thread, and leaves code that is not recorded to run at full speed."""

    def __init__(self, recorder: Recorder, api: Any) -> None:
        self._recorder = recorder
        self._functions = recorder.functions
        self._api = api
        self._disable = api.DISABLE
        # The lower numbers are set aside for debuggers, coverage and profilers.
        self._tool = 4 if api.get_tool(4) is None else 3
        api.use_tool_id(self._tool, "rtp record")
        events = api.events
        api.register_callback(self._tool, events.PY_START, self._start)
        api.register_callback(self._tool, events.PY_RETURN, self._return)
        api.register_callback(self._tool, events.PY_UNWIND, self._unwind)
        api.set_events(self._tool, events.PY_START | events.PY_RETURN | events.PY_UNWIND)

    def stop(self) -> None:
        self._api.set_events(self._tool, 0)

    def _start(self, code: CodeType, _offset: int) -> object:
        function = self._functions.get(id(code))
        try:
            if function is not None and not function.retired:
                self._recorder.started(function, _getframe(1))
                return None
            if code.co_name == "<module>":
                self._recorder.module_started(_getframe(1))
        except Exception as error:
            _absorb(self._recorder, error)
            return None
        return self._disable

    def _return(self, code: CodeType, _offset: int, value: object) -> object:
        function = self._functions.get(id(code))
        if function is None:
            return self._disable
        if not function.open:
            return self._disable if function.retired else None
        self._end(function, _getframe(1), value, raised=False)
        return None

    def _unwind(self, code: CodeType, _offset: int, error: BaseException) -> None:
        function = self._functions.get(id(code))
        if function is not None:
            self._end(function, _getframe(1), error, raised=True)

    def _end(self, function: Function, frame: FrameType, value: object, raised: bool) -> None:
        recorder, call = self._recorder, function.open.get(id(frame))
        if call is None:
            return
        try:
            if raised:
                recorder.ended(function, frame, recorder.exception(call, value))
            else:
                recorder.ended(function, frame, recorder.result(function, call, value))
        except Exception as error:
            _absorb(recorder, error)


class _Tracer:
    """Uses `sys.settrace`, since a profiler is not told what a call raised."""

    def __init__(self, recorder: Recorder) -> None:
        import threading

        self._recorder = recorder
        self._functions = recorder.functions
        threading.settrace(self._call)
        sys.settrace(self._call)

    def stop(self) -> None:
        if sys.gettrace() == self._call:
            sys.settrace(None)
        else:
            self._recorder.spool.note(
                "recording stopped early: before Python 3.12, a debugger, coverage, Ctrl-C or "
                "running out of stack can displace the recorder"
            )

    def _call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        function = self._functions.get(id(code))
        tracer = None
        try:
            if function is None:
                if code.co_name == "<module>":
                    self._recorder.module_started(frame)
            elif code.co_flags & _CO_RESUMABLE and _is_resuming(frame):
                tracer = frame.f_trace
            elif not function.retired and self._recorder.started(function, frame):
                frame.f_trace_lines = False
                tracer = self._inside
        except Exception as error:
            _absorb(self._recorder, error)
        # The interpreter now writes its copy of the variables back. Reading them makes a fresh
        # copy, or what another thread has assigned to a shared one meanwhile would be undone.
        if code.co_freevars or code.co_cellvars:
            _ = frame.f_locals
        return tracer

    def _inside(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        try:
            self._follow(self._functions[id(code)], frame, event, argument)
        except Exception as error:
            _absorb(self._recorder, error)
        # As in `_call`.
        if code.co_freevars or code.co_cellvars:
            _ = frame.f_locals
        return None

    def _follow(self, function: Function, frame: FrameType, event: str, argument: Any) -> None:
        recorder, call = self._recorder, function.open.get(id(frame))
        if call is None:
            return
        if event == "exception":
            call.raised = frame.f_lasti, recorder.exception(call, argument[1])
        elif event == "return":
            # The same event stands for returning, for failing, and for waiting in a coroutine.
            # Python 3.7 can also return from the end of a `finally`.
            returns = function.code.co_code[frame.f_lasti] == _RETURN
            if not returns and _is_waiting(frame):
                if call.raised and call.raised[0] == frame.f_lasti and argument is None:
                    recorder.ended(function, frame, call.raised[1])
            elif returns or argument is not None or call.raised is None:
                recorder.ended(function, frame, recorder.result(function, call, argument))
            else:
                recorder.ended(function, frame, call.raised[1])


def _is_resuming(frame: FrameType) -> bool:
    if _RESUME is None:
        return frame.f_lasti >= 0
    return frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2] != bytes((_RESUME, 0))


def _is_waiting(frame: FrameType) -> bool:
    code, at = frame.f_code.co_code, frame.f_lasti
    # Up to Python 3.10, a frame waits on the instruction before its YIELD_FROM.
    return code[at] == _YIELD or _YIELD_FROM in tuple(code[at + 2 : at + 3])
