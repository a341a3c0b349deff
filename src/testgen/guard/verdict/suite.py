"""Hold a run of the suite against the lock: every blocking test ran, and passed."""

from collections.abc import Iterable, Iterator

from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import ANY_TEST, NOT_BUILT, Outcome, Run, file_of, function_of
from testgen.guard.languages import fail_faulty_files
from testgen.guard.lock.listing import run_suite
from testgen.guard.lock.locked_task import LockedTask
from testgen.guard.lock.lockfile import Lock, Role
from testgen.guard.records import Group, Result, Tally, brief, some
from testgen.guard.verdict.changes import what_happened
from testgen.workspace import UNCHANGED, Change

_RAN_AND_FAILED = ("failed", "error", "timeout")


def check_suite(task: LockedTask, framework: Framework, tally: Tally) -> list[str]:
    """Run it with the test side as it was at the lock. Gives the blocking tests that passed."""
    if not task.lock.tests or set(task.lock.tests.values()) == {"unconfirmed"}:
        if not task.lock.is_refactor:
            tally.warn("no_tests", "The lock has no blocking test, so nothing shows that the task is done.")
        return []
    run = _run(task.lock, framework, task.sides.old_tests)
    results = list(_results(task, run))
    tally.results += results
    unrun: dict[str, list[str]] = {}
    for result in results:
        test, outcome = result.id, run.outcomes.get(result.id)
        # The project's own command stops at a test that does not compile, whether or not that blocks.
        is_unbuilt = outcome and outcome.exception == NOT_BUILT and not task.is_excused(test)
        if is_unbuilt or (result.status == "failed" and outcome and outcome.status in _RAN_AND_FAILED):
            tally.fail(
                "tests_not_passing", f"{test}: {result.message}", test, tests=[test], file=file_of(test)
            )
        elif result.status == "failed":
            unrun.setdefault(result.message, []).append(test)
        elif result.status == "skipped" and outcome and _is_marked(task, test, outcome):
            tally.not_run.append(f"{test}, which does not block: {result.message}")
        elif result.status == "skipped" and outcome and not task.is_excused(test):
            tally.warn(
                "unconfirmed", f"{test} does not block, and does not pass: {result.message}", tests=[test]
            )
    for why, tests in unrun.items():
        tally.fail("tests_missing", f"{some(tests)}: {why}", *tests, tests=tests, file=file_of(tests[0]))
    fail_faulty_files(framework, run, [file_of(r.id) for r in results if r.group == "blocking"], tally)
    if not any(result.group == "blocking" for result in results) and not task.later:
        tally.fail("tests_missing", "No blocking test is left, so nothing shows that the task is done.")
    _blame_support(task, framework, [result.id for result in results if result.status == "failed"], tally)
    return [result.id for result in results if (result.group, result.status) == ("blocking", "passed")]


def _is_marked(task: LockedTask, test: str, outcome: Outcome) -> bool:
    """Most frameworks can say that a test does not block only by skipping it, so it has not failed either."""
    role = task.lock.tests.get(test) or task.lock.tests.get(function_of(test))
    return role == "unconfirmed" and outcome.status == "skipped" and not file_of(test).endswith(".py")


def explain(test: str, run: Run) -> str:
    """Why a test does not count as passed."""
    if (outcome := run.outcomes.get(test)) is None:
        whole = run.outcomes.get(file_of(test))
        skipped = f"the whole file was skipped ({whole.message})" if whole else ""
        return brief(f"did not run: {run.collection_error or skipped or 'it was not collected'}")
    message = outcome.message.strip().partition("\n\n")[0]
    match outcome.status:
        case "skipped" | "xfailed" | "xpassed":
            what = "skipped" if outcome.status == "skipped" else "expected to fail"
            return brief(f"{what} ({message or 'no reason given'})")
        case "crashed":
            return brief(f"did not finish: {message}")
    named = outcome.exception not in ("", "AssertionError", "Failed")
    return brief(f"{outcome.exception}: {message}" if named else message or outcome.status)


def _run(lock: Lock, framework: Framework, change: Change) -> Run:
    files = [path for path in dict.fromkeys(map(file_of, lock.tests)) if framework.read(change, path)]
    functions = list(dict.fromkeys(map(function_of, lock.tests))) if lock.shared else None
    return run_suite(framework, change, files, functions) if files else Run({}, "the suite is gone")


def _blame_support(task: LockedTask, framework: Framework, failed: list[str], tally: Tally) -> None:
    """Tell the agent why its own run passes: it has changed a helper, a snapshot or an input."""
    support = [
        p for p in task.changed_test_side if p not in (*task.sides.test_files, *task.lock.files, *task.inputs)
    ]
    if not failed or not support:
        return
    others = {path: data for path, data in task.sides.old_tests.files.items() if path not in support}
    if passing := set(failed) & set(_run(task.lock, framework, UNCHANGED.with_files(others)).passed):
        changes = some([f"{path} {what_happened(task, path)}" for path in support])
        detail = f"{changes} since the lock, and only with that does {some(sorted(passing))} pass."
        tally.fail("suite_changed", detail, *support, tests=sorted(passing), file=support[0])


def _results(task: LockedTask, run: Run) -> Iterator[Result]:
    for test, role in _roles(task.lock, run):
        outcome = run.outcomes.get(test)
        status, seconds = (outcome.status, outcome.seconds) if outcome else ("", 0.0)
        still_skips = role == "conditional" and status == "skipped"
        blocks = not (role == "unconfirmed" or still_skips or task.is_excused(test))
        group: Group = "blocking" if blocks else "unconfirmed"
        if status == "passed" or (status == "xpassed" and not blocks):
            yield Result(test, group, "passed", "", seconds)
        else:
            yield Result(test, group, "failed" if blocks else "skipped", explain(test, run), seconds)


def _by_function(tests: Iterable[str]) -> dict[str, list[str]]:
    cases: dict[str, list[str]] = {}
    for test in tests:
        cases.setdefault(function_of(test), []).append(test)
    return cases


def _roles(lock: Lock, run: Run) -> Iterator[tuple[str, Role]]:
    """Each locked test under the id that it has now, and the cases that could not be listed at the lock."""
    collected = _by_function(test for test in run.outcomes if "::" in test)
    marked = {test for test, outcome in run.outcomes.items() if outcome.status in ("xfailed", "xpassed")}
    for function, locked in _by_function(lock.tests).items():
        if function.endswith(f"::{ANY_TEST}") and any(
            file_of(test) == file_of(function) for test in collected
        ):
            continue
        now = collected.pop(function, [])
        if len(now) == len(locked) and set(now) != set(locked):  # ids may hold a date, or an object's name
            yield from zip(now, (lock.tests[test] for test in locked), strict=True)
            continue
        default = lock.tests.get(function, "blocking")
        yield from ((test, lock.tests[test]) for test in locked if test != function or not now or test in now)
        some_unmarked = not marked.issuperset(now)
        for test in (test for test in now if test not in lock.tests):
            yield test, "unconfirmed" if test in marked and some_unmarked else default
    for test in (test for cases in collected.values() for test in cases if file_of(test) not in lock.shared):
        yield test, "unconfirmed" if test in marked else "blocking"
