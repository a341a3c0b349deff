"""Run tests through pytest's own protocol, in a child that found pytest already imported."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Generator
from typing import Any

import pytest

from .cases import PlainCase
from .channel import Message
from .direct import run_case
from .recorder import Recorder, StepResult
from .shortcut import plain_cases
from .surroundings import describe, set_variables

_OPTIONS = (
    *("--capture=no", "--tb=no", "--continue-on-collection-errors", "-q", "--no-header", "--color=no"),
    *("-o", "addopts=", "-o", "required_plugins=", "-o", "log_cli=false"),
    # Plugins were imported ahead of time, and settings may name those that are switched off.
    *("-W", "ignore::pytest.PytestAssertRewriteWarning", "-W", "ignore::pytest.PytestConfigWarning"),
)
_IDLE_ADVICE = "\n  Use -v to get more diff"
"""Whoever reads the message did not start pytest."""


def run_pytest(root: str, request: Message, recorder: Recorder) -> None:
    start_pytest(root, request, Driver(recorder, root, request))


def start_pytest(root: str, request: Message, driver: Driver) -> None:
    set_variables(request["launch"]["variables"])
    _steady_hypothesis()
    settings = request["settings"]
    places = ["--rootdir", root, "-o", f"cache_dir={os.environ['TMPDIR']}/pytest_cache"]
    places += ["-c", os.path.join(root, settings["file"])] if settings["file"] else ["-c", os.devnull]
    places += ["--confcutdir", os.path.dirname(os.path.join(root, settings["file"] or "none"))]
    # Retries cost time, and can decide an outcome.
    names = [name for name in request["blocked_plugins"] if not (request["plain"] and name == "pytest_retry")]
    blocked = [part for name in names for part in ("-p", f"no:{name}")]
    paths = [os.path.join(root, path) for path in request["paths"]]
    with driver:
        pytest.main([*settings["options"], *_OPTIONS, *places, *blocked, *paths], plugins=[driver])


def _steady_hypothesis() -> None:
    """The same examples for every solution, and no deadline for a busy machine to trip."""
    hypothesis = sys.modules.get("hypothesis")
    if hypothesis:
        slow = [hypothesis.HealthCheck.too_slow]
        hypothesis.settings.register_profile(
            "testgen", derandomize=True, deadline=None, database=None, suppress_health_check=slow
        )
        hypothesis.settings.load_profile("testgen")


class _Complaints:
    """Standard error until the tests start, which is the only place where pytest explains a refusal."""

    def __init__(self) -> None:
        self.text = ""
        self._stream = sys.stderr

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-2000:]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Driver:
    """A plugin that takes over pytest's loop, to choose the order and to record each result at once."""

    def __init__(self, recorder: Recorder, root: str, job: Message) -> None:
        self.recorder, self._root, self._job = recorder, root, job
        self._result = StepResult("passed")
        self._seen: set[pytest.Item] = set()
        self._complaints = _Complaints()
        self._explained = False
        self._error: BaseException | None = None

    def __enter__(self) -> None:
        sys.stderr = self._complaints

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Reached only when pytest gave up, because the loop ends the process."""
        if error and not self.recorder.planned:
            self._collection_failed("", error)
        if not self.recorder.planned and not self._explained:
            self.recorder.note("refusal", self._complaints.text.strip())

    def _collection_failed(self, path: str, error: BaseException) -> None:
        self._explained = True
        wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
        self.recorder.collection_failed(path, (error.__cause__ or error) if wrapped else error)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo:
            self._collection_failed("conftest.py", outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        """A script's own options reach pytest unfiltered. These would stop early, or run the tests elsewhere."""
        config.option.maxfail = 0
        if hasattr(config.option, "numprocesses"):
            config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
        if reruns := sys.modules.get("pytest_rerunfailures"):
            # Otherwise it listens for xdist's workers, on a socket that Landlock refuses.
            vars(reruns)["HAS_PYTEST_HANDLECRASHITEM"] = False
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        sys.stderr = sys.__stderr__
        if self._job["paths"]:  # in place of those that the project's command or settings name
            session.config.args = [os.path.join(self._root, path) for path in self._job["paths"]]
        outcome = yield
        if outcome.excinfo:
            self._collection_failed("", outcome.excinfo[1])
            os._exit(0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """Rendering the traceback could use up the test's time."""
        if self.recorder.planned:
            self.recorder.note("crash", f"stopped by {excinfo.typename}")
            os._exit(0)

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            self._collection_failed(self._id(node), call.excinfo.value)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.skipped:
            self.recorder.file_skipped(
                self._id(collector), str(report.longrepr[-1]).removeprefix("Skipped: ")
            )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        collected = list(items)
        yield
        if self._job.get("unfiltered"):
            items[:] = dict.fromkeys([*items, *collected])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self.run({self._id(item): item for item in session.items})
        os._exit(0)

    def _id(self, node: Any) -> str:
        """Relative to the workspace, though a script may have started pytest in another folder."""
        if str(node.config.rootpath) == self._root:
            return str(node.nodeid)
        file = os.path.relpath(getattr(node, "path", None) or node.fspath, self._root)
        return file + "".join(node.nodeid.partition("::")[1:])

    def run(self, items: dict[str, pytest.Item]) -> None:
        # Under the tracer, pytest's protocol takes many times longer than most tests.
        self.run_in_order(items, self.shortcuts(items) if self.recorder.tracer else {})

    def shortcuts(self, items: dict[str, pytest.Item]) -> dict[str, PlainCase]:
        return plain_cases(list(items.values()), self._root, self._job["blocked_plugins"])

    def run_in_order(self, items: dict[str, pytest.Item], shortcuts: dict[str, PlainCase]) -> None:
        """Run the recorder's plan. Tests with a shortcut are called without the protocol."""
        nodes = self.recorder.plan(items)
        queue = deque(items[node] for node in nodes if node not in shortcuts)
        for node in nodes:
            self.recorder.start(node)
            result = run_case(node, shortcuts[node]) if node in shortcuts else self._run_next(queue)
            if not self.recorder.finish(result):
                return

    def _run_next(self, queue: deque[pytest.Item]) -> StepResult:
        item = queue.popleft()
        if item in self._seen:
            _renew(item)
        self._seen.add(item)
        self._result = StepResult("passed")
        # pytest keeps set up what the next test shares, so one that comes again at once would keep it all.
        following: Any = (item.parent if queue[0] is item else queue[0]) if queue else None
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """Within the protocol, which still has to tear down what the test before shared with this one."""
        if self.recorder.is_over_budget:
            pytest.skip()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        yield
        if self.recorder.tracer and fixturedef.scope != "function":
            self.recorder.tracer.share()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        # Nobody reads pytest's rendering of the traceback, which takes longer than most tests.
        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""
        yield
        self._error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Plugins have had their say by now: a failure may have become a first try."""
        result = _result(report, self._error)
        if report.outcome in ("rerun", "retried"):
            self._result = StepResult("passed")
        elif report.skipped and hasattr(report, "context"):
            pass  # one subtest does not skip the test
        elif result.status != "passed" and self._result.status not in ("failed", "error"):
            self._result = result


def _renew(item: Any) -> None:
    """Give a repeated method a new instance of its class, as any other test gets."""
    if getattr(item, "cls", None) and hasattr(item, "_instance"):
        del item._instance
        item._obj = None


def _result(report: Any, error: BaseException | None) -> StepResult:
    if hasattr(report, "wasxfail") and not report.failed:
        return StepResult(
            "xfailed" if report.skipped else "xpassed", report.wasxfail.replace("[NOTRUN] ", "")
        )
    if report.skipped:
        return StepResult("skipped", describe(error) if error else "")
    if report.passed:
        return StepResult("passed")
    status = "failed" if report.when == "call" else "error"
    if error is None:
        return StepResult(status, str(report.longrepr)[:2000])
    return StepResult(status, describe(error).replace(_IDLE_ADVICE, ""), type(error).__name__)
