"""One way to run all of a project's tests, or some, on its files as they are now."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from testgen.frameworks.python.runner.commands import Copy, open_copy
from testgen.guard.refereed import WORKSPACE, Refereed, open_runner, run_project, run_suite
from testgen.guard.verdict.suite import explain
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError, RunnerError
from testgen.support.events import ignore
from testgen.workflow.testing import programs
from testgen.workflow.testing.frameworks import Framework, is_test_file
from testgen.workflow.testing.results import Result, Results, file_of
from testgen.workspace import Change, Project
from testgen.workspace.interpreter import find_python
from testgen.workspace.listing import list_files

RUN_SECONDS = 600.0
_PATIENCE = 3
"""A project's own tests were not written to TestGen's time limit, so they get this many times as long."""
_PROGRAM = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w./+-]{1,200})|[ '\"](/[\w./+-]{1,200})")
"""In the user's own test command: the first word of each part, and any absolute path, such as a script's."""
_NO_FRAMEWORK = (
    "No pytest, unittest, Jest, Vitest or node:test was found. "
    "Give a command that writes JUnit XML or CTRF with --test-command."
)


@dataclass(frozen=True)
class Tester:
    __test__ = False  # pytest collects classes whose names start with "Test"

    root: Path
    settings: Settings
    frameworks: Sequence[Framework] = ()
    command: str | None = None
    """Takes the place of the frameworks."""
    seconds: float = RUN_SECONDS
    """For a whole run of anything but pytest, which has a limit for each test."""
    suites: Sequence[str] = ()
    """pytest files that TestGen wrote. They run whatever the project's settings collect."""

    @property
    def name(self) -> str:
        return "the test command" if self.command else " and ".join(f.name for f in self.frameworks) or "none"

    def run(self, only: Collection[str] | None = None) -> Results:
        """`only` are ids from an earlier run. Others may run too, where a framework cannot leave them out."""
        if not (self.command or self.frameworks or self.suites):
            return Results(unavailable=_NO_FRAMEWORK)
        results = Results()
        try:
            for part in self._parts(only):
                results |= part
        except (InputError, RunnerError) as error:
            return Results(unavailable=str(error))
        return results

    @property
    def project(self) -> Project:
        return Project(self.root, find_python(self.root, self.settings.python))

    def _parts(self, only: Collection[str] | None) -> Iterator[Results]:
        theirs = None if only is None else [test for test in only if file_of(test) not in self.suites]
        ours = [suite for suite in self.suites if only is None or suite in set(map(file_of, only))]
        if ours:
            yield from self._own_suites(ours)
        if theirs == []:
            return
        if self.command:
            with self._copy([first or path for first, path in _PROGRAM.findall(self.command)]) as copy:
                command = self.command.replace(f"{self.root}/", f"{copy.root}/")
                yield programs.run_command(copy, command, self.seconds)
        else:
            yield from (self._framework(framework, theirs) for framework in self.frameworks)

    def _framework(self, framework: Framework, only: Sequence[str] | None) -> Results:
        patience = _PATIENCE * self.settings.test_timeout
        is_python = framework.name in ("pytest", "unittest")
        prefix = f"{framework.folder}/".removeprefix("./")
        files = sorted(
            {f for f in map(file_of, only or ()) if f.endswith(".py") == is_python and f.startswith(prefix)}
        )
        if framework.name == "pytest":
            with open_runner(self.root, self.settings, ignore) as runner:
                without_ours = Change("project", dict.fromkeys(self.suites))
                return _from_pytest(run_project(runner, without_ours, only, patience))
        if only and not files:
            return Results()
        with self._copy([] if is_python else [framework.name]) as copy:
            if is_python:
                return programs.run_unittest(copy, files or self._unittest_files(), patience, self.seconds)
            return programs.run_node(copy, framework, files, self.seconds)

    def _own_suites(self, suites: Sequence[str]) -> Iterator[Results]:
        with open_runner(self.root, self.settings, ignore) as runner:
            for suite in suites:
                yield _from_pytest(
                    run_suite(runner, suite, "", [suite], WORKSPACE, self.settings.test_timeout)
                )

    def _unittest_files(self) -> list[str]:
        found = (path for path in list_files(self.root) if path.endswith(".py") and is_test_file(path))
        return [
            path for path in found if path.rpartition("/")[2].startswith("test") and path not in self.suites
        ]

    @contextmanager
    def _copy(self, wanted: Sequence[str]) -> Iterator[Copy]:
        with open_copy(self.project, open_sandbox(self.settings.sandbox), ["node", *wanted]) as copy:
            yield copy


def _from_pytest(run: Refereed) -> Results:
    """A test passes only if the referee saw its body run to the end, and saw no rigged comparison."""
    passed, rigged = set(run.passed), run.by_test("rigged")
    tests = {}
    for test, outcome in run.outcomes.items():
        if test in rigged:
            tests[test] = Result("failed", f"The comparison is rigged: {rigged[test]}.")
        elif test in passed:
            tests[test] = Result("passed")
        else:
            is_set_aside = outcome.status in ("skipped", "xfailed", "xpassed")
            tests[test] = Result("skipped" if is_set_aside else "failed", explain(outcome, run))
    return Results(tests, (run.collection_error,) if run.collection_error else ())
