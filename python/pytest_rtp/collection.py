"""Describes what pytest has collected, so that rtp's plan can order it."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from . import constraints
from .fixtures import SharedFixtures


class CollectionOrder:
    """The plugin that notes the tests as they are collected, before any plugin sorts them."""

    def __init__(self) -> None:
        self.items: list[Any] = []

    def pytest_itemcollected(self, item: Any) -> None:
        self.items.append(item)


def describe(
    config: Any,
    items: Sequence[Any],
    collected: CollectionOrder,
    id_of: Callable[[Any], str],
) -> dict[str, Any]:
    """The JSON of `rtp_engine::Collection`. Fields that have their default are left out."""
    ids = [id_of(item) for item in items]
    urgent = constraints.urgent(config, items)
    fixtures = SharedFixtures(id_of)
    distribution = getattr(config.option, "dist", None)
    families = config.pluginmanager.get_plugin("rtp-families")
    columns: dict[str, Sequence[Any]] = {
        "id": ids,
        "urgent": urgent,
        "barrier": constraints.barriers(config, items, urgent, collected.items),
        "after": constraints.prerequisites(items),
        "fixtures": [fixtures.used_by(item) for item in items],
        "group": [constraints.worker_group(item, distribution) for item in items],
        "family": [families and families.of(item) for item in items],
    }
    rows = zip(*columns.values())
    tests = [{name: value for name, value in zip(columns, row) if value} for row in rows]
    return {"tests": tests, "fixtures": fixtures.described(), "keep": _keep(config)}


def _keep(config: Any) -> str | None:
    """What the plugin's option `--rtp-keep` says, where the plugin is installed."""
    if not hasattr(config.option, "rtp_keep"):
        return None
    keep = config.option.rtp_keep or config.getini("rtp_keep")
    return str(keep) if keep in ("module", "class") else None
