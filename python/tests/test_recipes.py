"""The commands of the CI recipes work, each job in its own shallow clone with a restored cache."""

import shutil
import subprocess
import sys

import pytest
import yaml
from test_manual import BLOCK, ROOT, new_users_environment, read

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the recipes are for a POSIX shell")

BLOCKS = BLOCK.findall(read(ROOT / "docs/guides/ci.md"))
GITHUB, GITLAB = (yaml.safe_load(text) for language, text in BLOCKS if language == "yaml")
STORE = ".rtp/runs.sqlite"
PLUGIN = {"PYTEST_ADDOPTS": "-p pytest_cov"}


class Service:
    """Stands for the CI service: it clones, keeps the cache, and runs commands."""

    def __init__(self, project):
        self.project = project
        self.cache = project.outside / "cache.sqlite"
        self.artifacts = project.outside / "artifacts"
        self.summary = project.outside / "summary.md"
        self.jobs = 0
        self.output = ""

    def check_out(self, depth):
        self.jobs += 1
        folder = self.project.outside / f"job {self.jobs}"
        self.project.git("clone", "-q", f"--depth={depth}", self.project.root.as_uri(), folder)
        assert (folder / ".git/shallow").exists()
        if self.cache.exists():
            (folder / ".rtp").mkdir()
            shutil.copy(self.cache, folder / STORE)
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


def github_job(service, job, event, shard):
    codes = []
    variables = {**job.get("env", {}), "SHARD": str(shard)}
    variables["GITHUB_STEP_SUMMARY"] = str(service.summary)
    for step in job["steps"]:
        action, inputs = step.get("uses", "").partition("@")[0], step.get("with", {})
        if step.get("if", "always()") not in ("always()", f"github.event_name == '{event}'"):
            continue
        if action == "actions/checkout":
            folder = service.check_out(inputs.get("fetch-depth", 1))
        elif action == "actions/upload-artifact":
            (service.artifacts / f"shard-{shard}").mkdir(parents=True, exist_ok=True)
            for path in inputs["path"].splitlines():
                shutil.copy(folder / path, service.artifacts / f"shard-{shard}")
        elif action == "actions/download-artifact":
            shutil.move(service.artifacts, folder / inputs["path"])
        elif action == "actions/cache/save":
            shutil.copy(folder / inputs["path"], service.cache)
        elif "run" in step:
            codes.append(service.run(step["run"], folder, **variables))
    return max(codes)


def github(service, base):
    test, merge = GITHUB["jobs"].values()
    event = "pull_request" if base else "push"
    shards = test["strategy"]["matrix"]["shard"]
    codes = [github_job(service, test, event, shard) for shard in shards]
    return sorted(codes), github_job(service, merge, event, None)


def gitlab(service, base):
    def job(description, folder, **variables):
        commands = [*description["script"], *description.get("after_script", ())]
        variables["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = base
        variables["COVERAGE_FILE"] = GITLAB["variables"]["COVERAGE_FILE"]
        return max(service.run(command, folder, **variables) for command in commands)

    codes, total = [], GITLAB["test"]["parallel"]
    for index in range(1, total + 1):
        folder = service.check_out(GITLAB["variables"]["GIT_DEPTH"])
        numbers = {"CI_NODE_INDEX": str(index), "CI_NODE_TOTAL": str(total)}
        codes.append(job(GITLAB["test"], folder, **numbers))
        shutil.copytree(folder / "shards", service.artifacts, dirs_exist_ok=True)
    folder = service.check_out(GITLAB["variables"]["GIT_DEPTH"])
    shutil.move(service.artifacts, folder / "shards")
    code = job(GITLAB["merge"], folder)
    shutil.copy(folder / STORE, service.cache)
    return sorted(codes), code


def set_floor(shop, percent, unrun=""):
    settings = f"relative_files = true\nsource = .\n[coverage:report]\nfail_under = {percent}\n"
    shop.write("tox.ini", "[coverage:run]\n" + settings)
    shop.commit(unrun=unrun)


@pytest.mark.parametrize("pipeline", [github, gitlab])
def test_the_joined_coverage_is_held_to_the_floor(shop, pipeline):
    service = Service(shop)
    set_floor(shop, 90, unrun="x = 1\n" * 100)
    assert pipeline(service, "") == ([0, 0, 0], 2)
    assert "less than fail-under=90" in service.output


@pytest.mark.parametrize("pipeline", [github, gitlab])
def test_main_records_and_a_request_that_breaks_a_test_fails_in_one_shard(shop, pipeline):
    service = Service(shop)
    set_floor(shop, 90)
    assert pipeline(service, "") == ([0, 0, 0], 0)
    assert "coverage floor of 90% was not checked" in service.output

    base = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=shop.root, text=True).strip()
    shop.git("checkout", "-qb", "request")
    shop.break_discount()
    shop.commit()
    shop.commit(test_c="def test_new():\n    pass\n")
    if pipeline is github:
        shop.git("checkout", "-qb", "merged", base)
        shop.git("merge", "-q", "--no-ff", "-m", "Merge", "request")
    service.output = ""
    assert pipeline(service, base) == ([0, 0, 1], 0)
    assert "ran a rare branch of discount" in service.output, "the cache was not used"
    assert "warning" not in service.output and "needs every test, since" not in service.output
    report = read(service.summary) if pipeline is github else service.output
    assert "5 recorded tests" in report and "0.95" in report
