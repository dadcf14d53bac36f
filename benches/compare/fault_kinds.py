"""Proposes edits that may break a project, inside its functions and outside them."""

from __future__ import annotations

import ast
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SETTINGS = (
    "filterwarnings = error\nxfail_strict = true",
    "addopts = --import-mode=append -W error",
    "addopts = -p no:tmpdir",
    "addopts = -p no:monkeypatch",
    "addopts = -p no:recwarn",
    "usefixtures = nothing_of_this_name",
)


@dataclass
class Edit:
    kind: str
    path: Path
    line: int
    # Bytes from `start` up to `end` give way to `new`. Where `new` is None, the file is removed.
    start: int
    end: int
    new: bytes | None


def in_python(path: Path) -> Iterator[Edit]:
    source = path.read_bytes()
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return
    offsets = [0, *(match.end() for match in re.finditer(rb"\n", source))]

    def replace(kind: str, node: ast.stmt | ast.expr, new: str) -> Edit:
        start = offsets[node.lineno - 1] + node.col_offset
        end = offsets[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        return Edit(kind, path, node.lineno, start, end, new.encode())

    def after(kind: str, node: ast.stmt, text: str) -> Edit:
        last = node.end_lineno or 0
        end = offsets[last] if last < len(offsets) else len(source)
        lines = "".join(f"\n{' ' * node.col_offset}{line}" for line in text.split("\n"))
        return Edit(kind, path, node.lineno, end, end, f"{lines}\n".encode())

    def walk(node: ast.AST, place: str) -> Iterator[Edit]:
        for child in ast.iter_child_nodes(node):
            inner = place
            if place != "body" and isinstance(node, FUNCTIONS):
                is_decorator = child in node.decorator_list
                inner = "decorator" if is_decorator else "body" if child in node.body else "header"
            elif place != "body" and isinstance(node, ast.ClassDef):
                inner = "decorator" if child in node.decorator_list else "class attribute"
            if isinstance(child, (ast.stmt, ast.expr)):
                is_text = isinstance(node, ast.Expr) and isinstance(child, ast.Constant)
                kind = "docstring" if is_text else inner
                yield from (replace(kind, child, new) for new in replacements(child, node, inner))
            if not isinstance(child, ast.JoinedStr):
                yield from walk(child, inner)

    yield from walk(tree, "constant")
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    for node in classes.values():
        bases = (classes.get(getattr(base, "id", "")) for base in node.bases)
        inherited = (each for base in bases if base for each in base.body)
        names = [each.name for each in inherited if isinstance(each, FUNCTIONS)]
        for name in [*names, "__eq__", "__bool__", "__str__", "__getattr__", "keys"]:
            yield after("new override", node.body[-1], f"def {name}(*_, **__):\n    return None")
    for name in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}:
        if name in ("len", "sorted", "isinstance", "getattr", "min", "max", "repr"):
            yield after("new global", tree.body[-1], f"def {name}(*_, **__):\n    return 0")
    for name, node in classes.items():
        for each in node.body:
            if isinstance(each, FUNCTIONS):
                patch = f"{name}.{each.name} = lambda *_, **__: None"
                yield after("patch at import", tree.body[-1], patch)


def replacements(node: ast.AST, parent: ast.AST, place: str) -> Iterator[str]:
    if isinstance(node, ast.Constant) and not isinstance(parent, ast.MatchValue):
        value = node.value
        if isinstance(value, bool):
            yield str(not value)
        elif isinstance(value, (int, float)):
            yield f"({value + 1})"
        elif isinstance(value, str):
            yield repr("XX" + value[1:])
        elif value is None:
            yield "1"
    elif isinstance(node, (ast.List, ast.Tuple, ast.Set)) and place != "body":
        if len(node.elts) > 1 and not isinstance(getattr(node, "ctx", None), ast.Store):
            yield ast.unparse(type(node)(elts=node.elts[1:]))
    elif isinstance(node, (ast.Compare, ast.BoolOp)):
        yield f"(not ({ast.unparse(node)}))"
    elif isinstance(node, ast.Return) and node.value is not None:
        yield "return None"
    elif isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Raise)):
        yield "pass"
    if node in getattr(parent, "decorator_list", ()):
        yield "(lambda function: function)"
    if isinstance(parent, ast.ClassDef) and node in parent.bases and len(parent.bases) == 1:
        yield "Exception" if "Error" in parent.name else "object"


def in_imports(path: Path) -> Iterator[Edit]:
    source = path.read_bytes()
    for found in re.finditer(rb"(?m)^(from \S+ import (\w+)|import (\w+))$", source):
        line, name = source.count(b"\n", 0, found.start()) + 1, found[2] or found[3]
        for new in (b"pass", b"import this_is_missing", b"from json import loads as " + name):
            yield Edit("import", path, line, found.start(), found.end(), new)


def in_data(path: Path, chance: random.Random) -> Iterator[Edit]:
    words = list(re.finditer(rb"[A-Za-z0-9]+", path.read_bytes()))
    for word in chance.sample(words, min(len(words), 10)):
        yield Edit("data file", path, 0, word.start(), word.end(), b"X1")
    yield Edit("data file", path, 0, 0, 0, None)


def in_settings(project: Path) -> Iterator[Edit]:
    """pytest takes this file before any other."""
    for text in SETTINGS:
        yield Edit(
            "settings", project / "pytest.ini", 0, 0, 1 << 30, f"[pytest]\n{text}\n".encode()
        )


def in_package(path: Path) -> Iterator[Edit]:
    """An upgrade replaces a package's files, as this does."""
    for edit in in_python(path):
        edit.kind = "package"
        yield edit
