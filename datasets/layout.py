"""The projects of the datasets, and the folders that the scripts beside this file work in."""

import argparse
import tomllib
from pathlib import Path
from typing import Any

PROJECTS: dict[str, dict[str, Any]] = tomllib.loads(
    Path(__file__).with_name("projects.toml").read_text(encoding="utf-8")
)
# Old commits turn the warnings of today's packages into errors.
NEUTRAL = ["-o", "addopts=", "-o", "filterwarnings="]


def absolute(text: str) -> Path:
    return Path(text).absolute()


def arguments_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("clones", type=absolute, help="a clone of each project, under its name")
    parser.add_argument("work", type=absolute, help="the datasets, with their recorded runs")
    parser.add_argument("--rtp", default="rtp")
    return parser


def datasets_in(work: Path) -> list[tuple[str, Path]]:
    """Each dataset with the name of its project."""
    return [(path.stem.removesuffix("-reference"), path) for path in sorted(work.glob("*.jsonl"))]
