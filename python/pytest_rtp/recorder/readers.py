"""Tells from the stack on whose behalf something is read."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from .paths import ProjectPaths

# A reader is one of these, or else the name of an installed package.
PROJECT, PYTEST, NOBODY = "<project>", "<pytest>", "<nobody>"
_STANDARD = "<standard>"
_RUNNER = {"_pytest", "pytest", "pluggy", "xdist", "execnet", "iniconfig"}
# They read the project's files for their own ends.
_TOOLS = {"coverage", "pytest_cov", "pytest_rtp", "rtp_pytest", "_rtp_child", "testmon"}


class Readers:
    def __init__(self, project: ProjectPaths) -> None:
        self._project = project
        self._standard_library = os.path.dirname(os.__file__)
        self._ours = os.path.dirname(os.path.abspath(__file__))
        self._known: dict[str, str] = {}

    def find(self) -> tuple[str, list[str]]:
        """The reader, and the modules on the stack from the innermost up to its own."""
        frame: FrameType | None = sys._getframe(1)
        through = []
        while frame is not None:
            # The wrappers and hooks that stand between a reader and us have this mark.
            name = frame.f_globals.get("__name__")
            if type(name) is str and "_IS_SEE_THROUGH" not in frame.f_globals:
                through.append(name)
                reader = self.of(frame)
                if reader != _STANDARD:
                    return reader, through
            frame = frame.f_back
        # With no frame at all, the interpreter is opening the script that it was asked to run.
        return PROJECT, through or ["runpy"]

    def of(self, frame: FrameType) -> str:
        """Whose code a frame runs."""
        file, name = frame.f_globals.get("__file__"), frame.f_globals.get("__name__")
        if type(file) is not str or type(name) is not str:
            return _STANDARD
        if file not in self._known:
            self._known[file] = self._reader_in(file, name)
        return self._known[file]

    def _reader_in(self, file: str, module: str) -> str:
        package = module.partition(".")[0]
        if file.startswith(self._ours):
            return NOBODY
        if self._project.relative(file) is not None:
            return PROJECT
        if package in _TOOLS or module.startswith("hypothesis.internal.constants"):
            return NOBODY
        if package in _RUNNER:
            return PYTEST
        is_installed = "site-packages" in file or "dist-packages" in file
        if file.startswith(self._standard_library) and not is_installed:
            return _STANDARD
        return PROJECT if package == "__main__" else package
