"""A pytest plugin for `refining`: keeps the tests of one half, by a hash of their ids."""

from __future__ import annotations

import os
import zlib
from typing import Any


def pytest_collection_modifyitems(items: list[Any]) -> None:
    half = int(os.environ["SUITE_HALF"])
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % 2 == half]
