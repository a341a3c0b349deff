"""Generate one task's suite, and score it beside the raw draft and the examples alone."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from testgen.experiments.bench.lab import Lab, open_lab
from testgen.experiments.bench.scoring import Scorer
from testgen.frameworks.python.suites.assembly import with_path_setup
from testgen.generation.authors.calling import Models, open_models
from testgen.generation.pipeline import DRAFT_NAME, generate_suite
from testgen.generation.result import Generation
from testgen.models import Model, Reply, Request
from testgen.models.base import Wrapper
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.errors import BudgetError, ModelError
from testgen.tasks.sets.records import TaskEntry
from testgen.tasks.state import new_task
from testgen.vetting.job import MAX_ASKED, VetJob, open_job
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Vetting
from testgen.workspace import Change


@dataclass(frozen=True)
class LiveJob:
    entry: TaskEntry
    config: GeneratorConfig
    settings: Settings
    seed: int
    cache: bool
    record: Path | None


@dataclass(frozen=True)
class LiveSuiteResult:
    """The default is a suite that was never written."""

    accepts_reference: bool = False
    rejects_stub: bool = False
    blocking: int = 0
    wrong_caught: int = 0
    mutants_caught: int = 0
    source: str = ""
    subtle_caught: int = 0


@dataclass(frozen=True)
class LiveTaskResult:
    task: str
    model: str
    wrong: int
    mutants: int
    """Those that the hidden tests reject, since the others may be correct. All, if nothing can tell."""
    suites: dict[str, LiveSuiteResult] = field(default_factory=dict)
    """By the name of the table's row."""
    total_tokens: int = 0
    spent_tokens: int = 0
    seconds: float = 0.0
    witnesses: int = 0
    qualified_witnesses: int = 0
    warnings: tuple[str, ...] = ()
    failed_calls: int = 0
    error: str = ""
    """Why there is no suite."""
    subtle: int = 0
    """Those of the wrong solutions and mutants that pass the description's examples."""


def bench_task(job: LiveJob) -> LiveTaskResult:
    settings = job.settings
    with (
        open_lab(
            job.entry, sandbox=settings.sandbox, test_timeout=settings.test_timeout, python=settings.python
        ) as lab,
        open_job(new_task(lab.task, lab.suite), settings) as vetting,
    ):
        examples = vetting.vet(VetInputs("", DRAFT_NAME, []))
        marker = _Marker(lab, job.entry, examples.suite)
        with open_models(job.config, settings, cache=job.cache, record=job.record) as models:
            model = _Watched(models.primary)
            result = LiveTaskResult(job.entry.id, model.profile.name, marker.wrong, len(marker.faulty))
            result = replace(result, subtle=len(marker.subtle))
            try:
                made = generate_suite(
                    vetting, job.config, Models(model, model, models.one_at_a_time), seed=job.seed
                )
            except ModelError as error:
                if model.failures:
                    raise
                return replace(result, error=str(error))
        suites = _suites(made, vetting, examples, marker.reference)
        return replace(
            result,
            suites={name: marker.mark(*suite) for name, suite in suites.items()},
            total_tokens=made.total_tokens,
            spent_tokens=made.spent_tokens,
            seconds=round(made.seconds, 1),
            witnesses=len(made.vetting.witnesses),
            qualified_witnesses=sum(not witness.disqualified for witness in made.vetting.witnesses),
            warnings=made.warnings,
            failed_calls=len(model.failures),
        )


def _suites(
    made: Generation, job: VetJob, examples: Vetting, reference: Change
) -> dict[str, tuple[str, int]]:
    """Each row's source, and how many of its tests block."""
    inputs, vetted = made.inputs, made.vetting
    undrafted = job.vet(replace(inputs, draft=""))
    quoted = vetted
    if any(test.evidence == "quoted" for test in vetted.tests):
        quoted = job.vet(replace(inputs, policy=replace(inputs.policy, trust_quotes=True)))
    answered = job.vet_like(inputs, reference, MAX_ASKED)  # last, since the job keeps the answers
    drafted = sum(test.case.origin == "draft" for test in vetted.tests)
    return {
        "raw_draft": (with_path_setup(inputs.draft, vetted.target), drafted),
        "examples_only": (examples.suite, len(examples.blocking)),
        "witnesses_only": (undrafted.suite, len(undrafted.blocking)),
        "generated": (vetted.suite, len(vetted.blocking)),
        "quotes_blocking": (quoted.suite, len(quoted.blocking)),
        "answered": (answered.suite, len(answered.blocking)),
    }


class _Marker:
    def __init__(self, lab: Lab, entry: TaskEntry, examples: str) -> None:
        scorer = Scorer(lab, entry)
        hidden = scorer.hidden
        known = hidden.mutants if hidden and hidden.accepts_reference else [True] * len(scorer.mutants)
        self.faulty = [index for index, rejected in enumerate(known) if rejected]
        self.wrong = len(entry.key.wrong_solutions) if entry.key else 0
        self.reference = lab.solution(entry.key.reference if entry.key else "")
        self._score = cache(scorer.score)  # rows often share a suite
        self.subtle = [index for index, caught in enumerate(self._caught(examples)) if not caught]

    def _caught(self, source: str) -> list[bool]:
        score = self._score(source)
        return [*score.wrong, *(score.mutants[index] for index in self.faulty)]

    def mark(self, source: str, blocking: int) -> LiveSuiteResult:
        score, caught = self._score(source), self._caught(source)
        subtle = sum(caught[index] for index in self.subtle)
        killed = sum(score.mutants[index] for index in self.faulty)
        return LiveSuiteResult(
            score.accepts_reference, score.rejects_stub, blocking, sum(score.wrong), killed, source, subtle
        )


class _Watched(Wrapper):
    """A model that answers with nonsense earns a bad score. One that fails to answer must earn none."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.failures: list[ModelError] = []

    def complete(self, request: Request) -> Reply:
        try:
            return self.model.complete(request)
        except ModelError as error:
            if not isinstance(error, BudgetError):
                self.failures.append(error)
            raise
