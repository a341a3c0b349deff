"""One way to run all of a project's tests, or some, on its files as they are now."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from testgen.frameworks.causes import missing_grant
from testgen.frameworks.choose import PYTHONS, open_framework
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.runner.commands import Copy, open_copy
from testgen.frameworks.python.signs import needs_pytest
from testgen.frameworks.records import FAILURES, Run, Selection, file_of, function_of
from testgen.guard.cheats.looking import look_for_cheats
from testgen.guard.records import Tally
from testgen.sandbox import open_sandbox
from testgen.support.config import Settings
from testgen.support.errors import InputError, RunnerError
from testgen.workflow.testing import programs
from testgen.workflow.testing.frameworks import FoundFramework, find_frameworks, for_python, reporting_command
from testgen.workflow.testing.results import CaseResult, Results
from testgen.workspace import UNCHANGED, Change, Project
from testgen.workspace.base import content
from testgen.workspace.environment import find_project
from testgen.workspace.listing import list_files

RUN_SECONDS = 600.0
_PROGRAM = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w./+-]{1,200})|[ '\"](/[\w./+-]{1,200})")
"""In the user's own test command: the first word of each part, and any absolute path, such as a script's."""
_NO_FRAMEWORK = (
    "No pytest, unittest, Django, Jest, Vitest or node:test was found. "
    "Give a command that writes JUnit XML or CTRF with --test-command."
)


@dataclass(frozen=True)
class Tester:
    __test__ = False  # pytest collects classes whose names start with "Test"

    root: Path
    settings: Settings
    frameworks: Sequence[FoundFramework] = ()
    seconds: float = RUN_SECONDS
    """For a whole run of anything but Python's frameworks, which have a limit for each test."""
    suites: Sequence[str] = ()
    """Python files that TestGen wrote. They run whatever the project's settings collect."""

    @cached_property
    def project(self) -> Project:
        return find_project(self.root, self.settings)

    @cached_property
    def reporting_command(self) -> str | None:
        """Takes the place of the frameworks."""
        return reporting_command(self.project)

    @cached_property
    def python_settings(self) -> Settings:
        python = for_python(self.project)
        return replace(self.settings, framework=python.framework, test_command=python.test_command)

    @property
    def name(self) -> str:
        names = " and ".join(framework.name for framework in self.frameworks)
        return "the test command" if self.reporting_command else names or "none"

    def for_files(self, concerned: Collection[str]) -> "Tester":
        return replace(self, frameworks=find_frameworks(self.project, list_files(self.root), concerned))

    def open_python(self) -> AbstractContextManager[Framework]:
        return open_framework(self.root, self.python_settings)

    def run(self, only: Collection[str] | None = None) -> Results:
        """`only` are ids from an earlier run. Others may run too, where a framework cannot leave them out."""
        if not (self.reporting_command or self.frameworks or self.suites):
            return Results(unavailable=_NO_FRAMEWORK)
        results = Results()
        try:
            for part in self._parts(only):
                results |= part
        except (InputError, RunnerError) as error:
            return Results(unavailable=str(error))
        return results

    def watch(self, before: Change, results: Results, notes: list[str]) -> Results:
        """The results, less the passes that a second, watched run shows to be tricks of the source since `before`."""
        if results.unavailable or not any(path.endswith(".py") for path in before.files):
            return results
        tally = Tally()
        tests = [
            test
            for test in (*results.having("passed"), *results.having("skipped"))
            if file_of(test) in self.suites or (file_of(test).endswith(".py") and not self.reporting_command)
        ]
        with self.open_python() as framework:
            look_for_cheats(framework, before, UNCHANGED, tests, tally)
        notes += [warning.detail for warning in tally.warnings if warning.detail not in notes]
        failed = {
            test: CaseResult("failed", found.detail) for found in tally.findings for test in found.tests
        }
        cheats = tuple(dict.fromkeys(found.detail for found in tally.findings))
        return replace(results, tests={**results.tests, **failed}, cheats=cheats)

    def _parts(self, only: Collection[str] | None) -> Iterator[Results]:
        theirs = None if only is None else [test for test in only if file_of(test) not in self.suites]
        if ours := [suite for suite in self.suites if only is None or suite in set(map(file_of, only))]:
            yield self._own_suites(ours)
        if theirs == []:
            return
        if command := self.reporting_command:
            with self._copy([first or path for first, path in _PROGRAM.findall(command)]) as copy:
                yield programs.run_command(
                    copy, command.replace(f"{self.root}/", f"{copy.root}/"), self.seconds
                )
            return
        for framework in self.frameworks:
            is_python, prefix = framework.name in PYTHONS, f"{framework.folder}/".removeprefix("./")
            tests = [
                t for t in theirs or () if file_of(t).endswith(".py") == is_python and t.startswith(prefix)
            ]
            if theirs and not tests:
                continue
            yield self._python(tests) if is_python else self._node(framework, tests)

    def _python(self, tests: Sequence[str]) -> Results:
        """With no `tests`, all that the project's command runs."""
        functions = sorted(set(map(function_of, tests))) or None
        selection = Selection((), functions, PATIENCE * self.settings.test_timeout, exact=True)
        with self.open_python() as framework:
            return self._results(framework.run([Change("project", dict.fromkeys(self.suites))], selection)[0])

    def _own_suites(self, suites: Sequence[str]) -> Results:
        settings = self.python_settings
        # Version 0.1.0 wrote pytest files whatever the project used.
        if any(needs_pytest(content(self.root, suite) or b"") for suite in suites) and self.name != "pytest":
            settings = replace(settings, framework="pytest", test_command=None)
        with open_framework(self.root, settings) as framework:
            return self._results(
                framework.run([UNCHANGED], Selection(suites, exact=True, unfiltered=True))[0]
            )

    def _node(self, framework: FoundFramework, tests: Sequence[str]) -> Results:
        with self._copy([framework.name]) as copy:
            return programs.run_node(copy, framework, sorted(set(map(file_of, tests))), self.seconds)

    @contextmanager
    def _copy(self, wanted: Sequence[str]) -> Iterator[Copy]:
        with open_copy(self.project, open_sandbox(self.settings.sandbox), ["node", *wanted]) as copy:
            yield copy

    def _results(self, run: Run) -> Results:
        tests = {}
        for test, outcome in run.outcomes.items():
            if outcome.status in FAILURES:
                is_named = outcome.exception in f"AssertionError Failed {outcome.message}"
                said = outcome.message if is_named else f"{outcome.exception}: {outcome.message}"
                tests[test] = CaseResult("failed", self._with_remedy(said.strip() or outcome.status))
            else:
                tests[test] = CaseResult(
                    "passed" if outcome.status == "passed" else "skipped", outcome.message
                )
        errors = filter(None, re.split(r"\n(?=\S+\.py: )", run.collection_error))
        return Results(tests, tuple(map(self._with_remedy, errors)))

    def _with_remedy(self, failure: str) -> str:
        """No change to the source makes up for a variable or a service that the sandbox withholds."""
        return f"{failure}\n{missing_grant(self.project, failure, b'')}".strip()
