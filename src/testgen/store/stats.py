"""Totals, averages and the trend, worked out in SQL so that they stay quick on many runs."""

import math
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal

from testgen.store.database import Database
from testgen.store.fitness import first_comparable
from testgen.store.records import VETTING
from testgen.store.runs import RunFilter

AVERAGED = (
    *("score", "fitness", "accepts_reference", "comprehensiveness_score", "category_balance"),
    *("anti_cheat_coverage", "parameter_discovery", "reflection_effectiveness", "token_efficiency"),
    *("total_tests", "blocking_tests", "duration_ms"),
)
_OF_ANY_RUN = ("accepts_reference", "total_tests", "blocking_tests", "duration_ms")
_MIN_WINDOW, _MAX_WINDOW = 3, 50
# A challenger that lost, or an old configuration scored for comparison, says nothing of what is in force.
_IN_FORCE = "role != 'holdout' AND (role != 'challenger' OR change_accepted)"


@dataclass(frozen=True)
class Trend:
    """The mean of the latest `window` runs against that of the `window` before them."""

    direction: Literal["rising", "falling", "flat"]
    """Flat unless the means differ by more than two standard errors."""
    earlier: float
    latest: float
    window: int


@dataclass(frozen=True)
class Point:
    """The means of consecutive runs, at the last of them."""

    id: int
    created_at: str
    runs: int
    score: float
    fitness: float | None


@dataclass(frozen=True)
class TypeStats:
    task_type: str
    runs: int
    score: float
    fitness: float | None


@dataclass(frozen=True)
class Stats:
    total_runs: int
    best_score: int | None
    total_tokens: int
    spent_tokens: int
    first_run_at: str | None
    last_run_at: str | None
    averages: dict[str, float | None]
    trend: dict[str, Trend | None]
    """For `score` and `fitness`. None with too few runs."""
    task_types: list[TypeStats]


def summarise(database: Database, only: RunFilter) -> Stats:
    condition, values = only.sql()
    source = f"FROM testgen_runs {condition}"
    totals = (
        "count(*), max(score), coalesce(sum(total_tokens), 0), coalesce(sum(spent_tokens), 0), "
        "min(created_at), max(created_at)"
    )
    means = ", ".join(f"avg({_alike(database, name)}) AS {name}" for name in AVERAGED)
    row = database.query(f"SELECT {totals}, {means} {source}", values)[0]
    types = database.query(
        f"SELECT task_type, count(*), {_score_and_fitness(database)} {source} GROUP BY 1", values
    )
    return Stats(
        total_runs=row[0],
        best_score=row[1],
        total_tokens=row[2],
        spent_tokens=row[3],
        first_run_at=row[4],
        last_run_at=row[5],
        averages={name: row[name] for name in AVERAGED},
        trend={name: _trend(database, only, name) for name in ("score", "fitness")},
        task_types=[TypeStats(*cells) for cells in types],
    )


def series(database: Database, only: RunFilter, points: int) -> list[Point]:
    condition, values = only.sql()
    source = f"FROM testgen_runs {condition} AND {_IN_FORCE}"
    # Each bound by itself is a look-up, and each point a range of ids, so that nothing is sorted.
    first, last = (database.query(f"SELECT {end}(id) {source}", values)[0][0] for end in ("min", "max"))
    if first is None:
        return []
    width = (last - first) // max(points, 1) + 1
    columns = f"max(id), max(created_at), count(*), {_score_and_fitness(database)}"
    sql = f"SELECT {columns} {source} AND id >= ? AND id < ?"
    rows = (
        database.query(sql, [*values, start, start + width])[0] for start in range(first, last + 1, width)
    )
    return [Point(*row) for row in rows if row[0] is not None]


def _alike(database: Database, column: str) -> str:
    """The column, for the runs in which it means the same as in the latest."""
    if column == "fitness":
        return f"CASE WHEN id >= {first_comparable(database)} THEN fitness END"
    # A replay of recorded drafts generates nothing, so it has no figure for the generator.
    return column if column in _OF_ANY_RUN else f"CASE WHEN model != '{VETTING}' THEN {column} END"


def _score_and_fitness(database: Database) -> str:
    return f"coalesce(avg({_alike(database, 'score')}), 0), avg({_alike(database, 'fitness')})"


def _trend(database: Database, only: RunFilter, column: str) -> Trend | None:
    condition, values = only.sql()
    source = f"FROM testgen_runs {condition} AND {_IN_FORCE} AND {_alike(database, column)} IS NOT NULL"
    rows = database.query(f"SELECT {column} {source} ORDER BY id DESC LIMIT {2 * _MAX_WINDOW}", values)
    window = len(rows) // 2
    if window < _MIN_WINDOW:
        return None
    halves = [[row[0] for row in rows[start : start + window]] for start in (0, window)]
    latest, earlier = map(fmean, halves)
    if abs(latest - earlier) <= 2 * math.sqrt(sum(map(variance, halves)) / window) + 1e-9:
        return Trend("flat", earlier, latest, window)
    return Trend("rising" if latest > earlier else "falling", earlier, latest, window)
