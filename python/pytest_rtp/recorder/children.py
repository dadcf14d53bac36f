"""Books what child processes run to the test or fixture that is running at the time."""

from __future__ import annotations

import os
import shutil
import tempfile

from . import child_log
from .audit import Audit
from .coverage import Body, Coverage
from .launches import Launches
from .paths import ProjectPaths
from .tracers import Tracer


class Children:
    """Traces this process's forks and the Python programs that it starts, and reads their log."""

    def __init__(self, spool: str, project: ProjectPaths, tracer: Tracer, audit: Audit) -> None:
        self._root = os.path.join(project.root, "")
        self._folder = tempfile.mkdtemp(prefix="children-", dir=spool)
        self.log = child_log.ChildLog(self._folder, project)
        modules = os.path.dirname(os.path.abspath(__file__))
        shutil.copyfile(
            os.path.join(modules, "child_site.py"), os.path.join(self._folder, "sitecustomize.py")
        )
        with open(os.path.join(self._folder, "settings"), "wb") as settings:
            settings.write(os.fsencode(project.root) + b"\0" + os.fsencode(modules))
        self._reader = open(self.log.path, "w+b", buffering=0)  # noqa: SIM115
        self._unfinished = b""
        self._bodies: dict[tuple[str, int], Body] = {}
        # The processes that said they are traced, until their start is read too.
        self._traced: set[int] = set()
        # The processes that have had to do with the project, and may still be running.
        self._workers: set[int] = set()
        # Held here because tests replace these in their module.
        self._getpid, self._kill = os.getpid, os.kill
        self._pid = os.getpid()

        def after_fork() -> None:
            if not self._reader.closed:
                self.log.follow(tracer, audit)
                self.log.write(child_log.FORKED)

        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=after_fork)
        self._launches = Launches(self._folder, self.log)

    def take(self, into: Coverage) -> None:
        """Moves everything that was reported since the last call."""
        if self._getpid() != self._pid:  # A fork that runs pytest's hooks shares the read position.
            return
        try:
            *records, self._unfinished = (self._unfinished + self._reader.readall()).split(b"\0")
            self._read(records, into)
        except (OSError, ValueError):  # A test closed the descriptor, or the disk is full.
            into.untraced = True

    def _read(self, records: list[bytes], into: Coverage) -> None:
        started: set[int] = set()
        lines: dict[tuple[str, int], set[int]] = {}
        for record in records:
            pid, kind, first, second, path = record.decode("utf-8").split(" ", 4)
            if kind == child_log.STARTED:
                started.add(int(first))
            elif kind == child_log.TRACED:
                self._traced.add(int(pid))
            elif kind == child_log.UNTRACED:
                into.untraced = True
            elif kind == child_log.OPENED:
                into.opened.add(self._root + path)
            else:
                self._workers.add(int(pid))
                if kind == child_log.LINE:
                    lines.setdefault((path, int(first)), set()).add(int(second))
        into.untraced |= not started <= self._traced
        self._traced -= started
        for key, ran in lines.items():
            into.ran.append((self._bodies.setdefault(key, Body(*key)), frozenset(ran)))

    def has_running_worker(self) -> bool:
        """Whether an earlier child is still there. It reports each line once, so what it does for
        a later test is not known in full."""
        self._workers = set(filter(self._is_running, self._workers))
        return bool(self._workers)

    def _is_running(self, pid: int) -> bool:
        # Signal 0 only asks. Windows has no such signal, and no child reports there.
        try:
            self._kill(pid, 0)
        except OSError:
            return False
        return True

    def close(self) -> None:
        self._launches.close()
        self._reader.close()
        if self._getpid() == self._pid:
            shutil.rmtree(self._folder, ignore_errors=True)
