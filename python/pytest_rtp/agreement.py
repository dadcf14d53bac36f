"""Lets pytest-xdist's workers, which each collect for themselves, share one decision."""

from __future__ import annotations

import json
import os
import time
from typing import Any, Callable

_WAIT_SECONDS = 660


def published(folder: str) -> dict[str, Any] | None:
    try:
        with open(os.path.join(folder, "decision", "value.json"), encoding="utf-8") as file:
            decision: dict[str, Any] = json.load(file)
    except FileNotFoundError:
        return None
    return decision


def publish(folder: str, decision: dict[str, Any]) -> None:
    """Renaming onto a folder that is not empty fails, so the first decision is final."""
    draft = os.path.join(folder, f"draft-{os.getpid()}")
    os.makedirs(draft, exist_ok=True)
    with open(os.path.join(draft, "value.json"), "w", encoding="utf-8") as file:
        json.dump(decision, file)
    try:
        os.rename(draft, os.path.join(folder, "decision"))
    except OSError:
        if published(folder) is None:
            raise


def agree(folder: str, decide: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The first worker to get here decides, and the others wait for it."""
    try:
        os.mkdir(os.path.join(folder, "deciding"))
    except FileExistsError:
        pass
    else:
        publish(folder, decide())
    deadline = time.monotonic() + _WAIT_SECONDS
    while (decision := published(folder)) is None:
        if time.monotonic() > deadline:
            publish(folder, {"error": "the worker that was ranking did not finish"})
        time.sleep(0.005)
    return decision
