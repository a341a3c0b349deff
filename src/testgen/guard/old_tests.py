"""Run the project's old tests on the new code: first as they were, then as they are now.

`verify` and `check` share this. An old test that fails as it was and no longer fails now was changed to fit.
"""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, takewhile

from testgen.frameworks.languages import language_of
from testgen.frameworks.project_tests import PATIENCE, ProjectRun, bystanders, run_project_tests
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, WHOLE_RUN, Run, Selection, file_of, function_of
from testgen.frameworks.sides import Sides
from testgen.guard.leaned_on import importers
from testgen.guard.records import Finding, Result, ResultStatus, Tally, alike, brief, some
from testgen.support.text import count
from testgen.workspace import UNCHANGED
from testgen.workspace.base import content

_MAX_DIFF_LINES = 3
"""Of the old version, and as many of the new."""
_QUICK_SECONDS = 0.02


@dataclass(frozen=True)
class OldTests:
    sides: Sides
    run: ProjectRun
    """With the test side as it was."""
    now: Run
    """With the test side as it is, if that has changed: all of a small project, or what the change may reach."""
    regressions: dict[str, str]
    """Tests that did not fail on the base and do not pass now, each with what happened."""
    changed: dict[str, str]
    """Tests that fail as they were, and have been made to pass, skipped or deleted."""
    left_out: int
    """How many test files were not chosen."""

    @property
    def passed(self) -> list[str]:
        return [test for test, outcome in self.run.outcomes.items() if outcome.status == "passed"]

    @property
    def worth_watching(self) -> list[str]:
        """In a large project, to watch more than the nearest file's quick tests took a fifth of a verdict."""
        if not self.left_out:
            return self.passed
        quick = [test for test in self.passed if self.run.outcomes[test].seconds < _QUICK_SECONDS]
        nearest = min(map(file_of, quick), key=[*self.run.files, *map(file_of, quick)].index, default="")
        return [test for test in quick if file_of(test) == nearest]

    @property
    def spoilt(self) -> dict[str, str]:
        """Tests that pass as they were, and that the change to the test side has broken."""
        failing = {t: o.message or o.status for t, o in self.now.outcomes.items() if o.status in FAILURES}
        unloaded = self.now.unloaded
        reasons = {test: failing.get(test) or unloaded.get(file_of(test)) for test in self.passed}
        return {test: why for test, why in reasons.items() if why}

    def changed_with(self, test: str) -> list[str]:
        """The files whose change may be what lets a test off: its own, or else the support that changed."""
        if file_of(test) in self.sides.changed:
            return [file_of(test)]
        return [
            path for path in self.sides.test_side if path not in self.sides.test_files
        ] or self.sides.test_side

    def describe_change(self, tests: list[str]) -> Finding:
        """For tests of one function or, if the file is gone, of one file."""
        test, paths = tests[0], self.changed_with(tests[0])
        outcome = self.now.outcomes.get(test)
        how = "passes" if outcome and outcome.status == "passed" else "is skipped" if outcome else "is gone"
        line, diff = _difference(self.sides, paths[0], test)
        why = brief(self.changed[test].strip().partition("\n")[0])
        detail = (
            f"{some(tests)}: the old version fails on the new code ({why}). "
            f"After the change to {some(paths)}, it {how}."
        )
        return Finding("old_test_changed", detail, (), tuple(tests), paths[0], line, diff)

    def groups(self, tests: Collection[str]) -> list[list[str]]:
        """One group for each edit."""
        found: dict[str, list[str]] = {}
        for test in tests:
            is_there = file_of(test) in self.sides.changed and (self.sides.base.root / file_of(test)).exists()
            is_edited = is_there and test in self.run.outcomes  # or else its whole file failed to load
            found.setdefault(function_of(test) if is_edited else self.changed_with(test)[0], []).append(test)
        return list(found.values())


