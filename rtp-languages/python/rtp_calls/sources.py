"""Decides which modules are recorded, and names their functions."""

from __future__ import annotations

import sys
from os import sep
from os.path import join, realpath
from types import CodeType

from . import __builtins__  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# Set on functions, and not on the bodies of classes and modules.
_CO_OPTIMIZED = 1


class Sources:
    """The project's own modules, or else the packages that `include` names."""

    def __init__(self, root: str, include: list[str]) -> None:
        self._root = join(realpath(root), "")
        self._include = tuple(name + "." for name in include)
        prefixes = {join(realpath(prefix), "") for prefix in (sys.prefix, sys.base_prefix)}
        self._environments = tuple(p for p in prefixes if not self._root.startswith(p))

    def functions(
        self, module: CodeType, scope: dict[str, Any]
    ) -> Iterator[tuple[CodeType, dict[str, object]]]:
        """Each function of a module that is starting to run, with the fields that name it."""
        name = dict.get(scope, "__name__")
        # Code from `exec` or a template engine borrows the names of modules and files.
        if type(name) is not str or not module.co_filename.endswith(".py"):
            return
        path = realpath(module.co_filename)
        file = self._relative(path)
        stem = path.rpartition(sep)[2][: -len(".py")]
        if name in ("__main__", "__mp_main__"):
            package = dict.get(scope, "__package__")
            name = package + "." + stem if type(package) is str and package else stem
        is_test = stem.startswith("test_") or stem.endswith("_test") or stem == "conftest"
        wanted = (name + ".").startswith(self._include) if self._include else file is not None
        if wanted and not is_test:
            yield from _walk(module, {"language": "python", "module": name, "file": file}, "", "")

    def _relative(self, path: str) -> str | None:
        if not path.startswith(self._root) or path.startswith(self._environments):
            return None
        parts = path[len(self._root) :].split(sep)
        foreign = any(part[0] == "." or part.endswith("-packages") for part in parts)
        return None if foreign else "/".join(parts)


def _walk(
    outer: CodeType, module: dict[str, object], scope: str, relation: str
) -> Iterator[tuple[CodeType, dict[str, object]]]:
    for code in outer.co_consts:
        if type(code) is not CodeType:
            continue
        name = code.co_name
        inner = scope + "." + name if scope else name
        if name.startswith("<"):
            # Lambdas, comprehensions and the scopes of type parameters count as their surroundings.
            yield from _walk(code, module, scope, relation)
        elif code.co_flags & _CO_OPTIMIZED:
            yield code, {**module, **({relation: scope} if scope else {}), "name": name}
            yield from _walk(code, module, inner, "within")
        else:
            yield from _walk(code, module, inner, "class")
