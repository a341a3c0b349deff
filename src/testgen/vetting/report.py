"""The vet report: what `vet`, `generate` and `answer` return, and print with `--json`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from testgen.frameworks.python.drafts.cases import EVIDENCE, Evidence, VettedTest
from testgen.vetting.attempts.ranking import RankedAttempt
from testgen.vetting.evidence.accounts import ReportedAnswer, ReportedExample
from testgen.vetting.questions.question import Question
from testgen.vetting.suite.minimize import ADDS_NOTHING
from testgen.vetting.vet import Vetting


@dataclass(frozen=True)
class ReportedTest:
    id: str
    """Its pytest node id in the draft; or `example::`, `answer::` or `derived::` and what it checks."""
    evidence: Evidence
    blocking: bool
    reason: str
    requirement: str
    in_suite: bool
    regression: bool
    """It passes before any work is done."""
    checks: tuple[str, ...]
    """Its literal claims, such as `median([1, 3]) == 2`."""
    witnesses: dict[str, bool]
    """Whether each qualified witness passed it."""
    suite_id: str | None = None
    """For a blocking test of a draft, the id of its function in the suite."""
    passes_on_stub: bool = False
    """A solution that does nothing passes it."""

    __test__ = False


@dataclass(frozen=True)
class ReportedWitness:
    name: str
    qualified: bool
    reason: str


@dataclass(frozen=True)
class ReportedMutation:
    """How the suite does on mutants of the best witness."""

    mutants: int
    killed: int


@dataclass(frozen=True)
class VetReport:
    ok: bool
    """Whether the suite has a blocking test that fails until the work is done."""
    task: str
    suite: str
    """Where the suite was written."""
    solution: str
    tests: tuple[ReportedTest, ...]
    questions: tuple[Question, ...]
    """Best first."""
    uncovered: tuple[str, ...]
    """Requirements with no blocking test."""
    witnesses: tuple[ReportedWitness, ...]
    needs_witnesses: bool
    mutation: ReportedMutation | None
    held_back: int
    superseded: tuple[str, ...]
    """Project tests that every witness breaks: the task probably changes what they check."""
    warnings: tuple[str, ...]
    suite_files: tuple[str, ...] = field(default=(), kw_only=True)
    """Every file that was written: new ones, and the project's own with tests added."""
    changes_existing_code: bool = field(default=False, kw_only=True)
    probes: int = field(default=0, kw_only=True)
    """How many variations of tests were observed on the witnesses."""
    ranking: tuple[RankedAttempt, ...] = field(default=(), kw_only=True)
    """From `compare`: the witnesses as attempts, best first."""
    examples: tuple[ReportedExample, ...] = field(default=(), kw_only=True)
    """Those of the description, used or doubted."""
    answers: tuple[ReportedAnswer, ...] = field(default=(), kw_only=True)
    is_refactor: bool = field(default=False, kw_only=True)
    """The task was declared to keep behaviour, so the report is `ok` with no failing test."""

    @property
    def reproduces(self) -> bool:
        """Whether a blocking test fails on the base."""
        return self.ok and not self.is_refactor

    @property
    def counts(self) -> dict[Evidence, int]:
        """Tests by evidence, without those dropped only to keep the suite short."""
        counts = Counter(test.evidence for test in self.tests if test.reason != ADDS_NOTHING)
        return {evidence: counts[evidence] for evidence in EVIDENCE}

    @property
    def blocking(self) -> int:
        return sum(test.blocking for test in self.tests)

    def to_json(self) -> dict[str, Any]:
        questions = [{"id": question.id, **asdict(question)} for question in self.questions]
        return vars(self) | {
            "tests": [dict(vars(test)) for test in self.tests],
            "questions": questions,
            "witnesses": [asdict(witness) for witness in self.witnesses],
            "ranking": [asdict(attempt) for attempt in self.ranking],
            "examples": [asdict(example) for example in self.examples],
            "answers": [asdict(answer) for answer in self.answers],
            "mutation": self.mutation and asdict(self.mutation),
            "reproduces": self.reproduces,
            "counts": self.counts,
            "blocking": self.blocking,
        }


def make_report(vetting: Vetting, suite: str, *more_files: str) -> VetReport:
    qualified = [witness.name for witness in vetting.witnesses if not witness.disqualified]
    kills = vetting.kills
    return VetReport(
        ok=vetting.ok,
        task=vetting.target.task.name,
        suite=suite,
        solution=vetting.target.task.solution,
        tests=tuple(_reported(test, qualified, vetting.suite_ids) for test in vetting.tests),
        questions=tuple(vetting.questions),
        uncovered=tuple(vetting.uncovered),
        witnesses=tuple(
            ReportedWitness(w.name, not w.disqualified, w.disqualified) for w in vetting.witnesses
        ),
        needs_witnesses=vetting.needs_witnesses,
        mutation=ReportedMutation(kills.mutants, kills.mutants - len(kills.survivors)) if kills else None,
        held_back=len(vetting.held_back),
        superseded=tuple(vetting.superseded),
        warnings=tuple(vetting.warnings),
        suite_files=(suite, *more_files),
        changes_existing_code=vetting.repairs,
        probes=vetting.probes,
        ranking=tuple(vetting.ranking),
        examples=tuple(vetting.examples),
        answers=tuple(vetting.answers),
        is_refactor=vetting.is_refactor,
    )


def _reported(test: VettedTest, qualified: list[str], suite_ids: Mapping[str, str]) -> ReportedTest:
    case, ballots = test.case, test.case.ballots
    return ReportedTest(
        id=case.id,
        evidence=test.evidence,
        blocking=test.blocking,
        reason=test.reason,
        requirement=case.requirement or case.quote,
        in_suite=test.in_suite,
        regression=case.regression,
        checks=tuple(map(str, case.claims)),
        witnesses={name: ballots[name] for name in qualified if name in ballots},
        suite_id=suite_ids.get(case.id),
        passes_on_stub=test.passes_on_stub,
    )
