"""Notes every file and folder that this process reads, to tell later whether it is out of date."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import time
from typing import Any, Callable, Iterator

# The coarsest file times in use. Two saves this close together may look like one.
_TIME_STEP_NS = 2_000_000_000
_LARGEST_KEPT = 16 << 20
_IMPORTER = ("importlib._bootstrap_external", "_frozen_importlib_external")
# The audit events for starting a thread or a process.
_PARALLEL_WORK = {"_thread.start_new_thread", "_thread.start_joinable_thread", "subprocess.Popen"}
_PARALLEL_WORK |= {"os.fork", "os.forkpty", "os.system", "os.posix_spawn", "os.spawn"}
# What imports commonly start to learn a version or a library's place.
_HARMLESS_PROGRAMS = ("git", "ldconfig", "uname")
_FILE_EVENTS = ("open", "os.listdir", "os.scandir", "os.rename", "os.remove")
_EVENTS = frozenset({*_FILE_EVENTS, *_PARALLEL_WORK})

# Held here because tests replace them in their modules.
_stat, _unlink, _listdir, _open, _now = os.stat, os.unlink, os.listdir, io.open, time.time_ns


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        about = _stat(path)
    except (OSError, ValueError):
        return None
    return (about.st_mtime_ns, about.st_ctime_ns, about.st_size, about.st_ino)


def _content(path: str) -> bytes | frozenset[str] | None:
    """A file's bytes, or the names in a folder without those that editors and caches leave."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isdir(path):
            names = _listdir(path)
            leftovers = (name for name in names if name[0] in ".#" or name[-1] == "~")
            return frozenset(names).difference(leftovers, ["__pycache__"])
        if os.path.isfile(path) and _stat(path).st_size <= _LARGEST_KEPT:
            with _open(path, "rb") as file:
                return file.read()
    return None


def _source_of(path: str) -> str | None:
    folder, name = os.path.split(path)
    above, last = os.path.split(folder)
    return os.path.join(above, name.partition(".")[0] + ".py") if last == "__pycache__" else None


def _discard_unless_hashed(bytecode: str) -> None:
    """Bytecode that is checked against a hash of its source (PEP 552) cannot be stale."""
    with contextlib.suppress(OSError):
        with _open(bytecode, "rb") as file:
            flags = file.read(8)[4:]
        if flags != b"\3\0\0\0":
            _unlink(bytecode)


class _Input:
    def __init__(self, path: str, keep: bool) -> None:
        self.seen, self.stamp = _now(), _stamp(path)
        self.content = _content(path) if keep else None

    def has_changed(self, path: str) -> bool:
        now, stamp = _now(), _stamp(path)
        if self.content is None or stamp is None:
            return stamp != self.stamp
        if stamp == self.stamp and self.seen - max(stamp[:2]) > _TIME_STEP_NS:
            return False
        if _content(path) != self.content:
            return True
        self.seen, self.stamp = now, stamp
        return False


class Inputs:
    """Listens to the interpreter's audit events, from its making to the end of the process."""

    def __init__(self, root: str, home: str, on_write: Callable[[str], None]) -> None:
        self._root = os.path.join(root, "")
        self._unwatched = (home, "/dev/", "/proc/", "/sys/")
        prefixes = {os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix)}
        self._installed = tuple(prefix for prefix in prefixes if not self._root.startswith(prefix))
        self._on_write = on_write
        self._read: dict[str, _Input] = {}
        self._written: set[str] = set()
        self._listening, self._busy = True, False
        # The files that something other than an import has read.
        self.read_as_data: set[str] = set()
        # Whether code may have run in another thread or process.
        self.has_parallel_work = False
        for entry in filter(os.path.isdir, [root, *sys.path]):
            self._note(os.path.abspath(entry))
            for name in _listdir(entry):
                if name.endswith(".pth"):
                    self._note(os.path.abspath(os.path.join(entry, name)))

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS and not self._busy:
                self._busy = True
                try:
                    self._audit(event, arguments)
                except Exception:  # Tests patch `os`, and must not fail for our sake.
                    self.has_parallel_work = True
                finally:
                    self._busy = False

        getattr(sys, "addaudithook")(audit)  # noqa: B009

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _PARALLEL_WORK:
            program = os.path.basename(str(arguments[0])) if arguments else ""
            self.has_parallel_work |= program not in _HARMLESS_PROGRAMS
            return
        named = arguments[event == "os.rename"]
        if isinstance(named, int):
            return
        # `shutil.rmtree` names files from an open folder, which need not be the current one.
        if event in ("os.rename", "os.remove") and arguments[-1] >= 0 and not os.path.isabs(named):
            return
        path = os.path.abspath(os.fsdecode(named or "."))
        source = _source_of(path)
        if event in ("os.rename", "os.remove") or (
            event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ):
            if not source and path.startswith(self._root) and path not in self._written:
                self._written.add(path)
                self._on_write(path[len(self._root) :].replace(os.sep, "/"))
            return
        if self._listening:
            self._note(source or path)
            if not source and sys._getframe(2).f_globals.get("__name__") not in _IMPORTER:
                self.read_as_data.add(path)
        if source and not path.startswith(self._installed):
            # Python trusts bytecode by its source's size and second, which two saves can share.
            written, edited = _stamp(path), _stamp(source)
            if written and edited and written[0] - edited[0] < _TIME_STEP_NS:
                _discard_unless_hashed(path)

    def _note(self, path: str) -> None:
        if path not in self._read and not path.startswith(self._unwatched):
            keep = not path.startswith(self._installed) or os.path.isdir(path)
            self._read[path] = _Input(path, keep)

    def close(self) -> None:
        """Ends the list. Extension modules are loaded without an event, so they are added here."""
        for _, file in modules():
            self._note(os.path.abspath(file))
        self._listening = False
        self._written.clear()

    def changed(self) -> list[str]:
        """The paths that no longer hold what was read."""
        return [path for path, read in self._read.items() if read.has_changed(path)]


def modules() -> Iterator[tuple[dict[str, Any], str]]:
    """The namespace and file of each imported module, read so that no lazy module wakes."""
    for module in list(sys.modules.values()):
        with contextlib.suppress(AttributeError, TypeError):
            names = object.__getattribute__(module, "__dict__")
            if isinstance(names.get("__file__"), str):
                yield names, names["__file__"]
