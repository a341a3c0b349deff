"""The history of runs: filtered, sorted and paged."""

from dataclasses import dataclass
from typing import get_args

from testgen.dashboard.fields import PAGE_SIZE, Fields, Pager
from testgen.dashboard.pages.models import known_models
from testgen.store import RUN_COLUMNS, Role, Run, RunFilter, Store
from testgen.tasks import TASK_TYPES

_ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class RunsPage:
    runs: list[Run]
    pager: Pager
    only: RunFilter
    filtered: bool
    sort: str
    descending: bool
    models: list[str]
    roles: tuple[Role, ...] = _ROLES


def runs_page(store: Store, query: Fields) -> RunsPage:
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
    return RunsPage(page.items, pager, only, only != RunFilter(), sort, descending, known_models(store))
