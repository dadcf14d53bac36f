"""`pytest --rtp` by itself: the order, the options, and what it says."""

import pytest

FILE_ORDER = ["greet", "shipping", "other", "discount"]


def test_without_the_flag_nothing_happens(shop):
    shop.break_discount()
    shop.write("pytest.ini", "[pytest]\nmarkers = slow\nrtp_top = 1\nrtp_record = true\n")
    run = shop.pytest("--rtp-base=HEAD")
    assert run.ran == FILE_ORDER
    assert "rtp:" not in run.output and not (shop.root / ".rtp").exists()


def test_the_broken_test_comes_first_and_the_summary_says_so(shop):
    shop.break_discount()
    run = shop.pytest("--rtp", "-W", "error")
    assert run.ran[0] == "discount" and sorted(run.ran) == sorted(FILE_ORDER)
    assert run.code == 1 and not run.warnings
    assert "rtp: the working tree against HEAD" in run.output.partition("collected")[0]
    assert "came at test 1 of 4; in file order it would have come at test 4\n" in run.output
    assert "at test 4 at the latest\n" in shop.pytest("--rtp", "-x").output


def test_selection_keeps_its_meaning(shop):
    shop.touch_discount()
    assert shop.pytest("--rtp", "-k", "greet or discount").ran == ["discount", "greet"]
    assert shop.pytest("--rtp-top=1", "-m", "slow").ran == ["shipping"]
    assert shop.pytest("--rtp", "test_b.py").ran == ["discount", "other"]
    assert shop.pytest("--rtp", "-k", "nothing").code == pytest.ExitCode.NO_TESTS_COLLECTED


def test_no_item_is_lost_whatever_its_id(project):
    project.commit(
        test_odd='''
        """
        >>> 1
        1
        """
        import pytest

        @pytest.mark.parametrize("text", ["a::b", "[", "é \\n", "", "]["])
        def test_odd(text): pass

        globals()["test_made"] = lambda: None
        '''
    )
    project.touch_discount()
    arguments = ["--doctest-modules", "--keep-duplicates", "test_odd.py", "test_odd.py"]
    ranked = project.pytest("--rtp-record", *arguments)
    assert sorted(ranked.ran) == sorted(project.pytest(*arguments).ran)
    assert len(ranked.ran) >= 7 and not ranked.warnings


def test_top_says_how_many_it_left(shop):
    shop.touch_discount()
    run = shop.pytest("--rtp-top", "1")
    assert run.ran == ["discount"]
    assert "--rtp-top 1 left 3 of 4 tests unrun" in run.output and "3 deselected" in run.output


def test_ini_settings_apply_and_flags_win(shop):
    shop.touch_discount()
    shop.write("pytest.ini", "[pytest]\nmarkers = slow\nrtp_scorer = file-order\nrtp_top = 2\n")
    assert shop.pytest("--rtp").ran == FILE_ORDER[:2]
    assert shop.pytest("--rtp-top=1", "--rtp-scorer=bm25").ran == ["discount"]


def test_the_base_chooses_the_change(shop):
    shop.git("tag", "start")
    shop.touch_discount()
    shop.commit()
    shop.edit("weight * 2", "2 * weight")
    assert shop.pytest("--rtp-top=1").ran == ["shipping"]
    assert sorted(shop.pytest("--rtp-top=2", "--rtp-base=start").ran) == ["discount", "shipping"]


def test_an_empty_change_keeps_the_order(shop):
    run = shop.pytest("--rtp", "--rtp-base=HEAD")
    assert run.ran == FILE_ORDER and "nothing has changed" in run.output


def test_collect_only_shows_the_order_and_records_nothing(shop):
    shop.touch_discount()
    assert shop.pytest("--rtp", "--co", "-q").output.startswith("test_b.py::test_discount\n")
    assert not list(shop.root.glob(".rtp/runs*"))


@pytest.mark.parametrize(
    "argument", ["--rtp-top=0", "--rtp-budget=soon", "--rtp-keep=file", "-ortp_budget=1..s"]
)
def test_a_malformed_value_is_a_usage_error(shop, argument):
    run = shop.pytest("--rtp", argument)
    assert run.code == pytest.ExitCode.USAGE_ERROR and repr(argument.split("=")[1]) in run.output


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--rtp-base=no-such-branch", "no-such-branch"),
        ("--rtp-scorer=psychic", "psychic"),
        ("--rtp-replay=gone.txt", "gone.txt"),
        ("--stepwise", "--stepwise"),
    ],
)
def test_what_cannot_be_ranked_warns_once_and_runs_everything(shop, argument, cause):
    shop.touch_discount()
    run = shop.pytest("--rtp-top=1", "--rtp-budget=1ms", "-W", "error", argument)
    assert (run.code, run.ran) == (0, FILE_ORDER)
    assert len(run.warnings) == 1 and cause in run.warnings[0]


@pytest.mark.parametrize(
    "script",
    [
        None,
        "kill -9 $$",
        "echo hello",
        """echo '{"version": 3}'""",
        """echo '{"version": 2, "order": [3, 3, 1, 0]}'""",
        """echo '{"version": 2, "order": [3]}'""",
    ],
)
def test_a_missing_or_faulty_binary_is_harmless(shop, script):
    binary = shop.outside / "fake-rtp"
    if script:
        binary.write_text(f"#!/bin/sh\n{script}\n")
        binary.chmod(0o755)
    run = shop.pytest("--rtp", "--no-summary", RTP_BINARY=str(binary))
    assert (run.code, run.ran, len(run.warnings)) == (0, FILE_ORDER, 1)


def test_an_unusable_state_folder_still_ranks(shop):
    shop.touch_discount()
    run = shop.pytest("--rtp", RTP_DIR=str(shop.root / "shop.py" / "state"))
    assert (run.code, run.ran[0]) == (0, "discount")
    assert "this run was not recorded" in run.warnings[0]


def test_a_damaged_store_is_set_aside(shop):
    shop.touch_discount()
    shop.write(".rtp/runs.sqlite", "not a database" * 100)
    run = shop.pytest("--rtp")
    assert (run.code, run.ran[0]) == (0, "discount") and "runs.damaged" in run.output
    assert not shop.pytest("--rtp").warnings


def test_rank_learns_the_tests_that_only_a_run_shows(shop):
    made = "for name in {}:\n    globals()['test_' + name] = lambda: None\n"
    shop.commit(test_made=made.format(["one", "two"]))
    shop.touch_discount()
    assert "test_made.py" in shop.rank("--format=ids", "--confidence=0.5").splitlines()
    assert shop.rtp().code == 0
    listed = shop.rank("--format=ids").splitlines()
    assert {"test_made.py::test_one", "test_made.py::test_two"} < set(listed)

    shop.write("test_made.py", made.format(["one"]))
    shop.pytest("--rtp")
    assert [id for id in shop.rank("--format=ids").split() if "made" in id] == [
        "test_made.py::test_one"
    ]
