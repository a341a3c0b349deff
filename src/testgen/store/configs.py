"""Configurations, which of them is in force, and the history of changes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from testgen.store.database import Database
from testgen.store.events import CONFIG_CHANGED, Events
from testgen.store.fitness import first_comparable
from testgen.store.records import GLOBAL, Best, ConfigChange, StoredRun
from testgen.store.rows import where
from testgen.store.schema import damaged
from testgen.support.errors import InputError
from testgen.support.text import timestamp

if TYPE_CHECKING:  # Pydantic is slow to import, and `stats` does without it
    from testgen.support.config.generator import GeneratorConfig

_JSON_SETTINGS = ("category_order", "category_prompts")
_EARLIER_ALIKE = "SELECT 1 FROM testgen_runs WHERE id >= ? AND id < ? AND fitness IS NOT NULL LIMIT 1"


@dataclass(frozen=True)
class StoredConfig:
    id: int
    version: int
    """Counts the configurations of one primary model."""
    created_at: str
    config: "GeneratorConfig"

    def to_json(self) -> dict[str, object]:
        about = {"id": self.id, "version": self.version, "config_hash": self.config.config_hash}
        return about | {"created_at": self.created_at} | self.config.model_dump(mode="json")


def default_config(model: str) -> "GeneratorConfig":
    from testgen.support.config.generator import GeneratorConfig

    return GeneratorConfig(primary_model=model, reflection_model=model)


class Configs:
    def __init__(self, database: Database, events: Events) -> None:
        self._db, self._events = database, events

    def in_force(self, model: str, task_type: str = GLOBAL) -> "GeneratorConfig":
        """The model's override for the task type, or else its global best, or else the default."""
        best = self.best(model, task_type) or self.best(model)
        return self.get(best.config_id).config if best else default_config(model)

    def save(self, config: "GeneratorConfig") -> int:
        """The configuration's id. Equal configurations share one."""
        with self._db.transaction():
            if known := self.id_of(config):
                return known
            count = "SELECT count(*) FROM testgen_configs WHERE primary_model = ?"
            version = self._db.query(count, [config.primary_model])[0][0] + 1
            cells = config.model_dump(mode="json") | {"version": version, "config_hash": config.config_hash}
            return self._db.insert("testgen_configs", cells)

    def id_of(self, config: "GeneratorConfig") -> int | None:
        rows = self._db.query("SELECT id FROM testgen_configs WHERE config_hash = ?", [config.config_hash])
        return rows[0][0] if rows else None

    def get(self, config_id: int) -> StoredConfig:
        from testgen.support.config.generator import GeneratorConfig

        rows = self._db.query("SELECT * FROM testgen_configs WHERE id = ?", [str(config_id)])
        if not rows:
            raise InputError(f"There is no configuration {config_id}. `testgen config --history` lists them.")
        row = rows[0]
        settings = {name: row[name] for name in GeneratorConfig.model_fields if row[name] is not None}
        try:
            settings |= {name: json.loads(settings[name]) for name in _JSON_SETTINGS if name in settings}
            return StoredConfig(row["id"], row["version"], row["created_at"], GeneratorConfig(**settings))
        except ValueError:
            raise damaged(self._db.path, f"configuration {config_id} is not valid") from None

    def all(self) -> list[StoredConfig]:
        return [self.get(row[0]) for row in self._db.query("SELECT id FROM testgen_configs ORDER BY id")]

    def best(self, model: str, task_type: str = GLOBAL) -> Best | None:
        return next((best for best in self.bests(model) if best.task_type == task_type), None)

    def bests(self, model: str | None = None) -> list[Best]:
        """Each model's global best, followed by its overrides."""
        return self._db.select(Best, "testgen_best_configs", "model, is_override, task_type", model=model)

    def history(self, model: str | None = None) -> list[ConfigChange]:
        """Every change, oldest first."""
        return self._db.select(ConfigChange, "testgen_evolution", model=model)

    def apply(self, change: ConfigChange) -> ConfigChange:
        """Put the change's target in force and add the change to the history."""
        with self._db.transaction():
            self.install(change.model, change.task_type, change.to_config_id)
            change = replace(change, created_at=timestamp())
            change = replace(change, id=self._db.insert("testgen_evolution", vars(change) | {"id": None}))
            self._events.add(CONFIG_CHANGED, {"id": change.id, "kind": change.kind, "model": change.model})
        return change

    def apply_as_one(self, changes: Iterable[ConfigChange]) -> list[ConfigChange]:
        """Apply the parts of a reset of every task type."""
        with self._db.transaction():
            made = [self.apply(change) for change in changes]
            for change in made:
                self._db.update("testgen_evolution", {"whole_reset": made[0].id}, id=change.id)
        return [replace(change, whole_reset=made[0].id) for change in made]

    def install(self, model: str, task_type: str, config_id: int | None) -> None:
        """Put a configuration in force, or with None remove an override, leaving no history."""
        key = {"model": model, "task_type": task_type}
        with self._db.transaction():
            self._db.query(
                "DELETE FROM testgen_best_configs WHERE model = ? AND task_type = ?", [model, task_type]
            )
            if config_id is None:
                return
            cells = key | {"config_id": config_id, "is_override": task_type != GLOBAL}
            self._db.insert("testgen_best_configs", cells | self._record(model, task_type, config_id))
            if task_type == GLOBAL:
                self._db.query("UPDATE testgen_configs SET is_current = (id = ?)", [config_id])

    def count_run(self, run: StoredRun) -> None:
        """Bring up to date the record of each best configuration that the run speaks for."""
        if run.fitness is not None and not self._db.query(
            _EARLIER_ALIKE, [first_comparable(self._db), run.id]
        ):
            self._db.query(
                "UPDATE testgen_best_configs SET fitness = NULL"
            )  # any is of an earlier definition
        for best in self.bests(run.model):
            if best.config_id == run.config_id and best.task_type in (GLOBAL, run.task_type):
                record = self._record(best.model, best.task_type, best.config_id)
                self._db.update("testgen_best_configs", record, model=best.model, task_type=best.task_type)

    def _record(self, model: str, task_type: str, config_id: int) -> dict[str, object]:
        kind = None if task_type == GLOBAL else task_type
        condition, values = where({"config_id = ?": config_id, "model = ?": model, "task_type = ?": kind})
        # Beside a lone max(), SQLite takes a bare column from the row that holds the maximum.
        columns = (
            "run_id, max(score) AS score, count(*) AS total_runs, "
            f"avg(fitness) FILTER (WHERE id >= {first_comparable(self._db)}) AS fitness, "
            "count(*) FILTER (WHERE accepts_reference) AS pass_count, count(accepts_reference) AS reference_runs"
        )
        row = self._db.query(f"SELECT {columns} FROM testgen_runs {condition}", values)[0]
        return dict(row) | {"updated_at": timestamp()}
