"""Compare the slowest of N shards with their mean.

    python benches/compare/shard_balance.py PROJECT --python ENV/bin/python [-- PYTEST_ARGS]

One whole run is recorded, and the file is written from it. Then each shard runs, and its tests'
times are added up. PROJECT gets the file for as long as this takes. Prints one JSON object.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("pytest", nargs="*")
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--shards", type=int, default=8)
    args = parser.parse_intermixed_args()
    durations = args.project / ".rtp-durations.json"
    if durations.exists():
        raise SystemExit(f"{durations} would be overwritten")

    with tempfile.TemporaryDirectory() as state:

        def rtp(*words: str) -> str:
            env = {**os.environ, "RTP_DIR": state}
            command = [args.rtp, *words]
            return subprocess.run(
                command, cwd=args.project, env=env, capture_output=True, text=True
            ).stdout

        def times(*words: str) -> list[tuple[str, float]]:
            lines = rtp(
                "test", "--format=json", "--python", args.python, *words, "--", *args.pytest
            )
            events = map(json.loads, lines.splitlines())
            return [(each["id"], each["seconds"]) for each in events if each["event"] == "test"]

        whole = dict(times())
        try:
            rtp("runs", "durations")
            shards = [times(f"--shard={k}/{args.shards}") for k in range(1, args.shards + 1)]
        finally:
            durations.unlink(missing_ok=True)

    def slowest(seconds: list[list[float]]) -> float:
        """Against the mean, or the longest test if that is more."""
        mean = sum(map(sum, seconds)) / len(seconds)
        return round(max(map(sum, seconds)) / max(mean, *map(max, filter(None, seconds))), 3)

    figures = {
        "tests": len(whole),
        "each ran once": sorted(test for shard in shards for test, _ in shard) == sorted(whole),
        "as recorded": slowest([[whole[test] for test, _ in shard] for shard in shards]),
        "as run": slowest([[seconds for _, seconds in shard] for shard in shards]),
        "load": round(os.getloadavg()[0], 1),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
