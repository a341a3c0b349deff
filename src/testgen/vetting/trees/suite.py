"""Write the suite from the drafts, and check by running it that each test still does what it did there."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.python.drafts.cases import Case, VettedTest
from testgen.frameworks.python.suites.assembly import sealed
from testgen.frameworks.records import file_of
from testgen.frameworks.sides import is_mixed, laid
from testgen.frameworks.trees.syntax import Splice, removal, spliced
from testgen.frameworks.trees.writer import NewTest
from testgen.vetting.base import UNTOUCHED
from testgen.vetting.executions import Executions
from testgen.vetting.suite.assemble import UNSTEADY, Suite, without
from testgen.vetting.trees.cases import Drafted, is_built, outcome_of
from testgen.vetting.trees.drafts import DraftFile
from testgen.vetting.trees.probes import added_to
from testgen.workspace import Change


@dataclass(frozen=True)
class Assembler:
    drafts: Sequence[DraftFile]
    drafted: Mapping[str, Drafted]
    """By the id of its case."""
    written: Mapping[str, tuple[DraftFile, NewTest]]
    """TestGen's own tests, by the same."""
    own: str
    """The path of the task's own file."""
    baseline: Change
    executions: Executions
    qualified: Collection[str]

    def confirmed(self, tests: Sequence[VettedTest], leaders: Sequence[Change]) -> Suite:
        """Run in another time zone and all together, without the tests whose outcome then differs."""
        while True:
            suite, solutions = self._assemble(tests), [self.baseline, *leaders]
            wanted = list(dict.fromkeys(suite.ids.values()))
            changes = [laid(solution, suite.files, self.executions.framework) for solution in solutions]
            files = list(dict.fromkeys(map(file_of, wanted)))
            runs = self.executions.run(files, changes, select=wanted, exact=True, moment=1) if wanted else {}
            lost = []
            for function in wanted:
                same = [test for test in suite.tests if suite.ids.get(test.case.id) == function]
                passing = {name for name, run in runs.items() if outcome_of(function, run).status == "passed"}
                expected = {name for name in runs if all(test.case.ballots.get(name) for test in same)}
                is_idle = UNTOUCHED in passing and not all(test.case.regression for test in same)
                lost += same * (is_idle or not expected <= passing)
            if not lost:
                return replace(
                    suite, files={path: self._finished(path, data) for path, data in suite.files.items()}
                )
            tests = without(suite.tests, lost, UNSTEADY)

    def _assemble(self, tests: Sequence[VettedTest]) -> Suite:
        tests = [
            test if test.blocking or self._can_mark(test, tests) else replace(test, dropped=True)
            for test in tests
        ]
        files: dict[str, bytes] = {}
        support: dict[str, bytes] = {}
        ids = {
            t.case.id: self.drafted[t.case.id].function
            for t in tests
            if t.blocking and t.case.id in self.drafted
        }
        for draft in self.drafts:
            theirs = [
                t for t in tests if t.case.id in self.drafted and self.drafted[t.case.id].draft is draft
            ]
            ours = [
                t.case.id for t in tests if t.blocking and self.written.get(t.case.id, [None])[0] is draft
            ]
            if not (ours or any(test.in_suite for test in theirs)):
                continue
            whole, names = added_to(draft, draft.source, [self.written[case][1] for case in ours])
            ids |= zip(ours, names, strict=True)
            source = draft.language.without_unused_imports(whole, self._pruned(draft, whole, theirs))
            if draft.path in files:  # one more module of a file of source
                source = (
                    files[draft.path].rstrip()
                    + b"\n\n"
                    + source.removeprefix((draft.original or b"").rstrip()).lstrip()
                )
            files[draft.path] = source
            support = {**draft.support, **support}
        files = files or {self.own: self._without_tests()}
        own = files.get(self.own, b"").decode(errors="replace")
        return Suite(list(tests), own, files | support, ids)

    def _without_tests(self) -> bytes:
        """Vitest and Jest fail a file that has no test at all."""
        writer, root = self.drafts[0].writer, self.executions.framework.project.root
        test = NewTest("no test has evidence yet", writer.failing("none"))
        source = writer.added(writer.new_file(root, self.own, ""), [test])
        return spliced(
            source, writer.skipping(source, writer.language.tests(source)[0], "Vet another draft.")
        )

    def _pruned(self, draft: DraftFile, source: bytes, tests: Sequence[VettedTest]) -> bytes:
        """`source` has the draft's tests as they were, and perhaps more."""
        now = {f"{draft.path}::{test.name}": test for test in draft.language.tests(source)}
        old = {f"{draft.path}::{test.name}": test for test in draft.language.tests(draft.original or b"")}
        edits: list[Splice] = []
        for function in draft.tests:
            same, test = [t for t in tests if self.drafted[t.case.id].function == function], now[function]
            if any(each.blocking for each in same):
                rows = zip(draft.writer.rows(source, test), same, strict=True) if same[1:] else ()
                edits += [
                    removal(source, row.node.start_byte, row.node.end_byte)
                    for row, t in rows
                    if not t.in_suite
                ]
            elif function in old:
                edits.append(
                    (test.start, test.end, (draft.original or b"")[old[function].start : old[function].end])
                )
            elif kept := next((each for each in same if each.in_suite), None):
                edits += draft.writer.skipping(source, test, f"Unconfirmed: {kept.reason}.")
            else:
                edits.append(removal(source, test.start, test.end))
        return spliced(source, edits)

    def _can_mark(self, test: VettedTest, tests: Sequence[VettedTest]) -> bool:
        """No row can be skipped alone, a skipped test must compile too, and old files are no place for one."""
        each = self.drafted.get(test.case.id)
        if not each or each.row or each.draft.original is not None or each.draft.author:
            return False
        is_compiled = each.draft.language.grammar in ("go", "rust")
        return not is_compiled or _surely_builds(test.case, self.qualified)

    def _finished(self, path: str, source: bytes) -> bytes:
        """The project's own file is formatted only if that leaves the rest of it as it was."""
        framework = self.executions.framework
        if not (isinstance(framework, ProgramFramework) and path.endswith(framework.suffixes) and source):
            return source

        def formatted(data: bytes) -> bytes:
            text = self.executions.recall(
                lambda: framework.formatted(path, data).decode("latin-1"), "format", path, data
            )
            return str(text).encode("latin-1")

        if not (original := framework.read(self.baseline, path)) or (
            not is_mixed(framework.project.root, path) and path == self.own
        ):
            text = formatted(source).decode(errors="replace").rstrip()
            return (text + "\n" if is_mixed(framework.project.root, path) else sealed(text, "//")).encode()
        return formatted(source) if formatted(original) == original else source


def _surely_builds(case: Case, qualified: Collection[str]) -> bool:
    judges = {name: outcome for name, outcome in case.outcomes.items() if name in qualified}
    judges = judges or ({UNTOUCHED: case.before} if case.before else {})
    return bool(judges) and is_built(judges, judges)
