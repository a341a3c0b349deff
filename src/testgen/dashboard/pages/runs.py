"""The history of runs, filtered, sorted and paged, and one run with the evidence for each of its tests."""

from types import SimpleNamespace
from typing import Any, get_args

from starlette.exceptions import HTTPException

from testgen.dashboard.actions import why_unanswerable
from testgen.dashboard.fields import PAGE_SIZE, Pager, Query, known_models
from testgen.store import RUN_COLUMNS, Role, RunFilter, Store, Trajectory
from testgen.tasks.kinds import TASK_TYPES
from testgen.vetting.questions.question import Question, headline

_ROLES: tuple[Role, ...] = get_args(Role)


def runs_page(store: Store, query: Query) -> SimpleNamespace:
    only = RunFilter(
        search=query.text("q"),
        task_type=query.choice("type", TASK_TYPES),
        model=query.text("model"),
        role=query.choice("role", _ROLES),
        config_id=query.number("config"),
        contest_id=query.number("contest"),
    )
    sort, descending = query.choice("sort", RUN_COLUMNS) or "id", query.text("order") != "asc"
    page = store.runs.page(only, sort=sort, descending=descending, limit=PAGE_SIZE, offset=query.offset())
    pager = Pager(page.total, query.offset())
    return SimpleNamespace(
        runs=page.items,
        pager=pager,
        only=only,
        filtered=only != RunFilter(),
        sort=sort,
        descending=descending,
        models=known_models(store),
        roles=_ROLES,
    )


def run_page(store: Store, query: Query) -> SimpleNamespace:
    run = store.runs.get(query.text("run_id") or "")
    if run is None:
        raise HTTPException(404, "There is no run with this id.")
    trajectory = store.runs.trajectory(run) or Trajectory()
    questions = [_question(stored) for stored in trajectory.report.get("questions", [])]
    return SimpleNamespace(
        run=run,
        trajectory=trajectory,
        matrix=_matrix(trajectory.matrix),
        questions=[(headline(question), question) for question in questions],
        unanswerable=why_unanswerable(run) if questions else None,
    )


def _question(stored: dict[str, Any]) -> Question:
    options, votes = tuple(stored["options"]), tuple(stored["votes"])
    return Question(
        stored["call"],
        stored["test"],
        options,
        votes,
        stored["why"],
        stored["context"],
        stored.get("before"),
        stored.get("is_probe", False),
    )


def _matrix(cells: list[dict[str, Any]]) -> SimpleNamespace:
    covered = {(cell["entity"], cell["constraint"]): cell["covered"] for cell in cells}
    entities, constraints = (list(dict.fromkeys(cell[side] for cell in covered)) for side in (0, 1))
    return SimpleNamespace(entities=entities, constraints=constraints, covered=covered)
