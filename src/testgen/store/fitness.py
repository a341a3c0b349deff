"""Fitness has been defined in more than one way, and figures of two definitions are never pooled."""

import json
from bisect import bisect_left

from testgen.store.database import Database

FITNESS_VERSION = 2
VERSION_KEY = "fitness_version"
"""In the `environment` of a scored run's trajectory. The first definition left no mark."""

_SCORED = "FROM testgen_runs WHERE fitness IS NOT NULL"
_NEXT = (
    "SELECT environment FROM testgen_trajectories "
    f"WHERE session_id = (SELECT session_id {_SCORED} AND id >= ? ORDER BY id LIMIT 1)"
)


def first_comparable(database: Database) -> int:
    """The id from which on every fitness is of the same definition as the latest one."""

    def version_from(run_id: int) -> int:
        rows = database.query(_NEXT, [run_id])
        return int(json.loads(rows[0][0]).get(VERSION_KEY, 1)) if rows else 1

    last = database.query(f"SELECT id {_SCORED} ORDER BY id DESC LIMIT 1")
    if not last or (latest := version_from(last[0][0])) == 1:
        return 0
    return bisect_left(range(last[0][0]), latest, key=version_from)
