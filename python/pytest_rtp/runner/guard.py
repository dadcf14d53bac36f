"""Ends an interpreter and all that it started once rtp closes its input, or is killed.

An interpreter that is running the project's code cannot watch its input, so its parent does.
"""

from __future__ import annotations

import os
import select
import signal
import time

from . import processes
from .channel import Channel


def continue_under_guard(channel: Channel) -> None:
    """Forks, and returns only in the child. The parent stays behind as its guard."""
    processes.adopt_orphans()
    lifeline, held = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(lifeline)
        os.setsid()
        processes.die_with_parent()
        channel.take_over()
        return
    os.close(held)
    status = _wait(pid, lifeline, channel.input)
    processes.signal_group(pid, gently=False)
    processes.sweep()
    channel.send("gone", status=status, output=channel.printed())
    os._exit(0)


def _wait(pid: int, lifeline: int, requests: int) -> int:
    watched = select.poll()
    # Only hang-ups are asked for, so the requests stay in the pipe for the child to read.
    watched.register(requests, select.POLLHUP)
    watched.register(lifeline, select.POLLHUP)
    deadline = None
    while True:
        closed = [number for number, _ in watched.poll(100)]
        status = processes.exit_status(pid)
        if status is not None:
            return status
        if requests in closed:
            watched.unregister(requests)
            os.kill(pid, signal.SIGINT)
            deadline = time.monotonic() + processes.TEARDOWN_SECONDS + 0.5
        elif deadline is not None and time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
        elif closed:
            time.sleep(0.001)
