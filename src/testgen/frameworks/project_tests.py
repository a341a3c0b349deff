"""What a change does to the project's own tests. They run on the change, and on the base only where they fail."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from testgen import roles
from testgen.frameworks.causes import cause_of_skip, likely_cause
from testgen.frameworks.languages import language_of
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import (
    FAILURES,
    WHOLE_RUN,
    Outcome,
    Run,
    Selection,
    file_of,
    function_of,
    joined,
)
from testgen.support.errors import InputError
from testgen.support.turns import in_turn
from testgen.workspace import Change
from testgen.workspace.set_up import start_up_files

PATIENCE = 6
"""A project's tests were not written to TestGen's time limit, so each gets this many times as long."""
_LAST_PATIENCE = 24
"""On the base, where the code is not in doubt, a test gets this many times as long."""
_SLOWDOWN = 4
"""A test that timed out is tried again with this many times what it took on the base."""
_NEIGHBOURS = 2
"""The files next to the suite that a lock runs in a large project: enough to meet a missing variable or service."""
_SAMPLE = 3
"""Where a change lets nothing load, this many of the chosen files are enough to show it on the base."""
_GONE = Outcome("skipped", message="")
"""Stands for a test of which a run said nothing."""
_SPARED = Outcome("skipped", "OverBudget")


@dataclass(frozen=True)
class ProjectRun:
    """The project's tests on one change."""

    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    """Tests that pass on the base and do not on the change, each with what happened."""
    unguarded: Mapping[str, str] = field(default_factory=dict)
    """Tests, or whole files, that do not pass under TestGen on the base either: the likely cause and its remedy."""
    flaky: Sequence[str] = ()
    """Tests that passed only at a second try."""
    files: Sequence[str] = ()
    """The test files that were chosen, and any more that the project's command ran."""
    files_in_all: int = 0
    over_budget: Sequence[str] = ()
    """Tests in the chosen files that were not begun, for lack of time."""

    @property
    def unreached(self) -> list[str]:
        """The broken tests that did not even begin, as when their file does not load."""
        return [test for test in self.broken if test not in self.outcomes]


def run_project_tests(
    framework: Framework,
    base: Change,
    changes: Sequence[Change],
    *,
    everything: bool = False,
    first: Collection[str] = (),
    also: Collection[str] = (),
    without: Collection[str] = (),
) -> list[ProjectRun]:
    """One run for each change. `base` and the changes are laid over the workspace, and share their test side.

    Every change meets the same files: `first` and the few that bear most on each, which in a large project share
    a budget of time, and `also`, which run to their end. `without` are files, or ids of test functions, that are
    not the project's, such as the suite's. With the base as the only change, the run says what cannot be guarded.
    """
    known = framework.test_files()
    own = [path for path in known if path not in without]
    chosen = [*own, *first] if everything else [*first, *_choose(framework, base, changes, also, own)]
    files = [path for path in dict.fromkeys([*chosen, *also]) if path not in without]
    files = [path for path in files if framework.read(base, path) is not None]
    # The list of test files is a guess. Where all of it is wanted, even if it is empty, the command knows better.
    whole = set(own) <= {*chosen, *also}
    if not files and not whole:
        return [ProjectRun(files_in_all=len(known)) for _ in changes]
    optional = [] if whole else [path for path in files if path not in also]
    tests = _Comparison(framework, base, files, without, optional, whole=whole)
    distinct = {change.digest: change for change in changes}
    runs = dict(zip(distinct, tests.on(list(distinct.values())), strict=True))
    ran = (file_of(test) for run in runs.values() for test in (*run.outcomes, *run.broken))
    files = [path for path in dict.fromkeys([*files, *ran]) if path != WHOLE_RUN]
    return [replace(runs[change.digest], files=files, files_in_all=len(known)) for change in changes]


