"""Put the vetted tests into files, and check by running them that each still does there what it did in its draft."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from testgen import roles
from testgen.frameworks.project_tests import run_project_tests
from testgen.frameworks.python.drafts.cases import VettedTest
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.suites.assembly import add_tests, name_in_suite, write_suite
from testgen.frameworks.python.suites.filler import filler
from testgen.frameworks.python.suites.grafting import graft_all
from testgen.frameworks.records import FAILURES, Outcome, Run, file_of, function_of
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.executions import Executions
from testgen.vetting.suite.minimize import ADDS_NOTHING
from testgen.workspace import Change
from testgen.workspace.diffs import merge

UNSTEADY = (
    "it is flaky, or depends on the date or on the tests around it: it had another outcome in the suite"
)
_CONFLICT = "its draft's edit of {} conflicts with that of an earlier draft"
_BREAKS = "its draft changes a fixture or helper, and so breaks {}. Give it one of its own"


@dataclass(frozen=True)
class Suite:
    tests: list[VettedTest]
    own: str
    """The source of the task's own file: examples, answers, and what is left of the first plain draft."""
    files: dict[str, bytes]
    """All that is to be written, the files that hold tests first."""
    ids: dict[str, str]
    """For each blocking test of a draft, the id of its function in the suite."""


@dataclass(frozen=True)
class Assembler:
    drafts: Sequence[Draft]
    """The first is that of the task's own file."""
    target: Target
    executions: Executions
    baseline: Change
    superseded: Collection[str]

    def assemble(self, tests: Sequence[VettedTest]) -> Suite:
        idle = filler(tests, self.target)
        tests = [replace(t, dropped=True, reason=ADDS_NOTHING) if t in idle else t for t in tests]
        used = {test.case.draft for test in tests if test.blocking}
        tests = [t if t.blocking or self._can_mark(t, used) else replace(t, dropped=True) for t in tests]
        first = [test for test in tests if not (test.case.draft and test.case.draft.path)]
        own = write_suite(self.drafts[0], first, self.target, self.baseline)
        files: dict[str, bytes] = {}
        support: dict[str, bytes] = {}
        ids = {t.case.id: f"{self.target.suite}::{name_in_suite(t.case.name, self.target)}" for t in first}
        for draft in (draft for draft in self.drafts[1:] if draft in used):
            theirs = [test for test in tests if test.case.draft is draft]
            files[draft.path], names = self._with_tests(draft, theirs, files.get(draft.path))
            ids |= {
                t.case.id: f"{draft.path}::{names.get(name := function_of(t.case.name), name)}"
                for t in theirs
            }
            for path, data in draft.support.items():
                if (both := self._merged(path, support.get(path, data), data)) is None:
                    return self.assemble(without(tests, theirs, _CONFLICT.format(path)))
                support[path] = both
        if not files or any(test.in_suite for test in first):
            files = {self.target.suite: own.encode(errors="backslashreplace"), **files}
        blocking = {t.case.id: function_of(ids[t.case.id]) for t in tests if t.blocking and t.case.draft}
        return Suite(tests, own, files | support, blocking)

    def confirmed(self, tests: Sequence[VettedTest], witnesses: Sequence[Change]) -> Suite:
        """The suite, run as the project runs it but at another date, without the tests whose outcome then differs."""
        for draft in self.drafts[1:]:
            theirs = [test for test in tests if test.case.draft is draft]
            if broken := self._broken_by(draft, theirs, next(iter(witnesses), self.baseline)):
                tests = without(tests, theirs, _BREAKS.format(broken[0]))
        while (suite := self.assemble(tests)).ids:
            wanted = list(dict.fromkeys(suite.ids.values()))
            paths = list(dict.fromkeys(map(file_of, wanted)))
            cases = {test: [t for t in tests if suite.ids.get(t.case.id) == test] for test in wanted}
            for moment in (1, 0):  # the times of files and databases do not move, so a person may know better
                runs = self.executions.run(
                    paths,
                    [self.baseline, *witnesses],
                    sources=suite.files,
                    select=wanted,
                    exact=True,
                    moment=moment,
                )
                lost = {t for test, same in cases.items() if _differs(test, same, runs) for t in same}
                if (unbacked := {test for test in lost if test.evidence != "answered"}) or not lost:
                    lost = unbacked
                    break
            if not lost:
                break
            tests = without(tests, lost, UNSTEADY)
        return suite

    def _broken_by(self, draft: Draft, tests: Sequence[VettedTest], solution: Change) -> list[str]:
        """The old tests that a solution passes, but not with this draft's edits to the fixtures that they share."""
        framework = self.executions.framework
        shared = (roles.is_set_up(path) or framework.read(self.baseline, path) for path in draft.support)
        if not any(test.blocking for test in tests) or not (draft.alters_shared_code or any(shared)):
            return []
        suite = self.assemble(tests)
        edits = {
            p: data
            for p, data in suite.files.items()
            if p in draft.support or (draft.original and p == draft.path)
        }
        drafted, own = solution.with_files(edits), sorted(suite.ids.values())

        def run() -> list[str]:
            return sorted(
                run_project_tests(framework, solution, [drafted], first=[draft.path], without=own)[0].broken
            )

        return list(self.executions.recall(run, "draft", solution.digest, drafted.digest, own))

    def _merged(self, path: str, ours: bytes, theirs: bytes) -> bytes | None:
        """Drafts tend to add to a file at the same place, which to git is a conflict."""
        if ours == theirs:
            return ours
        original = self.executions.framework.read(self.baseline, path) or b""
        merged = merge(original, ours, theirs)
        return graft_all(ours, original, theirs) if merged is None and path.endswith(".py") else merged

    def _can_mark(self, test: VettedTest, used: Collection[Draft | None]) -> bool:
        """Only pytest shows a test without obeying it. A file of the project's is no place for doubtful tests."""
        draft = test.case.draft
        is_elsewhere = draft and draft.path and (draft.original or draft not in used)
        return not self.target.unittest and not is_elsewhere

    def _with_tests(
        self, draft: Draft, tests: Sequence[VettedTest], so_far: bytes | None
    ) -> tuple[bytes, dict[str, str]]:
        if not draft.original:
            source = write_suite(draft, tests, replace(self.target, suite=draft.path), self.baseline)
            names = {name: name_in_suite(name, self.target) for name in draft.functions}
            return source.encode(errors="backslashreplace"), names
        current = so_far or self.executions.framework.read(self.baseline, draft.path) or b""
        gone = {
            function_of(test).partition("::")[2] for test in self.superseded if file_of(test) == draft.path
        }
        return add_tests(current, draft, tests, gone)


def without(tests: Sequence[VettedTest], lost: Collection[VettedTest], why: str) -> list[VettedTest]:
    return [
        VettedTest(replace(t.case, defect=why), "refuted", why, False) if t in lost and t.in_suite else t
        for t in tests
    ]


def _differs(function: str, tests: Sequence[VettedTest], runs: dict[str, Run]) -> bool:
    """Whether a function that passed on a witness now does not, or one that failed on the base now passes."""

    def passes(name: str) -> bool:
        outcomes: list[Outcome] = [
            o for test, o in runs[name].outcomes.items() if function_of(test) == function
        ]
        return any(o.status == "passed" for o in outcomes) and not any(o.status in FAILURES for o in outcomes)

    if any(test.reproduces for test in tests) and passes(UNTOUCHED):
        return True
    return any(all(test.case.ballots.get(name) for test in tests) and not passes(name) for name in runs)
