"""Writes what one process recorded as JSON Lines, for `rtp-trace` to read."""

from __future__ import annotations

import json
import os
import time
import tokenize
import uuid
import warnings
from typing import Any

from .coverage import Body, Coverage
from .paths import ProjectPaths

SPOOL_VERSION = 1


class Spool:
    """One process's file. Sources and sets of lines are written once, then named by number."""

    def __init__(self, folder: str, project: ProjectPaths) -> None:
        self.folder = os.path.abspath(folder)
        self._path = os.path.join(self.folder, f"{uuid.uuid4().hex}.jsonl")
        self._project = project
        self._started = time.time()
        self._waiting: list[tuple[dict[str, Any], Coverage | None]] = []
        self._pending: list[dict[str, Any]] = [{"event": "start", "version": SPOOL_VERSION}]
        self._files: dict[str, int | None] = {}
        self._opened: dict[str, str | None] = {}
        self._traces = 0
        self._broken = False
        # Held here because tests replace it in its module.
        self._getpid = os.getpid
        self._pid = os.getpid()
        self._encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        # Opened now and unbuffered: tests fake the file system, fork, and kill the process.
        os.makedirs(folder, exist_ok=True)
        self._file = open(self._path, "ab", buffering=0)  # noqa: SIM115

    def add(self, event: dict[str, Any], coverage: Coverage | None = None) -> None:
        """Touches no file, so it is safe while a test's mocks are in place."""
        self._waiting.append((event, coverage))

    def _describe(self, event: dict[str, Any], coverage: Coverage | None) -> None:
        if coverage is not None:
            if coverage.ran:
                event["ran"] = self._trace_ids(coverage.ran)
                event["opened"] = sorted(set(filter(None, map(self._data_file, coverage.opened))))
            if coverage.untraced:
                event["untraced"] = True
            if coverage.imported:
                imported = self._trace_ids(coverage.imported)
                self._pending.append({"event": "imported", "ran": imported})
        self._pending.append(event)

    def _trace_ids(self, ran: list[tuple[Body, frozenset[int]]]) -> list[int]:
        numbers = {self._trace_id(body, lines) for body, lines in ran}
        return [number for number in numbers if number is not None]

    def _trace_id(self, body: Body, lines: frozenset[int]) -> int | None:
        if lines not in body.trace_ids:
            file = self._file_id(body.path)
            body.trace_ids[lines] = None if file is None else self._traces
            if file is not None:
                self._traces += 1
                ran = sorted(filter(None, lines))
                event = {"event": "trace", "file": file, "first": body.first, "lines": ran}
                self._pending.append(event)
        return body.trace_ids[lines]

    def _file_id(self, path: str) -> int | None:
        if path not in self._files:
            number = sum(known is not None for known in self._files.values())
            self._files[path] = None
            full = os.path.join(self._project.root, path)
            try:
                # A file saved during the run may not be the one that was imported.
                if not self._started < os.stat(full).st_mtime <= time.time():
                    with tokenize.open(full) as source:
                        self._pending.append({"event": "file", "path": path, "text": source.read()})
                    self._files[path] = number
            except (OSError, SyntaxError, ValueError):
                pass  # It is gone or is not text, so no change can name its lines.
        return self._files[path]

    def _data_file(self, name: str) -> str | None:
        if name not in self._opened:
            path = None if name.endswith(".pyc") else self._project.relative(name)
            exists = path and os.path.isfile(os.path.join(self._project.root, path))
            self._opened[name] = path if exists else None
        return self._opened[name]

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        # A fork that goes on with the session would number its traces as this process does.
        if self._broken or self._getpid() != self._pid:
            return
        try:
            for event, coverage in waiting:
                self._describe(event, coverage)
            text = "".join(self._encode(event) + "\n" for event in self._pending)
            self._pending.clear()
            data = text.encode("utf-8", "replace")
            while data:
                data = data[self._file.write(data) :]
        except Exception as error:  # A full disk, or a mock that outlived its test.
            self._broken = True
            with warnings.catch_warnings():
                warnings.simplefilter("always")  # `-W error` must not turn this into a failure.
                warnings.warn(f"rtp stopped recording to {self._path}: {error}", stacklevel=1)

    def close(self) -> None:
        self.flush()
        self._file.close()
