"""`pytest --rtp` beside the plugins that also select, sort or distribute tests."""

import json

import pytest

XDIST = ["xdist.plugin"]


@pytest.mark.parametrize("mode", ["load", "loadscope", "loadgroup"])
def test_xdist_ranks_once_and_records_every_worker(shop, mode):
    spy = shop.outside / "spy"
    real = shop.env.get("RTP_BINARY", "rtp")
    spy.write_text(f'#!/bin/sh\necho "$2" >> "$0.log"\nexec "{real}" "$@"\n')
    spy.chmod(0o755)
    shop.break_discount()
    run = shop.pytest("--rtp-record", "-n2", f"--dist={mode}", plugins=XDIST, RTP_BINARY=str(spy))
    assert (shop.outside / "spy.log").read_text().split() == ["change", "order", "ingest"]
    assert len(run.ran) == 4 and not run.warnings
    assert "in file order it would have come at test 4" in run.output
    assert "recorded the coverage of 4 of 4 tests" in run.output


def test_xdist_workers_agree_on_the_cut_and_on_an_error(shop):
    shop.touch_discount()
    assert shop.pytest("--rtp-top=1", "-n2", plugins=XDIST).ran == ["discount"]
    run = shop.pytest("--rtp", "--rtp-scorer=psychic", "-n2", plugins=XDIST)
    assert (run.code, len(run.ran), len(run.warnings)) == (0, 4, 1)


def test_without_the_cache_provider(shop):
    shop.touch_discount()
    run = shop.pytest("--rtp", "-p", "no:cacheprovider")
    assert run.ran[0] == "discount" and not run.warnings


def test_last_failed_and_failed_first_come_before_the_ranking(shop):
    shop.edit("Hello", "Bye")
    shop.commit()
    shop.pytest()
    shop.touch_discount()
    assert shop.pytest("--rtp", "--lf").ran == ["greet"]
    assert shop.pytest("--rtp", "--ff").ran[:2] == ["greet", "discount"]
    assert shop.pytest("--rtp-top=1", "--ff").ran == ["greet"]


def test_pytest_order_marks_hold(project):
    project.commit(
        test_a="""
        import pytest, shop

        @pytest.mark.order(-1)
        def test_discount_last(): shop.discount(1)

        def test_free(): pass

        @pytest.mark.order(after="TestPrepare::test_data")
        def test_discount(): shop.discount(1)

        class TestPrepare:
            def test_data(self): pass

        @pytest.mark.order(1)
        def test_second(): pass

        @pytest.mark.order("first")
        def test_first(): pass
        """
    )
    project.touch_discount()
    run = project.pytest("--rtp", plugins=["pytest_order.plugin"])
    assert run.ran == ["first", "second", "TestPrepare::data", "discount", "free", "discount_last"]


def test_pytest_dependency_skips_nothing(project):
    project.commit(
        test_a="""
        import pytest

        def test_free(): pass

        @pytest.mark.dependency(name="login")
        def test_login(): pass
        """,
        test_b="""
        import pytest, shop

        @pytest.mark.dependency(depends=["login"], scope="session")
        @pytest.mark.parametrize("n", [1])
        def test_cart(n): pass

        @pytest.mark.dependency(depends=["test_cart[1]"])
        def test_discount(): shop.discount(1)
        """,
    )
    project.touch_discount()
    run = project.pytest("--rtp-top=3", plugins=["pytest_dependency"])
    assert run.ran == ["login", "cart[1]", "discount"] and "3 passed" in run.output


def test_dependencies_named_at_run_time_hold(project):
    project.commit(
        test_a="""
        import pytest, shop
        from pytest_dependency import depends

        @pytest.mark.dependency()
        def test_login(): pass

        def test_discount(request):
            depends(request, ["test_login"])
            shop.discount(1)
        """
    )
    project.touch_discount()
    assert "2 passed" in project.pytest("--rtp", plugins=["pytest_dependency"]).output


def test_pytest_django_keeps_its_database_groups(project):
    project.commit(
        settings="""
        SECRET_KEY = "test"
        USE_TZ = True
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
        test_a="""
        import pytest, shop
        from django.test import TestCase

        def test_plain(): pass
        def test_plain_discount(): shop.discount(1)

        def test_flush(transactional_db): pass
        @pytest.mark.django_db(transaction=True)
        def test_flush_discount(): shop.discount(1)

        class TestModel(TestCase):
            def test_it(self): pass
        def test_db_discount(db): shop.discount(1)
        """,
    )
    project.touch_discount()
    run = project.pytest("--rtp", "--ds=settings", plugins=["pytest_django.plugin"])
    groups = [["db_discount", "TestModel::it"], ["flush_discount", "flush"]]
    assert run.ran == [*groups[0], *groups[1], "plain_discount", "plain"]
    assert run.code == 0


def test_a_notebooks_cells_keep_their_order(project):
    def cell(number, source):
        empty = {"execution_count": None, "metadata": {}, "outputs": []}
        return {"cell_type": "code", "id": f"c{number}", "source": source, **empty}

    sources = ["import time; time.sleep(0.3); import shop", "price = 10", "shop.discount(price)"]
    cells = [cell(number, source) for number, source in enumerate(sources)]
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells}
    project.write("prices.ipynb", json.dumps(notebook))
    project.commit()
    arguments = ["--nbval-lax", "--nbval-current-env"]
    assert project.pytest("--rtp", *arguments, plugins=["nbval.plugin"]).code == 0
    project.touch_discount()
    run = project.pytest("--rtp", *arguments, plugins=["nbval.plugin"])
    assert (run.code, run.ran) == (0, ["Cell 0", "Cell 1", "Cell 2"])


def test_an_order_that_a_conftest_has_made_is_kept(shop):
    conftest = """
        def pytest_collection_modifyitems(items):
            items.sort(key=lambda item: item.name != "test_other")
    """
    shop.commit(conftest=conftest)
    shop.touch_discount()
    ran = shop.pytest("--rtp").ran
    assert (ran[:2], sorted(ran[2:])) == (["other", "discount"], ["greet", "shipping"])
