"""`rtp test --affected`, beyond the edits to code and data that `affected_cases.txt` has."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from xml.etree import ElementTree

import pytest
from test_manual import ROOT, binary

ALL = ["discount", "greet", "other", "shipping"]
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell or signals")


def test_an_unchanged_tree_starts_nothing_and_passes(shop):
    shop.commit(conftest="import os\nopen(os.environ['WITNESS'], 'w').close()\n")
    assert shop.affected().ran == ALL
    os.remove(shop.env["WITNESS"])
    again = shop.affected("--junit", shop.outside / "junit.xml")
    assert (again.code, again.ran, again.summary["carried"]) == (0, [], 4)
    assert not os.path.exists(shop.env["WITNESS"])
    assert len(ElementTree.parse(shop.outside / "junit.xml").findall(".//skipped")) == 4
    assert shop.rtp().ran == ALL


def test_a_failure_runs_until_it_is_mended_and_a_way_back_costs_nothing(shop):
    shop.affected()
    shop.touch_discount()
    assert shop.affected().ran == ["discount"]
    shop.git("stash", "-q")
    assert shop.affected().ran == []
    shop.git("stash", "pop", "-q")
    assert shop.affected().ran == []
    shop.edit("-5", "5")
    assert [shop.affected().code, shop.affected().code] == [1, 1]


def test_rank_names_the_input_that_changed(shop):
    shop.affected()
    shop.touch_discount()
    flags = ("--affected", "--python", sys.executable)
    assert shop.rank(*flags, "--format=ids") == "test_b.py::test_discount\n"
    assert "the function `discount` in shop.py has changed" in shop.rank(*flags, "--explain")
    shop.affected()
    shop.git("checkout", "-q", ".")
    shop.edit("== 5", "== 5.0", "test_b.py")
    assert "`test_discount` in test_b.py has changed" in shop.rank(*flags, "--explain")


def test_a_file_that_no_longer_loads_fails_the_run(shop):
    shop.affected()
    for broken in ("import missing\n", "def unused(:\n", "def unused():\n    nonlocal x\n"):
        shop.git("checkout", "-q", "shop.py")
        shop.edit("def greet", broken + "def greet")
        assert shop.affected().code == 1, broken


def test_a_hook_affects_every_test_and_a_linters_settings_none(shop):
    shop.write("tox.ini", "[flake8]\nmax-line-length = 80\n")
    shop.write("requirements.txt", "ruff==0.1\n")
    shop.commit(conftest="def pytest_report_header():\n    return 'one'\n")
    shop.affected()
    shop.edit("80", "100", "tox.ini")
    shop.edit("0.1", "0.2", "requirements.txt")
    assert shop.affected().ran == []
    shop.edit("one", "two", "conftest.py")
    assert shop.affected().ran == ALL
    shop.edit("markers = slow", "markers = slow\nxfail_strict = true", "pytest.ini")
    assert shop.affected().ran == ALL
    assert shop.affected("--", "-W", "error").ran == ALL
    assert shop.affected("--", "-q", "--tb=short").ran == []


def test_a_package_affects_the_tests_that_used_it(shop):
    packages = shop.outside / "site-packages"
    shop.env["PYTHONPATH"] += os.pathsep + str(packages)
    shop.write(packages / "money/__init__.py", "from coins import CENTS\n")
    shop.write(packages / "coins.py", "CENTS = 100\n")
    shop.write(packages / "linter/__init__.py", "VERSION = 1\n")
    shop.commit(test_c="import money\ndef test_cents():\n    assert money.CENTS == 100\n")
    shop.affected()
    shop.edit("1", "2", packages / "linter/__init__.py")
    assert shop.affected().ran == []
    shop.edit("100", "10", packages / "coins.py")
    run = shop.affected()
    assert (run.code, run.ran) == (1, ["cents"])


@pytest.mark.parametrize("flags", [[], ["--record"]])
def test_what_a_package_keeps_counts_for_the_tests_that_use_the_package(shop, flags):
    packages = shop.outside / "site-packages"
    shop.env["PYTHONPATH"] += os.pathsep + str(packages)
    framework = """
    import functools
    class Store(dict):
        set = dict.__setitem__
    cache, tags = Store(), {}
    def call(name):
        return tags[name]()
    @functools.lru_cache
    def compiled(name):
        return call(name)
    """
    shop.write(packages / "framework.py", framework)
    shop.commit(
        pages="""
        import framework
        from framework import cache
        def badge():
            return "old badge"
        def view():
            return "old view"
        framework.tags.update(badge=badge, view=view)
        def build():
            return "old top"
        def top():
            if cache.get("top") is None:
                cache.set("top", build())
            return cache.get("top")
        """,
        test_c="""
        import framework, pages, pytest
        def test_directly():
            assert pages.badge()
        def test_view():
            assert framework.call("view") == "old view"
        @pytest.mark.parametrize("time", [1, 2])
        def test_badge(time):
            assert framework.compiled("badge") == "old badge"
        @pytest.mark.parametrize("time", [1, 2])
        def test_top(time):
            assert pages.top() == "old top"
        """,
    )
    assert shop.affected(*flags).code == 0
    shop.edit("old view", "new view", "pages.py")
    assert shop.affected().ran == ["view"]
    for name in ("badge", "top"):
        shop.git("checkout", "-q", ".")
        shop.edit(f"old {name}", "new", "pages.py")
        run = shop.affected()
        assert run.failed == {f"test_c.py::test_{name}[1]", f"test_c.py::test_{name}[2]"}
        assert "greet" not in run.ran


def test_a_variable_affects_the_tests_that_read_it_and_its_value_is_not_kept(shop):
    shop.commit(test_c="import os\ndef test_key():\n    assert os.getenv('KEY') != 'bad'\n")
    shop.affected()
    assert shop.affected(UNREAD="1").ran == []
    assert shop.affected(KEY="a-private-value").ran == ["key"]
    assert shop.affected(KEY="bad").code == 1
    kept = [path for path in (shop.root / ".rtp").rglob("*") if path.is_file()]
    assert kept and not any(b"a-private-value" in path.read_bytes() for path in kept)


def test_a_docstring_affects_a_test_that_reads_one(shop):
    shop.edit("def greet(name):", 'def greet(name):\n    "Kind."')
    shop.commit(test_c="import shop\ndef test_help():\n    assert shop.greet.__doc__ == 'Kind.'\n")
    shop.affected()
    shop.edit("Kind.", "Rude.")
    assert shop.affected().ran == ["help"]


def test_a_doctest_is_affected_by_the_names_that_it_uses(shop):
    shop.write("pytest.ini", "[pytest]\nmarkers = slow\naddopts = --doctest-modules\n")
    shop.edit("def greet", "RATE = 1\ndef greet")
    shop.commit(
        notes='"""\n>>> shop.RATE\n1\n"""\n',
        conftest="""
        import pytest, shop
        @pytest.fixture(autouse=True)
        def names(doctest_namespace):
            doctest_namespace["shop"] = shop
        """,
    )
    assert shop.affected().code == 0
    shop.edit("RATE = 1", "RATE = 2")
    assert shop.affected().outcomes == {"notes.py::notes": "failed"}


def test_cases_come_and_go(shop):
    cases = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n):\n    assert n\n"
    shop.commit(test_c=cases)
    shop.affected()
    shop.edit("[1, 2]", "[1, 0]", "test_c.py")
    assert shop.affected().failed == {"test_c.py::test_n[0]"}
    shop.edit("[1, 0]", "[1]", "test_c.py")
    assert shop.affected().code == 0
    again = shop.affected()
    assert (again.ran, again.summary["carried"]) == ([], 5)


@on_unix
def test_a_compiled_extension_affects_the_tests_that_use_it(shop):
    # It is an extension only in that the import system loads it, and so needs no headers.
    source = """
    typedef struct { long head[5]; const char *name, *doc; long size; void *rest[5]; } Definition;
    static Definition definition = {{1}, "native", "old", 0};
    void *PyModuleDef_Init(Definition *);
    void *PyInit_native(void) { return PyModuleDef_Init(&definition); }
    """

    def build(text):
        late = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        command = ["cc", "-shared", "-fPIC", *late, "-xc", "-", "-o", shop.root / "native.so"]
        subprocess.run(command, input=text, text=True, check=True)

    build(source)
    shop.write(".gitignore", "*.so\n")
    shop.commit(
        test_c="import native\ndef test_native():\n    assert 'old' in vars(native).values()"
    )
    assert shop.affected().code == 0
    build(source.replace("old", "new"))
    run = shop.affected()
    assert (run.code, run.ran) == (1, ["native"])


@on_unix
def test_a_program_that_cannot_be_followed_may_read_any_file(shop):
    shop.write("price.txt", "1\n")
    script = (
        "import subprocess\ndef test_grep():\n    subprocess.check_call(['grep', '1', 'price.txt'])"
    )
    shop.commit(test_c=script)
    shop.affected()
    assert shop.affected().ran == []
    shop.write("price.txt", "2\n")
    run = shop.affected()
    assert (run.code, run.ran) == (1, ["grep"])


def test_the_outside_world_makes_a_test_run_every_time(shop):
    # The events are those of a connection, and none is made.
    shop.commit(
        test_c="""
        import sys, pytest

        @pytest.mark.parametrize("host", ["192.0.2.1", "example.invalid", "127.0.0.1", "::1"])
        def test_to(host):
            sys.audit("socket.connect", None, (host, 80))

        def test_local_socket():
            sys.audit("socket.connect", None, "/run/shop.sock")
        """
    )
    shop.affected()
    assert shop.affected().ran == ["to[192.0.2.1]", "to[example.invalid]"]
    shop.write("rtp.toml", 'always-run = ["test_a.py", "*::test_other"]\n')
    assert shop.affected("test_a.py", "test_b.py").ran == ["greet", "other", "shipping"]


def test_a_whole_run_finds_a_test_that_was_wrongly_spared(shop):
    # The recorder cannot know what `ctypes` asks of the C library.
    shop.commit(
        test_c="""
        import ctypes, os
        def test_hidden():
            library = ctypes.cdll.msvcrt if os.name == "nt" else ctypes.CDLL(None)
            assert not library.getenv(b"BROKEN")
        """
    )
    shop.affected()
    assert "left them out" in shop.rtp(BROKEN="1").warnings[0]
    assert shop.rtp().code == 0
    assert [shop.affected().ran, shop.affected().ran] == [["hidden"], ["hidden"]]


def test_a_flaky_test_is_never_carried(shop):
    coin = shop.outside / "coin"
    shop.commit(
        test_c=f"""
        import os
        def test_flaky():
            assert os.statvfs({str(coin)!r}) if os.name != "nt" else True
        """
    )
    assert shop.affected().code == (os.name != "nt")
    coin.write_text("")
    assert shop.affected().code == 0
    assert shop.affected().ran == ["flaky"] * (os.name != "nt")


def test_a_limited_run_keeps_its_passes_and_the_next_goes_on(shop):
    first = shop.affected("--top", "1").ran
    second = shop.affected("--budget", "1ms").ran
    assert len(first) == len(second) == 1
    assert sorted(first + second + shop.affected().ran) == ALL


@on_unix
def test_an_interrupted_run_keeps_its_passes(shop):
    began = shop.outside / "began"
    wait = f"import os, time\ndef test_wait():\n    os.mkdir({str(began)!r})\n    time.sleep(60)\n"
    shop.commit(test_c=wait)
    process = shop.start_rtp("--affected")
    while not began.exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert shop.affected().ran == ["wait"]


def test_a_file_that_is_saved_during_the_run_leaves_no_pass_for_its_new_text(shop):
    shop.write("price.txt", "1")
    shop.commit(
        test_c="""
        from pathlib import Path
        def test_price():
            assert Path("price.txt").read_text() == "1"
        def test_save():
            Path("price.txt").write_text("2")
            Path("shop.py").write_text(Path("shop.py").read_text().replace("- 5", "+ 5"))
        """
    )
    assert shop.affected().code == 0
    assert shop.affected().failed == {"test_b.py::test_discount", "test_c.py::test_price"}


def test_worktrees_share_their_passes(shop):
    shop.affected()
    other = shop.outside / "other"
    shop.git("worktree", "add", "-q", other)
    assert shop.affected(folder=other).ran == []
    shop.edit("price - 5", "-5 + price", other / "shop.py")
    assert shop.affected(folder=other).ran == ["discount"]
    shop.touch_discount()
    assert shop.affected().ran == []


def test_shards_divide_the_affected_tests(shop):
    shop.affected()
    shop.touch_discount()
    shutil.copytree(shop.root, shop.outside / "second")
    runs = [
        shop.affected("--shard=1/2"),
        shop.affected("--shard=2/2", folder=shop.outside / "second"),
    ]
    assert sorted((run.code, run.ran) for run in runs) == [(0, []), (0, ["discount"])]


def test_once_there_are_passes_a_confidence_level_cuts_among_the_affected(shop):
    shop.write("uv.lock", "version = 1\n")
    shop.commit(test_c="import os\ndef test_key():\n    assert not os.getenv('KEY')\n")
    shop.rtp("--record")
    shop.write("README.md", "Only words.")
    run = shop.rtp("--confidence=0.95")
    assert (run.code, run.ran) == (0, [])
    assert shop.rtp("--confidence=0.95", KEY="1").failed == {"test_c.py::test_key"}
    shop.rtp("--record")
    shop.write("uv.lock", "version = 2\n")
    shop.break_discount()
    run = shop.rtp("--confidence=0.95")
    assert (run.code, run.ran, run.summary["subset"]["doubt"]) == (1, ["discount"], None)


@pytest.mark.parametrize(
    "flags",
    [
        ["--", "-pxdist.plugin", "-n2"],
        ["--", "-ppytest_cov", "--cov=shop", "--cov-fail-under=100"],
        ["--record"],
        ["--no-fork", "-x"],
        ["--command", f'"{sys.executable}" -m pytest'],
    ],
    ids=["xdist", "coverage", "lines", "no fork", "a named command"],
)
def test_it_works_with(shop, flags):
    if "--command" in flags:
        del shop.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        shop.env["PYTEST_ADDOPTS"] = "-p no:randomly"
    first = shop.affected(*flags)
    assert (first.code, first.ran) == (0, ALL)
    shop.touch_discount()
    second = shop.affected(*flags)
    assert (second.code, second.ran) == (0, ["discount"])
    third = shop.affected(*flags)
    assert (third.code, third.ran) == (0, [])


@pytest.mark.parametrize("flags", [[], ["-pxdist.plugin", "-n2"]], ids=["alone", "xdist"])
def test_the_plugin(shop, flags):
    assert sorted(shop.pytest("--rtp-affected", *flags).ran) == ALL
    again = shop.pytest("--rtp-affected", *flags)
    assert (again.code, again.ran, again.warnings) == (0, [], [])
    shop.break_discount()
    broken = shop.pytest("--rtp-affected", *flags)
    assert (broken.code, broken.ran) == (1, ["discount"])
    assert "carried over the results of 3 of 4 tests" in broken.output


def test_records_without_inputs_let_no_test_be_skipped(shop):
    shop.rtp()
    assert shop.affected().ran == ALL
    shutil.rmtree(shop.root / ".rtp")
    (shop.root / ".rtp").mkdir()
    shutil.copy(ROOT / "rtp-trace/tests/format-1/runs.sqlite", shop.root / ".rtp")
    run = shop.affected()
    assert (run.ran, run.warnings) == (ALL, [])


def test_a_damaged_file_of_passes_only_makes_its_tests_run(shop):
    shop.affected()
    (ledger,) = (shop.root / ".rtp/passes").glob("*.ledger")
    content = bytearray(ledger.read_bytes())
    content[-20] ^= 1
    ledger.write_bytes(content)
    assert shop.affected().ran == ALL


def test_the_report_says_why_tests_ran(shop):
    shop.affected()
    shop.touch_discount()
    shop.affected()
    runs = json.loads(shop.command("runs", "report", "--format=json"))["affected_runs"]
    assert [(run["carried"], run["causes"]) for run in runs] == [
        (0, {"no record": 4}),
        (3, {"code": 1}),
    ]


def test_a_mutant_is_tried_again_only_if_its_code_or_its_tests_changed(shop):
    def mutate():
        shop.affected()
        command = [
            binary(),
            "mutate",
            "--base=HEAD",
            "--operators=basic",
            "--python",
            sys.executable,
        ]
        done = subprocess.run(command, cwd=shop.root, env=shop.env, capture_output=True, text=True)
        carried = re.search(r"carried over (\d+)", done.stderr)
        counts = re.search(r"(\d+) killed, (\d+) survived", done.stdout).groups()
        return *map(int, counts), int(carried[1]) if carried else 0, "control run" in done.stderr

    shop.edit("weight * 2", "weight + weight")
    shop.edit("price - 5", "min(price - 5, 9)")
    assert mutate() == (3, 1, 0, True)
    assert mutate() == (3, 1, 4, False)
    shop.edit("def greet", "def unused():\n    pass\ndef greet")
    shop.edit('greet("")', 'greet("y")', "test_b.py")
    assert mutate() == (3, 1, 4, True)
    shop.write("test_c.py", "import shop\ndef test_most():\n    assert shop.discount(99) == 9\n")
    assert mutate() == (4, 0, 3, True)
    shop.edit("== 2", "is not None", "test_a.py")
    assert mutate() == (3, 1, 3, True)


@pytest.mark.parametrize(
    "keeper",
    [
        "if name not in seen:\n    seen[name] = make()\nreturn seen[name]",
        "try:\n    return seen[name]\nexcept KeyError:\n    value = make()\nseen[name] = value\n"
        "return value",
        "return seen.get(name) or seen.setdefault(name, make())",
        "global only\nif only is None:\n    only = make()\nreturn only",
        "if self.only is None:\n    self.only = make()\nreturn self.only",
    ],
)
def test_what_a_package_keeps_under_any_name_counts_for_its_later_users(shop, keeper):
    packages = shop.outside / "site-packages"
    shop.env["PYTHONPATH"] += os.pathsep + str(packages)
    start = "seen, only = {}, None\nclass Shelf:\n  only = None\n  def get(self, name, make):\n"
    shop.write(
        packages / "framework.py", f"{start}{textwrap.indent(keeper, '    ')}\nshelf = Shelf()"
    )
    shop.commit(
        test_c="""
        import framework, shop
        def make():
            return shop.discount(10)
        def test_first():
            assert framework.shelf.get("x", make)
        def test_later():
            assert framework.shelf.get("x", make) == 5
        """
    )
    assert shop.affected().code == 0
    shop.break_discount()
    run = shop.affected()
    assert run.ran == ["discount", "first", "later"]
    assert "test_c.py::test_later" in run.failed


# The link `turn` stands for the order of a set, which no input of a test shows.
MOVING_CASES = """
import os, pytest, shop
CASES = [(shop.discount, 5), (shop.shipping, 20)][:: int(os.readlink("../turn"))]
"""
PARAMETRIZED = """
@pytest.mark.parametrize("case", CASES)
def test_price(case):
    assert case[0](10) == case[1]
