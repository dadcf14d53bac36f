"""Time every scorer that runs a model, on the CPU and on a GPU, beside ONNX Runtime and PyTorch.

    pip install onnxruntime torch transformers
    python benches/compare/model_speed.py PROJECT

PROJECT is a Python checkout with a change to its code. Everyone gets the same texts and every
core. Times include tokenizing, and not loading the model. A peer gets the best of several batch
sizes, and PyTorch reads the prompt once and shares its key-value cache, as rtp does. Prints one
JSON object for each row, with the median milliseconds a test. A device that is missing is skipped.
"""

from __future__ import annotations

import argparse
import copy
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ONNX = "Xenova/all-MiniLM-L6-v2"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH_SIZES = (1, 4, 16)
# As rtp reads a text: the model's window less its two framing tokens, eight times at most.
WINDOW, WINDOWS = 254, 8
MAX_TEST_TOKENS = 512
REQUEST = "# A test validating this change:\n"
THREADS = len(os.sched_getaffinity(0))

# Does a peer's whole work at a batch size.
Peer = Callable[[int], Any]


def batches(rows: list[list[int]], size: int) -> list[tuple[list[int], Any, Any]]:
    """Rows of about one length together: their numbers, their padded ids, and their mask."""
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    found = []
    for numbers in (order[at : at + size] for at in range(0, len(rows), size)):
        lengths = numpy.array([len(rows[at]) for at in numbers])
        ids = numpy.array([rows[at] + [0] * (lengths[-1] - len(rows[at])) for at in numbers])
        found.append((numbers, ids, (numpy.arange(lengths[-1]) < lengths[:, None]).astype("int64")))
    return found


def encoder_peer(forward: Callable[[Any, Any], Any], texts: list[str]) -> Peer:
    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def embed(size: int) -> Any:
        owners, windows = [], []
        for owner, encoding in enumerate(tokenizer.encode_batch(texts)):
            first, *tokens, last = encoding.ids
            for at in range(0, min(len(tokens), WINDOW * WINDOWS), WINDOW):
                owners.append(owner)
                windows.append([first, *tokens[at : at + WINDOW], last])
        sums: list[Any] = [0] * len(texts)
        for numbers, ids, mask in batches(windows, size):
            for at, row in zip(numbers, (forward(ids, mask) * mask[..., None]).sum(1), strict=True):
                sums[owners[at]] += row
        return sums

    return embed


def onnx_peer(file: str, texts: list[str]) -> Peer:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX, f"onnx/{file}.onnx"), options)

    def forward(ids: Any, mask: Any) -> Any:
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0]

    return encoder_peer(forward, texts)


def torch_encoder_peer(device: str, texts: list[str]) -> Peer:
    model = transformers.AutoModel.from_pretrained(ENCODER).to(device)

    def forward(*arrays: Any) -> Any:
        return model(*(torch.tensor(array, device=device) for array in arrays))[0].cpu().numpy()

    return encoder_peer(forward, texts)


def torch_decoder_peer(device: str, dtype: Any, chunks: list[str], tests: list[str]) -> Peer:
    tokenizer = transformers.AutoTokenizer.from_pretrained(DECODER)
    model = transformers.AutoModelForCausalLM.from_pretrained(DECODER, dtype=dtype).to(device)

    def score(size: int) -> None:
        *prompt, last = tokenizer.encode("".join(chunks) + REQUEST)
        past = model.model(torch.tensor([prompt], device=device)).past_key_values
        rows = [[last, *tokenizer.encode(test)[:MAX_TEST_TOKENS]] for test in tests]
        for numbers, padded, _ in batches(rows, size):
            ids, shared = torch.tensor(padded, device=device), copy.deepcopy(past)
            shared.batch_repeat_interleave(len(numbers))
            logits = model(ids[:, :-1], past_key_values=shared).logits
            logits.log_softmax(2).gather(2, ids[:, 1:, None]).cpu()

    return score


