"""The record of a task's appeals."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Literal, get_args

from testgen.guard.lock.lockfile import Lock
from testgen.guard.lock.seals import seal_of
from testgen.guard.lock.vault import load_vault, save_vault
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged

Outcome = Literal["test_wrong", "code_wrong", "question"]


@dataclass(frozen=True)
class Appeal:
    subject: str
    """A test's node id, a locked file, a held-back question's id, or the kind of an accusation."""
    reason: str
    """The appellant's words. They are recorded, and weigh nothing."""
    outcome: Outcome
    grounds: str
    by: Literal["evidence", "user", "concession"]
    suite: str
    """The digest of the suite. An appeal does not carry over to another."""

    @property
    def seal(self) -> str:
        return seal_of(asdict(self))


@dataclass(frozen=True)
class Appeals:
    """The latest appeal on each subject."""

    latest: dict[str, Appeal] = field(default_factory=dict)
    intact: bool = True

    def outcome(self, subject: str) -> Outcome | None:
        return self.latest[subject].outcome if subject in self.latest else None

    @cached_property
    def proposed(self) -> set[str]:
        """What the agent has asked to change, and nobody has refused. For an old test that is enough to go on."""
        return {subject for subject, appeal in self.latest.items() if appeal.outcome != "code_wrong"}

    def by_user(self, subjects: list[str]) -> dict[str, Appeal]:
        return {s: appeal for s, appeal in self.latest.items() if s in subjects and appeal.by == "user"}

    def upheld(self, subject: str) -> bool:
        """An appeal on a test function covers all of its cases."""
        return (self.outcome(subject) or self.outcome(subject.partition("[")[0])) == "test_wrong"


def load_appeals(state: TaskState, lock: Lock) -> Appeals:
    """A record that was edited by hand grants nothing."""
    entries, intact = _read(state)
    suite = lock.files.get(lock.suite)
    return Appeals({appeal.subject: appeal for appeal in entries if appeal.suite == suite}, intact)


def record_appeals(state: TaskState, appeals: list[Appeal]) -> None:
    entries = [*_read(state)[0], *appeals]
    if vault := load_vault(state):
        save_vault(state, replace(vault, seals=[*vault.seals, *(appeal.seal for appeal in appeals)]))
    fields = {"appeals": [asdict(appeal) for appeal in entries]}
    state.save_part("appeals", **fields, seal=seal_of(fields))


def _read(state: TaskState) -> tuple[list[Appeal], bool]:
    path, record = state.place_of("appeals"), state.part("appeals")
    if record is None:
        return [], True
    intact = record.pop("seal", None) == seal_of(record)
    try:
        entries = [Appeal(**entry) for entry in record["appeals"]] if intact else []
    except (KeyError, TypeError):
        raise damaged(path) from None
    if any(appeal.outcome not in get_args(Outcome) for appeal in entries):
        raise damaged(path)
    return entries, intact
