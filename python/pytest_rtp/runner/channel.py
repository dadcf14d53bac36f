"""The JSON lines to and from rtp. The standard streams are left to the tests."""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Any, Dict

Message = Dict[str, Any]

# Starts each line that we send, because a sandbox may print lines of its own.
_MARK = "rtp-runner "
_LONGEST_OUTPUT = 8000
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)


def printable(text: str) -> str:
    """The text without lone surrogates, which JSON readers refuse."""
    return text.encode("utf-8", "replace").decode("utf-8")


def wait_for(path: str, sleep: Any = time.sleep, exists: Any = os.path.exists) -> Message:
    """Reads the JSON that rtp is about to put at `path`."""
    pause = 0.0002
    while not exists(path):
        sleep(pause)
        pause = min(pause * 1.2, 0.005)
    with open(path, encoding="utf-8") as file:
        message: Message = json.load(file)
    return message


class Sender:
    def send(self, event: str, **fields: Any) -> None:
        raise NotImplementedError


class EventFile(Sender):
    """For a process that is not rtp's own child. rtp reads the file as it grows."""

    def __init__(self, folder: str) -> None:
        self._file = os.open(os.path.join(folder, "events.jsonl"), _APPEND)
        self._sender = os.getpid()
        # Held here because tests replace these in their modules.
        self._calls = (os.write, os.getpid, json.JSONEncoder(ensure_ascii=False).encode)

    def send(self, event: str, **fields: Any) -> None:
        write, getpid, encode = self._calls
        if getpid() == self._sender:
            line = encode({"event": event, **fields}) + "\n"
            with contextlib.suppress(OSError):  # A test has closed every descriptor.
                write(self._file, line.encode("utf-8", "replace"))


class Channel(Sender):
    def __init__(self) -> None:
        self.input = os.dup(0)
        self.events = os.dup(1)
        self._unread = b""
        self._sender = os.getpid()
        self._output_path = ""
        self._heartbeat = -1
        # Held here because tests replace these in their modules.
        self._calls = (os.write, os.getpid, json.JSONEncoder().encode)

    def free_standard_streams(self, settings: Message) -> None:
        """Gives the tests an empty standard input, and a file for what they print."""
        self._output_path = settings["output"]
        self._heartbeat = os.open(settings["heartbeat"], _APPEND)
        nothing, output = os.open(os.devnull, os.O_RDONLY), os.open(self._output_path, _APPEND)
        for source, target in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source, target)
        os.close(nothing)
        os.close(output)

    def take_over(self) -> None:
        """Makes this process the sender. A process that a test forks stays silent."""
        self._sender = os.getpid()

    def send(self, event: str, **fields: Any) -> None:
        write, getpid, encode = self._calls
        if getpid() != self._sender:
            return
        # A session that was killed may have left half a line.
        line = f"\n{_MARK}{encode({'event': event, **fields})}\n".encode("ascii")
        with contextlib.suppress(OSError):  # rtp is gone, which the next read will show.
            while line:
                line = line[write(self.events, line) :]
            # The supervisor takes a session for hung when this file stops growing.
            write(self._heartbeat, b".")

    def read_line(self) -> bytes:
        """The next line with its line end, or nothing once rtp has closed our input."""
        while b"\n" not in self._unread:
            received = os.read(self.input, 1 << 16)
            if not received:
                return b""
            self._unread += received
        line, _, self._unread = self._unread.partition(b"\n")
        return line + b"\n"

    def has_unread_input(self) -> bool:
        return bool(self._unread)

    def printed(self) -> str:
        """The end of what has been written to the standard streams."""
        with contextlib.suppress(OSError), open(self._output_path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_OUTPUT))
            return file.read().decode("utf-8", "replace").strip()
        return ""
