"""What the project's own pytest loads as a plugin. In an old Python or pytest it does nothing."""

from __future__ import annotations

import sys
from typing import Any, Generator

import pytest


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    # The one is new in Python 3.8, and the other in pytest 7.
    if not hasattr(sys, "addaudithook") or not hasattr(pytest, "version_tuple"):
        yield
        return
    from .plain import steered

    with steered(early_config, args) as driver:
        outcome = yield
    if driver is not None:
        driver.report_broken_conftest(outcome)
