"""A limit does no harm, and a run that had one says what it left out or could not see."""

import re
import subprocess
import xml.etree.ElementTree as xml

import pytest

SNAPSHOT_TESTS = """
    import os, pytest, shop, time

    @pytest.mark.parametrize("price", range(5))
    def test_discount(price, snapshot):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        assert shop.discount(price) == snapshot
        assert not os.environ.get("FAIL")
"""


@pytest.mark.parametrize("update", [[], ["--snapshot-update"]])
@pytest.mark.parametrize(
    ("limit", "env"),
    [
        (["--rtp-budget=300ms"], {"PAUSE": "0.4"}),
        (["--rtp-budget=300ms", "-n2"], {"PAUSE": "0.4"}),
        (["--rtp-top=2"], {}),
        (["--rtp-top=2", "-n2"], {}),
        (["--rtp", "-x"], {"FAIL": "1"}),
    ],
)
def test_no_snapshot_is_lost_or_taken_for_unused(project, limit, env, update):
    plugins = ["syrupy", "xdist.plugin"]
    project.commit(test_a=SNAPSHOT_TESTS)
    project.pytest("--snapshot-update", plugins=plugins)
    project.commit()
    path = project.root / "__snapshots__" / "test_a.ambr"
    written = path.read_text()
    assert written.count("# name:") == 5

    project.touch_discount()
    run = project.pytest(*limit, *update, plugins=plugins, **env)
    assert 0 < len(run.ran) < 5
    assert (run.code, path.read_text()) == ("FAIL" in env, written)
    assert not re.search(r"\d+ (unused snapshot|snapshots? unused)", run.output)


@pytest.mark.parametrize("limit", ["--rtp-top=1", "--rtp-budget=200ms"])
@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_reports_show_a_part_as_a_part(shop, limit, workers):
    shop.edit("return price", "__import__('time').sleep(0.3)\n    return price")
    reports = ["--junitxml=../junit.xml", "--cov=shop", "--cov-fail-under=100"]
    run = shop.pytest(limit, *workers, *reports, plugins=["pytest_cov", "xdist.plugin"])
    assert (run.code, run.ran) == (0, ["discount"])
    assert "the coverage floor of 100% was not checked" in run.output
    cases = xml.parse(shop.outside / "junit.xml").iter("testcase")
    reasons = {case.get("name"): [each.get("message") for each in case] for case in cases}
    left_out = {
        key: ["rtp left this test out"] for key in ["test_greet", "test_shipping", "test_other"]
    }
    assert reasons == {"test_discount": [], **left_out}


def test_a_whole_run_is_still_held_to_the_coverage_floor(shop):
    shop.edit("def greet", "def unused():\n    return 1\n\ndef greet")
    run = shop.pytest("--rtp-top=4", "--cov=shop", "--cov-fail-under=100", plugins=["pytest_cov"])
    assert (run.code, len(run.ran)) == (1, 4)


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_a_changed_file_that_no_test_is_related_to_is_named(shop, workers):
    shop.touch_discount()
    shop.write("rates.csv", "2\n")
    run = shop.pytest("--rtp-top=1", *workers, plugins=["xdist.plugin"])
    assert "may notice the change: rates.csv\n" in run.output
    assert "rates.csv" not in shop.pytest("--rtp").output


def test_a_budget_without_records_says_so_and_strict_fails(shop):
    shop.touch_discount()
    run = shop.pytest("--rtp-budget=1m", "--rtp-strict")
    assert (run.code, len(run.ran)) == (3, 4)
    assert "has no recorded runs, so the budget was kept by the clock alone" in run.output
    assert shop.pytest("--rtp-budget=1m", "--rtp-strict").code == 0
    assert shop.pytest("--rtp-strict", "--rtp-base=nowhere").code == 3


def test_time_that_the_estimates_leave_over_goes_to_further_tests(project):
    tests = """
        import os, pytest, time

        @pytest.mark.parametrize("n", range(6))
        def test_wait(n):
            time.sleep(float(os.environ["PAUSE"]))
    """
    project.commit(test_a=tests)
    project.pytest("--rtp", PAUSE="1")
    assert len(project.pytest("--rtp-budget=4s", PAUSE="0").ran) == 6


def test_a_patch_can_be_the_change(shop):
    shop.break_discount()
    (shop.outside / "change.patch").write_bytes(
        subprocess.check_output(["git", "diff"], cwd=shop.root, env=shop.env)
    )
    shop.commit()
    shop.edit("weight * 2", "2 * weight")
    shop.commit()
    assert shop.pytest("--rtp-top=1", "--rtp-diff=../change.patch").ran == ["discount"]


@pytest.mark.parametrize("arguments", [["tests"], ["-c", "ci/pytest.ini", "tests"]])
def test_a_change_outside_pytests_rootdir_is_seen(shop, arguments):
    (shop.root / "tests").mkdir()
    shop.git("mv", "pytest.ini", "test_a.py", "test_b.py", "tests")
    shop.write("ci/pytest.ini", "[pytest]\nmarkers = slow\n")
    shop.commit()
    shop.break_discount()
    run = shop.pytest("--rtp", "--rtp-top=1", *arguments)
    assert (run.code, run.ran, run.warnings) == (1, ["discount"], [])


def test_a_number_in_pytests_typed_table(shop):
    shop.git("rm", "-q", "pytest.ini")
    shop.write(
        "pyproject.toml", '[tool.pytest]\nrtp_top = 1\nrtp_budget = 60\nmarkers = ["slow"]\n'
    )
    shop.commit()
    shop.touch_discount()
    assert shop.pytest("--rtp").ran == ["discount"]
