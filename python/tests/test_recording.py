"""`--rtp-record`, alone and beside other tracers."""

import json
import os

import pytest


@pytest.fixture
def obscure(project):
    """No name links the last test to the code that it runs."""
    project.commit(
        test_a="""
        import shop

        def test_one():
            shop.greet("price discount")

        def test_two():
            shop.shipping(1)

        def test_three():
            getattr(shop, "tnuocsid"[::-1])(1)
        """
    )
    return project


def best_by_coverage(project):
    return project.rank("--scorer=coverage", "--format=ids", "--top=1").strip().partition("::")[2]


def test_a_record_finds_what_names_cannot(obscure):
    assert "recorded the coverage of 3 of 3 tests" in obscure.pytest("--rtp-record").output
    obscure.touch_discount()
    assert obscure.pytest("--rtp-top=1", "--rtp-scorer=coverage").ran == ["three"]


def test_a_plain_run_keeps_durations_and_earlier_coverage(obscure):
    obscure.pytest("--rtp-record")
    obscure.edit('return "Hello', "__import__('time').sleep(0.3)\n    return \"Hello")
    obscure.commit()
    obscure.pytest("--rtp")
    obscure.touch_discount()
    assert obscure.pytest("--rtp", "--rtp-scorer=fastest").ran[-1] == "one"
    assert best_by_coverage(obscure) == "test_three"


@pytest.mark.parametrize("core", ["ctrace", "pytrace"])
def test_branch_coverage_is_the_same_with_recording(obscure, core):
    obscure.edit("return weight", "if weight > 9:\n        weight = 9\n    return weight")
    obscure.commit()
    reports = []
    for extra in ([], ["--rtp-record"]):
        arguments = ["--cov=shop", "--cov-branch", "--cov-report=json:../cov.json", *extra]
        run = obscure.pytest(*arguments, plugins=["pytest_cov.plugin"], COVERAGE_CORE=core)
        assert run.code == 0 and "Warning" not in run.output
        reports.append(json.loads((obscure.outside / "cov.json").read_text())["files"])
    assert reports[0] == reports[1] and reports[0]["shop.py"]["summary"]["num_partial_branches"]
    obscure.touch_discount()
    assert best_by_coverage(obscure) == "test_three"


def test_a_debugger_can_step_and_recording_goes_on(obscure):
    obscure.edit("    shop.shipping", "    breakpoint()\n    shop.shipping", "test_a.py")
    obscure.commit()
    commands = "b shop.shipping\nc\np weight + 41\nclear 1\nc\n"
    run = obscure.pytest("--rtp-record", "--rtp-scorer=file-order", stdin=commands)
    assert run.code == 0 and "42" in run.output.partition("Pdb")[2]
    obscure.touch_discount()
    assert best_by_coverage(obscure) == "test_three"


def test_tests_may_change_the_world(obscure):
    obscure.commit(
        test_0="""
        import os, pytest, shop

        def test_moves(tmp_path):
            os.chdir(tmp_path)
            os.environ["PATH"] = os.environ["RTP_DIR"] = str(tmp_path)

        def test_mocks():
            from unittest import mock
            with mock.patch.multiple("os.path", join=None, normpath=None, relpath=None):
                shop.greet("the first call into this file")

        def test_forks():
            if os.fork() == 0:
                shop.greet("child")
                os._exit(0)
            os.wait()

        def test_recurses():
            with pytest.raises(RecursionError):
                def forever(): forever()
                forever()
        """
    )
    run = obscure.pytest("--rtp-record", "--rtp-scorer=file-order")
    assert run.code == 0 and "coverage of 7 of 7 tests" in run.output
    obscure.touch_discount()
    assert best_by_coverage(obscure) == "test_three"


def test_a_recorder_that_breaks_fails_no_test(obscure):
    leak = "import tokenize\ndef test_leaks_a_mock(): tokenize.open = None; import late; late.run()"
    obscure.commit(test_0=leak, late="def run(): pass")
    run = obscure.pytest("--rtp-record", "--rtp-scorer=file-order", "-W", "error")
    assert (run.code, len(run.ran)) == (0, 4) and run.output.count("UserWarning: rtp stopped") == 1


