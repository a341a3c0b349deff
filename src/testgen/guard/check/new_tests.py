"""The tests that a branch added or changed, on the base and on the branch."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from testgen.frameworks.causes import likely_cause
from testgen.frameworks.project_tests import PATIENCE
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, Outcome, Run, Selection, file_of, function_of
from testgen.guard.old_tests import OldTests
from testgen.guard.records import Result, ResultStatus, Tally, brief, some
from testgen.guard.verdict.suite import explain
from testgen.support.text import count
from testgen.workspace import Change
from testgen.workspace.base import content


@dataclass(frozen=True)
class NewTest:
    id: str
    before: ResultStatus
    after: ResultStatus


def check_new_tests(framework: Framework, old: OldTests, tally: Tally, *, is_refactor: bool) -> list[NewTest]:
    sides, written = old.sides, _Written(framework, old)
    now = old.now
    new = [test for test in now.outcomes if "::" in test and written.is_new(test)]
    before = _run(framework, sides.old_source, new) if sides.source and new else now
    found = [NewTest(test, _status(_match(test, now, before)), _status(now.outcomes[test])) for test in new]

    for test, outcome in now.outcomes.items():
        if (
            outcome.status in FAILURES
            and test not in old.regressions
            and not written.failed_on_the_base(test)
        ):
            kind, why = "tests_not_passing" if test in new else "regression", explain(test, now)
            cause = likely_cause(framework.project, outcome, content(sides.base.root, file_of(test)) or b"")
            tally.fail(
                kind, f"{test}: {why}{f' {cause}' * ('--' in cause)}", tests=[test], file=file_of(test)
            )
    _report_unloaded(old, written, tally)
    _report_unrun(old, written, found, tally)
    tally.results += [
        Result(each.id, "new", each.after, "" if each.after == "passed" else explain(each.id, now))
        for each in found
    ]
    _report_proof(found, before, old, tally, is_refactor=is_refactor)
    return found


class _Written:
    """The test functions in the changed files, as they were and as they are. A moved or renamed one is not new."""

    def __init__(self, framework: Framework, old: OldTests) -> None:
        base, self._run, self._files = old.sides.base, old.run, old.sides.test_files
        self.was = _listed(framework, {path: base.read(path) for path in self._files})
        self.now = _listed(framework, {path: content(base.root, path) for path in self._files})
        self._gone = {shape: test for test, shape in self.was.items() if test not in self.now}
        # A class that one file imports from another is reported under whichever was loaded first.
        self._ran = {_name(test) for test in old.run.outcomes}
        self._cases = [function_of(test) for test in old.run.outcomes]
        self._cases_now = [function_of(test) for test in old.now.outcomes]

    def former(self, test: str) -> str | None:
        """The id that an unchanged test had."""
        function = function_of(test)
        shape = self.now.get(function)
        if shape is None or self.was.get(function) == shape:
            return test if shape or _name(test) in self._ran else None
        return self._gone[shape] + test[len(function) :] if shape in self._gone else None

    def is_new(self, test: str) -> bool:
        """A case that a table has gained is new too, unless only its id moved."""
        if file_of(test) not in self._files:
            return False
        if (former := self.former(test)) is None:
            return True
        ran, grew = former in self._run.outcomes, self._cases.count(function_of(former))
        return not ran and 0 < grew < self._cases_now.count(function_of(test))

    def failed_on_the_base(self, test: str) -> bool:
        if test != function_of(test) and test in self._run.unguarded:
            return True  # a row of a table, to which others may have been added
        former = self.former(test) if file_of(test) in self._files else test
        known = (
            {function_of(other) for other in self._run.unguarded} if former not in self._run.outcomes else ()
        )
        names = {former, file_of(former)} if former and not self.is_new(test) else set()
        return bool(names & set(self._run.unguarded)) or (bool(names) and function_of(former or "") in known)


def _name(test: str) -> str:
    return function_of(test).partition("::")[2]


def _listed(framework: Framework, sources: Mapping[str, bytes | None]) -> dict[str, str]:
    listings = (framework.list_tests(path, source) for path, source in sources.items() if source)
    return {test: shape for listing in listings for test, shape in listing.items()}


def _run(framework: Framework, change: Change, tests: Collection[str]) -> Run:
    functions = list(dict.fromkeys(map(function_of, tests)))
    files = list(dict.fromkeys(map(file_of, functions)))
    return framework.run(
        [change], Selection(files, functions, PATIENCE * framework.test_timeout, exact=True)
    )[0]


def _match(test: str, now: Run, before: Run) -> Outcome | None:
    """An id may hold a date or a random value. Such a case is found by its place."""
    ours, theirs = ([t for t in run.outcomes if function_of(t) == function_of(test)] for run in (now, before))
    if test not in theirs and len(ours) == len(theirs):
        return before.outcomes[theirs[ours.index(test)]]
    return before.outcomes.get(test) or before.outcomes.get(file_of(test))


def _status(outcome: Outcome | None) -> ResultStatus:
    if outcome is None or outcome.status in FAILURES:
        return "failed"
    return "passed" if outcome.status in ("passed", "xpassed") else "skipped"


def _report_unloaded(old: OldTests, written: _Written, tally: Tally) -> None:
    named = {path: why for path, why in old.now.unloaded.items() if "." in path and path != "."}
    whole = {"The test side": old.now.collection_error} if old.now.collection_error else {}
    for path, why in (named or whole).items():
        tests = [test for test in written.now if file_of(test) == path]
        is_known = path in old.run.unguarded or any(file_of(test) == path for test in old.regressions)
        if not is_known or any(written.former(test) is None for test in tests):
            tally.fail("tests_missing", f"{path} does not load: {brief(why)}", tests=tests, file=path)


def _report_unrun(old: OldTests, written: _Written, found: list[NewTest], tally: Tally) -> None:
    ran = {function_of(test) for test in old.now.outcomes}
    names = {test.rpartition("::")[2] for test in ran}  # a mixin's tests run under the classes that use it
    unrun = [
        test
        for test in written.now
        if written.former(test) is None
        and test.rpartition("::")[2] not in names
        and file_of(test) not in old.now.unloaded
    ]
    if unrun:
        tally.not_run.append(
            f"{some(unrun)}: new, and the project's command does not collect or select that."
        )
    if skipped := [each.id for each in found if each.after == "skipped"]:
        tally.not_run.append(f"{some(skipped)}: new or changed, and skipped or expected to fail.")
    off = [t for t in old.passed if t in old.now.outcomes and _status(old.now.outcomes[t]) == "skipped"]
    if off := [test for test in off if test not in skipped]:
        tally.not_run.append(f"{some(off)} from now on: switched off, though the old version still holds.")
    kept = set(written.now.values())
    if gone := [t for t, shape in written.was.items() if t not in written.now and shape not in kept]:
        harmless = [test for test in gone if test in map(function_of, old.passed)]
        harmless = [test for test in harmless if test not in map(function_of, old.run.broken)]
        tally.proved += [
            f"Removed or rewritten, though the old version still holds: {some(harmless)}."
        ] * bool(harmless)


def _report_proof(
    found: list[NewTest], before: Run, old: OldTests, tally: Tally, *, is_refactor: bool
) -> None:
    proving = [each.id for each in found if (each.before, each.after) == ("failed", "passed")]
    idle = [each.id for each in found if each.before == each.after == "passed" and each.id not in old.changed]
    if proving:
        unloaded = sum(test not in before.outcomes for test in proving) if before.collection_error else 0
        weak = f" Of those, {unloaded} cannot even load on the base, which shows less." if unloaded else ""
        tally.proved.append(
            f"{count(len(proving), 'new test')} failed before and passed after: {some(proving)}.{weak}"
        )
    added = [each.id for each in found if each.id not in old.run.outcomes and each.after != "failed"]
    if is_refactor:
        tally.proved += [f"{count(len(idle), 'new or changed test')} passed before and after."] * bool(idle)
    elif added and old.sides.code and not any(each.before == "failed" for each in found):
        detail = f"Source changed and tests were added, but none fails on the base: {some(added)}."
        tally.warn("new_tests_prove_nothing", detail, tests=added, file=file_of(added[0]))
    elif idle and old.sides.source:
        tally.proved.append(f"Nothing by {some(idle)}: new or changed, but passing on the base too.")
    elif idle:
        tally.proved.append(
            f"{count(len(idle), 'new or changed test')} passed, on source that did not change."
        )
