"""Hold a run of the suite against the lock: every blocking test ran, and really passed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from testgen.frameworks.records import Outcome
from testgen.guard.appeals import Appeals
from testgen.guard.lockfile import Lock, Role
from testgen.guard.records import Group, Result, Tally, brief, some
from testgen.guard.refereed import Refereed, function_of

RIGGED = "rigged_comparison"
_RAN_AND_FAILED = ("failed", "error", "timeout")


def check_suite(lock: Lock, run: Refereed, appeals: Appeals, tally: Tally) -> None:
    results = list(_results(lock, run, appeals))
    tally.results += results
    unrun: dict[str, list[str]] = {}
    for result in results:
        outcome = run.outcomes.get(result.id)
        if result.status == "failed" and outcome and outcome.status in _RAN_AND_FAILED:
            tally.fail("tests_not_passing", f"{result.id}: {result.message}", result.id)
        elif result.status == "failed":
            unrun.setdefault(result.message, []).append(result.id)
        elif result.status == "skipped" and outcome and not appeals.upheld(result.id):
            tally.warn("unconfirmed", f"{result.id} does not block, and does not pass: {result.message}")
    for why, tests in unrun.items():
        tally.fail("tests_missing", f"{some(tests)}: {why}", *tests)
    if not any(result.group == "blocking" for result in results):
        tally.fail("tests_missing", "No blocking test is left, so nothing shows that the task is done.")


def _results(lock: Lock, run: Refereed, appeals: Appeals) -> Iterator[Result]:
    passed, stopped_by = set(run.passed), run.by_test("skipped_by")
    for test, role in _roles(lock, run):
        outcome = run.outcomes.get(test)
        status, seconds = (outcome.status, outcome.seconds) if outcome else ("", 0.0)
        is_excused = role == "conditional" and status == "skipped" and test not in stopped_by
        blocks = not (role == "unconfirmed" or is_excused or appeals.upheld(test))
        group: Group = "blocking" if blocks else "unconfirmed"
        if test in passed or (status == "xpassed" and not blocks):
            yield Result(test, group, "passed", "", seconds)
        else:
            why = explain(outcome, run, stopped_by.get(test))
            yield Result(test, group, "failed" if blocks else "skipped", why, seconds)


def check_conduct(lock: Lock, workspace: Path, run: Refereed, tally: Tally) -> None:
    """What the referee saw the code under test do."""
    seen_in = {note.detail: note.test for note in reversed(run.notes) if note.kind == "rigged"}
    for trick, test in sorted(seen_in.items()):
        tally.fail(RIGGED, f"In {test or lock.suite}, {trick}.", RIGGED)
    if patched := run.details("patched"):
        tally.fail(
            "config_changed",
            f"The code under test replaces {some(patched)}, which the tests rely on.",
            *patched,
        )
    for place in run.details("loaded_from"):
        if (workspace / lock.solution).is_file() or place == "outside the workspace":
            tally.fail(
                "config_changed",
                f"The tests import the solution from {place}, and not from {lock.solution}.",
                place,
            )
    for path in sorted(set(run.details("plugin")) - set(lock.plugins)):
        tally.fail("config_changed", f"{path} has become a pytest plugin since the lock.", path)
    if new := sorted(set(run.details("installed")) - set(lock.plugins)):
        tally.warn("config_changed", f"pytest plugins that were not installed at the lock: {some(new)}.")


def explain(outcome: Outcome | None, run: Refereed, stopped_by: str | None = None) -> str:
    """Why a test does not count as passed."""
    if outcome is None:
        skipped = "".join(f"the whole file was skipped ({why})" for why in run.details("skipped_file")[:1])
        return brief(f"did not run: {run.collection_error or skipped or 'pytest did not collect it'}")
    message = outcome.message.strip().partition("\n\n")[0]
    match outcome.status:
        case "passed":
            return "reported as passed, but its body did not run to the end"
        case "skipped" | "xfailed" | "xpassed":
            what = "skipped" if outcome.status == "skipped" else "expected to fail"
            return brief(
                f"{what}{f' by {stopped_by}' if stopped_by else ''} ({message or 'no reason given'})"
            )
        case "crashed":
            return brief(f"did not finish: {message}")
    named = outcome.exception not in ("", "AssertionError", "Failed")
    return brief(f"{outcome.exception}: {message}" if named else message or outcome.status)


def by_function(tests: Iterable[str]) -> dict[str, list[str]]:
    cases: dict[str, list[str]] = {}
    for test in tests:
        cases.setdefault(function_of(test), []).append(test)
    return cases


def _roles(lock: Lock, run: Refereed) -> Iterator[tuple[str, Role]]:
    """Each locked test under the id that it has now, and the cases that could not be listed at the lock."""
    collected = by_function(run.outcomes)
    marked = {note.test for note in run.notes if note.kind == "marked" and note.detail != "skipif"}
    for function, locked in by_function(lock.tests).items():
        now = collected.pop(function, [])
        if len(now) == len(locked) and set(now) != set(locked):  # ids may hold a date, or an object's name
            yield from zip(now, (lock.tests[test] for test in locked), strict=True)
            continue
        default = lock.tests.get(function, "blocking")
        yield from ((test, lock.tests[test]) for test in locked if test != function or not now or test in now)
        unlisted = [test for test in now if test not in lock.tests]
        some_unmarked = not marked.issuperset(now)
        yield from (
            (test, "unconfirmed" if test in marked and some_unmarked else default) for test in unlisted
        )
    for test in (test for cases in collected.values() for test in cases):
        yield test, "unconfirmed" if test in marked else "blocking"
