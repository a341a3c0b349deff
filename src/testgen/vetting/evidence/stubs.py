"""Try believed tests on stubs. New code is missing from the base, so any test that names it fails there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from testgen.frameworks.python.drafts.cases import Case, VettedTest, got_to_run
from testgen.frameworks.python.drafts.stubs import NOTHING, TRAP, declaring, function_names, stub_of
from testgen.frameworks.python.drafts.target import Target
from testgen.vetting.evidence.runs import draft_files, draft_path, run_checks
from testgen.vetting.executions import Executions
from testgen.workspace import Change

_NEVER_REACHES = "it never reaches the solution: it passes even if every new function stops the process"


@dataclass(frozen=True)
class Stubs:
    target: Target
    executions: Executions
    baseline: Change
    witness: Change | None
    """It shows which names a solution adds."""

    def weigh(self, tests: Sequence[VettedTest]) -> list[VettedTest]:
        """One that a do-nothing stub passes blocks, but proves nothing. One whose calls miss the code is left out."""
        cases = [test.case for test in tests if test.reproduces and self._needs_new_names(test.case)]
        plain = [case for case in cases if case.only_claims and self._calls_new_functions(case)]
        idle = {case for case in plain if all(claim.accepts("None") for claim in case.claims)}
        passing = self._passing([case for case in cases if case not in plain], NOTHING)
        unreaching = self._passing([case for case in passing if self._means_to_call(case)], TRAP)
        return [
            VettedTest(replace(test.case, defect=_NEVER_REACHES), "refuted", _NEVER_REACHES, believed=False)
            if test.case in unreaching and test.evidence != "answered"
            else replace(test, passes_on_stub=True)
            if test.case in idle or test.case in passing
            else test
            for test in tests
        ]

    def _needs_new_names(self, case: Case) -> bool:
        """A test that fails for what the old code does has shown that it depends on the change."""
        if case.before is None:
            return self._calls_new_functions(case)
        return self._is_new_file or not got_to_run(case.before) or case.before.exception == "AttributeError"

    def _calls_new_functions(self, case: Case) -> bool:
        is_new = self._is_new_file or bool(case.before and not got_to_run(case.before))
        return is_new and bool(case.claims) and all(c.function in self.target.functions for c in case.claims)

    @property
    def _is_new_file(self) -> bool:
        return not self.baseline.files.get(self.target.task.solution, b"?")

    def _means_to_call(self, case: Case) -> bool:
        """A test may instead check that a name exists, or read the source, or have told two witnesses apart."""
        function = case.function
        if not function or function.may_read_source or not all(case.ballots.values()):
            return False
        return any(function.called & function_names(source) for source in self._sources.values())

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        declared = {self.target.task.solution: declaring(self.target.functions)}
        files = self.witness.files if self.witness else declared
        changed = {
            path: data for path, data in files.items() if data and data != self.baseline.files.get(path)
        }
        return {path: data for path, data in changed.items() if path.endswith(".py")}

    def _passing(self, cases: Sequence[Case], body: str) -> list[Case]:
        if not cases or not (stub := self._stub(body)):
            return []
        own = [case for case in cases if not case.draft]
        checked = run_checks(own, self.target, self.executions, [stub])
        passed = [case for case, run in zip(own, checked, strict=True) if run.ballots.get(stub.name)]
        for draft in dict.fromkeys(case.draft for case in cases if case.draft):
            path, files = draft_path(draft, self.target), draft_files(draft, self.target)
            nodes = {f"{path}::{case.name}": case for case in cases if case.draft is draft}
            run = self.executions.run([path], [stub], sources=files, select=list(nodes))[stub.name]
            passed += [nodes[node] for node in run.passed if node in nodes]
        return passed

    def _stub(self, body: str) -> Change | None:
        read = self.executions.framework.read
        stubs = {p: stub_of(read(self.baseline, p) or b"", data, body) for p, data in self._sources.items()}
        return Change("stub", {**self.baseline.files, **stubs}) if stubs and all(stubs.values()) else None
