"""Take over unittest's outermost suite, to choose the tests and to record each result at once.

The project's runner still does everything around that: settings, databases, warnings. Django's is a unittest
runner too, and only has to be told which modules to load.
"""

from __future__ import annotations

import importlib
import os
import sys
import unittest
from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from .cases import collect
from .direct import run_case
from .recorder import StepResult
from .surroundings import describe, silence

if TYPE_CHECKING:
    from .command import CommandRun

_NEEDS_PYTEST = (
    "only pytest can run this test, and the project's runner is {}. Make it a method of a TestCase"
)
_loaded: dict[str, ModuleType | None] = {}
"""The test files that were tried, by their path in the workspace. None for one that did not import."""


def drive_unittest(recording: CommandRun, _: ModuleType) -> None:
    loader: Any = unittest.TestLoader
    suite: Any = unittest.TestSuite
    from_module, matches, run = loader.loadTestsFromModule, loader._match_path, suite.run
    wanted = recording.request["paths"]

    def load_module(self: Any, module: ModuleType, *more: Any, **options: Any) -> Any:
        if recording.request.get("unfiltered") and recording.begin("unittest"):
            self.testNamePatterns = None
        tests = from_module(self, module, *more, **options)
        if recording.begin("unittest"):
            path = _path(recording.root, module)
            _loaded[path] = module
            for test in _flatten(tests):
                vars(test).setdefault("_testgen_file", path)
        return tests

    def match_path(self: Any, name: str, file: str, pattern: str) -> bool:
        is_wanted = not wanted or _is_within(os.path.relpath(file, recording.root), wanted)
        return (not recording.begin("unittest") or is_wanted) and bool(matches(self, name, file, pattern))

    def run_suite(self: Any, result: Any, *more: Any, **options: Any) -> Any:
        if not recording.begin("unittest"):
            return run(self, result, *more, **options)
        tests = list(_flatten(self))
        for path in wanted:  # those that the command would not have found, such as a draft
            if path.endswith(".py") and path not in _loaded:
                tests += _flatten(_load(recording, unittest.TestLoader(), path))
        _run(recording, tests)
        # The command may have another suite to run, and unittest fails a run in which it counted no test.
        recording.recorder.planned = False
        result.testsRun += 1
        return result

    loader.loadTestsFromModule, loader._match_path, suite.run = load_module, match_path, run_suite


def drive_django(recording: CommandRun, module: Any) -> None:
    build_suite = module.DiscoverRunner.build_suite

    def build(self: Any, labels: Any = None, *more: Any, **options: Any) -> Any:
        if recording.begin("unittest"):
            # Nobody can say whether to drop the database that a killed run left behind.
            self.parallel, self.interactive = 1, False
            if recording.request.get("unfiltered"):
                self.tags, self.exclude_tags = set(), set()
            if paths := recording.request["paths"]:
                labels = [label for path in paths if (label := _label(recording, path))]
                if not labels:
                    return unittest.TestSuite()
        return build_suite(self, labels, *more, **options)

    module.DiscoverRunner.build_suite = build


def _label(recording: CommandRun, path: str) -> str:
    if not path.endswith(".py"):
        return os.path.join(recording.root, path)
    module = _import(recording, path)
    return module.__name__ if module else ""


def _load(recording: CommandRun, loader: unittest.TestLoader, path: str) -> unittest.TestSuite:
    module = _import(recording, path)
    return loader.loadTestsFromModule(module) if module else unittest.TestSuite()


def _import(recording: CommandRun, path: str) -> ModuleType | None:
    """Left to a runner, one file with a syntax error would stop them all."""
    _loaded[path] = None
    try:
        return importlib.import_module(_module_name(recording.root, path))
    except unittest.SkipTest as reason:
        recording.recorder.file_skipped(path, str(reason))
        return None
    except BaseException as error:
        recording.recorder.collection_failed(path, error)
        return None


def _module_name(root: str, path: str) -> str:
    """From the outermost package, as discovery names it. The folder above that is put on the path."""
    parts = path.removesuffix(".py").split("/")
    packages = (
        n for n in range(len(parts) - 1) if os.path.exists(os.path.join(root, *parts[: n + 1], "__init__.py"))
    )
    depth = next(packages, len(parts) - 1)
    taken = getattr(sys.modules.get(parts[depth]), "__file__", None)
    if taken and not taken.startswith(os.path.join(root, *parts[: depth + 1])):
        depth = 0  # two folders hold a file of this name
    folder = os.path.join(root, *parts[:depth])
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return ".".join(parts[depth:]).removesuffix(".__init__")


def _run(recording: CommandRun, tests: list[Any]) -> None:
    recorder = recording.recorder
    named = _by_id(recording, tests)
    others = dict(_pytest_style(recording))
    nodes = recorder.plan([*named, *others])
    silence()
    listener = _Listener()
    for index, node in enumerate(nodes):
        recorder.start(node)
        if recorder.is_over_budget:
            result = StepResult("skipped")
        elif node in named:
            following = named.get(nodes[index + 1]) if index + 1 < len(nodes) else None
            result = listener.run(named[node], following, recorder.tracer)
        else:
            result = others[node]()
        if not recorder.finish(result):
            break
    recorder.wind_down()
    listener.leave(None)


