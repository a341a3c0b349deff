"""Run all of a project's tests, or some, through the seam, on its files as they are now."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from testgen import roles
from testgen.frameworks.causes import NOT_INSTALLED, missing_grant
from testgen.frameworks.choose import FRAMEWORKS, PYTHONS, choose_frameworks, open_framework
from testgen.frameworks.languages import SCRIPTS, TREE_SUFFIXES
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.signs import needs_pytest
from testgen.frameworks.records import FAILURES, Run, Selection, file_of, function_of
from testgen.frameworks.sides import is_mixed
from testgen.guard.cheats.looking import look_for_cheats
from testgen.guard.records import Tally
from testgen.support.config import Settings
from testgen.support.errors import InputError, RunnerError
from testgen.workflow.testing.frameworks import (
    REPORTING,
    FoundFramework,
    concerning,
    find_frameworks,
    for_language,
    settled,
)
from testgen.workflow.testing.results import CaseResult, Results
from testgen.workspace import UNCHANGED, Change, Project
from testgen.workspace.base import content
from testgen.workspace.environment import find_project
from testgen.workspace.listing import list_files

RUN_SECONDS = 600.0
_LANGUAGES = ((".py",), SCRIPTS, (".go",), (".rs",))
_NO_FRAMEWORK = (
    "No test framework that TestGen knows was found. "
    "Give a command that writes JUnit XML or CTRF with --test-command."
)


@dataclass(frozen=True)
class Tester:
    __test__ = False  # pytest collects classes whose names start with "Test"

    root: Path
    settings: Settings
    sources: Sequence[str] = ()
    """The files that the work is about. In a repository of several parts, they choose which are tested."""
    seconds: float | None = None
    """--run-timeout: for a whole run of anything but Python's frameworks, and so for any one test in it."""
    suites: Sequence[str] = ()
    """Files that TestGen wrote. They run whatever the project's settings collect."""

    @cached_property
    def project(self) -> Project:
        return settled(find_project(self.root, self.settings))

    @cached_property
    def frameworks(self) -> list[FoundFramework]:
        return find_frameworks(self.project, list_files(self.root), self.sources)

    @property
    def only_reports(self) -> bool:
        """The test command takes the place of the frameworks."""
        return self.project.framework == REPORTING

    @property
    def name(self) -> str:
        names = " and ".join(dict.fromkeys(framework.name for framework in self.frameworks))
        return "the test command" if self.only_reports else names or "none"

    def for_files(self, sources: Sequence[str]) -> "Tester":
        return replace(self, sources=sources)

    def settings_for(self, path: str) -> Settings:
        """Those under which the tests of this file's language are traced, watched and vetted."""
        project = for_language(self.project, path)
        return replace(self.settings, framework=project.framework, test_command=project.test_command)

    def open_for(self, files: Sequence[str]) -> AbstractContextManager[Framework]:
        """The files are all in one language."""
        return open_framework(self.root, self.settings_for(files[0]), concerning=self._concerning(files))

    def can_vet(self, path: str) -> bool:
        """Whether a framework that TestGen can mutate and vet under would load the file."""
        if not path.endswith(TREE_SUFFIXES):
            return path.endswith(".py")
        chosen = choose_frameworks(for_language(self.project, path), self._concerning([path]))
        return any(path.endswith(kind.suffixes) and "listing" not in kind.lacks for kind, _ in chosen)

    def claimed_tests(self, paths: Sequence[str]) -> list[str]:
        """Those of the files that a framework from outside takes for tests. Only it knows its language's names."""
        concerning = self._concerning(self.sources)
        if all(kind.name in FRAMEWORKS for kind, _ in choose_frameworks(self.project, concerning)):
            return []
        with open_framework(self.root, self.settings, concerning=concerning) as framework:
            tests = set(framework.test_files(also=paths))
        return [path for path in paths if path in tests and not is_mixed(self.root, path)]

    def run(self, only: Collection[str] | None = None) -> Results:
        """`only` are ids from an earlier run. Others may run too, where a framework cannot leave them out."""
        try:
            if not (self.frameworks or self.suites):
                return Results(unavailable=_NO_FRAMEWORK)
            theirs = None if only is None else [test for test in only if file_of(test) not in self.suites]
            results = self._project_tests(theirs) if self.frameworks and theirs != [] else Results()
            wanted = [suite for suite in self.suites if only is None or suite in set(map(file_of, only))]
            for suites in _by_language([suite for suite in wanted if not _ran_whole(suite, results)]):
                results |= self._own_suites(suites)
        except (InputError, RunnerError) as error:
            return Results(unavailable=str(error))
        return results

    def watch(self, before: Change, results: Results, notes: list[str]) -> Results:
        """The results, less the passes that a second, watched run shows to be tricks of the source since `before`."""
        if results.unavailable:
            return results
        tally = Tally()
        tests = [
            test
            for test in (*results.having("passed"), *results.having("skipped"))
            if file_of(test) in self.suites or not self.only_reports
        ]
        for changed in _by_language(list(before.files)):
            if self.can_vet(changed[0]):
                with self.open_for(changed) as framework:
                    own = [test for test in tests if file_of(test).endswith(_kin(changed[0]))]
                    look_for_cheats(framework, before, UNCHANGED, own, tally)
                    for line in framework.left_out:
                        tally.warn("not_run", f"Of the test script, `{line}` was not run.")
        notes += [warning.detail for warning in tally.warnings if warning.detail not in notes]
        failed = {
            test: CaseResult("failed", found.detail) for found in tally.findings for test in found.tests
        }
        cheats = tuple(dict.fromkeys(found.detail for found in tally.findings))
        return replace(results, tests={**results.tests, **failed}, cheats=cheats)

    def _concerning(self, sources: Sequence[str]) -> list[str]:
        files = list_files(self.root)
        own = [path for path in sources if not roles.is_test_side(self.root, path)]
        return [*sources, *concerning(self.project, files, own)] if own or not sources else list(sources)

    def _project_tests(self, tests: Sequence[str] | None) -> Results:
        """With no `tests`, all that the project's command runs. Python's may be unable to load our suites."""
        functions = None if tests is None else sorted(set(map(function_of, tests)))
        hidden = Change("project", {suite: None for suite in self.suites if suite.endswith(".py")})
        settings = replace(self.settings, framework=self.project.framework)
        with open_framework(self.root, settings, concerning=self._concerning(self.sources)) as framework:
            return self._results(framework, hidden, Selection((), functions))

    def _own_suites(self, suites: Sequence[str]) -> Results:
        settings = self.settings_for(suites[0])
        # Version 0.1.0 wrote pytest files whatever the project used.
        sources = (content(self.root, suite) or b"" for suite in suites if suite.endswith(".py"))
        if any(map(needs_pytest, sources)) and self.name != "pytest":
            settings = replace(settings, framework="pytest", test_command=None)
        with open_framework(self.root, settings, concerning=suites) as framework:
            return self._results(framework, UNCHANGED, Selection(suites, unfiltered=True))

    def _results(self, framework: Framework, change: Change, selection: Selection) -> Results:
        given = None if framework.name in PYTHONS else self.seconds
        seconds = given or PATIENCE * self.settings.test_timeout
        selection = replace(selection, seconds=seconds, exact=True, run_seconds=given or RUN_SECONDS)
        return self._as_results(framework.run([change], selection)[0])

    def _as_results(self, run: Run) -> Results:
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
        errors = filter(None, re.split(r"\n(?=\S+\.\w+: )", run.collection_error))
        missing = next(
            (why for why in run.unloaded.values() if NOT_INSTALLED in why), ""
        )  # in one of several parts
        return Results(tests, tuple(map(self._with_remedy, errors)), missing)

    def _with_remedy(self, failure: str) -> str:
        """No change to the source makes up for a variable or a service that the sandbox withholds."""
        return f"{failure}\n{missing_grant(self.project, failure, b'')}".strip()


def _ran_whole(suite: str, results: Results) -> bool:
    """A filter on names leaves some of a file's tests skipped, or all of them out."""
    statuses = {result.status for test, result in results.tests.items() if file_of(test) == suite}
    return bool(statuses) and "skipped" not in statuses


def _kin(path: str) -> tuple[str, ...]:
    return next((suffixes for suffixes in _LANGUAGES if path.endswith(suffixes)), ())


def _by_language(paths: Sequence[str]) -> Iterator[list[str]]:
    return filter(None, ([path for path in paths if path.endswith(suffixes)] for suffixes in _LANGUAGES))
