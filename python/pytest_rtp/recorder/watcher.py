"""Joins all that is known of a process: its lines or calls, what it reads, and its children."""

from __future__ import annotations

import contextlib
import sys
from types import FrameType
from typing import Iterator

from .audit import Audit
from .children import Children
from .coverage import Code, Coverage
from .keepers import Keepers
from .paths import ProjectPaths
from .readers import PROJECT, PYTEST
from .reads import Reads
from .tracers import ENTERED, LEFT, Tracer, best_tracer, identity

# Above the frame that calls a hook, there is only pytest.
_PLUGGY = getattr(sys.modules.get("pluggy._callers"), "__dict__", None)
_CO_NESTED = 0x10
_DISPLACED = "outside:a debugger or profiler, which has displaced the recorder"


class Watcher:
    """Sees nothing until `start`, which suits a run that keeps only outcomes."""

    def __init__(self, project: ProjectPaths) -> None:
        self.project = project
        self.tracer = Tracer(project)
        self.children: Children | None = None
        self._audit: Audit | None = None
        self._opened: set[str] = set()

    def start(self, folder: str, *, lines: bool = True, yields: bool = False) -> None:
        """`folder` is where its children report. The options are those of `best_tracer`."""
        self.close()
        self.tracer = best_tracer(self.project, lines=lines, yields=yields)
        self._audit = Audit(self._opened.add, self._note_untraced)
        # On a full disk the spool fails too, and says so.
        with contextlib.suppress(OSError):
            self.children = Children(folder, self.project, self.tracer, self._audit)

    def _note_untraced(self) -> None:
        if self.children is not None:
            self.children.log.write_untraced()

    def resume(self) -> None:
        self.tracer.resume()
        if self._audit is not None:
            self._audit.is_active = True

    def pause(self) -> None:
        self.tracer.pause()
        if self._audit is not None:
            self._audit.is_active = False

    def begin_test(self) -> Coverage:
        """Drops what ran between tests, and returns the coverage for the next one."""
        self.take(Coverage())
        coverage = Coverage()
        if self.children is not None:
            self.children.add_running(coverage)
        return coverage

    def take(self, into: Coverage) -> None:
        """Moves everything seen since the last call."""
        self.tracer.take(into)
        while self._opened:
            into.opened.add(self._opened.pop())
        if self.children is not None:
            self.children.take(into)

    def close(self) -> None:
        self.pause()
        self.tracer.close()
        if self.children is not None:
            self.children.close()


class InputWatcher(Watcher):
    """Also learns every other input, and books what an import does to the statement that did it.

    It has to watch from before the project's first import.
    """

    def __init__(self, project: ProjectPaths, folder: str, *, lines: bool, yields: bool) -> None:
        super().__init__(project)
        self.is_in_test = False
        # What the modules' statements have done, each with its module and its line.
        self.statements: list[tuple[Code, int, Coverage]] = []
        # What pytest has read to find the tests.
        self.searched: set[str] = set()
        # A body or a read, with the bodies on the stack and the package that read or called. A
        # cache in one of those may keep the result for later tests.
        self.origins: list[tuple[Code | str, list[Code], str | None]] = []
        self._known_origins: set[tuple[object, ...]] = set()
        # The modules that are being imported, each with its line and what that has done so far.
        self._importing: list[tuple[Code, int, Coverage]] = []
        self._waiting = Coverage()
        self.start(folder, lines=lines, yields=yields)
        assert self._audit is not None
        self.reads = Reads(project, self._audit)
        self.reads.on_read = self._on_read
        self.tracer.on_module = self._on_module
        self.tracer.on_new_code = self._on_new_code
        self.tracer.on_early_start = self._on_early_start
        self._keepers = Keepers(self.reads.readers)
        if self.children is None:
            self._waiting.read.add("outside:a full disk")
        else:
            self.children.follow_reads(self.reads)
        self.resume()
        self.tracer.hide()

    def _callers(self) -> list[Code]:
        """The project's functions on the stack, up to the nearest import."""
        callers, codes, paths = [], self.tracer.codes, self.tracer.paths
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and frame.f_globals is not _PLUGGY:
            # Reading `f_code` calls every audit hook, so most frames are passed over without it.
            file = frame.f_globals.get("__file__")
            entry = (
                codes.get(identity(frame.f_code)) if type(file) is str and paths.get(file) else None
            )
            if entry is not None:
                if entry.first == 0:
                    break
                callers.append(entry)
            frame = frame.f_back
        return callers

    def _on_new_code(self, code: Code) -> None:
        callers = code.is_function and [each for each in self._callers() if each is not code]
        if callers:
            self.origins.append((code, callers, None))

    def _on_early_start(self, code: Code) -> None:
        # The source shows less of who calls an inner function than of who calls any other.
        if code.tests > 1 and code.code.co_flags & _CO_NESTED:
            self._on_new_code(code)
        package = self._keepers.of(code.code) if code.is_function else None
        if package is not None and (code, package) not in self._known_origins:
            self._known_origins.add((code, package))
            self.origins.append((code, [], package))

    def _on_read(self, read: str, reader: str) -> None:
        if reader == PYTEST and not self.is_in_test and not self._importing:
            self.searched.add(read)
            return
        (self._importing[-1][2] if self._importing else self._waiting).read.add(read)
        if reader and reader != PYTEST:
            callers, package = self._callers(), None if reader == PROJECT else reader
            origin = (read, package, *callers)
            if (callers or package) and origin not in self._known_origins:
                self._known_origins.add(origin)
                self.origins.append((read, callers, package))

    def _on_module(self, module: Code, line: int) -> None:
        importing = self._importing
        if line == ENTERED:
            outer = importing[-1][2] if importing else self._waiting
            super().take(outer)
            outer.called.append(module)
            importing.append((module, 0, Coverage()))
            return
        # Another thread may have begun an import since this one did.
        place = len(importing) - 1
        while place >= 0 and importing[place][0] is not module:
            place -= 1
        if place < 0 or importing[place][1] == line:
            return
        _, last_line, coverage = importing[place]
        super().take(coverage)
        coverage.ran = [(body, lines) for body, lines in coverage.ran if body is not module]
        if not coverage.is_empty():
            self.statements.append((module, last_line, coverage))
            if self.is_in_test:
                self._waiting.add(coverage)
            coverage = Coverage()
        importing[place : place + 1] = [] if line == LEFT else [(module, line, coverage)]

    @contextlib.contextmanager
    def looking_away(self) -> Iterator[None]:
        """What is done meanwhile is nobody's input."""
        earlier = Coverage()
        self.take(earlier)
        try:
            yield
        finally:
            self.take(Coverage())
            self._waiting.add(earlier)

    def begin_test(self) -> Coverage:
        self.reads.files.rewritten.clear()
        return super().begin_test()

    def take(self, into: Coverage) -> None:
        waiting, self._waiting = self._waiting, Coverage()
        into.add(waiting)
        super().take(into)
        if self.tracer.is_displaced():
            into.read.add(_DISPLACED)
            self.tracer.resume()

    def close(self) -> None:
        super().close()
        if hasattr(self, "reads"):
            self.reads.close()
