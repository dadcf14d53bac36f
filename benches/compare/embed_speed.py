"""Time embedding a suite with MiniLM against ONNX Runtime, and a warm `rtp rank` against pytest.

    pip install onnxruntime 'tokenizers<1' huggingface_hub
    python benches/compare/embed_speed.py PROJECT --python ENV/bin/python

PROJECT is a checkout with a change in it, and `--rtp` a build with the feature `embed`. rtp's time
is its whole process with an empty cache. ONNX Runtime's is loading the model, tokenizing and
running, without Python's start and imports, at the best of several batch sizes. Both use every
core. Prints one JSON object with medians.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from rank_speed import measure
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH_SIZES = (1, 4, 16)
# As rtp reads a text: the model's window less its two framing tokens, eight times at most.
WINDOW, WINDOWS = 254, 8


def sources(rtp: str, project: Path) -> list[str]:
    """The distinct texts of the tests that rtp finds."""
    listed = subprocess.check_output([rtp, "rank", "--format", "json"], cwd=project)
    texts = set()
    for test in json.loads(listed)["tests"]:
        text = (project / test["path"]).read_text()
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                first = min(part.lineno for part in [node, *node.decorator_list])
                if first == test["line"]:
                    texts.add("\n".join(text.split("\n")[first - 1 : node.end_lineno]))
    return sorted(texts)


def onnx_ms(model: str, vocabulary: str, texts: list[str], batch_size: int) -> float:
    started = time.perf_counter()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    windows = []
    for encoding in tokenizer.encode_batch(texts):
        first, *tokens, last = encoding.ids
        starts = range(0, min(len(tokens), WINDOW * WINDOWS), WINDOW)
        windows += [[first, *tokens[at : at + WINDOW], last] for at in starts]
    windows.sort(key=len)
    for at in range(0, len(windows), batch_size):
        batch = windows[at : at + batch_size]
        ids = numpy.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
        mask = (ids != 0).astype(numpy.int64)
        session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--python", required=True, type=os.path.abspath)
    parser.add_argument("--rtp", default="target/release/rtp", type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    files = hf_hub_download(MODEL, "onnx/model.onnx"), hf_hub_download(MODEL, "tokenizer.json")
    texts = sources(args.rtp, args.project)
    rank = [args.rtp, "rank", "--scorer", "embed", "--device", "cpu"]
    collect = [args.python, "-m", "pytest", "--collect-only", "-q"]
    samples: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        state = Path(scratch)
        # The first round only downloads, and fills the bytecode and page caches.
        for _ in range(args.rounds + 1):
            shutil.rmtree(state / "cache", ignore_errors=True)
            for name, command in (("rtp", rank), ("rtp, warm", rank), ("pytest", collect)):
                samples.setdefault(name, []).append(measure(command, args.project, state)[0])
            for size in BATCH_SIZES:
                samples.setdefault(f"onnx {size}", []).append(onnx_ms(*files, texts, size))

    ms = {name: round(statistics.median(taken[1:])) for name, taken in samples.items()}
    ratios = {
        "rtp / best onnx": round(ms["rtp"] / min(ms[f"onnx {size}"] for size in BATCH_SIZES), 2),
        "warm / pytest": round(ms["rtp, warm"] / ms["pytest"], 2),
    }
    print(json.dumps({"load": round(os.getloadavg()[0], 1), "tests": len(texts), **ms, **ratios}))


if __name__ == "__main__":
    main()
