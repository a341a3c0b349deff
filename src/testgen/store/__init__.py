"""Runs, configurations, contests, trials and live events, in one SQLite file under `TESTGEN_HOME`."""

from testgen.store.configs import StoredConfig, default_config
from testgen.store.events import EVOLUTION_PROGRESS, GENERATION_PROGRESS, StoredEvent
from testgen.store.records import (
    GLOBAL,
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
from testgen.store.runs import RUN_COLUMNS, RunFilter, new_run_id
from testgen.store.schema import StoreError
from testgen.store.stats import Point, Stats
from testgen.store.store import Store, store_path

__all__ = [
    "EVOLUTION_PROGRESS",
    "GENERATION_PROGRESS",
    "GLOBAL",
    "RUN_COLUMNS",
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
    "StoredConfig",
    "StoredEvent",
    "StoredRun",
    "Trajectory",
    "Trial",
    "default_config",
    "new_run_id",
    "store_path",
]
