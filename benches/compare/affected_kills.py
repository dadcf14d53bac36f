"""Kill `rtp test --affected` at random moments in four worktrees at once, and check each kept pass.

    python benches/compare/affected_kills.py EMPTY_FOLDER --python ENV/bin/python [--kills N]

Each test logs the value that it has passed with. After every kill, each test that is not affected
must have logged today's value, in any worktree. Prints one JSON object.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import affected_runs as runs

TESTS, WORKTREES = 30, 4
TEST = """
def test_{number}():
    time.sleep(0.01)
    assert values.V{number} % 5
    with open({log!r}, "a") as log:
        log.write(f"{number} {{values.V{number}}}\\n")
"""


def descendants(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    return [each for child in map(int, found) for each in (child, *descendants(child))]


def work(options: argparse.Namespace, tree: Path) -> Counter[str]:
    chance, totals, log = random.Random(tree.name), Counter[str](), tree.parent / "passed.txt"
    values, flags = [1] * TESTS, ["--affected", "--python", options.python]
    longest = 1.0
    while totals["kills"] < options.kills / WORKTREES:
        for number in chance.sample(range(TESTS), TESTS // 3):
            values[number] = chance.randrange(60)
        (tree / "values.py").write_text("".join(f"V{n} = {it}\n" for n, it in enumerate(values)))
        started, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(
            [options.rtp, "test", *flags], cwd=tree, stdout=quiet, stderr=quiet
        )
        try:
            process.wait(chance.uniform(0, 1.1 * longest))
            longest = time.perf_counter() - started
            totals["whole runs"] += 1
        except subprocess.TimeoutExpired:
            victim = chance.choice([process.pid, (descendants(process.pid) or [process.pid])[-1]])
            how = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            try:
                os.kill(victim, how)
            except ProcessLookupError:
                continue
            finally:
                process.wait()
            longest *= 1.05
            totals.update(
                ["kills", f"{how.name} to {'rtp' if victim == process.pid else 'a child'}"]
            )
        listed = subprocess.run(
            [options.rtp, "rank", "--format=ids", *flags], cwd=tree, capture_output=True, check=True
        )
        affected, passed = listed.stdout.decode().split(), set(log.read_text().splitlines())
        for number in range(TESTS):
            if f"test_it.py::test_{number}" not in affected:
                totals["carried"] += 1
                totals["passes that did not happen"] += f"{number} {values[number]}" not in passed
    return totals


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    trees = [options.project / f"tree{number}" for number in range(WORKTREES)]
    trees[0].mkdir(parents=True)
    log = options.project / "passed.txt"
    log.touch()
    tests = "".join(TEST.format(number=number, log=str(log)) for number in range(TESTS))
    (trees[0] / "test_it.py").write_text("import time, values\n" + tests)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    commands = [["init"], ["add", "."], ["commit", "-m", "Tests"]]
    for command in commands + [["worktree", "add", str(tree)] for tree in trees[1:]]:
        subprocess.run(["git", *identity, *command], cwd=trees[0], capture_output=True, check=True)
    totals = Counter[str]()
    with ThreadPoolExecutor(WORKTREES) as pool:
        for counts in pool.map(lambda tree: work(options, tree), trees):
            totals.update(counts)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
