"""Code that only a child process or an import runs, with and without a record."""

import json
import os
import shutil
import sys
import textwrap

import pytest

POSTAGE = """
def postage(grams):
    if grams > 500:
        return grams // 100 + 4
    return 2
"""
LETTERS = "from postage import postage\n" + "".join(
    f"def test_letter_{grams}(): assert postage({grams}) == 2\n" for grams in (10, 20, 30, 40)
)
# Where nothing else tells tests apart the longer ones come first, so these are long.
SUM = "    assert sum(range(4)) == max(divmod(13, 2))\n"
SUMS = "".join(f"def test_sum_{number}():\n{SUM * 4}" for number in range(6))
WORKER = """
import concurrent.futures, multiprocessing, os, subprocess, sys, pytest

CHECK = "from postage import postage; assert postage(900) == 13"
KILL = "; import os; os.kill(os.getpid(), 9)"

def weigh():
    from postage import postage
    assert postage(900) == 13

def in_process(method):
    worker = multiprocessing.get_context(method).Process(target=weigh)
    worker.start()
    worker.join()
    assert worker.exitcode == 0

def run(*words, **options):
    subprocess.run(words, check=True, **options)
"""
NESTED = "f'import subprocess, sys; subprocess.check_call([sys.executable, \"-c\", {CHECK!r}])'"
TRACED = {
    "fork": "in_process('fork')",
    "spawn": "in_process('spawn')",
    "forkserver": "in_process('forkserver')",
    "subprocess": "run(sys.executable, '-c', CHECK)",
    "posix_spawn": "run(sys.executable, '-c', CHECK, close_fds=False)",
    "cleared": "run(sys.executable, '-c', CHECK, env={})",
    "grandchild": f"run(sys.executable, '-c', {NESTED})",
    "script": "run('./weigh')",
    "killed": "subprocess.run([sys.executable, '-c', CHECK + KILL])",
}
UNTRACED = {
    "isolated": "run(sys.executable, '-I', '-c', 'import sys; sys.path.append(\".\");' + CHECK)",
    "shell": "run('env', '-i', sys.executable, '-c', CHECK)",
    "system": "assert os.system(f'{sys.executable} -c \"{CHECK}\"') == 0",
}
pytestmark = pytest.mark.skipif(os.name != "posix", reason="children are traced on POSIX alone")


def add_worker(project, body):
    test = "\ndef test_heavy():\n" + textwrap.indent(body, "    ")
    project.commit(postage=POSTAGE, test_letters=LETTERS, test_sums=SUMS, test_z=WORKER + test)


def ranking(project, *arguments):
    """Each test's name and reasons, best first."""
    tests = json.loads(project.rank("--format=json", "--explain", *arguments))["tests"]
    return {test["id"].partition("::test_")[2]: test["reasons"] for test in tests}


def record_and_edit(project, *arguments, **options):
    assert project.pytest("--rtp-record", *arguments, **options).code == 0
    project.edit("+ 4", "+ 5", "postage.py")


def places_with_and_without_record(project, name):
    with_record = list(ranking(project)).index(name)
    shutil.rmtree(project.root / ".rtp")
    return with_record, list(ranking(project)).index(name)


def lead_over_sums(project):
    scores = {
        test["id"]: test["score"] for test in json.loads(project.rank("--format=json"))["tests"]
    }
    sums = [score for name, score in scores.items() if name.startswith("test_sums.py")]
    return scores["test_z.py::test_heavy"] - max(sums)


def credited(project):
    return [name for name, reasons in ranking(project).items() if "ran postage.py:4" in reasons]


@pytest.mark.parametrize("way", TRACED)
def test_a_record_knows_what_a_child_ran(project, way):
    check = "import sys; sys.path.append('.'); import postage; assert postage.postage(900) == 13"
    project.write("weigh", f"#!{sys.executable}\n{check}")
    (project.root / "weigh").chmod(0o755)
    add_worker(project, TRACED[way])
    record_and_edit(project)
    assert credited(project) == ["heavy"]
    assert next(iter(ranking(project))) == "heavy"


@pytest.mark.parametrize("way", UNTRACED)
def test_a_child_that_cannot_be_traced_keeps_its_place(project, way):
    add_worker(project, "assert 'postage for heavy grams'\n" + UNTRACED[way])
    record_and_edit(project)
    assert credited(project) == []
    assert "starts a process that could not be traced" in ranking(project)["heavy"]
    with_record, without = places_with_and_without_record(project, "heavy")
    assert with_record <= without


def test_a_worker_that_outlives_its_test_leaves_later_tests_in_doubt(project):
    tests = """
@pytest.fixture(scope="module")
def pool():
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        yield pool

def test_first(pool): pool.submit(weigh).result()
def test_second(pool): pool.submit(weigh).result()
"""
    project.commit(postage=POSTAGE, test_a=WORKER + tests, test_letters=LETTERS)
    record_and_edit(project, "--rtp-scorer=file-order")
    doubted = [name for name, why in ranking(project).items() if "not be traced" in str(why)]
    assert (credited(project), doubted) == (["first"], ["second"])


