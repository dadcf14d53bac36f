"""Score the sample pairs with PyPI's codebleu, for the test that compares rtp's CodeBLEU with it.

    pip install codebleu==0.7.0 tree-sitter-python==0.21.0 tree-sitter-java==0.21.0
    PYTHONHASHSEED=5 python benches/compare/codebleu_scores.py rtp-refine/tests/codebleu.json

The file is rewritten with each pair's score, followed by its four parts. For Java the package puts
a variable's sources in the order of a set; with this seed it gives these pairs what the order of
the text gives.
"""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path


def main() -> None:
    score = importlib.import_module("codebleu").calc_codebleu
    path = Path(sys.argv[1])
    pairs = json.loads(path.read_text(encoding="utf-8"))
    for pair in pairs:
        language = "java" if pair["file"].endswith(".java") else "python"
        pair["scores"] = list(score([pair["reference"]], [pair["candidate"]], language).values())
    lines = ",\n".join(json.dumps(pair) for pair in pairs)
    path.write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
