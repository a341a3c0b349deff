"""The store: one SQLite file, seen as runs, configurations, contests, trials and events."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from testgen.store.configs import Configs
from testgen.store.contests import Contests
from testgen.store.database import Database, Mode
from testgen.store.events import Events
from testgen.store.runs import ALL_RUNS, RunFilter, Runs
from testgen.store.stats import Point, Stats, series, summarise
from testgen.store.trials import Trials
from testgen.support.config import home


def store_path() -> Path:
    return home() / "testgen.db"


class Store:
    """Use it in a `with` block. Threads may share one, and processes each open their own.

    `read` creates nothing and sees a missing file as an empty store. `write` creates and migrates the file.
    `copy` reads and writes a private copy that is thrown away. Each refuses a newer or damaged file.
    """

    def __init__(self, mode: Mode = "read", path: Path | None = None) -> None:
        self._db = Database(path or store_path(), mode)
        self.events = Events(self._db)
        self.configs = Configs(self._db, self.events)
        self.runs = Runs(self._db, self.configs, self.events)
        self.contests = Contests(self._db, self.events)
        self.trials = Trials(self._db, self.events)

    def stats(self, only: RunFilter = ALL_RUNS) -> Stats:
        return summarise(self._db, only)

    def series(self, only: RunFilter = ALL_RUNS, points: int = 200) -> list[Point]:
        """Score and fitness over time, averaged down to at most this many points."""
        return series(self._db, only, points)

    def transaction(self) -> AbstractContextManager[None]:
        """Makes several writes one. Other writers wait meanwhile, so keep it short."""
        return self._db.transaction()

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
