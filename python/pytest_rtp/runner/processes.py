"""What the platform can tell about a run's processes, and how to end them all."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys

LINUX = sys.platform.startswith("linux")
# How long an interrupted session has for tearing its fixtures down.
TEARDOWN_SECONDS = 2.0
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if LINUX:
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Makes daemons that a test starts our children when their parent ends, so we find them."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    """Ends this run if its supervisor is killed, since nobody else would."""
    if LINUX:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def has_children() -> bool:
    if not hasattr(os, "waitid"):
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except OSError:
        return False
    return True


def exit_status(pid: int) -> int | None:
    """A child's exit status, or a signal's number negated; None if it is still running."""
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def is_single_threaded() -> bool:
    """Whether this process has no other thread and no child. Only Linux can tell."""
    return len(os.listdir("/proc/self/task")) == 1 and not has_children()


def open_connections() -> set[str]:
    """Open sockets, pipes and named files, which one fork would leave used up for the next."""
    found = set()
    for number in os.listdir("/proc/self/fd") if LINUX else ():
        with contextlib.suppress(OSError):
            found.add(os.readlink(f"/proc/self/fd/{number}"))
    return {name for name in found if not name.endswith(" (deleted)") and name[:5] != "/dev/"}


def _table() -> list[tuple[int, int, int]]:
    """Every process's id, parent, and resident bytes."""
    rows = []
    if LINUX:
        page = os.sysconf("SC_PAGE_SIZE")
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
                rows.append((int(name), int(fields[1]), int(fields[21]) * page))
    elif os.name == "posix":
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            for line in subprocess.check_output(["ps", "-Ao", "pid=,ppid=,rss="]).splitlines():
                pid, parent, kibibytes = map(int, line.split())
                rows.append((pid, parent, kibibytes * 1024))
    return rows


def descendants() -> dict[int, int]:
    """The resident bytes of each process below this one."""
    children: dict[int, list[tuple[int, int]]] = {}
    for pid, parent, size in _table():
        children.setdefault(parent, []).append((pid, size))
    found: dict[int, int] = {}
    waiting = [os.getpid()]
    while waiting:
        for pid, size in children.pop(waiting.pop(), ()):
            found[pid] = size
            waiting.append(pid)
    return found


def seconds_starved(pid: int) -> float:
    """How long `pid` has waited for a processor: a busy machine is not a hang."""
    try:
        with open(f"/proc/{pid}/schedstat", "rb") as file:
            return int(file.read().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        return 0.0


def size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def captured_bytes(pid: int) -> int:
    """The size of the files that pytest is capturing `pid`'s output in."""
    return max(size_of(f"/proc/{pid}/fd/{number}") for number in (1, 2))


def signal_group(leader: int, gently: bool) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.call(["taskkill", "/F", "/T", "/PID", str(leader)])
        else:
            os.killpg(leader, signal.SIGTERM if gently else signal.SIGKILL)


def sweep() -> None:
    """Kills and reaps whatever is left below this process, in any group or session."""
    while LINUX and has_children():
        left = descendants()
        if not left:
            return
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        os.waitpid(-1, 0)