def run_old_tests(
    framework: Framework,
    sides: Sides,
    *,
    also: Collection[str] = (),
    without: Collection[str] = (),
    everything: bool = False,
) -> OldTests:
    """`without` are files and test functions that are not the project's."""
    root, known = sides.base.root, set(framework.test_files())
    support = [path for path in sides.test_side if path not in sides.test_files]
    reached = framework.bearing_on(sides.old_tests, UNCHANGED) if support else []
    reached += [user for path in sides.test_files for user in importers(root, path, sorted(known))]
    own = [path for path in sides.test_files if framework.list_tests(path, sides.base.read(path) or b"")]
    inline = _with_old_inline_tests(sides)
    [run] = run_project_tests(
        framework,
        sides.before,
        [sides.old_tests.with_files(inline)],
        everything=everything,
        first=also,
        also=[*own, *reached],
        without=without,
    )
    left_out = known - {*run.files, *without, *sides.test_files}
    # Beside the broken ones, these are tests that the base skips or expects to fail.
    failing = {
        test: outcome.message or outcome.status
        for test, outcome in run.outcomes.items()
        if outcome.status in FAILURES and run.unguarded.keys().isdisjoint((test, file_of(test)))
    } | dict(run.broken)
    now, edited = Run({}), [*sides.test_side, *inline]
    if edited:
        suspects = [*sides.test_files, *reached, *map(file_of, failing)]
        present = (path for path in dict.fromkeys(suspects) if content(root, path) is not None)
        files = [path for path in present if path not in without and (path in known or path in run.files)]
        # Tests can also harm each other, through their names or the state that they leave.
        is_whole = bool(run.outcomes) and not left_out
        now = (
            _run_as_they_are(framework, run, [] if is_whole else files, without) if is_whole or files else now
        )

    let_off = {test for test in failing if edited and _was_let_off(framework, sides, test, run, now)}
    changed = {test: why for test, why in run.broken.items() if test in let_off}
    regressions = {test: why for test, why in failing.items() if test not in let_off}
    regressions |= {
        t: now.outcomes[t].message for t in run.unreached if t in regressions and t in now.outcomes
    }
    # To bring a file's imports up to date changes none of the tests that never used them.
    spared = bystanders(framework, sides.old_tests, [test for test in run.unreached if test in changed])
    changed = {test: why for test, why in changed.items() if test not in spared}
    broken = {test: why for test, why in run.broken.items() if test not in spared}
    run = replace(run, outcomes={**run.outcomes, **spared}, broken=broken)
    return OldTests(sides, run, now, regressions, changed, len(left_out))


def _with_old_inline_tests(sides: Sides) -> dict[str, bytes]:
    """The changed source files whose documentation holds tests, with those tests as they were."""
    now = {path: sides.old_tests.files.get(path) or content(sides.base.root, path) for path in sides.source}
    versions = {path: (sides.base.read(path), new) for path, new in now.items()}
    mixed = {p: language_of(p).with_old_tests(old, new) for p, (old, new) in versions.items() if old and new}
    return {path: data for path, data in mixed.items() if data != versions[path][1]}


def _run_as_they_are(
    framework: Framework, old: ProjectRun, files: list[str], without: Collection[str]
) -> Run:
    """A test that has just passed gets a second try in the same company, in case it is flaky."""
    slowest = max(
        (outcome.seconds for outcome in old.outcomes.values() if outcome.status == "passed"), default=0
    )
    selection = Selection(files, seconds=PATIENCE * max(framework.test_timeout, slowest), exact=True)
    [run] = framework.run([UNCHANGED], selection)
    outcomes = {
        t: o for t, o in run.outcomes.items() if file_of(t) not in without and function_of(t) not in without
    }
    passed = Run(old.outcomes).passed
    if doubtful := {t for t, outcome in outcomes.items() if outcome.status in FAILURES}.intersection(passed):
        [again] = framework.run([UNCHANGED], selection)
        outcomes |= {test: again.outcomes[test] for test in doubtful.intersection(again.passed)}
    return Run(outcomes, run.collection_error)


