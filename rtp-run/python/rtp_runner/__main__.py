"""The entry point: sets up the imports, warms up, then serves runs until its input ends."""

from __future__ import annotations

import importlib
import json
import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any, NoReturn

from rtp_runner import processes
from rtp_runner.supervisor import Message, Supervisor

OLDEST_PYTEST = (4, 6)


def within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def in_checkout(path: str, settings: Message) -> bool:
    """Whether `path` is the user's own, and not part of an environment kept beside it."""
    real = os.path.realpath(path)
    origin = settings["origin"]
    others = (os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix), settings["home"])
    return within(real, origin) and not any(
        within(real, other) and not within(origin, other) for other in others
    )


def redirect_imports(settings: Message) -> None:
    """Points an editable install of the checkout at the copy, for subprocesses too."""
    moved = []
    for index, entry in enumerate(sys.path):
        if entry and in_checkout(entry, settings):
            inside = os.path.relpath(os.path.realpath(entry), settings["origin"])
            copy = os.path.normpath(os.path.join(settings["root"], inside))
            if os.path.exists(copy):
                sys.path[index] = copy
                moved.append(copy)
    os.environ["PYTHONPATH"] = os.pathsep.join([*moved, os.environ["PYTHONPATH"]])

    # If the checkout is imported all the same, the run is refused, and must leave no bytecode.
    write = SourceFileLoader.set_data

    def guarded(loader: Any, path: str, *args: Any, **options: Any) -> None:
        if not in_checkout(path, settings):
            write(loader, path, *args, **options)

    setattr(SourceFileLoader, "set_data", guarded)  # noqa: B010


def warm_up(root: str) -> bool:
    """Imports pytest's own plugins. False if that loaded project code, which must stay fresh."""
    for name in getattr(importlib.import_module("_pytest.config"), "default_plugins", ()):
        importlib.import_module(f"_pytest.{name}")
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    return not any(file and within(os.path.abspath(file), root) for file in files)


def serve() -> NoReturn:
    supervisor = Supervisor()
    settings = supervisor.settings
    redirect_imports(settings)
    try:
        import pytest
    except ImportError as error:
        supervisor.refuse(f"it cannot import pytest ({error})")
    version = pytest.__version__
    numbers = tuple(int(part) for part in version.split(".")[:2] if part.isdigit())
    if numbers and numbers < OLDEST_PYTEST:
        supervisor.refuse(f"it has pytest {version}, and 4.6 is the oldest that works")

    from rtp_runner import session, swap

    if settings["swappable"]:
        plugin = session.Session(settings)
        session.run(plugin, swap.Swapper(supervisor, plugin))
    forks = settings["fork"] and hasattr(os, "fork") and warm_up(settings["root"])
    supervisor.ready()
    request = supervisor.serve_by_fork() if forks else supervisor.serve_by_spawn()
    session.run(session.Session(settings, request))


def run_once(path: str) -> NoReturn:
    processes.die_with_parent()
    with open(path, encoding="utf-8") as file:
        settings, request = json.load(file)
    redirect_imports(settings)
    from rtp_runner import session

    session.run(session.Session(settings, request))


if len(sys.argv) > 1:
    run_once(sys.argv[1])
serve()
