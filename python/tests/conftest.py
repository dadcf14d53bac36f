"""A git repository with a small project, and real pytest runs in it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

SHOP = """
def greet(name):
    return "Hello " + name


def shipping(weight):
    return weight * 2


def discount(price):
    return price - 5
"""

# Logs each test as it ends, outside the project, so that the change stays as the test made it.
WITNESS = """
import os

def pytest_runtest_logreport(report):
    if report.when == "teardown" and "PYTEST_XDIST_WORKER" not in os.environ:
        with open(os.environ["WITNESS"], "a", encoding="utf-8") as log:
            print(report.nodeid.partition("::")[2].replace("test_", ""), file=log)
"""


@dataclass
class Run:
    code: int
    output: str
    ran: list

    @property
    def warnings(self):
        return [line for line in self.output.splitlines() if line.startswith("rtp: warning")]


@dataclass
class Events:
    """What `rtp test --format json` printed."""

    code: int
    outcomes: dict
    summary: dict
    warnings: list

    @property
    def ran(self):
        return sorted(id.rpartition("::test_")[2] for id in self.outcomes)

    @property
    def failed(self):
        return {id for id, outcome in self.outcomes.items() if outcome == "failed"}


class Project:
    def __init__(self, folder):
        self.outside = folder
        self.root = folder / "my shöp"
        self.root.mkdir()
        (folder / "witness.py").write_text(WITNESS)
        inherited = ("PYTEST_", "RTP_DIR", "GIT_", "COV_", "COVERAGE_")
        self.env = {
            **{key: value for key, value in os.environ.items() if not key.startswith(inherited)},
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), str(folder)]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "WITNESS": str(folder / "ran.txt"),
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        self.git("init", "-q")
        self.write(".gitignore", ".coverage*\n")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=self.root, env=self.env, check=True)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(textwrap.dedent(text), encoding="utf-8")

    def commit(self, **files):
        for name, text in files.items():
            self.write(f"{name}.py", text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def edit(self, old, new, path="shop.py"):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        self.write(path, text.replace(old, new))

    def touch_discount(self):
        self.edit("price - 5", "-5 + price")

    def break_discount(self):
        self.edit("price - 5", "price + 5")

    def pytest(self, *arguments, plugins=(), stdin="", **env):
        log = Path(self.env["WITNESS"])
        log.write_text("")
        loaded = [f"-p{name}" for name in ("pytest_rtp.plugin", "witness", *plugins)]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *loaded, *arguments],
            cwd=self.root,
            env={**self.env, **env},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        print(done.stdout)
        return Run(done.returncode, done.stdout, log.read_text(encoding="utf-8").splitlines())

    def start_rtp(self, *arguments, folder=None, **env):
        command = [self.env.get("RTP_BINARY", "rtp"), "test", "--format=json", "--python"]
        return subprocess.Popen(
            [*command, sys.executable, *arguments],
            cwd=folder or self.root,
            env={**self.env, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def rtp(self, *arguments, **options):
        process = self.start_rtp(*arguments, **options)
        events = [json.loads(line) for line in process.communicate(timeout=300)[0].splitlines()]
        print("".join(event["text"] for event in events if event["event"] == "output"))
        outcomes = {event["id"]: event["outcome"] for event in events if event["event"] == "test"}
        warnings = [event["text"] for event in events if event["event"] == "warning"]
        return Events(process.returncode, outcomes, events[-1], warnings)

    def affected(self, *arguments, **options):
        return self.rtp("--affected", *arguments, **options)

    def rank(self, *arguments):
        return self.command("rank", *arguments)

    def command(self, *arguments):
        command = [self.env.get("RTP_BINARY", "rtp"), *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.env, encoding="utf-8")


@pytest.fixture
def project(tmp_path):
    """The shop's code, and no tests yet."""
    assert os.environ.get("RTP_BINARY") or shutil.which("rtp"), "put target/debug on PATH"
    project = Project(tmp_path)
    project.write("pytest.ini", "[pytest]\nmarkers = slow\n")
    project.commit(shop=SHOP)
    return project


@pytest.fixture
def shop(project):
    """With four tests, of which only the last has to do with discounts."""
    project.commit(
        test_a="""
        import pytest, shop

        def test_greet():
            assert shop.greet("x") == "Hello x"

        @pytest.mark.slow
        def test_shipping():
            assert shop.shipping(1) == 2
        """,
        test_b="""
        import shop

        def test_other():
            assert shop.greet("")

        def test_discount():
            assert shop.discount(10) == 5
        """,
    )
    return project