def bystanders(framework: Framework, change: Change, tests: Collection[str]) -> dict[str, Outcome]:
    """Those of the tests that fail only because their file imports something that is gone, and do not need it."""
    if not (files := list(dict.fromkeys(map(file_of, tests)))):
        return {}
    root, lenient = framework.project.root, {}
    importers = [*files, *start_up_files(root, files)]
    helpers = (found for path in importers for found in language_of(path).imported_files(root, path))
    for path in dict.fromkeys([*importers, *helpers]):
        if roles.is_test_side(root, path) and (source := framework.read(change, path)):
            with suppress(InputError):
                lenient[path] = language_of(path).before_the_code(path, source)
    functions = list(dict.fromkeys(map(function_of, tests)))
    selection = Selection(files, functions, PATIENCE * framework.test_timeout, exact=True)
    [run] = framework.run([change.with_files(lenient)], selection)
    cases = {t: [o for name, o in run.outcomes.items() if t in (name, function_of(name))] for t in tests}
    return {test: some[0] for test, some in cases.items() if {o.status for o in some} == {"passed"}}


def _choose(
    framework: Framework, base: Change, changes: Sequence[Change], also: Collection[str], own: Sequence[str]
) -> list[str]:
    rankings = [framework.bearing_on(base, change) for change in changes]
    # Several changes are attempts at one task, so together they get no more files than the one with most.
    ranked = dict.fromkeys(in_turn(rankings))
    chosen = list(ranked)[: max(map(len, rankings), default=0)]
    if all(change.digest == base.digest for change in changes):
        folders = {posixpath.dirname(path) for path in also}
        near = [path for path in own if posixpath.dirname(path) in folders and path not in also]
        chosen += sorted(near, key=lambda path: len(framework.read(base, path) or b""))[:_NEIGHBOURS]
    return chosen


