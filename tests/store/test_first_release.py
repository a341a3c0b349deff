"""What version 0.1.0 stored and exported, in tests/fixtures/v1/store, opens whole."""

import csv
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from testgen.experiments.evolution.configs import rollback
from testgen.store import Store, StoredRun, Trajectory, store_path
from tests.support.cli import cli

STORED = Path(__file__).parents[1] / "fixtures/v1/store"


@pytest.fixture(autouse=True)
def old_database(workspace, testgen_home):
    store_path().write_bytes(gzip.decompress((STORED / "testgen.db.gz").read_bytes()))


def holds(new, old):
    """Later releases may add fields, and must keep every old one."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("command", ["export", "stats"])
def test_everything_that_it_printed_is_printed_still(command):
    assert holds(json.loads(cli(command, "--json").out), json.loads((STORED / f"{command}.json").read_text()))


@pytest.mark.parametrize(
    ("name", "read"), [("export.json", json.load), ("export.csv", lambda f: [*csv.DictReader(f)])]
)
def test_its_export_is_known_as_one_and_replaced_without_loss(workspace, name, read):
    (workspace / name).write_bytes((STORED / name).read_bytes())
    assert cli("export", "--out", name).code == 0
    with (workspace / name).open() as new, (STORED / name).open() as old:
        assert holds(read(new), read(old))


def test_a_writer_finds_its_trajectories_events_and_configuration_and_goes_on():
    with Store("write") as store:
        trajectory = store.runs.trajectory(next(store.runs.each()))
        assert all(vars(trajectory).values())
        assert trajectory.task_description == "Write `médiane(xs)`. 中央値"
        assert len(store.events.after(0)) == 8
        config = store.configs.in_force("local")
        saved = store.runs.save(StoredRun(task_id="next"), Trajectory(), config)
        assert (config.temperature, saved.id, saved.config_id) == (0.7, 4, 2)


@pytest.mark.parametrize("mode", ["read", "write"])
def test_its_runs_with_a_reference_are_counted(mode):
    with closing(sqlite3.connect(store_path())) as old, old:
        old.execute("UPDATE testgen_runs SET config_id = 2, accepts_reference = nullif(id - 1, 0) > 1")
    with Store(mode) as store:
        assert (store.runs.count(), store.configs.best("local").reference_runs) == (3, 2)


def test_its_reset_of_every_type_is_rolled_back_whole():
    with closing(sqlite3.connect(store_path())) as old, old:
        old.execute("DELETE FROM testgen_best_configs")
        old.executemany(
            "INSERT INTO testgen_evolution (kind, task_type, from_config_id, to_config_id, created_at) "
            "VALUES ('reset', ?, 2, ?, ?)",
            [("conversion", None, "09:00"), ("debugging", None, "10:00"), ("_global_", 1, "10:00")],
        )
    with Store("write") as store:
        assert [change.task_type for change in rollback(store, "local")] == ["_global_", "debugging"]
