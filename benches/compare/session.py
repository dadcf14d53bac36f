"""Builds the Rust benchmark `session`, which other scripts run beside its peers."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path


def session_binary() -> str:
    """Its path. Running it through cargo would count cargo's memory."""
    build = "cargo bench --package rtp --bench session --no-run --message-format json"
    root = Path(__file__).resolve().parents[2]
    messages = map(json.loads, subprocess.check_output(build.split(), cwd=root).splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))
