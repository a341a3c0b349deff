"""Runs, configurations, contests, trials and live events, in one SQLite file under `TESTGEN_HOME`."""

from testgen.store.configs import default_config
from testgen.store.events import EVOLUTION_PROGRESS
from testgen.store.records import (
    GLOBAL,
    VETTING,
    Best,
    ConfigChange,
    Contest,
    Pair,
    Role,
    StoredRun,
    Trajectory,
    Trial,
)
from testgen.store.rows import Page
from testgen.store.runs import RUN_COLUMNS, RunFilter
from testgen.store.schema import StoreError
from testgen.store.stats import Point, Stats
from testgen.store.store import Store, store_path

__all__ = [
    "EVOLUTION_PROGRESS",
    "GLOBAL",
    "RUN_COLUMNS",
    "VETTING",
    "Best",
    "ConfigChange",
    "Contest",
    "Page",
    "Pair",
    "Point",
    "Role",
    "RunFilter",
    "Stats",
    "Store",
    "StoreError",
    "StoredRun",
    "Trajectory",
    "Trial",
    "default_config",
    "store_path",
]
