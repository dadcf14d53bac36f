"""What the plugin needs so that results carry over: a recorder that is there from the start."""

from __future__ import annotations

import os
import sys
import time
from typing import Any

from .folders import LockedFolder, project_root
from .recorder.inputs import EarlyStart, InputRecorder

_PLUGIN_NAME = "rtp-keeping"
# A spool folder holds one session, with all its workers.
_TOKEN = "inputs-"


class Keeping:
    """Made before the first `conftest.py` is loaded."""

    def __init__(self, config: Any, *, lines: bool) -> None:
        parameters = config.invocation_params
        # The JSON of `Started` in the binary.
        self.started = {
            "python": sys.executable,
            "folder": str(parameters.dir),
            "arguments": [str(argument) for argument in parameters.args],
            "variables": dict(os.environ),
            "time": time.time(),
            "token": _TOKEN,
        }
        folder = LockedFolder()
        config.add_cleanup(folder.remove)
        self._start = EarlyStart(config, project_root(config), folder.path, lines=lines)
        self.looking_away = self._start.watcher.looking_away
        config.pluginmanager.register(self, _PLUGIN_NAME)

    @staticmethod
    def of(config: Any) -> Keeping | None:
        keeping: Keeping | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        return keeping

    def recorder(self, root: str, spool: str) -> InputRecorder | None:
        """None if the project's root has turned out to be another than it seemed."""
        if root != self._start.root:
            self._start.watcher.close()
            return None
        return InputRecorder(self._start, spool, _TOKEN, is_repeatable=False)
