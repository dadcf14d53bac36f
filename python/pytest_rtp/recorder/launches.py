"""Makes the Python programs that a process starts load the tracer.

It wraps the functions beneath `subprocess` and `multiprocessing`, and puts a folder with a
`sitecustomize` on the `PYTHONPATH` of Python programs alone, which take it off again as they start.
So neither the test nor its children see another environment.
"""

from __future__ import annotations

import os
import sys

from .child_log import PROGRAM, STARTED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Sequence

    from .child_log import ChildLog

_VARIABLE = b"PYTHONPATH"
_INTERPRETERS = (b"python", b"pypy")
# Programs whose job is to start others, which may be written in Python.
_LAUNCHERS = b"sh bash dash zsh env make just nice nohup timeout xargs sudo uv uvx mpirun mpiexec"


class Launches:
    """The wrappers, from their creation until `close`. On Windows there is nothing to wrap."""

    def __init__(self, folder: str, log: ChildLog) -> None:
        self._folder = os.fsencode(folder)
        self._log = log
        self._replaced: list[tuple[Any, str, Any, Any]] = []
        if os.name != "posix":
            return
        import _posixsubprocess

        self._environment = os.environb
        # Held here because tests replace these in their module.
        self._calls = (os.open, os.read, os.close)
        self._replace(_posixsubprocess, "fork_exec", self._fork_exec)
        self._replace(sys.modules.get("subprocess"), "_fork_exec", self._fork_exec)
        self._replace(os, "posix_spawn", self._posix_spawn)
        self._replace(os, "posix_spawnp", self._posix_spawn)

    def _replace(self, module: Any, name: str, wrapper: Callable[..., int]) -> None:
        original = getattr(module, name, None)
        if original is not None:

            def wrapped(*arguments: Any, **options: Any) -> int:
                return wrapper(original, *arguments, **options)

            setattr(module, name, wrapped)
            self._replaced.append((module, name, original, wrapped))

    def close(self) -> None:
        for module, name, original, wrapped in self._replaced:
            if getattr(module, name, None) is wrapped:
                setattr(module, name, original)

    def _fork_exec(self, original: Callable[..., int], *arguments: Any) -> int:
        words, programs, _, _, folder, entries = arguments[:6]
        if not self._can_trace(programs, words, folder):
            return original(*arguments)
        if entries is None:
            return self._start_with_own_environment(lambda: original(*arguments))
        prefix = _VARIABLE + b"="
        old = next((entry[len(prefix) :] for entry in entries if entry.startswith(prefix)), None)
        entries = [entry for entry in entries if not entry.startswith(prefix)]
        entries.append(prefix + self._with_folder(old))
        return self._note_start(original(*arguments[:5], entries, *arguments[6:]))

    def _posix_spawn(self, original: Callable[..., int], *arguments: Any, **options: Any) -> int:
        if len(arguments) != 3 or not self._can_trace(arguments[:1], arguments[1], None):
            return original(*arguments, **options)
        program, words, given = arguments
        if given is None:
            return self._start_with_own_environment(lambda: original(*arguments, **options))
        environment = {os.fsencode(name): os.fsencode(value) for name, value in given.items()}
        environment[_VARIABLE] = self._with_folder(environment.get(_VARIABLE))
        return self._note_start(original(program, words, environment, **options))

    def _start_with_own_environment(self, start: Callable[[], int]) -> int:
        """`os.putenv` changes what a child inherits, and leaves `os.environ` as it is."""
        old = self._environment.get(_VARIABLE)
        os.putenv(_VARIABLE, self._with_folder(old))
        try:
            return self._note_start(start())
        finally:
            if old is None:
                os.unsetenv(_VARIABLE)
            else:
                os.putenv(_VARIABLE, old)

    def _with_folder(self, old: bytes | None) -> bytes:
        """An empty entry would put the current folder on the path, so a slash stands for it."""
        if old is None:
            return self._folder
        return self._folder + (b":" + old if old else b"/")

    def _note_start(self, pid: int) -> int:
        self._log.write(STARTED, pid)
        return pid

    def _can_trace(self, programs: Sequence[Any], words: Any, folder: Any) -> bool:
        """Whether a command starts Python so that it reads `PYTHONPATH`. Reports any other command
        that may run the project's code. `programs` are the places where its program may be."""
        try:
            arguments = [os.fsencode(word) for word in words]
            name = os.fsencode(programs[0]).rpartition(b"/")[2]
            is_python = name.startswith(_INTERPRETERS)
            shebang = [] if is_python else self._shebang(programs, folder)
        except Exception:  # The real function is the one to refuse a malformed command.
            return False
        command = [name, *arguments[1:]] if is_python else shebang
        for place, word in enumerate(command):
            if word.rpartition(b"/")[2].startswith(_INTERPRETERS):
                if _reads_environment(command[place + 1 :]) and b":" not in self._folder:
                    return True
                break
        names_python = any(word.rpartition(b"/")[2].startswith(_INTERPRETERS) for word in arguments)
        if command or names_python or name in _LAUNCHERS.split():
            self._log.write_untraced()
        path = programs[0] if len(programs) == 1 else name
        self._log.write(PROGRAM, path=os.fsdecode(path))
        return False

    def _shebang(self, programs: Sequence[Any], folder: Any) -> list[bytes]:
        """The words of a script's `#!` line, or none for a compiled program."""
        open_file, read, close = self._calls
        for program in programs:
            try:
                path = os.path.join(os.fsencode(folder or ""), os.fsencode(program))
                descriptor = open_file(path, os.O_RDONLY | os.O_NONBLOCK)
            except OSError:
                continue
            try:
                start = read(descriptor, 1024)
            finally:
                close(descriptor)
            return start[2:].partition(b"\n")[0].split() if start.startswith(b"#!") else []
        return []


def _reads_environment(arguments: list[bytes]) -> bool:
    """Whether the interpreter's options leave out `-I`, `-E` and `-S`."""
    words = iter(arguments)
    for word in words:
        if not word.startswith(b"-") or word.startswith(b"--"):
            break
        for place, letter in enumerate(word.decode("latin-1")):
            if letter in "IES":
                return False
            if letter in "cm":
                return True
            if letter in "WX":  # Its value is the rest of the word, or else the next word.
                if place == len(word) - 1:
                    next(words, None)
                break
    return True
