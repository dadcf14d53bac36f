"""Notes the lines that run before the first test, while pytest imports and collects."""

from __future__ import annotations

from typing import Any

import pytest

from .coverage import Code, Coverage
from .paths import ProjectPaths
from .tracers import Tracer, best_tracer

_PLUGIN_NAME = "rtp-import-tracer"


class ImportTracer:
    """Notes the lines of the project that run between `start` and `stop`."""

    def __init__(self, root: str) -> None:
        self._project = ProjectPaths(root)
        self._tracer: Tracer | None = None
        self._coverage = Coverage()

    def start(self) -> None:
        self._tracer = best_tracer(self._project)
        self._tracer.resume()
        # Otherwise `skipif(sys.gettrace())` would skip a test only when it is recorded.
        self._tracer.hide()

    def stop(self) -> dict[str, list[int]]:
        """Returns the lines that ran, by the path of their file in the project."""
        lines: dict[str, set[int]] = {}
        for body, ran in self.finish().ran:
            lines.setdefault(body.path, set()).update(filter(None, ran))
        return {path: sorted(ran) for path, ran in lines.items()}

    def finish(self) -> Coverage:
        """Like `stop`, with the lines in the form that the spool takes. It may be called again."""
        tracer, self._tracer = self._tracer, None
        if tracer is not None:
            tracer.pause()
            tracer.take(self._coverage)
            tracer.close()
        return self._coverage

    def pytest_collection_finish(self) -> None:
        self.finish()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """The workers collect and run the tests, and tracing would only slow their controller."""
        self.finish()


def trace_imports(config: Any, root: str | None = None) -> ImportTracer:
    """Starts noting what imports run, unless this session already does, until collection ends.

    A `Recorder` calls this when collection begins. pytest imports the first conftest files before
    that, so a plugin that will record calls it in `pytest_load_initial_conftests`.
    """
    tracer: ImportTracer | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
    if tracer is None:
        tracer = ImportTracer(root or str(getattr(config, "rootpath", None) or config.rootdir))
        config.pluginmanager.register(tracer, _PLUGIN_NAME)
        config.add_cleanup(tracer.finish)
        tracer.start()
    return tracer


def take_imports(config: Any, project: ProjectPaths) -> Coverage:
    """Ends what `trace_imports` began. Keeps only functions, since all else runs at import."""
    coverage = Coverage()
    tracer = config.pluginmanager.get_plugin(_PLUGIN_NAME)
    for body, lines in [] if tracer is None else tracer.finish().ran:
        if isinstance(body, Code) and body.is_function:
            # The tracer may have known only pytest's rootdir, and not the project's root.
            path = project.relative(body.code.co_filename)
            if path is not None:
                coverage.imported.append((Code(body.code, path), lines))
    return coverage
