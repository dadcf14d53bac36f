"""Starts each pytest session as a child process, holds it to its limits, and cleans up after it.

This happens here and not in rtp, because a sandbox may hide the processes from rtp, and because
somebody has to end the session when rtp is killed: that closes our input.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import queue
import select
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from typing import Callable, NoReturn

from . import processes
from .channel import Channel, Message

_TICK = 0.05
# How long a session that broke a limit has between SIGTERM and SIGKILL.
_TERMINATION_SECONDS = 0.2


class _Child:
    """A session's first process, which leads its own group."""

    pid: int

    def wait(self, seconds: float, *, wake_on_input: bool) -> int | None:
        """Its exit status, or a signal's number negated; None if it is still running."""
        raise NotImplementedError


class _Forked(_Child):
    def __init__(self, pid: int, lifeline: int, requests: int) -> None:
        self.pid = pid
        self._lifeline = lifeline
        self._requests = requests

    def wait(self, seconds: float, *, wake_on_input: bool) -> int | None:
        # The pipe closes when the child ends, which wakes us sooner than polling would.
        watched = [self._lifeline, self._requests] if wake_on_input else [self._lifeline]
        ready = select.select(watched, [], [], seconds)[0]
        status = processes.exit_status(self.pid)
        if status is None and self._lifeline in ready:
            time.sleep(0.001)
        return status


class _Spawned(_Child):
    def __init__(self, command: list[str], events: int) -> None:
        self._process = subprocess.Popen(
            command, stdout=events, start_new_session=os.name == "posix"
        )
        self.pid = self._process.pid

    def wait(self, seconds: float, *, wake_on_input: bool) -> int | None:
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None


class _LimitWatch:
    """Tells which of a session's limits on time, memory and output it has broken."""

    def __init__(self, limits: Message, settings: Message, pid: int) -> None:
        self._limits, self._settings, self._pid = limits, settings, pid
        self._started = time.monotonic()
        self._heartbeats, self._last_heartbeat, self._last_measured = 0, 0.0, 0.0
        self.peak_memory = 0

    def broken(self) -> str | None:
        spent = time.monotonic() - self._started - processes.seconds_starved(self._pid)
        heartbeats = processes.size_of(self._settings["heartbeat"])
        if heartbeats != self._heartbeats:
            self._heartbeats, self._last_heartbeat = heartbeats, spent
        if spent - self._last_measured >= (0.1 if processes.LINUX else 1.0):
            self._last_measured = spent
            self.peak_memory = max(self.peak_memory, sum(processes.descendants().values()))
        printed = processes.size_of(self._settings["output"])
        if self.peak_memory > self._limits["memory"]:
            return "memory"
        if max(printed, processes.captured_bytes(self._pid)) > self._limits["output"]:
            return "output"
        if spent > self._limits["total"] or spent - self._last_heartbeat > self._limits["quiet"]:
            return "timeout"
        return None


