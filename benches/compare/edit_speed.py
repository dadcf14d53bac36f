"""Time a long-lived `Workspace` from an edit to its ranking, and watch its memory.

    python benches/compare/edit_speed.py PROJECT --python ENV/bin/python --peer run|collect

Each round starts one process that indexes PROJECT afresh and makes `--edits` edits, and then one
pytest: `run` for the median test's duration, `collect` for the memory of `--collect-only`.
An edit adds a word to a random function, after which all tests are ranked.
`RTP_DIR` may name a state folder with a recorded run. Prints one JSON object.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from session import session_binary


def finish(command: list[str], project: Path, **variables: str) -> tuple[bytes, float]:
    """What a command prints, and its peak memory in megabytes."""
    folders = [project / "src", project, Path(__file__).resolve().parent / "plugins"]
    variables |= {"PYTHONPATH": os.pathsep.join(map(str, folders)), "PYTHONDONTWRITEBYTECODE": ""}
    env = {**os.environ, **variables}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, cwd=project, env=env, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        output.seek(0)
        printed = output.read()
    if status:
        raise SystemExit(f"{command} failed:\n{printed.decode()[-2000:]}")
    return printed, usage.ru_maxrss / 1024


def median_test(pytest: list[str], project: Path) -> float:
    """Milliseconds of set-up, call and teardown, as pytest reports them."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "durations.json")
        finish([*pytest, "-p", "durations"], project, DURATIONS_FILE=str(report))
        return statistics.median(map(float, json.loads(report.read_text())))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=lambda path: Path(path).resolve())
    parser.add_argument("--python", type=os.path.abspath)
    parser.add_argument("--peer", choices=["run", "collect"])
    parser.add_argument("--session", type=os.path.abspath, help="the built benchmark `session`")
    parser.add_argument("--edits", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if args.peer and not args.python:
        parser.error("--peer needs --python")
    ours = [args.session or session_binary(), "edits", str(args.project), str(args.edits)]
    pytest = [args.python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]

    samples: dict[str, list[float]] = {}
    for _ in range(args.rounds):
        printed, peak = finish(ours, args.project)
        found = json.loads(printed)
        taken = {"fresh index, ms": [found["fresh"]], "peak, MB": [peak]}
        taken |= {f"{kind}, ms": times for kind, times in found["edits"].items()}
        if args.peer == "run":
            taken["median test, ms"] = [median_test(pytest, args.project)]
        elif args.peer == "collect":
            taken["pytest's peak, MB"] = [finish([*pytest, "--collect-only"], args.project)[1]]
        for name, values in taken.items():
            samples.setdefault(name, []).extend(values)

    figures = {
        name: {
            "median": round(statistics.median(values), 2),
            "least": round(min(values), 2),
            "95%": round(sorted(values)[len(values) * 95 // 100], 2),
        }
        for name, values in samples.items()
    }
    memory = [round(megabytes, 1) for megabytes in found["memory"]]
    context = {"load": round(os.getloadavg()[0], 1), "tests": found["tests"]}
    print(json.dumps({**context, **figures, "MB after each tenth of the edits": memory}))


if __name__ == "__main__":
    main()
