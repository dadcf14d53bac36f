"""Traces a new interpreter that a test started. `sitecustomize` calls this before the program."""

from __future__ import annotations

import atexit
import os
import sys

from .audit import Audit
from .child_log import FORKED, READ, TRACED, WANTS_READS, ChildLog
from .launches import Launches
from .paths import ProjectPaths
from .tracers import best_tracer


def start(root: str, folder: str) -> None:
    project = ProjectPaths(root)
    log = ChildLog(folder, project)
    tracer = best_tracer(project)
    audit = Audit(log.write_opened, log.write_untraced)
    reads = None
    if os.path.exists(os.path.join(folder, WANTS_READS)):
        from .reads import Reads

        reads = Reads(project, audit)
        log.write(READ, path="interpreter:" + sys.prefix)
    log.follow(tracer, audit, reads)
    Launches(folder, log)
    os.register_at_fork(after_in_child=lambda: log.write(FORKED, os.getppid()))

    def finish() -> None:
        if tracer.is_displaced():
            log.write_untraced()
        # The tracer must not run while the interpreter takes its modules apart.
        audit.is_active = False
        tracer.pause()
        tracer.close()

    atexit.register(finish)
    audit.is_active = True
    tracer.resume()
    tracer.hide()
    log.write(TRACED)
