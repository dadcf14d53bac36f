"""The two folders that a ranked session needs: the project's root, and one for its own files."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import tempfile
from typing import Any

if sys.platform != "win32":
    import fcntl


def project_root(config: Any) -> str:
    """pytest's rootdir, or the folder above it that also holds the tests.

    Under `-c ci/pytest.ini` the rootdir is `ci`, which holds nothing of the project.
    """
    rootdir, start = str(config.rootdir), str(config.invocation_params.dir)
    arguments = getattr(config, "args", None) or config.known_args_namespace.file_or_dir
    named = (os.path.join(start, str(argument).partition("::")[0]) for argument in arguments)
    paths = [os.path.abspath(path) for path in named if os.path.exists(path)]
    with contextlib.suppress(ValueError):  # They are on several drives.
        common = os.path.commonpath([rootdir, *paths])
        # Tests from somewhere else entirely must not make the project as large as the disk.
        if os.path.commonpath([common, start]) == start:
            return common
    return rootdir


class LockedFolder:
    """A temporary folder. If this process is killed, a later rtp sees that and removes it."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="rtp-")
        self._lock = os.open(os.path.join(self.path, "rtp-scratch.lock"), os.O_WRONLY | os.O_CREAT)
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # An empty lock file is left alone.
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.write(self._lock, b"held")

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._lock)
        shutil.rmtree(self.path, ignore_errors=True)
