"""`--rtp-confidence`, `--rtp-observe` and `--rtp-shard`."""

import json
import subprocess

import pytest

FILLER = "".join(f"def test_filler_{number}():\n    pass\n" for number in range(40))
# Nothing in its source tells that it calls `discount`.
HIDDEN = "def test_hidden():\n    assert eval('__import__(\"sh\\\\x6fp\").disc' + 'ount')(5) == 0\n"
WORKERS = [[], ["-n2"]]
XDIST = ["xdist.plugin"]


def report(project):
    command = [project.env.get("RTP_BINARY", "rtp"), "runs", "report", "--format=json"]
    return json.loads(subprocess.check_output(command, cwd=project.root, env=project.env))


@pytest.mark.parametrize("workers", WORKERS)
def test_a_confidence_level_says_what_it_left_out(shop, workers):
    shop.commit(test_c=FILLER)
    shop.touch_discount()
    run = shop.pytest("--rtp-confidence=80%", *workers, plugins=XDIST)
    assert (run.code, run.warnings) == (0, [])
    assert "discount" in run.ran and len(run.ran) < 30
    assert f"--rtp-confidence 0.8 left {44 - len(run.ran)} of 44 tests unrun" in run.output

    shop.write("requirements.txt", "pytest\n")
    run = shop.pytest("--rtp-confidence=0.8", *workers, plugins=XDIST)
    assert len(run.ran) == 44
    assert "since requirements.txt changes the installed packages" in run.output


@pytest.mark.parametrize("workers", WORKERS)
def test_an_observed_run_runs_everything_and_keeps_its_miss(shop, workers):
    shop.commit(test_c=FILLER + HIDDEN)
    shop.edit("price - 5", "price // 2")
    run = shop.pytest("--rtp-observe", "--rtp-confidence=0.5", *workers, plugins=XDIST)
    assert (run.code, len(run.ran), run.warnings) == (1, 45, [])
    assert "PASSED IN ERROR" in run.output
    [observed] = report(shop)["observed"]
    assert (observed["failing"], observed["missed"]) == (1, ["test_c.py::test_hidden"])


@pytest.mark.parametrize("workers", WORKERS)
def test_shards_run_every_test_once_and_report_only_their_own(shop, workers):
    shop.touch_discount()
    reports = ["--junitxml=../junit.xml", "--cov=shop", "--cov-fail-under=100"]
    plugins = [*XDIST, "pytest_cov"]
    runs = [shop.pytest(f"--rtp-shard={k}/3", *workers, *reports, plugins=plugins) for k in "123"]
    assert [(run.code, run.warnings) for run in runs] == [(0, [])] * 3
    ran = sorted(name for run in runs for name in run.ran)
    assert ran == ["discount", "greet", "other", "shipping"]
    assert "rtp: shard 3/3 has 1 of 4 tests" in runs[2].output
    assert 'tests="1"' in (shop.outside / "junit.xml").read_text()


def test_a_shard_without_tests_runs_none_and_is_no_success(shop):
    run = shop.pytest("--rtp-shard=5/5")
    assert (run.code, run.ran, run.warnings) == (5, [], [])


def test_a_test_that_flips_on_the_same_code_is_flaky(shop):
    shop.commit(test_c="import os\ndef test_dice():\n    assert os.environ['LUCK']\n")
    shop.pytest("--rtp", LUCK="yes")
    shop.pytest("--rtp", LUCK="")
    assert report(shop)["flaky"] == ["test_c.py::test_dice"]


@pytest.mark.parametrize(
    "flags",
    [
        "--rtp-confidence=95",
        "--rtp-confidence=0",
        "--rtp-shard=0/2",
        "--rtp-shard=3/2",
        "--rtp-observe --rtp-top=1",
        "--rtp-shard=1/2 --rtp-replay=order.txt",
    ],
)
def test_bad_values_are_refused(shop, flags):
    run = shop.pytest(*flags.split())
    assert (run.code, run.ran) == (4, [])
