"""Contests and the pairs played in them."""

from dataclasses import replace

from testgen.store.database import Database
from testgen.store.events import CONTEST_CHANGED, Events
from testgen.store.records import Contest, ContestStatus, Pair
from testgen.store.rows import window
from testgen.support.text import timestamp


class Contests:
    def __init__(self, database: Database, events: Events) -> None:
        self._db, self._events = database, events

    def open(self, contest: Contest) -> Contest:
        contest = replace(contest, created_at=timestamp())
        with self._db.transaction():
            contest = replace(contest, id=self._db.insert("testgen_contests", vars(contest) | {"id": None}))
            self._events.add(CONTEST_CHANGED, {"id": contest.id})
        return contest

    def find(
        self, model: str | None = None, status: ContestStatus | None = None, limit: int | None = None
    ) -> list[Contest]:
        """Oldest first. With a `limit`, only that many of the latest."""
        latest = "" if limit is None else window(limit, 0)
        return self._db.select(Contest, "testgen_contests", "id DESC", latest, model=model, status=status)[
            ::-1
        ]

    def get(self, contest_id: int) -> Contest | None:
        return next(iter(self._db.select(Contest, "testgen_contests", id=contest_id)), None)

    def add_pair(self, pair: Pair) -> None:
        with self._db.transaction():
            self._db.insert("testgen_contest_pairs", vars(pair))
            self._events.add(CONTEST_CHANGED, {"id": pair.contest_id})

    def pairs(self, contest: Contest) -> list[Pair]:
        return self._db.select(Pair, "testgen_contest_pairs", "position", contest_id=contest.id)

    def close(self, contest: Contest, status: ContestStatus, outcome: str) -> Contest:
        """Record the result, on the run that led to the proposal and the challenger's runs too."""
        differences = [pair.difference for pair in self.pairs(contest)]
        gain = sum(differences) / len(differences) if differences else None
        contest = replace(
            contest, status=status, outcome=outcome, actual_improvement=gain, decided_at=timestamp()
        )
        with self._db.transaction():
            self._db.update("testgen_contests", vars(contest), id=contest.id)
            for role in ("study", "challenger"):
                accepted = {"change_accepted": status == "adopted"}
                self._db.update("testgen_runs", accepted, contest_id=contest.id, role=role)
            self._events.add(CONTEST_CHANGED, {"id": contest.id})
        return contest
