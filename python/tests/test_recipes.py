"""The commands of the CI recipes work, each job in its own shallow clone with a restored cache."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml
from test_manual import BLOCK, ROOT, new_users_environment, read

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("curl"), reason="they need a POSIX shell and curl"
)

BLOCKS = BLOCK.findall(read(ROOT / "docs/guides/ci.md"))
GITHUB, GITLAB = (yaml.safe_load(text) for language, text in BLOCKS if language == "yaml")
GREEN = ([0, 0, 0], 0)
PLUGIN = {"PYTEST_ADDOPTS": "-p pytest_cov"}


class Service:
    """Stands for the CI service: it clones, keeps what jobs save, and runs commands."""

    def __init__(self, project):
        self.project = project
        # What each branch has saved. GitLab's recipe fetches it by the path that its API has.
        self.saved = project.outside / "projects/1/jobs/artifacts"
        self.artifacts = project.outside / "artifacts"
        self.summary = project.outside / "summary.md"
        self.jobs = 0
        self.base = ""
        self.output = ""

    def check_out(self, depth):
        self.jobs += 1
        folder = self.project.outside / f"job {self.jobs}"
        self.project.git("clone", "-q", f"--depth={depth}", self.project.root.as_uri(), folder)
        assert (folder / ".git/shallow").exists()
        return folder

    def run(self, command, folder, **variables):
        if command.startswith("pip install"):
            return 0
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=folder,
            env={**new_users_environment(), "PYTHONDONTWRITEBYTECODE": "1", **PLUGIN, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        print(f"$ {command}\n{done.stdout}")
        self.output += done.stdout
        return done.returncode


def github_job(service, job, request, shard):
    codes, event = [], "pull_request" if request else "push"
    variables = {**job.get("env", {}), "SHARD": str(shard)}
    variables["GITHUB_STEP_SUMMARY"] = str(service.summary)
    own, main = service.saved / str(request or "main"), service.saved / "main"
    for step in job["steps"]:
        action, inputs = step.get("uses", "").partition("@")[0], step.get("with", {})
        if step.get("if", "always()") not in ("always()", f"github.event_name == '{event}'"):
            continue
        if action == "actions/checkout":
            folder = service.check_out(inputs.get("fetch-depth", 1))
        elif action == "actions/cache/restore" and main.exists():
            shutil.copytree(own if own.exists() else main, folder / inputs["path"])
        elif action == "actions/upload-artifact":
            path, skipped = inputs["path"].splitlines()
            ignore = shutil.ignore_patterns(skipped.rpartition("/")[2])
            shutil.copytree(folder / path, service.artifacts / f"shard-{shard}", ignore=ignore)
        elif action == "actions/download-artifact":
            shutil.move(service.artifacts, folder / inputs["path"])
        elif action == "actions/cache/save":
            shutil.rmtree(own, ignore_errors=True)
            shutil.copytree(folder / inputs["path"], own)
        elif "run" in step:
            codes.append(service.run(step["run"], folder, **variables))
    return max(codes)


def github(service, request=None):
    test, merge = GITHUB["jobs"].values()
    shards = test["strategy"]["matrix"]["shard"]
    codes = [github_job(service, test, request, shard) for shard in shards]
    return sorted(codes), github_job(service, merge, request, None)


def gitlab(service, request=None):
    def job(description, folder, **variables):
        commands = [*description["script"], *description.get("after_script", ())]
        variables.update(CI_API_V4_URL=service.project.outside.as_uri(), CI_PROJECT_ID="1")
        variables.update(CI_DEFAULT_BRANCH="main", CI_MERGE_REQUEST_IID=str(request or ""))
        variables["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = service.base
        variables["COVERAGE_FILE"] = GITLAB["variables"]["COVERAGE_FILE"]
        return max(service.run(command, folder, **variables) for command in commands)

    def start():
        folder = service.check_out(GITLAB["variables"]["GIT_DEPTH"])
        assert [service.run(line, folder) for line in GITLAB["default"]["before_script"]] == [0, 0]
        return folder

    codes, total = [], GITLAB["test"]["parallel"]
    for index in range(1, total + 1):
        folder, numbers = start(), {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": str(total)}
        codes.append(job(GITLAB["test"], folder, **numbers))
        shutil.copytree(folder / "shards", service.artifacts, dirs_exist_ok=True)
    folder = start()
    shutil.move(service.artifacts, folder / "shards")
    code = job(GITLAB["merge"], folder)
    if max(*codes, code) == 0:
        saved = service.saved / (f"refs/merge-requests/{request}/head" if request else "main")
        (saved / "raw").mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "rtp.tgz", saved / "raw")
    return sorted(codes), code


def set_floor(shop, percent, unrun=""):
    settings = f"relative_files = true\nsource = .\n[coverage:report]\nfail_under = {percent}\n"
    shop.write("tox.ini", "[coverage:run]\n" + settings)
    shop.commit(unrun=unrun)


@pytest.mark.parametrize("pipeline", [github, gitlab])
def test_the_joined_coverage_is_held_to_the_floor(shop, pipeline):
    service = Service(shop)
    set_floor(shop, 90, unrun="x = 1\n" * 100)
    assert pipeline(service) == ([0, 0, 0], 2)
    assert "less than fail-under=90" in service.output


@pytest.mark.parametrize("pipeline", [github, gitlab])
def test_a_request_runs_what_it_affects_and_its_passes_serve_only_itself(shop, pipeline):
    def push(request):
        service.output = ""
        codes = pipeline(service, request)
        assert "warning" not in service.output
        return codes, sum(map(int, re.findall(r"^done (\d+) passed", service.output, re.MULTILINE)))

    service = Service(shop)
    set_floor(shop, 90)
    assert push(None) == (GREEN, 4)
    assert "coverage floor of 90% was not checked" in service.output
    service.base = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=shop.root).decode()[
        :-1
    ]

    shop.touch_discount()
    shop.commit()
    assert push(1) == (GREEN, 1)
    assert service.output.count("no test is affected") == 2
    shop.write("README.md", "Only words.")
    shop.commit()
    assert push(1) == (GREEN, 0)
    report = read(service.summary) if pipeline is github else service.output
    assert "Runs with --affected" in report and "code (1)" in report

    shop.affected()
    shop.git("add", "--force", ".rtp/passes")
    shop.commit()
    assert push(2) == (GREEN, 1)
    shop.edit("-5 + price", "5 + price")
    shop.commit()
    assert push(2) == (([0, 0, 1], 0), 0)
