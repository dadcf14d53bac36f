"""Seed faults into a project, and check that every test which fails in a whole run is affected.

    python benches/compare/affected_safety.py CLONE --python ENV/bin/python [--faults N]

The clone is an editable install in the environment, and both are edited and put back. After one
recorded run, edits are drawn until N have failed a whole run of plain pytest, half of them outside
the bodies of functions. A file that cannot be collected counts as caught if a run would collect it.
Prints one JSON object, and each miss on stderr.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import affected_runs as runs
import fault_kinds
from fault_kinds import Edit

# Python trusts bytecode by its source's size and second, so each edit gets a second of its own.
SECONDS = itertools.count(1_600_000_000 + random.randrange(10**7))
NOT_THE_PROJECT = ("docs/", "doc/", "examples/", "bench", "performance/", "misc/", "scripts/", ".")


def proposals(project: Path, packages: list[Path], chance: random.Random) -> dict[str, list[Edit]]:
    names = subprocess.check_output(["git", "ls-files"], cwd=project, text=True).splitlines()
    edits = list(fault_kinds.in_settings(project))
    for name in names:
        path = project / name
        if name.startswith(NOT_THE_PROJECT) or not path.is_file():
            continue
        if name.endswith(".py"):
            found = [*fault_kinds.in_python(path), *fault_kinds.in_imports(path)]
            # That a test is affected by an edit to its own body needs little showing.
            is_test = path.name.startswith("test_")
            edits += [edit for edit in found if not is_test or chance.random() < 0.1]
        elif "/" in name:
            edits += fault_kinds.in_data(path, chance)
    for path in (path for package in packages for path in sorted(package.rglob("*.py"))):
        edits += fault_kinds.in_package(path)
    by_kind = defaultdict(list)
    for edit in chance.sample(edits, len(edits)):
        by_kind[edit.kind].append(edit)
    return by_kind


@contextlib.contextmanager
def applied(edit: Edit) -> Iterator[None]:
    old = edit.path.read_bytes() if edit.path.exists() else None
    mode = edit.path.stat().st_mode if edit.path.exists() else 0o644

    def put(content: bytes | None) -> None:
        # An installer may have linked the file to its cache.
        edit.path.unlink(missing_ok=True)
        if content is not None:
            edit.path.write_bytes(content)
            edit.path.chmod(mode)
            os.utime(edit.path, (second := next(SECONDS), second))

    text = old or b""
    put(None if edit.new is None else text[: edit.start] + edit.new + text[edit.end :])
    try:
        yield
    finally:
        put(old)


def tests_that_run(options: argparse.Namespace, state: Path) -> set[str]:
    """Only a run can tell that a case's id now means other parameters."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(state / "rtp", Path(folder, "rtp"))
        return set(runs.rtp_test(options, Path(folder)).seconds)


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--package", action="append", default=[], help="an installed one to edit")
    options = parser.parse_args()
    chance = random.Random(f"{options.project.name} {options.seed}")
    installed = next(Path(options.python).parents[1].glob("lib/python*/site-packages"))
    by_kind = proposals(options.project, [installed / name for name in options.package], chance)

    totals: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    attempts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        healthy = runs.pytest(options, state, "--tb=no")
        runs.rtp_test(options, state)
        while sum(kinds.values()) < options.faults:
            # A kind whose edits seldom fail a test is tried less and less.
            others = sorted(kind for kind, edits in by_kind.items() if edits and kind != "body")
            odds = [((kinds[kind] + 1) / (attempts[kind] + 1)) ** 2 for kind in others]
            is_inside = 2 * kinds["body"] < sum(kinds.values()) and by_kind["body"]
            if not is_inside and not others:
                break
            edit = by_kind["body" if is_inside else chance.choices(others, odds)[0]].pop()
            attempts[edit.kind] += 1
            os.environ["PYTHONHASHSEED"] = str(sum(attempts.values()))
            with applied(edit):
                whole = runs.pytest(options, state, "--tb=no", patience=3 * healthy.wall + 1)
                failed = sorted(whole.failed - healthy.failed)
                if not failed and whole.code == healthy.code:
                    continue
                affected, collects = runs.rtp_rank(options, state, [*{*healthy.seconds, *failed}])
                missed = [test for test in failed if test not in affected]
                if missed:
                    ran = tests_that_run(options, state)
                    missed = [test for test in missed if test not in ran]
                # The others fail only after an affected test has, so they depend on that one.
                alone = runs.pytest(options, state, *missed, patience=60).failed if missed else ()
            if not failed and not collects:
                files = {test.partition("::")[0] for test in affected}
                is_seen = files & whole.broken_files if whole.broken_files else files
                missed = [] if is_seen else [f"exit code {whole.code} {sorted(whole.broken_files)}"]
            kinds[edit.kind] += 1
            totals.update({"failing tests": len(failed), "before any test": not failed})
            totals.update({"missed tests": len(missed), "faults with a miss": bool(missed)})
            totals["missed tests that fail alone too"] += len(alone)
            totals["green in error"] += bool(missed) and len(missed) >= len(failed)
            if missed:
                what = f"{edit.kind} {edit.path}:{edit.line} [{edit.start}:{edit.end}] {edit.new!r}"
                print(f"{what}: {len(missed)} of {len(failed)}, {missed[:3]}", file=sys.stderr)
                print(f"  alone: {sorted(alone)[:3]}", file=sys.stderr)
    figures = {"faults": sum(kinds.values()), "edits": sum(attempts.values()), **totals}
    print(json.dumps({"project": options.project.name, **figures, "kinds": kinds}))


if __name__ == "__main__":
    main()
