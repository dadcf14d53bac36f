"""A pytest plugin that spools each test's outcome, duration and coverage as JSON Lines.

It needs only Python 3.7 and pytest 4.6, and imports its own modules by relative names, so that it
loads in any environment under any package name: ``RTP_SPOOL=folder pytest -p pytest_rtp.recorder``.
Every session writes its own file in that folder, and rtp reads them into its store.
``pytest --rtp`` registers `Recorder` itself.
"""

from __future__ import annotations

import os
from typing import Any

import pytest

from .hooks import Recorder, fixture_key, shared_fixtures
from .imports import ImportTracer, trace_imports

__all__ = ["ImportTracer", "Recorder", "fixture_key", "shared_fixtures", "trace_imports"]


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    if os.environ.get("RTP_SPOOL"):
        trace_imports(early_config, os.environ.get("RTP_SPOOL_ROOT"))


def pytest_configure(config: Any) -> None:
    """Starts recording when this package is loaded with `-p` and RTP_SPOOL names a folder."""
    folder = os.environ.get("RTP_SPOOL")
    if folder:
        root = os.environ.get("RTP_SPOOL_ROOT") or str(config.rootdir)
        config.pluginmanager.register(Recorder(root, folder, coverage=True), "rtp-recorder")
