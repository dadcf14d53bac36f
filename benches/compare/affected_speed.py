"""Time what `rtp test --affected` adds to a whole run, and its answer on an unchanged tree.

    python benches/compare/affected_speed.py CLONE --python ENV/bin/python [--rounds N]

Each round has a plain run, a run that records every test, the same again with nothing to do, and
`pytest --collect-only -q`. A round that is not counted comes first, unless there is only one.
Prints the medians as one JSON object.
"""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import affected_runs as runs


def main() -> None:
    parser = runs.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    pytest = [options.python, "-m", "pytest", *options.pytest]
    rtp = [options.rtp, "test", "--affected", "--python", options.python, "--", *options.pytest]
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        env, passes = runs.environment(Path(folder)), Path(folder, "rtp/passes")

        def seconds(command: list[str]) -> float:
            started = time.perf_counter()
            subprocess.run(command, cwd=options.project, env=env, capture_output=True)
            return time.perf_counter() - started

        for _ in range(options.rounds + (options.rounds > 1)):
            shutil.rmtree(passes, ignore_errors=True)
            figures = {"plain": seconds(pytest), "recording": seconds(rtp)}
            figures["megabytes"] = sum(path.stat().st_size for path in passes.iterdir()) / 1e6
            figures["unchanged"] = statistics.median(seconds(rtp) for _ in range(3))
            figures["collecting"] = seconds([*pytest, "--collect-only", "-q"])
            rounds.append(figures)
    counted = rounds[-options.rounds :]
    medians = {name: statistics.median(it[name] for it in counted) for name in rounds[0]}
    medians["recording to plain"] = medians["recording"] / medians["plain"]
    medians["collecting to unchanged"] = medians["collecting"] / medians["unchanged"]
    rounded = {name: round(value, 3) for name, value in medians.items()}
    print(json.dumps({"project": options.project.name, **rounded}))


if __name__ == "__main__":
    main()
