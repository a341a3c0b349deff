"""The project's tests that passed at the lock still do.

Work on a task may fairly add to a test file, so an edited one is run as it was at the lock. What
others changed upstream is taken as it is now.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from testgen.frameworks.python.runner import Runner
from testgen.guard.appeals import Appeals
from testgen.guard.lockfile import Lock
from testgen.guard.materials import is_test_code
from testgen.guard.records import Result, ResultStatus, Tally, some
from testgen.guard.refereed import Refereed, file_of, function_of, run_project
from testgen.guard.seals import content, digest
from testgen.guard.suite_check import by_function, explain
from testgen.guard.upstream import Upstream
from testgen.guard.vault import kept_copy
from testgen.tasks.state import TaskState
from testgen.workspace import Change


@dataclass
class Regressions:
    state: TaskState
    lock: Lock
    upstream: Upstream
    locked_here: bool

    def check(self, runner: Runner, appeals: Appeals, timeout: float, tally: Tally) -> None:
        excused = {*self.lock.superseded, *filter(appeals.upheld, self.lock.project_tests)}
        required = [test for test in self.lock.project_tests if test not in excused]
        if not required:
            return
        originals = {path: data for path in self._edited if (data := self._original(path)) is not None}
        overlay = Change("project", {self.lock.suite: None, **originals})
        run = run_project(runner, overlay, required, timeout)
        passed = set(run.passed)
        failing = [test for test in required if test not in passed and test in run.outcomes]
        flaky = set(failing) & set(run_project(runner, overlay, failing, timeout).passed if failing else ())
        _report(list(self._results(required, run, passed | flaky, set(originals))), tally)
        if flaky:
            tally.warn("regression", f"Passed only at the second try: {some(sorted(flaky))}.")
        for path in self._edited:
            how = (
                "as they were at the lock"
                if path in originals
                else "as they are now: the old ones are not at hand"
            )
            tally.warn("project_tests_changed", f"{path} was edited or deleted. Its tests were run {how}.")

    def _results(
        self, required: list[str], run: Refereed, passed: set[str], restored: set[str]
    ) -> Iterator[Result]:
        collected, stopped_by = by_function(run.outcomes), run.by_test("skipped_by")
        for test in required:
            outcome, excuse = run.outcomes.get(test), ""
            if outcome is None:
                cases = collected.get(function_of(test), [])
                renamed = bool(cases) and passed.issuperset(cases)
                excuse = "their parameters have changed" if renamed else self._why_gone(test, run, restored)
            elif outcome.status in ("skipped", "xfailed", "xpassed") and test not in stopped_by:
                excuse = self._why_skipped(file_of(test), outcome.status)
            status: ResultStatus = "passed" if test in passed else "skipped" if excuse else "failed"
            why = "" if test in passed else excuse or explain(outcome, run, stopped_by.get(test))
            yield Result(test, "project", status, why, outcome.seconds if outcome else 0.0)

    def _why_gone(self, test: str, run: Refereed, restored: set[str]) -> str:
        path = file_of(test)
        if path in restored or f"{path}: " in run.collection_error:
            return ""
        if path in self._from_upstream:
            return "they were removed upstream"
        if path in self._changed and not is_test_code(path):
            return "they were part of code that has changed"
        if path in self._changed and self.upstream.is_shallow:
            return "they are gone, and a shallow clone cannot tell who removed them"
        return ""

    def _why_skipped(self, path: str, status: str) -> str:
        if path in self._from_upstream:
            return "they were set aside upstream"
        is_the_machine = status == "skipped" and not self.locked_here and path not in self._changed
        return "they skip themselves on this machine" if is_the_machine else ""

    def _original(self, path: str) -> bytes | None:
        wanted = self.lock.project_files[path]
        return kept_copy(self.state, wanted) or self.upstream.find(path, lambda data: digest(data) == wanted)

    @cached_property
    def _changed(self) -> list[str]:
        files, workspace = self.lock.project_files, self.state.task.workspace
        return [path for path, locked in files.items() if digest(content(workspace, path)) != locked]

    @cached_property
    def _from_upstream(self) -> set[str]:
        return {
            path
            for path in self._changed
            if self.upstream.changed(path, self.lock.project_files[path], digest)
        }

    @cached_property
    def _edited(self) -> list[str]:
        own = (path for path in self._changed if path not in self._from_upstream)
        return [path for path in own if is_test_code(path) and path != self.lock.solution]


def _report(results: list[Result], tally: Tally) -> None:
    """Tests that went the same way share a line."""
    tally.results += results
    alike: dict[tuple[ResultStatus, str], list[str]] = {}
    for result in results:
        alike.setdefault((result.status, result.message), []).append(result.id)
    for (status, why), tests in alike.items():
        if status == "failed":
            tally.fail("regression", f"{some(tests)} passed at the lock. Now: {why}", *tests)
        elif status == "skipped":
            tally.warn("project_tests_changed", f"Not run, since {why}: {some(tests)}.")
