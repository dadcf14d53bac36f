"""Runs a program in a project, and tells when it printed a line."""

from __future__ import annotations

import queue
import re
import subprocess
import threading
import time
from pathlib import Path

from seeded_faults import environment

# The first line of a failure's report. The traceback follows it at once.
PYTEST_FAILURE = "=+ (FAILURES|ERRORS) |ImportError while"
RTP_FAILURE = "FAILED|error"


class Screen:
    """A running program, and the lines that it prints."""

    def __init__(self, command: list[str], project: Path, **env: str) -> None:
        self._process = subprocess.Popen(
            command,
            cwd=project,
            env=environment(project, PYTHONUNBUFFERED="1", **env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            # Linux shares the processors out by session, and rtp's interpreters have their own.
            start_new_session=True,
        )
        self._lines: queue.Queue[tuple[float, str | None]] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put((time.perf_counter(), line))
        self._lines.put((0, None))

    def wait_for(self, pattern: str, deadline: float) -> tuple[float, str] | None:
        """When the next line that matches was printed, and the line."""
        while True:
            try:
                when, line = self._lines.get(timeout=max(0, deadline - time.perf_counter()))
            except queue.Empty:
                return None
            if line is None:
                raise SystemExit(f"{self._process.args!r} ended without printing {pattern!r}")
            if re.match(pattern, line):
                return when, line.strip()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
