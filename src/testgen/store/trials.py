"""The results of trials."""

from dataclasses import replace

from testgen.store.database import Database
from testgen.store.events import TRIAL_SAVED, Events
from testgen.store.records import Trial
from testgen.store.rows import Page, where, window
from testgen.support.text import timestamp


class Trials:
    def __init__(self, database: Database, events: Events) -> None:
        self._db, self._events = database, events

    def save(self, trial: Trial) -> Trial:
        """Store a trial, in place of any earlier one in the same folder."""
        trial = replace(trial, created_at=trial.created_at or timestamp())
        with self._db.transaction():
            trial_id = self._db.insert("testgen_trials", vars(trial) | {"id": None}, replace=True)
            self._events.add(TRIAL_SAVED, {"id": trial_id, "task_id": trial.task_id})
        return replace(trial, id=trial_id)

    def all(self) -> list[Trial]:
        """Oldest first."""
        return self._db.select(Trial, "testgen_trials")

    def page(self, *, agent: str | None = None, limit: int = 50, offset: int = 0) -> Page[Trial]:
        """Newest first."""
        condition, values = where({"agent = ?": agent})
        total = self._db.query(f"SELECT count(*) FROM testgen_trials {condition}", values)[0][0]
        return Page(
            self._db.select(Trial, "testgen_trials", "id DESC", window(limit, offset), agent=agent), total
        )
