"""Time the scorer `bm25` against bm25s with its default back end, in turns.

    pip install bm25s && python benches/compare/bm25_speed.py PROJECT

Both get the same tests and queries, with the same terms. bm25s is handed each query as term ids
without repeats, where rtp's time includes splitting the text. Prints one JSON object with
milliseconds: each query's median over the rounds, and then the mean over the queries.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable

from session import session_binary

IDENTIFIER = re.compile(r"\w+")
WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[^\W_A-Z]+")


def terms(text: str) -> list[str]:
    names = (name for name in IDENTIFIER.findall(text) if not name[0].isdigit())
    return [word.lower() for name in names for word in WORD.findall(name)]


def timed(answer: Callable[[list[int]], int], query: list[int], tests: int) -> float:
    started = time.perf_counter()
    answered = answer(query)
    elapsed = time.perf_counter() - started
    assert answered == tests
    return elapsed * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project")
    parser.add_argument("--session", type=os.path.abspath, help="the built benchmark `session`")
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    bm25s = importlib.import_module("bm25s")

    command = [args.session or session_binary(), "queries", args.project, str(args.queries)]
    samples: dict[str, list[list[float]]] = {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ours:
        assert ours.stdin and ours.stdout
        given = json.loads(ours.stdout.readline())
        tests = len(given["documents"])
        peer = bm25s.BM25()
        peer.index([terms(document) for document in given["documents"]], show_progress=False)
        queries = [peer.get_tokens_ids(sorted(set(terms(query)))) for query in given["queries"]]
        answers: dict[str, Callable[[list[int]], int]] = {
            "scored": lambda query: len(peer.get_scores_from_ids(query)),
            "sorted": lambda query: peer.retrieve([query], k=tests, show_progress=False)[0].size,
        }
        for _ in range(args.rounds):
            ours.stdin.write(b"\n")
            ours.stdin.flush()
            for name, times in json.loads(ours.stdout.readline()).items():
                theirs = [timed(answers[name], query, tests) for query in queries]
                samples.setdefault(f"rtp, {name}", []).append(times)
                samples.setdefault(f"bm25s, {name}", []).append(theirs)

    figures = {
        name: round(statistics.mean(map(statistics.median, zip(*rounds, strict=True))), 4)
        for name, rounds in samples.items()
    }
    for name in answers:
        ratio = figures[f"bm25s, {name}"] / figures[f"rtp, {name}"]
        figures[f"times faster, {name}"] = round(ratio, 1)
    context = {"load": round(os.getloadavg()[0], 1), "bm25s": bm25s.__version__, "tests": tests}
    print(json.dumps({**context, "back end": peer.backend, **figures}))


if __name__ == "__main__":
    main()
