"""Writes what one process recorded as JSON Lines, for rtp to read."""

from __future__ import annotations

import json
import os
import time
import tokenize
import uuid
import warnings
from typing import Any

from .coverage import Body, Code, Coverage
from .paths import ProjectPaths

SPOOL_VERSION = 1
_NO_LINES: frozenset[int] = frozenset()


class Spool:
    """One process's file. Sources, sets of lines and reads are written once, and then numbered."""

    def __init__(self, folder: str, project: ProjectPaths, prefix: str = "") -> None:
        self.folder = os.path.abspath(folder)
        self._path = os.path.join(self.folder, f"{prefix}{uuid.uuid4().hex}.jsonl")
        self._project = project
        self._waiting: list[tuple[dict[str, Any], Coverage | None]] = []
        self._pending: list[dict[str, Any]] = [{"event": "start", "version": SPOOL_VERSION}]
        self._files: dict[str, int | None] = {}
        self._file_count = 0
        self._opened: dict[str, str | None] = {}
        self._reads: dict[str, int] = {}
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
        """Touches no file, so it is safe while a test's mocks are in place.

        The event's `code` and `callers`, which are bodies, are written as the numbers of traces.
        """
        self._waiting.append((event, coverage))

    def _describe(self, event: dict[str, Any], coverage: Coverage | None) -> None:
        if "code" in event:
            event["code"] = self._trace_id(event["code"], _NO_LINES)
        if "callers" in event:
            event["callers"] = [self._trace_id(each, _NO_LINES) for each in event["callers"]]
        if coverage is not None:
            if coverage.ran or coverage.called:
                ran = {self._trace_id(body, lines) for body, lines in coverage.ran}
                ran.update([code.number or self._number(code) for code in coverage.called])
                if None in ran:
                    ran.remove(None)
                    event["lost"] = True
                event["ran"] = list(ran)
                event["opened"] = sorted(set(filter(None, map(self._data_file, coverage.opened))))
            if coverage.read:
                event["read"] = [self._read_id(read) for read in coverage.read]
            if coverage.untraced:
                event["untraced"] = True
            if coverage.imported:
                imported = {self._trace_id(body, lines) for body, lines in coverage.imported}
                self._pending.append({"event": "imported", "ran": list(imported - {None})})
        self._pending.append(event)

    def _number(self, code: Code) -> int | None:
        # A module's lines say nothing of the test that happened to import it.
        code.number = self._trace_id(code, code.find_all_lines() if code.first else _NO_LINES)
        return code.number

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

    def _read_id(self, read: str) -> int:
        if read not in self._reads:
            self._reads[read] = len(self._reads)
            self._pending.append({"event": "read", "text": read})
        return self._reads[read]

    def _file_id(self, path: str) -> int | None:
        if path not in self._files:
            self._files[path] = None
            full = os.path.join(self._project.root, path)
            try:
                with tokenize.open(full) as source:
                    text = source.read()
                # A file saved during the run may not be the one that was imported.
                about, started, now = os.stat(full), self._project.started, time.time()
                if not (started < about.st_mtime <= now or started < about.st_ctime <= now):
                    self._pending.append({"event": "file", "path": path, "text": text})
                    self._files[path] = self._file_count
                    self._file_count += 1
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
