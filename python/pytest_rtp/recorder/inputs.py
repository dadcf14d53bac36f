"""The recorder of a run whose results are to carry over. It adds every input to the spool."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator

import pytest

from .coverage import Code, Coverage
from .families import PLUGIN_NAME, Families
from .hooks import Recorder
from .paths import ProjectPaths
from .watcher import InputWatcher

_PLUGIN_NAME = "rtp-input-watcher"


class EarlyStart:
    """Watches from before the first `conftest.py`, until an `InputRecorder` takes over."""

    def __init__(self, config: Any, root: str, folder: str, *, lines: bool) -> None:
        self.root, self.plugins = root, config.pluginmanager
        self.modules = dict(sys.modules)
        # pytest-cov is about to start, and would take the tracer's place.
        yields = bool(getattr(config.known_args_namespace, "cov_source", None))
        self.watcher = InputWatcher(ProjectPaths(root), folder, lines=lines, yields=yields)
        config.pluginmanager.register(self, _PLUGIN_NAME)
        config.add_cleanup(self.watcher.close)

    @staticmethod
    def of(config: Any) -> EarlyStart | None:
        start: EarlyStart | None = config.pluginmanager.get_plugin(_PLUGIN_NAME)
        return start


class InputRecorder(Recorder):
    """rtp finds the files of one session by `token`, with which their names begin."""

    def __init__(self, start: EarlyStart, folder: str, token: str, *, is_repeatable: bool) -> None:
        super().__init__(start.root, folder, coverage=False, watcher=start.watcher, prefix=token)
        self._inputs = start.watcher
        self._modules_at_start = start.modules
        self._is_repeatable = is_repeatable
        self._families = Families(token, self._id_of)
        start.plugins.register(self._families, PLUGIN_NAME)
        self._family: dict[str, int] | None = None
        self._module_count = 0
        self._known_modules: set[str] = set()
        self._known_folders: set[str] = set()

    def pytest_plugin_registered(self, plugin: Any) -> None:
        file = getattr(plugin, "__file__", None) if type(plugin) is type(sys) else None
        path = self._project.relative(file) if isinstance(file, str) else None
        if path is not None and not path.endswith("conftest.py"):
            self._spool.add({"event": "plugin", "path": path})

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """The workers collect and run the tests, and tracing would only slow their controller."""
        self._inputs.close()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        """What is done to collect a file counts for that file's tests."""
        file = collector.getparent(pytest.File)
        path = file and self._project.relative(str(file.path))
        if not path or (isinstance(file, pytest.Package) and file.path.is_dir()):
            yield
            return
        self._inputs.take(self._stack[0])
        yield
        coverage = Coverage()
        self._inputs.take(coverage)
        # Only of an ordinary module does rtp know which parts make the tests.
        if type(file) is not pytest.Module and not isinstance(file, pytest.Package):
            coverage.read.add(f"file:{file.path}")
        self._add_shared({"event": "collecting", "path": path}, coverage)

    def _add_shared(self, event: dict[str, Any], coverage: Coverage) -> None:
        """What runs outside the tests is an import to the ranking."""
        coverage.imported += [each for each in coverage.ran if getattr(each[0], "is_function", 0)]
        functions = (code for code in coverage.called if code.is_function)
        coverage.imported += [(code, code.find_all_lines()) for code in functions]
        self._spool.add(event, coverage)

    def pytest_collection_finish(self, session: Any) -> None:
        self._inputs.take(self._stack[0])
        self._inputs.pause()
        settings = getattr(session.config, "inipath", None)
        event = {"event": "session", "settings": settings and str(settings)}
        self._stack[0].read.update(self._loaded_before_start())
        self._add_shared(event, self._stack[0])
        searched = Coverage()
        searched.read = self._inputs.searched
        self._spool.add({"event": "searched", "is_repeatable": self._is_repeatable}, searched)
        self._add_findings()
        super().pytest_collection_finish(session)

    def _loaded_before_start(self) -> list[str]:
        """These modules serve every test, and nobody saw what their import did."""
        reads = []
        for name, module in self._modules_at_start.items():
            file = _file_of(module)
            if file and self._project.relative(file) and self._inputs.reads.files.input_at(file):
                reads.append("file:" + file)
            elif file and "." not in name and name not in getattr(sys, "stdlib_module_names", ()):
                reads.append("preloaded:" + name)
        return reads

    def _add_findings(self) -> None:
        """All that the tests share must be in the spool before the test that relies on it."""
        inputs, spool = self._inputs, self._spool
        statements, inputs.statements = inputs.statements, []
        for module, line, coverage in statements:
            self._add_shared({"event": "statement", "code": module, "line": line}, coverage)
        origins, inputs.origins = inputs.origins, []
        for what, callers, package in origins:
            event: dict[str, Any] = {"event": "origin", "callers": callers, "package": package}
            coverage = Coverage()
            if isinstance(what, Code):
                event["code"] = what
            else:
                coverage.read.add(what)
            spool.add(event, coverage)
        while inputs.children is not None and inputs.children.reports:
            pid, coverage = inputs.children.reports.popitem()
            spool.add({"event": "child", "pid": pid}, coverage)
        if len(sys.modules) != self._module_count:
            self._module_count = len(sys.modules)
            self._add_places()

    def _add_places(self) -> None:
        """The folders that modules come from, and the installed copies of the project's files."""
        folders = [entry for entry in sys.path if isinstance(entry, str)]
        for name in sys.modules.keys() - self._known_modules:
            self._known_modules.add(name)
            file = _file_of(sys.modules.get(name))
            path = self._project.relative(file) if file and "-packages" in file else None
            if path:
                self._spool.add({"event": "copy", "path": path, "installed": file})
            if file and "." not in name:
                steps = 2 if os.path.basename(file).startswith("__init__.") else 1
                folders.append(file.rsplit(os.sep, steps)[0])
        for folder in set(folders) - self._known_folders:
            self._known_folders.add(folder)
            path = self._inputs.reads.files.input_at(os.path.join(folder, "x.py"))
            if path is not None:
                self._spool.add({"event": "place", "folder": os.path.dirname(path)})

    def begin_test(self, item: Any) -> None:
        self._family = self._families.of(item)
        self._inputs.resume()
        super().begin_test(item)
        self._inputs.is_in_test = True
        if not isinstance(item, pytest.Function):
            self._stack[0].read.add(f"file:{item.path}")

    def end_test(self) -> None:
        super().end_test()
        self._inputs.pause()
        self._inputs.is_in_test = False
        self._add_findings()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:  # type: ignore[override]
        self.note_fixtures(item)
        if self._test is not None:
            asked = getattr(getattr(item, "_request", None), "_fixture_defs", {})
            self._test["family"] = self._family
            self._test["names"] = list({*getattr(item, "fixturenames", ()), *asked})

    # It watches the whole of a test, with the hooks that report on it.
    pytest_runtest_setup = pytest_runtest_call = None  # type: ignore[assignment]

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._inputs.take(Coverage())
        self._add_findings()
        for path in self._inputs.reads.files.restored():
            self._spool.add({"event": "restored", "path": path})
        self._spool.flush()


def _file_of(module: object) -> str | None:
    """It is read so that no lazy module wakes."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except (AttributeError, TypeError):
        return None
    return file if isinstance(file, str) else None
