"""Keeps plugins that report on a whole suite from taking one batch for the whole.

JUnit and coverage reports are written to rtp's own folder, batch by batch, and joined at the end.
A report that cannot be joined makes the run one session.
"""

from __future__ import annotations

import contextlib
import glob
import os
import shutil
from typing import Any, Iterator

from .channel import Message, printable

# By the name that pytest keeps each under. They choose tests from the whole collection, or write
# one file about the whole run.
_WHOLE_SUITE_OPTIONS = {
    "lf": "--last-failed",
    "failedfirst": "--failed-first",
    "newfirst": "--new-first",
    "stepwise": "--stepwise",
    "stepwise_skip": "--stepwise-skip",
    "cacheclear": "--cache-clear",
    "testmon": "--testmon",
    "splits": "--splits",
    "store_durations": "--store-durations",
    "test-group-count": "--test-group-count",
    "update_snapshots": "--snapshot-update",
    "snapshot_update": "--snapshot-update",
    "inline_snapshot": "--inline-snapshot",
    "htmlpath": "--html",
    "json_report": "--json-report",
    "report_log": "--report-log",
    "clean_alluredir": "--clean-alluredir",
    "benchmark_json": "--benchmark-json",
    "benchmark_save": "--benchmark-save",
    "benchmark_autosave": "--benchmark-autosave",
    "ctrf": "--ctrf",
}


def whole_suite_option(options: Any) -> str | None:
    """An option that is in use and needs the whole suite in one session."""
    if getattr(options, "num_shards", 1) > 1:
        return "--num-shards"
    used = (flag for name, flag in _WHOLE_SUITE_OPTIONS.items() if getattr(options, name, None))
    return next(used, None)


def redirect_junit(config: Any, request: Message) -> str | None:
    """Sends `--junitxml` to this session's own file, and returns where the joined one belongs."""
    asked = getattr(config.option, "xmlpath", None)
    if not asked:
        return None
    config.option.xmlpath = os.path.join(request["parts"], request["name"] + ".xml")
    return printable(os.path.abspath(os.path.expanduser(os.path.expandvars(asked))))


@contextlib.contextmanager
def without_our_files_in_coverage(options: Any) -> Iterator[None]:
    """A bare `--cov` measures all code outside the environment, and so would measure ours."""
    if not getattr(options, "cov_source", None):
        yield
        return
    import coverage

    start = coverage.Coverage.start
    ours = os.path.join(os.path.dirname(os.path.dirname(__file__)), "*")

    def start_without_us(measurement: Any) -> None:
        measurement.set_option("run:omit", [*measurement.get_option("run:omit"), ours])
        start(measurement)

    setattr(coverage.Coverage, "start", start_without_us)  # noqa: B010
    try:
        yield
    finally:
        setattr(coverage.Coverage, "start", start)  # noqa: B010


def redirect_coverage(options: Any, request: Message) -> None:
    """Gives this session its own data file. It has to come before pytest-cov starts."""
    if getattr(options, "cov_source", None) and not request["closing"]:
        folder = os.path.join(request["parts"], request["name"])
        os.makedirs(folder)
        os.environ["COVERAGE_FILE"] = os.path.join(folder, ".coverage")


def prepare_coverage(config: Any, request: Message) -> Message:
    """Silences a batch's report, or gives the closing session the data of all the batches."""
    plugin = config.pluginmanager.getplugin("_cov")
    if plugin is None or plugin.cov_controller is None:
        return {}
    if request["closing"]:
        # pytest-cov combines every file that is named after its own.
        own = os.path.abspath(plugin.cov_controller.cov.config.data_file)
        parts = glob.glob(os.path.join(glob.escape(request["parts"]), "*", ".coverage*"))
        for number, part in enumerate(parts):
            shutil.copyfile(part, f"{own}.rtp.{os.getpid()}.{number}")
    if not request["closing"] or (request["has_failures"] and plugin.options.no_cov_on_fail):
        plugin.options.cov_report = {}
        plugin.options.cov_fail_under = 0
    return {"coverage": True}
