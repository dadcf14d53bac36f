"""Make the values that the model crates are tested against, with Hugging Face transformers.

    pip install torch transformers 'tokenizers<1'
    python scripts/reference_values.py [--roberta-bin DIR] [--stablecode]

It writes tiny random checkpoints and one JSON file a model into `tests/data/` of rtp-embed and
rtp-llm. `--roberta-bin` also saves roberta-base in the files that UniXcoder comes in.
`--stablecode` needs 12 GB of memory, and the model's terms.
"""

from __future__ import annotations

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers
from huggingface_hub import hf_hub_download

ROOT = Path(__file__).resolve().parent.parent
ENCODERS = ROOT / "rtp-embed/tests/data"
DECODERS = ROOT / "rtp-llm/tests/data"
PROMPT = (
    "# file: shop/cart.py\nclass Cart:\n    def total(self):\n        # changed:\n"
    "        # return sum(self.prices)\n        return sum(self.prices) - self.discount\n"
    "# A test validating this change:\n"
)
TESTS = [
    "def test_total():\n    cart = Cart(prices=[3, 4], discount=2)\n    assert cart.total() == 5\n",
    'def test_title():\n    assert slug("Größe 十") == "grosse"  # <s> [SEP] <|im_end|>\n',
    "def test_total():\n    cart = Cart(prices=[1, 2], discount=3)\n    assert cart.total() == 0\n",
    "x",
]
LONG = "".join(f"    assert cart.total({number}) == {number * 7}\n" for number in range(45))
TINY: dict[str, Any] = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def save(path: Path, reference: dict[str, Any]) -> None:
    made_with = f"transformers {transformers.__version__}, torch {torch.__version__}"
    path.write_text(json.dumps({"made_with": made_with, **reference}) + "\n")


def ids(tokenizer: Any, text: str, framed: bool = False) -> list[int]:
    return list(tokenizer(text, add_special_tokens=framed, split_special_tokens=True).input_ids)


def embeddings(name: str, source: str, tokenizer: Any, window: int, mode: bool = False) -> None:
    model = transformers.AutoModel.from_pretrained(source, dtype=torch.float32).eval()
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    opening = [first, tokenizer.convert_tokens_to_ids("<encoder-only>"), last] if mode else [first]
    room = window - len(opening) - 1
    texts, vectors = [PROMPT, *TESTS, "", LONG], []
    for text in texts:
        tokens = ids(tokenizer, text)[: 8 * room]
        parts = [tokens[at : at + room] for at in range(0, len(tokens) or 1, room)]
        rows = [model(torch.tensor([[*opening, *part, last]]))[0][0] for part in parts]
        vectors.append([round(value, 5) for value in torch.cat(rows).mean(0).tolist()])
    save(ENCODERS / f"{name}.json", {"texts": texts, "vectors": vectors})


def log_probabilities(name: str, source: str, tokenizer: Any, prompts: list[str]) -> None:
    """Each text in one plain pass with its prompt: no cache, no batch."""
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).eval()
    cases = []
    for prompt in prompts:
        before, values = ids(tokenizer, prompt, framed=True), []
        for text in TESTS:
            tokens = ids(tokenizer, text)
            logits = model(torch.tensor([before + tokens])).logits[0, len(before) - 1 : -1]
            picked = logits.log_softmax(-1)[range(len(tokens)), tokens]
            values.append([round(value, 5) for value in picked.tolist()])
        cases.append({"prompt": prompt, "texts": TESTS, "log_probabilities": values})
    save(DECODERS / f"{name}.json", {"cases": cases})


def scrambled(model: Any) -> Any:
    """Fresh norms and biases are ones and zeros, which would hide a mistake in applying them."""
    for name, parameter in model.named_parameters():
        parameter.normal_(1.0 if "norm.weight" in name.lower() else 0.0, 0.25)
    return model


def fresh(folder: Path) -> str:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return str(folder)


def byte_pairs(special: list[str]) -> Any:
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([PROMPT, *TESTS], vocab_size=320, special_tokens=special)
    return tokenizer


