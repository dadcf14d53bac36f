"""Starts the tracer in a test's child process, and then undoes what was changed to load it.

A copy of this file is the `sitecustomize` in the folder that `launches` puts on ``PYTHONPATH``.
Its syntax suits any Python, since a test may start an old one.
"""

import os
import sys


def _start_tracer(folder):
    # type: (str) -> None
    with open(os.path.join(folder, "settings"), "rb") as settings:
        root, modules = map(os.fsdecode, settings.read().split(b"\0"))
    # The real package would import pytest, so an empty one stands in for it.
    package = sys.modules["_rtp_child"] = type(sys)("_rtp_child")
    package.__path__ = [modules]
    try:
        __import__("_rtp_child.child").child.start(root, folder)
    finally:
        for name in [name for name in sys.modules if name.startswith("_rtp_child")]:
            del sys.modules[name]


def _start():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    value = os.environ.get("PYTHONPATH", "")
    if value == folder:
        del os.environ["PYTHONPATH"]
    elif value.startswith(folder):
        os.environ["PYTHONPATH"] = value[len(folder) + 1 :]
    try:  # noqa: SIM105
        _start_tracer(folder)
    except Exception:
        pass  # The session sees that this process never reported, and marks its test.

    # The environment may have a sitecustomize of its own, which this one has hidden.
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    _start()
