"""Starts each run as a child process and holds it to its limits.

This happens here and not in rtp, because a sandbox may hide the processes from rtp, and because
somebody has to end the run when rtp is killed: that closes our input.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import queue
import select
import subprocess
import sys
import threading
import time
from typing import Any, Callable, Dict, NoReturn

from rtp_runner import processes

Message = Dict[str, Any]

_MARK = b"\nrtp-runner "
_TICK = 0.05
_GRACE = 0.2


class _Child:
    """A run's first process, which leads its own group."""

    pid: int

    def wait(self, seconds: float) -> int | None:
        """Its exit status, or a signal's number negated; None if it is still running."""
        raise NotImplementedError


class _Forked(_Child):
    def __init__(self, pid: int, lifeline: int) -> None:
        self.pid = pid
        self._lifeline = lifeline

    def wait(self, seconds: float) -> int | None:
        # The pipe closes when the child ends, which wakes us sooner than polling would.
        closed = select.select([self._lifeline], [], [], seconds)[0]
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if pid:
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if closed:
            time.sleep(0.001)
        return None


class _Spawned(_Child):
    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen(command, start_new_session=os.name == "posix")
        self.pid = self._process.pid

    def wait(self, seconds: float) -> int | None:
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None


class Supervisor:
    """Owns the channel to rtp. The standard streams are left to the tests."""

    def __init__(self) -> None:
        self._input = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self.settings: Message = json.loads(self._input.readline())
        nothing = os.open(os.devnull, os.O_RDONLY)
        self._output = os.open(self.settings["output"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for source, target in ((nothing, 0), (self._output, 1), (self._output, 2)):
            os.dup2(source, target)
        os.close(nothing)
        processes.adopt_orphans()

    def _reply(self, message: Message) -> None:
        with contextlib.suppress(OSError):  # rtp is gone, which the next read will show.
            self._replies.write(_MARK + json.dumps(message).encode("ascii") + b"\n")
            self._replies.flush()

    def _exit(self) -> NoReturn:
        processes.sweep()
        os._exit(0)

    def ready(self) -> None:
        self._reply({"reply": "ready"})

    def refuse(self, reason: str) -> NoReturn:
        self._reply({"reply": "refused", "reason": reason})
        self._exit()

    def _begin(self, line: bytes) -> Message:
        if not line:
            self._exit()
        os.ftruncate(self._output, 0)
        try:
            os.getcwd()
        except OSError:  # The last run deleted the project, and rtp has put a new one there.
            os.chdir(self.settings["root"])
        request: Message = json.loads(line)
        return request

    def serve_by_fork(self, accepts: Callable[[Message], bool] = lambda _: True) -> Message:
        """Returns only in a child, with the request that it is to carry out."""
        # Otherwise each child's first collection would copy every page that it shares with us.
        gc.freeze()
        while True:
            request = self._begin(self._input.readline())
            if not accepts(request):
                self._reply({"reply": "declined"})
                continue
            lifeline, held = os.pipe()
            pid = os.fork()
            if pid == 0:
                os.setsid()
                processes.die_with_parent()
                os.close(lifeline)
                self._input.close()
                self._replies.close()
                return request
            os.close(held)
            self._watch(_Forked(pid, lifeline), request, self._input_ended)
            os.close(lifeline)

    def _input_ended(self) -> bool:
        return bool(select.select([self._input], [], [], 0)[0])

    def serve_by_spawn(self) -> NoReturn:
        lines: queue.Queue[bytes] = queue.Queue()

        def read() -> None:  # Windows cannot select() on a pipe.
            for line in self._input:
                lines.put(line)
            lines.put(b"")

        threading.Thread(target=read, daemon=True).start()
        path = self.settings["events"] + ".request"
        while True:
            request = self._begin(lines.get())
            with open(path, "w", encoding="utf-8") as file:
                json.dump([self.settings, request], file)
            child = _Spawned([sys.executable, "-m", "rtp_runner", path])
            self._watch(child, request, lambda: not lines.empty())

    def _watch(self, child: _Child, request: Message, abandoned: Callable[[], bool]) -> None:
        limits = request["limits"]
        started = time.monotonic()
        progress, progressed, measured, peak = 0, 0.0, 0.0, 0
        while True:
            status = child.wait(_TICK)
            if status is not None:
                end = "exited"
                break
            spent = time.monotonic() - started - processes.seconds_starved(child.pid)
            written = processes.size_of(self.settings["events"])
            if written != progress:
                progress, progressed = written, spent
            if spent - measured >= (0.1 if processes.LINUX else 1.0):
                measured = spent
                peak = max(peak, sum(processes.descendants().values()))
            printed = max(os.fstat(self._output).st_size, processes.captured_bytes(child.pid))
            if abandoned():
                end = "abandoned"
            elif peak > limits["memory"]:
                end = "memory"
            elif printed > limits["output"]:
                end = "output"
            elif spent > limits["total"] or spent - progressed > limits["quiet"]:
                end = "timeout"
            else:
                continue
            status = _stop(child)
            break
        if os.name == "posix":
            processes.signal_group(child.pid, gently=False)
        processes.sweep()
        if end == "abandoned":
            self._exit()
        self._reply({"reply": "ended", "end": end, "status": status, "peak": peak})


def _stop(child: _Child) -> int:
    processes.signal_group(child.pid, gently=True)
    deadline = time.monotonic() + _GRACE
    while True:
        status = child.wait(_TICK)
        if status is not None:
            return status
        if time.monotonic() > deadline:
            processes.signal_group(child.pid, gently=False)