def tiny_encoders() -> None:
    folder = fresh(ENCODERS / "bert")
    pieces = tokenizers.BertWordPieceTokenizer()
    pieces.train_from_iterator([PROMPT, *TESTS, LONG], vocab_size=150)
    pieces.enable_truncation(8)
    pieces.save(f"{folder}/tokenizer.json", pretty=False)
    config = transformers.BertConfig(vocab_size=150, max_position_embeddings=64, **TINY)
    scrambled(transformers.BertModel(config)).save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=f"{folder}/tokenizer.json", cls_token="[CLS]", sep_token="[SEP]"
    )
    embeddings("bert", folder, tokenizer, window=64)

    folder = fresh(ENCODERS / "unixcoder-shaped")
    byte_pairs(["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<encoder-only>"]).save_model(folder)
    config = transformers.RobertaConfig(
        vocab_size=320, max_position_embeddings=66, type_vocab_size=10, **TINY
    )
    config.save_pretrained(folder)
    model = scrambled(transformers.RobertaForMaskedLM(config))
    torch.save(model.state_dict(), f"{folder}/pytorch_model.bin")
    embeddings(
        "unixcoder-shaped", folder, transformers.AutoTokenizer.from_pretrained(folder), 64, True
    )


def tiny_decoders() -> None:
    llama3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
    llama3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 64}
    # The ids of Qwen2's tokens are spread out, so that they fall into several parts of the head.
    families: list[tuple[str, Any, int, dict[str, Any]]] = [
        ("stablelm", torch.float16, 1, {"num_attention_heads": 2, "num_key_value_heads": 2}),
        ("qwen2", torch.bfloat16, 14, {"num_key_value_heads": 2, "tie_word_embeddings": True}),
        ("llama", torch.float16, 1, {"num_key_value_heads": 1, "rope_parameters": llama3}),
    ]
    for family, dtype, spread, settings in families:
        folder = fresh(DECODERS / family)
        pairs = byte_pairs(["<s>"])
        if family == "llama":
            pairs.post_processor = tokenizers.processors.TemplateProcessing(
                single="<s> $A", special_tokens=[("<s>", 0)]
            )
        described = json.loads(pairs.to_str())
        vocabulary = described["model"]["vocab"]
        described["model"]["vocab"] = {token: at * spread for token, at in vocabulary.items()}
        Path(folder, "tokenizer.json").write_text(json.dumps(described))
        config = transformers.AutoConfig.for_model(
            family, vocab_size=320 * spread, max_position_embeddings=2048, **TINY | settings
        )
        model = scrambled(transformers.AutoModelForCausalLM.from_config(config)).to(dtype)
        model.save_pretrained(folder, max_shard_size="40KB" if family == "stablelm" else "1GB")
        Path(folder, "generation_config.json").unlink()
        if family == "stablelm":
            # As StableCode's own configuration has them.
            written = json.loads(Path(folder, "config.json").read_text())
            del written["rope_parameters"]
            written |= {
                "rope_theta": 1_000_000,
                "partial_rotary_factor": 0.25,
                "rope_scaling": None,
            }
            Path(folder, "config.json").write_text(json.dumps(written, indent=2) + "\n")
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json")
        log_probabilities(family, folder, tokenizer, [PROMPT, "#", LONG + PROMPT])


def save_as_unixcoder(model: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("config.json", "vocab.json", "merges.txt"):
        shutil.copyfile(hf_hub_download(model, name), folder / name)
    weights = transformers.AutoModel.from_pretrained(model).state_dict()
    torch.save(weights, folder / "pytorch_model.bin")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--roberta-bin", type=Path, metavar="DIR")
    parser.add_argument("--stablecode", action="store_true")
    args = parser.parse_args()
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    tokenizer_of = transformers.AutoTokenizer.from_pretrained

    tiny_encoders()
    tiny_decoders()
    minilm, roberta = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"
    embeddings("minilm", minilm, tokenizer_of(minilm), window=256)
    embeddings("roberta", roberta, tokenizer_of(roberta), window=512)
    decoders = {"smollm": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    if args.stablecode:
        decoders["stablecode"] = "stabilityai/stable-code-3b"
    for name, source in decoders.items():
        log_probabilities(name, source, tokenizer_of(source), [PROMPT])
    if args.roberta_bin:
        save_as_unixcoder(roberta, args.roberta_bin)


if __name__ == "__main__":
    main()
