"""The process that rtp starts. It runs the server, and ends all below it once its input closes.

That also happens when rtp is killed, and whatever the project's code is doing at the time.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

from rtp_runner import processes

# How long an interrupted run has for tearing its fixtures down.
GRACE = 2.0
_SERVER = "import sys; sys.path[0] = sys.argv[1]; from rtp_runner.warm.server import main; main()"
_LONGEST_OUTPUT = 8000


def printed(home: str) -> str:
    """The end of what the server and its run have written to their standard streams."""
    with open(os.path.join(home, "output"), "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _LONGEST_OUTPUT))
        return file.read().decode("utf-8", "replace").strip()


def main() -> None:
    home = sys.argv[1]
    processes.adopt_orphans()
    with open(os.path.join(home, "output"), "ab") as output:
        command = [sys.executable, "-c", _SERVER, home]
        server = subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, stderr=output, start_new_session=True
        )

    def relay() -> None:
        assert server.stdin is not None
        with contextlib.suppress(OSError), server.stdin:
            for received in iter(lambda: os.read(0, 4096), b""):
                server.stdin.write(received)
        with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
            server.send_signal(signal.SIGINT)
            server.wait(GRACE + 0.5)
        processes.signal_group(server.pid, gently=False)

    threading.Thread(target=relay, daemon=True).start()
    status = server.wait()
    if os.name == "posix":
        processes.signal_group(server.pid, gently=False)
    processes.sweep()
    with contextlib.suppress(OSError):
        last = {"reply": "gone", "status": status, "output": printed(home)}
        os.write(1, b"\n" + json.dumps(last).encode("ascii") + b"\n")
    shutil.rmtree(home, ignore_errors=True)
    os._exit(0)
