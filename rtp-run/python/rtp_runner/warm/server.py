"""Starts pytest, pauses it, and goes on from there for each run that rtp asks for.

A bare server pauses before the first `conftest.py`. A loaded one pauses once it has imported the
project and collected some files. Either declines a run if what it has read is out of date.
"""

from __future__ import annotations

import contextlib
import gc
import json
import linecache
import os
import random
import select
import signal
import sys
import sysconfig
import time
import traceback
from importlib import invalidate_caches
from typing import Any, Generator, NoReturn

from rtp_runner import processes
from rtp_runner.supervisor import Message
from rtp_runner.warm.guard import GRACE, printed
from rtp_runner.warm.inputs import Inputs

OLDEST_PYTEST = 7


class Channel:
    """The lines to and from rtp. The standard streams are left to the tests."""

    def __init__(self) -> None:
        self.input = os.fdopen(os.dup(0), "rb", buffering=0)
        self._output = os.dup(1)
        self._calls = (os.write, os.getpid, json.JSONEncoder().encode)
        self.speaker = os.getpid()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)

    def send(self, reply: str, **fields: Any) -> None:
        write, getpid, encode = self._calls
        # A test's own fork does not speak for the run, and a killed run may leave half a line.
        line = f"\n{encode({'reply': reply, **fields})}\n".encode("ascii")
        with contextlib.suppress(OSError):
            while line and getpid() == self.speaker:
                line = line[write(self._output, line) :]

    def next_run(self) -> str:
        """Waits for a run, and returns its name. An empty line is a cancellation that came late."""
        for line in self.input:
            if line.strip():
                return line.decode("ascii").strip()
        os._exit(0)


def _connections() -> set[str]:
    """Open sockets, pipes and named files, which one fork would leave used up for the next."""
    found = set()
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            found.add(os.readlink(f"/proc/self/fd/{name}"))
    return {name for name in found if not name.endswith(" (deleted)") and name[:5] != "/dev/"}


def _supervise(pid: int, lifeline: int, channel: Channel) -> int:
    """Waits for a run to end, and interrupts it as soon as rtp has anything to say."""
    deadline = None
    while True:
        watched: list[Any] = [lifeline] if deadline else [lifeline, channel.input]
        readable = select.select(watched, [], [], 0.1)[0]
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            processes.signal_group(pid, gently=False)
            processes.sweep()
            return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        if channel.input in readable:
            os.kill(pid, signal.SIGINT)
            deadline = time.monotonic() + GRACE
        elif deadline and time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
        elif readable:
            time.sleep(0.001)


def serve(settings: Message, channel: Channel, inputs: Inputs, exchange: Any, forks: bool) -> str:
    """Returns, in the process that is to carry out a run, where that run's order will be."""
    home = settings["home"]
    inputs.close()
    if inputs.changed():  # Nothing tells which version of such a file was loaded.
        channel.send("declined")
        os._exit(0)
    seeded = random.getstate()
    # Otherwise each fork's first collection would copy every page that it shares with us.
    gc.collect()
    gc.freeze()
    if forks:  # An interruption then waits until the new fork can take it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    channel.send("ready", packages=sysconfig.get_path("purelib"))
    while True:
        name = channel.next_run()
        plans = []
        for path in inputs.changed():
            plans.append(exchange and exchange.plan(path))
            if plans[-1] is None:
                channel.send("declined")
                os._exit(0)
        with contextlib.suppress(OSError):
            os.truncate(os.path.join(home, "output"), 0)
        lifeline, held = os.pipe()
        pid = os.fork() if forks else 0
        if pid == 0:
            break
        os.close(held)
        status = _supervise(pid, lifeline, channel)
        os.close(lifeline)
        channel.send("ended", status=status, output=printed(home))
    os.close(lifeline)
    if forks:
        os.setsid()
        processes.die_with_parent()
        if seeded != settings["random"]:  # A fork reseeds, which would undo a conftest's seed.
            random.setstate(seeded)
    channel.input.close()
    channel.speaker = os.getpid()
    for plan in plans:
        for function, code in plan:
            function.__code__ = code
    if plans:
        linecache.clearcache()
    invalidate_caches()
    channel.send("accepted", reusable=forks)
    if forks:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    return os.path.join(home, f"order-{name}")


