"""Everything that vetting concluded."""

from dataclasses import dataclass

from testgen.vetting.claims import Claim
from testgen.vetting.draft import Draft
from testgen.vetting.kills import Kills
from testgen.vetting.records import Question, VettedTest, WitnessResult
from testgen.vetting.subject import Subject
from testgen.workspace import Change


@dataclass(frozen=True)
class Vetting:
    subject: Subject
    draft: Draft
    """The parse that `tests` point into. `write_suite` needs this very one."""
    suite: str
    """The suite's source."""
    tests: list[VettedTest]
    questions: list[Question]
    witnesses: list[WitnessResult]
    held_back: list[Claim]
    best_witness: Change | None
    kills: Kills | None
    needs_witnesses: bool
    """Too few qualified witnesses agree with the answers to back any new test."""
    superseded: list[str]
    warnings: list[str]

    @property
    def blocking(self) -> list[VettedTest]:
        return [test for test in self.tests if test.blocking]

    @property
    def ok(self) -> bool:
        """Whether some blocking test fails until the work is done."""
        return any(not test.case.regression for test in self.blocking)

    @property
    def uncovered(self) -> list[str]:
        """Requirements that the draft names and no blocking test checks."""
        covered = {test.case.requirement for test in self.blocking}
        named = dict.fromkeys(test.case.requirement for test in self.tests if test.case.requirement)
        return [requirement for requirement in named if requirement not in covered]
