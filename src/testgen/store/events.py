"""A short log of what is happening, for another process to follow."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from testgen.store.database import Database
from testgen.store.rows import from_row
from testgen.support.events import Event, Listener, Notice, Progress, Stage

EVOLUTION_PROGRESS = "testgen_evolution_progress"
GENERATION_PROGRESS = "testgen_generation_progress"
RUN_SAVED = "testgen_run_saved"
CONFIG_CHANGED = "testgen_config_changed"
CONTEST_CHANGED = "testgen_contest_changed"
TRIAL_SAVED = "testgen_trial_saved"

KEPT_EVENTS = 2000
_MAX_TEXT = 2000
_PROGRESS_INTERVAL = 0.25


@dataclass(frozen=True)
class StoredEvent:
    id: int
    kind: str
    payload: dict[str, Any]
    created_at: str


class Events:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, kind: str, payload: Mapping[str, object]) -> None:
        """Log an event, and forget the oldest beyond `KEPT_EVENTS`."""
        short = {
            key: value[:_MAX_TEXT] if isinstance(value, str) else value for key, value in payload.items()
        }
        with self._db.transaction():
            newest = self._db.insert("testgen_events", {"kind": kind, "payload": short})
            self._db.query("DELETE FROM testgen_events WHERE id <= ?", [newest - KEPT_EVENTS])

    def after(self, event_id: int) -> list[StoredEvent]:
        """The events that follow one, oldest first. Cheap enough to poll."""
        rows = self._db.query("SELECT * FROM testgen_events WHERE id > ? ORDER BY id", [event_id])
        return [from_row(StoredEvent, row) for row in rows]

    def latest(self, kind: str | None = None) -> StoredEvent | None:
        return next(
            iter(self._db.select(StoredEvent, "testgen_events", "id DESC", "LIMIT 1", kind=kind)), None
        )

    def listener(self, task_id: str) -> Listener:
        """Logs every stage and notice of one generation, and a few counts a second."""
        next_count = 0.0

        def log(event: Event) -> None:
            nonlocal next_count
            if isinstance(event, Progress):
                if time.monotonic() < next_count and event.done != event.total:
                    return
                next_count = time.monotonic() + _PROGRESS_INTERVAL
            if isinstance(event, Stage | Notice | Progress):
                about = {"task_id": task_id, "event": type(event).__name__.lower()}
                self.add(GENERATION_PROGRESS, about | vars(event))

        return log
