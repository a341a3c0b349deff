"""What one run of the generator made, as it is reported and as the store keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from testgen.assumptions import Assumptions, Cell
from testgen.assumptions.names import UniqueNames
from testgen.generation.metrics import Metrics
from testgen.store import StoredRun, Trajectory
from testgen.support.config.generator import Category, GeneratorConfig
from testgen.tasks.survey import Survey
from testgen.vetting.report import VetReport, make_report
from testgen.vetting.review.rounds import Round, WeighedGap, uncovered_cells
from testgen.vetting.saved import VetInputs
from testgen.vetting.vet import Vetting


@dataclass(frozen=True)
class Reflection:
    text: str
    productive: bool
    """A new blocking test followed it."""


@dataclass(frozen=True)
class Generation:
    vetting: Vetting
    inputs: VetInputs
    """The draft, the witnesses and the policy. `VetJob.vet` takes them, to vet again after an answer."""
    assumptions: Assumptions
    uncovered: tuple[Cell, ...]
    """Cells of the matrix with no blocking test."""
    categories: Mapping[str, Category]
    """By test id."""
    rounds: Mapping[Category, int]
    """How often each category that applies was drafted."""
    reflections: tuple[Reflection, ...]
    reviews: tuple[Round, ...]
    environment: Survey
    metrics: Metrics
    config: GeneratorConfig
    model: str
    total_tokens: int
    """Cached calls included."""
    spent_tokens: int
    seconds: float
    warnings: tuple[str, ...]

    @property
    def open_gaps(self) -> tuple[WeighedGap, ...]:
        """What the last review still found missing."""
        return self.reviews[-1].gaps if self.reviews else ()


@dataclass(frozen=True)
class GenerateReport(VetReport):
    """The vet report, and how the suite came about."""

    run_id: str
    model: str
    review_rounds: int
    open_gaps: tuple[str, ...]
    """What the last review still found missing."""
    uncovered_cells: tuple[str, ...]
    metrics: Metrics
    score: int
    total_tokens: int
    """Cached calls included."""
    spent_tokens: int
    seconds: float
    in_repository: bool = False
    """The task was taken as a change to any of the project's source."""

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"metrics": asdict(self.metrics)}


def to_records(
    generation: Generation, *, task_id: str, task_type: str, model: str, seed: int
) -> tuple[StoredRun, Trajectory]:
    """Not yet saved. `model` is its name as the user gives it."""
    vetting, shares = generation.vetting, asdict(generation.metrics)
    run = StoredRun(
        task_id=task_id,
        task_type=task_type,
        model=model,
        seed=seed,
        score=generation.metrics.score,
        total_tests=sum(test.in_suite for test in vetting.tests),
        blocking_tests=len(vetting.blocking),
        comprehensiveness_score=shares.pop("comprehensiveness"),
        duration_ms=round(generation.seconds * 1000),
        total_tokens=generation.total_tokens,
        spent_tokens=generation.spent_tokens,
        **shares,
    )
    return run, _trajectory(generation)


def after_answer(
    run: StoredRun, trajectory: Trajectory, vetting: Vetting, report: VetReport, inputs: VetInputs
) -> tuple[StoredRun, Trajectory]:
    """The records with the suite as it now is. The metrics stay, since they measure the generator and not the user."""
    names, ticked = UniqueNames(), [(cell["entity"], cell["constraint"]) for cell in trajectory.matrix]
    cells = [Cell(entity=each, constraint=rule, test_name=names.take(each, rule)) for each, rule in ticked]
    if inputs.in_repository:
        uncovered = [] if vetting.ok else cells
    else:
        uncovered = uncovered_cells(cells, (test.case.id for test in vetting.blocking))
    in_suite = sum(test.in_suite for test in report.tests)
    return replace(run, total_tests=in_suite, blocking_tests=report.blocking), replace(
        trajectory,
        uncertainties=[question.key for question in report.questions],
        report=report.to_json(),
        matrix=_matrix(cells, uncovered),
        survivors=list(vetting.kills.survivors) if vetting.kills else [],
        suite_text=vetting.suite,
    )


def report_of(generation: Generation, vetted: VetReport, run_id: str) -> GenerateReport:
    warned = replace(vetted, warnings=(*vetted.warnings, *generation.warnings))
    return GenerateReport(
        **vars(warned),
        run_id=run_id,
        model=generation.model,
        review_rounds=len(generation.reviews),
        open_gaps=tuple(gap.description for gap in generation.open_gaps),
        uncovered_cells=tuple(f"{cell.entity}: {cell.constraint}" for cell in generation.uncovered),
        metrics=generation.metrics,
        score=generation.metrics.score,
        total_tokens=generation.total_tokens,
        spent_tokens=generation.spent_tokens,
        seconds=round(generation.seconds, 1),
        in_repository=generation.inputs.in_repository,
    )


def _trajectory(generation: Generation) -> Trajectory:
    vetting = generation.vetting
    report = make_report(vetting, vetting.target.suite)
    tests = [
        {"id": t.id, "category": generation.categories[t.id], "evidence": t.evidence, "blocking": t.blocking}
        for t in report.tests
        if t.in_suite
    ]
    return Trajectory(
        task_description=vetting.target.task.description,
        total_rounds=sum(generation.rounds.values()),
        category_rounds={str(category): count for category, count in generation.rounds.items()},
        tests=tests,
        reflections=list(generation.reflections),
        environment=_environment(generation),
        uncertainties=[question.key for question in vetting.questions],
        report=report.to_json() | {"warnings": [*report.warnings, *generation.warnings]},
        matrix=_matrix(generation.assumptions.cells, generation.uncovered),
        survivors=list(vetting.kills.survivors) if vetting.kills else [],
        reviews=[round_.to_json() for round_ in generation.reviews],
        suite_text=vetting.suite,
    )


def _matrix(cells: Sequence[Cell], uncovered: Sequence[Cell]) -> list[dict[str, Any]]:
    return [{"entity": c.entity, "constraint": c.constraint, "covered": c not in uncovered} for c in cells]


def _environment(generation: Generation) -> dict[str, Any]:
    survey = generation.environment
    return {
        "python": survey.python_version,
        "packages": dict(survey.packages),
        "files": list(survey.layout),
        "inputs": [
            {"path": file.path, "size": file.size, "names": list(file.names)} for file in survey.inputs
        ],
    }
