"""The entry point: reads the settings, checks pytest, and hands over to the right driver."""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
from typing import NoReturn

from . import guard, processes
from .channel import Channel, Message
from .supervisor import Supervisor

_OLDEST_PYTEST_IN_A_COPY = "4.6"
_OLDEST_PYTEST_IN_A_CHECKOUT = "7.0"


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def _unusable(settings: Message) -> str | None:
    """Why this interpreter cannot run the tests, if it cannot. It imports pytest to find out."""
    in_copy = settings["origin"] is not None
    if not in_copy and not hasattr(sys, "addaudithook"):
        return "it is Python 3.7, and 3.8 is the oldest that works"
    try:
        import pytest
    except ImportError as error:
        return f"it cannot import pytest ({error}); install pytest there, or pass --python"
    oldest = _OLDEST_PYTEST_IN_A_COPY if in_copy else _OLDEST_PYTEST_IN_A_CHECKOUT
    if () < _numbers(pytest.__version__) < _numbers(oldest):
        return f"it has pytest {pytest.__version__}, and {oldest} is the oldest that works"
    return None


def _prepare_imports(library: str, settings: Message) -> None:
    """Leaves the path as `python -m pytest` would have it."""
    sys.path.remove(library)
    if sys.path[0] == "":
        sys.path[0] = os.getcwd()
    if settings["origin"] is not None:
        from .redirect import redirect_imports

        redirect_imports(settings)
    else:
        # Tests that start `python` or a script of the environment expect it to be activated.
        folders = [os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)]
        if not folders[1].startswith(folders[0] + os.pathsep):
            os.environ["PATH"] = os.pathsep.join(folders)


def _carry_out(channel: Channel, settings: Message, request: Message) -> NoReturn:
    if settings["origin"] is not None:
        from .scratch import ScratchDriver

        ScratchDriver(channel, settings).run(request)
    from .lead import LeadDriver

    LeadDriver(channel, settings).run(request)


def main(bootstrap: str) -> NoReturn:
    """`bootstrap` is the code that started us. Its arguments are our folder and maybe a request."""
    # Importing pytest makes no garbage, and looking for some takes a tenth of the time.
    gc.disable()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    library, channel = sys.argv[1], Channel()
    if len(sys.argv) > 2:
        processes.die_with_parent()
        with open(sys.argv[2], encoding="utf-8") as file:
            settings, request = json.load(file)
        channel.free_standard_streams(settings)
        _prepare_imports(library, settings)
        _carry_out(channel, settings, request)

    settings = json.loads(channel.read_line())
    channel.free_standard_streams(settings)
    forks = settings["fork"] and hasattr(os, "fork")
    in_copy = settings["origin"] is not None
    if forks and not in_copy:
        guard.continue_under_guard(channel)
    supervisor = Supervisor(channel, settings)
    _prepare_imports(library, settings)
    inputs = None
    if forks and settings["live"] and hasattr(sys, "addaudithook"):
        from .inputs import Inputs

        root, home = settings["root"], settings["home"]
        inputs = Inputs(root, home, lambda path: channel.send("wrote", path=path))
    reason = _unusable(settings)
    if reason is not None:
        supervisor.refuse(reason)

    if forks and in_copy:
        from .scratch import serve_mutants

        serve_mutants(channel, settings, supervisor)  # It returns only if forking is not safe.
    elif forks:
        from .pause import serve_leads

        serve_leads(channel, settings, supervisor, inputs)
    gc.enable()
    supervisor.serve_by_spawn([sys.executable, "-c", bootstrap, library])
