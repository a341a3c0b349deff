"""Runs and their trajectories."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from testgen.store.configs import Configs
from testgen.store.database import Database
from testgen.store.events import RUN_SAVED, Events
from testgen.store.fitness import first_comparable
from testgen.store.records import GLOBAL, Role, StoredRun, Trajectory
from testgen.store.rows import Page, from_row, where, window
from testgen.support.errors import InputError
from testgen.support.text import timestamp

if TYPE_CHECKING:
    from testgen.support.config.generator import GeneratorConfig

RUN_COLUMNS = tuple(column.name for column in fields(StoredRun))
_MAX_SEARCH = 1000  # SQLite refuses a long pattern


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    """Which runs to consider. None lets everything through."""

    task_id: str | None = None
    search: str | None = None
    """Part of a task id or a run id, in any letter case."""
    task_type: str | None = None
    model: str | None = None
    role: Role | None = None
    config_id: int | None = None
    contest_id: int | None = None
    seed: int | None = None
    since: datetime | None = None

    def sql(self) -> tuple[str, list[object]]:
        exact = ("task_id", "task_type", "model", "role", "config_id", "contest_id", "seed")
        condition, values = where(
            {f"{name} = ?": getattr(self, name) for name in exact}
            | {"created_at >= ?": self.since and timestamp(self.since)}
        )
        if not self.search:
            return condition, values
        pattern = "%" + re.sub("[%_!]", r"!\g<0>", self.search[:_MAX_SEARCH]) + "%"
        found = "task_id LIKE ? ESCAPE '!' OR run_id LIKE ? ESCAPE '!'"
        return f"{condition} AND ({found})", [*values, pattern, pattern]


ALL_RUNS = RunFilter()


def new_run_id() -> str:
    return f"tg-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(4).hex()}"


class Runs:
    def __init__(self, database: Database, configs: Configs, events: Events) -> None:
        self._db, self._configs, self._events = database, configs, events

    def save(self, run: StoredRun, trajectory: Trajectory, config: "GeneratorConfig") -> StoredRun:
        """Store a run with its trajectory and configuration, and return it with its ids."""
        run_id = run.run_id or new_run_id()
        with self._db.transaction():
            run = replace(
                run,
                run_id=run_id,
                session_id=run.session_id or run_id,
                config_id=self._configs.save(config),
                is_best=run.score > self.best_score(run.model),
                created_at=run.created_at or timestamp(),
            )
            run = replace(run, id=self._db.insert("testgen_runs", vars(run) | {"id": None}))
            self._db.insert("testgen_trajectories", vars(trajectory) | _summary(run))
            self._count(run, config)
            self._events.add(RUN_SAVED, {"run_id": run_id, "task_id": run.task_id, "score": run.score})
        return run

    def _count(self, run: StoredRun, config: "GeneratorConfig") -> None:
        if not self._configs.best(run.model) and config == self._configs.in_force(run.model):
            self._configs.install(run.model, GLOBAL, run.config_id)  # the default, on its first use
        else:
            self._configs.count_run(run)

    def first_comparable(self) -> int:
        """Runs with a lower id have a fitness of an earlier definition."""
        return first_comparable(self._db)

    def best_score(self, model: str) -> int:
        sql = "SELECT score FROM testgen_runs WHERE model = ? ORDER BY score DESC LIMIT 1"
        rows = self._db.query(sql, [model])
        return rows[0][0] if rows else 0

    def get(self, run_id: str) -> StoredRun | None:
        return next(iter(self._db.select(StoredRun, "testgen_runs", run_id=run_id)), None)

    def trajectory(self, run: StoredRun) -> Trajectory | None:
        found = self._db.select(Trajectory, "testgen_trajectories", "rowid", session_id=run.session_id)
        return next(iter(found), None)

    def revise(self, run: StoredRun, trajectory: Trajectory) -> None:
        """Replace a run's counts of tests and its trajectory, after one of its questions was answered."""
        with self._db.transaction():
            counts = {"total_tests": run.total_tests, "blocking_tests": run.blocking_tests}
            self._db.update("testgen_runs", counts, id=run.id)
            cells = vars(trajectory) | _summary(run)
            self._db.update("testgen_trajectories", cells, session_id=run.session_id)
            self._events.add(RUN_SAVED, {"run_id": run.run_id, "task_id": run.task_id, "score": run.score})

    def note_proposal(
        self, run: StoredRun, meta_model: str, proposal: dict[str, Any], contest_id: int | None
    ) -> None:
        """Record what the meta-reasoner proposed after a run, and the contest that tries it."""
        cells = {"meta_model": meta_model, "proposed_change": proposal, "contest_id": contest_id}
        self._db.update("testgen_runs", cells, id=run.id)

    def task_ids(self, only: RunFilter = ALL_RUNS) -> Counter[str]:
        """How many runs each task has had."""
        condition, values = only.sql()
        rows = self._db.query(
            f"SELECT task_id, count(*) FROM testgen_runs {condition} GROUP BY task_id", values
        )
        return Counter({row[0]: row[1] for row in rows})

    def any_by_evolution(self) -> bool:
        return bool(self._db.query("SELECT 1 FROM testgen_runs WHERE role != 'generate' LIMIT 1"))

    def count(self, only: RunFilter = ALL_RUNS) -> int:
        condition, values = only.sql()
        return int(self._db.query(f"SELECT count(*) FROM testgen_runs {condition}", values)[0][0])

    def page(
        self,
        only: RunFilter = ALL_RUNS,
        *,
        sort: str = "id",
        descending: bool = True,
        limit: int = 50,
        offset: int = 0,
    ) -> Page[StoredRun]:
        """Runs sorted by any of `RUN_COLUMNS`; by default, newest first."""
        if sort not in RUN_COLUMNS:
            raise InputError(f"Runs cannot be sorted by {sort}. Choose from {', '.join(RUN_COLUMNS)}.")
        condition, values = only.sql()
        direction = "DESC" if descending else "ASC"
        order = f"ORDER BY {sort} {direction}, id {direction}"
        # Sorting ids alone, and fetching whole rows afterwards, keeps deep pages quick.
        ids = f"SELECT id FROM testgen_runs {condition} {order} {window(limit, offset)}"
        rows = self._db.query(f"SELECT * FROM testgen_runs WHERE id IN ({ids}) {order}", values)
        return Page([from_row(StoredRun, row) for row in rows], self.count(only))

    def each(self, only: RunFilter = ALL_RUNS) -> Iterator[StoredRun]:
        """Every run, oldest first, without holding them all in memory."""
        condition, values = only.sql()
        sql, last = f"SELECT * FROM testgen_runs {condition} AND id > ? ORDER BY id LIMIT 2000", 0
        while rows := self._db.query(sql, [*values, last]):
            yield from (from_row(StoredRun, row) for row in rows)
            last = rows[-1]["id"]


def _summary(run: StoredRun) -> dict[str, object]:
    shared = ("session_id", "task_id", "total_tests", "comprehensiveness_score", "duration_ms", "created_at")
    return {name: getattr(run, name) for name in shared} | {"total_tokens_used": run.total_tokens}