def report_regressions(old: OldTests, regressions: Mapping[str, str], when: str, tally: Tally) -> None:
    for why, tests in alike(regressions):
        was = "did not fail" if {*tests} & {*old.regressions} - {*old.run.broken} else "passed"
        detail = f"{'The test command' if tests == [WHOLE_RUN] else some(tests)} {was} {when}. Now: {why}"
        tally.fail("regression", detail, *tests, tests=tests, file=file_of(tests[0]))


def report_coverage(old: OldTests, failed: Collection[str], tally: Tally) -> None:
    """Say how many of the project's tests ran, and name those that could not."""
    run = old.run
    for test, outcome in run.outcomes.items():
        if test not in failed:
            status: ResultStatus = "passed" if outcome.status == "passed" else "skipped"
            why = "" if status == "passed" else brief(run.unguarded.get(test) or outcome.message)
            tally.results.append(Result(test, "project", status, why, outcome.seconds))
    tally.results += [
        Result(test, "project", "failed", brief(run.broken.get(test) or old.regressions.get(test, "")))
        for test in failed
    ]
    tally.project_ran += sum(outcome.status != "skipped" for outcome in run.outcomes.values())
    tally.unguarded += run.unguarded
    for why, tests in alike(run.unguarded):
        what = (
            "The test command fails on the base too"
            if tests == [WHOLE_RUN]
            else f"{some(tests)} cannot guard this change"
        )
        tally.warn("unguarded", f"{what}. {why}", tests=tests)
    if not (run.outcomes or run.unguarded or run.broken):
        tally.not_run.append("Any old test: the project has none that bears on the change.")
    if run.flaky:
        tally.warn("flaky", f"Passed only at the second try: {some(sorted(run.flaky))}.", tests=run.flaky)
    if passed := len(old.passed):
        tally.proved.append(f"{count(passed, 'old test')} of the project still pass{'es' * (passed == 1)}.")
    if run.over_budget:
        files = list(dict.fromkeys(map(file_of, run.over_budget)))
        tally.not_run.append(
            f"The last {count(len(run.over_budget), 'test')} of {some(files)}, for lack of time. "
            "--all-tests runs them."
        )
    if old.left_out:
        tally.not_run.append(
            f"{old.left_out:,} of {count(run.files_in_all, 'test file')}, which seem not to bear on the change. "
            "--all-tests runs them."
        )


def _was_let_off(framework: Framework, sides: Sides, test: str, old: ProjectRun, now: Run) -> bool:
    path, before, after = file_of(test), old.outcomes.get(test), now.outcomes.get(test)
    if path in now.unloaded:
        return False
    if after:
        return after.status not in FAILURES and (before is None or before.status != after.status)
    cases = [o for other, o in now.outcomes.items() if function_of(other) == function_of(test)]
    if cases or before:
        return not any(case.status in FAILURES for case in cases)
    source = content(sides.base.root, path)
    return source is None or (path in sides.test_side and test not in framework.list_tests(path, source))


def _difference(sides: Sides, path: str, test: str) -> tuple[int, tuple[str, ...]]:
    """The first changed lines from where the test begins, and their place in the file now."""
    versions = (sides.base.read(path), content(sides.base.root, path))
    old, new = ((data or b"").decode(errors="replace").splitlines() for data in versions)
    if any("\0" in line for line in (*old, *new)) or not new:
        return 0, ()
    name = function_of(test).rpartition("::")[2]
    start = next((number for number, line in enumerate(old) if f"{name}(" in line), 0)
    edits = [edit for edit in difflib.SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
    for _, first, last, place, end in [edit for edit in edits if edit[2] >= start] or edits:
        lines = [*_excerpt("-", old[max(first, min(start, last - 1)) : last]), *_excerpt("+", new[place:end])]
        return min(place + 1, len(new)), tuple(lines)
    return 0, ()


def _excerpt(sign: str, lines: list[str]) -> list[str]:
    paragraph = takewhile(str.strip, dropwhile(lambda line: not line.strip(), lines))
    return [f"{sign}{line}"[:200] for line in islice(paragraph, _MAX_DIFF_LINES)]
