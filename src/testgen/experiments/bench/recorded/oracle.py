"""The reference in the place of a person: it answers questions, and shows which tests are false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

from testgen.experiments.bench.recorded.records import FalseAlarm
from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.records import FAILURES, Outcome
from testgen.vetting.evidence.runs import run_checks
from testgen.vetting.executions import Executions
from testgen.vetting.questions.answers import NO, SKIP, YES
from testgen.vetting.questions.question import Question
from testgen.vetting.vet import Vetting
from testgen.workspace import Change


@dataclass(frozen=True)
class Oracle:
    reference: Change
    draft: str
    executions: Executions
    """Its own, so that vetting's never hold what the reference gives."""

    def answer(self, question: Question, vetting: Vetting) -> str:
        """Where the reference raises or hangs, the input is taken to be outside the task."""
        if question.call:
            preamble, limit = vetting.target.preamble(), self.executions.runner.test_timeout
            observed = self.executions.observe(
                [question.call], [self.reference], preamble=preamble, timeout=limit
            )
            seen = observed[question.call][self.reference.name]
            return seen.text if seen.kind == "value" else SKIP
        case = next(test.case for test in vetting.tests if test.case.id == question.test)
        outcome = self._outcomes([case], vetting)[case]
        if outcome.status == "passed":
            return YES
        return NO if outcome.exception in ("AssertionError", "Failed") else SKIP

    def false_alarms(self, vetting: Vetting) -> tuple[FalseAlarm, ...]:
        outcomes = self._outcomes([test.case for test in vetting.blocking], vetting)
        return tuple(
            FalseAlarm(t.case.id, t.evidence, t.reason, tuple(map(str, t.case.claims)), o.message or o.status)
            for t in vetting.blocking
            if (o := outcomes[t.case]).status in FAILURES
        )

    def _outcomes(self, cases: Sequence[Case], vetting: Vetting) -> dict[Case, Outcome]:
        path, name = vetting.target.suite, self.reference.name
        own = [case for case in cases if case.origin != "draft"]
        checked = run_checks(own, vetting.target, self.executions, [self.reference])
        outcomes = {case: run.outcomes[name] for case, run in zip(own, checked, strict=True)}
        if nodes := {case: f"{path}::{case.name}" for case in cases if case.origin == "draft"}:
            runs = self.executions.run(
                [path], [self.reference], sources={path: self.draft}, select=[*nodes.values()]
            )
            unloaded = Outcome("error", "ImportError", runs[name].collection_error)
            outcomes |= {case: runs[name].outcomes.get(node, unloaded) for case, node in nodes.items()}
        return outcomes
