"""Learns what a process takes from outside its code: files, variables, modules and the network.

Each read is a kind and a name, joined by a colon:

| Kind                   | Name                                                                |
|------------------------|---------------------------------------------------------------------|
| `file`                 | A path whose content may matter                                     |
| `present`, `absent`    | A path that was only looked for                                     |
| `folder`               | A path and its entries, joined by `SEPARATOR`                       |
| `variable`, `variables`| An environment variable, or none for all of them                    |
| `import`, `module`     | A module that was looked for, and one that was handed out by name   |
| `preloaded`            | A package that pytest had imported before the recorder started      |
| `words`                | The names in code that was made at run time                         |
| `interpreter`          | The environment of a child process                                  |
| `outside`              | Something that no record can vouch for                              |
| `program`, `child`     | A program that cannot be traced, and the id of a process that is    |
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident

from .files import Files
from .readers import NOBODY, PYTEST, Readers
from .stand_ins import StandIns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable

    from .audit import Audit
    from .paths import ProjectPaths

_IS_SEE_THROUGH = True
_IMPORTERS = {"importlib._bootstrap", "importlib._bootstrap_external", "_frozen_importlib"}
_IMPORTERS |= {"_frozen_importlib_external", "zipimport"}
# Through these, pytest reads a file to import it or to show its lines.
_SOURCE_READERS = {"_pytest.assertion.rewrite", "_pytest._code.code", "linecache"}
# They copy the environment only to put it back or to hand it on, as to a child, which reports too.
_COPIERS = {"unittest.mock", "subprocess", "multiprocessing.util", "wsgiref.handlers"}
# The code that they make names nothing of the project.
_CODE_MAKERS = {"dataclasses", "collections", *_IMPORTERS}
_ADDRESS_EVENTS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_NAME_EVENTS = ("socket.getaddrinfo", "socket.gethostbyname")


def is_local(host: object) -> bool:
    """Whether a host's name or address stands for this machine. It looks nothing up."""
    name = (host.decode("latin-1") if isinstance(host, bytes) else str(host or "")).lower()
    name = name.rstrip(".").replace("::ffff:", "", 1)
    is_loopback = name.startswith("127.") and name.replace(".", "").isdigit()
    return is_loopback or name in ("", "::", "::1", "0.0.0.0") or name.split(".")[-1] == "localhost"