def peer_seconds(peer: Peer, size: int) -> float:
    started = time.perf_counter()
    peer(size)
    seconds = time.perf_counter() - started
    # Its threads spin for a moment, which would slow whoever is next.
    time.sleep(0.3)
    return seconds


def lowest_cosine(vectors: Any, others: Any) -> float:
    a, b = numpy.array(vectors), numpy.array(others)
    cosines = (a * b).sum(1) / numpy.linalg.norm(a, axis=1) / numpy.linalg.norm(b, axis=1)
    return round(float(cosines.min()), 4)


def measure(args: argparse.Namespace, device: str) -> None:
    def ours(scorer: str, model: str, tests: int) -> Any:
        command = [*args.program, args.project, scorer, model, device, str(tests)]
        return json.loads(subprocess.check_output(command))

    def our_seconds(scorer: str, model: str, tests: int) -> float:
        return float(ours(scorer, model, tests)["seconds"])

    try:
        many = ours("embed", "minilm", args.tests)
    except subprocess.CalledProcessError:
        print(f"{device} is skipped", file=sys.stderr)
        return
    few, texts = ours("llm", "smollm", args.reranked), many["tests"] + many["chunks"]
    rows = [("embed", "minilm"), ("embed-whole", "minilm")]
    rows += [("embed", model) for model in ["minilm:int8"] * (device == "cpu") + args.model]
    rows += [("gar", "smollm"), ("llm", "smollm"), ("llm-pmi", "smollm")]
    timers: dict[str, Callable[[], float]] = {}
    for scorer, model in rows:
        tests = args.reranked if scorer.startswith("llm") else args.tests
        timers[f"{scorer}, {model}"] = partial(our_seconds, scorer, model, tests)

    peers: dict[str, Peer] = {}
    if device == "cpu":
        peers["embed, ONNX Runtime f32"] = plain = onnx_peer("model", texts)
        peers["embed, ONNX Runtime int8"] = rounded = onnx_peer("model_quantized", texts)
        vectors = ours("embed", "minilm:int8", args.tests)["vectors"]
        cosines = {"rtp": lowest_cosine(vectors, many["vectors"])}
        cosines["ONNX Runtime"] = lowest_cosine(rounded(1), plain(1))
        print(json.dumps({"lowest cosine of int8 to f32": cosines}), flush=True)
    elif torch.cuda.is_available():
        peers["embed, PyTorch f32"] = torch_encoder_peer("cuda", texts)
    if device == "cpu" or torch.cuda.is_available():
        for name, dtype in (("f32", torch.float32), ("bf16", torch.bfloat16)):
            where = "cpu" if device == "cpu" else "cuda"
            peer = torch_decoder_peer(where, dtype, few["chunks"], few["tests"])
            peers[f"llm, PyTorch {name}"] = peer
    for name, peer in peers.items():
        peer(BATCH_SIZES[0])
        best = min(BATCH_SIZES, key=partial(peer_seconds, peer))
        timers[f"{name}, batches of {best}"] = partial(peer_seconds, peer, best)

    rounds = [{name: timer() for name, timer in timers.items()} for _ in range(args.rounds)]
    for name in timers:
        tests = len((few if name.startswith("llm") else many)["tests"])
        taken = [round(seconds[name] * 1000 / tests, 3) for seconds in rounds]
        row = {"device": device, "row": name, "tests": tests, "ms": statistics.median(taken)}
        print(json.dumps({**row, "rounds": taken}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--model", action="append", default=[], help="another encoder to time")
    parser.add_argument("--tests", type=int, default=400, help="the most for an encoder")
    parser.add_argument("--reranked", type=int, default=20, help="and for a language model")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--program", nargs=1, help="the example model_speed, if it is built")
    args = parser.parse_args()
    if not args.program:
        manifest = Path(__file__).parents[2] / "Cargo.toml"
        args.program = ["cargo", "run", "--quiet", "--release", "--manifest-path", manifest]
        args.program += ["--features", "embed,llm,wgpu", "--example", "model_speed"]
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    for device in ("cpu", "gpu"):
        measure(args, device)


if __name__ == "__main__":
    main()
