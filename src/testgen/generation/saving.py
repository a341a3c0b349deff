"""A generation as the store keeps it, as its task keeps it, and as it is reported."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from testgen.assumptions import render_markdown
from testgen.generation.metrics import Metrics
from testgen.generation.records import Generation
from testgen.store import Run, Trajectory
from testgen.support.files import read_bytes, write_atomic
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.vetting.report import VetReport, make_report
from testgen.vetting.review import save_rounds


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

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"metrics": asdict(self.metrics)}


@dataclass(frozen=True)
class Origin:
    """What `answer` needs to have further witnesses written. It names an endpoint, so it is never committed."""

    run_id: str
    model: str
    base_url: str | None
    task_type: str
    interface: str


def to_records(
    generation: Generation, *, task_id: str, task_type: str, model: str, seed: int
) -> tuple[Run, Trajectory]:
    """Not yet saved. `model` is its name as the user gives it."""
    vetting, shares = generation.vetting, asdict(generation.metrics)
    run = Run(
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
    )


def keep_with_task(state: TaskState, generation: Generation, origin: Origin, *, force: bool) -> list[str]:
    """Gives a warning if assumptions that someone else wrote are in the way."""
    save_rounds(state, generation.reviews)
    write_record(state.private / "origin.json", **asdict(origin))
    shown, copy = state.folder / "assumptions.md", state.private / "assumptions.md"
    if shown.exists() and not force and not (copy.exists() and read_bytes(copy) == read_bytes(shown)):
        where = shown.relative_to(state.task.workspace)
        return [f"{where} was not written by this machine's last run, so it is kept. --force replaces it."]
    for path in (shown, copy):
        write_atomic(path, render_markdown(generation.assumptions))
    return []


def load_origin(state: TaskState) -> Origin | None:
    """None for a task whose suite did not come from `generate` on this machine."""
    path = state.private / "origin.json"
    if not path.exists():
        return None
    record = read_record(path)
    try:
        return Origin(*(record[field.name] for field in fields(Origin)))
    except KeyError:
        raise damaged(path) from None


def _trajectory(generation: Generation) -> Trajectory:
    vetting = generation.vetting
    report = make_report(vetting, vetting.subject.suite)
    tests = [
        {"id": t.id, "category": generation.categories[t.id], "evidence": t.evidence, "blocking": t.blocking}
        for t in report.tests
        if t.in_suite
    ]
    return Trajectory(
        task_description=vetting.subject.task.description,
        total_rounds=sum(generation.rounds.values()),
        category_rounds={str(category): count for category, count in generation.rounds.items()},
        tests=tests,
        reflections=list(generation.reflections),
        environment=_environment(generation),
        uncertainties=[question.key for question in vetting.questions],
        report=report.to_json() | {"warnings": [*report.warnings, *generation.warnings]},
        matrix=[
            {
                "entity": cell.entity,
                "constraint": cell.constraint,
                "covered": cell not in generation.uncovered,
            }
            for cell in generation.assumptions.cells
        ],
        survivors=list(vetting.kills.survivors) if vetting.kills else [],
        reviews=[round_.to_json() for round_ in generation.reviews],
        suite_text=vetting.suite,
    )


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
