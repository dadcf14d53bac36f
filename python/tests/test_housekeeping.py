"""What a run leaves on the disk and sends to the terminal, and what the wheel is made from."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs file locks or a terminal")


@posix_only
def test_the_folder_of_a_killed_recording_is_removed_by_the_next_run(shop):
    temporary = shop.outside / "tmp"
    temporary.mkdir()
    shop.write("test_z.py", "import os\ndef test_killed(): os.kill(os.getpid(), 9)\n")
    assert shop.pytest("--rtp-record", TMPDIR=str(temporary)).code == -9
    assert list(temporary.glob("rtp-*"))
    shop.pytest("--rtp", "test_a.py", TMPDIR=str(temporary))
    assert not list(temporary.glob("rtp-*"))


@posix_only
@pytest.mark.parametrize(
    "arguments", [["rank"], ["rank", "--format=ids"], ["rank", "--explain"], ["test"]]
)
def test_escape_codes_in_a_tests_name_do_not_reach_the_terminal(project, arguments):
    project.commit(
        **{"test_\x1b]0;title\x07": "import shop\ndef test_it(): assert shop.discount(5) == 0"}
    )
    project.break_discount()
    command = [project.env.get("RTP_BINARY", "rtp"), *arguments]
    if arguments == ["test"]:
        command += ["--python", sys.executable]
    screen = subprocess.check_output(
        [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])", *command],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
    )
    assert b"]0;title" in screen
    assert b"\x1b]0;" not in screen


def test_no_file_reaches_the_wheel_through_a_symbolic_link():
    """Where git makes no links, each would be a line of text."""
    package = Path(__file__).parents[1] / "pytest_rtp"
    assert (package / "recorder" / "__init__.py").is_file()
    assert not [path for path in package.rglob("*") if path.is_symlink()]
