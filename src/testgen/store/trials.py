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
        """Store a trial, in place of any earlier one in the same folder. It keeps that id, which its page has."""
        trial = replace(trial, created_at=trial.created_at or timestamp())
        with self._db.transaction():
            earlier = self._db.query("SELECT id FROM testgen_trials WHERE folder = ?", [trial.folder])
            cells = vars(trial) | {"id": earlier[0][0] if earlier else None}
            trial_id = self._db.insert("testgen_trials", cells, replace=True)
            self._events.add(TRIAL_SAVED, {"id": trial_id, "task_id": trial.task_id})
        return replace(trial, id=trial_id)

    def get(self, trial_id: int) -> Trial | None:
        return next(iter(self._db.select(Trial, "testgen_trials", id=trial_id)), None)

    def all(self) -> list[Trial]:
        """Oldest first."""
        return self._db.select(Trial, "testgen_trials")

    def page(self, *, agent: str | None = None, limit: int = 50, offset: int = 0) -> Page[Trial]:
        """Newest first."""
        condition, values = where({"agent = ?": agent})
        total = self._db.query(f"SELECT count(*) FROM testgen_trials {condition}", values)[0][0]
        order = "created_at DESC, id DESC"
        return Page(
            self._db.select(Trial, "testgen_trials", order, window(limit, offset), agent=agent), total
        )
