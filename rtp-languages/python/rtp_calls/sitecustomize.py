"""Starts the call recorder in every Python process, and then steps out of the way.

Python imports this from the folder that `rtp record` puts first on ``PYTHONPATH``. Its syntax suits
any Python, since the recorded command may start an old one.
"""

import os
import sys


def _start():
    # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.version_info[:2] < (3, 7):  # noqa: UP036
            raise RuntimeError("it needs Python 3.7 or later")
        from rtp_calls.hooks import install

        install(folder)
    except Exception as error:
        with open(os.path.join(folder, "spool", str(os.getpid()) + ".note"), "w") as note:
            note.write("the recorder did not start in " + sys.executable + ": " + str(error))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    for name in [name for name in sys.modules if name.partition(".")[0] == "rtp_calls"]:
        del sys.modules[name]

    # The environment may have a sitecustomize of its own, which this one has hidden.
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start()
