"""List a suite's tests, also before the code that it imports exists."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from testgen.frameworks.languages import language_of
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import ANY_TEST, FAILURES, HELPERS, Run, Selection, file_of, function_of
from testgen.guard.lock.lockfile import Role
from testgen.workspace import UNCHANGED, Change

PATIENCE = 6
"""A test gets this many times the setting `test_timeout`, so that a slower machine fails none."""


@dataclass(frozen=True)
class Listing:
    tests: dict[str, Role]
    shared: list[str]
    """The files in which only some tests are the suite's."""
    run: Run
    """On the workspace as it is."""


def run_suite(
    framework: Framework, change: Change, files: Sequence[str], tests: Sequence[str] | None = None
) -> Run:
    """The plain run that decides. The project's filters on names and marks do not apply."""
    seconds = PATIENCE * framework.test_timeout
    return framework.run([change], Selection(files, tests, seconds, exact=True, unfiltered=True))[0]


def list_suite(
    framework: Framework, files: Sequence[str], older: Mapping[str, bytes], vetted: Collection[str]
) -> Listing:
    """`older` are the files as they were before the task. The tests that they held then are the project's.

    `vetted` are names of tests that belong to the suite in any case.
    """
    if not files:  # to select no file would run the whole project, and take it for the suite
        return Listing({}, [], Run({}))
    sources = {path: framework.read(UNCHANGED, path) or b"" for path in files}
    run = run_suite(framework, UNCHANGED, files)
    tests = _roles(framework, sources, run)
    old: set[str] = set()
    for path, data in older.items():
        before, now = (framework.list_tests(path, source) for source in (data, sources[path]))
        own = {test for test in now if before.get(test) != now[test] or test.partition("::")[2] in vetted}
        old |= {test for test in tests if own and file_of(test) == path and function_of(test) not in own}
    # A new row in a table changes no function. Only a run can tell it from a test that failed all along.
    if failing := [test for test in old if test in run.outcomes and run.outcomes[test].status in FAILURES]:
        functions = sorted(set(map(function_of, failing)))
        was = run_suite(framework, Change("older", older), sorted(set(map(file_of, failing))), functions)
        new = {function_of(test) for test in failing if test in was.passed or test not in was.outcomes}
        old = {test for test in old if function_of(test) not in new}
    shared = sorted(set(map(file_of, old)))
    return Listing({test: role for test, role in tests.items() if test not in old}, shared, run)


def _roles(framework: Framework, sources: Mapping[str, bytes], run: Run) -> dict[str, Role]:
    """The framework's own list if it can be had, if need be with the missing imports made optional."""
    outcomes = {
        test: outcome for test, outcome in run.outcomes.items() if "::" in test and not test.endswith(HELPERS)
    }
    unloaded = sorted(set(sources) - set(map(file_of, outcomes)))
    lenient = {path: language_of(path).before_the_code(path, sources[path]) for path in unloaded}
    if any(data != sources[path] for path, data in lenient.items()):
        listed = run_suite(framework, Change("lenient", lenient), unloaded).outcomes
        outcomes |= {test: outcome for test, outcome in listed.items() if "::" in test}
    set_aside = {test for path, data in sources.items() for test in language_of(path).set_aside(path, data)}
    roles: dict[str, Role] = {}
    for test, outcome in outcomes.items():
        if function_of(test) in set_aside or outcome.status in ("xfailed", "xpassed"):
            roles[test] = "unconfirmed"
        elif test.endswith("[NOTSET]"):  # its cases come from code that does not exist yet
            roles[function_of(test)] = "blocking"
        else:
            roles[test] = "conditional" if outcome.status == "skipped" else "blocking"
    for path in sorted(set(sources) - set(map(file_of, outcomes))):
        if run.collection_error or path in run.outcomes:
            written = [*framework.list_tests(path, sources[path])]
            written = written or [f"{path}::{ANY_TEST}"] * ("listing" in framework.lacks)
            roles |= {test: "unconfirmed" if test in set_aside else "blocking" for test in written}
    return roles
