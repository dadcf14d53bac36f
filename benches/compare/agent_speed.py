"""Compare what an agent waits for and reads after a faulty edit: `rtp mcp` against `pytest -x -q`.

    python benches/compare/agent_speed.py PROJECT FAULTS.jsonl --python ENV/bin/python

FAULTS.jsonl comes from seeded_faults.py. One server, with no recorded runs at first, serves all
faults. Before each, it runs the sound code's tests for a second, as after an agent's last edit, and
then gets --settle seconds. The time is from the write of the faulty file to the answer of
`run_tests` without arguments, or to the end of pytest, which is stopped after --longest seconds.
The bytes are those of the text that a model would read. PROJECT is edited and put back, so give it
a clone of its own.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from seeded_faults import Fault, environment, forget_bytecode, injected, project_parser


class Server:
    def __init__(self, options: argparse.Namespace, state: str) -> None:
        self.process = subprocess.Popen(
            [options.rtp, "mcp", "--python", options.python],
            cwd=options.project,
            env=environment(options.project, RTP_DIR=state),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._requests = 0
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send({"method": "notifications/initialized"})

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: Any) -> Any:
        assert self.process.stdout
        self._requests += 1
        self._send({"id": self._requests, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def run_tests(self, **arguments: Any) -> str:
        result = self.ask("tools/call", name="run_tests", arguments=arguments)
        return str(result["content"][0]["text"])


def plain_pytest(options: argparse.Namespace) -> dict[str, Any]:
    command = [options.python, "-m", "pytest", "-x", "-q"]
    env, started = environment(options.project), time.perf_counter()
    try:
        done = subprocess.run(
            command, cwd=options.project, env=env, capture_output=True, timeout=options.longest
        )
    except subprocess.TimeoutExpired as stop:
        return {"pytest": options.longest, "pytest bytes": len(stop.stdout or b""), "stopped": True}
    seconds = time.perf_counter() - started
    return {"pytest": seconds, "pytest bytes": len(done.stdout + done.stderr), "stopped": False}


def measure(options: argparse.Namespace, server: Server, fault: Fault) -> dict[str, Any]:
    if json.loads(sound := server.run_tests(budget_seconds=1))["failed"]:
        raise SystemExit(f"without a fault: {sound}")
    time.sleep(options.settle)
    saved = time.perf_counter()
    with injected(options.project, fault):
        answer = server.run_tests()
        ours = {"rtp": time.perf_counter() - saved, "rtp bytes": len(answer.encode())}
        # The server imports the project ahead of its next run, which must not slow pytest.
        time.sleep(options.settle)
        forget_bytecode(options.project / fault["file"])
        return {**ours, "missed": not json.loads(answer)["failed"], **plain_pytest(options)}


def main() -> None:
    parser = project_parser(__doc__)
    parser.add_argument("faults", type=Path)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--longest", type=float, default=60)
    parser.add_argument("--settle", type=float, default=2)
    options = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as state:
        server = Server(options, state)
        with server.process:
            for fault in map(json.loads, options.faults.read_text().splitlines()):
                results.append(measure(options, server, fault))
                print(
                    json.dumps({"at": "{file}:{line}".format(**fault), **results[-1]}), flush=True
                )
    sums = {name: round(sum(each[name] for each in results), 2) for name in results[0]}
    medians = {name: round(statistics.median(each[name] for each in results), 2) for name in sums}
    print(json.dumps({"faults": len(results), "sums": sums, "medians": medians}))


if __name__ == "__main__":
    main()
