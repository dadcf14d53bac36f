"""Finds what other plugins need of the order, so that the ranking can leave it standing.

They have sorted the items already. Every constraint keeps two tests as they now are, so no set
of constraints can contradict itself, and none can undo what another plugin decided.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import Any, Iterator, Sequence

import pytest
from _pytest.doctest import DoctestItem
from _pytest.fixtures import reorder_items

# Options whose order says nothing of what a test needs: it is by age, or at random.
_SHUFFLING_OPTIONS = ("newfirst", "randomly_reorganize", "random_order_enabled")


def urgent(config: Any, items: Sequence[Any]) -> list[bool]:
    """Which tests `--ff` or `--nf` moved to the front."""
    cache = getattr(config, "cache", None)
    failed = known = None
    if cache is not None and config.getoption("failedfirst", False):
        failed = cache.get("cache/lastfailed", {})
    if cache is not None and config.getoption("newfirst", False):
        known = set(cache.get("cache/nodeids", []))
    return [
        (failed is not None and item.nodeid in failed)
        or (known is not None and item.nodeid not in known)
        for item in items
    ]


def barriers(
    config: Any, items: Sequence[Any], first: Sequence[bool], collected: Sequence[Any]
) -> list[bool]:
    """For each test, whether every earlier test must stay before it and all that follow."""
    ordering = config.pluginmanager.hasplugin("orderingplugin")
    prefix = config.getoption("order_marker_prefix", None)
    django = _django_sorts(config)
    groups = [
        (
            first[index],
            index if ordering and _has_ordinal(item, prefix) else None,
            _database_use(item) if django else None,
        )
        for index, item in enumerate(items)
    ]
    moved = _sorted_apart(config, items, collected)
    return [
        index > 0 and (group != groups[index - 1] or index in moved)
        for index, group in enumerate(groups)
    ]


def _sorted_apart(config: Any, items: Sequence[Any], collected: Sequence[Any]) -> set[int]:
    """The places where a plugin has put a test after one that was collected later.

    Nothing tells why it did, so the runs of tests between such places keep their order.
    """
    if any(getattr(config.option, name, False) for name in _SHUFFLING_OPTIONS):
        return set()

    def steps_back(order: Sequence[Any]) -> set[int]:
        places = {id(item): place for place, item in enumerate(order)}
        # What pytest-order's marks ask for is known exactly.
        unmarked = [
            (index, places[id(item)])
            for index, item in enumerate(items)
            if id(item) in places and not item.get_closest_marker("order")
        ]
        pairs = zip(unmarked, unmarked[1:])
        return {index for (_, previous), (index, place) in pairs if place < previous}

    # pytest itself sorts tests by the parameters of their fixtures, and the plan prices those.
    return steps_back(collected) and steps_back(reorder_items(list(collected)))


def worker_group(item: Any, distribution: str | None) -> str | None:
    """A name for the tests that pytest-xdist would keep in one worker."""
    mark = item.get_closest_marker("xdist_group")
    if mark is not None:
        return "group " + str(mark.args[0] if mark.args else mark.kwargs.get("name", "default"))
    function = str(item.nodeid).partition("[")[0]
    if distribution == "loadfile":
        return function.partition("::")[0]
    return function.rpartition("::")[0] if distribution == "loadscope" else None


def _has_ordinal(item: Any, prefix: str | None) -> bool:
    if prefix and any(mark.name.startswith(prefix) for mark in item.iter_markers()):
        return True
    return any(mark.args or "index" in mark.kwargs for mark in item.iter_markers("order"))


def _django_sorts(config: Any) -> bool:
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    active = any(
        getattr(plugin, "__name__", None) == "pytest_django.plugin"
        for plugin in config.pluginmanager.get_plugins()
    )
    return active and settings is not None and bool(settings.configured)


def _database_use(item: Any) -> str:
    """Transactional tests flush the database, so they follow those that expect its first state."""
    cases = sys.modules.get("django.test")
    cls = getattr(item, "cls", None)
    if cases is not None and cls is not None and issubclass(cls, cases.TransactionTestCase):
        return "rolled back" if issubclass(cls, cases.TestCase) else "flushed"
    fixtures = getattr(item, "fixturenames", ())
    mark = item.get_closest_marker("django_db")
    if "transactional_db" in fixtures or "live_server" in fixtures:
        return "flushed"
    if mark is None:
        return "rolled back" if "db" in fixtures else "none"
    flags = (*mark.args[:2], mark.kwargs.get("transaction"), mark.kwargs.get("reset_sequences"))
    return "flushed" if any(flags) else "rolled back"


def prerequisites(items: Sequence[Any]) -> list[list[int]]:
    """For each test, the earlier ones that it needs, or may need."""
    ids = [_without_xdist_group(item) for item in items]
    earlier: list[set[int]] = [set() for _ in items]
    paths = [node_id.partition("::")[0] for node_id in ids]
    named: dict[str, list[int]] = {}
    latest_in_file: dict[str, int] = {}
    for index, item in enumerate(items):
        for label, is_local in _labels(item):
            named = named or _by_name(items, ids)
            matches = named.get(label, [])
            nearby = [other for other in matches if paths[other] == paths[index]]
            for other in (is_local and nearby) or matches:
                if other != index:
                    earlier[max(index, other)].add(min(index, other))
        # What depends() will name is known only once the test runs. What another plugin has
        # collected, such as a notebook's cells, may build on everything before it.
        if paths[index] in latest_in_file and (_is_foreign(item) or _may_call_depends(item)):
            earlier[index].add(latest_in_file[paths[index]])
        latest_in_file[paths[index]] = index
    return [sorted(each) for each in earlier]


def with_foreign_files_together(items: Sequence[Any], order: Sequence[int]) -> list[int]:
    """Places in `order`, such that what another plugin collected from one file runs in a row."""
    first_of_file: dict[Any, int] = {}

    def turn(place: int) -> int:
        item = items[order[place]]
        return first_of_file.setdefault(item.parent, place) if _is_foreign(item) else place

    return sorted(range(len(order)), key=turn)


def _is_foreign(item: Any) -> bool:
    return not isinstance(item, (pytest.Function, DoctestItem))


def _without_xdist_group(item: Any) -> str:
    """The id that marks refer to. With `--dist loadgroup`, pytest-xdist appends `@group` to it."""
    has_group = item.get_closest_marker("xdist_group") and not item.nodeid.endswith("]")
    return str(item.nodeid.rsplit("@", 1)[0] if has_group else item.nodeid)


def _labels(item: Any) -> Iterator[tuple[str, bool]]:
    """The names of tests in an item's marks, and whether its own module is searched first."""
    for mark in item.iter_markers():
        keys = {"order": ("before", "after"), "dependency": ("depends",)}.get(mark.name, ())
        for key in keys:
            labels = mark.kwargs.get(key) or ()
            for label in [labels] if isinstance(labels, str) else labels:
                yield str(label), mark.kwargs.get("scope") not in ("session", "package")


def _by_name(items: Sequence[Any], ids: Sequence[str]) -> dict[str, list[int]]:
    """Indexes tests by every name a mark may use: any tail of its id, or of its class's."""
    named = defaultdict(list)
    for index, (item, node_id) in enumerate(zip(items, ids)):
        function = node_id.partition("[")[0]
        starts = [0, *(at + 1 for at, letter in enumerate(function) if letter in "/:")]
        ends = [len(node_id), len(function)]
        ends += [at for at in range(len(function)) if function.startswith("::", at)]
        names = {node_id[start:end] for start in starts for end in ends if start < end}
        mark = item.get_closest_marker("dependency")
        if mark is not None and mark.kwargs.get("name"):
            names.add(str(mark.kwargs["name"]))
        for name in names:
            named[name].append(index)
    return named


def _may_call_depends(item: Any) -> bool:
    plugin = sys.modules.get("pytest_dependency")
    if plugin is None:
        return False
    names = getattr(getattr(item, "module", None), "__dict__", {})
    return names.get("depends") is plugin.depends or names.get("pytest_dependency") is plugin