class _Comparison:
    """Some test files on the base and on changes."""

    def __init__(
        self,
        framework: Framework,
        base: Change,
        files: Sequence[str],
        without: Collection[str],
        optional: Sequence[str],
        *,
        whole: bool,
    ) -> None:
        self._framework, self._base, self._files, self._without = framework, base, files, without
        self._optional, self._whole = optional, whole
        self._limit = PATIENCE * framework.test_timeout
        self._source = cache(lambda path: framework.read(base, path) or b"")
        self._written = self._tests_in(files)
        self._unlisted = sorted(set(files) - set(framework.test_files())) if whole else []
        self._hidden = dict.fromkeys(filter(self._can_hide, without)) if whole else {}

    def on(self, changes: Sequence[Change]) -> list[ProjectRun]:
        runs = [self._sampled(run) for run in self._run(changes)]
        found = {file_of(test) for run in runs for test in run.outcomes}
        self._written += self._tests_in(sorted(found.difference(self._files)))
        doubts = [self._doubts(run) for run in runs]
        before = self._on_base(changes, runs, doubts)
        return [self._judge(*each, before) for each in zip(changes, runs, doubts, strict=True)]

    def _tests_in(self, files: Iterable[str]) -> list[str]:
        return [test for path in files for test in self._framework.list_tests(path, self._source(path))]

    def _sampled(self, run: Run) -> Run:
        """Otherwise a syntax error would put every test in doubt, and the base would run them all without a budget."""
        if run.outcomes or not (spared := self._optional[_SAMPLE:]):
            return run
        errors = (f"{path}: {why}" for path, why in run.unloaded.items() if path not in spared)
        return Run({test: _SPARED for test in self._written if file_of(test) in spared}, "\n".join(errors))

    def _doubts(self, run: Run) -> dict[str, Outcome]:
        """The tests that did not pass, and those that are written in the files and were not reported."""
        doubts = {t: o for t, o in run.outcomes.items() if o.status != "passed" and not o.is_over_budget}
        reported = {function_of(test) for test in run.outcomes}
        missing = (test for test in self._written if test not in reported and self._is_own(test))
        if "listing" in self._framework.lacks:  # only a run of the base can say what there was
            missing = (test for test in self._all_on_base.passed if test not in run.outcomes)
        return doubts | dict.fromkeys(missing, _GONE)

    def _on_base(
        self, changes: Sequence[Change], runs: Sequence[Run], doubts: Sequence[Mapping[str, Outcome]]
    ) -> Run:
        """What the base makes of the tests in doubt."""
        wanted = {test: outcome for some in doubts for test, outcome in some.items()}
        unloaded = {path for run in runs for path in run.unloaded}
        patience = _LAST_PATIENCE * self._framework.test_timeout
        if all(change.digest == self._base.digest for change in changes):
            wanted = {test: outcome for test, outcome in wanted.items() if outcome.status in FAILURES}
            again = self._run([self._base], wanted, patience)[0] if wanted else Run({})
            return Run({**runs[0].outcomes, **again.outcomes}, runs[0].collection_error)
        before = self._run([self._base], wanted, patience)[0] if wanted else Run({})
        if self._whole and not unloaded.issubset(self._files):  # only the command knows what that has cost
            before = joined(self._all_on_base, before)
        # A test that fails in another way when run alone may need the tests ahead of it.
        needy = {
            file_of(test)
            for test, now in wanted.items()
            if (was := before.outcomes.get(test, _GONE)).status in ("failed", "error") and was != now
        }
        unseen = unloaded - {*before.unloaded, *map(file_of, before.passed)}
        if not (files := sorted(needy | unseen.intersection(self._files))):
            return before
        [whole] = self._framework.run([self._base], Selection(files, seconds=patience, exact=True))
        return joined(before, whole)

    def _judge(self, change: Change, run: Run, doubts: Mapping[str, Outcome], before: Run) -> ProjectRun:
        unloaded, never_loaded = run.unloaded, before.unloaded
        broken: dict[str, str] = {}
        unguarded = {path: self._cause(path, why) for path, why in never_loaded.items() if path in unloaded}
        for test, now in doubts.items():
            was, path = _counterpart(test, run, before), file_of(test)
            if was.status == "passed" or (
                was is _GONE and now.status in FAILURES and path not in never_loaded
            ):
                broken[test] = _what_happened(now, unloaded.get(path) or run.collection_error)
            elif path not in unguarded and (why := self._why_unguarded(test, was, now, run)):
                unguarded[test] = why
        if self._whole:
            # A file that the project's command ignores still runs when it is asked for by name.
            gone = [test for test in broken if doubts[test] is _GONE and file_of(test) not in unloaded]
            ignored = {test for test in gone if _counterpart(test, run, self._all_on_base) is _GONE}
            broken = {test: why for test, why in broken.items() if test not in ignored}
        # Of a file that no longer loads, the source does not show every test. A failed set-up may cost any file.
        is_cut_short = self._whole and bool(unloaded.keys() - {*self._files, *never_loaded})
        broken |= {
            test: unloaded.get(file_of(test), run.collection_error)
            for test in before.passed
            if file_of(test) in unloaded or (is_cut_short and _counterpart(test, before, run) is _GONE)
            if self._is_own(test) and function_of(test) not in broken
        }
        if not broken and self._whole and WHOLE_RUN in unloaded.keys() - never_loaded.keys():
            broken[WHOLE_RUN] = unloaded[WHOLE_RUN]  # as when code that no test loads does not build
        if change.digest == self._base.digest:
            recovered = {test: before.outcomes.get(test, Outcome("passed")) for test in broken}
        else:
            recovered = self._retry(
                change, run, before, [t for t in broken if doubts.get(t, _GONE).status in FAILURES]
            )
        return ProjectRun(
            outcomes={t: o for t, o in run.outcomes.items() if not o.is_over_budget} | recovered,
            broken={test: why for test, why in broken.items() if test not in recovered},
            unguarded=unguarded,
            flaky=[test for test in recovered if doubts.get(test, _GONE).status != "timeout"],
            over_budget=[test for test, outcome in run.outcomes.items() if outcome.is_over_budget],
        )

    def _retry(self, change: Change, first: Run, before: Run, tests: Sequence[str]) -> dict[str, Outcome]:
        """Those of the failed tests that pass at a second try, with the time that they needed on the base."""
        if not tests:
            return {}
        slowest = max(_counterpart(test, first, before).seconds for test in tests)
        seconds = max(_SLOWDOWN * slowest, self._framework.test_timeout)
        if any(first.outcomes[test].status != "timeout" for test in tests):
            seconds = max(seconds, self._limit)
        [second] = self._run([change], tests, seconds)
        passing = {t: now for t in tests if (now := _counterpart(t, first, second)).status == "passed"}
        if not (doubtful := [test for test in passing if first.outcomes[test].status != "timeout"]):
            return passing
        # To pass alone is not enough: the change may leak state from one test into the next.
        [third] = self._run([change])
        if repeated := [test for test in doubtful if _counterpart(test, first, third).status in FAILURES]:
            leaks = {t for t in repeated if _counterpart(t, first, self._all_on_base).status == "passed"}
            return {test: now for test, now in passing.items() if test not in leaks}
        return passing

    @cached_property
    def _all_on_base(self) -> Run:
        return self._run([self._base])[0]

    def _why_unguarded(self, test: str, was: Outcome, now: Outcome, run: Run) -> str:
        path = file_of(test)
        if was.status in FAILURES:
            return self._cause(path, was)
        is_unreported = now is _GONE and any(file_of(other) == path for other in run.outcomes)
        if was.status != "skipped" or is_unreported:
            return ""
        return cause_of_skip(self._framework.project, was.message or now.message, self._with_set_up(path))

    def _cause(self, path: str, failure: Outcome | str) -> str:
        return likely_cause(self._framework.project, failure, self._with_set_up(path))

    def _with_set_up(self, path: str) -> bytes:
        return self._source(path) + self._source(posixpath.join(posixpath.dirname(path), "conftest.py"))

    def _run(
        self, changes: Sequence[Change], tests: Iterable[str] | None = None, seconds: float | None = None
    ) -> list[Run]:
        """All the files, or some functions in them. Where they are the whole project, its own command finds them."""
        functions = None if tests is None else list(dict.fromkeys(map(function_of, tests)))
        files = self._files if functions is None else list(dict.fromkeys(map(file_of, functions)))
        selection = Selection(() if self._whole else files, functions, seconds or self._limit, exact=True)
        if tests is None and changes != [self._base]:
            # Their size chose the files, but a page of one project's tests takes 40 times as long as another's.
            selection = replace(selection, optional=self._optional, budget=self._framework.test_timeout)
        changes = [change.with_files(self._hidden) for change in changes]
        runs = self._framework.run(changes, selection)
        if (
            tests is None and self._unlisted
        ):  # asked for by name, so they run even if the command passes them over
            seen = {file_of(test) for run in runs for test in run.outcomes}
            if rest := [path for path in self._unlisted if path not in seen]:
                runs = list(map(joined, runs, self._framework.run(changes, replace(selection, files=rest))))
        return [
            Run(
                {test: outcome for test, outcome in run.outcomes.items() if self._is_own(test)},
                "\n".join(f"{path}: {why}" for path, why in run.unloaded.items() if self._is_own(path)),
            )
            for run in runs
        ]

    def _is_own(self, test: str) -> bool:
        return function_of(test) not in self._without and file_of(test) not in self._without

    def _can_hide(self, path: str) -> bool:
        """Whether the project's own command can do without a file, which then costs no time."""
        name = posixpath.splitext(posixpath.basename(path))[0]
        command = self._framework.project.test_command or ""
        if "listing" in self._framework.lacks:  # a suite that cannot load yet would cost the whole report
            is_named = any(posixpath.basename(path).encode() in self._source(other) for other in self._files)
            return bool(self._files) and "::" not in path and name not in command and not is_named
        if not path.endswith(".py") or "::" in path or name in command or (command and not self._files):
            return False
        return not any(name.encode() in self._source(other) for other in self._files)


def _counterpart(test: str, run: Run, other: Run) -> Outcome:
    """The outcome in `other` of a test of `run`. A case that holds a date or a random value is found by its place."""
    if test in other.outcomes:
        return other.outcomes[test]
    prefix = f"{function_of(test)}["
    ours = [name for name in run.outcomes if name.startswith(prefix) and name not in other.outcomes]
    theirs = [o for name, o in other.outcomes.items() if name.startswith(prefix) and name not in run.outcomes]
    if test in ours and len(ours) == len(theirs):
        return theirs[ours.index(test)]
    return next((o for o in theirs if o.status != "passed"), theirs[0] if theirs else _GONE)


def _what_happened(now: Outcome, collection_error: str) -> str:
    if now is _GONE:
        return collection_error or "It is no longer collected."
    if now.status in ("failed", "error"):
        return now.message or now.exception or now.status
    return f"{now.status}: {now.message}" if now.message else now.status
