"""The manual is true: its commands print what it shows, its links work, and it has every flag."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "fuzz/README.md",
    ROOT / "datasets/README.md",
    *sorted(ROOT.glob("examples/*/README.md")),
    *sorted(ROOT.glob("docs/**/*.md")),
]
BLOCK = re.compile(r"^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LONG_FLAG = r"--[a-z][a-z-]*"
CARGO_RUN = "cargo run --quiet --bin rtp --"


def read(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def binary() -> str:
    found = os.environ.get("RTP_BINARY") or shutil.which("rtp")
    assert found, "put target/debug on PATH"
    return os.path.abspath(found)


def transcript(page: Path) -> list[tuple[str, str]]:
    """Each command of the page's `console` blocks, with the output that is shown after it."""
    text = "".join(body for language, body in BLOCK.findall(read(page)) if language == "console")
    steps = (step.partition("\n") for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:])
    return [(command, output) for command, _, output in steps]


def without_times(output: str) -> str:
    """Masks what depends on the clock: durations, and the progress that a slow run prints."""
    output = re.sub(r"^(so far |rtp: \d+ of \d+ \w+, .* left).*\n", "", output, flags=re.MULTILINE)
    return re.sub(r"\d+\.\d+ ?s\b", "TIME", output)


def new_users_environment() -> dict[str, str]:
    """It has rtp and pytest, no other plugin, and commits whose hashes are always the same."""
    inherited = ("PYTEST_", "RTP_", "GIT_", "COV_", "COVERAGE_", "CONDA_", "UV_", "VIRTUAL_ENV")
    inherited += ("COLUMNS", "PY_COLORS", "FORCE_COLOR")
    env = {key: value for key, value in os.environ.items() if not key.startswith(inherited)}
    folders = [os.path.dirname(binary()), os.path.dirname(sys.executable), env["PATH"]]
    env["PATH"] = os.pathsep.join(folders)
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    for role in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{role}_NAME"] = "test"
        env[f"GIT_{role}_EMAIL"] = "test@example.invalid"
        env[f"GIT_{role}_DATE"] = "2025-03-14T12:00:00Z"
    return env


def shell(command: str, folder: Path) -> str:
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=new_users_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    ).stdout


def follow(page: Path, workspace: Path) -> list[tuple[str, str]]:
    """Runs the page's commands in a repository that holds only the sample, as a reader would."""
    folder = workspace / "rtp"
    leftovers = shutil.ignore_patterns(".rtp", ".pytest_cache", "__pycache__")
    shutil.copytree(ROOT / "examples/bookshop", folder / "examples/bookshop", ignore=leftovers)
    shutil.copy(ROOT / ".gitignore", folder)
    assert shell("git init -q && git add . && git commit -qm Sample", folder) == ""
    printed = []
    for command, _ in transcript(page):
        if command.startswith("cd "):
            folder = folder / command[len("cd ") :]
            printed.append((command, ""))
        else:
            printed.append((command, shell(command.replace(CARGO_RUN, "rtp"), folder)))
    return printed


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
@pytest.mark.parametrize("name", ["README.md", "docs/getting-started.md"])
def test_commands_print_what_the_page_shows(name: str, tmp_path: Path) -> None:
    shown = transcript(ROOT / name)
    assert any(command.startswith("rtp test") for command, _ in shown)
    for (command, expected), (_, actual) in zip(shown, follow(ROOT / name, tmp_path)):
        assert without_times(actual) == without_times(expected), command


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def relative_links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the repository."""
    links = re.findall(r"\]\(([^):]+)\)", BLOCK.sub("", read(page)))
    parts = (link.partition("#") for link in links)
    return [((page.parent / path if path else page).resolve(), anchor) for path, _, anchor in parts]


def test_every_link_and_anchor_exists() -> None:
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_to_every_page() -> None:
    linked = {target for target, _ in relative_links(ROOT / "README.md")}
    assert [page for page in ROOT.glob("docs/**/*.md") if page.resolve() not in linked] == []


def reference_of(command: str) -> str:
    """The reference's introduction, which has the common flags, and the command's own section."""
    introduction, *sections = read(ROOT / "docs/reference/commands.md").split("\n## ")
    return introduction + "".join(text for text in sections if text.startswith(f"`{command}`"))


def flags_in_help(*command: str) -> set[str]:
    text = subprocess.check_output([*command, "--help"], encoding="utf-8")
    return set(re.findall(rf"^ {{2,6}}(?:-\w, )?({LONG_FLAG})", text, re.MULTILINE))


def test_the_reference_has_every_flag_of_every_command() -> None:
    overview = subprocess.check_output([binary(), "--help"], encoding="utf-8")
    names = set(re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE)) - {"help"}
    flags = {f"rtp {name}": flags_in_help(binary(), name) for name in names}
    for name in ("merge", "report", "durations"):
        flags["rtp runs"] |= flags_in_help(binary(), "runs", name)
    flags["rtp"] = flags_in_help(binary())
    assert {"--budget", "--jobs"} <= flags["rtp test"]
    missing = [
        f"{command} {flag}"
        for command in sorted(flags)
        for flag in sorted(flags[command] - set(re.findall(LONG_FLAG, reference_of(command))))
    ]
    assert missing == []


def test_the_reference_has_every_flag_of_the_plugin(project) -> None:
    flags = set(re.findall(r"--rtp[a-z-]*", project.pytest("--help").output))
    assert flags == set(re.findall(r"--rtp[a-z-]*", reference_of("pytest --rtp")))
