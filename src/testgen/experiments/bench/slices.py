"""Choose which tasks of a set to run."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from testgen.support.errors import InputError
from testgen.tasks.sets.reader import pick_task
from testgen.tasks.sets.records import TaskEntry


@dataclass(frozen=True)
class Slice:
    """The named tasks or all of them, shuffled if `shuffle` gives a seed, then `limit` of them from `offset`."""

    ids: tuple[str, ...] = ()
    shuffle: int | None = None
    offset: int = 0
    limit: int | None = None

    def of(self, entries: Sequence[TaskEntry]) -> list[TaskEntry]:
        named = {entry.id: entry for entry in (pick_task(entries, id) for id in self.ids)}
        chosen = list(named.values() or entries)
        if self.shuffle is not None:
            random.Random(self.shuffle).shuffle(chosen)
        if self.offset >= len(chosen):
            raise InputError(
                f"--offset {self.offset}: there are only {len(chosen)} tasks. Give a smaller one."
            )
        return chosen[self.offset :][: self.limit]
