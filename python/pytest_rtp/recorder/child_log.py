"""The one file to which all child processes of a session report, line by line.

Each record is written as it happens, so a child that is killed or calls `os._exit` loses nothing.
A record is a process id, a kind, two numbers and a path, joined by spaces and ended by a zero byte.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .audit import Audit
    from .coverage import Code
    from .paths import ProjectPaths
    from .reads import Reads
    from .tracers import Tracer

# The process started a Python program, whose process id is the first number.
STARTED = "started"
# The process is a new interpreter that loaded the tracer.
TRACED = "traced"
# The process is a fork, which has its parent's tracer. The first number is the parent's id.
FORKED = "forked"
# The process did something that may run the project's code unseen.
UNTRACED = "untraced"
# The process started a compiled program.
PROGRAM = "program"
# The process ran a line. The numbers are the first line of its body, and the line itself.
LINE = "line"
OPENED = "opened"
# The process has an input, as `reads` spells it. It says so if the log's folder has `WANTS_READS`.
READ = "read"
WANTS_READS = "wants-reads"


class ChildLog:
    def __init__(self, folder: str, project: ProjectPaths) -> None:
        self.path = os.path.join(folder, "log")
        self._project = project
        self._opened: set[str] = set()
        self._read: set[str] = set()
        # Held here because tests replace these in their module.
        self._calls = (os.open, os.write, os.close, os.getpid)
        self._flags = os.O_WRONLY | os.O_APPEND

    def write(self, kind: str, first: int = 0, second: int = 0, path: str = "") -> None:
        open_file, write, close, getpid = self._calls
        record = f"{getpid()} {kind} {first} {second} {path}\0".encode("utf-8", "replace")
        # It is opened for each record, because a program may close descriptors that it did not
        # open, and the next file of its own would then get the same number.
        try:
            descriptor = open_file(self.path, self._flags)
            try:
                write(descriptor, record)
            finally:
                close(descriptor)
        except OSError:
            pass  # The session has ended, or the program has used up its descriptors.

    def write_untraced(self) -> None:
        self.write(UNTRACED)

    def follow(self, tracer: Tracer, audit: Audit, reads: Reads | None) -> None:
        """From now on, reports what this process runs and reads."""
        self._read.clear()
        if reads is not None:
            reads.on_read = self._write_read
        tracer.listener = self._write_line
        audit.on_open = self.write_opened

    def _write_line(self, code: Code, line: int) -> None:
        # Of a class or module only the import is kept, for which its first lines are enough.
        if line and (code.is_function or len(code.lines) <= 2):
            self.write(LINE, code.first, line, code.path)

    def _write_read(self, read: str, _reader: str) -> None:
        if read not in self._read:
            self._read.add(read)
            self.write(READ, path=read)

    def write_opened(self, name: str) -> None:
        if name != self.path and name not in self._opened:
            self._opened.add(name)
            path = self._project.relative(name)
            if path is not None:
                self.write(OPENED, path=path)
