"""One run: what it was asked, what it wrote, and why each test is believed."""

from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException

from testgen.dashboard.answering import why_unanswerable
from testgen.dashboard.fields import Fields
from testgen.store import Run, Store, Trajectory
from testgen.vetting.headlines import headline
from testgen.vetting.records import Question


@dataclass(frozen=True)
class Matrix:
    entities: list[str]
    constraints: list[str]
    covered: dict[tuple[str, str], bool]
    """By entity and constraint, for the cells that apply."""


@dataclass(frozen=True)
class RunPage:
    run: Run
    trajectory: Trajectory
    matrix: Matrix
    questions: list[tuple[str, Question]]
    """Each with its headline."""
    unanswerable: str | None


def run_page(store: Store, query: Fields) -> RunPage:
    run = store.runs.get(query.text("run_id") or "")
    if run is None:
        raise HTTPException(404, "There is no run with this id.")
    trajectory = store.runs.trajectory(run) or Trajectory()
    questions = [_question(stored) for stored in trajectory.report.get("questions", [])]
    return RunPage(
        run=run,
        trajectory=trajectory,
        matrix=_matrix(trajectory.matrix),
        questions=[(headline(question), question) for question in questions],
        unanswerable=why_unanswerable(run) if questions else None,
    )


def _question(stored: dict[str, Any]) -> Question:
    options, votes = tuple(stored["options"]), tuple(stored["votes"])
    return Question(stored["call"], stored["test"], options, votes, stored["why"], stored["context"])


def _matrix(cells: list[dict[str, Any]]) -> Matrix:
    covered = {(cell["entity"], cell["constraint"]): cell["covered"] for cell in cells}
    entities, constraints = (list(dict.fromkeys(cell[side] for cell in covered)) for side in (0, 1))
    return Matrix(entities, constraints, covered)