"""
NUMBERED = """
def make(case):
    def check():
        assert case[0](10) == case[1]
    return check
for number, case in enumerate(CASES):
    globals()[f"test_price_{number}"] = make(case)
"""


@pytest.mark.parametrize("tests", [PARAMETRIZED, NUMBERED], ids=["parametrized", "numbered"])
@pytest.mark.parametrize("is_cut_short", [False, True])
def test_cases_that_change_places_all_run_once_one_is_affected(project, tests, is_cut_short):
    def turn(step):
        (project.outside / "turn").unlink(missing_ok=True)
        (project.outside / "turn").symlink_to(step)

    project.commit(test_a=MOVING_CASES + tests)
    turn("+1")
    assert project.affected().code == 0
    turn("-1")
    assert project.affected().ran == []

    project.break_discount()
    if is_cut_short:
        # Each of the two ids now has a pass, and both are of the same parameters.
        assert project.affected("--", "-k", "0").code == 0
    run = project.affected()
    assert (run.code, len(run.ran), run.summary["carried"]) == (1, 2, 0)

    # Cases that keep their places are affected one by one.
    project.edit("price + 5", "-5 + price")
    assert len(project.affected().ran) == 2
    project.edit("weight * 2", "2 * weight")
    assert len(project.affected().ran) == 1
