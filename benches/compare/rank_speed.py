"""Time the whole `rtp rank` process against `pytest --collect-only -q`, in turns.

    python benches/compare/rank_speed.py PROJECT --python ENV/bin/python [--state DIR]

PROJECT is a checkout with some change in it. `--state` is a state folder with a recorded run; it
is copied. Without `--python` only rtp is timed. Prints one JSON object with medians.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def measure(command: list[str], project: Path, state: Path) -> tuple[float, float]:
    """Milliseconds of wall time and megabytes of peak memory."""
    env = {**os.environ, "RTP_DIR": str(state), "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=project, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read().decode()[-2000:]}")
    return elapsed * 1000, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--python", type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--state", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()

    samples: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        states = {"unrecorded": Path(scratch, "unrecorded")}
        if args.state:
            states["recorded"] = shutil.copytree(args.state, Path(scratch, "recorded"))
        # The first round only fills the bytecode and page caches.
        for _ in range(args.rounds + 1):
            if args.python:
                collect = [args.python, "-m", "pytest", "--collect-only", "-q"]
                took = measure(collect, args.project, Path(scratch))
                samples.setdefault("pytest", []).append(took)
            for name, state in states.items():
                shutil.rmtree(state / "cache", ignore_errors=True)
                for cache in ("no cache", "cached"):
                    took = measure([args.rtp, "rank"], args.project, state)
                    samples.setdefault(f"{name}, {cache}", []).append(took)

    figures = {
        name: {
            "ms": round(statistics.median(ms for ms, _ in taken[1:]), 1),
            "mb": round(statistics.median(mb for _, mb in taken[1:]), 1),
        }
        for name, taken in samples.items()
    }
    if args.python:
        for row in figures.values():
            row["times faster"] = round(figures["pytest"]["ms"] / row["ms"], 1)
    print(json.dumps({"load": round(os.getloadavg()[0], 1), **figures}))


if __name__ == "__main__":
    main()
