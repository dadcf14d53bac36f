"""Refine Pynguin's tests of real libraries, and check the result without rtp.

    python benches/compare/refining.py WORK FOLDER:MODULE... --python ENV/bin/python [-- FLAGS]

Each FOLDER is an unpacked source distribution with its own tests, and the interpreter needs
pynguin, pytest, coverage and what the suites need. Half of a library's suite is recorded for
`rtp refine FLAGS`, and the other half is held out. WORK keeps Pynguin's tests and the recordings,
so that later runs compare other flags on the same tests. Prints one JSON object for each module.

Pynguin searches for 30 seconds with seed 1, which does not repeat exactly.
Outcomes and branches are those of pytest and coverage.py, test by test. A noise string is a use
of a string as an argument, or inside one, for a recorded parameter, where the string is not empty
and is nowhere in the recording. Run it without a network: the tests are random.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PLUGINS = Path(__file__).resolve().parent / "plugins"
TESTS = "test_generated.py"
RECORDINGS = ("calls.jsonl", "held-out.jsonl")
PYTEST = ["-m", "pytest", "-q", "-o", "addopts=", "-p", "no:cacheprovider"]

# A function's name, and a parameter's name or position.
Parameter = tuple[str, str | int]


def run(command: list[str], project: Path, check: bool = True, **variables: str) -> str:
    path = os.pathsep.join(map(str, (project / "src", project, PLUGINS)))
    env = {**os.environ, "PYTHONPATH": path, "PYTHONHASHSEED": "0", **variables}
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, encoding="utf-8")
    if check and done.returncode:
        sys.exit(f"{command[:3]} exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return done.stdout


def prepare(args: argparse.Namespace, source: Path, module: str, folder: Path) -> Path:
    """A fresh copy of the library with Pynguin's tests, and the recordings beside it."""
    project = folder / "project"
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(source, project)
    for half, name in enumerate(RECORDINGS):
        if not (folder / name).exists():
            record = [args.rtp, "record", "--repo", ".", "--output", str(folder / name), "--"]
            command = [*record, args.python, *PYTEST, "-p", "half"]
            run(command, project, check=False, SUITE_HALF=str(half))
    if not list(folder.glob("test_*.py")):
        imports = "src" if (project / "src").is_dir() else "."
        search = ["--maximum-search-time", "30", "--seed", "1", "--assertion-generation", "SIMPLE"]
        places = ["--project-path", imports, "--module-name", module, "--output-path", str(folder)]
        run([args.python, "-m", "pynguin", *search, *places], project, PYNGUIN_DANGER_AWARE="1")
    text = min(folder.glob("test_*.py")).read_text(encoding="utf-8")
    if args.only:
        lines = text.splitlines(keepends=True)
        for test in reversed(tests_of(text)):
            if test.name not in args.only.split(","):
                first = min([test.lineno, *(mark.lineno for mark in test.decorator_list)])
                del lines[first - 1 : test.end_lineno]
        text = "".join(lines)
    (project / TESTS).write_text(text, encoding="utf-8")
    return project


def tests_of(text: str) -> list[ast.FunctionDef]:
    return [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]


def recorded_strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from [inner] if key == "str" else recorded_strings(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from recorded_strings(inner)


def recorded_parameters(calls: list[Any], found: dict[Parameter, set[str]]) -> None:
    for call in calls:
        name = call.get("class") if call.get("name") == "__init__" else call.get("name")
        for argument in call.get("arguments", ()):
            for key in (argument.get("name"), argument.get("position")):
                found.setdefault((name, key), set()).update(recorded_strings(argument))
        recorded_parameters(call.get("nested", []), found)


def strings_in(node: ast.AST, values: dict[str, ast.expr]) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value:
        yield node.value
    elif isinstance(node, ast.Name) and node.id in values:
        yield from strings_in(values[node.id], values)
    elif isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
        for child in ast.iter_child_nodes(node):
            yield from strings_in(child, values)


def arguments(text: str) -> Iterator[tuple[Parameter, str]]:
    """Each use of a string as an argument, outside assertions."""
    for test in tests_of(text):
        values: dict[str, ast.expr] = {}
        for statement in (node for node in test.body if not isinstance(node, ast.Assert)):
            for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
                name = ast.unparse(call.func).rpartition(".")[2]
                given: list[tuple[str | int, ast.expr]] = [*enumerate(call.args)]
                given += [(keyword.arg or "**", keyword.value) for keyword in call.keywords]
                yield from (((name, key), s) for key, v in given for s in strings_in(v, values))
            if isinstance(statement, ast.Assign):
                values[ast.unparse(statement.targets[0])] = statement.value


def inspect(python: str, project: Path) -> tuple[str, list[dict[str, Any]]]:
    arcs = project.parent / "arcs.json"
    command = [python, "-B", *PYTEST, "-p", "arcs", "--assert=plain", TESTS]
    run(command, project, check=False, ARCS_FILE=str(arcs))
    return (project / TESTS).read_text(encoding="utf-8"), json.loads(arcs.read_text())


def measure(args: argparse.Namespace, flags: list[str], subject: str) -> dict[str, Any]:
    source, _, module = subject.rpartition(":")
    folder = args.work.resolve() / module
    project = prepare(args, Path(source), module, folder)
    before, ran_before = inspect(args.python, project)
    traces = [] if "--no-traces" in flags else ["--traces", str(folder / "calls.jsonl")]
    refine = [args.rtp, "refine", "--repo", ".", TESTS, "--python", args.python, "--write"]
    started = time.monotonic()
    said = run([*refine, "--format", "json", *traces, *flags], project, RTP_DIR=str(folder))
    seconds = time.monotonic() - started
    (folder / "refined.json").write_text(said, encoding="utf-8")
    after, ran_after = inspect(args.python, project)

    calls, held_out = (
        [json.loads(line) for line in (folder / name).read_bytes().splitlines()]
        for name in RECORDINGS
    )
    parameters: dict[Parameter, set[str]] = {}
    recorded_parameters(calls, parameters)
    recorded, elsewhere = set(recorded_strings(calls)), set(recorded_strings(held_out))
    uses = [[use for use in arguments(text) if use[0] in parameters] for text in (before, after)]
    pairs = list(zip(ran_before, ran_after, strict=True))
    numbered = re.compile(r"\b(?:var|test)_\d+\b")
    return {
        "module": module,
        "tests": len(pairs),
        "same_outcome": sum(all(a[k] == b[k] for k in ("outcome", "raised")) for a, b in pairs),
        "all_branches_kept": sum(set(a["arcs"]) <= set(b["arcs"]) for a, b in pairs),
        "branches": [
            len({arc for t in ran for arc in t["arcs"]}) for ran in (ran_before, ran_after)
        ],
        "noise": [sum(string not in recorded for _, string in some) for some in uses],
        "recorded_there": [sum(string in parameters[at] for at, string in some) for some in uses],
        "held_out": [sum(string in elsewhere for _, string in some) for some in uses],
        "unchanged": [sum(use in uses[0] for use in uses[1]), len(uses[0])],
        "numbered": [len(numbered.findall(text)) for text in (before, after)],
        "seconds": round(seconds, 1),
        "reported": json.loads(said)["figures"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("subjects", nargs="+", metavar="FOLDER:MODULE")
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--only", metavar="TEST,TEST", help="keep only these of Pynguin's tests")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    args = parser.parse_args(sys.argv[1:end])
    for subject in args.subjects:
        print(json.dumps(measure(args, sys.argv[end + 1 :], subject)), flush=True)


if __name__ == "__main__":
    main()
