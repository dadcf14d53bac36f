"""The entry point, loaded by every pytest run: it declares the options and nothing else."""

from __future__ import annotations

import argparse
import re
from typing import Any, Callable

_SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_KEEP = ("module", "class")
# These ask for something by themselves; the other options only say how to do it.
_SWITCHES: tuple[str, ...] = (
    "",
    "_record",
    "_top",
    "_budget",
    "_replay",
    "_save_order",
    "_diff",
    "_strict",
)
_SWITCHES += ("_confidence", "_observe", "_shard", "_affected")


def count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of tests, such as 20")
    return int(text)


def duration(text: str) -> float:
    if not re.fullmatch(r"[0-9.]{1,12}|([0-9.]{1,12} ?(ms|s|m|h) ?)+", text):
        seconds = 0.0
    else:
        parts = re.findall(r"([0-9.]+) ?(ms|s|m|h|)", text)
        try:
            seconds = sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts)
        except ValueError:
            seconds = 0.0
    if seconds <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time, such as 500ms, 10s or 1m30s")
    return seconds


def confidence(text: str) -> float:
    share = 0.0
    if re.fullmatch(r"([0-9]{1,3}\.?[0-9]{0,12}|\.[0-9]{1,12})%?", text):
        share = float(text.replace("%", "e-2"))
    if not 0 < share <= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share, such as 0.95 or 95%")
    return share


def shard(text: str) -> str:
    numbers = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", text)
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shard such as 2/8, counted from 1")
    return text


def keep(text: str) -> str:
    if text not in _KEEP:
        raise argparse.ArgumentTypeError(f"{text!r} is neither 'module' nor 'class'")
    return text


_SETTINGS: dict[str, tuple[Callable[[str], object], str, str]] = {
    "base": (str, "REV", "rank for the working tree against its merge base with REV"),
    "scorer": (str, "NAME", "the scorer, as for `rtp rank` (default: auto)"),
    "top": (count, "N", "run only the best N tests"),
    "budget": (duration, "TIME", "run only the best tests that fit in TIME, such as 10s"),
    "confidence": (confidence, "P", "run only what catches a failing change with probability P"),
    "keep": (keep, "module|class", "keep each module's or class's tests together and in order"),
}


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("rtp", "running the tests that will notice a change first")
    group.addoption("--rtp", action="store_true", help="run the likeliest failures first")
    affected = "run only the tests whose inputs have changed since they last passed"
    group.addoption("--rtp-affected", action="store_true", help=affected)
    record = "also record the lines that each test runs, to rank better from then on"
    group.addoption("--rtp-record", action="store_true", help=record)
    parser.addini("rtp_record", record, type="bool", default=False)
    for name, (parse, metavar, text) in _SETTINGS.items():
        group.addoption(f"--rtp-{name}", type=parse, metavar=metavar, help=text)
        parser.addini(f"rtp_{name}", text, default="")
    strict = "exit with 3 if rtp had to do without something, such as records for a budget"
    group.addoption("--rtp-strict", action="store_true", help=strict)
    parser.addini("rtp_strict", strict, type="bool", default=False)
    observe = "run every test, and record what --rtp-confidence would have saved and missed"
    group.addoption("--rtp-observe", action="store_true", help=observe)
    part = "run only part K of N parts of equal duration"
    group.addoption("--rtp-shard", type=shard, metavar="K/N", help=part)
    group.addoption("--rtp-diff", metavar="FILE", help="rank for this patch, and not for git's")
    group.addoption("--rtp-save-order", metavar="FILE", help="write the order, one id a line")
    group.addoption("--rtp-replay", metavar="FILE", help="run in the order that FILE lists")


def _setting(config: Any, key: str) -> str:
    import pytest

    try:
        return str(config.getini(key))
    except (TypeError, pytest.UsageError):
        # In pytest 9's TOML table it may be a number, where pytest expects text.
        return str(config._inicfg[key].value)


def _is_switched_on(options: Any) -> bool:
    return any(getattr(options, f"rtp{name}", None) for name in _SWITCHES)


def pytest_load_initial_conftests(early_config: Any) -> None:
    """A conftest file often imports the project, and what that runs belongs in the record."""
    options = early_config.known_args_namespace
    records = _is_switched_on(options) and (options.rtp_record or early_config.getini("rtp_record"))
    if (records or options.rtp_affected) and not (options.help or options.version):
        from .keeping import Keeping

        Keeping(early_config, lines=records)


def pytest_configure(config: Any) -> None:
    if not _is_switched_on(config.option):
        return
    import pytest

    from .session import RankedSession

    options = config.option
    options.rtp_record = options.rtp_record or config.getini("rtp_record")
    options.rtp_strict = options.rtp_strict or config.getini("rtp_strict")
    for name, (parse, _, _) in _SETTINGS.items():
        key = f"rtp_{name}"
        try:
            if getattr(options, key) is None and _setting(config, key):
                setattr(options, key, parse(_setting(config, key)))
        except argparse.ArgumentTypeError as error:
            raise pytest.UsageError(f"{key}: {error}") from None
    if options.rtp_observe and (options.rtp_top or options.rtp_budget):
        raise pytest.UsageError("--rtp-observe runs every test, so it takes no top or budget")
    if options.rtp_replay and (options.rtp_observe or options.rtp_shard):
        raise pytest.UsageError("--rtp-replay ranks nothing, so it can neither observe nor shard")
    if options.rtp_replay and options.rtp_affected:
        raise pytest.UsageError("--rtp-replay runs the tests that it lists, affected or not")
    config.pluginmanager.register(RankedSession(config), "rtp-session")