def _by_id(recording: CommandRun, tests: list[Any]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    wanted = recording.request["paths"]
    for test in tests:
        kind = type(test)
        if kind.__module__ == "unittest.loader":
            _report_placeholder(recording, test)
            continue
        # A class that one test file imports from another belongs to the other, if that is being run.
        path = _path(recording.root, sys.modules.get(kind.__module__))
        path = path if _loaded.get(path) else getattr(test, "_testgen_file", path)
        method = getattr(test, "_testMethodName", "runTest")
        is_wrapper = method == "runTest" and kind.__module__ in ("doctest", "unittest.case")
        node = (
            f"{path}::{test.id().partition('[')[0]}" if is_wrapper else f"{path}::{kind.__name__}::{method}"
        )
        if wanted and not _is_within(path, wanted):
            continue
        if node in named and _is_copy(named[node], test):
            continue
        cases = (node, *(f"{node}[{n}]" for n in range(1, len(tests) + 1))) if node in named else (node,)
        named[next(case for case in cases if case not in named)] = test
    return named


def _is_copy(first: Any, second: Any) -> bool:
    """Whether it is the same test, loaded again through an import, and not another scenario of it."""
    return type(first) is type(second) and len({vars(t).get("_testgen_file") for t in (first, second)}) > 1


def _report_placeholder(recording: CommandRun, test: Any) -> None:
    """unittest stands a test in for a module that failed to import or skipped itself."""
    stem = test._testMethodName.replace(".", "/")
    files = (os.path.join(entry, stem + end) for entry in sys.path for end in (".py", "/__init__.py"))
    file = next(filter(os.path.exists, files), None)
    path = os.path.relpath(file, recording.root) if file else test._testMethodName
    wanted = recording.request["paths"]
    if wanted and (path in wanted or not _is_within(path, wanted)):
        return  # one that was asked for by name has been tried again, and reported
    if hasattr(test, "_exception"):
        recording.recorder.not_loaded(path, str(test._exception).strip().rpartition("\n")[2])
    else:
        recording.recorder.file_skipped(path, getattr(test, test._testMethodName).__unittest_skip_why__)


def _pytest_style(recording: CommandRun) -> Iterator[tuple[str, Any]]:
    """Bare test functions, which the project's runner would pass over without a word."""
    for path, names in recording.request.get("pytest_style", {}).items():
        module = _loaded.get(path)
        for name in (name for name in names if hasattr(module, name)):
            alone = ModuleType(path)
            vars(alone).update(
                {key: vars(module)[key] for key in (name, "pytestmark") if key in vars(module)}
            )
            try:
                cases = collect(alone, path, strict_markers=False)
            except Exception:
                why = _NEEDS_PYTEST.format(recording.request["launch"]["framework"])
                yield f"{path}::{name}", partial(StepResult, "error", why, "NeedsPytest")
            else:
                yield from ((node, partial(run_case, node, case)) for node, case in cases.items())


class _Listener(unittest.TestResult):
    """Runs one test at a time, and keeps a class and a module set up for as long as the next test shares them."""

    def __init__(self) -> None:
        super().__init__()
        self._testRunEntered = True  # or each suite would tear everything down as it ends
        self._result = self._set_up = StepResult("passed")
        self._started = False
        self._class: type | None = None
        self._tracer: Any = None

    def run(self, test: Any, following: Any, tracer: Any) -> StepResult:
        self._result, self._started = StepResult("passed"), False
        self._tracer = tracer if type(test) is not self._class else None
        self._class = type(test)
        unittest.TestSuite([test]).run(self)
        if not self._started:  # a failed set-up is reported once, for all the tests that it stops
            self._result = self._set_up = self._set_up if self._result.status == "passed" else self._result
        if type(following) is not type(test):
            self.leave(following)
        return self._result

    def leave(self, following: Any) -> None:
        """Tear down now what `following` does not share, so that a failure there is the last test's."""
        stays = self._class and following and type(following).__module__ == self._class.__module__
        module = type(following).__module__ if stays else ""
        between = type("Between", (unittest.TestCase,), {"__module__": module, "run": lambda *_: None})
        unittest.TestSuite([between()]).run(self)

    def startTest(self, test: Any) -> None:
        self._started = True
        if self._tracer:
            self._tracer.share()

    def addError(self, test: Any, err: Any) -> None:
        status = "failed" if isinstance(test, unittest.TestCase) else "error"
        self._record(StepResult(status, describe(err[1]), err[0].__name__))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            where = subtest.id().removeprefix(test.id()).strip()
            self._record(StepResult("failed", f"{describe(err[1])} {where}", err[0].__name__))

    def addSkip(self, test: Any, reason: str) -> None:
        if not hasattr(test, "test_case"):  # one subtest does not skip the test
            self._record(StepResult("skipped", str(reason)))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._record(StepResult("xfailed"))

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._record(StepResult("failed", "it is marked as an expected failure, and passed"))

    def _record(self, result: StepResult) -> None:
        if self._result.status not in ("failed", "error"):
            self._result = result


def _flatten(tests: Any) -> Iterator[Any]:
    if isinstance(tests, unittest.BaseTestSuite):
        for test in tests:
            yield from _flatten(test)
    elif tests is not None:
        yield tests


def _path(root: str, module: ModuleType | None) -> str:
    return os.path.relpath(getattr(module, "__file__", None) or root, root)


def _is_within(path: str, places: list[str]) -> bool:
    return any(place in (path, ".") or path.startswith(f"{place}/") for place in places)
