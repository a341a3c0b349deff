"""The history of runs, filtered, sorted and paged, and one run with the evidence for each of its tests."""

from types import SimpleNamespace
from typing import Any, get_args

from starlette.exceptions import HTTPException

from testgen.dashboard.answering import why_unanswerable, work_of
from testgen.dashboard.fields import PAGE_SIZE, Pager, Query, known_models
from testgen.dashboard.pages.tasks import questions_of
from testgen.dashboard.tasks import is_finished
from testgen.store import RUN_COLUMNS, Role, RunFilter, Store, Trajectory
from testgen.tasks.kinds import TASK_TYPES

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
        first_comparable=store.runs.first_comparable(),
    )


def run_page(store: Store, query: Query) -> SimpleNamespace:
    run = store.runs.get(query.text("run_id") or "")
    if run is None:
        raise HTTPException(404, "There is no run with this id.")
    trajectory = store.runs.trajectory(run) or Trajectory()
    work = work_of(run)
    # A task that an earlier release finished is in no history, and only its project can say so.
    is_recorded = work is not None and bool(work.entry.updated_at)
    is_over = work is None or (
        is_finished(work.entry.key) if is_recorded else work.state.status == "finished"
    )
    return SimpleNamespace(
        run=run,
        task_id=work.entry.id if work and is_recorded else None,
        trajectory=trajectory,
        survivors=trajectory.survivors if is_over else None,
        matrix=_matrix(trajectory.matrix),
        questions=questions_of(trajectory.report),
        unanswerable=why_unanswerable(run, work),
    )


def _matrix(cells: list[dict[str, Any]]) -> SimpleNamespace:
    covered = {(cell["entity"], cell["constraint"]): cell["covered"] for cell in cells}
    entities, constraints = (list(dict.fromkeys(cell[side] for cell in covered)) for side in (0, 1))
    return SimpleNamespace(entities=entities, constraints=constraints, covered=covered)
