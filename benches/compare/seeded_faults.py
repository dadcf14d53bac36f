"""Draw one-line faults that a project's tests detect, without asking rtp.

    python benches/compare/seeded_faults.py PROJECT --python ENV/bin/python > FAULTS.jsonl

A random sample of the tests is traced. Faults are drawn evenly from the places in functions that
the sample ran, and one is kept if tests of the sample pass without it and fail with it.
In a large project, that favours widely used code.
PROJECT is edited and put back, so give it a clone of its own.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Fault = dict[str, Any]

PLUGINS = Path(__file__).resolve().parent / "plugins"
WITNESSES = 20
OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Mod: ast.Mult,
}


def environment(project: Path, **more: str) -> dict[str, str]:
    """Imports come from `project` whatever is installed, and bytecode is cached as usual."""
    folders = [folder for folder in (project / "src", PLUGINS) if folder.is_dir()]
    path = os.pathsep.join(map(str, folders))
    return {**os.environ, "PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "", **more}


def forget_bytecode(path: Path) -> None:
    """Python trusts bytecode by size and second, which two versions of a file can share."""
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
        cached.unlink(missing_ok=True)


@contextlib.contextmanager
def injected(project: Path, fault: Fault) -> Iterator[None]:
    path = project / fault["file"]
    original = path.read_bytes()
    lines = original.splitlines(keepends=True)
    line = lines[fault["line"] - 1]
    lines[fault["line"] - 1] = line[: fault["start"]] + fault["new"].encode() + line[fault["end"] :]
    try:
        path.write_bytes(b"".join(lines))
        yield
    finally:
        path.write_bytes(original)
        forget_bytecode(path)


def edits(node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    """Another operator, number or string, or a negated condition."""
    if isinstance(node, ast.BinOp) and type(node.op) in OPERATORS:
        swapped = ast.BinOp(node.left, OPERATORS[type(node.op)](), node.right)
        yield node, f"({ast.unparse(swapped)})"
    elif isinstance(node, ast.If | ast.IfExp):
        yield node.test, f"not ({ast.unparse(node.test)})"
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield node, repr(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node, repr(node.value + "_")


def in_bodies(node: ast.AST, inside: bool = False) -> Iterator[ast.AST]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for statement in node.body[ast.get_docstring(node) is not None :]:
            yield from in_bodies(statement, True)
    elif not isinstance(node, ast.JoinedStr):
        yield from [node] if inside else []
        for child in ast.iter_child_nodes(node):
            yield from in_bodies(child, inside)


def candidates(project: Path, tests: dict[str, dict[str, list[str]]]) -> Iterator[Fault]:
    for file, by_line in sorted(tests.items()):
        if not file.endswith(".py") or {"tests", "testing", "conftest.py"} & set(Path(file).parts):
            continue
        for node in in_bodies(ast.parse((project / file).read_bytes())):
            for old, new in edits(node):
                if old.lineno == old.end_lineno and str(old.lineno) in by_line:
                    place = {"line": old.lineno, "start": old.col_offset, "end": old.end_col_offset}
                    yield {"file": file, **place, "new": new}


def pytest(
    options: argparse.Namespace, arguments: list[str], limit: float, **env: str
) -> int | None:
    command = [options.python, "-m", "pytest", "-q", "--tb=no", *arguments]
    with contextlib.suppress(subprocess.TimeoutExpired):
        return subprocess.run(
            command,
            cwd=options.project,
            env=environment(options.project, **env),
            capture_output=True,
            timeout=limit,
        ).returncode
    return None


def project_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    parser.add_argument("--python", required=True, type=os.path.abspath)
    return parser


def main() -> None:
    parser = project_parser(__doc__)
    parser.add_argument("--faults", type=int, default=21)
    parser.add_argument("--sample", default="500", help="how many tests are traced")
    parser.add_argument("--seed", default="0")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "lines.json")
        sample = {"LINES_RUN_SAMPLE": options.sample, "LINES_RUN_SEED": options.seed}
        pytest(options, ["-p", "lines_run"], 3600, LINES_RUN_OUTPUT=str(output), **sample)
        tests = json.loads(output.read_text())
    faults, found = list(candidates(options.project, tests)), 0
    chance = random.Random(options.seed)
    chance.shuffle(faults)
    for fault in faults:
        covering = sorted(tests[fault["file"]][str(fault["line"])])
        witnesses = ["-x", *sorted(chance.sample(covering, min(len(covering), WITNESSES)))]
        with injected(options.project, fault):
            forget_bytecode(options.project / fault["file"])
            code = pytest(options, witnesses, 120)
        if code not in (0, None) and pytest(options, witnesses, 120) == 0:
            print(json.dumps(fault), flush=True)
            found += 1
            if found == options.faults:
                break


if __name__ == "__main__":
    main()