def _run_pytest(settings: Message, channel: Channel, inputs: Inputs) -> int:
    import pytest

    if int(pytest.__version__.split(".")[0]) < OLDEST_PYTEST:
        sys.exit(
            f"this is pytest {pytest.__version__}, and {OLDEST_PYTEST} is the oldest that works"
        )
    from rtp_runner.session import Takeover
    from rtp_runner.warm.exchange import Exchange
    from rtp_runner.warm.run import Run
    from rtp_runner.warm.tree import Tree

    root, home, preload = settings["root"], settings["home"], settings["preload"]
    sys.path[0] = root  # As for `python -m pytest`.
    settings["random"] = random.getstate()
    open_before = _connections() if processes.LINUX else set()
    exchange = None if preload is None else Exchange(inputs)
    run = Run(root, channel.send)

    def can_fork() -> bool:
        if not processes.LINUX:
            return hasattr(os, "fork") and not exchange and not inputs.has_sidelines
        is_alone = len(os.listdir("/proc/self/task")) == 1 and not processes.has_children()
        return is_alone and _connections() <= open_before

    def cleans_up(config: Any) -> bool:
        """Whether the project undoes at the end of a session what it did at the start."""
        hooks = (config.hook.pytest_sessionfinish, config.hook.pytest_unconfigure)
        modules = (impl.function.__module__ for hook in hooks for impl in hook.get_hookimpls())
        files = (getattr(sys.modules.get(name), "__file__", None) or "" for name in modules)
        return any("site-packages" not in file and "dist-packages" not in file for file in files)

    class Pause:
        orders = ""
        tree: Tree

        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
            if not exchange:
                self.orders = serve(settings, channel, inputs, None, can_fork())
            yield

        def pytest_collection(self, session: Any) -> bool:
            self.tree = Tree(session)
            return True

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session: Any) -> bool:
            if exchange:
                self.tree.collect_ahead(preload, settings["preload_seconds"])
                exchange.close()
                forks = can_fork() and not cleans_up(session.config)
                self.orders = serve(settings, channel, inputs, exchange, forks)
                # All forks capture into the same files, which a killed one leaves full.
                capture = session.config.pluginmanager.getplugin("capturemanager")
                if capture and capture.is_globally_capturing():
                    capture.read_global_capture()
            # The next run waits for this one. pytest would first describe the interruption at
            # length, and then look through every object for garbage.
            with contextlib.suppress(KeyboardInterrupt):
                run.carry_out(session, self.tree, self.orders)
            gc.freeze()
            return True

    # pytest's own tracebacks parse each file in them, which takes longer than most tests.
    arguments = ["-qq", "--tb=native", "--no-summary", "--color=no", "-p", "no:randomly"]
    arguments += ["--rootdir", root, "--basetemp", os.path.join(home, "t")]
    arguments += ["-o", "cache_dir=" + os.path.join(home, "cache"), *settings["arguments"]]
    sys.argv[:] = ["pytest", *arguments]
    return int(pytest.main(arguments, [Takeover(), Pause(), run]))


def main() -> NoReturn:
    leave, status = os._exit, 1
    try:
        processes.die_with_parent()
        processes.adopt_orphans()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        channel = Channel()
        with open(os.path.join(sys.argv[1], "settings"), encoding="utf-8") as file:
            settings = json.load(file)
        if not hasattr(sys, "addaudithook"):
            sys.exit("this is Python 3.7, and 3.8 is the oldest that works")
        inputs = Inputs(settings["root"], settings["home"], lambda p: channel.send("wrote", path=p))
        status = _run_pytest(settings, channel, inputs)
    except (SystemExit, ImportError) as error:
        print(error, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        # Threads that tests left running are not waited for.
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        leave(status)
