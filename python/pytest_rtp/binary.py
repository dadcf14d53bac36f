"""Finds the `rtp` binary and exchanges one JSON request and one reply with it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from typing import Any

PROTOCOL_VERSION = 2
_TIMEOUT_SECONDS = 600


class RtpError(Exception):
    """The binary is missing or said no; the message is fit to show."""


def _find() -> str:
    chosen = os.environ.get("RTP_BINARY")
    if chosen:
        return chosen
    # The wheel's own binary comes first, since the environment may not be activated.
    folders = [
        sysconfig.get_path("scripts"),
        os.path.dirname(sys.executable),
        sysconfig.get_path("scripts", f"{os.name}_user"),
        os.environ.get("PATH", os.defpath),
    ]
    found = shutil.which("rtp", path=os.pathsep.join(folders))
    if found is None:
        raise RtpError("the rtp binary is not on PATH: reinstall pytest-rtp, or set RTP_BINARY")
    return os.path.abspath(found)


class Binary:
    """The binary, with the environment as it was before any test could change it."""

    def __init__(self, root: str) -> None:
        self._path = _find()
        self._root = root
        self._environment = dict(os.environ)
        self._folder = os.getcwd()

    def ask(self, command: str, request: dict[str, Any]) -> dict[str, Any]:
        try:
            done = subprocess.run(
                [self._path, "pytest", command, "--repo", self._root],
                input=json.dumps({"version": PROTOCOL_VERSION, **request}).encode(),
                capture_output=True,
                cwd=self._folder,
                env=self._environment,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RtpError(f"cannot run {self._path}: {error}") from None
        said = done.stderr.decode(errors="replace").strip().splitlines()
        if done.returncode != 0:
            cause = " ".join(line.strip() for line in said).rpartition("error: ")[2]
            raise RtpError(cause or f"{self._path} exited with code {done.returncode}")
        try:
            reply: dict[str, Any] = json.loads(done.stdout)
            version = reply["version"]
        except (ValueError, KeyError, TypeError):
            raise RtpError(f"{self._path} did not answer as rtp does") from None
        if version != PROTOCOL_VERSION:
            raise RtpError(f"{self._path} speaks protocol {version}, not {PROTOCOL_VERSION}")
        marker = "warning: "
        reply["warnings"] = [line.partition(marker)[2] for line in said if marker in line]
        return reply