class Reads:
    """Reports to `on_read`, with the reader, for as long as the audit is active."""

    def __init__(self, project: ProjectPaths, audit: Audit) -> None:
        self.on_read: Callable[[str, str], None] = lambda _, __: None
        self.files = Files(project)
        self._audit, self.readers = audit, Readers(project)
        # The threads that are inside one of our handlers.
        self._busy: set[int] = set()
        # The variables of a listing whose values have not been fetched yet.
        self._listed: set[str] = set()
        handlers: dict[str, Callable[..., None]] = {"open": self._open, "exec": self._exec}
        handlers.update(dict.fromkeys(("os.listdir", "os.scandir"), self._list))
        handlers.update(dict.fromkeys(("os.rename", "os.link", "os.symlink"), self._make_second))
        handlers.update(dict.fromkeys(_ADDRESS_EVENTS, self._connect))
        handlers.update(dict.fromkeys(_NAME_EVENTS, self._look_up))
        handlers.update({"os.mkdir": self._make, "sqlite3.connect": self._use})
        handlers.update(
            {"ctypes.dlopen": self._use, "os.utime": self._touch, "os.chmod": self._touch}
        )
        audit.handlers = {event: self._guarded(handler) for event, handler in handlers.items()}
        self._stand_ins = StandIns(
            on_stat=self._guarded(self._stat),
            on_variable=self._guarded(self._variable),
            on_variables=self._guarded(self._variables),
            on_import=self._guarded(self._import),
            on_module=self._guarded(self._module),
        )

    def _guarded(self, handler: Callable[..., None]) -> Callable[..., None]:
        audit, busy = self._audit, self._busy

        def guarded(*arguments: Any) -> None:
            thread = get_ident()
            if audit.is_active and thread not in busy:
                busy.add(thread)
                try:
                    handler(*arguments)
                except (TypeError, ValueError):
                    pass  # The real function is the one to refuse a malformed argument.
                except Exception:  # A test must not fail for our sake, as at the recursion limit.
                    self.on_read("outside:something that the recorder could not follow", "")
                finally:
                    busy.discard(thread)

        return guarded

    def _report(self, read: str | None, reader: str) -> None:
        if read is not None and reader != NOBODY:
            self.on_read(read, reader)

    def _open(self, name: Any, _mode: object, flags: int) -> None:
        path = self.files.opened(name, flags)
        if path is None:
            return
        reader, through = self.readers.find()
        is_code = path.endswith((".py", ".zip", ".egg"))
        is_shown = reader == PYTEST and not _SOURCE_READERS.isdisjoint(through)
        if not (is_code and (is_shown or through[0] in _IMPORTERS or through[0] == "runpy")):
            self._report(self.files.as_read(path), reader)

    def _use(self, name: Any) -> None:
        """C code opens this file. If it is missing, that code may create it."""
        path = self.files.opened(name, os.O_RDWR) if name else None
        if path is not None:
            self._report(self.files.as_read(path), self.readers.find()[0])

    def _stat(self, name: Any) -> None:
        path = self.files.input_at(name)
        if path is not None:
            reader, through = self.readers.find()
            # Asking about a cached file may stand for reading it again.
            is_content = reader != PYTEST and (not path.endswith(".py") or "linecache" in through)
            self._report(self.files.as_read(path, is_content=is_content), reader)

    def _list(self, name: Any) -> None:
        path = self.files.input_at("." if name is None else name)
        if path is not None:
            reader, through = self.readers.find()
            if through[0] not in _IMPORTERS and "metadata" not in through[0]:
                self._report(self.files.as_listed(path), reader)

    def _make(self, name: Any, *_: object) -> None:
        self.files.about_to_make(name)

    def _touch(self, name: Any, *_: object) -> None:
        self.files.about_to_touch(name)

    def _make_second(self, _source: object, name: Any, *_: object) -> None:
        self.files.about_to_make(name)

    def _variable(self, key: Any) -> None:
        name = os.fsdecode(key)
        if name in self._listed:
            self._listed.discard(name)
        elif name != "PYTEST_CURRENT_TEST":
            reader, through = self.readers.find()
            if reader != PYTEST and _COPIERS.isdisjoint(through):
                self._report("variable:" + name, reader)

    def _variables(self, names: list[Any]) -> None:
        reader, through = self.readers.find()
        if reader not in (PYTEST, NOBODY) and _COPIERS.isdisjoint(through):
            self._listed = set(map(os.fsdecode, names))
            self._report("variables:", reader)

    def _import(self, name: str) -> None:
        if name not in getattr(sys, "stdlib_module_names", ()):
            self._report("import:" + name, self.readers.find()[0])

    def _module(self, name: str) -> None:
        reader = self.readers.find()[0]
        if reader != PYTEST:
            self._report("module:" + name, reader)

    def _exec(self, code: CodeType) -> None:
        name = getattr(code, "co_filename", ".py")
        if name.endswith(".py") and code.co_name == "<module>" and self.files.exists(name):
            return
        reader, through = self.readers.find()
        if reader != "attr" and through[0] not in _CODE_MAKERS:
            codes = [code]
            for each in codes:
                codes += [inner for inner in each.co_consts if type(inner) is type(code)]
            words = sorted({word for each in codes for word in each.co_names})
            self._report("words:" + " ".join(words), reader)

    def _connect(self, _socket: object, address: Any) -> None:
        if isinstance(address, tuple) and isinstance(address[0], (str, bytes)):
            self._reach(address[0])

    def _look_up(self, host: Any, *_: object) -> None:
        self._reach(host)

    def _reach(self, host: Any) -> None:
        if not is_local(host):
            self.on_read("outside:the network", "")

    def close(self) -> None:
        self._audit.handlers = {}
        self._stand_ins.close()
