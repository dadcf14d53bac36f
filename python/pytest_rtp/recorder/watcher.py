"""Joins the sources of coverage: this process's lines, the files it opens, and its children."""

from __future__ import annotations

import contextlib

from .audit import Audit
from .children import Children
from .coverage import Coverage
from .paths import ProjectPaths
from .tracers import Tracer, best_tracer


class Watcher:
    """Sees nothing until `start`, which suits a run that keeps only outcomes."""

    def __init__(self, project: ProjectPaths) -> None:
        self._project = project
        self._tracer = Tracer(project)
        self._audit: Audit | None = None
        self._children: Children | None = None
        self._opened: set[str] = set()

    @property
    def exact(self) -> bool:
        return self._tracer.exact

    def start(self, spool: str) -> None:
        self.close()
        self._tracer = best_tracer(self._project)
        self._audit = Audit(self._opened.add, self._note_untraced)
        # On a full disk the spool fails too, and says so.
        with contextlib.suppress(OSError):
            self._children = Children(spool, self._project, self._tracer, self._audit)

    def _note_untraced(self) -> None:
        if self._children is not None:
            self._children.log.write_untraced()

    def resume(self) -> None:
        self._tracer.resume()
        if self._audit is not None:
            self._audit.is_active = True

    def pause(self) -> None:
        self._tracer.pause()
        if self._audit is not None:
            self._audit.is_active = False

    def begin_test(self) -> Coverage:
        """Drops what ran between tests, and returns the coverage for the next one."""
        self.take(Coverage())
        coverage = Coverage()
        coverage.untraced = self._children is not None and self._children.has_running_worker()
        return coverage

    def take(self, into: Coverage) -> None:
        """Moves everything seen since the last call."""
        self._tracer.take(into)
        while self._opened:
            into.opened.add(self._opened.pop())
        if self._children is not None:
            self._children.take(into)

    def close(self) -> None:
        self.pause()
        self._tracer.close()
        if self._children is not None:
            self._children.close()