class Supervisor:
    """Serves rtp's requests. While a session runs, any input from rtp interrupts it."""

    def __init__(self, channel: Channel, settings: Message) -> None:
        self._channel = channel
        self._settings = settings
        processes.adopt_orphans()

    def refuse(self, reason: str) -> NoReturn:
        self._channel.send("refused", reason=reason)
        _leave()

    def _announce(self, *, reusable: bool) -> None:
        self._channel.send("ready", reusable=reusable, packages=sysconfig.get_path("purelib"))

    def _next_request(self, read_line: Callable[[], bytes]) -> Message | None:
        """None once rtp has closed our input. An empty line is an interruption that came late."""
        for line in iter(read_line, b""):
            if line.strip():
                with contextlib.suppress(OSError):
                    os.truncate(self._settings["output"], 0)
                try:
                    os.getcwd()
                except OSError:  # The last session deleted the project, and rtp has replaced it.
                    os.chdir(self._settings["root"])
                request: Message = json.loads(line)
                return request
        return None

    def serve_by_fork(self, obstacle: Callable[[Message], str | None]) -> Message | None:
        """Returns a request in the child that is to carry it out, and at last None in the parent.

        `obstacle` names the file that keeps this interpreter from serving a request, if one does.
        """
        # Otherwise each child's first collection would copy every page that it shares with us.
        gc.freeze()
        # An interruption then waits until the new child is ready to take it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._announce(reusable=True)
        while True:
            request = self._next_request(self._channel.read_line)
            if request is None:
                return None
            path = obstacle(request)
            if path is not None:
                self._channel.send("declined", path=path)
                continue
            lifeline, held = os.pipe()
            pid = os.fork()
            if pid == 0:
                os.setsid()
                processes.die_with_parent()
                os.close(lifeline)
                os.close(self._channel.input)
                self._channel.take_over()
                return request
            os.close(held)
            self._watch(_Forked(pid, lifeline, self._channel.input), request, self._has_input)
            os.close(lifeline)

    def serve_once(self, obstacle: Callable[[Message], str | None]) -> Message:
        """Returns a request for this very process to carry out, since it cannot safely fork.

        If none comes, the guard interrupts the wait, and pytest ends its session in good order.
        """
        self._announce(reusable=False)
        while True:
            request = self._next_request(self._channel.read_line)
            if request is None:
                time.sleep(2 * processes.TEARDOWN_SECONDS)
                _leave()
            path = obstacle(request)
            if path is None:
                return request
            self._channel.send("declined", path=path)

    def serve_by_spawn(self, command: list[str]) -> NoReturn:
        """Starts `command` for each request, with the path of a file that holds the request."""
        lines: queue.Queue[bytes] = queue.Queue()

        def read() -> None:  # Windows cannot select() on a pipe.
            for line in iter(self._channel.read_line, b""):
                lines.put(line)
            lines.put(b"")

        threading.Thread(target=read, daemon=True).start()
        path = os.path.join(self._settings["home"], "request")
        self._announce(reusable=True)
        while True:
            request = self._next_request(lines.get)
            if request is None:
                _leave()
            with open(path, "w", encoding="utf-8") as file:
                json.dump([self._settings, request], file)
            child = _Spawned([*command, path], self._channel.events)
            self._watch(child, request, lambda: not lines.empty())

    def _has_input(self) -> bool:
        channel = self._channel
        return channel.has_unread_input() or bool(select.select([channel.input], [], [], 0)[0])

    def _watch(self, child: _Child, request: Message, has_input: Callable[[], bool]) -> None:
        limits = request.get("limits")
        watch = _LimitWatch(limits, self._settings, child.pid) if limits else None
        broken, status = None, child.wait(_TICK, wake_on_input=True)
        while status is None:
            broken = watch.broken() if watch else None
            if broken or has_input():
                # A session in a scratch copy has nothing to tear down that would outlast the copy.
                status = _stop(child, with_teardown=watch is None)
            else:
                status = child.wait(_TICK, wake_on_input=True)
        if os.name == "posix":
            processes.signal_group(child.pid, gently=False)
        processes.sweep()
        peak = watch.peak_memory if watch else 0
        output = self._channel.printed()
        self._channel.send("ended", status=status, broken=broken, peak=peak, output=output)


def _stop(child: _Child, *, with_teardown: bool) -> int:
    if with_teardown and sys.platform != "win32":
        os.kill(child.pid, signal.SIGINT)
        deadline = time.monotonic() + processes.TEARDOWN_SECONDS
    else:
        processes.signal_group(child.pid, gently=True)
        deadline = time.monotonic() + _TERMINATION_SECONDS
    while True:
        status = child.wait(_TICK, wake_on_input=False)
        if status is not None:
            return status
        if time.monotonic() > deadline:
            processes.signal_group(child.pid, gently=False)


def _leave() -> NoReturn:
    processes.sweep()
    os._exit(0)
