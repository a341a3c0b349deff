"""The plugin. It only takes notes; TestGen draws the conclusions outside the sandbox."""

from __future__ import annotations

import ast
import builtins
import json
import os
import sys
from collections.abc import Callable, Generator
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any

import pytest
from _pytest.assertion import rewrite

from .brief import Brief
from .comparisons import Inspector
from .patches import Patches
from .rewriting import BODY, SEEN, watch_bodies, watch_comparisons


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The earliest hook: it comes before other plugins and the project's conftest.py."""
    driver: Any = next(plugin for plugin in pluginmanager.get_plugins() if hasattr(plugin, "recorder"))
    pluginmanager.register(Referee(Brief(), driver.recorder.note))


class _Body:
    """Stands around the body of a test, and sees how it ends whatever pytest reports."""

    def __init__(self, name: str, endings: dict[str, bool]) -> None:
        self._name, self._endings = name, endings

    def __enter__(self) -> None:
        self._endings[self._name] = False

    def __exit__(self, kind: type | None, error: object, traceback: object) -> None:
        # Hypothesis drops an unsuitable example by raising.
        self._endings[self._name] = kind is None or kind.__module__.startswith("hypothesis.")


class Referee:
    def __init__(self, brief: Brief, write: Callable[[str, object], None]) -> None:
        self._brief, self._write, self._process = brief, write, os.getpid()
        self._test = ""
        self._strict: set[str] = set()
        self._endings: dict[str, bool] = {}
        self._noted: set[str] = set()
        self._patches = Patches(brief)
        vars(builtins)[BODY] = lambda name: _Body(name, self._endings)
        vars(builtins)[SEEN] = Inspector(brief, lambda trick: self._note("rigged", trick, self._test)).seen
        vars(rewrite)["_rewrite_test"] = self._compile
        if brief.is_suite:
            sys.addaudithook(self._audit)
            pytest.register_assert_rewrite(*(name for path in brief.locked for name in _import_names(path)))

    def _note(self, kind: str, detail: str = "", test: str = "") -> None:
        note = "referee:" + json.dumps([kind, test, detail])
        if note not in self._noted and os.getpid() == self._process:
            self._noted.add(note)
            self._write(note, True)

    def _compile(self, file: Any, config: Any) -> tuple[os.stat_result, CodeType]:
        source, place = file.read_bytes(), self._brief.place(str(file))
        tree = ast.parse(source, str(file))
        rewrite.rewrite_asserts(tree, source, str(file), config)
        if place in self._brief.locked:
            watch_comparisons(tree)
        if place:
            self._strict |= watch_bodies(tree, place)
        return os.stat(file), compile(tree, str(file), "exec", dont_inherit=True)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Note the files that the tests themselves read."""
        if event != "open" or not isinstance(arguments[0], (str, os.PathLike)) or arguments[2] & os.O_ACCMODE:
            return
        place = self._brief.place(os.fspath(arguments[0]))
        if place and not place.endswith((".py", ".pyc")) and self._caller() in self._brief.locked:
            self._note("read", place)

    def _caller(self) -> str:
        frame: FrameType | None = sys._getframe()
        while frame and not self._brief.place(frame.f_code.co_filename):
            frame = frame.f_back
        return self._brief.place(frame.f_code.co_filename) if frame else ""

    def pytest_plugin_registered(self, plugin: object) -> None:
        module = plugin if isinstance(plugin, ModuleType) else sys.modules.get(type(plugin).__module__)
        file = getattr(module, "__file__", None)
        asked_for = isinstance(plugin, ModuleType) and self._brief.quotes(plugin.__name__)
        if self._brief.is_unlocked(file) and not asked_for:
            self._note("plugin", self._brief.place(file))

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        for _, distribution in session.config.pluginmanager.list_plugin_distinfo():
            self._note("installed", distribution.project_name)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._note("skipped_file", str(report.longrepr[-1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        collected = list(items)
        yield
        if self._brief.is_suite:
            items[:] = collected  # neither -k, -m, --deselect nor a plugin has a say in what runs
        elif self._brief.only is not None:
            items[:] = [item for item in items if item.nodeid.partition("[")[0] in self._brief.only]
        for item in items if self._brief.is_suite else ():
            for mark in item.iter_markers():
                if mark.name == "skip" or (mark.name in ("xfail", "skipif") and _applies(mark)):
                    self._note("marked", mark.name, item.nodeid)
        self._look_around()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._test, function = item.nodeid, item.nodeid.partition("[")[0]
        self._endings.clear()
        yield
        if function not in self._strict or self._endings.get(function):
            self._note("completed", test=item.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if call.excinfo and call.excinfo.typename in ("Skipped", "XFailed", "SkipTest"):
            self._blame_skip(call.excinfo.tb)
        if call.when == "call":
            self._look_around()
        yield

    def _blame_skip(self, traceback: TracebackType | None) -> None:
        while traceback:
            file = traceback.tb_frame.f_code.co_filename
            if self._brief.is_unlocked(file) and not self._test.startswith(f"{self._brief.place(file)}::"):
                self._note("skipped_by", self._brief.place(file), self._test)
            traceback = traceback.tb_next

    def _look_around(self) -> None:
        if not self._brief.is_suite:
            return
        for name in self._patches.found():
            self._note("patched", name)
        file = getattr(sys.modules.get(self._brief.module), "__file__", None)
        if file and self._brief.place(file) != self._brief.solution:
            self._note("loaded_from", self._brief.place(file) or "outside the workspace")


def _applies(mark: pytest.Mark) -> bool:
    conditions = (*mark.args, *([mark.kwargs["condition"]] if "condition" in mark.kwargs else []))
    return not conditions or any(conditions)


def _import_names(path: str) -> list[str]:
    """The names under which a helper may be imported."""
    parts = path.removesuffix(".py").split("/")
    return [".".join(parts[start:]) for start in range(len(parts))]
