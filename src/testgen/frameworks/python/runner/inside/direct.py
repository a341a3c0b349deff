"""Call plain test functions without pytest's protocol. Anything doubtful is declined."""

from __future__ import annotations

import importlib.util
import os
import sys
import warnings
from types import ModuleType

from .asserts import EXPLAIN, compile_tests, explain
from .cases import PlainCase, collect
from .channel import Message
from .discovery import find_test_files
from .parameters import NeedsPytestError, require
from .recorder import Recorder, StepResult
from .surroundings import describe


class DirectPath:
    """Test files compiled in the server, for a child to run. Raises if they need pytest."""

    def __init__(self, root: str, paths: list[str], settings: Message) -> None:
        paths = find_test_files(root, paths, settings)
        require(paths and all(_stands_alone(root, path) for path in paths))
        self._root, self._pythonpath = root, settings["pythonpath"]
        self._strict_markers = "--strict-markers" in settings["options"]
        self._codes = {}
        self.uses_pytest = False
        for path in paths:
            with open(os.path.join(root, path), "rb") as file:
                source = file.read()
            require(b"hypothesis" not in source and b"fixture" not in source)
            require(b">>>" not in source or "--doctest-modules" not in settings["options"])
            self.uses_pytest |= b"pytest" in source
            self._codes[path] = compile_tests(source, os.path.join(root, path))

    def run(self, recorder: Recorder) -> None:
        sys.path[:0] = [os.path.normpath(os.path.join(self._root, entry)) for entry in self._pythonpath]
        cases: dict[str, PlainCase] = {}
        for path in self._codes:
            try:
                module = self._import(path)
            except BaseException as error:
                ordinary = isinstance(error, Exception) and not isinstance(error, NeedsPytestError)
                if not ordinary or _verdict(error) != "failed":
                    return recorder.decline()
                recorder.collection_failed(path, error)
                continue
            try:
                cases.update(collect(module, path, self._strict_markers))
            except Exception:
                return recorder.decline()
        for node in recorder.plan(cases):
            recorder.start(node)
            if not recorder.finish(run_case(node, cases[node])):
                break
        return None

    def _import(self, path: str) -> ModuleType:
        """As pytest's default import mode does."""
        file = os.path.join(self._root, path)
        folder, name = os.path.dirname(file), os.path.basename(file)[:-3]
        while os.path.exists(os.path.join(folder, "__init__.py")):
            folder, name = os.path.dirname(folder), f"{os.path.basename(folder)}.{name}"
        if sys.path[0] != folder:
            sys.path.insert(0, folder)
        spec = importlib.util.find_spec(name)
        if spec is None or spec.origin != file or name in sys.modules:
            raise NeedsPytestError  # two modules have this name, and pytest has its own words for that
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        vars(module)[EXPLAIN] = explain
        exec(self._codes[path], vars(module))
        return module


def _stands_alone(root: str, path: str) -> bool:
    """Whether no `conftest.py` and no package set-up has a say in the file."""
    parts = path.split("/")
    for depth in range(len(parts)):
        folder = os.path.join(root, *parts[:depth])
        package = os.path.join(folder, "__init__.py")
        if os.path.lexists(os.path.join(folder, "conftest.py")):
            return False
        if os.path.exists(package) and (depth == 0 or os.path.getsize(package)):
            return False
        if os.path.exists(package) and not parts[depth - 1].isidentifier():
            return False
    return "." not in parts[-1][:-3]


def run_case(node: str, case: PlainCase) -> StepResult:
    os.environ["PYTEST_CURRENT_TEST"] = f"{node} (call)"
    if case.skip is not None:
        return StepResult("skipped", case.skip)
    if case.xfail and not case.xfail.run:
        return StepResult("xfailed", case.xfail.reason)
    result = _call(case)
    if not case.xfail or result.status not in ("passed", "failed"):
        return result
    if result.status == "failed":
        return StepResult("xfailed", case.xfail.reason)
    if case.xfail.strict:
        return StepResult("failed", f"[XPASS(strict)] {case.xfail.reason}")
    return StepResult("xpassed", case.xfail.reason)


def _call(case: PlainCase) -> StepResult:
    instance = [case.owner()] if case.owner else []
    try:
        with warnings.catch_warnings():
            value = case.function(*instance, **case.arguments)
    except BaseException as error:
        verdict = _verdict(error)
        if verdict == "stop":
            raise
        return StepResult(verdict, describe(error), type(error).__name__ if verdict == "failed" else "")
    if hasattr(value, "__await__") or hasattr(value, "__aiter__"):
        return StepResult("failed", "async tests need a plugin", "Failed")
    return StepResult("passed")


def _verdict(error: BaseException) -> str:
    """What pytest makes of an exception."""
    pytest, unittest = sys.modules.get("pytest"), sys.modules.get("unittest")
    if isinstance(error, KeyboardInterrupt) or (pytest and isinstance(error, pytest.exit.Exception)):
        return "stop"
    if pytest and isinstance(error, pytest.xfail.Exception):
        return "xfailed"
    if pytest and isinstance(error, pytest.skip.Exception):
        return "skipped"
    return "skipped" if unittest and isinstance(error, unittest.SkipTest) else "failed"
