"""Gives pytest's nodes the ids that rtp knows them by."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from typing import Any


def project_id(node: Any, root: str) -> str:
    """The id of an item or a collector, with its path relative to the project's root.

    pytest's own ids are relative to its rootdir, which is another folder under `-c ci/pytest.ini`
    or with the settings in `tests/pytest.ini`. The session's id is empty.
    """
    node_id: str = node.nodeid
    config = node.config
    rootdir = getattr(config, "rootpath", None) or config.rootdir
    if node.parent is None or _is_same_folder(rootdir, root):
        return node_id
    # The path in the id is of no use: outside the rootdir it is relative to some argument.
    path = _project_path(getattr(node, "path", None) or node.fspath, root)
    if path is None:
        return node_id
    _, separator, names = node_id.partition("::")
    return path + separator + names


def portable_id(node_id: str, root: str) -> str:
    """The id as it reads in every copy of the project: paths in a case's name are masked."""
    name, bracket, case = node_id.partition("[")
    for folder, mask in _masks(root):
        case = case.replace(folder, mask)
    # Old versions of pytest put a node for the instance between a class and its methods.
    return name.replace("::()", "") + bracket + case


@lru_cache(maxsize=None)
def _is_same_folder(rootdir: Any, root: str) -> bool:
    return os.path.realpath(str(rootdir)) == os.path.realpath(root)


@lru_cache(maxsize=None)
def _project_path(path: Any, root: str) -> str | None:
    try:
        relative = os.path.relpath(str(path), root)
        if relative.startswith(os.pardir):  # The root may have been reached through a link.
            relative = os.path.relpath(os.path.realpath(str(path)), os.path.realpath(root))
    except ValueError:  # It is on another drive.
        return None
    return relative.replace(os.sep, "/")


@lru_cache(maxsize=None)
def _masks(root: str) -> list[tuple[str, str]]:
    """Each folder and its mask, the longest first because one may be inside another."""
    masks = {os.path.realpath(root): "<root>", root: "<root>", sys.prefix: "<env>"}
    # A project at / would mask every slash.
    folders = [folder for folder in masks if os.path.dirname(folder) != folder]
    folders.sort(key=len, reverse=True)
    return [(folder + os.sep, masks[folder] + os.sep) for folder in folders]
