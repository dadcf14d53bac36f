"""Budgets, kept groups, costly fixtures and saved orders."""

import pytest

from pytest_rtp.plugin import duration


@pytest.mark.parametrize(("text", "seconds"), [("10", 10), ("500ms", 0.5), ("1m30s", 90)])
def test_times_as_people_write_them(text, seconds):
    assert duration(text) == seconds


def test_a_budget_passes_over_a_slow_test_once_it_is_known(shop):
    shop.edit("return weight", "__import__('time').sleep(3)\n    return weight")
    shop.pytest("--rtp")
    run = shop.pytest("--rtp-budget=2.5s")
    assert sorted(run.ran) == ["discount", "greet", "other"]
    assert "the budget of 2.5s left 1 of 4 tests unrun" in run.output


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_without_records_the_clock_keeps_the_budget(shop, workers):
    shop.edit("return price", "__import__('time').sleep(0.3)\n    return price")
    run = shop.pytest("--rtp-budget=200ms", *workers, plugins=["xdist.plugin"])
    assert (run.code, run.ran) == (0, ["discount"])
    assert "the budget of 0.2s left 3 of 4 tests unrun" in run.output


def test_a_teardown_error_is_reported_when_the_budget_ends_the_run(project):
    conftest = """
        import pytest, time

        @pytest.fixture(scope="session", autouse=True)
        def server():
            time.sleep(0.3)
            yield
            raise OSError("would not stop")
    """
    project.commit(conftest=conftest, test_a="def test_one(): pass\ndef test_two(): pass\n")
    run = project.pytest("--rtp-budget=200ms")
    assert run.code == 1
    assert "1 passed, 1 deselected, 1 error" in run.output
    assert "left 1 of 2 tests unrun" in run.output


def test_keep_moves_whole_modules(shop):
    shop.touch_discount()
    run = shop.pytest("--rtp", "--rtp-keep=module")
    assert run.ran == ["other", "discount", "greet", "shipping"]


@pytest.mark.parametrize(
    ("arguments", "builds"),
    [('scope="module"', 4), ('scope="class"', 4), ('scope="session", params=[1, 2]', 2)],
)
def test_a_costly_fixture_is_built_no_more_often_than_in_file_order(project, arguments, builds):
    tests = "class TestAll:\n" + "".join(f"    def test_{n}(self, db): pass\n" for n in range(5))
    conftest = f"""
        import pytest, time

        @pytest.fixture({arguments})
        def db():
            print("building")
            time.sleep(0.1)
        """
    project.commit(conftest=conftest, **{f"test_{name}": tests for name in "abcd"})
    project.touch_discount()
    in_file_order = project.pytest().ran
    for _ in ("before it was timed", "after"):
        run = project.pytest("--rtp", "--rtp-scorer=random", "-s")
        assert run.output.count("building") == builds
        assert run.ran != in_file_order and sorted(run.ran) == sorted(in_file_order)


def test_the_last_order_replays_after_the_change_is_gone(shop):
    shop.touch_discount()
    first = shop.pytest("--rtp-save-order=../order.txt")
    shop.edit("-5 + price", "price - 5")
    shop.edit("weight * 2", "2 * weight")
    assert shop.pytest("--rtp-replay=.rtp/last-order.txt").ran == first.ran
    assert shop.pytest("--rtp").ran != first.ran
    assert shop.pytest("--rtp-replay=../order.txt").ran == first.ran


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_replay_runs_unlisted_tests_last(shop, encoding):
    text = "test_b.py::test_other\r\ntest_gone.py::test\r\ntest_a.py::test_shipping\r\n\r\n"
    (shop.outside / "order.txt").write_bytes(text.encode(encoding))
    run = shop.pytest("--rtp-replay=../order.txt")
    assert run.ran == ["other", "shipping", "greet", "discount"]
    assert "does not list 2 of the 4 tests" in run.warnings[0]