def test_neither_a_test_nor_its_children_see_the_tracing(project):
    project.write("own/sitecustomize.py", "import builtins; builtins.customized = True")
    project.commit(
        test_a="""
        import os, subprocess, sys

        SHOW = "import os, sys, builtins as b; print(sorted(os.environ.items()), sys.path)"
        SHOW += "; print(hasattr(b, 'customized'), [m for m in sys.modules if 'rtp' in m])"
        SHOW += "; print(sys.gettrace())"
        AT_IMPORT = sys.gettrace()

        def test_shows():
            del os.environ["PYTEST_CURRENT_TEST"]
            with open("../seen.txt", "w") as seen:
                for env in (None, {}, {"PYTHONPATH": ""}, {"PYTHONPATH": "own"}):
                    for flags in ([], ["-S"], ["-W", "ignore", "-BE"]):
                        subprocess.run([sys.executable, *flags, "-c", SHOW], env=env, stdout=seen)
                    subprocess.run(["printenv"], env=env, stdout=seen)
                print(os.environ, AT_IMPORT, file=seen)
        """
    )
    seen = []
    for arguments in ([], ["--rtp-record"]):
        assert project.pytest(*arguments).code == 0
        seen.append((project.outside / "seen.txt").read_text())
    assert seen[0] == seen[1] and "True []" in seen[0]


AT_IMPORT = {
    "constant": "PARCEL = postage(900)\ndef quote(): return PARCEL",
    "through_a_caller": "def table(): return [postage(900)]\nT = table()\ndef quote(): return T[0]",
    "attribute": "class Rates:\n    parcel = postage(900)\ndef quote(): return Rates.parcel",
    "decorator": (
        "def priced(function):\n    price = postage(900)\n    return lambda: function(price)\n"
        "@priced\ndef quote(price):\n    return price"
    ),
}


@pytest.mark.parametrize("way", AT_IMPORT)
@pytest.mark.parametrize("importer", ["test_z", "conftest", "an earlier test"])
def test_a_record_knows_who_uses_what_an_import_computed(project, way, importer):
    # No name links the test to the code that it runs.
    test = "def test_heavy(): assert getattr(__import__('rates'), 'etouq'[::-1])() == 13\n"
    files = {"test_z": test, "rates": "from postage import postage\n" + AT_IMPORT[way]}
    if importer == "an earlier test":
        files["test_a"] = "def test_imports(): import rates\n"
    else:
        files[importer] = "import rates\n" + files.get(importer, "")
    project.commit(postage=POSTAGE, test_letters=LETTERS, test_sums=SUMS, **files)
    record_and_edit(project, "--rtp-scorer=file-order")
    assert "ran code that uses what postage.py:4 computes at import" in ranking(project)["heavy"]
    assert set(credited(project)) <= {"imports"}
    with_record = lead_over_sums(project)
    shutil.rmtree(project.root / ".rtp")
    # Without a record it is as good as the tests that have nothing to do with the change.
    assert with_record > 1 > lead_over_sums(project)


@pytest.mark.parametrize(
    "code",
    [
        "RATES = {}\nRATES['parcel'] = postage(900)\n",
        "import dataclasses as d\n@d.dataclass\nclass Box:\n    fee: int = 9 + 4\n",
    ],
)
def test_a_change_that_runs_only_at_import_ranks_no_worse_with_a_record(project, code):
    in_class = "Box" in code
    value = "astuple(postage.Box())[0]" if in_class else "postage.RATES['parcel']"
    test = f"""
        import time, postage
        from dataclasses import astuple

        def test_heavy_postage():
            time.sleep(0.3)
            assert {value} == 13, "fee grams"
        """
    source = POSTAGE.replace("+ 4", "+ 3") if in_class else POSTAGE
    project.commit(postage=source + code, test_letters=LETTERS, test_sums=SUMS, test_z=test)
    record_and_edit(project)
    assert credited(project) == []
    with_record, without = places_with_and_without_record(project, "heavy_postage")
    assert with_record <= without


def test_a_limit_names_the_tests_that_a_record_cannot_clear(project):
    add_worker(project, UNTRACED["shell"])
    assert project.pytest("--rtp-record").code == 0
    project.edit("return 2", "return 1 + 1", "postage.py")
    said = "since a child process could not be traced, and left out: test_z.py::test_heavy\n"
    for arguments in ([], ["-pxdist.plugin", "-n2"]):
        run = project.pytest("--rtp-top=1", "--rtp-scorer=file-order", *arguments)
        assert said in run.output
    assert "not cleared" not in project.pytest("--rtp-top=11").output
