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
from .reads import Reads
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
        self._reads: Reads | None = None
        # What each process has reported since this was last emptied, if reads are followed.
        self.reports: dict[int, Coverage] = {}
        # The processes that said they are traced, until their start is read too.
        self._traced: set[int] = set()
        # The processes that may still be running, with the one that started each.
        self._parents: dict[int, int] = {}
        # Those that have had to do with the project, and those that a shared fixture has started.
        self._workers: set[int] = set()
        self._owned: set[int] = set()
        # Held here because tests replace these in their module.
        self._getpid, self._kill, getppid = os.getpid, os.kill, os.getppid
        self._pid = os.getpid()

        def after_fork() -> None:
            if not self._reader.closed:
                tracer.take(Coverage())
                tracer.on_module = lambda _, __: None
                self.log.follow(tracer, audit, self._reads)
                self.log.write(child_log.FORKED, getppid())

        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=after_fork)
        self._launches = Launches(self._folder, self.log)

    def follow_reads(self, reads: Reads) -> None:
        """From now on, children also report their other inputs."""
        self._reads = reads
        os.mkdir(os.path.join(self._folder, child_log.WANTS_READS))

    def take(self, into: Coverage) -> None:
        """Moves everything that was reported since the last call."""
        if self._getpid() != self._pid:  # A fork that runs pytest's hooks shares the read position.
            return
        try:
            news = self._reader.readall()
            if news:
                *records, self._unfinished = (self._unfinished + news).split(b"\0")
                self._read(records, into)
        except (OSError, ValueError):  # A test closed the descriptor, or the disk is full.
            into.untraced = True
            into.read.add("outside:a child process whose report was lost")

    def _read(self, records: list[bytes], into: Coverage) -> None:
        started: set[int] = set()
        lines: dict[tuple[int, str, int], set[int]] = {}

        def report_of(pid: int) -> Coverage:
            if pid == self._pid:
                return into
            return self.reports.setdefault(pid, Coverage()) if self._reads else Coverage()

        for record in records:
            number, kind, first, second, text = record.decode("utf-8").split(" ", 4)
            pid = int(number)
            if kind == child_log.STARTED:
                started.add(int(first))
                self._parents[int(first)] = pid
                report_of(pid).read.add(f"child:{first}")
            elif kind == child_log.FORKED:
                # A fork whose parent has ended belongs to whatever is running.
                parent = self._parents[pid] = (
                    int(first) if int(first) in self._parents else self._pid
                )
                self._workers.add(pid)
                report_of(parent).read.add(f"child:{pid}")
                report_of(pid)
            elif kind == child_log.TRACED:
                self._traced.add(pid)
                report_of(pid)
            elif kind in (child_log.UNTRACED, child_log.PROGRAM):
                into.untraced |= kind == child_log.UNTRACED
                is_own = self._reads and os.sep in text and self._reads.files.is_own("file:" + text)
                report_of(pid).read.add("program:" + ("" if is_own else text))
            elif kind == child_log.OPENED:
                into.opened.add(self._root + text)
            elif kind == child_log.READ:
                if self._reads and not self._reads.files.is_own(text):
                    report_of(pid).read.add(text)
            else:
                self._workers.add(pid)
                lines.setdefault((pid, text, int(first)), set()).add(int(second))
        into.untraced |= not started <= self._traced
        self._traced -= started
        for (pid, path, first_line), ran in lines.items():
            body = self._bodies.setdefault((path, first_line), Body(path, first_line))
            into.ran.append((body, frozenset(ran)))
            if pid != self._pid:
                report_of(pid).ran.append((body, frozenset(ran)))

    def give_to_fixture(self, coverage: Coverage) -> None:
        """The children that a shared fixture has started serve only the tests that use it."""
        self._owned.update(int(read[6:]) for read in coverage.read if read.startswith("child:"))

    def add_running(self, coverage: Coverage) -> None:
        """Any test may use a child that an earlier one has left running. It reports each line
        once, so what it does for a later test is not known in full."""
        for pid, parent in list(self._parents.items()):
            if parent in self._owned:
                self._owned.add(pid)
            if not self._is_running(pid):
                del self._parents[pid]
            elif pid not in self._owned:
                coverage.untraced |= pid in self._workers
                coverage.read.add(f"child:{pid}")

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
