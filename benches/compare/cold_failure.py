"""Compare the time to the first failure on a large suite: `rtp test -x` and `pytest --rtp -x`.

    python benches/compare/cold_failure.py PROJECT FAULTS.jsonl --python ENV/bin/python

FAULTS.jsonl comes from seeded_faults.py. Each contender is timed from the start of its process to
the failure's report, and stopped after --longest seconds. Both start with bytecode and rtp's index
of the sound code, and with no recorded run. PROJECT is edited and put back, so give it a clone of
its own. Prints one JSON object a fault, then the sums and medians.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from screen import PYTEST_FAILURE, RTP_FAILURE, Screen
from seeded_faults import Fault, environment, forget_bytecode, injected, project_parser

PLUGIN = Path(__file__).resolve().parents[2] / "python"


def contenders(options: argparse.Namespace) -> dict[str, tuple[list[str], str]]:
    """Each one's command, and the line with which it reports a failure."""
    plugin = ["-o", f"pythonpath={PLUGIN}", "-p", "pytest_rtp.plugin", "--rtp"]
    return {
        "rtp test": ([options.rtp, "test", "-x", "--python", options.python], RTP_FAILURE),
        "pytest --rtp": ([options.python, "-m", "pytest", *plugin, "-x"], PYTEST_FAILURE),
    }


def seconds_to_failure(options: argparse.Namespace, fault: Fault, name: str, index: Path) -> float:
    command, failure = contenders(options)[name]
    with tempfile.TemporaryDirectory() as state, injected(options.project, fault):
        shutil.copytree(index, state, dirs_exist_ok=True)
        forget_bytecode(options.project / fault["file"])
        started = time.perf_counter()
        screen = Screen(command, options.project, RTP_DIR=state, RTP_BINARY=options.rtp)
        with contextlib.closing(screen):
            shown = screen.wait_for(failure, started + options.longest)
        time.sleep(0.5)  # The interrupted run tears its fixtures down.
    return round(shown[0] - started if shown else float(options.longest), 3)


def main() -> None:
    parser = project_parser(__doc__)
    parser.add_argument("faults", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--longest", type=float, default=120)
    parser.add_argument("--contender", action="append", help="default: both")
    options = parser.parse_args()
    names = options.contender or list(contenders(options))

    results = []
    with tempfile.TemporaryDirectory() as index:
        env = environment(options.project, RTP_DIR=index)
        for command in ([options.rtp, "rank"], [options.python, "-m", "pytest", "--collect-only"]):
            subprocess.run(command, cwd=options.project, env=env, capture_output=True, check=True)
        for fault in map(json.loads, options.faults.read_text().splitlines()):
            results.append({n: seconds_to_failure(options, fault, n, Path(index)) for n in names})
            print(json.dumps({"at": "{file}:{line}".format(**fault), **results[-1]}), flush=True)
    times = {name: [each[name] for each in results] for name in names}
    figures = {
        "sums": {name: round(sum(each), 2) for name, each in times.items()},
        "medians": {name: round(statistics.median(each), 3) for name, each in times.items()},
        "stopped": {name: each.count(options.longest) for name, each in times.items()},
    }
    print(json.dumps({"faults": len(results), **figures, "load": os.getloadavg()[0]}))


if __name__ == "__main__":
    main()
