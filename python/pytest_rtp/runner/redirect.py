"""Makes a scratch copy's tests import the copy, even where the checkout is installed."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any

from .channel import Message


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _in_checkout(path: str, settings: Message) -> bool:
    """Whether `path` is the user's own, and not part of an environment kept beside it."""
    real = os.path.realpath(path)
    origin = settings["origin"]
    others = (os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix), settings["scratch"])
    return is_within(real, origin) and not any(
        is_within(real, other) and not is_within(origin, other) for other in others
    )


def redirect_imports(settings: Message) -> None:
    """Points an editable install of the checkout at the copy, for subprocesses too."""
    moved = []
    for index, entry in enumerate(sys.path):
        if entry and _in_checkout(entry, settings):
            inside = os.path.relpath(os.path.realpath(entry), settings["origin"])
            copy = os.path.normpath(os.path.join(settings["root"], inside))
            if os.path.exists(copy):
                sys.path[index] = copy
                moved.append(copy)
    os.environ["PYTHONPATH"] = os.pathsep.join([*moved, os.environ["PYTHONPATH"]])

    # If the checkout is imported all the same, the run is refused, and must leave no bytecode.
    write = SourceFileLoader.set_data

    def guarded(loader: Any, path: str, *args: Any, **options: Any) -> None:
        if not _in_checkout(path, settings):
            write(loader, path, *args, **options)

    setattr(SourceFileLoader, "set_data", guarded)  # noqa: B010