def test_an_installed_copy_stands_for_the_source(obscure):
    source = (obscure.root / "shop.py").read_text()
    obscure.git("rm", "-q", "shop.py")
    obscure.commit(**{"src/shop": source})
    obscure.write("../site-packages/shop.py", source)
    path = f"{obscure.env['PYTHONPATH']}:{obscure.outside / 'site-packages'}"
    obscure.pytest("--rtp-record", PYTHONPATH=path)
    obscure.edit("price - 5", "price", "src/shop.py")
    assert best_by_coverage(obscure) == "test_three"


def test_a_data_file_finds_the_test_that_opened_it(obscure):
    obscure.write("rates.json", "[1]")
    obscure.edit("    shop.shipping(1)", "    open('rates.json').close()", "test_a.py")
    obscure.commit()
    obscure.pytest("--rtp-record")
    obscure.write("rates.json", "[2]")
    assert best_by_coverage(obscure) == "test_two"


def test_a_change_that_coverage_knows_nothing_of_is_ranked_as_if_cold(project):
    tests = "import time, conf\n" + "".join(f"def test_{n}(): pass\n" for n in range(9))
    reader = "def test_last():\n    time.sleep(0.1)\n    assert vars(conf.Options)['dep' + 'th']\n"
    project.commit(conf="class Options:\n    depth = 4\n", test_a=tests + reader)
    project.pytest("--rtp-record")
    project.commit(conf="class Options:\n    depth = 5\n")
    assert project.pytest("--rtp").ran[0] == "last"


@pytest.mark.parametrize("settings", ["pytest.ini", "ci/pytest.ini", "tests/pytest.ini"])
def test_ids_are_relative_to_the_project_wherever_the_settings_are(project, settings):
    project.write(settings, "[pytest]")
    project.write("tests/deep/test_a.py", "class TestA:\n    def test_one(self): pass")
    project.write(
        "../show_ids.py",
        """
        import os
        from pytest_rtp.ids import project_id

        def pytest_itemcollected(item):
            for node in (item, item.parent, item.parent.parent, item.session):
                print("id=" + project_id(node, os.getcwd()))
        """,
    )
    output = project.pytest("-s", "-c", settings, "tests", plugins=["show_ids"]).output
    ids = [line.partition("id=")[2] for line in output.splitlines() if "id=" in line]
    file = "tests/deep/test_a.py"
    assert ids == [f"{file}::TestA::test_one", f"{file}::TestA", file, ""]


@pytest.mark.parametrize("read", ["open(name).read()", "pathlib.Path(name).read_text()"])
def test_a_data_file_may_end_in_py(project, read):
    cases = {f"data/{name}": "x = 1\n" for name in ("alpha", "beta", "gamma")}
    tests = f"""
        import pathlib, pytest

        def test_imports():
            import data.gamma

        @pytest.mark.parametrize("number", range(3))
        def test_formats(number):
            name = sorted(map(str, pathlib.Path("data").glob("*.py")))[number]
            assert {read}
        """
    project.commit(test_a=tests, **cases)
    project.pytest("--rtp-record")
    project.write("data/gamma.py", "x = 2\n")
    assert project.pytest("--rtp-top=1").ran == ["formats[2]"]
    assert project.rank("--scorer=coverage", "--explain").count("opened data/gamma.py") == 1


def test_code_elsewhere_in_the_repository_is_recorded_by_its_relative_path(project):
    project.write("services/api/pytest.ini", "[pytest]")
    project.write("services/api/test_a.py", "import shop\ndef test_one(): shop.discount(1)")
    spool = project.outside / "spool"
    path = os.pathsep.join([project.env["PYTHONPATH"], str(project.root)])
    project.pytest(
        "services/api", plugins=["pytest_rtp.recorder"], RTP_SPOOL=str(spool), PYTHONPATH=path
    )
    (file,) = spool.iterdir()
    events = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    paths = {event["path"] for event in events if event["event"] == "file"}
    assert paths == {"test_a.py", "../../shop.py"}
